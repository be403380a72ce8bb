"""Keeping the team's indexer current with one checkout on this machine. indexer/uploads is the other side."""

import time
from pathlib import Path

from moorings.host.upload_choice import UploadChoice
from moorings.host.upload_files import LocalFiles
from moorings_core import limits
from moorings_core.background import Job
from moorings_core.errors import UnavailableError
from moorings_core.serving.team_client import Sender, TeamClient
from moorings_core.serving.tools import Reply
from moorings_core.settings import Settings

_CALL_SECONDS = 5.0
"""The server is called this often without an edit too, so that its restart is noticed."""
_SETTLE_SECONDS = 0.05
"""A save is often several events."""
_BATCH_BYTES = 256 * 1024
"""The server indexes a batch before it answers, and an edit waits for that."""
_REST_FACTOR = 20
"""Periodic listings take at most a twentieth of the time."""
_WAIT_SECONDS = 3.0
"""How long a call waits for edits to arrive."""


class _OutOfStepError(Exception):
    """The server has restarted or lost something, and has to be asked what it has."""


class Uploader:
    """Sends a checkout's hashes, and then the content that the server lacks, as files change."""

    def __init__(self, client: TeamClient, settings: Settings, root: Path, folder: Reply, sender: Sender) -> None:
        """`folder` is how the server knows it: machine, root and prefix."""
        self.root = root
        self.job = Job(f"uploading {root}", self._work, min(_CALL_SECONDS, settings.moorings_rescan_seconds))
        self._choice = UploadChoice(settings, root)
        self.checkout, hashed = self._choice.load()
        """Its id on the server. None until that has had all of it, as anchors would otherwise seem to be missing."""
        self._files = LocalFiles(root, settings.moorings_home, hashed, self._wake)
        self._client, self._folder, self._sender = client, folder, sender
        self._rescan_seconds, self._list_at = settings.moorings_rescan_seconds, 0.0
        self._session: Reply = {}
        self._remote: dict[str, str] = {}
        """By path, the hashes that the server has."""
        self._skipped: dict[str, str] | None = None
        self._edited: set[str] = set()
        self._busy, self._saved, self._was_away = True, False, False
        self._left = self._sent = self._sent_bytes = self._reused = 0

    @property
    def is_current(self) -> bool:
        return not self._files.is_behind and not self._busy and not self.job.error

    def progress(self) -> Reply:
        """The counts of what was sent and reused are since this process started."""
        total = len(self._files.hashed)
        state = "failed" if self.job.error else "current" if self.is_current else "uploading"
        counts = {"sent": self._sent, "sent_bytes": self._sent_bytes, "reused": self._reused}
        failure = {"error": self.job.error} if self.job.error else {}
        return {"state": state, "done": max(total - self._left, 0), "total": total} | counts | failure

    def check(self) -> None:
        """Compare every file with the server now."""
        self._files.must_list, self.job.error = True, None
        self._wake()

    def settle(self, sender: Sender) -> list[str]:
        """Wait a moment for edits to arrive, and return a warning if some have not."""
        if sender.repo != self._sender.repo:
            self._sender, self._session = sender, {}
            self.check()
        if self.job.error and self._was_away:  # the server may be back, since a client is about to call it
            self.job.error = None
            self._wake()
        self.job.wait_for(lambda: self.is_current or self._left > 4 * limits.UPLOAD_BATCH_FILES, _WAIT_SECONDS)
        effect = "results may be out of date" if self.checkout else "results are from the team's checkout"
        if self.job.error:
            return [f"Uploading has failed and is tried again, so {effect}: {self.job.error}"]
        if self.is_current:
            return []
        return [f"Uploading is under way ({{done}} of {{total}} files), so {effect}.".format(**self.progress())]

    def stop(self) -> None:
        self.job.stop()
        self._files.source.close()

    def _wake(self) -> None:
        self._busy = True
        self.job.wake()

    def _work(self) -> bool:
        if not self._choice.is_made():  # withdrawn through another owner process
            return False
        if self._files.is_behind:
            self._busy = True
            time.sleep(_SETTLE_SECONDS)
        self._was_away = False
        self._look()
        try:
            more = self._step()
        except _OutOfStepError:
            self._session, more = {}, True
        except UnavailableError:
            self._was_away = True
            raise
        self._busy = more
        return more or self._files.is_behind

    def _look(self) -> None:
        started, files = time.monotonic(), self._files
        files.must_list |= started >= self._list_at or bool(files.source.watch_problem)
        is_full = files.must_list
        self._edited |= files.update()
        if is_full:
            self._list_at = started + max(self._rescan_seconds, min(_REST_FACTOR * (time.monotonic() - started), 600))

    def _step(self) -> bool:
        """Send one batch. Removals go last, so that code which has moved is never in neither place."""
        if not self._session:
            self._open()
        due = [path for path, (_, digest) in self._files.hashed.items() if self._remote.get(path) != digest]
        self._left = len(due)
        self._edited.intersection_update(due)
        if due:
            self._busy = True
            self._send(self._batch(sorted(self._edited) or due))
            return True
        gone = [path for path in self._remote.keys() - self._files.hashed.keys() if self._files.is_gone(path)]
        skipped = self._files.skipped()
        if gone or skipped != self._skipped:
            self._busy = True
            self._call("upload_files", removed=gone[: limits.BATCH], skipped=skipped)
            self._skipped = skipped
            for path in gone[: limits.BATCH]:
                del self._remote[path]
            return True
        self._call("upload_offer")
        if not self._saved and self._choice.is_made():
            self.checkout = self._session["checkout"]
            self._choice.save(self.checkout, self._files.hashed)
            self._saved = True
        return False

    def _open(self) -> None:
        self._busy = True
        opened = self._client.call("upload_open", self._folder, self._sender)
        self._remote, self._skipped, self._saved = opened.get("hashes", {}), None, False
        self._session = {"checkout": opened["checkout"], "revision": opened["revision"]}
        if self.checkout and (not self._remote or self.checkout != opened["checkout"]):
            self.checkout = None
            self._choice.save(None, self._files.hashed)

    def _batch(self, paths: list[str]) -> dict[str, str]:
        batch, size = dict[str, str](), 0
        for path in paths[: limits.UPLOAD_BATCH_FILES]:
            stamp, digest = self._files.hashed[path]
            if (size := size + int(stamp.partition(" ")[0])) > _BATCH_BYTES and batch:
                break
            batch[path] = digest
        return batch

    def _send(self, hashes: dict[str, str]) -> None:
        """Until an answer comes, the server may have either version."""
        self._remote |= dict.fromkeys(hashes, "unknown")
        missing = hashes.keys() & self._call("upload_offer", hashes=hashes).get("missing", [])
        self._remote |= {path: digest for path, digest in hashes.items() if path not in missing}
        self._reused += len(hashes) - len(missing)
        if texts := {path: text for path in missing if (text := self._files.read(path)) is not None}:
            self._call("upload_files", files=texts)
            self._remote |= {path: self._files.hashed[path][1] for path in texts}
            self._sent += len(texts)
            self._sent_bytes += sum(len(text.encode()) for text in texts.values())

    def _call(self, tool: str, **arguments: object) -> Reply:
        if not (session := self._session) or (reply := self._client.call(tool, session | arguments, self._sender)).get(
            "reopen"
        ):
            raise _OutOfStepError
        return reply
