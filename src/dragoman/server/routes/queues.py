"""`/v1/queues`: listing, pausing and resuming queues."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query
from pydantic import BaseModel, Field

from dragoman.server.auth import Identity
from dragoman.server.errors import Forbidden
from dragoman.server.http.dependencies import KeyHolder, State
from dragoman.server.http.schemas import PRINTABLE
from dragoman.server.state import ServerState
from dragoman.store.jobs import queues

router = APIRouter(prefix="/v1/queues")

_Name = Annotated[str, Path(min_length=1, max_length=128, pattern=PRINTABLE)]
_Tenant = Annotated[str | None, Query(max_length=64, pattern=PRINTABLE, description="For an admin: whose")]


class QueueInfo(BaseModel):
    tenant: str
    name: str
    priority: int
    raised_to: int | None
    paused: bool
    jobs: int = Field(description="Those that are unfinished. The other counts are of items.")
    waiting: int
    running: int
    done: int
    failed: int
    eta_seconds: float | None


class QueueList(BaseModel):
    queues: list[QueueInfo]
    consumers: int


@router.get("")
async def list_queues(state: State, caller: KeyHolder) -> QueueList:
    """The tenant's queues, and the number of consumers. An admin sees every tenant's."""
    return await listing(state, caller.scope)


async def _owner(caller: KeyHolder, tenant: _Tenant = None) -> str:
    """The tenant whose queues are meant."""
    if tenant and caller.scope not in (None, tenant):
        raise Forbidden("only an admin's key reaches another tenant's queues")
    return tenant or caller.tenant


_Owner = Annotated[str, Depends(_owner)]


@router.post("/{name:path}/pause")
async def pause_queue(state: State, caller: KeyHolder, owner: _Owner, name: _Name) -> QueueList:
    """Stop claiming from the queues of this name, at every priority. They still take jobs."""
    return await _pause(state, caller, owner, name, paused=True)


@router.post("/{name:path}/resume")
async def resume_queue(state: State, caller: KeyHolder, owner: _Owner, name: _Name) -> QueueList:
    """Undo a pause."""
    return await _pause(state, caller, owner, name, paused=False)


async def _pause(state: ServerState, caller: Identity, owner: str, name: str, *, paused: bool) -> QueueList:
    most = state.settings.limits.queues if owner == caller.tenant else 0
    await state.database.call(queues.pause, owner, name, paused, most)
    listed = await listing(state, owner)
    listed.queues = [queue for queue in listed.queues if queue.name == name]
    return listed


async def listing(state: ServerState, tenant: str | None) -> QueueList:
    """One tenant's queues, or with None every tenant's."""
    tallies, eta = await state.database.call(queues.tallies, tenant), await state.etas.get()
    shown = [
        QueueInfo(
            **{name: getattr(tally.queue, name) for name in ("tenant", "name", "priority", "paused")},
            **{name: getattr(tally, name) for name in ("jobs", "waiting", "running", "done", "failed")},
            raised_to=tally.queue.raised,
            eta_seconds=eta.of_queue(tally.queue.number) if tally.jobs else 0,
        )
        for tally in tallies
    ]
    return QueueList(queues=shown, consumers=eta.consumers)
