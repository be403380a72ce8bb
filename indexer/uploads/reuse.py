"""Finding offered content among what the indexer already has, and that the caller may read."""

from collections.abc import Mapping
from contextlib import suppress

from indexer.index import CodeIndex
from indexer.indexing.points import content_hash
from indexer.parsing.embedded import source_text
from moorings_core.catalog import FileEntry
from moorings_core.languages import size_limit
from moorings_core.repos.registry import Checkout
from moorings_core.repos.scope import Principal


def donors(index: CodeIndex, checkout: Checkout, principal: Principal) -> list[Checkout]:
    """The server's own checkouts of the repo, then the owner's uploads: with a shared token, those of one laptop."""
    registry = index.engine.registry
    served = [each for each in registry.checkouts(registry.repo(checkout.repo)) if each.owner is None]
    uploaded = [each for each in registry.checkouts() if each.owner]
    own = [each for each in uploaded if principal.named or each.machine == checkout.machine]
    return [each for each in (*served, *own) if principal.sees_checkout(each)]


def find_content(
    index: CodeIndex, checkout: Checkout, among: list[Checkout], hashes: Mapping[str, str]
) -> dict[str, bytes]:
    """By path, the content that one of these checkouts has indexed, at the same place or under the same hash."""
    found: dict[str, bytes] = {}
    for donor in among:
        if not (wanted := {path: digest for path, digest in hashes.items() if path not in found}):
            break
        index.settle([donor])
        catalog, digests = index.catalog(donor), set(wanted.values())
        by_hash = {entry.hash: entry for entry in catalog.entries() if entry.hash in digests}
        for path, digest in wanted.items():
            # A file on the server's disk is hashed as it is there, with its own line ends and its credentials.
            entry = by_hash.get(digest) or catalog.by_path.get((checkout.prefix + path).removeprefix(donor.prefix))
            if entry and (data := content_of(index, donor, entry, digest)) is not None:
                found[path] = data
    return found


def content_of(index: CodeIndex, checkout: Checkout, entry: FileEntry, digest: str) -> bytes | None:
    """A file's indexed text, if it has this hash. Without the disk, it lacks the spaces on some blank lines."""
    if checkout.owner is None and (live := index.live(checkout)) and live.source.file(entry.path).files:
        with suppress(OSError):
            text = source_text(entry.path, live.source.read(entry.path, size_limit(entry.path)))
            if text is not None and content_hash(data := text.encode(errors="replace")) == digest:
                return data
    return next((data for _, data in index.texts.read([entry]) if content_hash(data) == digest), None)
