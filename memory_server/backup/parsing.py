"""A backup's JSON as a stream of values, so that no more than one entry is ever held."""

import io
import json
import math
from collections.abc import Iterator
from decimal import Decimal
from typing import IO, Any

import ijson

from moorings_core.errors import MooringsError

SECTIONS = ("memories", "records", "repos")
FOREIGN = 'It is not a Moorings backup: those are JSON objects with "format": "moorings-backup".'
_ENTRY_BYTES = 16 * 1024 * 1024
"""Far beyond a memory with all its links and anchors, and within what a Qdrant server takes in one request."""
_DEPTH = 32
"""Metadata may nest 8 levels, and lies a few levels down."""


class Parser:
    """Reads a backup's JSON a value at a time."""

    def __init__(self, file: IO[bytes]) -> None:
        encoding = json.detect_encoding(file.read(4))
        file.seek(0)
        self.sections: set[str] = set()
        self._text = io.TextIOWrapper(file, encoding)
        self._entry_bytes = 0
        self._lines = 0
        self._at = 1
        self._ended = False
        self._closed = False
        self._events: Iterator[tuple[str, Any]] = ijson.basic_parse(self)

    def values(self) -> Iterator[tuple[str, Any]]:
        """Each key of the top object with its value; a section's key comes once for each of its entries."""
        started = False
        try:
            if next(self._events)[0] != "start_map":
                raise MooringsError(FOREIGN)
            started = True
            for event, key in self._events:
                if event == "end_map":
                    self._closed = True
                else:
                    yield from self._member(key)
        except UnicodeError:
            raise MooringsError("It is cut off, or is not text in UTF-8 or UTF-16. Save it as UTF-8.") from None
        except ijson.JSONError as error:
            raise MooringsError(self._explain(error) if started else FOREIGN) from None

    def read(self, size: int) -> bytes:
        """For ijson, which takes UTF-8. A line at a time, so that an error can name its line."""
        if not size:  # how ijson tells bytes from text
            return b""
        line = self._text.readline(size)
        self._lines += line.endswith("\n")
        self._at = self._lines + (not line.endswith("\n"))
        self._ended = not line
        self._entry_bytes += len(line)
        if self._entry_bytes > _ENTRY_BYTES:
            raise MooringsError(f"Line {self._at}: an entry is limited to {_ENTRY_BYTES >> 20} MB.")
        return line.encode()

    def _member(self, key: str) -> Iterator[tuple[str, Any]]:
        first = next(self._events)
        if key not in SECTIONS or first[0] != "start_array":
            yield key, self._value(*first)
            return
        self.sections.add(key)
        while (first := next(self._events))[0] != "end_array":
            self._entry_bytes = 0
            yield key, self._value(*first)

    def _value(self, event: str, value: Any, depth: int = 0) -> Any:
        if event == "string":
            return value
        if depth > _DEPTH:
            raise MooringsError(f"Line {self._at}: values are nested more than {_DEPTH} levels deep.")
        events = self._events
        if event == "start_map":
            members = {}
            while (key := next(events))[0] != "end_map":
                members[key[1]] = self._value(*next(events), depth + 1)
            return members
        if event == "start_array":
            items = []
            while (item := next(events))[0] != "end_array":
                items.append(self._value(*item, depth + 1))
            return items
        # ijson's own option for floats refuses whole numbers from 2**63, which metadata may hold.
        if isinstance(value, Decimal) and math.isinf(value := float(value)):
            raise MooringsError(f"Line {self._at}: a number is too large.")
        return value

    def _explain(self, error: Exception) -> str:
        if self._closed:
            return f"Line {self._at}: more text follows the end of the backup."
        if self._ended:
            return "It is cut off: the JSON ends before it is complete."
        said = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        return f"Line {self._at} is not valid JSON ({said.splitlines()[0].rstrip('.')})."
