"""`/health` and `/metrics`."""

from typing import Literal

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from pydantic import BaseModel

from dragoman.server.auth import Identity
from dragoman.server.http import schemas
from dragoman.server.http.dependencies import State, UnmeteredKeyHolder
from dragoman.server.routes import queues
from dragoman.server.state import ServerState
from dragoman.store.jobs import outbox

router = APIRouter()


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.head("/health", include_in_schema=False)
@router.get("/health")
async def health() -> Health:
    """200 while the server takes work, and 503 once it is draining."""
    return Health()


@router.get("/metrics", **schemas.giving("text/plain"))
async def metrics(state: State, caller: UnmeteredKeyHolder) -> Response:
    """Prometheus metrics. Only an admin's key shows other tenants' usage and queues."""
    body = state.metrics.render(await state.meter.totals(caller), await _queue_metrics(state, caller))
    return Response(body, media_type=CONTENT_TYPE_PLAIN_0_0_4)


async def _queue_metrics(state: ServerState, caller: Identity) -> list[Metric]:
    listed, labels = await queues.listing(state, caller.scope), ["tenant", "queue", "priority"]
    items = GaugeMetricFamily(
        "dragoman_queue_items", "Items of the jobs that are kept", labels=[*labels, "state"]
    )
    gauges = {
        field: GaugeMetricFamily(f"dragoman_queue_{field}", meaning, labels=labels)
        for field, meaning in (
            ("jobs", "Unfinished jobs"),
            ("eta_seconds", "Until it is empty, if nothing new arrives"),
            ("paused", "1 while it is paused"),
            ("raised_to", "The priority to which a deadline has raised it"),
        )
    }
    for queue in listed.queues:
        own = [queue.tenant, queue.name, str(queue.priority)]
        for name in ("waiting", "running", "done", "failed"):
            items.add_metric([*own, name], getattr(queue, name))
        for field, gauge in gauges.items():
            if (value := getattr(queue, field)) is not None:
                gauge.add_metric(own, value)
    held = GaugeMetricFamily("dragoman_notifications", "Not yet delivered", labels=["tenant", "state"])
    for tenant, pending, failed in await state.database.call(outbox.counts, caller.scope):
        held.add_metric([tenant, "pending"], pending)
        held.add_metric([tenant, "failed"], failed)
    tried = CounterMetricFamily(
        "dragoman_notification_attempts", "By this process", labels=["tenant", "outcome"]
    )
    for (tenant, outcome), count in state.background.notifier.attempts.items():
        if caller.scope in (None, tenant):
            tried.add_metric([tenant, outcome], count)
    consumers = GaugeMetricFamily("dragoman_consumers", "Consumers on this database", listed.consumers)
    return [items, *gauges.values(), held, tried, consumers]
