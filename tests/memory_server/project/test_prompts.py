import pytest

from memory_server.project.prompts import for_prompt
from tests.indexer.project import Project
from tests.support import eventually, make_repo

HELP = "The help option is cached on the command, because parameters are compared by identity"
THREADS = "CliRunner swaps sys.stdout for the whole process, so never run the tests in threads"
CORE = """
class Parameter:
    def resolve_envvar_value(self, ctx):
        return os.environ.get(self.envvar) or None

    def consume(self, ctx):
        return ctx.values[self.name]

class Option:
    def resolve_envvar_value(self, ctx):
        return ctx.prefix + self.name
"""


def brought(client, prompt, limit=3):
    return [each.id for each in for_prompt(client.memories, client.scope, prompt, limit)]


@pytest.mark.parametrize("prompt", ["add an option to the command", "run the tests", "yes, go on", " ", "做苹果派"])
def test_a_prompt_in_everyday_words_brings_nothing(agent, prompt):
    ids = [agent.add(HELP), agent.add(THREADS)]
    assert brought(agent, prompt) == []
    for _ in range(5):
        agent.memory_outcome(ids=ids, signal=1)
    assert brought(agent, prompt) == []


def test_a_prompt_brings_its_memory_uncounted_but_no_checkpoint_or_misleading_one(agent):
    agent.add(HELP)
    agent.add("We were making CliRunner safe for threads", type="checkpoint")
    threads, prompt = agent.add(THREADS), "Speed up the CliRunner tests by using several threads"
    assert brought(agent, prompt) == [threads]
    agent.memories.save_usage()
    assert agent.memory_get(id=threads)["recalls"] == 0
    for _ in range(3):
        agent.memory_outcome(ids=[threads], signal=0)
    assert brought(agent, prompt) == []


def test_without_a_model_most_of_the_prompt_has_to_match(offline):
    offline.add(HELP)
    threads = offline.add(THREADS)
    assert brought(offline, "CliRunner tests in threads") == [threads]
    assert brought(offline, "the option of the command") == []
    assert brought(offline, "sew the quilt with silk threads") == []


@pytest.mark.parametrize("name", ["Parameter.resolve_envvar_value", "click.core.Parameter::resolve_envvar_value()"])
def test_the_memory_on_a_named_symbol_is_first_and_is_brought(host, tmp_path, name):
    project = Project(host, make_repo(tmp_path / "click", {"core.py": CORE})).check()
    assert host.engine.embedder.model(200)

    def store(text, symbol):
        return project.call("memory_store", information=text, anchors=[f"core.py:{symbol}"])["id"]

    own = store("An empty string counts as unset; shell users rely on that", "Parameter.resolve_envvar_value")
    store("A parameter's value may be a list", "Parameter.consume")
    store("The prefix is upper-cased first", "Option.resolve_envvar_value")
    prompt, memories = f"Rename {name}", host.memories.seen_by(project.caller)
    eventually(lambda: not project.call("memory_find", query=prompt).get("warnings"))
    assert project.call("memory_find", query=prompt)["results"][0]["id"] == own
    assert [each.id for each in for_prompt(memories, memories.scope(), prompt, 3)] == [own]
    project.call("memory_update", id=own, state="archived")
    assert own not in str(project.call("memory_find", query=prompt))
