"""Running git, and what it says about a folder."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path
from urllib.parse import unquote, urlsplit

from moorings_core.errors import UnavailableError

_TIMEOUT_SECONDS = 60
_SCP_LIKE = re.compile(r"(?:[^@/]+@)?(?P<host>[^:/\\]{2,}):(?!//)(?P<path>.+)")
_LOCATING_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
"""Set inside git's own hooks, they would point every call at one repository."""
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
_SAID_CHARACTERS = 400


class GitError(UnavailableError):
    """A git command failed."""


def git(folder: Path, *arguments: str, timeout: float = _TIMEOUT_SECONDS) -> str | None:
    """The command's output, or None if it fails or git is not installed."""
    program = shutil.which("git")
    if program is None:
        return None
    # A mounted checkout often has another owner. Trusting it is safe once it cannot name a program to run.
    command = [program, "-c", "safe.directory=*", "-c", "core.fsmonitor=false", "-C", str(folder), *arguments]
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, env=_environment(), timeout=timeout, check=False
    )
    return os.fsdecode(done.stdout).removesuffix("\n") if done.returncode == 0 else None


def run_git(folder: Path, *arguments: str, given: bytes = b"", timeout: float = _TIMEOUT_SECONDS) -> bytes:
    """A command that may use the user's configuration and credentials. It has no terminal, so nothing can prompt."""
    command, pipe = [shutil.which("git") or "git", "-C", str(folder), *arguments], subprocess.PIPE
    environment = _environment() | _NO_PROMPTS | {"LANGUAGE": "en"}
    try:
        process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, start_new_session=True
        )
    except OSError as error:
        raise GitError(f"git cannot be run: {error.strerror}.") from error
    with process:
        try:
            output, said = process.communicate(given, timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()  # with its ssh
            raise GitError(f"git got no answer within {timeout:g} s.") from None
    if process.returncode:
        words = without_credentials(" ".join(said.decode(errors="replace").split()))
        raise GitError(f"git says: {words[:_SAID_CHARACTERS]}")
    return output


def without_credentials(text: str) -> str:
    """With the user and password taken out of its URLs."""
    return re.sub(r"(?<=://)[^/\s]+@", "", text)


def _environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name not in _LOCATING_VARIABLES}
    return kept | {"GIT_NO_LAZY_FETCH": "1"}  # a partial clone would go to the network for what it lacks


def remote_of(folder: Path) -> str | None:
    """The URL of `origin`, else of the first remote."""
    lines = (git(folder, "config", "--get-regexp", r"^remote\..*\.url$") or "").splitlines()
    urls = {key: url for key, _, url in (line.partition(" ") for line in lines)}
    return urls.get("remote.origin.url") or next(iter(urls.values()), None)


def branch_of(folder: Path) -> str | None:
    """The branch that is checked out. With none, a name for this work tree. None outside git."""
    if branch := git(folder, "symbolic-ref", "--quiet", "--short", "HEAD"):
        return branch
    return f"(detached in {folder.name})" if git(folder, "rev-parse", "--git-dir") else None


def root_commits(folder: Path) -> list[str]:
    """Oldest first. A shallow clone has none: its first commits only look like roots."""
    if git(folder, "rev-parse", "--is-shallow-repository") != "false":
        return []
    return (git(folder, "rev-list", "--max-parents=0", "--reverse", "--branches", "HEAD", "--") or "").split()


def normalise_remote(url: str) -> str | None:
    """`git@Host:a/b.git` and `https://token@host/a/b/` both give `host/a/b`. None for a path on this machine."""
    if scp := _SCP_LIKE.fullmatch(url):
        host, path = scp["host"], scp["path"]
    elif "://" in url and not url.startswith("file:"):
        authority, _, path = url.partition("://")[2].partition("/")
        host = re.sub(r":\d*$", "", authority.rpartition("@")[2])
    else:
        return None
    return f"{host}/{path.strip('/').removesuffix('.git')}".lower()


def local_remote(url: str, folder: Path) -> Path:
    return (folder / (unquote(urlsplit(url).path) if url.startswith("file:") else url)).resolve()
