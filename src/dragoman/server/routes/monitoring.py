"""`/health` and `/metrics`."""

from typing import Literal

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.core import Metric
from pydantic import BaseModel

from dragoman.server.auth import Identity
from dragoman.server.http import schemas
from dragoman.server.http.dependencies import State, UnmeteredKeyHolder
from dragoman.server.metrics import family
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
    listed, labels = await queues.listing(state, caller.scope), ("tenant", "queue", "priority")
    by_labels = {(queue.tenant, queue.name, queue.priority): queue for queue in listed.queues}
    states = ("waiting", "running", "done", "failed")
    items = {(*key, name): getattr(queue, name) for key, queue in by_labels.items() for name in states}
    found = [family("gauge", "queue_items", "Items of the jobs that are kept", items, *labels, "state")]
    for field, meaning in (
        ("jobs", "Unfinished jobs"),
        ("eta_seconds", "Until it is empty, if nothing new arrives"),
        ("paused", "1 while it is paused"),
        ("raised_to", "The priority to which a deadline has raised it"),
    ):
        values = {key: getattr(queue, field) for key, queue in by_labels.items()}
        found.append(family("gauge", f"queue_{field}", meaning, values, *labels))
    undelivered: dict[tuple[str, str], int] = {}
    for tenant, pending, failed in await state.database.call(outbox.counts, caller.scope):
        undelivered |= {(tenant, "pending"): pending, (tenant, "failed"): failed}
    attempts = state.background.notifier.attempts
    visible = {key: count for key, count in attempts.items() if caller.scope in (None, key[0])}
    return [
        *found,
        family("gauge", "notifications", "Not yet delivered", undelivered, "tenant", "state"),
        family("counter", "notification_attempts", "By this process", visible, "tenant", "outcome"),
        family("gauge", "consumers", "Consumers on this database", {(): listed.consumers}),
    ]
