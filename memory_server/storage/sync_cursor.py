"""How far this store has read the log. It is kept in the store, so that an emptied one starts from the beginning."""

from typing import NamedTuple

from moorings_core.records import Records

_RECORD = ("cursor", "sync")


class SyncCursor(NamedTuple):
    """A position in the change log."""

    position: int = 0
    token: str = ""
    """That row's random token. Another database, or one put back to an earlier day, has a different one there."""
    types: str = ""
    """The pull filter that it was read with."""


def read_cursor(records: Records) -> SyncCursor:
    return SyncCursor(**records.get(*_RECORD) or {})


def save_cursor(records: Records, cursor: SyncCursor) -> None:
    records.put(*_RECORD, cursor._asdict())


def forget_cursor(records: Records) -> None:
    records.delete(*_RECORD)
