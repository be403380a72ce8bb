"""NDCG@10 of context_search beside semble, with one hit for each file, by language and kind of query."""

import random
from collections import defaultdict
from statistics import mean

from benchmarks.corpus import (
    Hit,
    Peer,
    Product,
    add_weights_option,
    ndcg,
    parser,
    product,
    repositories,
    table,
    targets,
    use_weights_for,
)
from indexer.roles import roles_of
from moorings_core.code_points import read_files
from moorings_core.outline import Symbol

_NAMES_PER_REPOSITORY = 50
_SYSTEMS = ("Moorings", "keywords only", "semble")


def main() -> None:
    arguments = parser(__doc__)
    add_weights_option(arguments)
    options = arguments.parse_args()
    peer = Peer(options.peer_python, options.work) if options.peer_python else None
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    definitions: list[bool] = []
    for repository in repositories(options):
        use_weights_for(options, repository.name)
        if peer:
            peer.ask(index=repository.root)
        with product(repository.root, options.work / "indexes" / repository.name) as moorings:
            for query in repository.queries:
                results = {"Moorings": moorings.places(query["query"], per_path=1)}
                with moorings.without_model():
                    results["keywords only"] = moorings.places(query["query"], per_path=1)
                if peer:
                    hits = peer.ask(query=query["query"])["results"]
                    results["semble"] = [(hit["file_path"], hit["start_line"], hit["end_line"]) for hit in hits]
                for system, places in results.items():
                    for group in ("all", f"kind: {query['category']}", f"language: {repository.language}"):
                        scores[group][system].append(ndcg(places, targets(repository, query)))
            definitions += _definitions_come_first(moorings)
    systems = [system for system in _SYSTEMS if system in scores["all"]]
    rows = [[g, len(by["Moorings"]), *(mean(by[system]) for system in systems)] for g, by in sorted(scores.items())]
    table(["queries", "count", *systems], rows)
    print(f"\nA name's definition is the first hit: {sum(definitions)} of {len(definitions)}")
    if peer:
        peer.close()


def _definitions_come_first(moorings: Product) -> list[bool]:
    """For a seeded sample of the names that the source defines. Of several definitions, any counts."""
    index = moorings.host.index
    assert index
    entries = sorted(index.watched()[0].sync.catalog.entries(), key=lambda entry: entry.path)
    definitions, names = defaultdict(list), set()
    for file in read_files(index.engine.collection.code, [entry.id for entry in entries]):
        for symbol in file.symbols:
            if symbol.kind not in ("declaration", "section"):
                definitions[symbol.name].append((file.path, symbol))
                if not roles_of(file.path, file.language):
                    names.add(symbol.name)
    sample = random.Random(0).sample(sorted(names), min(_NAMES_PER_REPOSITORY, len(names)))
    firsts = {name: moorings.search(name)["results"][:1] for name in sample}
    return [any(_lies_on(hit, *each) for hit in firsts[name] for each in definitions[name]) for name in sample]


def _lies_on(hit: Hit, path: str, symbol: Symbol) -> bool:
    """Whether a hit names this definition and overlaps it."""
    is_named = hit["path"] == path and hit.get("symbol") in (symbol.name, symbol.qualified)
    return is_named and hit["start_line"] <= symbol.end_line and symbol.start_line <= hit["end_line"]


if __name__ == "__main__":
    main()
