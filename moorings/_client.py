"""Calling the tools from a program."""

import threading
from pathlib import Path
from typing import Any, Self

from moorings.owner.address import existing_root
from moorings.owner.client import attach
from moorings.owner.connection import Connection


class Client:
    """The tools for one project, on the store that the environment names. Threads may share it."""

    def __init__(self, root: str | Path | None = None) -> None:
        """`root` is indexed and watched from the first call on. Default: the repo around the working directory."""
        self._root = existing_root(root)
        self._connection: Connection | None = None
        self._turn = threading.Lock()

    def call(self, tool: str, /, **arguments: Any) -> dict[str, Any]:
        """The tool's reply. Raises `MooringsError` if it refuses or cannot be reached."""
        with self._turn:
            connection, self._connection = self._connection or attach(self._root), None
            try:
                reply = connection.call(tool, **arguments)
            except BaseException:  # the owner may be gone, or its reply still to come
                connection.close()
                raise
            self._connection = connection
            return reply

    def close(self) -> None:
        with self._turn:
            if self._connection:
                self._connection.close()
                self._connection = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
