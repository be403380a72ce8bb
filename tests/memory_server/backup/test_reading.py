import json

import pytest

from memory_server.backup.reading import open_backup
from moorings_core.errors import MooringsError
from tests.memory_server.backup.machines import Machine


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    folder = tmp_path_factory.mktemp("good")
    with Machine.emptied(tmp_path_factory, "laptop") as machine:
        machine.edit(machine.store("café\nclosed", "api"), "café\nopen 部署")
        machine.store("second")
        machine.back_up(folder / "good.json")
    return (folder / "good.json").read_bytes()


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    with Machine.emptied(tmp_path_factory, "server") as machine:
        yield machine


def entries(file, data):
    file.write_bytes(data)
    with open_backup(file) as backup:
        return [each.payload() for each in backup.memories()], list(backup.records("version")), backup.repos()


def changed(change):
    def apply(data):
        document = json.loads(data)
        change(document, document["memories"][-1])
        return json.dumps(document).encode()

    return apply


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: json.dumps(json.loads(text), separators=(",", ":"), ensure_ascii=False).encode(),
        lambda text: json.dumps(json.loads(text), indent=4, sort_keys=True).encode(),
        lambda text: f"\n\n{text}\n\n".encode(),
    ],
)
def test_a_file_saved_again_by_an_editor_reads_the_same(save, good, file):
    assert entries(file, save(good.decode())) == entries(file, good)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "empty"),
        (lambda data: data[:-3], "cut off"),
        (lambda data: data + data, "more text follows"),
        (lambda data: data.replace(b'"second"', b"second"), r"Line 1[34] is not valid JSON"),
        (lambda data: data.decode().encode("cp1252", "replace"), "Save it as UTF-8"),
        (lambda data: b"name,text\n1,2\n", "not a Moorings backup"),
        (lambda data: b'[{"id": 1}]', "not a Moorings backup"),
        (lambda data: b'{"memories": [{"text": "x"}]}', "not a Moorings backup"),
        (lambda data: b"PK\x03\x04 and no more", "cut off or damaged"),
        (lambda data: b'{"a": ' + b"[" * 100_000, "nested"),
        (lambda data: b'{"a": "' + b"x" * 17_000_000, "limited to 16 MB"),
        (changed(lambda whole, last: whole.update(format_version=2)), "Upgrade"),
        (changed(lambda whole, last: whole.pop("records")), 'no list "records"'),
        (changed(lambda whole, last: whole.pop("covers")), "covers"),
        (changed(lambda whole, last: whole["memories"].append(last)), "twice"),
        (changed(lambda whole, last: last.update(id="7")), 'Entry 2 of "memories": id'),
        (changed(lambda whole, last: last.update(information="x" * 40_000)), "limited to 32 KB"),
        (changed(lambda whole, last: last["metadata"].update(created_at="yesterday")), "ISO 8601"),
        (changed(lambda whole, last: last["metadata"].update(size=10**30)), "64-bit"),
        (changed(lambda whole, last: last["state"].update(lifecycle="asleep")), "lifecycle"),
        (changed(lambda whole, last: whole["records"][0].update(type="checkout")), "knows no record"),
    ],
)
def test_a_bad_file_changes_nothing_and_the_error_names_the_cause(spoil, cause, good, empty, file):
    file.write_bytes(spoil(good))
    with pytest.raises(MooringsError, match=f"memories.json cannot be used.*{cause}"):
        empty.restore(file, strategy="replace")
    assert not empty.contents()
    assert not (empty.engine.settings.moorings_home / "backups").exists()


def test_a_file_cut_off_anywhere_is_refused(good, file):
    for length in range(8, len(good) - 1, 7):
        with pytest.raises(MooringsError, match="cut off"):
            entries(file, good[:length])
