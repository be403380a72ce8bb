"""The indexer's tools."""

import time
from functools import partial

from pydantic import Field

from indexer.arguments import CheckoutArguments
from indexer.file_view import FileArguments, file_view
from indexer.index import CodeIndex, no_project
from indexer.search.context import ContextSearch, ContextSearchArguments
from indexer.status import left_out, listed, status
from indexer.uploads.tools import upload_service
from moorings_core.errors import MooringsError
from moorings_core.repos.registry import Checkout
from moorings_core.repos.scope import Caller, resolve, visible_checkouts
from moorings_core.serving.tools import Reply, Service, Tool

_INSTRUCTIONS = (
    "Call context_search before you grep or read files: it returns the functions that answer, with what the team knows "
    "about them. Give it a question, a name, an exact string, or a whole issue, stack trace or compiler error. "
    'With match="literal" or "regex" it lists every matching line, in place of grep. The index keeps itself current.'
)
_WAIT_SECONDS = 20
"""Within what clients allow a call. A longer run goes on behind."""


class _IndexArguments(CheckoutArguments):
    rebuild: bool = Field(False, description="Index unchanged files again too. Memories are not touched.")
    wait: bool = Field(True, description=f"Wait up to {_WAIT_SECONDS} s for the keyword index.")


class _SkippedArguments(CheckoutArguments):
    offset: int = Field(0, ge=0)
    limit: int = Field(500, ge=1, le=10_000)


def indexer_service(index: CodeIndex, search: ContextSearch) -> Service:
    def context_search(arguments: ContextSearchArguments, caller: Caller) -> Reply:
        """Find the functions that answer a question, a name, an exact string, or a whole issue or stack trace.

        The leading hits come in full and weaker ones as signatures, with the team's memories. Also replaces grep.
        """
        return search.search(arguments, caller)

    def index_status(arguments: CheckoutArguments, caller: Caller) -> Reply:
        """What is indexed, the progress of indexing, and the files that were skipped and why."""
        scope = resolve(index.engine.registry, caller, arguments.repo)
        own = [scope.checkout] if scope.checkout else []
        reply = status(index, own if scope.repo else _listed_for(index, caller), caller)
        reply["warnings"] += index.engine.collection.differences(caller.choices)
        return reply

    def index_repo(arguments: _IndexArguments, caller: Caller) -> Reply:
        """Check a known repo against its files now. It is rarely needed: edits are indexed as they are saved."""
        _, checkouts = index.scope(caller, arguments.repo)
        lives = [live for checkout in checkouts if (live := index.live(checkout))]
        if not lives and not any(checkout.owner or checkout.id in index.standby for checkout in checkouts):
            raise MooringsError("That repo's files are not on this machine." if checkouts else no_project(caller))
        for live in lives:
            live.check(rebuild=arguments.rebuild)
        deadline = time.monotonic() + _WAIT_SECONDS * arguments.wait
        for live in lives:
            live.wait_for(partial(getattr, live, "ready"), deadline - time.monotonic())
        return status(index, checkouts, caller)

    def index_skipped(arguments: _SkippedArguments, caller: Caller) -> Reply:
        """Every path of one checkout that is skipped, ignored or unreadable, with the reason."""
        scope, checkouts = index.scope(caller, arguments.repo)
        if not scope.repo or not checkouts:
            raise MooringsError("Choose one repo." if checkouts else no_project(caller))
        warnings = index.settle(checkouts)
        if index.live(checkouts[0]) is None:
            warnings.append("Only the process that indexes this checkout knows what it has left out.")
        reasons = left_out(index, checkouts[0])
        results = listed(reasons, arguments.offset, arguments.limit)
        return {"results": results, "total": len(reasons), "warnings": warnings}

    def code_file(arguments: FileArguments, caller: Caller) -> Reply:
        """A file's lines and symbols as they are indexed, with credentials redacted."""
        return file_view(index, arguments, caller)

    tools = [
        Tool(context_search, "essential", "reads"),
        Tool(index_status, "essential", "reads"),
        Tool(index_repo, "standard", "sets"),
        Tool(index_skipped, "internal", "reads"),
        Tool(code_file, "internal", "reads"),
    ]
    uploads = upload_service(index)
    return Service([*tools, *uploads.tools], [*index.jobs, *uploads.jobs], _INSTRUCTIONS, close=index.close)


def _listed_for(index: CodeIndex, caller: Caller) -> list[Checkout]:
    """Laptops that share a token are not shown each other's uploads."""
    seen = visible_checkouts(index.engine.registry, caller.principal)
    return [each for each in seen if not each.owner or caller.principal.named or each.id == caller.checkout]
