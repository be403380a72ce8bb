"""Adding anchors to a memory service."""

import logging
from typing import Annotated

from pydantic import Field

from memory_server.anchoring.anchors import Anchors
from memory_server.anchoring.attaching import Attacher, Place
from memory_server.anchoring.review import Review, Touched
from memory_server.anchoring.watch import Watch
from memory_server.memories import Memories
from memory_server.tools.arguments import Name, RepoArguments
from moorings_core import limits
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Caller
from moorings_core.serving.arguments import Arguments
from moorings_core.serving.tools import Reply, Service, Tool

log = logging.getLogger(__name__)

_TOUCHED_SYMBOLS = 200_000


class PlaceArguments(Arguments):
    checkout: Name
    path: Name
    start_line: int
    end_line: int


class AnchoredArguments(Arguments):
    places: list[PlaceArguments] = Field([], max_length=limits.BATCH)


_Symbols = Annotated[list[tuple[str, str, str, str]], Field(max_length=_TOUCHED_SYMBOLS)]


class TouchedArguments(RepoArguments):
    before: _Symbols = Field([], description="Path from the top, symbol, parameters and fingerprint, on the base.")
    after: _Symbols = Field([], description="The same on the branch.")


def anchoring_service(memories: Memories, watch: Watch) -> Service:
    memories.anchoring = anchors = Anchors(memories.engine.registry, watch)
    attacher, review = Attacher(memories, anchors, watch), Review(memories, anchors)
    extensions = memories.extensions
    extensions.review_sections["anchors"] = review.flagged
    extensions.review_actions["confirm"] = lambda scope, chosen: review.confirm(scope, [each.id for each in chosen])
    extensions.status_sections["anchors"] = review.report

    def memory_anchored(arguments: AnchoredArguments, caller: Caller) -> Reply:
        """The live memories that are anchored to these places, each with the index of the first."""
        places = [Place(each.checkout, each.path, each.start_line, each.end_line) for each in arguments.places]
        return attacher.attached(places)

    def memory_touched(arguments: TouchedArguments, caller: Caller) -> Reply:
        """The live memories about the code that differs between a branch and its base."""
        before, after = (list(map(Touched._make, side)) for side in (arguments.before, arguments.after))
        return {"results": review.touched(memories.scope(caller, arguments.repo), before, after)}

    def close() -> None:
        try:
            watch.close()
        except MooringsError as error:
            log.info("the last moves of anchors were not saved: %s", error)

    tools = [Tool(memory_anchored, "internal", "reads"), Tool(memory_touched, "internal", "reads")]
    return Service(tools, [watch.job], close=close)
