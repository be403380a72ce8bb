"""`review`: the memories whose code has changed, or that a branch touches."""

import re
import sys
from collections import Counter
from pathlib import Path
from typing import Literal

from cyclopts import App

from moorings.cli.annotations import annotations
from moorings.cli.common import Flag, Json, Reply, Root, connect, err, out, plain, print_json, print_warnings
from moorings.cli.memory_options import place_of
from moorings.cli.progress import wait_for_index, wait_for_upload
from moorings.owner.address import project_root, setting
from moorings.owner.connection import Connection
from moorings_core import limits
from moorings_core.errors import MooringsError
from moorings_core.folders import top_of

_FLAGS = ("changed", "missing")
_NEEDS_REVIEW = 1
"""The exit status with --check."""
_BUDGET_TOKENS = 100_000
_TESTED_SYMBOLS, _TESTS_EACH = 50, 5
_FOLDED_PLACES = 3
"""Up to this many places of low attention are named beside their count."""
_DIFF_STYLES = {"+": "green", "-": "red"}
_REMEDIES = """\
It still holds:   moorings memory update ID --confirm
Edit it:          moorings memory update ID --text TEXT --confirm
Re-anchor it:     moorings memory update ID --at PATH:SYMBOL
Retire it:        moorings memory archive ID"""


def register(app: App) -> None:
    app.command(review)


def review(
    *,
    root: Root = None,
    diff: str | None = None,
    format: Literal["text", "markdown", "json", "github"] = "text",
    shared: bool | None = None,
    all: Flag = False,
    check: Flag = False,
    fail_on: Literal["any", "high"] | None = None,
    json: Json = False,
) -> None:
    """List the memories whose code has changed or gone, to confirm, edit, re-anchor or retire.

    Those on which the change bears are shown, and the others counted.

    Args:
        diff: A branch or commit, such as main. List the memories about the code that was touched since leaving it, and
            the tests that reach that code.
        format: Markdown suits a comment on a pull request, and github annotates its lines in GitHub Actions.
        shared: Fetch the memories that the team shares through the git remote first; nothing is sent unless sharing is
            on. Default: with --diff, if sharing is on or this repo has no other memories here.
        all: Show the memories of low attention too, and whole diffs.
        check: Exit with status 1 if the code of a memory has changed or gone, whatever its attention.
        fail_on: As --check. With high, only the memories of high attention count.
    """
    arguments: Reply = {"section": ["anchors"], "limit": limits.RESULTS, "budget_tokens": _BUDGET_TOKENS}
    if diff is not None:
        from moorings.cli.branch import touched

        arguments = dict(zip(("before", "after"), touched(project_root(root), diff), strict=True))
    unfetched: list[str] = []
    with connect(root) as owner:
        if not setting("MOORINGS_URL"):
            owner.call("index_repo", wait=False)
            unfetched = _fetch(owner, always=bool(shared)) if shared or (shared is None and diff is not None) else []
            wait_for_index(owner, vectors=False)
        else:
            wait_for_upload(owner)
        reply = owner.call("memory_review" if diff is None else "memory_touched", **arguments)
        reply |= {"warnings": [*reply.get("warnings", ()), *unfetched]} if unfetched else {}
        if diff is not None:
            reply["tests"], missing = _tests(owner, project_root(root), arguments["after"])
            reply |= {"warnings": [*reply.get("warnings", ()), missing]} if missing else {}
    tests = [f"{each['path']}:{each.get('symbol', each['start_line'])}" for each in reply.get("tests", [])]
    memories: list[Reply] = reply.get("anchors" if diff is None else "results", [])
    levels = Counter(reply.get("attention_counts") or [_level(each) for each in memories if _is_flagged(each)])
    flagged = levels.total()
    if json or format == "json":
        print_json(reply)
    elif format == "github":
        folder = project_root(root)
        prefix = "".join(f"{part}/" for part in folder.relative_to(top_of(folder) or folder).parts)
        out.print(plain("\n".join(annotations(memories, prefix))))
        print_warnings(reply)
    else:
        summary = _summary(flagged if diff is None else len(memories), flagged, diff)
        if levels["low"]:
            summary += f" High attention: {levels['high']}. Low: {levels['low']}."
        folded = [each for each in memories if not all and _is_flagged(each) and _level(each) == "low"]
        memories = [each if all else _brief(each) for each in memories if each not in folded]
        if format == "markdown":
            listed = ["## Tests that reach this code", "\n".join(f"- {_span(each)}" for each in tests)] if tests else []
            out.print(plain("\n\n".join([_markdown(memories, folded, summary), *listed])))
        else:
            _print(memories, summary)
            _print_folded(folded)
            if tests:
                out.print(plain("\n  ".join(["\nTests that reach this code:", *tests])))
            if flagged:
                err.print(_REMEDIES, style="dim")
        print_warnings(reply)
    if (check or fail_on) and (levels["high"] if fail_on == "high" else flagged):
        sys.exit(_NEEDS_REVIEW)


def _fetch(owner: Connection, *, always: bool) -> list[str]:
    """Returns the warnings. Where the user asked for the shared memories, a review without them would mislead."""
    fetched = owner.call("share_fetch", always=always)
    if always and fetched["state"] == "failing":
        raise MooringsError(fetched["warnings"][-1])
    return list(fetched.get("warnings", ()))


def _is_flagged(memory: Reply) -> bool:
    return any(anchor["status"] in _FLAGS for anchor in memory["anchors"])


def _level(rated: Reply) -> str:
    """A team's server of an earlier release rates nothing."""
    return str(rated.get("attention", "high"))


def _brief(memory: Reply) -> Reply:
    """With only the relevant lines of each diff, and none where the attention is low."""
    anchors = [
        each | {"diff": each.get("relevant_diff", each.get("diff")) if _level(each) == "high" else None}
        for each in memory["anchors"]
    ]
    return memory | {"anchors": anchors}


def _verdict(anchor: Reply) -> str:
    return f"{anchor['attention']}: {anchor['reason']}" if "reason" in anchor and anchor["status"] in _FLAGS else ""


def _tests(owner: Connection, root: Path, touched: list[tuple[str, str, str, str]]) -> tuple[list[Reply], str]:
    """The nearest tests of the innermost symbols that a branch touches, and what is left out."""
    symbols = dict.fromkeys((path, name) for path, name, _, _ in touched if name)
    containers = {(path, name.rpartition(".")[0]) for path, name in symbols}
    top, tests = top_of(root) or root, dict[tuple[str, object], Reply]()
    files = [(top / path, name) for path, name in symbols if (path, name) not in containers]
    chosen = [(file.relative_to(root).as_posix(), name) for file, name in files if file.is_relative_to(root)]
    for path, name in chosen[:_TESTED_SYMBOLS]:
        try:
            found = owner.call("symbol_graph", symbol=name[:400], path=path, query_type="tests", limit=_TESTS_EACH)
        except MooringsError as error:
            return [], f"No tests are listed: {error}"
        for hit in (each for each in found["results"] if "depth" in each):
            tests.setdefault((hit["path"], hit.get("symbol")), hit | {"reaches": f"{path}:{name}"})
    cut = f"Tests are listed for {_TESTED_SYMBOLS} of {len(chosen)} symbols."
    return list(tests.values()), cut * (len(chosen) > _TESTED_SYMBOLS)


def _summary(listed: int, flagged: int, base: str | None) -> str:
    count = {0: "No memory is", 1: "1 memory is"}.get(listed, f"{listed} memories are")
    if base is None:
        return f"{count} about code that has changed or gone."
    return f"{count} about code touched since {base}." + (f" To review: {flagged}." if listed else "")


def _place(anchor: Reply) -> str:
    place = place_of(anchor)
    return f"{place} (line {anchor['start_line']})" if "start_line" in anchor else place


def _related(anchor: Reply) -> list[tuple[str, str]]:
    moved = [("moved from", anchor["moved_from"])] if "moved_from" in anchor else []
    commit = anchor.get("changed_in")
    moved += [("changed in", f"{commit['commit'][:10]} {commit.get('subject', '')}")] if commit else []
    return moved + [("perhaps", _place(each)) for each in anchor.get("candidates", [])]


def _print(memories: list[Reply], summary: str) -> None:
    for memory in memories:
        out.print(plain(memory["id"], "bold magenta"))
        for line in memory["information"].split("\n"):
            out.print(plain(f"  {line}"))
        for anchor in memory["anchors"]:
            style = "yellow" if anchor["status"] in _FLAGS else "dim"
            out.print(plain(f"  {anchor['status']}: {_place(anchor)}", style))
            if verdict := _verdict(anchor):
                out.print(plain(f"    {verdict}"))
            for label, place in _related(anchor):
                out.print(plain(f"    {label} {place}", "dim"))
            for line in (anchor.get("diff") or "").splitlines():
                out.print(plain(f"    {line}", _DIFF_STYLES.get(line[:1], "dim")))
        out.print()
    out.print(plain(summary))


def _print_folded(folded: list[Reply]) -> None:
    places = {f"  {anchor['status']}: {_place(anchor)}" for memory in folded for anchor in memory["anchors"]}
    if folded:
        named = sorted(places) if len(places) <= _FOLDED_PLACES else []
        out.print(plain("\n".join(["Add --all to see those of low attention.", *named]), "dim"))


def _markdown(memories: list[Reply], folded: list[Reply], summary: str) -> str:
    """What users wrote goes in code spans and blocks, where it cannot mention anyone or load an image."""
    blocks = ["## Memories about this code", re.sub(r"([\\`*_\[\]<>@#&~!])", r"\\\1", summary)]
    blocks += _entries(memories)
    if folded:
        blocks += [f"<details><summary>{len(folded)} of low attention</summary>", *_entries(folded), "</details>"]
    return "\n\n".join(blocks)


def _entries(memories: list[Reply]) -> list[str]:
    blocks = []
    for memory in memories:
        blocks += [f"### Memory {_span(memory['id'])}", _block(memory["information"], "text")]
        for anchor in memory["anchors"]:
            related = "".join(f", {label} {_span(place)}" for label, place in _related(anchor))
            blocks.append(f"**{anchor['status']}**: {_span(_place(anchor))}{related}")
            if verdict := _verdict(anchor):
                blocks.append(_span(verdict.replace("`", "'")))
            if anchor.get("diff"):
                blocks.append(_block(anchor["diff"], "diff"))
    return blocks


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _span(text: str) -> str:
    ticks, gap = _ticks(text, 1), " " * ("`" in text)
    return f"{ticks}{gap}{' '.join(text.split())}{gap}{ticks}"


def _block(text: str, language: str) -> str:
    return f"{_ticks(text, 3)}{language}\n{text}\n{_ticks(text, 3)}"
