"""The routes of queues."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request

from dragoman.server.errors import Forbidden
from dragoman.server.http.job_schemas import PRINTABLE, Queue, Queues
from dragoman.server.state import ServerState, state_of
from dragoman.store.jobs import queues

router = APIRouter(prefix="/v1/queues")

Name = Annotated[str, Path(min_length=1, max_length=128, pattern=PRINTABLE)]
Tenant = Annotated[
    str | None, Query(max_length=64, pattern=PRINTABLE, description="For an admin: whose queue")
]


@router.get("")
async def list_queues(request: Request) -> Queues:
    """The tenant's queues, and the number of consumers. An admin sees every tenant's."""
    state = state_of(request)
    return await listing(state, (await state.admit(request)).scope)


@router.post("/{name:path}/pause")
async def pause_queue(request: Request, name: Name, tenant: Tenant = None) -> Queues:
    """Stop claiming from the queues of this name, at every priority. They still take jobs."""
    return await _pause(request, name, tenant, paused=True)


@router.post("/{name:path}/resume")
async def resume_queue(request: Request, name: Name, tenant: Tenant = None) -> Queues:
    """Undo a pause."""
    return await _pause(request, name, tenant, paused=False)


async def _pause(request: Request, name: str, tenant: str | None, *, paused: bool) -> Queues:
    state = state_of(request)
    caller = await state.admit(request)
    tenant = tenant or caller.tenant
    if caller.scope not in (None, tenant):
        raise Forbidden("only an admin's key reaches another tenant's queues")
    most = state.settings.limits.queues if tenant == caller.tenant else 0
    await state.database.call(queues.pause, tenant, name, paused, most)
    listed = await listing(state, tenant)
    return Queues(queues=[queue for queue in listed.queues if queue.name == name], consumers=listed.consumers)


async def listing(state: ServerState, tenant: str | None) -> Queues:
    tallies, outlook = await state.database.call(queues.tallies, tenant), await state.outlooks.get()
    shown = [
        Queue(
            **{name: getattr(tally.queue, name) for name in ("tenant", "name", "priority", "paused")},
            **{name: getattr(tally, name) for name in ("jobs", "waiting", "running", "done", "failed")},
            raised_to=tally.queue.raised,
            eta_seconds=outlook.of_queue(tally.queue.number) if tally.jobs else 0,
        )
        for tally in tallies
    ]
    return Queues(queues=shown, consumers=outlook.consumers)
