"""The routes of notifications: those that have not arrived, and the secret that signs them."""

from typing import Literal

from fastapi import APIRouter, Request

from dragoman.server.http.job_schemas import Notification, Notifications, Retried, Secret
from dragoman.server.routes.jobs import Most, Printable
from dragoman.server.state import ServerState, state_of
from dragoman.store import tenants
from dragoman.store.jobs import lookup, outbox
from dragoman.timestamps import rfc3339

router = APIRouter(prefix="/v1/notifications")


@router.get("")
async def list_notifications(
    request: Request,
    job: str | None = None,
    state: Literal["pending", "failed"] | None = None,
    after: Printable = None,
    limit: Most = 100,
) -> Notifications:
    """Those that have not been delivered, oldest first. One that has `failed` is not tried any more."""
    server = state_of(request)
    tenant, failed = (await server.admit(request)).tenant, None if state is None else state == "failed"
    number = await _number(server, tenant, job)
    rows = await server.database.call(outbox.page, tenant, number, failed, after, limit + 1)
    shown = [
        Notification(
            **row._mapping, state="failed" if row.due is None else "pending", next_attempt=rfc3339(row.due)
        )
        for row in rows[:limit]
    ]
    return Notifications(notifications=shown, next=shown[-1].id if rows[limit:] else None)


@router.post("/retry")
async def retry_notifications(request: Request, job: str | None = None) -> Retried:
    """Send again, under the same ids, all that have failed at least once."""
    state = state_of(request)
    tenant = (await state.admit(request)).tenant
    return Retried(retried=await state.database.call(outbox.retry, tenant, await _number(state, tenant, job)))


@router.get("/secret")
async def show_secret(request: Request) -> Secret:
    """The tenant's secret, for verifying signatures."""
    state = state_of(request)
    secrets = await state.database.call(tenants.secrets_of, (await state.admit(request)).tenant)
    return Secret(secret=secrets[0])


@router.post("/secret")
async def rotate_secret(request: Request) -> Secret:
    """Replace it. For a day, notifications are signed with the old one too."""
    state = state_of(request)
    return Secret(
        secret=await state.database.call(tenants.rotate_secret, (await state.admit(request)).tenant)
    )


async def _number(state: ServerState, tenant: str, job: str | None) -> int | None:
    return (await state.database.call(lookup.find, tenant, job)).number if job else None
