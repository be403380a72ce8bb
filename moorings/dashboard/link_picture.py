"""Laying out a memory's links: those that point at it on the left, and those that it points at on the right."""

import textwrap
from collections.abc import Mapping
from typing import NamedTuple

from moorings_core.serving.tools import Reply

_BOX_WIDTH, _BOX_HEIGHT, _ROW_HEIGHT = 186, 68, 84
_GAP = 112
"""Between columns, with room for the name of a link."""
_LINE_CHARACTERS, _LABEL_CHARACTERS = 27, 15
_MOST_A_SIDE = 6


class Box(NamedTuple):
    """A memory in the picture."""

    id: str
    x: float
    y: float
    kind: str
    lines: list[str]
    width: int = _BOX_WIDTH
    height: int = _BOX_HEIGHT


class Arrow(NamedTuple):
    """A link in the picture."""

    path: str
    label: str
    x: float
    y: float
    weight: float
    opposes: bool


class Picture(NamedTuple):
    """A memory's links, laid out for drawing."""

    width: float
    height: float
    boxes: list[Box]
    """The memory itself is the first."""
    arrows: list[Arrow]
    left_out: int


def draw(memory: Reply, neighbours: Mapping[str, Reply]) -> Picture:
    """`neighbours` lacks those that are archived or in another repo, which are drawn without their text."""
    links = sorted(memory["links"], key=lambda link: -link["weight"])
    incoming = [link for link in links if link["target"] == memory["id"]][:_MOST_A_SIDE]
    outgoing = [link for link in links if link["source"] == memory["id"]][:_MOST_A_SIDE]
    height, column = max(len(incoming), len(outgoing)) * _ROW_HEIGHT, _BOX_WIDTH + _GAP
    centre = _box(memory["id"], memory, column if incoming else 0, height / 2)
    boxes, arrows = [centre], []
    for side, end, step in ((incoming, "source", -column), (outgoing, "target", column)):
        for row, link in enumerate(side):
            middle = height / 2 + (row - (len(side) - 1) / 2) * _ROW_HEIGHT
            boxes.append(_box(link[end], neighbours.get(link[end]), centre.x + step, middle))
            arrows.append(_arrow(link, centre, boxes[-1]))
    return Picture(max(box.x for box in boxes) + _BOX_WIDTH, height, boxes, arrows, len(links) - len(arrows))


def _box(memory_id: str, memory: Reply | None, x: float, middle: float) -> Box:
    kind = memory.get("state", memory["metadata"]["type"]) if memory else "not active here"
    text = memory["information"][: 4 * _LINE_CHARACTERS] if memory else memory_id[:8]
    lines = textwrap.wrap(text.replace("`", ""), _LINE_CHARACTERS, max_lines=2, placeholder="…")
    return Box(memory_id, x, middle - _BOX_HEIGHT / 2, kind[:_LABEL_CHARACTERS], lines)


def _arrow(link: Reply, centre: Box, other: Box) -> Arrow:
    """It runs level beside the other box, where its label is, and bends near the centre."""
    own_y, other_y = centre.y + _BOX_HEIGHT / 2, other.y + _BOX_HEIGHT / 2
    if other.x > centre.x:
        start, end = centre.x + _BOX_WIDTH, other.x
        path, label_x = (
            f"M{start} {own_y}C{start + 24} {own_y} {start} {other_y} {start + 30} {other_y}H{end}",
            end - 48,
        )
    else:
        start, end = other.x + _BOX_WIDTH, centre.x
        path = f"M{start} {other_y}H{end - 40}C{end - 10} {other_y} {end - 34} {own_y} {end - 10} {own_y}H{end}"
        label_x = start + 44
    label = link["type"].replace("_", " ")[:_LABEL_CHARACTERS]
    return Arrow(path, label, label_x, other_y - 7, link["weight"], link["type"] in ("contradicts", "blocks"))
