"""What some embedding models expect in front of a query or a passage. Neither fastembed nor a server adds it."""

import re
from typing import NamedTuple


class Prefixes(NamedTuple):
    """The words that a model was trained to see before each kind of text."""

    query: str = ""
    passage: str = ""


_INSTRUCTED = Prefixes("Instruct: Given a question, retrieve the code or notes that answer it\nQuery: ")
_BY_NAME = {
    r"nomic-embed-text": Prefixes("search_query: ", "search_document: "),
    r"embeddinggemma": Prefixes("task: search result | query: ", "title: none | text: "),
    r"qwen3-embedding|papr-embed-code|\be5-.*instruct": _INSTRUCTED,
    r"\be5-(small|base|large)": Prefixes("query: ", "passage: "),
    r"arctic-embed(2|-\w-v2)": Prefixes("query: "),
    r"arctic-embed|mxbai-embed-large|bge-(small|base|large)-en$": Prefixes(
        "Represent this sentence for searching relevant passages: "
    ),
}
"""The first match counts. The patterns cover both fastembed's names and Ollama's."""


def prefixes_of(model: str) -> Prefixes:
    return next((each for pattern, each in _BY_NAME.items() if re.search(pattern, model.lower())), Prefixes())
