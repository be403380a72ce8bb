"""The collection's embedding model, loaded in the background so that nothing has to wait for it."""

import hashlib
import re
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache

from moorings_core.background import Job
from moorings_core.collection import Collection
from moorings_core.errors import InputRefusedError, UnavailableError
from moorings_core.model_prefixes import prefixes_of
from moorings_core.models import Encode, load_model
from moorings_core.settings import Settings
from moorings_core.store.base import Dense

_CHECK_SECONDS = 2.0
_LONGEST_TEXT = 2_000
"""In characters. Small models read no further, and cutting first bounds the tokeniser's work."""
_SERVED = "-served"
"""Marks the vectors from EMBEDDING_URL: a server may mean another model by a name, or ignore the name."""
_RECENT_QUERIES = 64
"""A blended search embeds its query once for both services."""


def is_of_model(vector: str, name: str) -> bool:
    """Whether vectors of this name were made by that model, which need not be loaded to tell."""
    return vector.removesuffix(_SERVED).endswith(_space(name))


def _space(name: str) -> str:
    """A prefix changes every passage's vector, so those that were stored without it count as another model's."""
    digest = hashlib.blake2b(name.encode(), digest_size=4).hexdigest()
    return f"prefixed-{digest}" if prefixes_of(name).passage else digest


class Model:
    """A loaded model. Its vectors are stored under a name of its own, so that vector spaces never mix."""

    def __init__(self, name: str, encode: Encode, *, served: bool = False) -> None:
        self.name = name
        self._encode = encode
        self._prefixes = prefixes_of(name)
        self.size = len(encode(["size"], True)[0])
        slug = re.sub("[^a-z0-9]+", "-", name.rpartition("/")[2].lower())[:40]
        self.vector = f"{slug}-{self.size}-{_space(name)}{_SERVED if served else ''}"
        self.embed_query = lru_cache(_RECENT_QUERIES)(self._embed_query)
        self.is_served = served
        self._threads = ThreadPoolExecutor(thread_name_prefix="embedding a query")

    def start_query(self, text: str) -> Future[Dense]:
        """`embed_query` in another thread. The model's own work does not hold the GIL."""
        return self._threads.submit(self.embed_query, text)

    def embed(self, texts: Sequence[str]) -> list[Dense]:
        """Raises UnavailableError if the model's server is away, as does `embed_query`."""
        return self._embed([text[:_LONGEST_TEXT] for text in texts], False) if texts else []

    def _embed_query(self, text: str) -> Dense:
        return self._embed([text[:_LONGEST_TEXT]], True)[0]

    def _embed(self, texts: list[str], queries: bool) -> list[Dense]:
        """A text that a server refuses is cut until it is taken, and does not hold up the others."""
        prefix = self._prefixes.query if queries else self._prefixes.passage
        try:
            return self._encode([prefix + text for text in texts], queries)
        except InputRefusedError:
            if len(texts) > 1:
                return [self._embed([text], queries)[0] for text in texts]
            if len(texts[0]) <= 1:
                raise
            return self._embed([texts[0][: len(texts[0]) // 2]], queries)


class Embedder:
    """Loads the collection's embedding model in the background, and hands it out."""

    def __init__(self, settings: Settings, collection: Collection) -> None:
        self._settings = settings
        self._collection = collection
        self._model: Model | None = None
        self._tried = threading.Condition()
        self._started = False
        self._attempted: str | None = None
        self._job = Job("loading the embedding model", self._load, _CHECK_SECONDS)

    def model(self, wait: float = 0) -> Model | None:
        """The collection's model, or None until it has loaded: carry on with keywords. The first call starts it."""
        if (model := self._current()) is None:
            with self._tried:
                if not self._started:
                    self._started = True
                    self._job.start()
                elif not self.error:
                    self._job.wake()
            waited = 0.0
            while (model := self._current()) is None and waited < wait and not self.error:
                with self._tried:
                    self._tried.wait(0.05)
                waited += 0.05
        return model

    @property
    def error(self) -> str | None:
        """Why the last attempt to load it failed. It is tried again by itself."""
        error = self._job.error
        if error is None or self._current():  # with the model there, it was only the store that was away
            return None
        return error if self._attempted == self._collection.open().embedding_model else None

    def absence(self) -> str:
        """The warning for a search that had to do without the model."""
        return f"Searched by keywords only. {self.error or 'The embedding model is still loading.'}"

    def close(self) -> None:
        self._job.stop(timeout=0)

    def _current(self) -> Model | None:
        model = self._model
        return model if model and model.name == self._collection.open().embedding_model else None

    def _load(self) -> None:
        collection, settings = self._collection, self._settings
        name = collection.open().embedding_model
        if name != self._attempted:
            self._job.error, self._attempted = None, name
        model = self._current()
        if model and model.vector in collection.memories.dense_vectors():  # else the collection was made anew
            return
        model = model or Model(name, load_model(name, settings), served=bool(settings.embedding_url))
        if self._job.stopping:
            raise UnavailableError("Shutting down.")
        collection.code.add_dense_vector(model.vector, model.size)
        collection.memories.add_dense_vector(model.vector, model.size)
        with self._tried:
            self._model = model
            self._tried.notify_all()
