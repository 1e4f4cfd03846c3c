"""Prometheus metrics. A label is a route, a model, a tenant or a queue, and never a caller's key or text."""

import asyncio
import time
from collections.abc import Iterator, Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from dragoman.engines.engines import Engines
from dragoman.pipelines.speech.lag import Load
from dragoman.store import Usage

_TICK = 0.05
_BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)


class Metrics:
    """The counters and histograms that requests update, and the figures that are read at each scrape."""

    def __init__(self, engines: Engines, load: Load) -> None:
        self._engines = engines
        self._load = load
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        counter = partial(Counter, namespace="dragoman", registry=self._registry)
        histogram = partial(Histogram, namespace="dragoman", registry=self._registry, buckets=_BUCKETS)
        self.requests = counter("requests", "Requests and streams that ended", ["method", "route", "status"])
        self.durations = histogram("request_seconds", "Time to answer over HTTP", ["route"])
        self.lags = histogram(
            "live_lag_seconds", "From the end of a segment's closing pause to its last result"
        )
        self._loop_lags = histogram("loop_lag_seconds", "How late the event loop ran a task that was due")

    async def watch_loop(self) -> None:
        """Measure for ever how late the event loop wakes a task, which is how long any caller is held up."""
        while True:
            due = time.monotonic() + _TICK
            await asyncio.sleep(_TICK)
            self._loop_lags.observe(max(time.monotonic() - due, 0))

    def collect(self, usage: dict[str, Usage]) -> list[Metric]:
        """The process's own figures, with the `usage` that this caller may see."""
        return [*self._registry.collect(), *self._current(usage)]

    def _current(self, usage: dict[str, Usage]) -> Iterator[Metric]:
        cache, pool = self._engines.cache, self._engines.pool
        yield family("gauge", "live_streams", "Open live streams", {(): len(self._load.streams)})
        yield family("gauge", "live_drafts", "1 while the load allows drafts", {(): self._load.allows_drafts})
        yield family("counter", "cache_hits", "Sentences answered from the cache", {(): cache.hits})
        yield family("counter", "cache_misses", "Sentences not found in the cache", {(): cache.misses})
        yield family("gauge", "cache_bytes", "The size of the cache", {(): cache.size})
        yield family("gauge", "memory_budget_bytes", "The memory that models may take", {(): pool.budget})
        models = pool.report()
        for kind, name, field, meaning in (
            ("gauge", "model_bytes", "memory", "A loaded model's share of the budget"),
            ("gauge", "model_pending", "pending", "Items waiting or running"),
            ("counter", "model_batches", "batches", "Batches since it was loaded"),
            ("counter", "model_items", "items", "Items since it was loaded"),
        ):
            values = {(model.name, model.lane): getattr(model, field) for model in models}
            yield family(kind, name, meaning, values, "model", "lane")
        for field in ("requests", "characters", "audio_seconds"):
            totals = {(tenant,): getattr(used, field) for tenant, used in usage.items()}
            yield family("counter", f"tenant_{field}", "Usage since the first day", totals, "tenant")


def rendered(families: list[Metric]) -> bytes:
    """Prometheus's text format."""
    return generate_latest(SimpleNamespace(collect=lambda: families))


def family(kind: str, name: str, meaning: str, values: Mapping[Any, float | None], *labels: str) -> Metric:
    """A gauge or a counter. Each key of `values` is a tuple with a value for each label. None is left out."""
    shape = CounterMetricFamily if kind == "counter" else GaugeMetricFamily
    metric = shape(f"dragoman_{name}", meaning, labels=labels)
    for key, value in values.items():
        if value is not None:
            metric.add_metric(list(map(str, key)), value)
    return metric
