"""Anchors as replies show them."""

import difflib
import textwrap
from collections.abc import Sequence

from memory_server.anchoring.anchors import ResolvedAnchor
from moorings_core.anchors.binding import path_from_root
from moorings_core.anchors.model import Anchor, AnchorResolution, SymbolLocation, SymbolSnapshot
from moorings_core.repos.registry import Checkout
from moorings_core.serving.tools import Reply
from moorings_core.text import clip

_DIFF_CHARACTERS = 4_000
_MEMBERS_NAMED = 20

ShownAnchors = dict[str, list[Reply]]
"""By memory id."""


def grouped(anchors: Sequence[ResolvedAnchor], *, detail: bool = False) -> ShownAnchors:
    """Two anchors that have come to the same code are shown as one."""
    shown: dict[str, dict[object, Reply]] = {}
    for memory, anchor, checkout, now, commit in anchors:
        same = (now.location, now.status) if now.location else anchor.id
        cause = {"changed_in": commit.brief()} if commit else {}
        shown.setdefault(memory.id, {}).setdefault(same, _shown(checkout, anchor, now, detail) | cause)
    return {memory_id: list(each.values()) for memory_id, each in shown.items()}


def _shown(checkout: Checkout | None, anchor: Anchor, resolution: AnchorResolution, detail: bool) -> Reply:
    location, base = resolution.location, resolution.base
    shown = _location(checkout, location) if location else _place(checkout, *resolution.place)
    shown["status"] = resolution.status
    if resolution.place != base.place:
        shown["moved_from"] = ":".join(_place(checkout, *base.place).values())
    if anchor.auto:
        shown["auto"] = True
    if resolution.candidates:
        shown["candidates"] = [_location(checkout, each) for each in resolution.candidates]
    if detail and resolution.status == "changed" and resolution.last.fingerprint != base.fingerprint:
        shown["diff"] = _difference(base, resolution.last)
    if detail and resolution.status == "missing":
        shown["last_source"] = clip(resolution.last.source, _DIFF_CHARACTERS)
    return shown


def _place(checkout: Checkout | None, path: str, symbol: str) -> Reply:
    return {key: value for key, value in (("path", path_from_root(checkout, path)), ("symbol", symbol)) if value}


def _location(checkout: Checkout | None, location: SymbolLocation) -> Reply:
    shown = _place(checkout, *location.place)
    if location.symbol.name:
        shown["start_line"], shown["end_line"] = location.symbol.start_line, location.symbol.end_line
    return shown


def _difference(old: SymbolSnapshot, new: SymbolSnapshot) -> str:
    before, after = (textwrap.dedent(each.source).split("\n") for each in (old, new))
    lines = list(difflib.unified_diff(before, after, "confirmed", "now", n=2, lineterm=""))
    text = clip("\n".join(lines), _DIFF_CHARACTERS)
    if not (old.clipped or new.clipped):
        return text
    differing = sorted({name for name, _ in old.members.items() ^ new.members.items()})[:_MEMBERS_NAMED]
    members = f" These members differ: {', '.join(differing)}." if old.clipped and new.clipped and differing else ""
    return f"{text}\nOnly the first {len(before)} lines are compared.{members}".lstrip()
