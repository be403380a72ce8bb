import json
import subprocess
import sys

from memory_server.memories import Memories
from memory_server.service import memory_service
from moorings_core.engine import Engine
from moorings_core.text import tokens
from tests.memory_server.clients import Client
from tests.support import eventually


def test_making_the_service_touches_no_store_and_its_schemas_are_small_and_plain(settings):
    engine = Engine(settings)
    tools = Client(Memories(engine)).tools
    essential = [tool for tool in tools.listed("essential") if tool["name"].startswith("memory_")]
    assert len(essential) == 5
    assert tokens(essential) <= 1_700
    assert not any(word in json.dumps(tools.listed("all")) for word in ("anyOf", "$ref"))
    assert not engine.collection.exists()
    engine.close()


def test_importing_the_service_loads_nothing_heavy():
    code = "import sys, memory_server.service; print({'numpy', 'yaml', 'rapidfuzz', 'fastembed'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "set()"


def test_without_the_model_memories_work_on_keywords_and_get_their_vectors_after_a_change_of_model(offline):
    stored = offline.add("Register routes through blueprints, never on the app object")
    reply = offline.memory_find(query="how are routes registered")
    assert 0.5 < reply["results"][0]["score"] < 0.95
    assert "keywords only" in reply["warnings"][0]
    assert offline.memory_status()["health"] == "degraded"

    offline.memories.engine.collection.configure({"embedding_model": "Xenova/all-MiniLM-L6-v2"})
    jobs = memory_service(offline.memories).jobs
    for job in jobs:
        job.start()
    try:
        eventually(lambda: offline.memories.embedder.waiting() == 0)
    finally:
        for job in jobs:
            job.stop()
    assert offline.found("adding URL endpoints to the application", mode="semantic") == [stored]
    assert offline.memory_status()["health"] == "ok"
