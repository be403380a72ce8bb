"""Exchanging memories between machines: through PostgreSQL, a shared folder, a bucket or a repo's git remote."""

OWNER_WITHOUT_SYNC = (
    "Sync is off: the process that owns the store was started without MOORINGS_SYNC_URL. Set it wherever Moorings is "
    "started, editors included, then run `moorings stop`."
)
SYNC_IS_OFF = (
    "Sync is off. Run `moorings share` in a repo, or set MOORINGS_SYNC_URL wherever Moorings is started and run "
    "`moorings stop`."
)
