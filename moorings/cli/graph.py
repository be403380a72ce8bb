"""`graph` and `map`."""

from typing import Annotated, Literal

from cyclopts import App, Parameter

from moorings.cli.code import print_code, print_commit
from moorings.cli.common import Json, Reply, Root, connect, err, out, plain, print_json, print_memory, print_warnings
from moorings.cli.progress import wait_for_index

_QueryType = Literal["definition", "callers", "callees", "importers", "references", "tests", "impact", "history"]


def register(app: App) -> None:
    app.command(graph)
    app.command(repo_map, name="map")


def graph(
    symbol: str,
    query_type: _QueryType = "definition",
    *,
    root: Root = None,
    repo: str | None = None,
    path: str | None = None,
    under: str | None = None,
    limit: Annotated[int, Parameter(name=["--limit", "-n"])] = 20,
    budget_tokens: int | None = None,
    json: Json = False,
) -> None:
    """Show a symbol's definition, its uses, its tests, the impact of changing it, or its history.

    Args:
        symbol: A name, `Owner.name` or `PATH:name`. Except for a definition, callers and callees, also a file.
        query_type: What to show.
        repo: Another repo, or "*" for all.
        path: The file or folder that defines it, if the name is ambiguous.
        under: Only results in this folder.
        limit: The most results.
        budget_tokens: The size of the reply.
    """
    choices = {"path": path, "limit": limit, "under": under, "budget_tokens": budget_tokens}
    reply = _ask("symbol_graph", root, repo, symbol=symbol, query_type=query_type, **choices)
    if json:
        print_json(reply)
        return
    for hit in reply.get("definitions", []):
        _print_hit(hit)
    if "definitions" in reply:
        out.print(plain(f"\n{query_type}:", "bold"))
    for hit in reply["results"]:
        (print_commit if query_type == "history" else _print_hit)(hit)
    for name in ("tests", "changed_with"):
        if name in reply:
            out.print(plain(f"\n{name.replace('_', ' ')}:", "bold"))
        for hit in reply.get(name, []):
            (_print_hit if name == "tests" else _print_companion)(hit)
    if unresolved := reply.get("unresolved"):
        out.print(plain(f"unresolved: {', '.join(unresolved)}", "dim"))
    if not reply["results"]:
        err.print("Nothing found.")
    print_warnings(reply)


def repo_map(
    under: str | None = None,
    *,
    root: Root = None,
    repo: str | None = None,
    budget_tokens: int | None = None,
    json: Json = False,
) -> None:
    """Show the most central files and their signatures.

    Args:
        under: Only this folder.
        repo: Another repo, or "*" for all.
        budget_tokens: The size of the map.
    """
    reply = _ask("repo_map", root, repo, under=under, budget_tokens=budget_tokens)
    if json:
        print_json(reply)
        return
    for file in reply["results"]:
        out.print(plain(f"{file['repo'] + ': ' if 'repo' in file else ''}{file['path']}", "bold green"))
        for number, _, signature in (each.partition(": ") for each in file["symbols"]):
            out.print(plain(f"{number:>6}", "dim"), plain(signature))
        if "more" in file:
            out.print(plain(f"{'…':>6} {file['more']} more", "dim"))
    print_warnings(reply)


def _ask(tool: str, root: Root, repo: str | None, **arguments: object) -> Reply:
    with connect(root, index=repo in (None, "*")) as owner:
        wait_for_index(owner, vectors=False)
        return owner.call(tool, repo=repo, **arguments)


def _print_hit(hit: Reply) -> None:
    doubt = {"likely": " (likely)", "name": " (by name only)"}.get(hit.get("match", ""), "")
    steps = f" ({hit['depth']} steps away)" if hit.get("depth", 0) > 1 else ""
    label = (hit.get("symbol", "") + steps + doubt).strip()
    print_code({"snippet": hit.get("signature"), **hit, "symbol": label})


def _print_companion(file: Reply) -> None:
    out.print(plain(file["path"], "bold green"), plain(f"in {file['together']} of {file['of']} commits", "dim"))
    for memory in file.get("memories", []):
        print_memory(memory, indent="  ")
