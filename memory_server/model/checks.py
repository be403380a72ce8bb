"""What a memory's text and metadata may be. Each check returns the value as it is stored."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from typing import Any

import orjson

from memory_server.model.memory import DECAY_RATES, KEY
from memory_server.model.periods import checked_period, read_period
from moorings_core import clock, limits
from moorings_core.credentials import find_credential
from moorings_core.errors import MooringsError
from moorings_core.store.base import Payload

SCOPES = ("global", "user", "session", "agent")
_WORKSPACE = re.compile(r"[a-z0-9-][a-z0-9_-]{0,63}")
_LABEL_CHARACTERS = 256
"""Labels are indexed, and shown whole in every result."""


def checked_text(text: str) -> str:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").strip()
    if not text:
        raise MooringsError("'information' cannot be empty.")
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise MooringsError("'information' is not valid Unicode: it holds half of a surrogate pair.") from None
    if size > limits.MEMORY_BYTES:
        raise MooringsError(f"A memory is limited to {limits.MEMORY_BYTES // 1024} KB. Split this one into several.")
    refuse_credentials(text, "The text")
    return text


def checked_metadata(given: Payload) -> Payload:
    """Known keys are read generously, and one that is null or empty becomes None. The user's own stay as they are."""
    check_size(given)
    texts = "\n".join(_texts(given))
    refuse_credentials(texts, "The metadata")
    if "<private>" in texts.lower():
        raise MooringsError("<private> hides text only in 'information'. Metadata is public, so move it there.")
    metadata: Payload = {}
    for spelling, value in given.items():
        key = known if (known := spelling.strip().lower()) in _KNOWN else spelling
        if key not in _KNOWN:
            metadata[key] = value
        elif value in (None, "", []):
            metadata[key] = None
        else:
            metadata[key] = _KNOWN[key](value, f"metadata.{key}")
    kind = metadata.pop("kind", None)
    if kind not in (None, "memory") and not metadata.get("type"):
        metadata["type"] = kind
    if "event_at" not in metadata and (event := read_period(metadata.get("event_time"))):
        metadata["event_at"] = event.start
    metadata.pop("updated_at", None)
    return metadata


def check_size(metadata: Payload) -> None:
    level: list[Any] = [metadata]
    too_large = f"Metadata is limited to {limits.METADATA_BYTES // 1024} KB. Put prose in the text."
    for _ in range(limits.METADATA_DEPTH):
        inner = [item for each in level for item in ([*each, *each.values()] if isinstance(each, dict) else each)]
        if sum(len(item) if isinstance(item, str) else 1 for item in inner) > limits.METADATA_BYTES:
            raise MooringsError(too_large)  # before encoding, which reserves eight times a text's length
        level = [item for item in inner if isinstance(item, dict | list)]
    if level:
        raise MooringsError(f"Metadata is limited to {limits.METADATA_DEPTH} levels. Flatten it.")
    try:
        encoded = orjson.dumps(metadata)
    except orjson.JSONEncodeError as error:
        raise MooringsError(f"The metadata cannot be stored as JSON: {error}.") from None
    if len(encoded) > limits.METADATA_BYTES:
        raise MooringsError(too_large)
    if orjson.loads(encoded) != metadata:
        raise MooringsError("The metadata holds a value that JSON cannot express, such as NaN.")


def refuse_credentials(text: str, what: str) -> None:
    if kind := find_credential(text):
        raise MooringsError(
            f"{what} holds what looks like {kind}, so nothing was stored. Store a reference to it instead, "
            "such as the name of its environment variable or its place in a vault."
        )


def checked_time(value: object, name: str) -> str:
    return checked_period(value, name).start


def expiry(ttl_seconds: float) -> str:
    return clock.iso(clock.utc_now() + timedelta(seconds=ttl_seconds))


def checked_workspace(value: object, name: str = "workspace") -> str:
    workspace = _word(value, name)
    if not _WORKSPACE.fullmatch(workspace):
        raise MooringsError(f"{name} must be at most 64 of a-z, 0-9, _ and -, and not start with _: {workspace!r}.")
    return workspace


def checked_workspaces(names: Sequence[str]) -> list[str]:
    """The workspaces that a search is limited to. An empty list, which "*" gives too, means all."""
    return list(map(checked_workspace, names)) if set(names) - {"*"} else []


def _string(value: object, name: str) -> str:
    if not isinstance(value, str | int | float) or isinstance(value, bool):
        raise MooringsError(f"{name} must be text.")
    return str(value).strip()


def _label(value: object, name: str) -> str:
    label = _string(value, name)
    if not 0 < len(label) <= _LABEL_CHARACTERS:
        raise MooringsError(f"{name} must have 1 to {_LABEL_CHARACTERS} characters.")
    return label


def _word(value: object, name: str) -> str:
    return _label(value, name).lower()


def _one_of(*choices: str) -> Callable[[object, str], str]:
    def check(value: object, name: str) -> str:
        if (word := _word(value, name)) not in choices:
            raise MooringsError(f"{name} must be one of {', '.join(choices)}, not {word!r}.")
        return word

    return check


def _tags(value: object, name: str) -> list[str]:
    if isinstance(value, str):
        try:
            value = orjson.loads(value) if value.lstrip().startswith("[") else value.split(",")
        except orjson.JSONDecodeError:
            raise MooringsError(f"{name} must be a list, or text separated by commas.") from None
    tags = value if isinstance(value, list) else [value]
    return list(dict.fromkeys(_label(tag, f"Each of {name}") for tag in tags if tag is not None and str(tag).strip()))


def _expiry_time(value: object, name: str) -> str:
    """A date means its start, and `end of` a date its end."""
    text = str(value).strip().lower()
    if text.startswith("end of "):
        return checked_period(text.removeprefix("end of "), name).end
    return checked_time(value, name)


def _priority(value: object, name: str) -> float:
    try:
        if 0 <= (priority := float(_string(value, name))) <= 1:
            return priority
    except (ValueError, MooringsError):
        pass
    raise MooringsError(f"{name} must be a number from 0 to 1, not {str(value)[:60]!r}.")


def _texts(value: object, key: str = "") -> Iterator[str]:
    """Each value with its key, as `password: x` gives away what `x` alone does not."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield name
            yield from _texts(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, key)
    elif isinstance(value, str):
        yield f'{key}: "{value}"'


_KNOWN: dict[str, Callable[[object, str], object]] = {
    **dict.fromkeys(("kind", "type"), _word),
    **dict.fromkeys(("topic", "scope_id", "session_id", KEY), _label),
    **dict.fromkeys(("repo", "source", "author", "link", "trigger"), _string),
    **dict.fromkeys(("created_at", "updated_at", "event_at"), checked_time),
    "expires_at": _expiry_time,
    "tags": _tags,
    "priority": _priority,
    "workspace": checked_workspace,
    "scope": _one_of(*SCOPES),
    "decay": _one_of(*DECAY_RATES),
}
