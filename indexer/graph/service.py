from indexer.index import CodeIndex
from indexer.memory_source import MemorySource
from moorings_core.serving.tools import Service


def graph_service(index: CodeIndex, source: MemorySource) -> Service:
    return Service()
