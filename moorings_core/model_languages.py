"""Which texts an embedding model can read. To an English one, all texts in another script look alike."""

import re

MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
"""The smallest that fastembed offers."""
SWITCH_MODEL = f"For other languages, set EMBEDDING_MODEL={MULTILINGUAL_MODEL} and run `moorings index`."

_ENGLISH = re.compile(r"all-minilm|all-mpnet|-en\b", re.IGNORECASE)
_LETTER = re.compile(r"[^\W\d_]")
_OTHER_SCRIPT = re.compile(r"[^\W\d_\x00-\u024f\u1e00-\u1eff]")
"""A letter that is not Latin, with or without accents."""


def is_english(model: str) -> bool:
    """Whether its name says that it was trained on English alone."""
    return bool(_ENGLISH.search(model))


def readable_part(model: str, text: str) -> str:
    """The text without the letters that the model cannot read. Empty if those are most of it."""
    if text.isascii() or not is_english(model):
        return text
    rest, unread = _OTHER_SCRIPT.subn(" ", text)
    return "" if unread > len(_LETTER.findall(rest)) else rest
