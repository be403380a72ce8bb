"""Turns the definitions that a query matched into symbols."""

import re
from dataclasses import dataclass

from tree_sitter import Node

from indexer.parsing.docs import MAX_COMMENT_BYTES, first_sentence
from indexer.parsing.fingerprints import fingerprint, own_uses
from indexer.parsing.grammars import Match
from indexer.parsing.names import MAX_NAME_BYTES, declared_name, split_name
from indexer.parsing.source import Source
from moorings_core.outline import Symbol

KINDS = frozenset(
    {"class", "interface", "type", "module", "function", "method", "macro", "constant", "variable", "declaration"}
)
MAX_SIGNATURE = 200
# Each level hashes its members again, so deeper symbols are left out to keep the time linear.
MAX_NESTING = 12
# For the same reason, of `int a, b, c, ...` only so many names count.
MAX_NAMES_PER_STATEMENT = 32

_VALUES = ("variable", "constant")
_HAVE_LOCALS = ("function", "method", "macro", *_VALUES)
_TYPES = ("class", "interface", "type", "declaration")
# Parts of a JavaScript assignment's target that say how a function is exposed, not whose it is.
_PLUMBING = ("module", "exports", "prototype", "this", "window", "globalThis")
_BODY_TYPES = ("body", "do_block", "accessor_list", "computed_property", "getter")
_BODY_OPENING = re.compile(rb"\{ *+\n|,\s++do:|\n(?=[-+] ?\(|@property|@end)| AS \$")
_MACROS = re.compile(rb"[ \t]{0,80}+((?:[A-Z][A-Z0-9_]{1,80}+[ (]){1,4})")
_REQUIRE = re.compile(rb"""\s*+=\s*+(?:require|@import)\b\s*+[("']""")


@dataclass(slots=True)
class _Definition:
    pattern: int
    kind: str
    node: Node
    name: Node
    captures: dict[str, list[Node]]
    start: int
    end: int


class SymbolReader:
    """Builds one file's symbols from its query's matches."""

    def __init__(self, source: Source, captures: dict[str, list[Node]]) -> None:
        self._source = source
        self._traits = source.language.traits
        self._decorator_ends = dict(node.byte_range for node in captures["decorator"])
        self._prefix_starts = {node.end_byte: node.start_byte for node in captures["prefix"] + captures["decorator"]}
        self.symbols: list[Symbol] = []
        self.name_offsets: set[int] = set()

    def read(self, matches: list[Match]) -> None:
        enclosing: list[tuple[_Definition, Symbol]] = []
        last_start = repeats = 0
        for definition in self._definitions(matches):
            repeats = repeats + 1 if definition.start == last_start else 0
            last_start = definition.start
            while enclosing and not _holds(enclosing[-1][0], definition):
                enclosing.pop()
            outer, parent = enclosing[-1] if enclosing else (None, None)
            if len(enclosing) >= MAX_NESTING or repeats >= MAX_NAMES_PER_STATEMENT:
                continue
            if parent and definition.kind in _VALUES and parent.kind in _HAVE_LOCALS:
                continue
            if outer and parent and definition.node in outer.captures.get("value", ()):
                # The inner name of `f = function g() {}` or `typedef struct g {} f` is no member, but a second name.
                symbol = self._symbol(definition, enclosing[-2][1] if len(enclosing) > 1 else None)
                if symbol and symbol.name != parent.name:
                    self.symbols.append(symbol)
            elif symbol := self._symbol(definition, parent):
                self.symbols.append(symbol)
                enclosing.append((definition, symbol))

    def _definitions(self, matches: list[Match]) -> list[_Definition]:
        """In order, outermost first. Of several patterns that match one name, the earliest in the query wins."""
        by_name: dict[int, _Definition] = {}
        for pattern, captures in matches:
            (kind,) = KINDS.intersection(captures)
            node = captures[kind][0]
            if names := captures.get("name") or captures.get("given"):
                name = names[0]
            else:
                name, is_function = declared_name((captures.get("declarator") or captures["prototype"])[0])
                if "prototype" in captures and not is_function:
                    continue
                if kind == "variable" and (is_function or self._source.plain.startswith(b"extern ", node.start_byte)):
                    kind = "declaration"
            at = name.start_byte
            if at not in by_name or pattern < by_name[at].pattern:
                by_name[at] = _Definition(
                    pattern, kind, node, name, captures, node.start_byte, captures.get("body", [node])[0].end_byte
                )
        self.name_offsets.update(by_name)
        return sorted(by_name.values(), key=lambda found: (found.start, -found.end, found.name.start_byte))

    def _symbol(self, definition: _Definition, parent: Symbol | None) -> Symbol | None:
        source, captures = self._source, definition.captures
        name_start, name_end = definition.name.byte_range
        *owners, name = self._name(definition)
        if not name or (definition.kind in _VALUES and (name == "_" or _REQUIRE.match(source.plain, name_end))):
            return None
        holes = [(name_start, name_end)]
        if "container" in captures:
            holes.append(captures["container"][0].byte_range)
            owners = split_name(self._text(captures["container"][0]))
        kind = self._kind(definition, name, parent, bool(owners))
        if parent and parent.kind == "class" and kind == "variable" and "no_field_symbols" in self._traits:
            return None
        container = ".".join([parent.qualified, *owners] if parent else owners)

        start, end = self._start(definition), max(source.back(definition.end), name_end)
        head = start
        while head < self._decorator_ends.get(head, 0) <= name_start:
            head = source.forward(self._decorator_ends[head])
        body = self._body(definition, name_end, end)
        signature = " ".join(source.text(head, min(body, head + 4 * MAX_SIGNATURE)).split())

        above = source.comment_above(start)
        doc = source.docstring(body, definition.end) or above or (source.comment_above(head) if head > start else None)
        word = name.encode()
        if source.masked.count(word, start, end) > 1:
            receiver = self._text(captures["self"][0]) if "self" in captures else ""
            selves = (container.rpartition(".")[2], receiver)
            holes += own_uses(source, kind, word, [(start, name_start), (name_end, end)], body, selves)
        return Symbol(
            name,
            container,
            kind,
            source.line(start),
            source.line(end - 1),
            signature.rstrip(" :;={")[:MAX_SIGNATURE],
            first_sentence(source.original[doc[0] : min(doc[1], doc[0] + MAX_COMMENT_BYTES)]) if doc else "",
            fingerprint(source, start, end, holes),
        )

    def _start(self, definition: _Definition) -> int:
        """With the decorators, keywords and macros before the definition's own node."""
        source, start = self._source, definition.start
        while True:
            if source.language.repair == "preprocessor":
                line_start = source.line_starts[source.line(start) - 1]
                if macros := _MACROS.fullmatch(source.plain, line_start, start):
                    start = macros.start(1)
            earlier = self._prefix_starts.get(source.back(start), start)
            if earlier >= start:
                return start
            start = earlier

    def _text(self, node: Node) -> str:
        start, end = node.byte_range
        return self._source.text(start, min(end, start + MAX_NAME_BYTES))

    def _name(self, definition: _Definition) -> list[str]:
        """The name, after any owners that are written with it."""
        text = self._text(definition.name)
        if "given" in definition.captures:  # As the Scala compiler names it.
            return ["_".join(["given", *re.findall(r"\w+", text)])]
        if definition.name.type == "operator" and "operator_keyword" in self._traits:
            text = self._source.text(definition.name.start_byte, definition.name.end_byte + MAX_SIGNATURE)
            return split_name(text.partition("(")[0])
        if text.isidentifier() or "shell" in self._traits:
            return [text]
        if definition.name.type == "operator_cast":
            text = text.partition("(")[0]
        if "impl_blocks" in self._traits:
            return split_name(text.partition("+")[0])[-1:]
        parts = split_name(text)
        if "assigned_functions" in self._traits:
            return [part for part in parts[:-1] if part not in _PLUMBING] + parts[-1:]
        return parts

    def _kind(self, definition: _Definition, name: str, parent: Symbol | None, has_owner: bool) -> str:
        kind = definition.kind
        if kind == "variable" and name.isupper():
            return "constant"
        if kind == "method" and not (parent or has_owner):
            return "function"
        if kind != "function" or "no_methods" in self._traits:
            return kind
        return "method" if has_owner or (parent and parent.kind in _TYPES) else kind

    def _body(self, definition: _Definition, name_end: int, end: int) -> int:
        """Where the signature ends."""
        if "body" in definition.captures:
            return definition.captures["body"][0].start_byte
        node = definition.captures["value"][0] if "value" in definition.captures else definition.node
        body = node.child_by_field_name("body")
        if body is None and (count := node.named_child_count):
            last = node.named_child(count - 1)
            body = last if last and last.type.endswith(_BODY_TYPES) else None
        if body and body.start_byte >= name_end:
            return body.start_byte
        opening = _BODY_OPENING.search(self._source.plain, name_end, min(end, name_end + 4 * MAX_SIGNATURE))
        return opening.start() if opening else end


def _holds(outer: _Definition, inner: _Definition) -> bool:
    """The names of `a, b = 1, 2` share one range, and are siblings."""
    return inner.end <= outer.end and (inner.start, inner.end) != (outer.start, outer.end)
