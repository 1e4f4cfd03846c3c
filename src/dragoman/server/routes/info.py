"""Routes that describe the server: its languages, profiles, services, usage, health and metrics."""

from dataclasses import asdict
from datetime import date
from functools import partial
from typing import Any, Literal

from cachetools.func import ttl_cache
from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.core import Metric
from pydantic import BaseModel, Field

from dragoman import languages as names
from dragoman.errors import StoreError
from dragoman.models import Need, scores
from dragoman.models.routes import routes
from dragoman.models.scores import PublishedScore
from dragoman.pipelines.talks.offers import is_served
from dragoman.server.auth import Identity
from dragoman.server.http import schemas
from dragoman.server.http.dependencies import KeyHolder, State, UnmeteredKeyHolder
from dragoman.server.logs import ModelProgress
from dragoman.server.metrics import family, rendered
from dragoman.server.routes import channels, queues
from dragoman.server.state import ServerState
from dragoman.store import storage
from dragoman.store.jobs import outbox

router = APIRouter()


class Language(BaseModel):
    code: str
    name: str
    targets: list[str] = Field(description="The languages that text in this one can be put into")
    voice: bool


class ProfileInfo(BaseModel):
    name: str
    source: str | None
    target: list[str]


class TenantUsage(BaseModel):
    tenant: str
    requests: int
    characters: int
    audio_seconds: float


class ServiceInfo(BaseModel):
    name: str


class WorkerService(ServiceInfo):
    role: str | None
    languages: list[str] = Field(description="Codes and pairs. With none, it serves all.")
    standby: bool = Field(description="Whether a worker has first to be started for it")
    live: int = Field(description="Calls under way in the live lane")
    bulk: int = Field(description="Calls under way in the bulk lane")
    seconds: float | None = Field(description="Its busy time for each recent call")


class WorkerInfo(BaseModel):
    id: str
    name: str
    address: str | None = Field(description="Null if it can only dial out")
    found: str = Field(description="By mdns, address or join")
    draining: bool
    round_trip: float = Field(description="In seconds")
    services: list[WorkerService]


class ModelInfo(BaseModel):
    name: str
    lane: Literal["live", "bulk"]
    memory: int = Field(description="Its share of the budget, in bytes")
    pending: int = Field(description="Items waiting or running")
    scores: dict[str, PublishedScore] = Field(
        description="Its published scores on FLORES, by pair, such as en>de"
    )


class ServiceReport(BaseModel):
    services: list[ServiceInfo]
    workers: list[WorkerInfo]
    models: list[ModelInfo]
    loading: list[ModelProgress] = Field(description="Downloads and conversions of models")
    streams: int = Field(description="Live streams on this server")
    lag: float = Field(description="The median of the seconds that they are behind")


class KeyInfo(BaseModel):
    tenant: str
    id: str | None = Field(description="As `dragoman keys list` shows it. Null if the server needs no key.")
    admin: bool
    profile: str | None = Field(description="The profile for requests that name none")


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/v1/languages", response_model=schemas.list_of("languages", Language))
async def languages(state: State, _: KeyHolder) -> Any:
    """The languages on offer. A model that has not been downloaded yet may turn out not to be had."""
    return {"languages": offered_languages(state)}


@router.get("/v1/profiles", response_model=schemas.list_of("profiles", ProfileInfo))
async def profiles(state: State, _: KeyHolder) -> Any:
    """The named profiles. A pair of languages, such as en-de, is a profile too."""
    named = state.profiles.named.items()
    return {"profiles": [{"name": name, "source": its.source, "target": its.targets} for name, its in named]}


@router.get("/v1/services", response_model=ServiceReport)
async def services(state: State, _: KeyHolder) -> Any:
    """The services that a profile may name, the workers, and the models that are loaded here."""
    workers = state.cluster.report()
    listed = [*state.services.names, *(service["name"] for each in workers for service in each["services"])]
    return {
        "services": [{"name": name} for name in dict.fromkeys(listed)],
        "workers": workers,
        "models": [
            asdict(each) | {"scores": scores.of_model(each.name)} for each in state.engines.pool.report()
        ],
        "loading": state.progress.under_way(),
        "streams": len(state.load.streams),
        "lag": round(state.load.lag, 2),
    }


@router.get("/v1/usage", response_model=schemas.list_of("usage", TenantUsage))
async def usage(state: State, caller: KeyHolder, since: date = date.min) -> Any:
    """What the caller's tenant has used since a day (UTC). An admin sees every tenant."""
    totals = await state.meter.totals(caller, since)
    return {"usage": [{"tenant": name, **asdict(used)} for name, used in totals.items()]}


@router.get("/v1/key")
async def key(caller: UnmeteredKeyHolder) -> KeyInfo:
    """Whose key the request has."""
    name = caller.key.id if caller.key else None
    return KeyInfo(tenant=caller.tenant, id=name, admin=caller.admin, profile=caller.profile)


@router.head("/health", include_in_schema=False)
@router.get("/health")
async def health() -> Health:
    """200 while the server takes work, and 503 once it is draining."""
    return Health()


@router.head("/ready", include_in_schema=False)
@router.get("/ready")
async def ready(state: State) -> Health:
    """200 while the database answers within two seconds and the server is not draining, and otherwise 503."""
    if not await state.readiness.check():
        raise StoreError("the database does not answer")
    return Health()


@router.get("/metrics", **schemas.giving("text/plain"))
async def metrics(state: State, caller: UnmeteredKeyHolder) -> Response:
    """Prometheus metrics. Only an admin's key shows other tenants' usage and queues."""
    families = state.metrics.collect(await state.meter.totals(caller)) + await _queue_metrics(state, caller)
    families += await channels.metrics(state, caller)
    body = await state.engines.threads.in_lane(partial(rendered, families), bulk=False)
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
    held = await state.database.call(storage.held)
    stored = {(tenant,): size for tenant, size in held.items() if caller.scope in (None, tenant)}
    return [
        *found,
        family("gauge", "notifications", "Not yet delivered", undelivered, "tenant", "state"),
        family("counter", "notification_attempts", "By this process", visible, "tenant", "outcome"),
        family("gauge", "tenant_storage_bytes", "What it is charged for", stored, "tenant"),
        family("gauge", "consumers", "Consumers on this database", {(): listed.consumers}),
    ]


# It takes over 10 ms, and every listener of a talk asks.
@ttl_cache(4, 10)
def offered_languages(state: ServerState) -> list[Language]:
    pairs = state.engines.library.pairs()
    codes = sorted(state.engines.offered or {code for pair in pairs for code in pair})

    def targets(source: str) -> list[str]:
        return [
            target
            for target in codes
            if target != source and routes(source, target, partial(is_served, pairs))
        ]

    return [language(state, code, targets(code)) for code in codes]


def language(state: ServerState, code: str, targets: list[str]) -> Language:
    voice = state.engines.library.covers(Need.voice(names.normalize(code)))
    return Language(code=code, name=names.name(code), targets=targets, voice=voice)
