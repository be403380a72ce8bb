"""Reads the places that a stack trace, or a compiler's, linter's or test runner's message, points at."""

import re
from itertools import groupby, pairwise
from typing import NamedTuple
from urllib.parse import unquote

from moorings_core.languages import language_of


class Frame(NamedTuple):
    """One place in a trace or a message."""

    path: str
    """As written, with forward slashes and without a URL's scheme and host. Empty if unknown."""
    line: int
    """0 if unknown."""
    function: str
    """`Owner.name` or a bare name. Empty if unknown."""


class _Format(NamedTuple):
    """One way of writing a frame: a pattern with any of the groups path, line and function."""

    pattern: re.Pattern[str]
    rewrites: tuple[tuple[re.Pattern[str], str], ...]
    """What undoes the language's own decoration of a function's name."""
    outermost_first: bool


# Every pattern starts at the start of a line or a word, or at a literal, and its repeats are bounded or cannot
# overlap. That keeps the time linear.
_PARTS = {
    "START": r"^[ \t>|]*+(?:E +)?",
    "WORD": r"(?<![\w./\\@~+%$)-])(?<!/\()",
    "PATH": r"(?P<path>(?:[a-z-]{2,20}://[\w.:@-]{0,99}+|[A-Za-z]:(?=[/\\]))?"
    r"(?:/\([\w-]{1,40}\)|[\w./\\@~+%$-]){1,400}+)",
    "SPACED": r"(?P<path>[^\n]{1,400}?)",
    "LINE": r"(?P<line>\d{1,9}+)(?!\d)",
    "NAME": r"(?P<function>[^\s(]{1,400}+)",
    "SIGNATURE": r"(?P<function>[^\n]{1,400}?)",
}
_PART = re.compile("|".join(_PARTS))


def _format(pattern: str, *rewrites: tuple[str, str], outermost_first: bool = False) -> _Format:
    compiled = re.compile(_PART.sub(lambda part: _PARTS[part[0]], pattern), re.MULTILINE)
    return _Format(compiled, tuple((re.compile(old), new) for old, new in rewrites), outermost_first)


_GO = (r"^(?:.*/)?[^.]*\.", ""), (r"\(\*?([^()]*)\)", r"\1"), (r"(\.(func|gowrap|deferwrap)?\d+)+$|-fm$", "")
_RUST = (
    (r"::h[0-9a-f]{16}$", ""),
    (r"^.*<impl(?: .* for)? &?(.*)>(?=::\w)", r"\1"),
    (r"^<&?(?:mut |dyn )?(.*) as .*?>(?=::\w)|^<(.*)>(?=::\w)", r"\1\2"),
    (r"^(?:[a-z_]\w*::)+(?=\w)", ""),
)
_JVM = (
    (r"\$\$Lambda.*|\$(?:default|suspendImpl|adapted)$", ""),
    (r"\$(\w+)(?:\$\d+)+\.invoke(?:Suspend)?$", r".\1"),
    (r"(?:lambda|\$anonfun)\$(\w+)\$.*|(\w+)\$lambda.*", r"\1\2"),
    (r"(\w+)\.<init>", r"\1.\1"),
    (r"^.*Kt\.(?=\w+$)", ""),
    (r"\$", "."),
)
_DOTNET = (r"`\d+", ""), (r"<>c\w*\.", ""), (r"<+(\w+)>[bdg]__.*", r"\1"), (r"(\w+)\.\.c?ctor", r"\1.\1"), (r"\+", ".")
_V8 = (r"^(?:async |new )*(?:(?:Object|Function|Module|(?:module\.)?exports)\.)*", "")
_NATIVE = (r"\(anonymous namespace\)::|::operator\(\).*", "")
_SWIFT = (r"^(?:.* in |static |@objc |specialized )+|\.(?:[gs]etter|modify)\b.*", "")

_FORMATS = (
    # Python: the interpreter, IPython 8 and later, earlier IPython, and pytest.
    _format(r'File "(?P<path>[^"\n]{1,400}+)", line LINE(?:,? in NAME)?', outermost_first=True),
    _format(r"STARTFile SPACED:LINE(?:, in NAME|$)", outermost_first=True),
    _format(r"STARTPATH(?:(?<=\.py)|(?<=\.pyc)) in NAME(?:[^\n]*+"
            r"(?:\n +\d+\b[^\n]*+){0,9}+\n-*+> *+LINE)?", outermost_first=True),
    _format(r"STARTPATH(?<=\.py):LINE:(?: in NAME| [A-Z]\w*+)? *+$", outermost_first=True),
    # Go and Rust give the function on one line and its place on the next.
    _format(r"START(?:created by )?(?P<function>[\w./%-]{1,400}+(?:\(\*?[\w.\[\]]++\)|\[\.\.\.\]|[\w.-]){0,200}+)"
            r"(?:\([^\n]*+| in goroutine \d++)?\n[ \t>]*+SPACED(?<=\.go):LINE(?= \+0x| *+$)", *_GO),
    _format(r"START\d++: ++(?:0x[0-9a-f]++ - )?(?P<function>[^\n]{1,400}+)\n[ \t>]*+at SPACED:LINE", *_RUST),
    _format(r"START\d++: ++(?:0x[0-9a-f]++ - )?(?P<function>(?=[<\w]++::)[^\n]{1,400}+)$", *_RUST),
    # The JVM, then .NET.
    _format(r"\bat (?:[\w.@-]{0,99}+/){0,2}+(?P<function>(?P<package>(?:\w++\.){0,40})[\w$]++\.[^\s(.]{1,200}+)"
            r"\((?:(?P<path>[\w$-]++\.\w++)(?::LINE)?|Native Method|Unknown Source)\)", *_JVM),
    _format(r"STARTat NAME ?\([^()\n]*+\)(?: \[0x\w++\])? in SPACED:(?:line )?LINE", *_DOTNET),
    _format(r"STARTat NAME\([^()\n]*+\) *+$", *_DOTNET),
    # V8, then Firefox and Safari.
    _format(r"STARTat (?P<function>[^(\n]{1,200}+)\((?!eval )SPACED:LINE(?::\d++)?\)", _V8),
    _format(r"START(?:async\*)?(?P<function>[\w$.<>/ ]{0,200}+)@(?=\S)SPACED:LINE:\d++ *+$", (r"/", ".")),
    # Ruby, PHP, Elixir, Lua and Bash.
    _format(r"WORDPATH:LINE:in [`'](?P<function>[^'\n]{1,200}+)'", (r"^.* in ", "")),
    _format(r"START#\d++ SPACED\(LINE\): NAME", (r"^.*\\", "")),
    _format(r"\bin PATH on line LINE"),
    _format(r"WORDPATH(?:(?<=\.ex)|(?<=\.exs)):LINE: (?:anonymous fn/\d++ in )?(?P<function>[\w.?!]++)/\d"),
    _format(r"WORDPATH:LINE: in (?:function|method|field|local|upvalue|global) '(?P<function>[\w.:]++)'"),
    _format(r"WORDPATH: line LINE:"),
    # gdb, lldb and Swift's backtraces, then the sanitizers.
    _format(r"START(?:\* )?(?:frame )?#?\d++:? ++(?:\[\w++\] )*+(?:0x[0-9a-f]++ (?:in |[\w.+-]++`)?)?SIGNATURE"
            r"(?: \+ \d++(?: in \S++)?)? at PATH:LINE", _NATIVE, _SWIFT),
    _format(r"START#\d++ ++0x[0-9a-f]++ in SIGNATURE (?:PATH:LINE|\(\S+\+0x[0-9a-f]++\))", _NATIVE),
)  # fmt: skip
_PLACES = (
    # GitHub and GitLab links; tsc, MSBuild and older kotlinc; Maven; and everything else.
    _format(r"/blob/[^/\s]{1,99}+/PATH(?:\?plain=1)?(?:#LLINE)?"),
    _format(r"WORDPATH(?:: )?\(LINE(?:, ?\d++){0,3}+\)"),
    _format(r"WORDPATH(?:\?[\w=&.-]{0,99}+)?:\[?LINE"),
)
"""These look like much else, such as a host and its port, so they count only for a known kind of file."""

_NEW_TRACE = re.compile(
    r"^[ \t>|]*+_{3,}+ \w|^[\w.]{0,200}(?:Error|Exception)\b|\(most recent call (?:last|first)\)", re.MULTILINE
)
_URL = re.compile(r"^(?:webpack[\w-]*://.*?/\./|webpack[\w-]*:///|file://(?:/(?=[A-Za-z]:))?|[a-z-]{2,}://[^/]*/)")
_BRACKETED = re.compile(r"<[^<>]*>|\[[^\[\]]*\]|\{[^{}]*\}")
_DEEPEST_BRACKETS = 8
_NAME = re.compile(r"(?<![\w$])(?:[^\W\d]|[$~])[\w$]*[?!=]?")


def read_frames(text: str) -> list[Frame]:
    """The frames of each trace in turn, the one nearest the fault first."""
    text = text.replace("\r\n", "\n")
    starts = [0, *(match.start() for match in _NEW_TRACE.finditer(text)), len(text)]
    return [frame for start, end in pairwise(starts) for frame in _read_trace(text[start:end])]


def _read_trace(text: str) -> list[Frame]:
    """Each piece of the text goes to the first format that matches it."""
    found: list[tuple[int, bool, Frame]] = []
    may_reverse = not text.startswith("(most recent call first)")
    for form in (*_FORMATS, *_PLACES):
        for match in form.pattern.finditer(text):
            frame = _frame(match, form)
            if form not in _PLACES or language_of(frame.path) != "text":
                found.append((match.start(), form.outermost_first and may_reverse, frame))
        text = form.pattern.sub(lambda match: "\0" * len(match[0]), text)
    frames: list[Frame] = []
    for backwards, run in groupby(sorted(found), key=lambda each: each[1]):
        frames += [frame for _, _, frame in run][:: -1 if backwards else 1]
    return frames


def _frame(match: re.Match[str], form: _Format) -> Frame:
    groups = match.groupdict("")
    path = groups.get("path", "").replace("\\", "/")
    if "://" in path:
        path = unquote(_URL.sub("", path).partition("?")[0])
    if path:
        path = groups.get("package", "").replace(".", "/") + path
    return Frame(path, int(groups.get("line") or 0), _function(groups.get("function", ""), form))


def _function(written: str, form: _Format) -> str:
    for pattern, replacement in form.rewrites:
        written = pattern.sub(replacement, written)
    for _ in range(_DEEPEST_BRACKETS):
        written = _BRACKETED.sub("", written)
    words = written.partition("(")[0].partition("<")[0].split()  # a return type may come first
    return ".".join(_NAME.findall(words[-1])[-2:]) if words else ""
