"""Dense vectors follow the keywords: one per file, then one per unit of source, then the rest."""

from collections.abc import Callable

from moorings_core import schema
from moorings_core.background import Job
from moorings_core.engine import Engine
from moorings_core.store.filters import AllOf, Eq, Filter, In, IsEmpty, Not
from moorings_core.vector_filling import VectorFiller, lacking_vector

_RECHECK_SECONDS = 2.0
_MODEL_WAIT_SECONDS = 5.0
_IS_EMBEDDED = Not(IsEmpty(schema.EMBED_KEY))


class CodeEmbedder:
    """Gives the code of the watched checkouts its dense vectors, in the background."""

    def __init__(self, engine: Engine, is_reading: Callable[[], bool]) -> None:
        """It pauses while `is_reading`, as keywords come first."""
        self._is_reading = is_reading
        self.job = Job("embedding code", self._work, _RECHECK_SECONDS)
        self._engine = engine
        self._checkouts: set[str] = set()
        self._changes = 0
        self._filled: tuple[str, int] | None = None
        """The vector name and count of changes at which nothing was left to do."""
        everywhere = In(schema.CHECKOUT, self._checkouts)
        store, activity = engine.collection.code, engine.activity
        files = VectorFiller(
            store,
            activity,
            AllOf(schema.IS_FILE, everywhere, _IS_EMBEDDED),
            lambda point: point.payload["information"],
            ["information", schema.EMBED_KEY],
        )
        units = [
            VectorFiller(
                store,
                activity,
                AllOf(schema.IS_CODE, everywhere, _IS_EMBEDDED, role),
                lambda point: point.payload["state"]["gist"],
                ["state.gist", schema.EMBED_KEY],
            )
            for role in (IsEmpty(schema.ROLE), Not(IsEmpty(schema.ROLE)))
        ]
        self._fillers = [files, *units]
        self._done: dict[VectorFiller, tuple[str, int]] = {}

    @property
    def embedded(self) -> int:
        """Texts that this process has had to embed."""
        return sum(filler.embedded for filler in self._fillers)

    @property
    def complete(self) -> bool:
        """Whether every vector has been there at some time with this model. A few fresh edits do not count."""
        model = self._engine.embedder.model()
        return model is not None and self._filled is not None and self._filled[0] == model.vector

    def changed(self, checkout: str) -> None:
        if checkout not in self._checkouts:
            self._checkouts.add(checkout)
            self._filled = None
        self._changes += 1
        self.job.wake()

    def progress(self, checkout: str) -> tuple[int, int]:
        """How many of the checkout's points have their vector, and how many should."""
        where: Filter = AllOf(Eq(schema.CHECKOUT, checkout), _IS_EMBEDDED)
        store, model = self._engine.collection.code, self._engine.embedder.model()
        total = store.count(where)
        return (max(total - store.count(lacking_vector(where, model)), 0) if model else 0), total

    def _work(self) -> bool:
        if not self._checkouts or self._is_reading():
            return False
        if (model := self._engine.embedder.model(_MODEL_WAIT_SECONDS)) is None:
            return False
        state = model.vector, self._changes
        if state == self._filled:
            return False
        for filler in self._fillers:
            if self._done.get(filler) != state and filler.step(model):
                return True
            self._done[filler] = state
        self._filled = state if state[1] == self._changes else self._filled
        return state != self._filled
