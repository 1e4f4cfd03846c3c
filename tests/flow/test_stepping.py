"""Continuous batching, with a model whose item is a name and a number of steps."""

import asyncio
import queue
import threading
from contextlib import closing

import pytest

from dragoman.errors import DragomanError
from dragoman.flow import Urgency, stepping
from dragoman.flow.processors import Processors
from dragoman.flow.stepping import SteppingBatcher


class Counting:
    """Each step reports who is in it, and then waits to be let go."""

    def __init__(self):
        self.steps, self.go, self.shrunk = queue.Queue(), threading.Semaphore(0), threading.Event()
        self.alone = []

    def __call__(self, items):
        return [1 / len(name) and name.upper() for name, _ in items]

    def running_batch(self):
        return Batch(self)

    async def next_step(self):
        return await asyncio.to_thread(self.steps.get, timeout=30)

    async def advance(self):
        self.go.release()
        return await self.next_step()


class Batch:
    def __init__(self, model):
        self.model, self.left, self.shrink = model, {}, model.shrunk.set

    def add(self, key, item):
        self.left[key] = item

    def discard(self, key):
        del self.left[key]

    def step(self, *, alone):
        self.model.alone.append(alone)
        self.model.steps.put(sorted(name for name, _ in self.left.values()))
        assert self.model.go.acquire(timeout=30)
        self.model(self.left.values())
        self.left = {key: (name, steps - 1) for key, (name, steps) in self.left.items()}
        ended = [key for key, (_, steps) in self.left.items() if not steps]
        return [(key, self.left.pop(key)[0].upper()) for key in ended]


@pytest.fixture
def model():
    return Counting()


@pytest.fixture
def submit(model):
    async def submit(*items, urgency=Urgency.REQUEST, tenant="ann"):
        task = asyncio.create_task(submit.batcher.submit_all(items, urgency, tenant))
        await asyncio.sleep(0)
        return task

    with closing(SteppingBatcher(model, 2)) as submit.batcher:
        yield submit
        model.go.release(1000)


async def test_an_item_joins_at_the_next_step_and_leaves_when_it_is_done(model, submit):
    slow = await submit(("slow", 4))
    assert await model.next_step() == ["slow"]
    quick = await submit(("quick", 1))
    assert await model.advance() == ["quick", "slow"]
    assert await model.advance() == ["slow"]
    assert (await quick, slow.done()) == (["QUICK"], False)


async def test_more_urgent_work_has_the_worker_to_itself_and_the_rest_goes_on_where_it_was(model, submit):
    bulk = await submit(("a", 2), ("b", 2), urgency=Urgency.BULK)
    assert await model.next_step() == ["a", "b"]
    await submit(("live", 2), urgency=Urgency.STREAM)
    assert [await model.advance() for _ in range(3)] == [["live"], ["live"], ["a", "b"]]
    model.go.release()
    assert await bulk == ["A", "B"]


async def test_a_full_batch_takes_another_tenants_first_item_and_no_more(model, submit):
    await submit(*[(f"ann{n}", 9) for n in range(5)])
    assert await model.next_step() == ["ann0", "ann1"]
    await submit(("bob0", 9), ("bob1", 9), tenant="bob")
    assert [await model.advance() for _ in range(2)] == [["ann0", "ann1", "bob0"]] * 2


async def test_a_cancelled_item_stops_costing_steps(model, submit):
    gone = await submit(("gone", 9))
    await model.next_step()
    await submit(("stays", 9))
    assert await model.advance() == ["gone", "stays"]
    gone.cancel()
    await asyncio.wait([gone])
    assert await model.advance() == ["stays"]


async def test_an_item_that_breaks_a_step_fails_alone(model, submit):
    model.go.release(1000)
    good, bad = await (await submit(("good", 3), ("", 3)))
    assert (good, type(bad)) == ("GOOD", ZeroDivisionError)
    assert await (await submit(("later", 2))) == ["LATER"]


async def test_workers_share_the_items_out(model):
    left = threading.Semaphore(0)

    class Watched(Processors):
        def leave(self, worker):
            super().leave(worker)
            left.release()

    with closing(SteppingBatcher(model, 64, workers=2, processors=Watched())) as batcher:
        work = asyncio.create_task(batcher.submit_all([(name, 1) for name in "abcd"], Urgency.REQUEST, ""))
        assert sorted([await model.next_step(), await model.next_step()]) == [["a", "b"], ["c", "d"]]
        model.go.release(2)
        assert await work == list("ABCD")
        for _ in range(2):  # A worker answers before it leaves.
            assert await asyncio.to_thread(left.acquire, timeout=30)
        model.go.release()
        assert await batcher.submit_all([("e", 1)], Urgency.REQUEST, "") == ["E"]
    assert model.alone[1:] == [False, True]


async def test_an_idle_worker_gives_its_memory_back_and_wakes_again(model, submit, monkeypatch):
    monkeypatch.setattr(stepping, "_LINGER", 0)
    model.go.release(1000)
    for name in "ab":
        model.shrunk.clear()
        assert await (await submit((name, 2))) == [name.upper()]
        assert await asyncio.to_thread(model.shrunk.wait, 30)


async def test_closing_fails_what_is_unfinished_and_what_waits(model, submit):
    work = await submit(*[(name, 10**9) for name in "abc"])
    await model.next_step()
    model.go.release(100_000)
    await asyncio.to_thread(submit.batcher.close)
    assert [type(answer) for answer in await work] == [DragomanError] * 3


async def test_what_comes_after_closing_fails_and_does_not_wait(submit):
    submit.batcher.close()
    for _ in range(2):
        [answer] = await (await submit(("late", 1)))
        assert isinstance(answer, DragomanError)


async def test_a_draft_at_one_model_gives_way_to_a_final_at_another():
    processors, drafted, urgent = Processors(), Counting(), Counting()
    one, other = (SteppingBatcher(each, 4, workers=2, processors=processors) for each in (drafted, urgent))
    with closing(one), closing(other):
        draft = asyncio.create_task(one.submit_all([("draft", 2)], Urgency.DRAFT, ""))
        await drafted.next_step()
        final = asyncio.create_task(other.submit_all([("final", 2)], Urgency.STREAM, ""))
        await urgent.next_step()
        drafted.go.release()
        await asyncio.sleep(0.05)
        assert drafted.steps.empty()
        urgent.go.release(2)
        assert (await final, await drafted.next_step()) == (["FINAL"], ["draft"])
        drafted.go.release()
        assert await draft == ["DRAFT"]
