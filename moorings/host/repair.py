"""`moorings repair`: checking and rebuilding the embedded store, as its owner for the while."""

from contextlib import closing

from memory_server.storage.repository import Repository
from moorings.host.assembly import Host
from moorings.owner.address import Address
from moorings.owner.stopping import ownership, stop_owner
from moorings_core.errors import MooringsError
from moorings_core.serving.tools import Reply
from moorings_core.settings import Settings


def repair_store(settings: Settings) -> Reply:
    if settings.qdrant_url or settings.moorings_url:
        raise MooringsError(
            "Only an embedded store can be repaired. On a server, `moorings restore` brings memories back, "
            "and `moorings index --rebuild` the code."
        )
    with closing(Host(settings)) as host:
        collection = host.engine.collection
        if not collection.exists():
            raise MooringsError(f"There is no {collection.description}.")
        stopped = stop_owner()
        with ownership(Address()), closing(collection):
            collection.repair()
            memories = Repository(host.engine).count()
    served = ["`moorings serve` was stopped. Start it again."] if stopped and not stopped.background else []
    repaired = collection.fresh_notices()
    return {"store": collection.description, "memories": memories, "repaired": repaired, "warnings": served}
