"""What the tools say to agents, as the pages say it to people."""

import ast
import re
from pathlib import Path

import pytest

from moorings.dashboard.wording import for_people

ROOT = Path(__file__).parents[3]
ARGUMENTS = ["budget_tokens", "next_cursor", "path_glob", "dedup_mode", "match=", "'information'", "`limit`", "`under`"]


def sentences_in(file):
    """The strings that end as sentences do, with X for what is filled in. Docstrings and descriptions are left out."""
    seen = set()
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if node in seen:
            continue
        if isinstance(node, ast.keyword) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            seen.add(node.value)
        elif isinstance(node, ast.JoinedStr | ast.Constant):
            parts = getattr(node, "values", [node])
            seen.update(parts)
            text = "".join(str(part.value) if isinstance(part, ast.Constant) else "X" for part in parts)
            if text.endswith(".") and " " in text and "\n" not in text:
                yield text


def test_no_message_names_a_tool_or_an_argument(site):
    tools = [tool["name"] for tool in site.host.tools.listed("all") if tool["name"].startswith("memory_")]
    tools += ["context_search", "symbol_graph", "index_status", "index_repo", "discover_tools"]
    for_agents = re.compile("|".join(map(re.escape, tools + ARGUMENTS)))
    files = [
        file for package in ("moorings_core", "memory_server", "indexer") for file in (ROOT / package).rglob("*.py")
    ]
    said = [
        text for file in files if file.name != "service.py" for text in sentences_in(file) if for_agents.search(text)
    ]
    assert len(said) > 30
    assert [text for text in map(for_people, said) if for_agents.search(text)] == []


@pytest.mark.parametrize(
    "message",
    [
        "No repo is known as 'memory_store. Or so'. Choose one from the menu.",
        "memory_server/memory_list.py is outside the repo. Give a path from the project's root.",
        "The anchor tools.py:memory_get is ambiguous.",
    ],
)
def test_the_users_own_names_stay(message):
    assert for_people(message) == message


@pytest.mark.parametrize(
    ("form", "shown"),
    [
        ({"information": " "}, "The text cannot be empty."),
        ({"information": "Kept", "priority": "7"}, "Priority must be a number from 0 to 1"),
        ({"information": "Kept", "tags": "x" * 500}, "Each tag must have"),
        ({"information": "Kept", "workspace": "_a b"}, "Workspace must be"),
    ],
)
def test_a_refusal_names_the_field_as_the_form_does(client, form, shown):
    assert shown in client.post("/ui/memories/new", data=form | {"repo": "*"}).text
