"""`token create`, `token list`, `token revoke` and `audit`."""

from cyclopts import App

from moorings.cli.common import Flag, Json, Many, Reply, connect, err, out, plain, print_json, print_warnings
from moorings_core.errors import MooringsError

_ROLES = {"read": "reads", "write": "reads and writes", "admin": "is an admin"}


def register(app: App) -> None:
    group = App(name="token", help="Create, list and revoke named tokens. With MOORINGS_URL, it takes an admin's.")
    group.command(create)
    group.command(list_tokens, name="list")
    group.command(revoke)
    app.command(group)
    app.command(audit)


def create(
    name: str,
    *,
    read_only: Flag = False,
    admin: Flag = False,
    repo: Many = None,
    workspace: Many = None,
    expires: str | None = None,
    json: Json = False,
) -> None:
    """Make a token for one person or program, and print it. By default it reads and writes everywhere.

    Args:
        name: Who holds it: the author of their memories, and the owner of their personal ones.
        read_only: It changes nothing.
        admin: It also manages tokens and retention, and lists who changed what.
        repo: Only this repo: a name, id or remote URL. Repeat it for several.
        workspace: Only this workspace's memories. Repeat it for several.
        expires: How long it lasts, such as 12h or 90d. Default: until it is revoked.
    """
    if read_only and admin:
        raise MooringsError("Give either --read-only or --admin.")
    role = "admin" if admin else "read" if read_only else "write"
    with connect(index=False) as owner:
        reply = owner.call("token_create", name=name, role=role, repos=repo, workspaces=workspace, expires=expires)
    if json:
        print_json(reply)
        return
    print(reply["token"])
    err.print(plain(f"{_described(reply)}. The token is not shown again; its holder sets it as MOORINGS_TOKEN."))
    print_warnings(reply)


def list_tokens(*, json: Json = False) -> None:
    """List the named tokens, with what each allows."""
    with connect(index=False) as owner:
        reply = owner.call("token_list")
    if json:
        print_json(reply)
    else:
        out.print(plain("\n".join(map(_described, reply["results"])) or "There are no named tokens."))


def revoke(name: str, *, json: Json = False) -> None:
    """End a token, on every replica within seconds. Its holder's memories stay.

    Args:
        name: The token's name.
    """
    with connect(index=False) as owner:
        reply = owner.call("token_revoke", name=name)
    print_json(reply) if json else out.print(plain(f"Revoked {name}."))


def audit(*, who: str | None = None, id: str | None = None, limit: int = 50, json: Json = False) -> None:
    """List who changed or deleted what on a server, newest first. With MOORINGS_URL, it takes an admin's token.

    Args:
        who: Only the changes made with this token.
        id: Only those to this memory.
        limit: How many to show.
    """
    with connect(index=False) as owner:
        reply = owner.call("audit_list", who=who, id=id, limit=limit)
    if json:
        print_json(reply)
        return
    out.print(plain("\n".join(map(_entry, reply["results"])) or "No such change is recorded."))
    print_warnings(reply)


def _described(token: Reply) -> str:
    parts = [f"{token['name']} {_ROLES[token['role']]}"]
    parts += [f"{kind}: {', '.join(token[kind])}" for kind in ("repos", "workspaces") if kind in token]
    if ends := token.get("expires_at"):
        parts.append(f"{'expired' if token.get('expired') else 'expires'} {_time(ends)}")
    return "; ".join(parts)


def _entry(entry: Reply) -> str:
    subject = f"{entry['id']} (repo {entry['repo']}, revision {entry['revision']})" if "id" in entry else entry["name"]
    return f"{_time(entry['at'])}  {entry['who']} {entry['action']} {subject}"


def _time(moment: str) -> str:
    return f"{moment[:10]} {moment[11:19]} UTC"
