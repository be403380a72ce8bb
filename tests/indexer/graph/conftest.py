import itertools

import pytest

from moorings.host.assembly import Host
from tests.indexer.project import Project
from tests.support import fresh_settings, write


class Graph(Project):
    def ask(self, symbol, query_type="definition", **more):
        return self.call("symbol_graph", symbol=symbol, query_type=query_type, **more)

    def found(self, symbol, query_type="definition", **more):
        return [(hit["path"], hit.get("symbol")) for hit in self.ask(symbol, query_type, **more)["results"]]


@pytest.fixture(scope="package")
def graph_of(tmp_path_factory):
    """Indexes files as a new project. No job runs, so nothing is embedded."""
    folder, numbers = tmp_path_factory.mktemp("graph").resolve(), itertools.count()

    def make(files):
        root = folder / f"project-{next(numbers)}"
        write(root, files)
        return Graph(host, root).check()

    with fresh_settings(folder / "home") as settings:
        host = Host(settings)
        yield make
        host.close()
