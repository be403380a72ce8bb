import subprocess
from contextlib import suppress

import psutil
import pytest

from tests.processes import COMMAND
from tests.support import eventually, make_repo

CAP = 500 * 1024 * 1024
"""Stated in docs/reliability.md."""


@pytest.mark.slow
def test_thousands_of_chunks_and_one_huge_block_stay_under_the_cap(moorings, tmp_path):
    body = "    total += weigh(parcel, 'a line that only makes this function long enough for a chunk')\n" * 3
    files = {f"m{file}.py": "".join(f"def f{file}x{n}():\n{body}\n" for n in range(100)) for file in range(50)}
    files["block.py"] = f'def block():\n    """{"word " * 14_000}"""\n'
    root, peak = make_repo(tmp_path / "many", files), 0
    with subprocess.Popen([*COMMAND, "index"], cwd=root, env=moorings.env, stdout=subprocess.DEVNULL) as indexing:
        owner = psutil.Process(eventually(moorings.owner_pid))
        while indexing.returncode is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in (owner, *owner.children())))
            with suppress(subprocess.TimeoutExpired):
                indexing.wait(0.1)
    [checkout] = moorings.json("status", cwd=root)["checkouts"]
    assert (checkout["state"], checkout["vectors"]["done"] > 5_000) == ("ready", True)
    assert 0 < peak < CAP
