"""The technologies, identifiers, people and tickets that a text names, told by their spelling."""

import re

_MOST = 32
"""Each is a keyword in the index, and a long text's first ones say what it is about."""
_LONGEST = 80
TECHNOLOGIES = frozenset(
    """android angular ansible apache aws azure bash bazel bun c# c++ cargo cassandra celery clickhouse cmake conda css
    cypress deno django docker dynamodb elasticsearch elixir eslint fastapi flask gcp git github gitlab golang gradle
    grafana graphql grpc helm html java javascript jenkins jest jira json kafka kotlin kubernetes k8s laravel linux lua
    macos mariadb maven memcached mongodb mypy mysql nginx node.js nodejs npm numpy oauth ollama pandas php pip
    playwright pnpm postgres postgresql prometheus protobuf pydantic pytest python pytorch qdrant rabbitmq rails react
    redis ruby ruff rust scala sentry sql sqlalchemy sqlite svelte swift tailwind tensorflow terraform typescript uv
    vite vue webpack yaml yarn""".split()  # noqa: SIM905
)
_TOKEN = re.compile(r"`([^`\s]{2,80})`|([@#]?\w(?:[\w./+#-]*[\w+#])?)|[.!?:\n]")
_MARKED = re.compile(r"[@#]\w|[A-Z][A-Z0-9]+-\d+$|.*?(?:\w_\w|[a-z][A-Z]|\w\w\.[A-Za-z]|\w/\w+[/.]\w)")
"""A handle, a ticket, or an identifier or path."""


def entities(text: str) -> list[str]:
    found: dict[str, str] = {}
    name: list[str] = []
    opening = True
    for match in _TOKEN.finditer(text + "."):
        quoted, word = match.groups()
        if word and not name and word.isalpha() and word.islower() and word not in TECHNOLOGIES:  # most words
            opening = False
            continue
        capital = word and len(word) > 1 and word[0].isupper() and word.isalpha()
        if capital:
            name.append(word)
        elif name:
            for full in (" ".join(words) for words in (name, name[1:]) if len(words) > 1):  # "Ask Ada Lovelace"
                found.setdefault(full.casefold(), full)
            name = []
        # A capital that opens a sentence says nothing.
        named = quoted or (word and len(word) <= _LONGEST and _stands_out(word, bool(capital) and not opening) and word)
        if named:
            found.setdefault(named.casefold().removesuffix("()"), named.removesuffix("()"))
        opening = not (quoted or word)
        if len(found) >= _MOST:
            break
    return [each for each in found.values() if 0 < len(each) <= _LONGEST]


def _stands_out(word: str, capital: bool) -> bool:
    if capital or word.lower() in TECHNOLOGIES:
        return True
    return not (word.isalpha() and word.islower()) and bool(_MARKED.match(word))
