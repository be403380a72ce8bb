"""The operations by which a laptop uploads. Any role may call them, for a repo that it may read."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from indexer.index import CodeIndex
from indexer.indexing.uploaded import reason_to_refuse
from indexer.uploads.receiver import OpenUpload, Receiver, upload_id
from indexer.uploads.reuse import donors, find_content
from moorings_core import limits
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Caller, resolve
from moorings_core.serving.arguments import Arguments
from moorings_core.serving.tools import Reply, Service, Tool

_Path = Annotated[str, Field(max_length=limits.PATH_CHARACTERS)]
_Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{24}$")]
_Reason = Annotated[str, Field(max_length=200)]


class _FolderArguments(Arguments):
    machine: str = Field(max_length=255)
    root: _Path = Field(pattern=r"^(?:[A-Za-z]:)?[/\\]+[^/\\]")


class _OpenArguments(_FolderArguments):
    prefix: _Path = ""


class _RevisionArguments(Arguments):
    checkout: str = Field(max_length=64)
    revision: str = Field(max_length=64)


class _OfferArguments(_RevisionArguments):
    hashes: dict[_Path, _Hash] = Field({}, max_length=limits.UPLOAD_BATCH_FILES)


class _FilesArguments(_RevisionArguments):
    files: dict[_Path, str] = Field({}, max_length=limits.UPLOAD_BATCH_FILES)
    removed: list[_Path] = Field([], max_length=limits.BATCH)
    skipped: dict[_Path, _Reason] | None = Field(None, max_length=limits.BATCH)


def upload_service(index: CodeIndex) -> Service:
    receiver, registry = Receiver(index), index.engine.registry

    def resumed(arguments: _RevisionArguments, caller: Caller) -> OpenUpload | None:
        upload = receiver.resume(arguments.checkout, caller.principal.name)
        is_same = upload and upload.source.revision == arguments.revision
        return upload if upload and is_same and caller.principal.sees_checkout(upload.live.sync.checkout) else None

    def upload_open(arguments: _OpenArguments, caller: Caller) -> Reply:
        """Start or resume the upload of a folder of the caller's repo, and say what is indexed of it."""
        repo = resolve(registry, replace(caller, checkout=None)).repo if caller.repo else None
        if repo is None or not caller.principal.sees_repo(repo):
            raise MooringsError("An upload needs one repo that this token may read. MOORINGS_REPO names it.")
        if arguments.prefix and (not arguments.prefix.endswith("/") or reason_to_refuse(arguments.prefix + "file")):
            raise MooringsError("'prefix' must be a folder inside the repo, ending in a slash.")
        upload = receiver.open(caller.principal.name, repo, arguments.machine, arguments.root, arguments.prefix)
        return {"checkout": upload.live.sync.checkout.id, "revision": upload.source.revision, "hashes": upload.hashes()}

    def upload_offer(arguments: _OfferArguments, caller: Caller) -> Reply:
        """Index the offered files whose content is already here, and name the others."""
        _check(dict.fromkeys(arguments.hashes, 0))
        if (upload := resumed(arguments, caller)) is None:
            return {"reopen": True}
        checkout = upload.live.sync.checkout
        found = find_content(index, checkout, donors(index, checkout, caller.principal), arguments.hashes)
        if found:
            receiver.apply(upload, found)
        return {"missing": [path for path in arguments.hashes if path not in found]}

    def upload_files(arguments: _FilesArguments, caller: Caller) -> Reply:
        """Index these texts, remove these paths, and note what the laptop leaves out."""
        files = {path: text.encode(errors="replace") for path, text in arguments.files.items()}
        _check({path: len(data) for path, data in files.items()})
        if (upload := resumed(arguments, caller)) is None:
            return {"reopen": True}
        receiver.apply(upload, files, {path for path in arguments.removed if upload.source.stamp(path)} - files.keys())
        if arguments.skipped is not None and arguments.skipped != upload.source.skipped:
            upload.source.skipped = arguments.skipped
            upload.live.check()
        return {}

    def upload_remove(arguments: _FolderArguments, caller: Caller) -> Reply:
        """Remove what the caller has uploaded of a folder. Memories stay."""
        registry.reload()
        if checkout := registry.checkout(upload_id(caller.principal.name, arguments.machine, arguments.root)):
            receiver.remove(checkout)
        return {"removed": checkout is not None}

    handlers = (upload_open, upload_offer, upload_files, upload_remove)
    return Service([Tool(handler, "internal", "sets", "read") for handler in handlers], [receiver.job])


def _check(sizes: dict[str, int]) -> None:
    for path, size in sizes.items():
        if reason := reason_to_refuse(path, size):
            raise MooringsError(f"{path[:200]!r} cannot be uploaded: {reason}.")
