"""Bytes to text, and the size of text in a reply."""

import re
from pathlib import Path

import charset_normalizer
import orjson

from moorings_core.errors import MooringsError

_ESCAPE = re.compile(rb"\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|(\\u[dD][89a-fA-F][0-9a-fA-F]{2})")
_CHARACTERS_PER_TOKEN = 4
"""The usual rule of thumb. Clients tokenise differently, so a budget can only be an estimate."""


def decode(data: bytes) -> str | None:
    """A file's text with `\\n` line ends and no BOM, whatever it was saved as. None if it is not text."""
    return decode_with_warning(data, "")[0]


def decode_with_warning(data: bytes, name: str) -> tuple[str | None, list[str]]:
    """As `decode`, with a warning about the file of this name if its encoding had to be guessed."""
    text, warnings = data.decode(errors="replace"), []
    if "\ufffd" in text or "\0" in text:  # the detector takes some valid UTF-8, such as joined emoji, for a code page
        if (match := charset_normalizer.from_bytes(data, preemptive_behaviour=False).best()) is None:
            return None, []
        text = str(match)
        if not match.encoding.startswith("utf"):
            warnings = [f"{name} is not UTF-8, and was read as {match.encoding}. If that is wrong, save it as UTF-8."]
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return None if "\0" in text else text, warnings


def without_lone_surrogates(json: bytes) -> bytes:
    """JSON in which half of a surrogate pair, as left by a client that cut an emoji in two, has become U+FFFD."""
    if b"\\ud" not in json and b"\\uD" not in json:
        return json
    return _ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], json)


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


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"
