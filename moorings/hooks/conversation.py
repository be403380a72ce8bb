"""What one conversation has been told, and what it still waits for. Hooks run side by side, so each fact is a file."""

import json
import os
import time
import zlib
from contextlib import suppress
from pathlib import Path

from moorings.hooks.events import Json

_FORGET_SECONDS = 14 * 86_400
_QUESTIONS = 8
"""Of those that got no answer in time, the latest are asked again."""
_REST_SECONDS = 60


class Conversation:
    """The hooks' notes on one conversation."""

    def __init__(self, home: Path, name: str) -> None:
        self._folder = home / "hooks" / f"{zlib.crc32(name.encode(errors='replace')):08x}"

    def told(self) -> list[str]:
        return [each.stem for each in self._folder.glob("*.told")]

    def claim(self, key: str) -> bool:
        """Whether this process is the first to tell it."""
        try:
            self._file(f"{key}.told").touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def ask(self, question: Json) -> None:
        """Keep a question until it is `answered`."""
        draft = self._file(f"{time.time_ns()}-{os.getpid()}.new")
        draft.write_text(json.dumps(question), encoding="ascii")
        draft.replace(draft.with_suffix(".asked"))

    def questions(self) -> dict[Path, Json]:
        """Those that wait, oldest first."""
        files, found = sorted(self._folder.glob("*.asked")), {}
        self.answered(files[:-_QUESTIONS])
        for file in files[-_QUESTIONS:]:
            with suppress(FileNotFoundError, ValueError):  # answered just now, or cut short by a power cut
                found[file] = json.loads(file.read_bytes())
        return found

    def answered(self, questions: list[Path]) -> None:
        for file in questions:
            file.unlink(missing_ok=True)

    def note_long_wait(self) -> None:
        self._file("waited").touch()

    def waited_lately(self) -> bool:
        """Whether a long wait has just been in vain. An owner that hangs must not slow every event."""
        mark = self._folder / "waited"
        return mark.exists() and mark.stat().st_mtime > time.time() - _REST_SECONDS

    def forget(self) -> None:
        _remove(self._folder)

    def forget_old_ones(self) -> None:
        for old in self._folder.parent.glob("*"):
            with suppress(FileNotFoundError):
                if old.stat().st_mtime < time.time() - _FORGET_SECONDS:
                    _remove(old)

    def _file(self, name: str) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        return self._folder / name


def _remove(path: Path) -> None:
    for file in path.glob("*"):
        file.unlink(missing_ok=True)
    with suppress(OSError):  # it is not there, or another hook has just written to it
        path.rmdir() if path.is_dir() else path.unlink()
