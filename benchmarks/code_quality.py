"""NDCG@10 of context_search beside semble, by language and kind of query, with an ablation of each signal."""

import random
from collections import defaultdict
from statistics import mean

from benchmarks.corpus import Peer, Product, ndcg, parser, product, repositories, table, targets
from indexer.search.roles import roles_of
from indexer.search.weights import WEIGHTS
from moorings_core.code_points import read_files

_NAMES_PER_REPOSITORY = 50
_SYSTEMS = ("Moorings", "keywords only", "semble")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--ablate", action="store_true", help="also search with each signal's weight at zero")
    options = arguments.parse_args()
    peer = Peer(options.peer_python, options.work) if options.peer_python else None
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    definitions: list[bool] = []
    for repository in repositories(options):
        if peer:
            peer.ask(index=repository.root)
        with product(repository.root, options.work / "indexes" / repository.name) as moorings:
            for query in repository.queries:
                results = {"Moorings": moorings.places(query["query"])}
                with moorings.without_model():
                    results["keywords only"] = moorings.places(query["query"])
                if peer:
                    hits = peer.ask(query=query["query"])["results"]
                    results["semble"] = [(hit["file_path"], hit["start_line"], hit["end_line"]) for hit in hits]
                for signal, weight in WEIGHTS.items() if options.ablate else ():
                    WEIGHTS[signal] = 0
                    results[f"without {signal}"] = moorings.places(query["query"])
                    WEIGHTS[signal] = weight
                for system, places in results.items():
                    for group in ("all", f"kind: {query['category']}", f"language: {repository.language}"):
                        scores[group][system].append(ndcg(places, targets(repository, query)))
            definitions += _definitions_come_first(moorings)
    systems = [system for system in _SYSTEMS if system in scores["all"]]
    rows = [[g, len(by["Moorings"]), *(mean(by[system]) for system in systems)] for g, by in sorted(scores.items())]
    table(["queries", "count", *systems], rows)
    if options.ablate:
        whole = mean(scores["all"]["Moorings"])
        table(
            ["signal", "NDCG@10 lost without it"], [[s, whole - mean(scores["all"][f"without {s}"])] for s in WEIGHTS]
        )
    print(f"\nA name's definition is the first hit, with its exact span: {sum(definitions)} of {len(definitions)}")
    if peer:
        peer.close()


def _definitions_come_first(moorings: Product) -> list[bool]:
    """For a seeded sample of the names that the source defines. Of several definitions, any counts."""
    index = moorings.host.index
    assert index
    entries = sorted(index.watched()[0].sync.catalog.entries(), key=lambda entry: entry.path)
    spans, names = defaultdict(set), set()
    for file in read_files(index.engine.collection.code, [entry.id for entry in entries]):
        for symbol in file.symbols:
            if symbol.kind not in ("declaration", "section"):
                spans[symbol.name].add((file.path, symbol.start_line, symbol.end_line))
                if not roles_of(file.path, file.language):
                    names.add(symbol.name)
    sample = random.Random(0).sample(sorted(names), min(_NAMES_PER_REPOSITORY, len(names)))
    return [not spans[name].isdisjoint(moorings.places(name)[:1]) for name in sample]


if __name__ == "__main__":
    main()
