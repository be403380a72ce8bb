"""A memory's text as HTML. It has no raw HTML or images, and only web addresses become links.

Memories are full of code that nobody quoted, so the Markdown that would swallow some of it is off: escapes, entities,
link definitions, and emphasis as in `__init__` or `src/*.py and lib/*.js`.
"""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup

WEB_ADDRESS = re.compile(r"https?://[^\s<>\"`]*[^\s<>\"`.,;:!?')\]]", re.IGNORECASE)
_IN_PROSE = re.compile(
    r"^ {0,3}(?P<fence>`{3,}+|~{3,}+)[^`\n]*\n(?P<block>(?s:.*?))(?:\n {0,3}(?P=fence)[`~]* *$|\Z)"
    rf"|(?<!`)(?P<ticks>`++)(?P<code>[^\n]+?)(?<!`)(?P=ticks)(?!`)|(?P<link>{WEB_ADDRESS.pattern})",
    re.IGNORECASE | re.MULTILINE,
)


def markdown(text: str) -> Markup:
    return Markup(_PARSER.render(text))


def prose(text: str) -> Iterator[tuple[str, str]]:
    """For a message or a short row: the text in pieces, with its "code", "block" of code and "link" told apart."""
    at = 0
    for match in _IN_PROSE.finditer(text):
        kind = str(match.lastgroup)
        yield from (("", text[at : match.start()]), (kind, match[kind]))
        at = match.end()
    yield "", text[at:]


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(WEB_ADDRESS.match(url))


def _adapt(state: StateCore) -> None:
    for token in state.tokens:
        token.attrs.pop("style", None)  # a table's alignment, which the content security policy forbids
        if token.type.startswith("heading_"):
            token.tag = "h3"
        if token.children:
            _keep_literal_marks(token.children)
            token.children = list(_with_links(token.children))


def _keep_literal_marks(tokens: Sequence[Token]) -> None:
    """Emphasis stands only where stars enclose whole words."""
    tokens, opened = [each for each in tokens if each.type != "text" or each.content], []
    texts = ["", *(each.content if each.type == "text" else "" for each in tokens), ""]
    for at, token in enumerate(tokens):
        if token.type in ("em_open", "strong_open"):
            opened.append(at)
        elif token.type in ("em_close", "strong_close"):
            first = opened.pop()
            before, inside, after = texts[first][-1:], texts[first + 2][:1], texts[at + 2][:1]
            if "_" in token.markup or before.strip(' ("') or inside in (".", "/") or after.isalnum():
                for mark in (tokens[first], token):
                    mark.type, mark.content = "text", mark.markup


def _with_links(tokens: Sequence[Token]) -> Iterator[Token]:
    """Bare web addresses become links, and every link tells where it leads."""
    within = False
    for token in tokens:
        if token.type in ("link_open", "link_close"):
            within = token.type == "link_open"
        if token.type == "link_open":
            yield _link(str(token.attrs["href"]))
        elif token.type == "text" and not within:
            for at, part in enumerate(re.split(f"({WEB_ADDRESS.pattern})", token.content, flags=re.IGNORECASE)):
                text = Token("text", "", 0, content=part)
                yield from (_link(part), text, Token("link_close", "a", -1)) if at % 2 else (text,)
        else:
            yield token


def _link(address: str) -> Token:
    return Token("link_open", "a", 1, {"href": address, "title": address, "rel": "noreferrer"})


_PARSER = _Parser("commonmark", {"html": False, "breaks": True}).enable("table")
_PARSER.disable(["image", "escape", "entity", "reference", "lheading"])
_PARSER.core.ruler.push("adapt", _adapt)
