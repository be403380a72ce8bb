"""Reads names from source text: qualified names, C declarators and import statements."""

import re
from collections.abc import Iterator

from tree_sitter import Node

# No written name is longer, and the limit keeps the work on each name constant.
MAX_NAME_BYTES = 400

_BRACKETS = re.compile(r"<[^<>]*>|\[[^\[\]]*\]|\([^()]*\)")
_SEPARATOR = re.compile(r"::|[.:\\]")
_WORD = re.compile(r"[~#$@]?\w[\w$]*[?!=]?")
_OPERATOR = re.compile(r"\boperator\b")
_QUOTES = "\"'`"


def split_name(text: str) -> list[str]:
    """The parts of a qualified name, without type arguments, pointers or quotes: `&a::B<T>` gives `a` and `B`."""
    if text.isidentifier():
        return [text]
    if text[:1] in _QUOTES:
        return [" ".join(text.strip(_QUOTES).split())]
    if text[:1] == "[" and text[1:2].isalpha():
        return ["".join(text.split())]
    if operator := _OPERATOR.search(text):
        scope = text[: operator.start()].rstrip(": ")
        name = " ".join(text[operator.start() :].split())
        return [*(split_name(scope) if scope else []), re.sub(r" (?=\W)", "", name)]
    bare, count = _BRACKETS.subn("", text)
    while count:
        bare, count = _BRACKETS.subn("", bare)
    parts = [words[-1] for part in _SEPARATOR.split(bare.partition("<")[0]) if (words := _WORD.findall(part))]
    return parts or ["".join(text.split())]


def declared_name(declarator: Node) -> tuple[Node, bool]:
    """The name inside a C declarator, and whether it names a function rather than, say, a pointer to one."""
    node, is_function = declarator, False
    while node.type.endswith("_declarator"):
        inner = node.child_by_field_name("declarator") or next(
            (child for child in node.named_children if child.type.endswith(("declarator", "identifier"))), None
        )
        if inner is None:
            break
        if node.type not in ("parenthesized_declarator", "attributed_declarator"):
            is_function = node.type == "function_declarator"
        node = inner
    return node, is_function or node.type == "operator_cast"


_IMPORT_KEYWORDS = re.compile(r"(?:(?:import|static|global|using|unsafe|use|function|const|alias|require)\s+)*")
_OPTIONS = re.compile(r",\s*+(?:as:\s*+(\w+)|\w+:\s).*", re.DOTALL)
_GROUPING = re.compile(r"([{},])")
_RENAMING = re.compile(r" as |=>")
_PATH_SEPARATORS = ".:\\"


def expand_use(statement: str) -> Iterator[tuple[str, str, str]]:
    """The path, last name and alias of all that `use a::{b, c as d}` or its like in another language brings in."""
    text = " ".join(statement.split()).rstrip("; ")
    text = _IMPORT_KEYWORDS.sub("", text, count=1)
    text = _OPTIONS.sub(lambda option: f" as {option[1]}" if option[1] else "", text)
    alias, equals, target = text.partition("=")
    if equals and not target.startswith(">"):
        text = f"{target.partition('<')[0]} as {alias}"
    prefixes = [""]
    pieces = _GROUPING.split(text)
    for item, mark in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        written, alias = [*_RENAMING.split(item), ""][:2]
        path = (prefixes[-1] + written.replace(" ", ""))[:MAX_NAME_BYTES]
        if mark == "{":
            prefixes.append(path)
        elif written.strip():
            name = _SEPARATOR.split(path)[-1]
            if name in ("*", "_", "self", "given"):
                path = path.removesuffix(name).rstrip(_PATH_SEPARATORS)
                name = _SEPARATOR.split(path)[-1] if name == "self" else "*"
            yield path, name, alias.strip()
        if mark == "}" and len(prefixes) > 1:
            prefixes.pop()
