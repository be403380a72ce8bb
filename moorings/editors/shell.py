"""A command as one line, for editors that give hooks to a shell: PowerShell on Windows, and a POSIX one elsewhere."""

import re
import shlex
import sys
from collections.abc import Sequence

_PLAIN = re.compile(r"[\w./:-]+", re.ASCII)
_POWERSHELL_QUOTE = re.compile("['\u2018-\u201b]")
"""It takes the typographic ones for quotes too."""
_CALL = "& "
"""Without this, PowerShell takes a quoted program for a string."""


def is_plain(words: Sequence[str]) -> bool:
    """Whether every shell reads these words as they are."""
    return all(_PLAIN.fullmatch(word) for word in words)


def shell_line(words: Sequence[str], platform: str = sys.platform) -> str:
    if platform != "win32":
        return shlex.join(words)
    words = [word.replace("\\", "/") for word in words]
    quoted = [word if is_plain([word]) else "'" + _POWERSHELL_QUOTE.sub(r"\g<0>\g<0>", word) + "'" for word in words]
    return ("" if is_plain(words[:1]) else _CALL) + " ".join(quoted)


def shell_words(line: str) -> list[str]:
    """The words of a line from `shell_line`, on any platform. Raises ValueError if a quote is not closed."""
    doubled_quote = r"(?<=[^\s\"'\\])''"
    return shlex.split(re.sub(doubled_quote, "'\"'\"'", line.removeprefix(_CALL)))
