"""Finding a run of lines again in a file, for an anchor on code that lies in no symbol."""

import difflib
import hashlib
from collections.abc import Sequence

_KEPT = 1 / 3
"""The share of their characters that must be in unchanged lines, for other lines to be taken as their new version."""
_SIMILAR_LINE = 0.7


def lines_fingerprint(lines: Sequence[str]) -> str:
    """A hash that ignores spacing and blank lines."""
    return hashlib.blake2b("\n".join(_filled(lines).values()).encode(errors="replace"), digest_size=8).hexdigest()


def find_lines(source: str, line: int, file: Sequence[str]) -> tuple[int, int] | None:
    """The first and last line of what the source, once at this line, has become. Of equals, the nearest."""
    old, filled = list(_filled(source.split("\n")).values()), _filled(file)
    numbers, now = list(filled), list(filled.values())
    if not old or not now:
        return None
    if same := [at for at, text in enumerate(now) if text == old[0] and now[at : at + len(old)] == old]:
        first = min(same, key=lambda at: abs(numbers[at] - line))
        return numbers[first], numbers[first + len(old) - 1]
    if span := _partly_kept(old, now) or _reworded(old, now):
        return numbers[max(span[0], 0)], numbers[min(span[1], len(now)) - 1]
    return None


def _filled(lines: Sequence[str]) -> dict[int, str]:
    return {number: " ".join(text.split()) for number, text in enumerate(lines, 1) if text.strip()}


def _partly_kept(old: list[str], now: list[str]) -> tuple[int, int] | None:
    """The slice around the longest unchanged run, and the other unchanged runs near it."""
    longest = difflib.SequenceMatcher(None, old, now, autojunk=False).find_longest_match()
    start = max(longest.b - longest.a - len(old), 0)
    near = now[start : longest.b - longest.a + 2 * len(old)]
    runs = difflib.SequenceMatcher(None, old, near, autojunk=False).get_matching_blocks()[:-1]
    if sum(len(text) for run in runs for text in old[run.a : run.a + run.size]) < _KEPT * sum(map(len, old)):
        return None
    return start + runs[0].b - runs[0].a, start + runs[-1].b - runs[-1].a + len(old)


def _reworded(old: list[str], now: list[str]) -> tuple[int, int] | None:
    """A slice of the same length, around the line that is most like the longest one."""
    longest = max(old, key=len)
    if not (close := difflib.get_close_matches(longest, now, 1, _SIMILAR_LINE)):
        return None
    start = now.index(close[0]) - old.index(longest)
    return start, start + len(old)
