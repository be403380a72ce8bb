"""A commit, as it is stored and shown."""

import posixpath
from typing import Any, NamedTuple

from moorings_core.store.base import Point
from moorings_core.text import clip

_SHOWN_PATHS, _SHOWN_CHARACTERS = 12, 1_200


class Commit(NamedTuple):
    """A commit's message and the paths that it changed, from the repo's top."""

    commit: str
    date: str
    author: str
    message: str
    paths: list[str]

    @classmethod
    def of(cls, point: Point) -> "Commit":
        about = point.payload["metadata"]
        return cls(about["commit"], about["date"], about["author"], point.payload["information"], about["paths"])

    def brief(self) -> dict[str, Any]:
        return {
            "commit": self.commit,
            "date": self.date,
            "author": self.author,
            "subject": self.message.partition("\n")[0],
        }

    def shown(self, prefix: str) -> dict[str, Any]:
        """With paths from the root of a checkout that has this prefix."""
        paths = [posixpath.relpath(f"/{path}", f"/{prefix}") for path in self.paths[:_SHOWN_PATHS]]
        more = {"more_paths": len(self.paths) - len(paths)} if len(self.paths) > len(paths) else {}
        return {
            "source": "commit",
            **self.brief(),
            "message": clip(self.message, _SHOWN_CHARACTERS),
            "paths": paths,
            **more,
        }
