"""Times are stored as ISO 8601 in UTC, at a fixed width so that their text sorts as they do."""

from datetime import UTC, datetime


def iso(moment: datetime) -> str:
    """A time without a zone is taken as UTC."""
    aware = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return aware.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def utc_now() -> datetime:
    return datetime.now(UTC)


def now() -> str:
    return iso(utc_now())
