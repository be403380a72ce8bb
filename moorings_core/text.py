"""Bytes to text, and the size of text in a reply."""

import charset_normalizer
import orjson

_CHARACTERS_PER_TOKEN = 4
"""The usual rule of thumb. Clients tokenise differently, so a budget can only be an estimate."""


def decode(data: bytes) -> str | None:
    """A file's text with `\\n` line ends and no BOM, whatever it was saved as. None if it is not text."""
    match = charset_normalizer.from_bytes(data, preemptive_behaviour=False).best()
    if match is None:
        return None
    text = str(match).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return None if "\0" in text else text


def tokens(value: object) -> int:
    """About how many tokens a text, or any other value as JSON, costs its reader."""
    size = len(value) if isinstance(value, str) else len(orjson.dumps(value))
    return -(-size // _CHARACTERS_PER_TOKEN)


def characters(token_count: int) -> int:
    """About how many characters fit in so many tokens."""
    return token_count * _CHARACTERS_PER_TOKEN
