"""Cutting a transcript into overlapping windows, one at a time, from where the last one ended."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from memory_server.capture.transcripts import Turn, read_turns
from moorings_core import schema

WINDOW, OVERLAP = 8, 3


class TranscriptCursor(NamedTuple):
    """A place in a transcript: the first turn of the next window, so that no run reads the file from its start."""

    done: int = 0
    """The turns up to this one have been in a window."""
    number: int = 1
    offset: int = 0
    mark: str = ""
    """A hash of that turn, which tells a file that was rewritten."""


class Window(NamedTuple):
    """The turns that the model is shown at once."""

    turns: list[Turn]
    done: int
    """Its turns up to this number were in the window before, and are only context."""

    @property
    def new(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.number > self.done]

    @property
    def after(self) -> TranscriptCursor:
        first = self.turns[-OVERLAP:][0]
        return TranscriptCursor(self.turns[-1].number, first.number, first.offset, _mark(first))


def count_turns(path: Path, cursor: TranscriptCursor) -> tuple[TranscriptCursor, int]:
    """The cursor, which goes back to the start of a file that was rewritten, and the number of the last turn."""
    cursor, turns = _resume(path, cursor)
    return cursor, max((turn.number for turn in turns), default=0)


def next_window(path: Path, cursor: TranscriptCursor, until: int) -> Window:
    """Of the turns up to the number `until`."""
    cursor, turns = _resume(path, cursor)
    return Window([turn for turn in islice(turns, WINDOW) if turn.number <= until], cursor.done)


def _resume(path: Path, cursor: TranscriptCursor) -> tuple[TranscriptCursor, Iterator[Turn]]:
    if cursor.done:
        turns = read_turns(path, cursor.offset, cursor.number)
        if (first := next(turns, None)) and _mark(first) == cursor.mark:
            return cursor, chain([first], turns)
    return TranscriptCursor(), read_turns(path)


def _mark(turn: Turn) -> str:
    return schema.embed_key(f"{turn.offset} {turn.role} {turn.text}")
