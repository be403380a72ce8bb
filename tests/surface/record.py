"""The public surface, a line for each name. No line is ever removed from released.txt.

At a release, add the new ones: `python -m tests.surface.record >> tests/surface/released.txt`.
"""

import json
import re
import tempfile
import urllib.request
from pathlib import Path

from moorings.cli.app import build
from moorings_core.settings import Settings
from tests.indexer.project import SHOP
from tests.processes import http_status, installation
from tests.support import eventually, make_repo, write

RELEASED = Path(__file__).with_name("released.txt")
_ROUTES = ["/healthz", "/readyz", "/metrics", "/team", "/ui/", "/ui/memories", "/ui/review", "/ui/index"]
_POSTED = ["/mcp", "/messages/", "/notify"]
_VARYING = re.compile(r"\b(warnings|progress|error|embedding_error|awaiting_vectors|curated_at|suggestion)\b")
"""Whether these are there depends on the moment."""


def surface(folder):
    root = make_repo(folder / "shop", SHOP | {"src/use.py": _USE, "CLAUDE.md": "# Rules\n\nNever log a token.\n"})
    with installation(folder / "user") as moorings, moorings.serve(root) as server:
        lines = {*_routes(server), *_tools(server, root)}
    return lines | {*_commands(build(), "moorings"), *(f"setting {name.upper()}" for name in Settings.model_fields)}


_USE = "from auth import hash_password\n\n\ndef sign_up(password):\n    return store(hash_password(password))\n"


def _commands(app, name):
    yield f"command {name}"
    if app.default_command:
        for argument in app.assemble_argument_collection():
            yield from (f"command {name} {flag}" for flag in argument.names if argument.show)
    for word in app:
        if not word.startswith("-"):
            yield from _commands(app[word], f"{name} {word}")


def _routes(server):
    for port, url in (("memory", server.memory), ("indexer", server.indexer)):
        statuses = {path: http_status(url + path) for path in _ROUTES}
        statuses |= {path: http_status(url + path, {"Content-Type": "application/json"}, b"{}") for path in _POSTED}
        statuses["/sse"] = http_status(url + "/sse")
        yield from (f"route {port} {path}" for path, status in statuses.items() if status not in (0, 404, 405))


def _arguments(schema, prefix):
    for name, inner in schema.get("items", schema).get("properties", {}).items():
        yield from (prefix + name, *_arguments(inner, f"{prefix}{name}."))
        yield from (f"{prefix}{name}={value}" for value in inner.get("enum", ()))


def _fields(value, prefix=""):
    for item in value if isinstance(value, list) else ():
        yield from _fields(item, prefix)
    for name, inner in value.items() if isinstance(value, dict) else ():
        yield from (prefix + name, *(() if name == "inputSchema" else _fields(inner, f"{prefix}{name}.")))


def _tools(server, root):
    lines = set()

    def ask(data=None):
        headers = {"Content-Type": "application/json"}
        with urllib.request.urlopen(urllib.request.Request(f"{server.memory}/team?tier=all", data, headers)) as answer:
            return json.load(answer)["reply"]

    def call(tool, **arguments):
        reply = ask(json.dumps({"tool": tool, "arguments": arguments, "tier": "all"}).encode())
        lines.update(f"reply {tool} {field}" for field in _fields(reply) if not _VARYING.search(field))
        return reply

    described = ask()
    lines.update(f"prompt {prompt['name']}" for prompt in described["prompts"])
    for tool in described["tools"]:
        lines.update([f"tool {tool['name']}", *_arguments(tool["inputSchema"], f"argument {tool['name']} ")])
    _use_every_tool(call, root)
    return lines


def _use_every_tool(call, root):
    eventually(lambda: call("index_repo")["checkouts"][0]["state"] == "ready", 180)
    metadata = {"type": "decision", "topic": "auth", "tags": ["security"]}
    first = call(
        "memory_store", information="Passwords use scrypt", metadata=metadata, anchors=["src/auth.py:hash_password"]
    )
    second = call("memory_store", information="Passwords use scrypt, always", metadata={"type": "todo"})
    one, other = first["id"], second["id"]
    call("memory_store_batch", memories=[{"information": "Never mind", "metadata": {"expires_at": "2020-01-01"}}])
    call("memory_link", source=one, target=other)
    call("memory_outcome", ids=[one], signal=1)
    call("context_search", query="hash a password with scrypt", repo="*")
    call("context_search", query="Passwords use scrypt", budget_tokens=150)
    for query_type in ("definition", "callers", "importers"):
        call("symbol_graph", symbol="hash_password", query_type=query_type)
    call("symbol_graph", symbol="sign_up", query_type="callees")
    call("memory_find", query="passwords", explain=True)
    call("memory_list", limit=1)
    call("memory_list", compact=True)
    call("memory_related", id=one)
    call("memory_context", query="passwords")
    call("session_index", session_id="s", messages=[{"content": "Hello there"}])
    call("session_land", summary="Hashed the passwords", next_hints=["Salt them"])
    call("memory_retention", action="set", max_count=100)
    call("memory_identities", action="add", name="scrypt", aliases=["kdf"])
    call("memory_workspaces", action="stats", workspace="default")
    write(root, {"src/auth.py": SHOP["src/auth.py"].replace("scrypt(password)", "scrypt(password, n=2)")})
    call("index_repo")
    call("memory_get", id=one)
    call("memory_review", threshold=0.7)
    for tool in ("index_status", "repo_map", "memory_related", "memory_status", "memory_workspaces", "project_scan"):
        call(tool)
    call("capture_status")
    call("discover_tools", query="memory_get")
    call("memory_curate")
    call("memory_review", action="confirm", ids=[one])
    call("memory_update", id=one, information="Passwords use scrypt with a salt")
    call("memory_unlink", source=one, target=other)
    call("memory_merge", ids=[one, other])
    call("memory_history", id=one)
    call("memory_delete", ids=[one, "0" * 32])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        known = set(RELEASED.read_text().splitlines())
        print(*sorted(surface(Path(scratch).resolve()) - known), sep="\n")
