"""Vendors' key formats, by Kingfisher's rule set. It is slow to load, so only memories are checked with it."""

import re
import threading
from functools import cache
from typing import TYPE_CHECKING

from moorings_core import defaults

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

_TOKEN = re.compile(r"[A-Za-z0-9_+/=-]{20,}+")
_HASH_OR_UUID = re.compile(r"[0-9a-f]{7,64}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_DIGIT_THEN_LETTER = re.compile(r"\d[A-Za-z]")
_LOADING = threading.Lock()


def vendor_keys(text: str) -> list[tuple[str, str]]:
    """Each key in the text, after the name of the rule that found it. The scan never uses the network."""
    if not any(map(_may_be_a_key, _TOKEN.findall(text))):
        return []
    with _LOADING:
        scanner = _scanner()
    found = scanner.scan(text.encode(errors="replace"))
    return [
        (each.rule_id.rpartition("/")[2].removeprefix("betterleaks."), each.secret) for each in found if each.visible
    ]


def _may_be_a_key(token: str) -> bool:
    return len(_DIGIT_THEN_LETTER.findall(token)) > 1 and not _HASH_OR_UUID.fullmatch(token)


@cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules(cache_dir=defaults.model_cache().with_name("rules")), base64=False)
