"""Routes that describe the server."""

from dataclasses import asdict
from datetime import date

from fastapi import APIRouter, Request

from dragoman.server import offer, shapes
from dragoman.server.state import state_of

router = APIRouter()


@router.get("/v1/languages")
async def languages(request: Request) -> shapes.Languages:
    """The languages on offer. A model that has not been downloaded yet may turn out not to be had."""
    state = state_of(request)
    await state.admit(request)
    return shapes.Languages(languages=offer.offered(state))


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
