"""The vectors and payload indexes of memories and records. Every field that is filtered on is listed here."""

from moorings_core import schema
from moorings_core.store.base import Layout

MEMORY_LAYOUT = Layout(
    [schema.MEMORY_TERMS],
    {
        schema.KIND: "keyword",
        schema.REPO: "keyword",
        schema.RECORD_TYPE: "keyword",
        schema.RECORD_OF: "keyword",
        schema.EMBED_KEY: "keyword",
        "state.write": "keyword",
    },
)
