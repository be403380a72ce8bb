"""A worker process: it runs batches of jobs from its standard input until that ends. workers.py is the other side."""

import gc
import os
import pickle
import signal
import sys
from collections.abc import Callable
from typing import IO, Any, NamedTuple

from indexer.parsing.files import load_grammar_for

STARTED, FINISHED = b".", b"="
"""One mark goes out as each job starts, so that a crash can be laid at a file's door. The results follow the other."""
_SECONDS, _SECONDS_PER_MEGABYTE = 2.0, 20.0
"""A sound file takes about a tenth of this."""
_NICENESS = 5
_OBJECTS_PER_COLLECTION = 200_000
"""Parsing makes very many objects and hardly any cycles."""


class ParseJob(NamedTuple):
    """A call of `function(path, data, fault)`. With a `fault`, the file must be read without its grammar."""

    function: Callable[[str, bytes, str], Any]
    path: str
    data: bytes
    fault: str = ""

    @property
    def seconds(self) -> float:
        """Its limit, in processor time, so that a busy machine builds the same index as an idle one."""
        return _SECONDS + _SECONDS_PER_MEGABYTE * len(self.data) / 1e6


def _limit(seconds: float) -> None:
    """The signal ends the process even inside a grammar's own code, and even if the owner has gone."""
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_PROF, seconds)


def _serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    while True:
        results = []
        for job in pickle.load(requests):
            load_grammar_for(job.path)
            replies.write(STARTED)
            replies.flush()
            _limit(job.seconds)
            results.append(job.function(job.path, job.data, job.fault))
            _limit(0)
        replies.write(FINISHED + pickle.dumps(results))
        replies.flush()


if __name__ == "__main__":
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a grammar may print
    try:
        _serve(sys.stdin.buffer, output)
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):  # the owner has gone
        os._exit(0)
