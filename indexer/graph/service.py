"""The graph's tools."""

from indexer.graph.overview import MapArguments, RepoMap
from indexer.graph.symbols import GraphArguments, SymbolGraph
from indexer.index import CodeIndex
from moorings_core.repos.scope import Caller
from moorings_core.serving.memory_source import MemorySource
from moorings_core.serving.tools import Reply, Service, Tool


def graph_service(index: CodeIndex, source: MemorySource | None) -> Service:
    graph, overview = SymbolGraph(index, source), RepoMap(index)

    def symbol_graph(arguments: GraphArguments, caller: Caller) -> Reply:
        """A symbol's definition, callers or every reference; the tests that reach it; the impact of changing it; or
        the commits that explain it. With its memories."""
        return graph.answer(arguments, caller)

    def repo_map(arguments: MapArguments, caller: Caller) -> Reply:
        """An overview of a repo or folder: its most central files, with the signatures that others use most."""
        return overview.answer(arguments, caller)

    return Service([Tool(symbol_graph, "essential", "reads"), Tool(repo_map, "standard", "reads")])
