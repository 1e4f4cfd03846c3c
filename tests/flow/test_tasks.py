import asyncio
import gc
from concurrent.futures import Future

import pytest

from dragoman.flow import Message, Turnstile, Urgency, shared, together
from tests.support.virtual_time import virtual


async def test_results_come_in_order():
    assert await together(asyncio.sleep(0.003 - n / 1000, n) for n in range(3)) == [0, 1, 2]


async def test_a_failure_is_raised_bare_and_cancels_the_rest(no_leaked_tasks):
    async def fail():
        raise KeyError

    with pytest.raises(KeyError):
        await together([asyncio.sleep(1000), fail()])


async def test_shared_work_outlives_a_caller_and_fails_quietly(caplog):
    work = Future()
    caller = asyncio.create_task(shared(work))
    await asyncio.sleep(0)
    caller.cancel()
    await asyncio.wait([caller])
    work.set_exception(KeyError())
    with pytest.raises(KeyError):
        await shared(work)
    del caller
    gc.collect()
    assert not caplog.records


@virtual
async def test_a_turnstile_admits_by_urgency_and_loses_no_place_to_those_who_leave():
    turnstile, admitted = Turnstile(1), []

    async def visit(name, urgency):
        async with turnstile.turn(Message("", {"urgency": urgency})):
            admitted.append(name)
            await asyncio.sleep(1)

    order = {"first": Urgency.BULK, "draft": Urgency.DRAFT, "gone": Urgency.STREAM, "final": Urgency.STREAM}
    visits = {name: asyncio.create_task(visit(name, urgency)) for name, urgency in order.items()}
    await asyncio.sleep(0.5)
    visits["first"].cancel()
    visits["gone"].cancel()
    await asyncio.wait(visits.values())
    assert admitted == ["first", "final", "draft"]
