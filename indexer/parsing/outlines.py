"""Builds a source file's outline from one pass of its language's query. docs/languages.md lists the captures."""

import re
from bisect import bisect_right
from collections import defaultdict

from tree_sitter import Node

from indexer.parsing.embedded import scripts_alone
from indexer.parsing.fingerprints import digest
from indexer.parsing.grammars import Match, run_query
from indexer.parsing.names import MAX_NAME_BYTES, expand_use, split_name
from indexer.parsing.repairs import kotlin_skeleton, without_macros
from indexer.parsing.source import Source
from indexer.parsing.symbols import KINDS, SymbolReader
from moorings_core.languages import Language
from moorings_core.outline import Import, Outline, Reference

_CALL_IN_TOKENS = re.compile(rb"(?<![\w$#])([A-Za-z_]\w*+)!?\(")
_NOT_CALLS = frozenset({b"if", b"for", b"while", b"switch", b"return", b"sizeof", b"match", b"fn", b"pub", b"require"})
_RENAMED = re.compile(r"(?:type\s+)?([^\s:]*)(?:\s+as\s+|\s*:\s*)?(\w*)")


def read_outline(grammar: tuple[str, str], language: Language, code: bytes) -> tuple[Outline, bytes]:
    """The outline, and the kind of each line."""
    nodes: dict[str, list[Node]] = defaultdict(list)
    definitions: list[Match] = []
    imports: list[dict[str, list[Node]]] = []
    matches = run_query(
        grammar, scripts_alone(code) if language.embedded == "scripts" else without_macros(language.repair, code)
    )
    if language.repair == "skeleton" and any("broken" in captures for _, captures in matches):
        matches = run_query(grammar, kotlin_skeleton(code)) + matches
    for match in matches:
        captures = match[1]
        if "from" in captures:
            imports.append(captures)
        elif len(captures) == 1 or KINDS.isdisjoint(captures):
            for capture in captures:
                nodes[capture] += captures[capture]
        else:
            definitions.append(match)
    source = Source(code, language, nodes)
    reader = SymbolReader(source, nodes)
    reader.read(definitions)
    references = _references(source, nodes, reader.name_offsets)
    outline = Outline(
        reader.symbols,
        references,
        _imports(source, imports, nodes["use"]),
        digest(source.masked, language.traits),
        source.quiet(),
    )
    return outline, source.line_kinds()


def _references(source: Source, nodes: dict[str, list[Node]], definitions: set[int]) -> list[Reference]:
    plain, qualifier = source.plain, source.qualifier
    found: dict[int, tuple[str, str]] = {}
    for node in nodes["call"]:
        start, end = node.byte_range
        if (name := plain[start:end]) != b"require":
            found[start] = (name.decode(errors="ignore"), "")
    for node in nodes["member"]:
        start, end = node.byte_range
        found[start] = (plain[start:end].decode(errors="ignore"), qualifier(start) or "?")
    for node in nodes["path"]:
        start, end = node.byte_range
        *owners, last = split_name(source.text(start, min(end, start + MAX_NAME_BYTES)))
        found[start] = (last, owners[-1] if owners else "")
    for node in nodes["tokens"]:
        for call in _CALL_IN_TOKENS.finditer(source.masked, *node.byte_range):
            if call[1] not in _NOT_CALLS:
                found[call.start()] = (call[1].decode(), qualifier(call.start()))
    quiet = bytearray(len(plain))
    for node in nodes["quiet"]:
        start, end = node.byte_range
        quiet[start:end] = b"\1" * (end - start)
    starts = source.line_starts
    rows = [(*found[at], bisect_right(starts, at)) for at in sorted(found.keys() - definitions) if not quiet[at]]
    return [Reference._make(row) for row in dict.fromkeys(rows) if row[0].strip()]


def _imports(source: Source, matches: list[dict[str, list[Node]]], uses: list[Node]) -> list[Import]:
    def text(nodes: list[Node] | None) -> str:
        start, end = nodes[0].byte_range if nodes else (0, 0)
        return source.text(start, min(end, start + MAX_NAME_BYTES))

    found: list[Import] = []
    detailed = {captures["from"][0].start_byte for captures in matches if "imported" in captures or "alias" in captures}
    for captures in matches:
        at = captures["from"][0].start_byte
        name, alias = text(captures.get("imported")), text(captures.get("alias"))
        if name and not name.isidentifier() and (renamed := _RENAMED.match(name)):
            name, alias = renamed.groups()
        if (name or alias or at not in detailed) and (module := text(captures["from"]).strip("\"'`<> ")):
            found.append(Import(module, name, alias, source.line(at)))
    for node in uses:
        line = source.line(node.start_byte)
        found += [Import(*parts, line) for parts in expand_use(source.text(*node.byte_range)) if parts[0]]
    return sorted(dict.fromkeys(found), key=lambda row: row.line)
