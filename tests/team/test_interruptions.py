"""A model that is slow to arrive or arrives damaged, and a run that is killed halfway."""

import pytest

from moorings_core.models import load_model
from moorings_core.settings import DEFAULT_MODEL, Settings
from tests.indexer.project import SHOP, Project
from tests.processes import call, installation
from tests.support import eventually, make_repo
from tests.team.hosts import running
from tests.team.servers import Hub

MODEL_FOLDER = "models--" + DEFAULT_MODEL.replace("/", "--")


@pytest.fixture
def hub():
    settings = Settings()
    load_model(DEFAULT_MODEL, settings)
    with Hub(next((settings.moorings_model_cache / MODEL_FOLDER / "snapshots").iterdir())) as server:
        yield server


@pytest.mark.anyio
@pytest.mark.slow
async def test_search_does_not_wait_for_a_download_which_repairs_itself(moorings, hub, tmp_path):
    cache, shop = tmp_path / "models", make_repo(tmp_path / "shop", SHOP)
    moorings.env |= {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "hf"), "MOORINGS_MODEL_CACHE": str(cache)}
    hub.flowing.clear()
    hub.cuts.append("onnx/model_quantized.onnx")
    async with moorings.editor(shop) as editor:
        reply = await call(editor, "context_search", query="backoff after a failed attempt")
        assert reply["results"][0]["path"] == "src/retry.go"
        assert "keywords only" in str(reply["warnings"])
    hub.flowing.set()
    assert moorings.json("index", "--root", shop)["checkouts"][0]["state"] == "ready"
    assert not hub.cuts

    # As a kill between two files leaves it: the weights are whole, so the download passes for complete.
    moorings.run("stop")
    tokenizer = next((cache / MODEL_FOLDER).glob("snapshots/*/tokenizer.json"))
    tokenizer.write_bytes(tokenizer.read_bytes()[:1000])
    eventually(lambda: moorings.json("index", "--root", shop)["checkouts"][0]["state"] == "ready")
    assert tokenizer.read_bytes() == hub.files["tokenizer.json"]


@pytest.mark.slow
def test_a_run_that_is_killed_halfway_embeds_nothing_that_it_had_stored(embeddings, tmp_path):
    names = [f"step_{number}" for number in range(200)]
    root = make_repo(tmp_path / "steps", {f"{name}.py": f"def {name}():\n    pass\n" for name in names})
    model = {"EMBEDDING_URL": f"{embeddings.url}/v1", "EMBEDDING_MODEL": "first-64"}
    embeddings.allowance = 201  # the files' vectors, and the text by which the width is learnt
    with installation(tmp_path / "user") as moorings:
        with moorings.serve(root, **model) as server:
            eventually(lambda: not embeddings.flowing.is_set())
            server.kill()
        before = set(embeddings.texts) - {"size"}
        assert len(before) == 200
        embeddings.texts.clear()
        embeddings.flowing.set()
        with running(moorings.settings, **{name.lower(): value for name, value in model.items()}) as host:
            assert Project(host, root).embed().status()["vectors"] == {"done": 400, "total": 400}
            assert host.index.vectors.embedded == 200
        assert before.isdisjoint(embeddings.texts)
