"""Reads a shard in a process of its own, because the engine may crash or hang on a damaged one."""

import logging
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Literal, NamedTuple

import orjson

from moorings_core.errors import MooringsError, UnavailableError
from moorings_core.store.base import Layout, Point, Query, Sparse, scan
from moorings_core.store.edge import EdgeStore
from moorings_core.store.filters import AllOf
from moorings_core.store.journal import decode_point, encode_point

log = logging.getLogger(__name__)

Wanted = Literal["nothing", "payloads", "points"]
_SECONDS, _BYTES_PER_SECOND = 20, 10 << 20
"""Many times what a sound shard needs."""
_STARTED = b"started\n"


class Probe(NamedTuple):
    """What could be read of a shard."""

    whole: bool
    """The engine read all of it, and dropped no segment as it loaded."""
    dense: dict[str, int]
    points: Iterator[Point]


@contextmanager
def probe(folder: Path, wanted: Wanted) -> Iterator[Probe]:
    """Loading changes a shard, so give it a copy of one that may have to be kept."""
    segments = set(folder.glob("segments/*"))
    seconds = _SECONDS + sum(file.stat().st_size for file in folder.rglob("*")) / _BYTES_PER_SECOND
    with tempfile.TemporaryFile(dir=folder.parent) as output:
        command = [sys.executable, "-P", "-m", __name__, str(folder), wanted]
        try:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE, timeout=seconds, check=False
            )
            problem = done.returncode and f"status {done.returncode}. {done.stderr[-500:].decode(errors='replace')}"
        except subprocess.TimeoutExpired:
            problem = "the engine hangs"
        output.seek(0)
        if output.readline() != _STARTED:
            raise UnavailableError(f"The store in {folder.parent} could not be checked: {problem}")
        if problem:
            log.warning("%s cannot be read: %s", folder, problem)
        whole = not problem and all(segment.exists() for segment in segments)
        yield Probe(whole, orjson.loads(output.readline() or b"{}"), _points(output))


def _points(lines: IO[bytes]) -> Iterator[Point]:
    return (decode_point(line) for line in lines if line.endswith(b"\n"))


def _read(folder: Path, wanted: str, output: IO[bytes]) -> None:
    output.write(_STARTED)
    output.flush()
    sparse = list(orjson.loads((folder / "edge_config.json").read_bytes())["sparse_vectors"])
    store = EdgeStore(folder, Layout(sparse, {}))
    dense = store.dense_vectors()
    output.write(orjson.dumps(dense) + b"\n")
    for point in scan(store, AllOf(), vectors=[*sparse, *dense] if wanted == "points" else ()):
        if wanted != "nothing":
            output.write(encode_point(point) + b"\n")
    output.flush()
    store.search([Query(name, Sparse([1], [1.0]), AllOf(), 1) for name in sparse])
    store.search([Query(name, [1.0] * size, AllOf(), 1) for name, size in dense.items()])
    store.flush()


if __name__ == "__main__":
    try:
        _read(Path(sys.argv[1]), sys.argv[2], sys.stdout.buffer)
    except MooringsError as error:
        sys.exit(str(error))
