"""What only the command line may ask of the owner."""

from dataclasses import asdict
from pathlib import Path

from indexer.index import CodeIndex
from memory_server.storage.repository import Repository
from moorings_core import schema
from moorings_core.engine import Engine
from moorings_core.errors import MooringsError
from moorings_core.repos.registry import Repo
from moorings_core.repos.scope import Caller, resolve, visible_checkouts, visible_repos
from moorings_core.serving.arguments import Arguments
from moorings_core.serving.tools import Reply, Service, Tool


class _RepoMergeArguments(Arguments):
    source: str
    target: str


class _ForgetArguments(Arguments):
    repo: str


class _RepoListArguments(Arguments):
    count: bool = True
    """Counting takes longer the more memories there are."""


def admin_service(engine: Engine, index: CodeIndex | None) -> Service:
    registry = engine.registry

    def code_index() -> CodeIndex:
        if index is None:
            raise MooringsError("This store is served with `--only memory`, so it has no indexer.")
        return index

    def one_repo(text: str, caller: Caller) -> Repo:
        repo = resolve(registry, caller, text).repo
        if repo is None:
            raise MooringsError("Name one repo. `moorings repo list` shows them.")
        return repo

    def index_root(arguments: Arguments, caller: Caller) -> Reply:
        """Take the caller's model and chunk settings for the collection, and check its root."""
        engine.collection.configure(caller.choices)
        code_index().add_root(caller.root or Path.home(), caller.repo)
        return {}

    def repo_list(arguments: _RepoListArguments, caller: Caller) -> Reply:
        """Every repo, with its checkouts and how many memories it has."""
        counts = (
            Repository(engine).seen_by(caller.principal).facet(schema.REPO, schema.IS_MEMORY) if arguments.count else {}
        )
        described = [
            asdict(repo)
            | {"memories": sum(counts.get(each, 0) for each in repo.ids)}
            | {"checkouts": [asdict(checkout) for checkout in visible_checkouts(registry, caller.principal, repo)]}
            for repo in visible_repos(registry, caller.principal)
        ]
        return {"results": described, "shared_memories": counts.get(schema.EVERY_REPO, 0)}

    def repo_merge(arguments: _RepoMergeArguments, caller: Caller) -> Reply:
        """Make two repos one."""
        return asdict(registry.merge(one_repo(arguments.source, caller), one_repo(arguments.target, caller)))

    def repo_forget(arguments: _ForgetArguments, caller: Caller) -> Reply:
        """Remove the code of one checkout, given by path or id, or of all of a repo's."""
        known = registry.checkouts()
        checkouts = [
            c for c in known if arguments.repo == c.id or (arguments.repo, registry.machine) == (c.root, c.machine)
        ]
        if not checkouts and Path(arguments.repo).is_absolute():
            raise MooringsError(f"{arguments.repo} is not indexed. `moorings repo list` shows what is.")
        checkouts = checkouts or registry.checkouts(one_repo(arguments.repo, caller))
        for checkout in checkouts:
            code_index().forget(checkout)
        return {"results": [checkout.root for checkout in checkouts]}

    def store_check(arguments: Arguments, caller: Caller) -> Reply:
        """Compare the embedded memories with their journal, and mend either."""
        engine.collection.mend(thorough=True)
        return {"warnings": engine.collection.kept_notices()}

    return Service(
        [
            Tool(store_check, "local", "sets"),
            Tool(index_root, "local", "sets"),
            Tool(repo_list, "internal", "reads"),
            Tool(repo_merge, "local", "sets"),
            Tool(repo_forget, "local", "destroys"),
        ]
    )
