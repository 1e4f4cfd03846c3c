"""Routes that describe the server."""

from dataclasses import asdict
from datetime import date

from fastapi import APIRouter, Request

from dragoman.server.http import schemas
from dragoman.server.routes import language_list
from dragoman.server.state import state_of

router = APIRouter()


@router.get("/v1/languages")
async def languages(request: Request) -> schemas.Languages:
    """The languages on offer. A model that has not been downloaded yet may turn out not to be had."""
    state = state_of(request)
    await state.admit(request)
    return schemas.Languages(languages=language_list.offered(state))


@router.get("/v1/profiles")
async def profiles(request: Request) -> schemas.Profiles:
    """The named profiles. A pair of languages, such as en-de, is a profile too."""
    state = state_of(request)
    await state.admit(request)
    named = state.profiles.named.items()
    return schemas.Profiles(
        profiles=[
            schemas.Profile(name=name, source=plan.source, target=list(plan.targets)) for name, plan in named
        ]
    )


@router.get("/v1/services")
async def services(request: Request) -> schemas.Services:
    """The services that a profile may name, the workers, and the models that are loaded here."""
    state = state_of(request)
    await state.admit(request)
    workers = [schemas.Worker(**each) for each in state.cluster.report()]
    names = [*state.services.names, *(offer.name for each in workers for offer in each.services)]
    return schemas.Services(
        services=[schemas.Service(name=name) for name in dict.fromkeys(names)],
        workers=workers,
        models=[schemas.LoadedModel(**asdict(model)) for model in state.engines.pool.report()],
        loading=[
            schemas.Loading(label=label, done=done, total=total)
            for label, done, total in state.announcer.under_way()
        ],
        streams=len(state.load.streams),
        lag=round(state.load.lag, 2),
    )


@router.get("/v1/usage")
async def usage(request: Request, since: date = date.min) -> schemas.Usages:
    """What the caller's tenant has used since a day (UTC). An admin sees every tenant."""
    state = state_of(request)
    totals = await state.meter.totals(await state.admit(request), since)
    return schemas.Usages(
        usage=[schemas.TenantUsage(tenant=name, **asdict(used)) for name, used in totals.items()]
    )
