"""The vectors and payload indexes of memories and records. Only the user's own keys are filtered on without one."""

from itertools import chain

from moorings_core import schema
from moorings_core.store.base import IndexType, Layout

TYPE = "metadata.type"
TOPIC = "metadata.topic"
TAGS = "metadata.tags"
WORKSPACE = "metadata.workspace"
UPDATED_AT = "metadata.updated_at"
EXPIRES_AT = "metadata.expires_at"
HAPPENED_AT = "state.happened_at"
"""The order of a timeline: the event's time, or else when the memory was made."""
KEYS = "state.keys"
"""Lifecycle, scope, conversation, links and entities, as prefixed keywords. Each index slows a start."""
ANCHOR_KEYS = "state.anchor_keys"

MEMORY_LAYOUT = Layout(
    list(chain(*schema.MEMORY_KINDS.values())),
    {
        schema.KIND: "keyword",
        schema.REPO: "keyword",
        schema.RECORD_TYPE: "keyword",
        schema.RECORD_OF: "keyword",
        schema.EMBED_KEY: "keyword",
        "state.write": "keyword",
        TYPE: "keyword",
        TOPIC: "keyword",
        TAGS: "keyword",
        WORKSPACE: "keyword",
        KEYS: "keyword",
        ANCHOR_KEYS: "keyword",
        UPDATED_AT: "datetime",
        EXPIRES_AT: "datetime",
        HAPPENED_AT: "datetime",
    },
)

SERVER_INDEXES: dict[str, IndexType] = {
    "state.value.checkout": "keyword",
    "metadata.priority": "float",
    **{f"metadata.{key}": "keyword" for key in ("status", "source", "file", "applies_to", "branch", "author")},
}
"""Filters on these always come with a narrower one. Only a server's strict mode wants an index for them."""
