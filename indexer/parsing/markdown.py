"""Reads a Markdown file's sections."""

import re
from functools import cache
from typing import TYPE_CHECKING

from indexer.parsing.chunks import Chunk, Chunker
from indexer.parsing.docs import MAX_COMMENT_BYTES, first_sentence
from indexer.parsing.fingerprints import digest
from indexer.parsing.symbols import MAX_SIGNATURE
from moorings_core.outline import Outline, Symbol

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_FRONT_MATTER = re.compile(r"---[ \t]*\n\w.*?\n(?:---|\.\.\.)[ \t]*(?=\n|\Z)", re.DOTALL)
_DECORATION = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)|\{ ?#[^{}]*\}|</?(?:a|img|span|code)\b[^<>]*>")


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").disable(["inline", "text_join", "reference"])
    parser.parse("a")  # The first call builds its tables, which two threads must not do at once.
    return parser


def read_markdown(text: str) -> tuple[Outline, list[Chunk]]:
    lines = text.split("\n")
    # The library would take a stray carriage return for a line end, and front matter for a heading.
    content = text.replace("\r", " ")
    if front := _FRONT_MATTER.match(content):
        content = "\n" * front[0].count("\n") + content[front.end() :]
    tokens = _parser().parse(content)

    fenced: set[int] = set()
    headings: list[tuple[int, int, int, str, str]] = []
    for index, token in enumerate(tokens):
        if token.map and token.type == "fence":
            fenced.update(range(token.map[0] + 1, token.map[1]))
        elif token.map and token.type == "heading_open" and token.level == 0:
            written = tokens[index + 1].content[: 2 * MAX_SIGNATURE].replace("`", "").replace("**", "")
            title = " ".join(_DECORATION.sub(r"\1", written).split())
            has_intro = index + 4 < len(tokens) and tokens[index + 3].type == "paragraph_open"
            intro = tokens[index + 4].content[:MAX_COMMENT_BYTES] if has_intro else ""
            if title:
                headings.append((int(token.tag[1]), token.map[0], token.map[1], title[:MAX_SIGNATURE], intro))

    symbols: list[Symbol] = []
    enclosing: list[tuple[int, str]] = []
    for index, (level, start, body, title, intro) in enumerate(headings):
        following = (headings[later] for later in range(index + 1, len(headings)))
        end = next((heading[1] for heading in following if heading[0] <= level), len(lines))
        while end > body and not lines[end - 1].strip():
            end -= 1
        enclosing = [outer for outer in enclosing if outer[0] < level]
        container = ".".join(name for _, name in enclosing)
        signature = f"{'#' * level} {title}"[:MAX_SIGNATURE]
        fingerprint = digest("\n".join(lines[body:end]).encode(errors="replace"))
        doc = first_sentence(intro.encode(errors="replace"))
        symbols.append(Symbol(title, container, "section", start + 1, end, signature, doc, fingerprint))
        enclosing.append((level, title))

    chunks = Chunker(text, fenced).by_sections(symbols)
    return Outline(symbols, [], [], digest(text.encode(errors="replace"))), chunks
