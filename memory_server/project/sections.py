"""Cutting an instruction file or a decision record into sections that make sense alone."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import PurePosixPath
from typing import NamedTuple

from memory_server.project.sources import Kind

_PART_CHARACTERS = 2_000
"""The embedding model reads no further, so a longer section is cut between its paragraphs or list items."""
_BLOCK_CHARACTERS = 6_000
"""One paragraph or code block stays whole up to here, which fits a memory in any script."""
_HEADING_CHARACTERS = 200
_FRONT_MATTER = re.compile(r"\s*+---\n(\w.*?\n)---(?:\n|\Z)", re.DOTALL)
_FIELD = re.compile(r"^[-*| \t]*+(\w++)\**+[ \t]*+[:|](?:\*\*(?![*/]))?[ \t]*+(.+)$", re.MULTILINE)
"""`status: accepted` in front matter, or in a record's head as a list item, in bold or in a table."""
_LIST_ITEM = re.compile(r"\n[ \t]*+- ")
_GLOB = re.compile(r"""(?:\{[^{}]*+\}|[^\s,"'])++""")
_SAYS_NOTHING = re.compile(
    r"@\S+|[-*_= ]*|This file provides guidance to Claude Code \(claude\.ai/code\) when working with code in this \w+\."
)
_RETIRED = re.compile(r"^\W*(super[sc]eded|deprecated|rejected|obsolete|withdrawn)\b", re.I | re.MULTILINE)
_UNDECIDED = re.compile(r"\W*(proposed|draft)\b", re.IGNORECASE)
_DATE = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
_HEAD_FIELDS = ("date", "status")

Headings = tuple[str, ...]


class Section(NamedTuple):
    """The part of an instruction file that becomes one memory."""

    key: str
    """Tells it from the file's other sections, and outlasts edits to them, to its own text and to the title."""
    label: str
    body: str
    text: str
    """The body under a line that says where it stands."""


class Document(NamedTuple):
    """An instruction file or decision record, in sections."""

    sections: list[Section]
    retired: str = ""
    """The status of a decision that no longer holds. It then has no sections."""
    decided_on: str | None = None
    folder: str = ""
    """The one that a rule applies to, ending in a slash. Empty for the root."""
    globs: Sequence[str] = ()


def read_document(path: str, kind: Kind, text: str) -> Document:
    text = "\n".join(line.rstrip() for line in text.replace("\N{NO-BREAK SPACE}", " ").split("\n"))
    front = _FRONT_MATTER.match(text)
    fields = _fields(_LIST_ITEM.sub(",", front[1])) if front else {}
    title, outline = _outline(text[front.end() :] if front else text)
    file = PurePosixPath(path)
    if kind == "instructions":
        if not title or title.lower() in (file.name.lower(), file.stem.lower()):
            title = fields.get("description", "")
        folder = re.sub(r"(?:^|/)\.(?:cursor|github|claude)(?:/.*)?$|^\.$", "", str(file.parent))
        globs = _GLOB.findall(fields.get("globs", "").removeprefix("[").removesuffix("]"))
        globs = [] if fields.get("alwaysapply", "").lower() == "true" else globs
        folder = folder and folder + "/"
        applies = ", ".join(filter(None, [folder, *globs]))
        sections = _sections(title, outline, f"applies to {applies}" if applies else "")
        return Document(sections, folder=folder, globs=globs)
    if file.stem.lower() == "decisions":  # a log of many, with no status of its own
        return Document(_sections(title, outline, ""))

    kept = []
    for headings, blocks in outline:
        if len(headings) == 1 and headings[0].lower() in _HEAD_FIELDS:
            fields[headings[0].lower()] = "\n".join(blocks)
        elif headings:
            kept.append((headings, blocks))
        else:
            fields |= _fields("\n".join(blocks))
            kept.append((headings, [each for each in blocks if not _fields(each).keys() & set(_HEAD_FIELDS)]))
    status = fields.get("status", "")
    if retired := _RETIRED.search(status):
        return Document([], retired[1].lower())
    remark = undecided[1].lower() if (undecided := _UNDECIDED.match(status)) else ""
    sections = _sections(title or fields.get("title") or file.stem, kept, remark)
    return Document(sections, decided_on=_day(fields.get("date", "")))


def _fields(text: str) -> dict[str, str]:
    """Not read as YAML, because Cursor's `globs: *.ts` is not."""
    return {name.lower(): value.strip("'\" |")[:_HEADING_CHARACTERS] for name, value in _FIELD.findall(text)}


def _day(text: str) -> str | None:
    """Only with the year first, as any other order is ambiguous."""
    try:
        day = date(*map(int, found.groups())) if (found := _DATE.search(text)) else None
    except ValueError:
        return None
    return day.isoformat() if day and date(1970, 1, 1) <= day <= date.today() else None


def _outline(text: str) -> tuple[str, list[tuple[Headings, list[str]]]]:
    """The title, and under each chain of headings its blocks, each with the blank lines that follow it."""
    from markdown_it import MarkdownIt

    lines = text.split("\n")
    tokens = MarkdownIt("commonmark").disable(["inline", "text_join", "reference"]).parse(text)
    starts = [
        (token.map[0], at)
        for at, token in enumerate(tokens)
        if token.map and token.level == (token.type == "list_item_open") and not token.type.endswith("list_open")
    ]
    levels = [tokens[at].tag for _, at in starts if tokens[at].type == "heading_open"]
    titled = levels[:1] == ["h1"] and levels.count("h1") == 1
    title, above = "", dict[str, str]()
    outline: list[tuple[Headings, list[str]]] = [((), [])]
    for (start, at), (end, _) in zip(starts, [*starts[1:], (len(lines), 0)], strict=False):
        token, block = tokens[at], "\n".join(lines[start:end])
        if token.type == "heading_open":
            heading = " ".join(tokens[at + 1].content.split()).strip("*_")[:_HEADING_CHARACTERS]
            if titled and token.tag == "h1":
                title = heading
            else:
                above = {tag: name for tag, name in above.items() if tag < token.tag} | {token.tag: heading}
                outline.append((tuple(above.values()), []))
        elif not (block.startswith("<!--") and block.rstrip().endswith("-->")) and not _says_nothing(block):
            outline[-1][1].append(block)
    return title, outline


def _says_nothing(block: str) -> bool:
    return all(map(_SAYS_NOTHING.fullmatch, block.split("\n")))


def _sections(title: str, outline: list[tuple[Headings, list[str]]], remark: str) -> list[Section]:
    sections, seen = [], Counter[str]()
    for headings, blocks in outline:
        label = " > ".join(headings)
        lead = " ".join(filter(None, [" > ".join(filter(None, [title, label])), remark and f"({remark})"]))
        for at, body in enumerate(_parts(blocks)):
            key = label.casefold() + ("\n" + body.partition("\n")[0] if at else "")
            seen[key] += 1
            sections.append(Section(f"{key}\n{seen[key]}", label, body, f"{lead}\n\n{body}" if lead else body))
    return sections


def _parts(blocks: list[str]) -> Iterator[str]:
    part = ""
    for block in blocks:
        for piece in _pieces(block):
            if part and len(part) + len(piece) > _PART_CHARACTERS:
                yield part.strip()
                part = ""
            part += piece + "\n"
    if part.strip():
        yield part.strip()


def _pieces(block: str) -> Iterator[str]:
    if len(block) <= _BLOCK_CHARACTERS:
        yield block
        return
    for line in block.split("\n"):
        yield from textwrap.wrap(line, _PART_CHARACTERS) if len(line) > _BLOCK_CHARACTERS else [line]
