import pytest

from moorings_core.errors import MooringsError
from moorings_core.git import normalise_remote
from tests.support import commit, git, make_repo, write


@pytest.mark.parametrize(
    "url",
    ["git@Example.com:team/shop.git", "https://me:secret@example.com/team/Shop/", "ssh://git@example.com:22/team/shop"],
)
def test_spellings_of_a_remote(url):
    assert normalise_remote(url) == "example.com/team/shop"


def test_a_repo_keeps_its_identity(engine, tmp_path):
    def repo_of(folder):
        engine.registry._identities._known.clear()
        return engine.registry.repo(engine.registry.add_checkout(folder).repo).id

    write(tmp_path / "shop", {"sub/a.py": ""})
    first = repo_of(tmp_path / "shop")
    root = make_repo(tmp_path / "shop", {})
    commit(root)
    assert repo_of(root) == first
    root = root.rename(tmp_path / "renamed")
    git(root, "worktree", "add", "-q", tmp_path / "tree")
    git(tmp_path, "clone", "-q", "--depth", "1", root.as_uri(), "shallow")
    assert {repo_of(each) for each in (root, root / "sub", tmp_path / "tree", tmp_path / "shallow")} == {first}
    git(root, "remote", "add", "origin", "git@example.com:team/shop.git")
    assert repo_of(root) == first
    git(tmp_path / "shallow", "remote", "set-url", "origin", "https://example.com/team/shop")
    assert repo_of(tmp_path / "shallow") == first

    git(tmp_path, "clone", "-q", root, "fork")
    git(tmp_path / "fork", "remote", "set-url", "origin", "https://example.com/rival/shop")
    assert len({first, repo_of(tmp_path / "fork"), repo_of(make_repo(tmp_path / "shop", {"b.py": ""}))}) == 3
    with pytest.raises(MooringsError, match=first):
        engine.registry.find("shop")
    assert engine.registry.find("https://example.com/team/shop.git").id == first
