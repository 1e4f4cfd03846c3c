import asyncio

import pytest

from dragoman.errors import Conflict
from dragoman.server.http.dependencies import cancelled_when


def until(event):
    return cancelled_when(event.wait, Conflict("stopped"))


async def test_the_event_cancels_the_block_with_its_error_and_not_the_task():
    event = asyncio.Event()
    event.set()
    with pytest.raises(Conflict, match="stopped"):
        async with until(asyncio.Event()), until(event), until(asyncio.Event()):
            await asyncio.Future()
    assert not asyncio.current_task().cancelling()


async def test_an_event_as_the_block_ends_cancels_nothing_later():
    for steps in range(2):
        async with until(event := asyncio.Event()):
            await asyncio.sleep(0)
            event.set()
            for _ in range(steps):
                await asyncio.sleep(0)
        for _ in range(3):
            await asyncio.sleep(0)
        assert asyncio.all_tasks() == {asyncio.current_task()}


async def test_the_blocks_own_timeout_stays_a_timeout():
    with pytest.raises(TimeoutError):
        async with until(asyncio.Event()), asyncio.timeout(0):
            await asyncio.Future()
