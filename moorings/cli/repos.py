"""`repo list`, `repo merge` and `repo forget`."""

from pathlib import Path

from cyclopts import App

from moorings.cli.common import Json, connect, out, plain, print_json


def register(app: App) -> None:
    group = App(name="repo", help="List, merge and forget repos.")
    group.default(list_repos)
    group.command(list_repos, name="list")
    group.command(merge)
    group.command(forget)
    app.command(group)


def list_repos(*, json: Json = False) -> None:
    """List the repos, with their aliases and checkouts."""
    with connect(index=False) as owner:
        reply = owner.call("repo_list")
    if json:
        print_json(reply)
        return
    for repo in reply["results"]:
        out.print(plain(repo["name"], "bold"), plain(f"{repo['id']}, {repo['memories']:,} memories"))
        for alias in repo.get("aliases", []):
            out.print(plain(f"  {alias}", "dim"))
        for checkout in repo.get("checkouts", []):
            gone = ", gone" if "gone_since" in checkout else ""
            out.print(plain(f"  {checkout['root']} on {checkout['machine']} ({checkout['id']}{gone})"))
    out.print(f"{reply['shared_memories']:,} memories are for every repo.")


def merge(source: str, target: str, *, json: Json = False) -> None:
    """Make two repos one, with the memories of both.

    Args:
        source: The repo that goes: a name, id, remote URL or folder.
        target: The repo that stays.
    """
    with connect(index=False) as owner:
        reply = owner.call("repo_merge", source=_named(source), target=_named(target))
    print_json(reply) if json else out.print(plain(f"Merged into {reply['name']} ({reply['id']})."))


def forget(repo: str, *, json: Json = False) -> None:
    """Remove code from the index. Memories stay.

    Args:
        repo: A checkout's folder or id, or a repo, for all of its checkouts.
    """
    with connect(index=False) as owner:
        reply = owner.call("repo_forget", repo=_named(repo))
    print_json(reply) if json else out.print(plain(f"Forgot {', '.join(reply['results']) or 'nothing'}."))


def _named(text: str) -> str:
    """What is spelled as a path is made absolute. A bare word is a name, even where a folder has it too."""
    path = Path(text).expanduser()
    return (
        str(path.resolve())
        if text.startswith((".", "~")) or path.is_absolute() or (len(path.parts) > 1 and path.is_dir())
        else text
    )
