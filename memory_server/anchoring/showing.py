"""Anchors as replies show them."""

import difflib
import textwrap

from memory_server.recall.presenting import clip
from moorings_core.anchors.binding import path_from_root
from moorings_core.anchors.model import Anchor, Sighting, Spot, Standing
from moorings_core.repos.registry import Checkout
from moorings_core.serving.tools import Reply

_DIFF_CHARACTERS = 4_000
_MEMBERS_NAMED = 20


def show(checkout: Checkout | None, anchor: Anchor, standing: Standing, *, detail: bool = False) -> Reply:
    spot, base = standing.spot, standing.base
    shown = _spot(checkout, spot) if spot else _place(checkout, *standing.place)
    shown["status"] = standing.status
    if standing.place != base.place:
        shown["moved_from"] = ":".join(_place(checkout, *base.place).values())
    if anchor.auto:
        shown["auto"] = True
    if standing.candidates:
        shown["candidates"] = [_spot(checkout, each) for each in standing.candidates]
    if detail and standing.status == "changed" and standing.last.fingerprint != base.fingerprint:
        shown["diff"] = _difference(base, standing.last)
    if detail and standing.status == "missing":
        shown["last_source"] = clip(standing.last.source, _DIFF_CHARACTERS)
    return shown


def _place(checkout: Checkout | None, path: str, symbol: str) -> Reply:
    return {key: value for key, value in (("path", path_from_root(checkout, path)), ("symbol", symbol)) if value}


def _spot(checkout: Checkout | None, spot: Spot) -> Reply:
    shown = _place(checkout, *spot.place)
    if spot.symbol.name:
        shown["start_line"], shown["end_line"] = spot.symbol.start_line, spot.symbol.end_line
    return shown


def _difference(old: Sighting, new: Sighting) -> str:
    before, after = (textwrap.dedent(each.source).split("\n") for each in (old, new))
    lines = list(difflib.unified_diff(before, after, "confirmed", "now", n=2, lineterm=""))
    text = clip("\n".join(lines), _DIFF_CHARACTERS)
    if not (old.clipped or new.clipped):
        return text
    differing = sorted({name for name, _ in old.members.items() ^ new.members.items()})[:_MEMBERS_NAMED]
    members = f" These members differ: {', '.join(differing)}." if old.clipped and new.clipped and differing else ""
    return f"{text}\nOnly the first {len(before)} lines are compared.{members}".lstrip()
