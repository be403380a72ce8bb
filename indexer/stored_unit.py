"""What each chunk's point says of the unit that it belongs to."""

from typing import NamedTuple

import orjson

from moorings_core import schema
from moorings_core.store.base import Point

FIELDS = ["information", "metadata.start_line", "metadata.end_line", "metadata.symbol", "state.unit", schema.ROLE]
TYPES = ("class", "interface", "type", "module")
HEADER = "header"
"""The kind of a unit that does nothing: imports, or a comment on its own."""


class StoredUnit(NamedTuple):
    """A unit of ranking. Its vectors are on its first chunk."""

    first_chunk: int
    last_chunk: int
    """Ordinals in the file."""
    start_line: int
    """With the comment above it."""
    code_line: int
    """After that comment."""
    body_line: int
    """After its docstring, if it has one."""
    end_line: int
    kind: str = ""
    """Its symbol's, or HEADER. Empty for other lines outside any symbol."""
    name: str = ""
    signature: str = ""
    code_lines: int = 0
    """How many of its lines are neither blank nor comments."""
    branches: int = 0

    def pack(self) -> str:
        return orjson.dumps(tuple(self)).decode()


def unit_of(chunk: Point) -> StoredUnit:
    """A chunk that an earlier release wrote is a unit by itself, until its file is indexed again."""
    if packed := chunk.payload.get("state", {}).get("unit"):
        return StoredUnit._make(orjson.loads(packed))
    ordinal, place = schema.ordinal_of(chunk.id), chunk.payload["metadata"]
    first, last = place["start_line"], place["end_line"]
    return StoredUnit(ordinal, ordinal, first, first, first, last, code_lines=last - first + 1)
