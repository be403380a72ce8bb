"""The tools' errors and warnings, which are written for agents, reworded for people."""

import re

_FOR_AGENTS = re.compile(r"\b(?:memory_[a-z]+|budget_tokens|next_cursor)\b")


def for_people(message: object) -> str:
    """A tool's error or warning, without the tool's name and the advice that only an agent can follow."""
    first, *further = re.split(r"(?<=\.) ", re.sub(r"^[a-z]+_[a-z]+: ", "", str(message)))
    return " ".join([first, *(sentence for sentence in further if not _FOR_AGENTS.search(sentence))])
