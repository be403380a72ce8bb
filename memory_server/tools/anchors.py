"""The unlisted tools by which a remote indexer and `moorings review --diff` ask for anchored memories."""

from typing import Annotated

from pydantic import Field

from memory_server.anchoring.branches import TouchedSymbol, touched
from memory_server.memories import Memories
from memory_server.source import LocalMemorySource
from memory_server.tools.arguments import Name, Names, RepoArguments
from moorings_core import limits
from moorings_core.serving.arguments import Arguments
from moorings_core.serving.memory_source import CodeRange
from moorings_core.serving.tools import Reply

_TOUCHED_SYMBOLS = 200_000


class _PlaceArguments(Arguments):
    checkout: Name
    path: Name
    start_line: int
    end_line: int


class _AnchoredArguments(Arguments):
    places: list[_PlaceArguments] = Field([], max_length=limits.BATCH)
    workspace: Names = []


_Symbols = Annotated[list[tuple[str, str, str, str]], Field(max_length=_TOUCHED_SYMBOLS)]


class _TouchedArguments(RepoArguments):
    before: _Symbols = Field([], description="Path from the top, symbol, parameters and fingerprint, on the base.")
    after: _Symbols = Field([], description="The same on the branch.")


def memory_anchored(arguments: _AnchoredArguments, memories: Memories) -> Reply:
    """The live memories that are anchored to these places, each with the index of the first."""
    ranges = [CodeRange(each.checkout, each.path, each.start_line, each.end_line) for each in arguments.places]
    found, warnings = LocalMemorySource(memories).anchored(memories.caller, ranges, arguments.workspace)
    return {"results": [{"place": each.range, **each.fields} for each in found], "warnings": warnings}


def memory_touched(arguments: _TouchedArguments, memories: Memories) -> Reply:
    """The live memories about the code that differs between a branch and its base."""
    before, after = (list(map(TouchedSymbol._make, side)) for side in (arguments.before, arguments.after))
    scope = memories.scope(arguments.repo)
    return {"results": memories.present.for_review(scope, touched(memories.anchors.live(scope), before, after))}
