"""Routes that describe the server: its languages, profiles, services and usage."""

from dataclasses import asdict
from datetime import date
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from dragoman.server.http import schemas
from dragoman.server.http.dependencies import KeyHolder, State
from dragoman.server.logs import ModelProgress
from dragoman.server.routes import language_list

router = APIRouter(prefix="/v1")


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


class ServiceReport(BaseModel):
    services: list[ServiceInfo]
    workers: list[WorkerInfo]
    models: list[ModelInfo]
    loading: list[ModelProgress] = Field(description="Downloads and conversions of models")
    streams: int = Field(description="Live streams on this server")
    lag: float = Field(description="The median of the seconds that they are behind")


@router.get("/languages", response_model=schemas.list_of("languages", schemas.Language))
async def languages(state: State, _: KeyHolder) -> Any:
    """The languages on offer. A model that has not been downloaded yet may turn out not to be had."""
    return {"languages": language_list.offered(state)}


@router.get("/profiles", response_model=schemas.list_of("profiles", ProfileInfo))
async def profiles(state: State, _: KeyHolder) -> Any:
    """The named profiles. A pair of languages, such as en-de, is a profile too."""
    named = state.profiles.named.items()
    return {"profiles": [{"name": name, "source": its.source, "target": its.targets} for name, its in named]}


@router.get("/services", response_model=ServiceReport)
async def services(state: State, _: KeyHolder) -> Any:
    """The services that a profile may name, the workers, and the models that are loaded here."""
    workers = state.cluster.report()
    names = [*state.services.names, *(service["name"] for each in workers for service in each["services"])]
    return {
        "services": [{"name": name} for name in dict.fromkeys(names)],
        "workers": workers,
        "models": state.engines.pool.report(),
        "loading": state.progress.under_way(),
        "streams": len(state.load.streams),
        "lag": round(state.load.lag, 2),
    }


@router.get("/usage", response_model=schemas.list_of("usage", TenantUsage))
async def usage(state: State, caller: KeyHolder, since: date = date.min) -> Any:
    """What the caller's tenant has used since a day (UTC). An admin sees every tenant."""
    totals = await state.meter.totals(caller, since)
    return {"usage": [{"tenant": name, **asdict(used)} for name, used in totals.items()]}
