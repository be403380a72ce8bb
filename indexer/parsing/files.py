"""Parses one file, in the way that its language allows."""

from typing import NamedTuple

from indexer.parsing.chunks import Chunk, Chunker
from indexer.parsing.fingerprints import digest
from indexer.parsing.grammars import grammar_of, load
from indexer.parsing.markdown import read_markdown
from indexer.parsing.outlines import read_outline
from moorings_core.languages import LANGUAGES, language_of, language_of_text
from moorings_core.outline import Outline


class Parsed(NamedTuple):
    """What parsing a file gives."""

    language: str
    outline: Outline
    chunks: list[Chunk]
    line_kinds: bytes = b""
    """Which lines are only a comment or a docstring, where the language is parsed."""
    note: str = ""
    """Why a file in a parsed language was only cut by lines. Empty otherwise."""


def parse(path: str, text: str, fault: str = "") -> Parsed:
    """The outline and chunks of a file's decoded text, whose lines end in "\\n".

    A grammar can hang or crash, so call it through workers.py. With the `fault` of such a try, it cuts by lines.
    """
    language = language_of_text(path, text)
    if language == "markdown" and not fault:
        return Parsed(language, *read_markdown(text))
    code, note = text.encode(errors="replace"), fault and f"{fault}, so the file is indexed by lines, without symbols"
    if (rules := LANGUAGES[language]).grammar and not fault:
        outline, line_kinds = read_outline(grammar_of(rules, path), rules, code)
        return Parsed(language, outline, Chunker(text).by_symbols(outline.symbols, line_kinds), line_kinds)
    if language == "yaml":  # Indentation is its structure.
        code = b"\0".join(line.rstrip().replace(b" ", b"\1") for line in code.split(b"\n") if line.strip())
    return Parsed(language, Outline([], [], [], digest(code)), Chunker(text).by_lines(), note=note)


def load_grammar_for(path: str) -> None:
    """Compiling a grammar's query can take a second, which is not the file's fault."""
    if (language := LANGUAGES[language_of(path)]).grammar:
        load(*grammar_of(language, path))
