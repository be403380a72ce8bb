"""A review as GitHub Actions' workflow commands, which annotate the lines of a pull request."""

from collections.abc import Iterator

from moorings.cli.common import Reply
from moorings.cli.memory_options import place_of

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotations(memories: list[Reply], prefix: str) -> Iterator[str]:
    """A warning for each anchor of high attention, and a notice for the others. `prefix` leads from the repo's top."""
    for memory in memories:
        for anchor in memory["anchors"]:
            is_high = anchor["status"] in ("changed", "missing") and anchor.get("attention", "high") == "high"
            properties = {
                "file": prefix + anchor.get("path", ""),
                "line": anchor.get("start_line"),
                "endLine": anchor.get("end_line"),
                "title": f"Memory {memory['id'][:8]}: {place_of(anchor)} is {anchor['status']}",
            }
            named = ",".join(
                f"{name}={str(value).translate(_IN_PROPERTY)}" for name, value in properties.items() if value
            )
            message = "\n\n".join(filter(None, [memory["information"], anchor.get("reason")]))
            yield f"::{'warning' if is_high else 'notice'} {named}::{message.translate(_IN_MESSAGE)}"
