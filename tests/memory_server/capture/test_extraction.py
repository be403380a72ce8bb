import pytest

from memory_server.capture.extraction import Extractor
from memory_server.capture.transcripts import Turn
from memory_server.capture.windows import Window
from memory_server.organising.language_model import MalformedError
from moorings_core.errors import UnavailableError
from moorings_core.settings import Settings
from tests.memory_server.capture.fakes import reply

WINDOW = Window([Turn(1, 0, "user", "NOTE config: The port is 9.")], 0)


def extract(url, spent=lambda *tokens: None):
    settings = Settings(moorings_capture_url=url, moorings_capture_api_key="k")
    return [(each.type, each.text, each.turns) for each in Extractor(settings, spent).extract(WINDOW)]


@pytest.mark.parametrize(
    ("ending", "path", "schema"),
    [("/", "/api/chat", "format"), ("/v1", "/v1/chat/completions", "response_format")],
)
def test_both_apis(model, ending, path, schema):
    spent = []
    assert extract(model.url + ending, lambda *tokens: spent.append(tokens)) == [("config", "The port is 9.", [1])]
    [request] = model.requests
    assert (request["path"], request["key"], spent) == (path, "Bearer k", [(100, 10)])
    assert "bugfix" in str(request[schema])
    assert request.get("think") is (False if path == "/api/chat" else None)


def test_a_reply_is_read_generously(model):
    said = reply({"type": "Bugfix", "text": " Fixed. ", "turns": "1", "code": None})
    model.script = [f"<think>{{hm}}</think>Here:\n```json\n{said}\n```"]
    assert extract(model.url) == [("bugfix", "Fixed.", [1])]


def test_a_malformed_reply_is_tried_again_and_then_reported(model):
    model.script = ["Sure!", reply({"type": "gossip", "text": "x"})]
    assert extract(model.url) and "observations.0.type" in model.prompts[-1]
    model.script = ['{"observations": [', "", "{}"]
    with pytest.raises(MalformedError, match="3 attempts: observations: Field required"):
        extract(model.url)


def test_a_server_that_refuses_the_schema_is_asked_without_it(model):
    model.script = [400]
    assert extract(model.url + "/v1")
    assert ["response_format" in request for request in model.requests] == [True, False]


def test_a_missing_model_is_waited_for(model):
    model.script = [404]
    with pytest.raises(UnavailableError, match="ollama pull"):
        extract(model.url)
