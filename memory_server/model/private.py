"""Keeping the text between <private> and </private> apart from the rest."""

import re
from collections.abc import Sequence

from memory_server.model.memory import PRIVATE_MARK, Memory

_TOKEN = re.compile(rf"(<private\s*>)|(</private\s*>)|{re.escape(PRIVATE_MARK)}", re.IGNORECASE)


def split_private(text: str, kept: Sequence[str] = ()) -> tuple[str, tuple[str, ...]]:
    """The public text and the private spans. A tag that is never closed hides everything after it.

    An edit is often made from the public text, so each mark in it stands for the next of the `kept` spans.
    """
    public: list[str] = []
    spans: list[str] = []
    earlier = iter(kept)
    depth = start = 0
    for token in _TOKEN.finditer(text):
        if token[1]:
            if not depth:
                public += text[start : token.start()], PRIVATE_MARK
                start = token.end()
            depth += 1
        elif token[2] and depth:
            depth -= 1
            if not depth:
                spans.append(text[start : token.start()])
                start = token.end()
        elif token[0] == PRIVATE_MARK and not depth:
            spans.append(next(earlier, ""))
    (spans if depth else public).append(text[start:])
    return "".join(public), tuple(spans) if any(spans) else ()


def whole_text(memory: Memory) -> str:
    """With the private spans put back. Any whose mark was edited away on another machine come last."""
    pieces = memory.information.split(PRIVATE_MARK, len(memory.private))
    text = [pieces[0]]
    for at, span in enumerate(memory.private, 1):
        tagged = f"<private>{span}</private>" if span else PRIVATE_MARK
        text += (tagged, pieces[at]) if at < len(pieces) else ("\n", tagged)
    return "".join(text)
