"""The templates and their filters. All but `markdown` return text in pieces, which the templates escape."""

import json
import textwrap
import zlib
from datetime import datetime
from functools import lru_cache
from pathlib import Path, PurePosixPath

from jinja2 import Environment, PackageLoader
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Token
from pygments.util import ClassNotFound

from moorings.dashboard.comparing import changes, differing
from moorings.dashboard.markdown import WEB_ADDRESS, markdown, prose
from moorings.dashboard.wording import for_people
from moorings_core import __version__, clock
from moorings_core.anchors.model import LINES
from moorings_core.serving.sessions import STATIC
from moorings_core.serving.tools import Reply

STATIC_FOLDER = Path(__file__).with_name("static")
Piece = tuple[str, str]
"""A kind, which may be empty, and some text."""

_TOKEN_KINDS = {
    Token.Comment: "comment",
    Token.String.Doc: "comment",
    Token.String: "string",
    Token.Number: "constant",
    Token.Keyword: "keyword",
    Token.Operator.Word: "keyword",
    Token.Name.Function: "name",
    Token.Name.Class: "name",
    Token.Name.Decorator: "name",
    Token.Name.Tag: "name",
    Token.Name.Builtin: "constant",
    Token.Generic.Heading: "name",
    Token.Generic.Subheading: "name",
}
_DIFF_KINDS = {"+": "added", "-": "removed", "@": "hunk"}
_AGES = (("year", 365 * 86_400), ("month", 30 * 86_400), ("day", 86_400), ("hour", 3_600), ("minute", 60))


def code_lines(source: str, path: str) -> list[list[Piece]]:
    lines: list[list[Piece]] = [[]]
    for token, text in _lexer(PurePosixPath(path).name).get_tokens(textwrap.dedent(source)):
        kind = next((_TOKEN_KINDS[each] for each in reversed(token.split()) if each in _TOKEN_KINDS), "")
        first, *others = text.split("\n")
        lines[-1].append((kind, first))
        lines += [[(kind, other)] for other in others]
    return lines[:-1]  # the lexer ends the text with a line break


def diff_lines(diff: str) -> list[Piece]:
    lines = diff.removeprefix("--- confirmed\n+++ now\n").split("\n")
    return [(_DIFF_KINDS.get(line[:1], ""), line) for line in lines]


def age(moment: str) -> str:
    seconds = (clock.utc_now() - datetime.fromisoformat(moment)).total_seconds()
    for unit, length in _AGES:
        if count := int(abs(seconds) // length):
            return f"{counted(count, unit)} ago" if seconds > 0 else f"in {counted(count, unit)}"
    return "just now"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def shown(value: object) -> str:
    """Any value of a status, or of the user's own metadata."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def place(anchor: Reply) -> str:
    """As the tools take it: PATH, PATH:SYMBOL, or with the lines that tell it from its namesakes."""
    if anchor.get("symbol") == LINES and "start_line" in anchor:
        return f"{anchor['path']}:{anchor['start_line']}-{anchor['end_line']}"
    if "start_line" in anchor:
        return f"{anchor['path']}:{anchor['symbol']}@{anchor['start_line']}"
    return f"{anchor.get('path', '')}:{anchor['symbol']}" if "symbol" in anchor else str(anchor.get("path", ""))


@lru_cache(maxsize=1024)
def _lexer(file_name: str) -> Lexer:
    try:
        return get_lexer_for_filename(file_name, stripnl=False)
    except ClassNotFound:
        return get_lexer_by_name("text", stripnl=False)


@lru_cache
def _static(name: str) -> str:
    """The address changes with the content, so a browser can keep the file."""
    return f"{STATIC}{name}?{zlib.crc32((STATIC_FOLDER / name).read_bytes()):x}"


templates = Environment(
    loader=PackageLoader("moorings.dashboard"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
templates.filters |= {
    each.__name__: each
    for each in (code_lines, diff_lines, prose, markdown, differing, changes, age, counted, for_people, shown, place)
}
templates.filters["words"] = lambda name: str(name).replace("_", " ")
templates.tests["web_address"] = lambda text: isinstance(text, str) and bool(WEB_ADDRESS.match(text))
templates.globals |= {"static": _static, "version": __version__, "LINES": LINES}
