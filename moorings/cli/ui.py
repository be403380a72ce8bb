"""`ui`: the dashboard, in a browser."""

from typing import Annotated
from urllib.parse import urlencode, urlsplit

from cyclopts import App, Parameter

from moorings.cli.common import Root, connect, err, out
from moorings.owner.address import project_root, setting
from moorings.owner.client import attach


def register(app: App) -> None:
    app.command(ui)


def ui(*, root: Root = None, launch: Annotated[bool, Parameter(name="--open")] = True) -> None:
    """Open the dashboard: search, memories, review and the state of the index. With MOORINGS_URL, the team's.

    Args:
        launch: Open it in a browser. With --no-open, only print its address.
    """
    import webbrowser

    printed, opened = _teams_page() if setting("MOORINGS_URL") else _own_page(root)
    out.print(printed)
    if launch and not webbrowser.open(opened):
        err.print("No browser could be started. Open that address in one.", style="dim")


def _teams_page() -> tuple[str, str]:
    from moorings_core.settings import load_settings

    given = urlsplit(load_settings().moorings_url or "")
    base = given.path.rstrip("/").removesuffix("/sse").removesuffix("/mcp")
    address = f"{given.scheme}://{given.netloc.rpartition('@')[2]}{base}/ui/"
    return address, address


def _own_page(root: Root) -> tuple[str, str]:
    """An address to print, and one to hand to a browser. Outside a repo, nothing is indexed for the sake of a look."""
    page = "/ui/"
    if root or (project_root(None) / ".git").exists():
        with connect(root) as owner:
            checkouts = owner.call("index_status").get("checkouts", [])
        page += f"?repo={checkouts[0]['id']}" if len(checkouts) == 1 else ""
    with attach(mode="ui", index=False) as owner:
        login = owner.add_root
    printed, opened = (
        f"{login['address']}/ui/sign-in?{urlencode({'key': login[key], 'next': page}, safe='/')}"
        for key in ("key", "ticket")
    )
    return printed, opened
