"""Prometheus metrics. A label is a route, a model, a tenant or a queue, and never a caller's key or text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from dragoman.engines.engines import Engines
from dragoman.pipelines.speech.lag import Load
from dragoman.store import Usage

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)


class Metrics:
    def __init__(self, engines: Engines, load: Load) -> None:
        self._engines = engines
        self._load = load
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "dragoman_requests",
            "Requests and streams that ended",
            ["method", "route", "status"],
            registry=registry,
        )
        self.durations = Histogram(
            "dragoman_request_seconds",
            "Time to answer over HTTP",
            ["route"],
            registry=registry,
            buckets=_SECONDS,
        )
        self.lags = Histogram(
            "dragoman_live_lag_seconds",
            "From the end of a segment's closing pause to its last result",
            registry=registry,
            buckets=_SECONDS,
        )

    def render(self, usage: dict[str, Usage], others: Iterable[Metric]) -> bytes:
        return generate_latest(
            _Families([*self._registry.collect(), *self._state(), *_usage(usage), *others])
        )

    def _state(self) -> Iterator[Metric]:
        cache, pool = self._engines.cache, self._engines.pool
        yield GaugeMetricFamily("dragoman_live_streams", "Open live streams", len(self._load.streams))
        yield GaugeMetricFamily(
            "dragoman_live_drafts", "1 while the load allows drafts", self._load.allows_drafts
        )
        yield CounterMetricFamily("dragoman_cache_hits", "Sentences answered from the cache", cache.hits)
        yield CounterMetricFamily("dragoman_cache_misses", "Sentences not found in the cache", cache.misses)
        yield GaugeMetricFamily("dragoman_cache_bytes", "The size of the cache", cache.size)
        yield GaugeMetricFamily(
            "dragoman_memory_budget_bytes", "The memory that models may take", pool.budget
        )
        labels = ["model", "lane"]
        families: dict[str, GaugeMetricFamily | CounterMetricFamily] = {
            "memory": GaugeMetricFamily(
                "dragoman_model_bytes", "A loaded model's share of the budget", labels=labels
            ),
            "pending": GaugeMetricFamily("dragoman_model_pending", "Items waiting or running", labels=labels),
            "batches": CounterMetricFamily(
                "dragoman_model_batches", "Batches since it was loaded", labels=labels
            ),
            "items": CounterMetricFamily("dragoman_model_items", "Items since it was loaded", labels=labels),
        }
        for model in pool.report():
            for name, family in families.items():
                family.add_metric([model.name, model.lane], getattr(model, name))
        yield from families.values()


def _usage(usage: dict[str, Usage]) -> Iterator[Metric]:
    for name in ("requests", "characters", "audio_seconds"):
        family = CounterMetricFamily(
            f"dragoman_tenant_{name}", "Usage since the first day", labels=["tenant"]
        )
        for tenant, used in usage.items():
            family.add_metric([tenant], getattr(used, name))
        yield family


@dataclass(frozen=True, slots=True)
class _Families:
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families
