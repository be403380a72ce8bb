import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from moorings import Client, MooringsError


@pytest.fixture(autouse=True)
def environment(moorings, monkeypatch):
    for name in moorings.env.keys() - os.environ.keys():
        monkeypatch.setenv(name, moorings.env[name])


def test_the_documented_example_runs(shop, capsys):
    page = (Path(__file__).parents[2] / "docs/python-api.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1].replace("~/src/shop", shop.as_posix()))
    assert {"src/retry.go", "Retries back off exponentially, up to a minute"} <= set(
        capsys.readouterr().out.split("\n")
    )


def test_a_client_outlives_refusals_threads_and_its_owner(moorings, shop):
    with pytest.raises(MooringsError, match="is not a folder"):
        Client(shop / "absent")
    with Client(shop) as client, ThreadPoolExecutor(4) as pool:
        with pytest.raises(MooringsError, match="Did you mean 'limit'"):
            client.call("memory_find", query="x", limt=1)
        texts = [f"note {number}" for number in range(8)]
        ids = list(pool.map(lambda text: client.call("memory_store", information=text)["id"], texts))
        moorings.run("stop")
        with pytest.raises(MooringsError, match="was lost"):
            client.call("memory_get", id=ids[0])
        assert [client.call("memory_get", id=each)["information"] for each in ids] == texts
