"""`/metrics`, in Prometheus's format. Reading it touches no store, so it answers while Qdrant is away."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client import generate_latest as render
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from moorings_core.serving.authentication import principal_of

if TYPE_CHECKING:
    from moorings.host.assembly import Host

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class _Indexer(Collector):
    def __init__(self, host: "Host") -> None:
        self._host = host

    def collect(self) -> Iterator[Metric]:
        index, search = self._host.index, self._host.search
        if index is None or search is None:
            return
        labels = ["repo", "root"]
        lag = GaugeMetricFamily("moorings_index_lag_seconds", "How long a known change has waited.", labels=labels)
        failing = GaugeMetricFamily("moorings_index_failing", "1 while indexing fails.", labels=labels)
        for live in index.watched():
            if (checkout := live.sync.checkout).owner:  # an upload is for its owner alone
                continue
            values = [checkout.repo, checkout.root.encode(errors="replace").decode()]
            lag.add_metric(values, live.lag)
            failing.add_metric(values, bool(live.job.error))
        yield from (lag, failing)
        yield CounterMetricFamily("moorings_blend_failures", "Searches that lacked memories.", search.blend_failures)
        yield CounterMetricFamily("moorings_code_embeddings", "Texts embedded for code.", index.vectors.embedded)


def metrics_routes(host: "Host") -> list[BaseRoute]:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Indexer(host))
    seconds = Histogram(
        "moorings_tool_seconds", "Time to answer a call.", ["tool"], registry=registry, buckets=_SECONDS
    )
    errors = Counter("moorings_tool_errors", "Calls that ended in an error.", ["tool"], registry=registry)

    def observe(tool: str, taken: float, failed: bool) -> None:
        seconds.labels(tool).observe(taken)
        errors.labels(tool).inc(failed)

    for toolbox in (*host.toolboxes.values(), host.everything):
        toolbox.observe = observe

    def metrics(request: Request) -> Response:
        if principal_of(request).repos is not None:
            return JSONResponse({"error": "The metrics are about every repo, and this token is limited to some."}, 403)
        return Response(render(registry), media_type=CONTENT_TYPE_LATEST)

    return [Route("/metrics", metrics)]
