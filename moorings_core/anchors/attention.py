"""Whether a change to anchored code bears on what a memory says. docs/anchors.md has the measurements."""

import math
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from moorings_core import lexical
from moorings_core.anchors.difference import Difference, diff_lines, without_comments
from moorings_core.anchors.documentation import documentation, same_documentation
from moorings_core.anchors.model import AnchorResolution, SymbolSnapshot

WEIGHTS = {"named": 0.2, "words": 0.7, "lines": 0.2, "parameters": 1.6, "flow": 0.4, "share": 1.0, "only_types": -1.7}
HIGH = 1.06
"""These two come from `benchmarks/review_attention.py --fit`."""
_DOCUMENTED, _AUTOMATIC = 0.5, -1.0
"""Set by judgement, as that benchmark hides documentation and has no automatic anchors."""
_CERTAIN = 100.0
_UNRELATED = "The change shares no name, value or word with the memory."
_FLOW = frozenset(
    "if else elif return raise throw panic for while try except catch switch case yield".split()  # noqa: SIM905
)
_KEYWORDS = frozenset(lexical.terms("const def else func function let self var"))
"""A memory that has one of these words does not mean the keyword."""
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|without|unless)\b|n't\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.;!?](?=\s|$)|\n[\s*/#-]*\n")
_VALUE = re.compile(r"\d++(?:\.\d++)++|\w++")
_SETTING = re.compile(r"\d[\w.]*|[Tt]rue|[Ff]alse|not|and|or|[<>=!&|+*/-]")
"""A token that turns a limit or a condition into another."""
_CODE_LIKE = re.compile(r"\d|_|[a-z][A-Z]")
_NUMBERS = "zero one two three four five six seven eight nine ten".split()  # noqa: SIM905
_DIGITS = {word: str(number) for number, word in enumerate(_NUMBERS)}
_WORDS_SHOWN, _LINES_SHOWN, _CODE_LINES_FIRST, _LINE_CHARACTERS = 3, 8, 5, 200


class Attention(NamedTuple):
    """How much a memory needs to be looked at, and why."""

    score: float
    reason: str

    @property
    def level(self) -> Literal["high", "low"]:
        return "high" if self.score >= HIGH else "low"


def attention(text: str, resolution: AnchorResolution, *, auto: bool = False) -> Attention:
    """For a memory with this text, and one of its anchors."""
    old, new = resolution.base, resolution.last
    if resolution.status == "missing":
        return Attention(2 * _CERTAIN, "Its code is gone.")
    if resolution.status != "changed":
        known = resolution.status == "current"
        return Attention(-_CERTAIN, "Its code is as confirmed." if known else "This checkout never had its code.")
    if old.fingerprint == new.fingerprint and same_documentation(old, new):
        return Attention(HIGH, "Its code changed, and the new version is not in the index to compare.")
    if reason := reworded(text, old, new):
        return Attention(_CERTAIN, reason)
    if old.fingerprint == new.fingerprint:
        return Attention(HIGH, "Its documentation changed, and the memory was not confirmed since.")
    change = Difference.between(old, new)
    if (old.clipped or new.clipped) and not (change.lines or change.tokens):
        return Attention(HIGH, "It changed beyond the part that is compared.")
    found = signals(text, change)
    score = sum(WEIGHTS[name] * value for name, value in found.items())
    score += _DOCUMENTED * (not same_documentation(old, new)) + _AUTOMATIC * auto
    if gone := _named(text, change.before.keys() - change.after.keys(), strictly=True):
        return Attention(max(score, 0) + HIGH, f"The memory names {_listed(gone)}, which the code no longer has.")
    if old.kind in ("constant", "variable") and not auto:
        return Attention(max(score, HIGH), "The definition of this value changed.")
    if change.tokens and all(map(_SETTING.fullmatch, change.tokens)) and (near := _shared(text, change.lines)):
        return Attention(max(score, HIGH), f"A value or an operator changed next to {_listed(near.values())}.")
    return Attention(score, _reason(text, change, found, high=score >= HIGH, auto=auto))


def signals(text: str, change: Difference) -> dict[str, float]:
    """What `WEIGHTS` weighs."""
    tokens = change.tokens
    return {
        "named": math.log1p(len(_named(text, change.before.keys() ^ change.after.keys()))),
        "words": math.log1p(len(_shared(text, tokens))),
        "lines": math.log1p(len(_shared(text, change.lines))),
        "parameters": float(change.parameters),
        "flow": math.log1p(len(_FLOW.intersection(tokens))),
        "share": tokens.total() / max(1, change.before.total() + change.after.total()),
        "only_types": float(change.only_types),
    }


def reworded(text: str, old: SymbolSnapshot, new: SymbolSnapshot) -> str | None:
    """The reason, if the documentation has changed on the memory's subject, or has turned a statement around."""
    before, after = (_sentences(each) for each in documentation(old, new))
    removed, added = (
        " ".join(one[key] for key in one if key not in other) for one, other in ((before, after), (after, before))
    )
    own = set(lexical.terms(f"{old.symbol} {new.symbol}"))
    shared = {term: word for term, word in _shared(text, [removed, added]).items() if term not in own}
    if len(shared) > 1 or (shared and removed):
        return f"Its documentation changed where it speaks of {_listed(shared.values())}."
    if removed and added and len(_NEGATION.findall(removed)) != len(_NEGATION.findall(added)):
        return "Its documentation gained or lost a negation."
    return None


def relevant_lines(text: str, old: SymbolSnapshot, new: SymbolSnapshot) -> list[str]:
    """The few added and removed lines that share most with the memory, in order, and how many more there are."""
    lines = [line for line in diff_lines(old, new)[2:] if line[0] in "+-" and line[1:].strip()]
    removed, added = (set(_VALUE.findall(" ".join(each for each in lines if each[0] == sign))) for sign in "-+")
    code = {line.strip() for each in (old, new) for line in without_comments(each).split("\n")}

    def relevance(at: int) -> tuple[int, int]:
        differing = (removed ^ added).intersection(_VALUE.findall(lines[at]))
        return len(_shared(text, differing)), len(_shared(text, [lines[at]]))

    ranked = sorted(range(len(lines)), key=relevance, reverse=True)
    # Prose shares more words with a memory than code does, and would crowd it out.
    of_code = [at for at in ranked if lines[at][1:].strip() in code][:_CODE_LINES_FIRST]
    chosen = sorted(list(dict.fromkeys([*of_code, *ranked]))[:_LINES_SHOWN])
    more = [f"… and {len(lines) - len(chosen)} more"] if len(lines) > len(chosen) else []
    return [lines[at][:_LINE_CHARACTERS] for at in chosen] + more


def _reason(text: str, change: Difference, found: dict[str, float], *, high: bool, auto: bool) -> str:
    shared = list((_shared(text, change.tokens) or _shared(text, change.lines)).values())
    if not high:
        if change.only_types:
            return "Only type annotations changed."
        if auto:
            return "The memory only mentions this code, and the change has little to do with it."
        return f"The change shares only {_listed(shared)} with the memory." if shared else _UNRELATED
    causes = [f"the change touches {_listed(shared)}"] if shared else []
    causes += ["its parameters changed"] * change.parameters
    if not causes:
        causes = [f"{found['share']:.0%} of its code changed" + ", including its control flow" * bool(found["flow"])]
    sentence = ", and ".join(causes)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _named(text: str, tokens: Iterable[str], *, strictly: bool = False) -> list[str]:
    """The tokens that the text has whole. Strictly, only numbers and what the text writes as code."""
    said = {_DIGITS.get(word.casefold(), word) for word in _VALUE.findall(text)}
    if strictly:
        quoted = _VALUE.findall(" ".join(re.findall(r'`[^`\n]+`|"[^"\n]+"|\w+\(', text)))
        said = {word for word in said if _CODE_LIKE.search(word)} | set(quoted)
    wanted = {word.casefold() for word in said} - lexical.STOPWORDS
    return sorted(token for token in tokens if token.casefold() in wanted)


def _shared(text: str, code: Iterable[str]) -> dict[str, str]:
    """The terms that both have, each with a word of the text that gave it."""
    theirs = set(lexical.terms(" ".join(code))) - _KEYWORDS
    return {
        term: word for word in lexical.identifiers(text) for term in lexical.identifier_terms(word) if term in theirs
    }


def _sentences(text: str) -> dict[tuple[str, ...], str]:
    """By their words, so that layout makes no difference."""
    return {words: each for each in _SENTENCE_END.split(text) if (words := tuple(lexical.identifiers(each.casefold())))}


def _listed(words: Iterable[str]) -> str:
    longest = sorted(set(words), key=lambda word: (-len(word), word))[:_WORDS_SHOWN]
    return ", ".join(f"`{word[:60]}`" for word in longest)
