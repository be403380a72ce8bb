"""Working through the queue, a window at a time. The cursor moves only after a window's candidates are stored."""

import logging
import time
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from memory_server.capture.candidates import propose
from memory_server.capture.extraction import Extractor
from memory_server.capture.queue import CaptureQueue, Conversation
from memory_server.capture.transcripts import session_of
from memory_server.capture.windows import Window, count_turns, next_window
from memory_server.memories import Memories
from moorings_core.errors import MooringsError, UnavailableError

log = logging.getLogger(__name__)

THRESHOLD = 15
"""So many new turns make a run due."""
LAG_SECONDS = 2.0
"""When a client says that it has stopped, its last message may not be in the file yet."""
_PAUSE_SECONDS = 0.2
"""Short, so that the job can be stopped while it waits."""


class CaptureWorker:
    """Works through the capture queue."""

    def __init__(self, memories: Memories, queue: CaptureQueue) -> None:
        self._memories = memories
        self._queue = queue
        self._settings = settings = memories.engine.settings
        self._extractor = Extractor(settings, self._spent)

    def step(self) -> bool:
        """True if there is more to do at once. Raises UnavailableError while the model is away."""
        self._memories.engine.collection.open()
        # With a Qdrant server, several processes of one machine can share the queue.
        try:
            with FileLock(self._settings.moorings_home / "run" / f"capture-{self._settings.collection_name}", 0):
                return self._step()
        except Timeout:
            return False

    def _step(self) -> bool:
        conversations, now = self._queue.all(), time.time()
        if ready := [each for each in conversations if each.unread and not 0 < each.not_before - now <= LAG_SECONDS]:
            for conversation in ready:
                self._look(conversation)
        elif due := [each for each in conversations if each.due]:
            self._capture(min(due, key=lambda each: each.tried_at))  # in turns, so that none holds up the rest
        elif any(each.unread for each in conversations):
            time.sleep(_PAUSE_SECONDS)
        else:
            for conversation in conversations:
                if not Path(conversation.path).exists():
                    self._queue.forget(conversation)
            return False
        return True

    def _look(self, seen: Conversation) -> None:
        path = Path(seen.path)
        try:
            cursor, turns = count_turns(path, seen.cursor)
        except MooringsError as error:
            self._give_up(seen, error)
            return

        def counted(current: Conversation) -> Conversation:
            if current.cursor != seen.cursor:  # reset meanwhile
                return current
            run = seen.flush or turns - max(cursor.done, current.until) >= THRESHOLD
            current = replace(current, cursor=cursor, turns=turns, until=turns if run else min(current.until, turns))
            return replace(current, looked=seen.notices, flush=current.flush and current.notices > seen.notices)

        self._queue.change(seen.path, counted)

    def _capture(self, seen: Conversation) -> None:
        embedder = self._memories.engine.embedder
        if embedder.model(_PAUSE_SECONDS) is None and not embedder.error:  # duplicates are told by their vectors
            return
        self._queue.change(seen.path, lambda current: replace(current, tried_at=time.time()))
        try:
            window = next_window(Path(seen.path), seen.cursor, seen.until)
        except MooringsError as error:
            self._give_up(seen, error)
            return
        if not window.new:  # the file has shrunk
            self._queue.change(seen.path, lambda current: replace(current, until=0))
            return
        self._extract(seen, window)
        self._queue.change(seen.path, lambda it: replace(it, cursor=window.after) if it.cursor == seen.cursor else it)

    def _extract(self, conversation: Conversation, window: Window) -> None:
        memories, session_id = self._memories, session_of(Path(conversation.path))
        try:
            observations = self._extractor.extract(window)
            scope = memories.scope(conversation.scope)
            with memories.repository.batch():
                self._queue.count({"windows": 1, **propose(memories, scope, session_id, window, observations)})
        except UnavailableError:
            raise
        except MooringsError as error:
            turns = f"{window.new[0].number}-{window.new[-1].number}"
            log.warning("Turns %s of conversation %s were not captured: %s", turns, session_id, error)
            self._queue.count({"failed_windows": 1})
            self._queue.report(session_id, turns, str(error))

    def _give_up(self, seen: Conversation, error: MooringsError) -> None:
        """Until the next notice. The cursor stays, so nothing is lost if the file comes back."""
        if seen.due or Path(seen.path).exists():  # else the client has not written it yet
            self._queue.report(session_of(Path(seen.path)), None, str(error))
        self._queue.change(seen.path, lambda current: replace(current, looked=seen.notices, until=0, flush=False))

    def _spent(self, prompt: int, reply: int) -> None:
        self._queue.count({"requests": 1, "prompt_tokens": prompt, "completion_tokens": reply})
