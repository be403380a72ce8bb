"""Services in the test's own process."""

from contextlib import contextmanager

from moorings.host.assembly import Host
from moorings_core.collection import shared_choices
from moorings_core.repos.scope import Caller


@contextmanager
def running(settings, only=None, **changes):
    """Started as `serve` starts it. `host.call(tool, **arguments)` runs a tool."""
    host = Host(settings.model_copy(update=changes), only)
    host.call = lambda tool, **arguments: host.tools.call(tool, arguments, Caller(local=True))
    try:
        host.engine.collection.configure(shared_choices(host.settings))
        host.start()
        yield host
    finally:
        host.close()


def found(host, query, **arguments):
    return [each["id"] for each in host.call("memory_find", query=query, **arguments)["results"]]
