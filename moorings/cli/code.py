"""`index`, `search` and `status`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from moorings.cli.common import (
    Flag,
    Json,
    Many,
    Reply,
    Root,
    connect,
    err,
    out,
    plain,
    print_json,
    print_memory,
    print_warnings,
)
from moorings.cli.progress import wait_for_index, wait_for_upload
from moorings.cli.sync import print_sync, sharing_status, sync_status
from moorings.owner.address import setting
from moorings_core import limits
from moorings_core.errors import MooringsError

_SHOWN_SKIPPED = 10
_MOST_INPUT_BYTES = 8 * limits.QUERY_CHARACTERS
"""In any encoding, this much is past the limit on a query, which then refuses it."""


def register(app: App) -> None:
    for command in (index, search, status):
        app.command(command)


def index(root: Root = None, *, rebuild: Flag = False, upload: bool | None = None, json: Json = False) -> None:
    """Index a project, and return when its vectors are complete.

    Args:
        rebuild: Index unchanged files again too. Memories are not touched.
        upload: With MOORINGS_URL: send this checkout's files to the team's indexer from now on, unpushed edits
            included, for you alone. --no-upload stops that, and removes them there.
    """
    if upload is not None and not setting("MOORINGS_URL"):
        raise MooringsError("--upload and --no-upload need MOORINGS_URL, the address of a team's services.")
    with connect(root, index=False) as owner:
        if upload is False:
            _print_removal(owner.call("index_upload", enable=False), json)
            return
        if not setting("MOORINGS_URL"):
            owner.call("index_root")
        elif owner.call("index_upload", enable=upload, check=True):
            wait_for_upload(owner)
        owner.call("index_repo", rebuild=rebuild, wait=False)
        _print_status(wait_for_index(owner, vectors=True), json)


def search(
    query: Annotated[str, Parameter(allow_leading_hyphen=True)],
    *,
    match: Literal["auto", "literal", "regex"] = "auto",
    root: Root = None,
    limit: Annotated[int | None, Parameter(name=["--limit", "-n"])] = None,
    repo: str | None = None,
    language: str | None = None,
    under: str | None = None,
    path_glob: Many = None,
    not_glob: Many = None,
    per_path: int | None = None,
    budget_tokens: int | None = None,
    memories: bool = True,
    workspace: Many = None,
    commits: Flag = False,
    explain: Flag = False,
    json: Json = False,
) -> None:
    """Search the code, with related memories blended in.

    Args:
        query: A question, a name, an exact string, or a whole issue or stack trace. "-" reads it from standard input.
        match: With literal or regex, print every matching line, as grep does.
        limit: The most results. Default: 10, or with literal and regex as many as fit the budget.
        repo: Another repo, or "*" for all.
        language: Only this language.
        under: Only this folder.
        path_glob: Only paths that match.
        not_glob: No paths that match.
        per_path: The most hits from one file.
        budget_tokens: The size of the reply.
        memories: Blend in memories.
        workspace: Only the memories of this workspace.
        commits: Also find commits, by their messages.
        explain: Show each signal's share.
    """
    if query == "-":
        query = _standard_input()
    with connect(root, index=repo in (None, "*")) as owner:
        wait_for_index(owner, vectors=False)
        reply = owner.call(
            "context_search",
            query=query,
            match=None if match == "auto" else match,
            limit=limit,
            repo=repo,
            language=language,
            under=under,
            path_glob=path_glob,
            not_glob=not_glob,
            per_path=per_path,
            budget_tokens=budget_tokens,
            include_memories=memories,
            workspace=workspace,
            include_commits=commits or None,
            explain=explain,
        )
    if json:
        print_json(reply)
        return
    if match != "auto":
        _print_matches(reply)
        return
    for result in reply["results"]:
        printers: dict[str, Callable[[Reply], None]] = {"memory": print_memory, "commit": print_commit}
        printers.get(result["source"], print_code)(result)
        if shares := result.get("explain"):
            out.print(plain("  " + "  ".join(f"{name} {share}" for name, share in shares.items()), "cyan"))
        out.print()
    if not reply["results"]:
        err.print("Nothing found.")
    print_warnings(reply)


def status(*, root: Root = None, json: Json = False) -> None:
    """Show what is indexed, what was skipped, and why. Outside a project, show every repo."""
    with connect(root, index=root is not None) as owner:
        reply = wait_for_index(owner, vectors=False) if root else owner.call("index_status")
        reply = reply if "checkouts" in reply else owner.call("index_status", repo="*")
        _print_status(reply | sync_status(owner) | sharing_status(owner), json)


def print_code(hit: Reply) -> None:
    place = f"{hit['repo'] + ': ' if 'repo' in hit else ''}{hit['path']}:{hit['start_line']}"
    notes = [
        f"{hit['score']:.2f}" if "score" in hit else "",
        "changed since it was indexed" if hit.get("stale") else "",
    ]
    out.print(plain(place, "bold green"), plain(hit.get("symbol", ""), "bold"), plain(" ".join(notes).strip(), "dim"))
    if snippet := hit.get("snippet"):
        if "signature" in hit:
            out.print(plain(f"{'':>6} {hit['signature']}", "dim"))
        text = plain(snippet)
        if out.is_terminal:
            from rich.syntax import Syntax

            lexer = Syntax.guess_lexer(Path(hit["path"]).name, snippet)
            text = Syntax("", lexer, theme="ansi_dark").highlight(text.plain)
        for number, line in enumerate(text.split("\n"), hit["start_line"]):
            out.print(plain(f"{number:>6}", "dim"), line)
        if hit.get("clipped"):
            rest = f" to line {hit['end_line']}" if hit["end_line"] > number else ""
            out.print(plain(f"{'…':>6}{rest}", "dim"))
    for memory in hit.get("memories", []):
        print_memory(memory, indent="  ")


def print_commit(commit: Reply) -> None:
    about = f"{commit['date'][:10]} {commit.get('author', '')}"
    out.print(
        plain(commit["commit"][:10], "bold yellow"), plain(about, "dim"), plain(commit.get("subject", ""), "bold")
    )
    for line in commit.get("message", "").partition("\n")[2].strip().splitlines():
        out.print(plain(f"    {line}"))


def _standard_input() -> str:
    from moorings_core.text import decode

    text = decode(sys.stdin.buffer.read(_MOST_INPUT_BYTES))
    if text is None:
        raise MooringsError("Standard input is not text.")
    return text.removesuffix("\n")


def _print_matches(reply: Reply) -> None:
    for hit in reply["results"]:
        path = f"{hit['repo'] + ': ' if 'repo' in hit else ''}{hit['path']}"
        lines = hit.get("snippet", "").split("\n")
        if "excerpt" in hit:
            lines = [f"…{hit['excerpt']}"]
        if hit.get("clipped") and hit["start_line"] == hit["end_line"]:
            lines[0] += "…"
        for number in hit["matches"]:
            out.print(plain(f"{path}:{number}:", "green"), plain(lines[number - hit["start_line"]]), sep="")
        if hit.get("stale"):
            err.print(plain(f"warning: {path} has changed since it was indexed", "yellow"))
        for memory in hit.get("memories", []):
            print_memory(memory, indent="  ")
    if total := reply["total"]:
        err.print(f"{total:,} matching {'line' if total == 1 else 'lines'}")
    print_warnings(reply)


def _print_removal(reply: Reply, json: bool) -> None:
    if json:
        print_json(reply)
    else:
        out.print("This checkout is not uploaded." + " The server's copy was removed." * reply["removed"])


def _print_status(reply: Reply, json: bool) -> None:
    if json:
        print_json(reply)
        return
    for checkout in reply.get("checkouts", []):
        state = checkout["state"]
        out.print(
            plain(checkout["repo"], "bold"),
            plain(checkout["root"]),
            plain(state, "green" if state == "ready" else "yellow"),
        )
        vectors = "{done:,} of {total:,} vectors, ".format(**checkout["vectors"]) if "vectors" in checkout else ""
        out.print(
            plain(
                f"  {checkout['files']:,} files, {checkout['chunks']:,} chunks, {vectors}watcher: {checkout['watcher']}"
            )
        )
        if languages := list(checkout.get("languages", {}).items())[:8]:
            out.print(plain("  " + ", ".join(f"{name} {count:,}" for name, count in languages), "dim"))
        if "error" in checkout:
            out.print(plain(f"  {checkout['error']}", "red"))
        for key in ("unreadable", "chunked_by_lines", "skipped"):
            for each in checkout.get(key, [])[:_SHOWN_SKIPPED]:
                out.print(plain(f"  {key.replace('_', ' ')}: {each['path']} ({each['reason']})", "dim"))
        if (more := checkout.get("skipped_count", 0) - _SHOWN_SKIPPED) > 0:
            out.print(plain(f"  and {more:,} more skipped", "dim"))
    if upload := reply.get("upload"):
        counts = "{done:,} of {total:,} files; lately {sent:,} sent and {reused:,} found on the server".format(**upload)
        out.print(plain(f"upload: {upload['state']}, {counts}"))
    micro = f", up to {reply['micro_chunks']} micro-chunks a file" if reply["micro_chunks"] else ""
    out.print(plain(f"{reply['store']}\nmodel {reply['model']}{micro}", "dim"))
    print_sync(reply)
    print_warnings(reply)
