"""The hook as a process: it gives up in time, and always exits with 0."""

import json
import os
import sys
import threading
from collections.abc import Callable

from moorings.hooks.events import Event
from moorings.hooks.hook import Answer, Hook

_READING_SECONDS = 2.0
"""For the event, which an editor writes at once."""
_SECONDS, _LONG_SECONDS, _START_SECONDS = 0.5, 3.0, 4.5
"""How long the owner has to answer: as a rule, after an edit or when asked again, and at the start."""


def run_hook(prepare: Callable[[], None] = lambda: None) -> None:
    """Ends the process. All that can wait is done in a thread, which is simply left behind."""
    hooks: list[Hook] = []
    answers: list[Answer] = []
    asked = threading.Event()

    def work() -> None:
        try:
            # As bytes: without a UTF-8 locale, the text stream would garble the prompt.
            event = Event(json.loads(sys.stdin.buffer.read()))
            prepare()
            hooks.append(Hook(event))
        finally:
            asked.set()
        for answer in hooks[0].answers():
            answers.append(answer)  # at once, for the main thread to take

    threading.excepthook = lambda failure: print(f"moorings hook: {failure.exc_value!r}", file=sys.stderr, flush=True)
    worker = threading.Thread(target=work, daemon=True)
    try:
        worker.start()
        asked.wait(_READING_SECONDS)
        patience = _patience(hooks[0]) if hooks else _SECONDS
        worker.join(patience)
        if answers and (output := hooks[0].output(answers[0])):
            print(json.dumps(output), flush=True)
        elif not answers and worker.is_alive() and patience == _LONG_SECONDS:
            hooks[0].conversation.note_long_wait()
    finally:
        os._exit(0)


def _patience(hook: Hook) -> float:
    if hook.event.moment == "start":
        return _START_SECONDS
    return _LONG_SECONDS if hook.can_wait and not hook.conversation.waited_lately() else _SECONDS
