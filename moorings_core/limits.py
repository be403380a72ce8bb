"""The stated limits. Input past one is refused before any work is done on it."""

QUERY_CHARACTERS = 32_000
MEMORY_QUERY_CHARACTERS = 4_000
"""Memories are searched by this much of the start of a longer query."""
NAME_CHARACTERS = 4_000
PHRASINGS = 10
MEMORY_BYTES = 32 * 1024
METADATA_BYTES = 16 * 1024
METADATA_DEPTH = 8
BATCH = 1_000
RESULTS = 100
SOURCE_FILE_BYTES = 2 * 1024 * 1024
NOTEBOOK_BYTES = 32 * 1024 * 1024
"""With its outputs, which are not indexed."""
REQUEST_BYTES = 64 * 1024 * 1024
"""Room for a full batch of the largest memories."""
UPLOADED_FILES = 100_000
UPLOADED_BYTES = 1024 * 1024 * 1024
"""Both are for one checkout."""
UPLOADS_PER_TOKEN = 200
UPLOAD_BATCH_FILES = 64
"""A batch is indexed before it is answered, and an edit waits for one batch at most."""
PATH_CHARACTERS = 1_024
