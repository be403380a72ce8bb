"""Sharing memories between machines through a log in PostgreSQL."""

OWNER_WITHOUT_SYNC = (
    "Sync is off: the process that owns the store was started without MOORINGS_SYNC_URL. Set it wherever Moorings is "
    "started, editors included, then run `moorings stop`."
)
