"""`remember` and `recall`."""

from cyclopts import App

from moorings.cli.common import Json, Many, Root, connect, err, out, print_json, print_memory, print_warnings


def register(app: App) -> None:
    app.command(remember)
    app.command(recall)


def remember(text: str, *, root: Root = None, topic: str | None = None, tag: Many = None, json: Json = False) -> None:
    """Store a memory for this project."""
    metadata = {key: value for key, value in {"topic": topic, "tags": tag, "source": "cli"}.items() if value}
    with connect(root) as owner:
        reply = owner.call("memory_store", information=text, metadata=metadata)
    if json:
        print_json(reply)
    else:
        out.print(f"{reply['status']} {reply['id']}")
        print_warnings(reply)


def recall(query: str, *, root: Root = None, limit: int = 10, json: Json = False) -> None:
    """Search the memories."""
    with connect(root) as owner:
        reply = owner.call("memory_find", query=query, limit=limit)
    if json:
        print_json(reply)
        return
    for memory in reply["results"]:
        print_memory(memory)
    if not reply["results"]:
        err.print("Nothing found.")
    print_warnings(reply)
