"""The checkouts that this machine uploads to the team's indexer."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from moorings.host.upload_choice import UploadChoice
from moorings_core.errors import MooringsError, UnavailableError
from moorings_core.repos.identity import machine_name
from moorings_core.serving.team_client import Sender, TeamClient
from moorings_core.serving.tools import Reply
from moorings_core.settings import Settings

if TYPE_CHECKING:
    from moorings.host.uploader import Uploader


class Uploads:
    """Starts a chosen folder's upload when a client first works in it, so that one which nobody uses can expire."""

    def __init__(self, client: TeamClient, settings: Settings) -> None:
        self._client = client
        self._settings = settings
        self._lock = threading.RLock()
        self._running: dict[Path, Uploader] = {}

    def of(self, root: Path, top: Path, sender: Sender) -> "Uploader | None":
        """The upload of this folder, or else of the repo around it."""
        with self._lock:
            for folder in dict.fromkeys([root, top]):
                if not UploadChoice(self._settings, folder).is_made():
                    self._stop(folder)
                    continue
                if folder not in self._running:
                    from moorings.host.uploader import Uploader  # it loads the parsers, which other clients never need

                    described = self._described(folder, top)
                    self._running[folder] = Uploader(self._client, self._settings, folder, described, sender)
                    self._running[folder].job.start()
                return self._running[folder]
        return None

    def enable(self, root: Path, top: Path, sender: Sender) -> None:
        """The choice is kept only if the server accepts the folder."""
        if not (choice := UploadChoice(self._settings, root)).is_made():
            self._client.call("upload_open", self._described(root, top), sender)
            choice.save(None, {})

    def disable(self, root: Path, sender: Sender) -> Reply:
        """Stop sending, whether or not the server can be told to remove its copy."""
        with self._lock:
            self._stop(root)
            UploadChoice(self._settings, root).withdraw()
        try:
            return self._client.call("upload_remove", self._described(root, root), sender)
        except UnavailableError as error:
            advice = "Run this again to remove the server's copy, or let it expire."
            raise MooringsError(f"Nothing more is uploaded. {error} {advice}") from error

    def close(self) -> None:
        with self._lock:
            for root in list(self._running):
                self._stop(root)

    def _stop(self, root: Path) -> None:
        if uploader := self._running.pop(root, None):
            uploader.stop()

    def _described(self, root: Path, top: Path) -> Reply:
        prefix = "".join(f"{part}/" for part in root.relative_to(top).parts)
        return {"machine": machine_name(self._settings), "root": str(root)} | ({"prefix": prefix} if prefix else {})
