"""A symbol's documentation: the comment above it, and the docstring in it."""

import re
from collections.abc import Sequence

from moorings_core.anchors.model import SymbolSnapshot
from moorings_core.languages import LANGUAGES, language_of

_COMMENT_CHARACTERS = 4_000
_DOCSTRING = re.compile(
    r"""^[ \t]*+(?:async +)?(?:def|class) (?s:.*?):[ \t]*+(?:#[^\n]*+)?\n(?:[ \t]*+(?:#[^\n]*+)?\n)*+"""
    r"""(?P<doc>[ \t]*+[rRuU]?(?P<quote>\"\"\"|'''|["'])(?s:.*?)(?:(?P=quote)|\Z))?""",
    re.MULTILINE,
)
_WORD = re.compile(r"\w+")


def comment_above(lines: Sequence[str], start_line: int, path: str) -> str:
    """The comment just before a definition. A blank line may follow a block comment of several lines."""
    marker = LANGUAGES[language_of(path)].comments
    first = end = min(start_line - 1, len(lines))
    if marker == "//" and end > 1 and not lines[end - 1].strip() and lines[end - 2].strip() == "*/":
        first = end = end - 1
    if marker == "//" and end and lines[end - 1].rstrip().endswith("*/"):
        opening = next((at for at in reversed(range(end)) if "/*" in lines[at]), None)
        first = opening if opening is not None and lines[opening].lstrip().startswith("/*") else end
    else:
        while marker and first and lines[first - 1].lstrip().startswith(marker):
            first -= 1
    return "\n".join(lines[first:end])[:_COMMENT_CHARACTERS]


def split_docstring(seen: SymbolSnapshot) -> tuple[str, str]:
    """Its docstring, and its source without that."""
    found = _DOCSTRING.search(seen.source) if seen.name and language_of(seen.path) == "python" else None
    if not found or not found["doc"]:
        return "", seen.source
    return found["doc"], seen.source[: found.start("doc")] + seen.source[found.end("doc") :].removeprefix("\n")


def documentation(old: SymbolSnapshot, new: SymbolSnapshot) -> tuple[str, str]:
    """That of two versions. Their comments count only if both were stored with one."""
    known = old.comment is not None and new.comment is not None
    before, after = (f"{each.comment if known else ''}\n{split_docstring(each)[0]}".strip("\n") for each in (old, new))
    return before, after


def same_documentation(old: SymbolSnapshot, new: SymbolSnapshot) -> bool:
    """Whether two versions are documented in the same words, whatever the layout and the symbol's name."""
    if old.source == new.source and old.comment == new.comment:
        return True
    own = {old.name.casefold(), new.name.casefold()}
    before, after = (
        [word for word in _WORD.findall(text.casefold()) if word not in own] for text in documentation(old, new)
    )
    return before == after
