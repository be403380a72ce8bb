import json

import pytest
from fastembed import TextEmbedding

from moorings_core.model_languages import MULTILINGUAL_MODEL, readable_part
from moorings_core.settings import DEFAULT_MODEL
from tests.support import make_repo


@pytest.mark.parametrize(
    ("note", "unrelated", "related"),
    [
        ("Релизы выходят по вторникам, как только пройдут тесты", "как испечь яблочный пирог", "когда выходят релизы"),
        ("每周二在测试通过后发布新版本", "如何做苹果派", "发布新版本"),
        ("릴리스는 매주 화요일에 배포합니다", "사과 파이 만드는 법", "릴리스 배포"),
    ],
)
def test_texts_are_not_related_merely_by_their_script(agent, note, unrelated, related):
    stored = agent.add(note)
    reply = agent.memory_find(query=unrelated, min_score=0)
    assert all(each["score"] < 0.5 for each in reply["results"])
    assert MULTILINGUAL_MODEL in reply["warnings"][0]
    assert agent.found(related) == [stored]
    assert agent.found(unrelated, mode="semantic") == []
    assert stored in agent.found(related, phrasings=["when do we release"])


def test_only_what_the_model_cannot_read_is_left_out():
    assert readable_part(DEFAULT_MODEL, "Größe of the café") == "Größe of the café"
    assert readable_part(DEFAULT_MODEL, "why is 名前 empty").split() == ["why", "is", "empty"]
    assert readable_part(MULTILINGUAL_MODEL, "如何做苹果派") == "如何做苹果派"


@pytest.mark.slow
def test_doctor_names_a_multilingual_model_that_fastembed_has(moorings, tmp_path):
    repo = make_repo(tmp_path / "repo", {"a.py": "def a(): pass\n"})
    moorings.run("remember", "Релизы выходят по вторникам", cwd=repo)
    findings = json.loads(moorings.run("doctor", "--json", cwd=repo, check=False).stdout)["results"]
    [model] = [each for each in findings if each["check"] == "model"]
    assert model["status"] == "warning" and MULTILINGUAL_MODEL in model["remedy"]
    assert MULTILINGUAL_MODEL in [each["model"] for each in TextEmbedding.list_supported_models()]
