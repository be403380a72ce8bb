"""Reading requests, one a line, without holding more than the limit in memory."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from moorings_core import limits

TOO_LONG = f"A request is limited to {limits.REQUEST_BYTES >> 20} MB."
_KEPT_BYTES = 512
_SKIP_BYTES = 1024 * 1024


class Readable(Protocol):
    """A stream of lines."""

    def readline(self, size: int, /) -> bytes: ...


class Overlong(NamedTuple):
    """The two ends of a line that was passed over."""

    head: bytes
    tail: bytes


def request_lines(stream: Readable) -> Iterator[bytes | Overlong]:
    while line := stream.readline(limits.REQUEST_BYTES):
        if line.endswith(b"\n") or len(line) < limits.REQUEST_BYTES:
            yield line
            continue
        head, line = line[:_KEPT_BYTES], line[-_KEPT_BYTES:]
        while not line.endswith(b"\n") and (more := stream.readline(_SKIP_BYTES)):
            line = (line + more)[-_KEPT_BYTES:]
        yield Overlong(head, line)
