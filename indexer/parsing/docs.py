"""The first sentence of a comment or docstring."""

import re

MAX_DOC = 160
# Enough for a first sentence behind a banner of stars.
MAX_COMMENT_BYTES = 600

_OPENING = re.compile(r"""@\w*doc\s+(?:~[sS])?["']*|[rRuU]?["']+|=begin|--\[=*\[""")
_MARKUP = re.compile(
    r"""</?(?:summary|para|p|b|i|c|code|em|tt|br|inheritdoc) ?/?>|<\w+ \w+="([^"]*)" ?/>|\{@\w+ ([^{}]*)\}"""
)
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)[.!?。](?= |$)")


def first_sentence(comment: bytes) -> str:
    text = comment.decode(errors="ignore")
    if opening := _OPENING.match(text):
        text = text[opening.end() :].rstrip().rstrip("\"']")
    if "<" in text or "{@" in text:
        text = _MARKUP.sub(r"\1\2", text)
    lines: list[str] = []
    for raw in text.split("\n"):
        line = raw.lstrip(" \t/*#!-=").rstrip(" \t/*=-")
        if line.startswith(("@brief ", "\\brief ")):
            line = line.partition(" ")[2]
        if line.startswith(("@", ":param", "<param")) or (lines and not line):
            break
        if line:
            lines.append(line)
            if line.endswith("."):
                break
    paragraph = " ".join(" ".join(lines).split())
    end = _SENTENCE_END.search(paragraph) if ". " in paragraph or "。" in paragraph else None
    return paragraph[: end.end() if end else None][:MAX_DOC]
