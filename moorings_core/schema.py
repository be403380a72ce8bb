"""The points of the collection. Every payload is `{"information": text, "metadata": {...}, "state": {...}}`."""

import hashlib
import uuid
from itertools import chain

from moorings_core.store.base import Layout
from moorings_core.store.filters import Eq, In

FORMAT_VERSION = 2
"""2 is format 1 with a journal, which an earlier release would not keep up. Only an embedded store has one."""
SERVER_FORMAT_VERSION = 1

KIND = "metadata.kind"
REPO = "metadata.repo"
CHECKOUT = "metadata.checkout"
PATH = "metadata.path"
LANGUAGE = "metadata.language"
FOLDER = "state.folder"
"""The folder that a file lies directly in."""
FILE = "state.file"
"""The id of the file point that a chunk belongs to."""
FILE_IN = "state.file_in"
"""The checkout, on file points alone. A search on this one condition is twice as fast as on kind and checkout."""
ROLE = "state.role"
"""On a file's own point `file`. On code that is not plain source, what it is for, such as `test`."""
EMBED_KEY = "state.embed_key"
"""A hash of the text that the point's dense vector is made from. Equal keys share a vector."""
RECORD_TYPE = "metadata.record"
RECORD_OF = "metadata.of"
"""What a record belongs to, such as a memory's id, so that they can be found and removed together."""

IS_FILE = Eq(KIND, "file")
IS_CODE = Eq(KIND, "code")
IS_MEMORY = Eq(KIND, "memory")
IS_RECORD = Eq(KIND, "record")

EVERY_REPO = "*"

# Separate sparse vectors, so that no kind of point skews another's term statistics.
FILE_TERMS = "file"
CHUNK_TERMS = "code"
MICRO_TERMS = "micro"
COMMIT_TERMS = "commit"
MEMORY_TERMS = "memory"

CODE_KINDS = {"file": [FILE_TERMS], "code": [CHUNK_TERMS, MICRO_TERMS], "commit": [COMMIT_TERMS]}
MEMORY_KINDS = {"memory": [MEMORY_TERMS], "record": []}
"""Every kind of point with its sparse vectors, by the shard that holds it. Opening a store adds a new vector."""
OF_CODE = In(KIND, list(CODE_KINDS))

# Prefixes that keep apart the fields within a file's or a unit's sparse vector. Its text has none.
NAME_FIELD = "n:"
"""The words of a unit's qualified name."""
PATH_FIELD = "p:"
DEFINES_FIELD = "d:"
"""The names that it defines, bare and as `Owner.name`, each as written and in lower case."""
REFERS_FIELD = "r:"
"""The names that it calls, whole, in lower case."""
IMPORTS_FIELD = "i:"
"""Each identifier in its imports, in lower case."""
FINGERPRINT_FIELD = "f:"
"""Its own fingerprint and its symbols'."""

CODE_LAYOUT = Layout(
    list(chain(*CODE_KINDS.values())),
    dict.fromkeys([KIND, REPO, CHECKOUT, LANGUAGE, FOLDER, FILE, FILE_IN, ROLE, EMBED_KEY], "keyword"),
)


def point_id(*key: str) -> str:
    """The same key gives the same id in every process."""
    return str(uuid.UUID(bytes=hashlib.blake2b("\0".join(key).encode(), digest_size=16).digest()))


def embed_key(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=10).hexdigest()


_ORDINAL_DIGITS = 8


def file_id(checkout: str, path: str) -> str:
    return file_of(point_id("file", checkout, path))


def chunk_id(file: str, ordinal: int) -> str:
    """A chunk's id is its file's with a number from 1, so a search learns the file without reading a payload."""
    return f"{file[:-_ORDINAL_DIGITS]}{ordinal:0{_ORDINAL_DIGITS}x}"


def file_of(chunk: str) -> str:
    return chunk[:-_ORDINAL_DIGITS] + "0" * _ORDINAL_DIGITS


def ordinal_of(chunk: str) -> int:
    return int(chunk[-_ORDINAL_DIGITS:], 16)
