"""`/v1/notifications`: the webhooks that have not been delivered, and the secret that signs them."""

from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, Field

from dragoman.server.http import schemas
from dragoman.server.http.dependencies import KeyHolder, State
from dragoman.server.routes.jobs import PageSize, PrintableFilter
from dragoman.store import tenants
from dragoman.store.jobs import lookup, outbox
from dragoman.timestamps import rfc3339

router = APIRouter(prefix="/v1/notifications")


class NotificationInfo(BaseModel):
    id: str = Field(description="Its webhook-id")
    job: str | None
    type: str
    url: str
    state: Literal["pending", "failed"]
    attempts: int
    next_attempt: str | None
    error: str | None


class RetryCount(BaseModel):
    retried: int


class WebhookSecret(BaseModel):
    secret: str


async def _job_number(state: State, caller: KeyHolder, job: str | None = None) -> int | None:
    return (await state.database.call(lookup.find, caller.tenant, job)).number if job else None


_JobFilter = Annotated[int | None, Depends(_job_number)]


@router.get("", response_model=schemas.list_of("notifications", NotificationInfo, paged=True))
async def list_notifications(
    state: State,
    caller: KeyHolder,
    job: _JobFilter,
    only: Annotated[Literal["pending", "failed"] | None, Query(alias="state")] = None,
    after: PrintableFilter = None,
    limit: PageSize = 100,
) -> Any:
    """Those that have not been delivered, oldest first. One that has `failed` is not tried any more."""
    failed = None if only is None else only == "failed"
    rows = await state.database.call(outbox.page, caller.tenant, job, failed, after, limit + 1)
    shown = [
        {
            **row._asdict(),
            # A channel's is from the operator's settings, and may hold the operator's token.
            "url": _origin(row.url) if row.type.startswith("channel.") else row.url,
            "state": "failed" if row.due is None else "pending",
            "next_attempt": rfc3339(row.due),
        }
        for row in rows[:limit]
    ]
    return {"notifications": shown, "next": shown[-1]["id"] if rows[limit:] else None}


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


@router.post("/retry")
async def retry_notifications(state: State, caller: KeyHolder, job: _JobFilter) -> RetryCount:
    """Send again, under the same ids, all that have failed at least once."""
    return RetryCount(retried=await state.database.call(outbox.retry, caller.tenant, job))


@router.get("/secret")
async def show_secret(state: State, caller: KeyHolder) -> WebhookSecret:
    """The tenant's secret, for verifying signatures."""
    newest, *_ = await state.database.call(tenants.secrets_of, caller.tenant)
    return WebhookSecret(secret=newest)


@router.post("/secret")
async def rotate_secret(state: State, caller: KeyHolder) -> WebhookSecret:
    """Replace the secret. For a day, notifications are signed with the old one too."""
    return WebhookSecret(secret=await state.database.call(tenants.rotate_secret, caller.tenant))
