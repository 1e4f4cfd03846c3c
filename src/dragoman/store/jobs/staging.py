"""How a job gets in: its inputs are staged in short transactions, and one more publishes it."""

import hashlib
import json
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from sqlalchemy import Connection, select, update

from dragoman.errors import Conflict, StoreError
from dragoman.settings import LimitSettings
from dragoman.store import schema, storage
from dragoman.store.database import Database
from dragoman.store.jobs import keeping, queues, settling
from dragoman.store.jobs.lookup import StoredJob, read
from dragoman.store.jobs.shapes import ALL_SLOTS, NEWS, WORK, JobInput, Span
from dragoman.store.schema import jobs
from dragoman.store.tenants import add_tenant, lock_tenant

# The bytes that rows take beside their content: a job's own, an input's, and a result's.
_JOB_ROWS, _INPUT_ROW, _RESULT_ROW = 2000, 50, 200
# The fields of an order that a draft has from its start.
_KEPT = "tenant", "task", "targets", "engines", "highest", "on_success", "on_failure", "notify", "reference"


@dataclass(frozen=True, slots=True, kw_only=True)
class Order:
    """All of a job but its inputs. `task` is for whoever runs its items, and `engines` names each target's.

    With `together`, an input is handed out once for all targets. `highest` is the key's highest priority.
    """

    tenant: str
    task: Mapping[str, Any]
    targets: Sequence[str | None]
    engines: Sequence[str]
    together: bool = False
    queue: str = "default"
    priority: int = 1
    highest: int = 1000
    deadline: float | None = None
    on_success: str | None = None
    on_failure: str | None = None
    notify: Literal["job", "item"] = "job"
    reference: str | None = None
    idempotency: str | None = None


@dataclass
class Draft:
    """A job on its way in. One that is left alone for `timeout` seconds is purged.

    Each of its results is expected to be `growth` times the size of its input.
    """

    order: Order
    timeout: float
    limits: LimitSettings
    growth: float = 2
    id: str = field(default_factory=lambda: f"job_{secrets.token_hex(12)}")
    number: int | None = None
    count: int = 0
    size: int = 0
    parts: int = 0
    published: bool = False

    def __post_init__(self) -> None:
        # A deadline is often worked out from the clock, and so differs in a repeat of the same submission.
        repeatable = asdict(replace(self.order, deadline=None, highest=0))
        self.digest = hashlib.sha256(json.dumps(repeatable).encode())

    def note(self, inputs: Sequence[JobInput]) -> None:
        if self.order.idempotency:
            for _, label, content in inputs:
                self.digest.update(b"%d %a %s" % (len(content), label, content))


def stage(database: Database, draft: Draft, inputs: Sequence[JobInput]) -> None:
    """Store more of a draft's inputs. With none, this only shows that the submission is still alive."""
    draft.note(inputs)
    with database.writing() as connection:
        _add(database, connection, draft, inputs)


def attach(database: Database, draft: Draft, part: bytes) -> None:
    """Store the next part of the job's original file."""
    draft.note([JobInput(0, None, part)])
    with database.writing() as connection:
        job = _add(database, connection, draft, [], len(part))
        database.backend.load(connection, schema.originals, [(job, draft.parts, part)])
    draft.parts += 1


def publish(database: Database, draft: Draft, inputs: Sequence[JobInput]) -> StoredJob:
    """Queue a draft. If its idempotency key was used, this gives the earlier job, and the draft stays."""
    order = draft.order
    draft.note(inputs)
    fingerprint = draft.digest.hexdigest() if order.idempotency else None
    with database.writing() as connection:
        lock_tenant(connection, order.tenant)
        if order.idempotency:
            same = jobs.c.tenant == order.tenant, jobs.c.idempotency == order.idempotency
            if earlier := connection.execute(select(jobs.c.id, jobs.c.fingerprint).where(*same)).first():
                if earlier.fingerprint != fingerprint:
                    raise Conflict(f"this Idempotency-Key was used for a different job, {earlier.id}")
                return read(connection, order.tenant, earlier.id)
        number = _add(database, connection, draft, inputs)
        queue = queues.enter(
            connection, order.tenant, order.queue, order.priority, order.highest, draft.limits.queues
        )
        now = database.now()
        job = connection.execute(
            update(jobs)
            .where(jobs.c.number == number)
            .values(
                queue=queue,
                position=now,
                expires=None,
                total=draft.count * len(order.targets),
                size=draft.size * (1 if order.together else len(order.targets)),
                deadline=order.deadline,
                idempotency=order.idempotency,
                fingerprint=fingerprint,
            )
            .returning(jobs)
        ).one()
        if order.task.get("keep"):
            keeping.begin(database, connection, job)
        if draft.count:
            slots = [(ALL_SLOTS, order.engines[0])] if order.together else enumerate(order.engines)
            whole = [(Span(number, slot, 0, draft.count, draft.size, engine), 0.0) for slot, engine in slots]
            settling.enqueue(connection, job, whole)
        else:
            settling.advance(database, connection, [(job, [], now)])
        made = read(connection, order.tenant, job.id)
    draft.published = True
    database.notify(WORK if draft.count else NEWS)
    return made


def abandon(database: Database, draft: Draft) -> bool:
    """Mark a draft for purging. One that was published stays, even if word of that never came back."""
    unpublished = update(jobs).where(jobs.c.id == draft.id, jobs.c.queue.is_(None))
    return bool(database.change(unpublished.values(state="deleted", expires=0), freeing=True))


def _add(
    database: Database, connection: Connection, draft: Draft, inputs: Sequence[JobInput], attached: int = 0
) -> int:
    order, now, cost = draft.order, database.now(), attached + _cost(draft, inputs)
    if draft.number is None:
        cost += _JOB_ROWS
        add_tenant(connection, order.tenant)
        row = {name: getattr(order, name) for name in _KEPT}
        row |= {"id": draft.id, "state": "queued", "created": now, "expires": now + draft.timeout}
        row |= {"size": 0, "total": 0, "done": 0, "failed": 0, "stored": cost}
        draft.number = connection.execute(jobs.insert().returning(jobs.c.number), row).scalar_one()
    else:
        staged = update(jobs).where(jobs.c.id == draft.id, jobs.c.state == "queued", jobs.c.queue.is_(None))
        if not connection.execute(
            staged.values(expires=now + draft.timeout, stored=jobs.c.stored + cost)
        ).rowcount:
            raise StoreError("this submission was held up for too long, and was dropped; send it again")
    number = draft.number
    if cost:
        storage.charge(database, connection, order.tenant, cost, draft.limits.storage)
    if inputs:
        rows = ((number, place, *each) for place, each in enumerate(inputs, draft.count))
        database.backend.load(connection, schema.inputs, rows)
        draft.count += len(inputs)
        draft.size += sum(each.size for each in inputs)
    return number


def _cost(draft: Draft, inputs: Sequence[JobInput]) -> int:
    """The bytes that inputs and their results will take, so that a job that is accepted can be finished."""
    given = sum(len(content) + len(label or "") for _, label, content in inputs)
    copies = len(draft.order.targets) * (2 if draft.order.notify == "item" else 1)
    return given + _INPUT_ROW * len(inputs) + int(copies * (draft.growth * given + _RESULT_ROW * len(inputs)))
