import json
import os
import shutil
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moorings.editors import jsonc
from moorings.editors.files import Original, installing, uninstalling
from moorings.editors.parts import Server
from moorings_core.errors import MooringsError

COMMAND = ["moorings", "mcp"]
ENTRY = {"command": "moorings", "args": ["mcp"]}
COMMENTED = """\
// Servers for "the team" {
{
\t"mcpServers": {
\t\t/* first, ] */ "db": {"command": "db", "args": ["http://x//y", "é,}",],} // keep me
\t\t// "old": {},
\t},
\t"other": [],
}
"""
TOML = """\
model = "o3"  # mine

[mcp_servers.db]
command = 'db'

# About profiles
[profiles.fast]
model = "é"
"""
JSON_FILES = [
    COMMENTED,
    *("", "\n", "// nothing yet", "{}", "{ }\n", "{\n}\n", '{"mcpServers": {}}', '{"mcpServers": null}'),
    '{"a":1,"mcpServers":{"db":{}}}',
    '{\n    "mcpServers": {\n        // none yet\n    }\n}',
    '{\n  "a": 1 // one  \n\n}\n',
    '{"mcpServers": {"moorings": {"command": "/old/moorings"}}}',
]
TOML_FILES = [TOML, TOML.rstrip(), "", "# only this", "[mcp_servers]\n", 'mcp_servers = {db = {command = "db"}}\n']
TOML_FILES += ['mcp_servers.db.command = "db"\n', "[mcp_servers.moorings] # ours\ncommand = 'old'\n\n# next\n[a]\n"]
SAVED = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "latin-1": lambda text: text.encode("latin-1"),
}


def server(path):
    return Server(path, "mcp_servers" if path.suffix == ".toml" else "mcpServers", COMMAND)


@pytest.mark.parametrize("saved", SAVED)
def test_uninstall_gives_back_the_original(tmp_path, saved):
    for at, text in enumerate([*JSON_FILES, *TOML_FILES]):
        is_json = at < len(JSON_FILES)
        part, original = server(tmp_path / f"{at}.{'json' if is_json else 'toml'}"), SAVED[saved](text)
        part.path.write_bytes(original)
        installing(part).apply()
        written = Original(part.path).text
        assert (jsonc.load if is_json else tomllib.loads)(written)[part.key]["moorings"] == ENTRY, text
        if b"\r\n" in original:
            assert "\n" not in written.replace("\r\n", ""), text
        assert not installing(part).needed, text
        uninstalling(part).apply()
        assert part.path.read_bytes() == original, text


def test_an_entry_follows_the_style_of_its_file(tmp_path):
    entry = json.dumps(ENTRY, indent="\t").replace("\n", "\n\t\t")
    expected = COMMENTED.replace("} // keep", "}, // keep").replace("{},\n", f'{{}},\n\t\t"moorings": {entry}\n')
    assert server(tmp_path / "a.json").added(COMMENTED) == expected


@pytest.mark.parametrize(
    ("name", "text", "later"), [("a.json", COMMENTED, "// later\n"), ("a.toml", TOML, "\n# later\n[new]\na = 1\n")]
)
def test_later_edits_survive_an_uninstall_on_another_machine(tmp_path, name, text, later):
    part = server(tmp_path / name)
    part.path.write_bytes(text.encode())
    installing(part).apply()
    part.path.write_bytes(part.path.read_bytes() + later.encode())
    shutil.rmtree(tmp_path / "data")
    uninstalling(part).apply()
    assert part.path.read_bytes() == (text + later).encode()


GAP = st.sampled_from(["", " ", "\n", "\r\n\t", "/* , */", '// " }\n', " // c\n  "])


@settings(max_examples=150)
@given(st.lists(GAP, min_size=30, max_size=30), st.permutations(["a", "b", "c"]), st.integers(1, 3), st.booleans())
def test_any_layout_keeps_its_data_and_comments(gaps, names, count, trailing):
    gap = iter(gaps).__next__
    members = [f'{gap()}"{name}"{gap()}:{gap()}[1,]{gap()}' for name in names[:count]]
    text = f"{gap()}{{{','.join(members)}{',' * trailing}{gap()}}}{gap()}"
    data = jsonc.load(text)
    added = jsonc.put(text, ["new", "inner"], [2])
    assert jsonc.load(added) == data | {"new": {"inner": [2]}}
    characters = iter(added)
    assert all(each in characters for each in text)
    assert "".join(jsonc.remove(added, ["new", "inner"]).split()) == "".join(text.split())
    for name in data:
        assert jsonc.load(jsonc.remove(text, [name])) == {key: [1] for key in data if key != name}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", '// c\n{\n"a": 1\n"b": 2}', "line 4"),
        ("a.json", "{}\n/* open", "line 2"),
        ("a.json", "{,}", "line 1"),
        ("a.json", "[]", "expected an object"),
        ("a.json", "[" * 100_000, "nested too deeply|Expecting"),
        ("a.json", '{"mcpServers": []}', "mcpServers should be an object"),
        ("a.json", '{"mcpServers": {"moorings": {"url": "http://team"}}}', "connects to a URL"),
        ("a.toml", "a = 1\nb = \n", "line 2"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(MooringsError, match=cause):
        installing(server(tmp_path / name))


def test_links_and_permissions_stay(tmp_path):
    real, link, twin = tmp_path / "real.json", tmp_path / "link.json", tmp_path / "twin.json"
    real.write_text("{}")
    real.chmod(0o640)
    link.symlink_to(real)
    installing(server(link)).apply()
    assert link.is_symlink() and "moorings" in real.read_text() and real.stat().st_mode & 0o777 == 0o640
    os.link(real, twin)
    uninstalling(server(link)).apply()
    assert link.is_symlink() and twin.read_text() == "{}"


def test_another_program_s_write_is_not_overwritten(tmp_path):
    change = installing(server(tmp_path / "a.json"))
    change.path.write_text('{"a": 1}')
    with pytest.raises(MooringsError, match="just changed"):
        change.apply()
    assert change.path.read_text() == '{"a": 1}'


def test_an_update_keeps_the_user_s_additions_and_shows_no_secret(tmp_path):
    token, part = "ghp_" + "a1B2" * 9, server(tmp_path / "a.json")
    part.path.write_text(json.dumps({"mcpServers": {"moorings": {"command": "old", "env": {"T": token}}}}))
    change = installing(part)
    assert json.loads(change.text)["mcpServers"]["moorings"] == ENTRY | {"env": {"T": token}}
    assert change.diff() and token not in "".join(change.diff())
