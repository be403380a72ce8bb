"""The parts that the services in one process share."""

from moorings_core.background import Activity
from moorings_core.collection import Collection
from moorings_core.embedding import Embedder
from moorings_core.repos.identity import machine_name
from moorings_core.repos.registry import Registry
from moorings_core.settings import Settings


class Engine:
    """The store, model and registry of a process. Making one touches no store: call `collection.open()` first."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.activity = Activity()
        self.collection = Collection(settings)
        self.embedder = Embedder(settings, self.collection)
        shared = bool(settings.qdrant_url or settings.moorings_sync_url)
        self.registry = Registry(self.collection, machine_name(settings), shared=shared)

    def close(self) -> None:
        self.embedder.close()
        self.collection.close()
