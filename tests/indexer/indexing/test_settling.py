"""Whatever happens to the files, a settled index equals a fresh one. TEST_SEEDS runs more seeds."""

import os
import shutil
import zlib
from contextlib import suppress
from random import Random

import pytest

from moorings.host.assembly import Host
from moorings_core.store.base import scan
from moorings_core.store.filters import HasId
from tests.indexer.project import Project
from tests.support import commit, eventually, git, make_repo, write

SEEDS = range(int(os.environ.get("TEST_SEEDS", 2)))
FOLDERS = ["", "", "src/", "src/deep/", "src/deep/er/", "lib/", "lib/deep/", "a b/"]
NAMES = ["a.py", "b.py", "c.js", "notes.md", "x.log", "é.py", "deep"]
RULES = ["*.log", "*.py", "!a.py", "deep/", "deep", "/lib", "src/*", "!src/deep", "**/er/", "a b/"]


class World:
    """A checkout, and the things that people and their tools do to one."""

    def __init__(self, settings, folder, random):
        self.random, self.settings, self.outside = random, settings, folder / "outside"
        self.root = make_repo(folder / "repo", {f"{each}a.py": self.source() for each in FOLDERS})
        for branch in ("one", "two"):
            git(self.root, "branch", branch)
        self.start()

    def start(self):
        self.project = Project(Host(self.settings), self.root)
        self.project.host.start()
        self.project.search("anything")

    def source(self):
        numbers = self.random.sample(range(30), self.random.choice([0, 1, 2, 9]))
        return "".join(f"def job_{n}():\n    return {'1 + ' * self.random.choice([1, 70])}1\n\n" for n in numbers)

    def new_path(self):
        return self.random.choice(FOLDERS) + self.random.choice(NAMES)

    def existing(self, is_kind):
        paths = sorted(each for each in self.root.rglob("*") if ".git" not in each.parts and is_kind(each))
        return self.random.choice(paths or [self.root / "nothing"])

    def create(self):
        write(self.root, {self.new_path(): self.random.choice([self.source()] * 5 + [bytes(range(256))])})

    def edit(self):
        self.existing(os.path.isfile).write_text(self.source())

    def edit_keeping_size_and_time(self):
        file = self.existing(os.path.isfile)
        before = file.stat()
        file.write_bytes(file.read_bytes().replace(b"1", b"2", 1))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    def save_by_renaming(self):
        file = self.existing(os.path.isfile)
        file.with_name("draft.tmp").write_text(self.source())
        file.with_name("draft.tmp").replace(file)

    def rename_file(self):
        self.existing(os.path.isfile).replace(self.root / self.new_path())

    def rename_folder(self):
        self.existing(os.path.isdir).rename(self.root / self.random.choice(FOLDERS[2:]))

    def move_folder_out_or_in(self):
        if self.outside.exists():
            self.outside.rename(self.root / self.random.choice(FOLDERS[2:]))
        else:
            self.existing(os.path.isdir).rename(self.outside)

    def delete_file(self):
        self.existing(os.path.isfile).unlink()

    def delete_folder(self):
        shutil.rmtree(self.existing(os.path.isdir))

    def change_rules(self):
        file = self.random.choice(FOLDERS[:3]) + self.random.choice([".gitignore", ".mooringsignore"])
        write(self.root, {file: "\n".join(self.random.sample(RULES, self.random.randrange(3)))})

    def switch_branch(self):
        commit(self.root)
        git(self.root, "checkout", "-qf", self.random.choice(["main", "one", "two"]))

    def act(self, times):
        edits = [self.create, self.edit, self.edit_keeping_size_and_time, self.save_by_renaming, self.delete_file]
        others = [self.rename_file, self.rename_folder, self.move_folder_out_or_in, self.delete_folder]
        for action in self.random.choices([*edits * 2, *others, *[self.change_rules, self.switch_branch] * 2], k=times):
            print(action.__name__)
            with suppress(OSError):  # a file is in a folder's way, or there is nothing to act on
                action()

    def listed_by_git(self):
        def listed(*options):
            return set(git(self.root, "ls-files", "-z", *options).split("\0"))

        ours = listed("-coi", "--exclude-per-directory=.mooringsignore")
        paths = (self.root / path for path in listed("-co", "--exclude-standard") - ours)
        texts = (path for path in paths if path.is_file() and b"\0" not in path.read_bytes())
        return {path.relative_to(self.root).as_posix() for path in texts}


def vector_of(text):
    """Says which text it was made from, at any length."""
    return [1.0, zlib.crc32(text.encode()) % 1000 / 100]


def assert_settles(world):
    project = world.project
    fresh = project.fresh_points()
    with suppress(AssertionError):  # the comparison below says what differs
        eventually(lambda: project.points() == fresh, 20)
    assert project.points() == fresh
    assert project.files() == world.listed_by_git()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_settled_index_equals_a_fresh_one(seed, settings, tmp_path, monkeypatch):
    monkeypatch.setattr("moorings_core.embedding.load_model", lambda *_: lambda texts, _: list(map(vector_of, texts)))
    only_events = settings.model_copy(update={"moorings_rescan_seconds": 3600})
    random = Random(seed)
    world = World(only_events, tmp_path, random)
    try:
        for step in range(12):
            world.act(random.choice([1, 1, 2, 6]))
            if step % 5 == 4:  # with work under way, and more to catch up on
                world.project.host.close()
                world.act(4)
                world.start()
            assert_settles(world)

        engine, ids = world.project.embed().host.engine, [each.id for each in world.project.stored()]
        name = engine.embedder.model().vector
        for point in scan(engine.collection.code, HasId(ids), vectors=[name]):
            state = point.payload["state"]
            if "embed_key" in state:
                x, y = point.vectors[name]
                assert y / x == pytest.approx(vector_of(state.get("gist", point.payload["information"]))[1], rel=0.01)
    finally:
        world.project.host.close()
