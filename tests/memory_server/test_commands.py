"""The memory commands, parsed and printed as usual, on the tools in this process."""

import json
import shlex
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from cyclopts import App

from moorings.cli import memory, memory_options
from moorings_core.errors import MooringsError
from tests.support import eventually, make_repo


@pytest.fixture
def run(agent, monkeypatch, capsys, tmp_path):
    def call(tool, **arguments):
        return getattr(agent, tool)(**json.loads(json.dumps(arguments, default=str)))

    monkeypatch.setattr(memory_options, "connect", lambda root: nullcontext(SimpleNamespace(call=call)))
    monkeypatch.chdir(tmp_path)
    app = App(result_action="return_none")
    memory.register(app)

    def run(line):
        app(shlex.split(line), exit_on_error=False)
        return capsys.readouterr().out

    return run


def test_each_capability_has_a_command(run, tmp_path):
    one = run("remember 'Timeout is 30 seconds' --type decision --tag a --meta n=2 --meta v=3.10").split()[1]
    two = run("remember 'Timeout is 60 seconds <private>ask Zed</private>' --workspace default").split()[1]
    metadata = json.loads(run(f"memory get {one[:8]} --json"))["metadata"]
    assert (metadata["n"], metadata["v"], metadata["tags"]) == (2, "3.10", ["a"])
    (tmp_path / "talk.jsonl").write_text('{"role": "user", "content": "héllo there"}\r\n\r\n', "utf-16")
    (tmp_path / "many.json").write_text('[{"information": "Batch one", "metadata": {"workspace": "w"}}]')
    for line, expected in [
        ("recall timeout --explain --filter '{\"n\": 2}'", "keywords"),
        (f"memory get {two} --private", "ask Zed"),
        ("memory list --compact --since 1h", "decision Timeout is 30"),
        ("memory context --frame task", "## Recent decisions"),
        ("memory context --type note --since 1d --depth 1", "60 seconds"),
        ("memory list --order weakest --compact", "strength 1.0"),
        ("memory review", "different numbers"),
        (f"memory keep-both {one} {two}", "keep_both"),
        (f"memory link {one} {two} blocks --weight 0.9", "blocks"),
        (f"memory related {one} --to {two}", "60 seconds"),
        ("memory graph", '"type": "blocks"'),
        (f"memory unlink {one} {two}", "removed: 2"),
        (f"memory outcome {one} --signal 1", "confidence 0.667"),
        (f"memory update {one} 'Timeout is 45 seconds' --permanent", "revision: 2"),
        (f"memory merge {one} {two}", "superseded"),
        (f"memory history {one}", "30 seconds"),
        (f"memory archive {one}", "archive"),
        (f"memory restore {one}", "restore"),
        ("memory session s talk.jsonl", "created: 1"),
        ("recall hello --type transcript", "héllo there"),
        ("memory list --group-by session", "opening: héllo there"),
        ("memory batch many.json", "created"),
        ("memory workspaces move w --to v", "moved: 1"),
        ("memory workspaces", "workspace v"),
        ("memory retention set --type todo --max-count 5", "max_count 5"),
        ("memory identities add Qxa qxb qxc", "qxb, qxc"),
        ("memory curate --dry-run", "Dry run"),
        ("memory export notes", "exported: 2"),
        ("memory import notes", "unchanged: 2"),
        ("memory status", "next step"),
        (f"memory update {one} --boost-hours 2 --json", "boosted_until"),
        ("remember Started --key state", "created"),
        ("remember Finished --key state", "replaced"),
        ("memory list --key state", "Finished"),
        (f"memory delete {one}", one),
    ]:
        assert expected in run(line), line
    with pytest.raises(MooringsError, match="KEY=VALUE"):
        run("remember x --meta broken")


def test_a_memory_is_anchored_from_a_subfolder_and_recalled_by_meaning_after_a_restart(moorings, tmp_path):
    repo = make_repo(tmp_path / "shop", {"src/auth.py": "def refresh(token):\n    return token\n"})
    stored = moorings.json("remember", "-", "--at", "auth.py:2", cwd=repo / "src", input="Puppies must stay outside")
    assert [(each["path"], each["symbol"]) for each in stored["anchors"]] == [("src/auth.py", "refresh")]
    moorings.run("stop")
    found = eventually(lambda: moorings.run("recall", "are dogs allowed indoors", cwd=repo).stdout)
    assert "src/auth.py:refresh (current)" in found
