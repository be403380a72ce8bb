"""Bytes to text, and the size of text in a reply."""

from pathlib import Path

import charset_normalizer
import orjson

from moorings_core.errors import MooringsError

_CHARACTERS_PER_TOKEN = 4
"""The usual rule of thumb. Clients tokenise differently, so a budget can only be an estimate."""


def decode(data: bytes) -> str | None:
    """A file's text with `\\n` line ends and no BOM, whatever it was saved as. None if it is not text."""
    text = data.decode(errors="replace")
    if "\ufffd" in text or "\0" in text:  # the detector takes some valid UTF-8, such as joined emoji, for a code page
        if (match := charset_normalizer.from_bytes(data, preemptive_behaviour=False).best()) is None:
            return None
        text = str(match)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return None if "\0" in text else text


def read_text(path: str | Path) -> str:
    """A small file that the user has named."""
    try:
        text = decode(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise MooringsError(f"{path} cannot be read: {error.strerror}.") from error
    if text is None:
        raise MooringsError(f"{path} is not a text file.")
    return text


def tokens(value: object) -> int:
    """About how many tokens a text, or any other value as JSON, costs its reader."""
    size = len(value) if isinstance(value, str) else len(orjson.dumps(value))
    return -(-size // _CHARACTERS_PER_TOKEN)


def characters(token_count: int) -> int:
    """About how many characters fit in so many tokens."""
    return token_count * _CHARACTERS_PER_TOKEN
