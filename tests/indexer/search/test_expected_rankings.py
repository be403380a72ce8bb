"""The first three hits for some queries about starlette, at the version that requirements-dev.txt pins.

After a change to ranking, run this with UPDATE_RANKINGS=1, and read the diff of expected_rankings.txt. It searches by
keywords, because a quantised model's vectors differ a little between processors.
"""

import os
import shutil
from contextlib import closing
from pathlib import Path

import starlette

from moorings.host.assembly import Host
from tests.indexer.project import Project
from tests.support import make_repo

EXPECTED = Path(__file__).with_name("expected_rankings.txt")


def test_rankings_are_as_expected(settings, tmp_path):
    root = tmp_path / "r"
    shutil.copytree(Path(starlette.__file__).parent, root / "starlette", ignore=shutil.ignore_patterns("__pycache__"))
    with closing(Host(settings.model_copy(update={"embedding_model": "no/such-model"}))) as host:
        host.start()
        project = Project(host, make_repo(root, {})).check()
        lines = []
        for query in (line for line in EXPECTED.read_text().splitlines() if line and not line.startswith(" ")):
            hits = project.search(query.replace("\\n", "\n"))[:3]
            lines += [query, *(f"  {hit['path']} {hit.get('symbol', '')}".rstrip() for hit in hits), ""]
    if os.environ.get("UPDATE_RANKINGS"):
        EXPECTED.write_text("\n".join(lines))
    assert "\n".join(lines) == EXPECTED.read_text()
