"""Taking a job in, however large, in bounded memory. It is published whole, or leaves nothing."""

import asyncio
import sys
from collections.abc import AsyncIterable, Sequence

from dragoman.flow import finishing, task_group
from dragoman.queues.polling import surviving
from dragoman.settings import Settings
from dragoman.store import Database
from dragoman.store.jobs import retention, staging
from dragoman.store.jobs.lookup import StoredJob
from dragoman.store.jobs.shapes import JobInput
from dragoman.store.jobs.staging import Draft, Order

# A transaction holds about this many inputs or bytes.
_INPUTS, _BYTES = 5000, 4 << 20


async def submit(
    database: Database,
    order: Order,
    batches: AsyncIterable[Sequence[JobInput]],
    settings: Settings,
    original: AsyncIterable[bytes] | None = None,
    growth: float = 2,
) -> StoredJob:
    """Store a job, and return it once it is durable. If this process dies, what it staged is purged later."""
    lease = settings.queues.lease
    draft = Draft(order, 4 * lease, settings.limits, growth)
    writing = asyncio.Lock()

    async def write(inputs: Sequence[JobInput]) -> None:
        try:
            await finishing(database.call(staging.stage, draft, inputs))
        finally:
            writing.release()

    async def keep_alive() -> None:
        while True:
            await asyncio.sleep(lease)
            if draft.number is not None:
                await writing.acquire()
                await write([])

    held: list[JobInput] = []
    try:
        async with task_group() as tasks:
            alive, size = tasks.create_task(keep_alive()), 0
            async for batch in batches:
                for first in range(0, len(batch), _INPUTS):
                    some = batch[first : first + _INPUTS]
                    held += some
                    size += sum(len(each.content) for each in some)
                    if len(held) >= _INPUTS or size >= _BYTES:
                        await writing.acquire()  # One is written while the next is read.
                        tasks.create_task(write(held))
                        held, size = [], 0
            if original:
                async for part in original:
                    async with writing:
                        await finishing(database.call(staging.attach, draft, part))
            alive.cancel()
        return await finishing(database.call(staging.publish, draft, held))
    finally:
        if draft.number is not None and not draft.published:
            with surviving("clear up after a submission"):
                if await database.call(staging.abandon, draft):
                    await purge(database, draft.number)


async def purge(database: Database, number: int, steps: int = sys.maxsize) -> None:
    """Delete a job's rows in short transactions, so that others can write in between."""
    for _ in range(steps):
        if not await database.call(retention.purge, number):
            break
        await asyncio.sleep(0.01)
    await database.call(Database.scrub)
