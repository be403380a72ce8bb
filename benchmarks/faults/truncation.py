"""Every language's fixture, and real files, cut off at many places as by a save in mid-edit, under one owner."""

import random
import time
from argparse import Namespace
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.faults.rig import Result, installed, settle
from moorings.owner.client import attach
from moorings_core.languages import LANGUAGES, language_of
from tests.support import make_repo

_FIXTURES = Path(__file__).parents[2] / "tests" / "fixtures" / "languages"
_CUTS, _REAL_FILES, _REAL_BYTES = 60, 3, range(2_000, 12_000)


def run(folder: Path, options: Namespace, chance: random.Random) -> Result:
    by_language = defaultdict(list)
    for path in sorted(options.sources.rglob("*")) if options.sources else ():
        if LANGUAGES[language_of(path.name)].grammar and path.is_file() and path.stat().st_size in _REAL_BYTES:
            by_language[language_of(path.name)].append(path)
    sources = [
        path
        for path in sorted(_FIXTURES.iterdir())
        if LANGUAGES[language_of(path.name)].grammar or path.suffix == ".md"
    ]
    sources += [path for paths in by_language.values() for path in chance.sample(paths, min(_REAL_FILES, len(paths)))]
    files = {}
    for number, path in enumerate(sources):
        data = path.read_bytes()
        files |= {f"{number}/{cut}/{path.name}": data[:cut] for cut in chance.sample(range(1, len(data)), _CUTS)}
    slowest = 0.0
    with installed(folder / "home"), attach(make_repo(folder / "project", files)) as owner:
        while owner.call("index_status")["checkouts"][0]["state"] == "indexing":
            started = time.monotonic()
            owner.call("memory_list")
            slowest = max(slowest, time.monotonic() - started)
            time.sleep(0.5)
        checkout = settle(owner, ("embedding", "ready"))
    by_lines = Counter(
        f"{language_of(each['path'])}: {each['reason']}" for each in checkout.get("chunked_by_lines", ())
    )
    lost = len(files) - checkout["files"] - checkout["skipped_count"]
    figures = {"sources": len(sources), "languages with real files": len(by_language), "files": len(files)}
    figures |= {"skipped": checkout.get("skipped"), "by lines": by_lines, "slowest memory call": round(slowest, 2)}
    return figures, [f"{lost} files are neither indexed nor listed."] if lost else []
