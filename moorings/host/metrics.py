from typing import TYPE_CHECKING

from starlette.routing import BaseRoute

if TYPE_CHECKING:
    from moorings.host.assembly import Host


def metrics_routes(host: "Host") -> list[BaseRoute]:
    return []
