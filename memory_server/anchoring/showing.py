"""Anchors as replies show them."""

from collections.abc import Sequence

from memory_server.anchoring.anchors import ResolvedAnchor, change_id
from moorings_core.anchors.attention import relevant_lines
from moorings_core.anchors.binding import path_from_root
from moorings_core.anchors.difference import diff_lines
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
    for resolved in anchors:
        memory, anchor, checkout, now, commit, attention = resolved
        cause: Reply = {"changed_in": commit.brief()} if commit else {}
        if attention:
            cause |= {"attention": attention.level, "reason": attention.reason}
            if attention.level == "high" and (lines := _relevant(memory.information, now)):
                cause["relevant_diff"] = lines
        shown.setdefault(memory.id, {}).setdefault(resolved.identity, _shown(checkout, anchor, now, detail) | cause)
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
    if detail:
        shown["id"] = anchor.id
    if detail and resolution.status == "changed":
        shown["change"] = change_id(resolution)
    if detail and resolution.status == "changed" and (difference := _difference(base, resolution.last)):
        shown["diff"] = difference
    if detail and resolution.status != "current" and base.owner and not base.source:
        shown["withheld"] = f"It was last confirmed on code that {base.owner} had not pushed, so that is not shown."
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


def _relevant(text: str, now: AnchorResolution) -> str:
    return "\n".join(relevant_lines(text, now.base, now.last)) if now.status == "changed" else ""


def _difference(old: SymbolSnapshot, new: SymbolSnapshot) -> str:
    text = clip("\n".join(diff_lines(old, new)), _DIFF_CHARACTERS)
    if not (old.clipped or new.clipped) or old.fingerprint == new.fingerprint:
        return text
    differing = sorted({name for name, _ in old.members.items() ^ new.members.items()})[:_MEMBERS_NAMED]
    members = f" These members differ: {', '.join(differing)}." if old.clipped and new.clipped and differing else ""
    return f"{text}\nOnly the first {len(old.source.splitlines())} lines are compared.{members}".lstrip()
