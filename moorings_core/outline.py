"""What a source file defines, calls and imports. It is stored on the file's point. Lines count from 1."""

from collections.abc import Sequence
from typing import NamedTuple

import orjson

DEFINITION_WEIGHTS = {"class": 1.0, "interface": 1.0, "type": 0.9, "module": 0.8, "function": 0.8, "macro": 0.7}
DEFINITION_WEIGHTS |= {"method": 0.6, "constant": 0.5, "variable": 0.4, "declaration": 0.2, "section": 0.1}
"""Where several things share a name, which is likelier to be the one meant."""


class Symbol(NamedTuple):
    """A definition in a source file."""

    name: str
    container: str
    """The enclosing symbols, or the type that it belongs to, joined by dots. Empty at the top of a file."""
    kind: str
    """class, interface, type, module, function, method, macro, constant, variable, declaration or section."""
    start_line: int
    """The definition's first line: decorators and annotations count, the comment above it does not."""
    end_line: int
    signature: str
    """The definition up to its body, on one line."""
    doc: str
    """The first sentence of its documentation."""
    fingerprint: str
    """Equal for two definitions that differ only in layout, comments, documentation, name or place."""

    @property
    def qualified(self) -> str:
        return f"{self.container}.{self.name}" if self.container else self.name


class Reference(NamedTuple):
    """A call, an instantiation, or the naming of a base type."""

    name: str
    qualifier: str
    """The identifier before the name, such as `self` in `self.save()`. Empty for a bare name, `?` for an expression."""
    line: int


class Import(NamedTuple):
    """One thing that a file imports."""

    module: str
    """As written, without quotes: `..auth`, `./util.js`, `crate::net::tcp`, `java.util.List`."""
    name: str
    """What is taken from the module, if the statement says. One statement may give several imports."""
    alias: str
    line: int


class Outline(NamedTuple):
    """A file's symbols, references and imports."""

    symbols: list[Symbol]
    """Ordered by first line; a container comes before its members."""
    references: list[Reference]
    imports: list[Import]
    fingerprint: str
    """Of the whole file: equal for two files that differ only in layout and comments."""
    quiet: Sequence[int] = ()
    """The starts and ends of its comments and strings, in turn and in order, each as a `position`."""


def position(line: int, column: int) -> int:
    """One number that orders places in a file. The column is in bytes."""
    return line << 22 | column


def pack(rows: list[Symbol] | list[Reference] | list[Import]) -> str:
    """One string crosses into the store many times faster than the same rows as nested values."""
    return orjson.dumps(rows, default=tuple).decode()


def unpack_symbols(packed: str) -> list[Symbol]:
    return list(map(Symbol._make, orjson.loads(packed)))


def unpack_references(packed: str) -> list[Reference]:
    return list(map(Reference._make, orjson.loads(packed)))


def unpack_imports(packed: str) -> list[Import]:
    return list(map(Import._make, orjson.loads(packed)))
