"""Routes that describe the server."""

from dataclasses import asdict
from datetime import date

from cachetools.func import ttl_cache
from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from dragoman.models import Need
from dragoman.server import queues, shapes
from dragoman.server.access import bearer
from dragoman.server.state import State, state_of
from dragoman.text import languages as names

router = APIRouter()


@router.head("/health", include_in_schema=False)
@router.get("/health", openapi_extra={"security": []})
async def health() -> shapes.Health:
    """200 while the server takes work, and 503 once it is draining."""
    return shapes.Health()


@router.get("/metrics", **shapes.giving("text/plain"))
async def metrics(request: Request) -> Response:
    """Prometheus metrics. Only an admin's key shows other tenants' usage and queues."""
    state = state_of(request)
    caller = await state.gate.identify(bearer(request.headers))
    body = state.metrics.render(await state.meter.totals(caller), await queues.metrics(state, caller))
    return Response(body, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/v1/languages")
async def languages(request: Request) -> shapes.Languages:
    """The languages on offer. A model that has not been downloaded yet may turn out not to be had."""
    state = state_of(request)
    await state.admit(request)
    return shapes.Languages(languages=offered(state))


# It takes over 10 ms, and every listener of a talk asks.
@ttl_cache(4, 10)
def offered(state: State) -> list[shapes.Language]:
    pairs = state.engines.shelf.pairs()
    codes = sorted(state.engines.offered or {code for pair in pairs for code in pair})

    def reaches(source: str, target: str) -> bool:
        return source != target and ((source, target) in pairs or {(source, "en"), ("en", target)} <= pairs)

    return [language(state, code, [target for target in codes if reaches(code, target)]) for code in codes]


def language(state: State, code: str, targets: list[str]) -> shapes.Language:
    voice = state.engines.shelf.covers(Need.voice(code))
    return shapes.Language(code=code, name=names.name(code), targets=targets, voice=voice)


def base_url(request: Request) -> str:
    return (state_of(request).settings.server.public_url or str(request.base_url)).rstrip("/")


@router.get("/v1/profiles")
async def profiles(request: Request) -> shapes.Profiles:
    """The named profiles. A pair of languages, such as en-de, is a profile too."""
    state = state_of(request)
    await state.admit(request)
    named = state.profiles.named.items()
    return shapes.Profiles(
        profiles=[
            shapes.Profile(name=name, source=plan.source, target=list(plan.targets)) for name, plan in named
        ]
    )


@router.get("/v1/services")
async def services(request: Request) -> shapes.Services:
    """The services that a profile may name, the workers, and the models that are loaded here."""
    state = state_of(request)
    await state.admit(request)
    workers = [shapes.Worker(**each) for each in state.profiles.cluster.report()]
    names = [*state.profiles.services.names, *(offer.name for each in workers for offer in each.services)]
    return shapes.Services(
        services=[shapes.Service(name=name) for name in dict.fromkeys(names)],
        workers=workers,
        models=[shapes.LoadedModel(**asdict(model)) for model in state.engines.residents.report()],
        loading=[
            shapes.Loading(label=label, done=done, total=total)
            for label, done, total in state.announcer.under_way()
        ],
        streams=len(state.load.streams),
        lag=round(state.load.lag, 2),
    )


@router.get("/v1/usage")
async def usage(request: Request, since: date = date.min) -> shapes.Usages:
    """What the caller's tenant has used since a day (UTC). An admin sees every tenant."""
    state = state_of(request)
    totals = await state.meter.totals(await state.admit(request), since)
    return shapes.Usages(
        usage=[shapes.TenantUsage(tenant=name, **asdict(used)) for name, used in totals.items()]
    )
