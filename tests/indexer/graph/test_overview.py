import pytest

from indexer.graph import centrality
from moorings_core.text import tokens

FILES = {
    "core/money.py": "".join(f"def unused_{n}():\n    pass\n\n\n" for n in range(30))
    + "class Money:\n    def round_half(self, digits: int) -> int:\n        pass\n",
    "tests/helpers.py": "def make_user():\n    pass\n",
    "README.md": "# Money\n",
    **{
        f"apps/a{n}.py": f"from core.money import Money\n\n\ndef run{n}():\n    Money().round_half()\n"
        for n in range(20)
    },
    **{f"tests/test_{n}.py": "from tests.helpers import make_user\n" for n in range(30)},
}


@pytest.fixture(scope="module")
def project(graph_of):
    return graph_of(FILES)


def test_the_most_used_file_and_symbols_come_first_and_tests_last(project):
    first = project.call("repo_map", budget_tokens=300)["results"][0]
    assert first["path"] == "core/money.py"
    assert first["symbols"][-2:] == ["121: class Money", "122:   def round_half(self, digits: int) -> int"]
    whole = project.call("repo_map", budget_tokens=20_000)
    assert whole["results"][-1]["path"] == "tests/helpers.py"
    assert "truncated" not in whole


@pytest.mark.parametrize("budget", [100, 150, 300])
def test_a_map_fits_its_budget_and_says_that_it_was_cut(project, budget):
    reply = project.call("repo_map", budget_tokens=budget)
    assert reply["results"]
    assert reply["truncated"]
    assert tokens(reply) <= budget


def test_under_limits_the_map_to_a_folder(project):
    assert [file["path"] for file in project.call("repo_map", under="./core/")["results"]] == ["core/money.py"]
    assert "nowhere" in project.call("repo_map", under="nowhere")["warnings"][0]


def test_a_sample_of_a_large_tree_still_leads_to_its_centre(project, monkeypatch):
    monkeypatch.setattr(centrality, "SAMPLED_FILES", 3)
    reply = project.call("repo_map")
    assert reply["results"][0]["path"] == "core/money.py"
    assert "estimated" in reply["warnings"][0]
