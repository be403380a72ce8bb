"""A ref on a git remote as the place where machines meet. No work tree, index or branch is touched."""

import hashlib
import io
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from memory_server.sync.files import Listing, OvertakenError
from memory_server.sync.sealing import MOST_FILE_BYTES
from moorings_core.git import GitError, git, run_git

REF = "refs/moorings/memories"
_FOLDER = "memories/"
_LEAST_COMMITS, _FILES_PER_COMMIT = 50, 10
"""The ref's history is cut off at this many commits plus one for so many files. Everyone then fetches it anew."""
_FETCH = ("--no-tags", "--no-prune", "--no-filter", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")
_PUSH = ("--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
_TRANSFER_SECONDS = 300
_LOOK_SECONDS = 30


class RefusedError(GitError):
    """The remote can be read, but did not take a push."""


def remote_tip(folder: Path, remote: str, seconds: float = _LOOK_SECONDS) -> str | None:
    """The commit that the remote's ref is at."""
    lines = run_git(folder, "ls-remote", "--", remote, REF, timeout=seconds).decode(errors="replace").splitlines()
    return next((commit for commit, _, name in (line.partition("\t") for line in lines) if name == REF), None)


class GitRef:
    """The files in the commit that the remote's ref is at. Its objects are kept in the user's own clone."""

    def __init__(self, folder: Path, remote: str, machine: str) -> None:
        self._folder, self._remote = folder, remote
        own = hashlib.blake2b(f"{machine}\0{remote}".encode(), digest_size=6).hexdigest()
        self._local = f"refs/moorings/fetched/{own}"
        """Keeps the objects from git's garbage collection, and tells the remote which we have."""
        self._tip: str | None = None
        self._blobs: dict[str, str] = {}
        self._is_ours = True
        """False if someone has pointed the ref at other files, which are then not carried on."""

    def changes(self, known: Collection[str]) -> Listing:
        tip = remote_tip(self._folder, self._remote)
        if tip and tip != self._tip:
            self._git("fetch", "--quiet", *_FETCH, "--refmap=", "--", self._remote, f"+{REF}:{self._local}")
            tip = self._git("rev-parse", "--verify", f"{self._local}^{{commit}}").decode().strip()
        if known and tip == self._tip:
            return Listing(())
        before = (
            self._tip if known and tip and self._tip and git(self._folder, "cat-file", "-e", self._tip) == "" else None
        )
        changed = self._difference(before, tip) if tip else {}
        if before is None:
            self._blobs, self._is_ours, changed = {}, True, dict.fromkeys(known) | changed
        self._is_ours &= all(name.startswith(_FOLDER) for name in changed)
        self._tip = tip
        self._apply(changed)
        return Listing(
            [name for name in changed if name in self._blobs], [name for name in changed if not changed[name]]
        )

    def read(self, names: Collection[str]) -> Iterator[tuple[str, bytes]]:
        blobs = "".join(f"{self._blobs[name]}\n" for name in names).encode()
        sizes = self._git("cat-file", "--batch-check=%(objectsize)", given=blobs).split(b"\n")
        fitting = {
            name: int(size)
            for name, size in zip(names, sizes, strict=False)
            if size.isdigit() and int(size) <= MOST_FILE_BYTES
        }
        wanted = "".join(f"{self._blobs[name]}\n" for name in fitting).encode()
        contents = io.BytesIO(self._git("cat-file", "--batch", given=wanted))
        for name in names:
            yield name, contents.read(fitting[name] + 1)[:-1] if name in fitting and contents.readline() else b""

    def write(self, new: Mapping[str, bytes], replaced: Collection[str], *, erasing: bool) -> None:
        """A remote that forbids rewriting the ref still gets the change, on top of its history."""
        if self._tip and (erasing or not self._is_ours or self._is_long(self._tip)):
            try:
                return self._push(new, replaced, parent=None)
            except RefusedError:
                pass
        return self._push(new, replaced, self._tip)

    def _is_long(self, tip: str) -> bool:
        return int(self._git("rev-list", "--count", tip)) >= _LEAST_COMMITS + len(self._blobs) // _FILES_PER_COMMIT

    def _push(self, new: Mapping[str, bytes], replaced: Collection[str], parent: str | None) -> None:
        commit = self._commit(new, replaced, parent)
        lease, unmirrored = f"--force-with-lease={REF}:{self._tip or ''}", f"remote.{self._remote}.mirror=false"
        try:
            self._git("-c", unmirrored, "push", "--quiet", *_PUSH, lease, "--", self._remote, f"{commit}:{REF}")
        except GitError as error:
            if remote_tip(self._folder, self._remote) != self._tip or "cannot lock ref" in str(error):
                raise OvertakenError(f"Others kept pushing to {self._remote} at the same moment.") from error
            raise RefusedError(str(error)) from error
        self._git("update-ref", self._local, commit)
        self._apply(self._difference(self._tip, commit))
        self._tip, self._is_ours = commit, self._is_ours or parent is None

    def _commit(self, new: Mapping[str, bytes], replaced: Collection[str], parent: str | None) -> str:
        who = git(self._folder, "var", "GIT_COMMITTER_IDENT") or "Moorings <> 0 +0000"
        lines = [f"commit {self._local}-new", "mark :1", f"committer {who}", "data <<END\nShare memories\nEND"]
        if parent:
            lines += [f"from {parent}", *(f"D {name}" for name in replaced)]
        else:
            kept = self._blobs.keys() - replaced
            lines += [f"M 100644 {self._blobs[name]} {name}" for name in kept if name.isprintable()]
        files = (b"M 100644 inline %s\ndata %d\n%s\n" % (name.encode(), len(data), data) for name, data in new.items())
        # The last command leaves the branch without a commit, so that no ref is made of it.
        end = f"\nget-mark :1\nreset {self._local}-new\n\n".encode()
        stream = b"".join(["\n".join([*lines, ""]).encode(errors="surrogateescape"), *files, end])
        return self._git("fast-import", "--quiet", given=stream).decode().strip()

    def _difference(self, before: str | None, after: str) -> dict[str, str | None]:
        """Each name that differs, with its blob if it is now a file."""
        start = before or self._git("hash-object", "-t", "tree", "--stdin").decode().strip()
        fields = self._git("diff-tree", "-r", "-z", "--no-renames", start, after).decode(errors="replace").split("\0")
        changes = zip(map(str.split, fields[::2]), fields[1::2], strict=False)
        return {name: blob if mode == "100644" else None for (_, mode, _, blob, _), name in changes}

    def _apply(self, changed: Mapping[str, str | None]) -> None:
        for name, blob in changed.items():
            if blob and name.startswith(_FOLDER):
                self._blobs[name] = blob
            else:
                self._blobs.pop(name, None)

    def _git(self, *arguments: str, given: bytes = b"") -> bytes:
        return run_git(self._folder, *arguments, given=given, timeout=_TRANSFER_SECONDS)
