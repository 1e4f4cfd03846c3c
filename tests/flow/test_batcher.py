import asyncio
import threading
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman import DragomanError, flow
from dragoman.flow import Graph, Node, Service, Urgency
from dragoman.flow.batch_queue import BatchQueue, Ticket
from tests.flow.parts import collect, contents

pytestmark = pytest.mark.usefixtures("no_leaked_tasks")


class Batcher(flow.Batcher):
    async def submit(self, item, urgency=Urgency.REQUEST):
        [answer] = await self.submit_all([item], urgency, "")
        if isinstance(answer, Exception):
            raise answer
        return answer

    async def __call__(self, inbox, emit):
        async for message in inbox:
            await emit(await self.submit(message.content))


class Model:
    """Upper-cases, records its batches, and stays busy with "hold" until it is let go."""

    def __init__(self):
        self.batches = []
        self.busy = threading.Event()
        self.go = threading.Event()

    def __call__(self, items):
        self.batches.append(items)
        if "hold" in items:
            self.busy.set()
            assert self.go.wait(30)
        if "bad" in items:
            raise ValueError("bad item")
        return [item.upper() for item in items]

    async def occupy(self, batcher):
        held = asyncio.create_task(batcher.submit("hold"))
        assert await asyncio.to_thread(self.busy.wait, 30)
        return held


async def submit_each(batcher, items):
    tasks = []
    for item, urgency in items:
        tasks.append(asyncio.create_task(batcher.submit(item, urgency)))
        await asyncio.sleep(0)
    return tasks


async def test_a_batch_grows_only_while_the_model_is_busy_and_urgent_work_goes_first():
    model = Model()
    with closing(Batcher(model)) as batcher:
        held = await model.occupy(batcher)
        urgencies = [Urgency.BULK, Urgency.DRAFT, Urgency.REQUEST, Urgency.STREAM, Urgency.REQUEST]
        tasks = await submit_each(batcher, zip("abcde", urgencies, strict=True))
        model.go.set()
        assert await asyncio.gather(held, *tasks) == ["HOLD", *"ABCDE"]
    assert model.batches == [["hold"], ["d"], ["c", "e"], ["b"], ["a"]]


async def test_a_worker_leaves_the_others_their_share():
    both = threading.Barrier(2, timeout=30)
    sizes = []

    def model(items):
        sizes.append(len(items))
        both.wait()
        return items

    with closing(Batcher(model, workers=2, limit=100)) as batcher:
        assert await asyncio.gather(*map(batcher.submit, range(10))) == list(range(10))
    assert sizes == [5, 5]


async def test_one_bad_item_fails_alone():
    with closing(Batcher(Model())) as batcher:
        a, bad, b = await asyncio.gather(*map(batcher.submit, ["a", "bad", "b"]), return_exceptions=True)
    assert (a, str(bad), b) == ("A", "bad item", "B")


async def test_a_model_that_loses_an_answer_cannot_shift_the_others():
    with closing(Batcher(lambda items: [item for item in items if item])) as batcher:
        a, lost, b = await asyncio.gather(*map(batcher.submit, ["a", "", "b"]), return_exceptions=True)
    assert (a, str(lost), b) == ("a", "a model gave 0 answers to 1 items", "b")


async def test_cancelled_work_is_not_run():
    model = Model()
    with closing(Batcher(model)) as batcher:
        held = await model.occupy(batcher)
        gone, kept = await submit_each(batcher, [("gone", Urgency.REQUEST), ("kept", Urgency.REQUEST)])
        gone.cancel()
        held.cancel()
        model.go.set()
        assert await kept == "KEPT"
    assert model.batches == [["hold"], ["kept"]]


async def test_streams_share_batches():
    model = Model()
    with closing(Batcher(model)) as batcher:
        graph = Graph(Node("model", Service(batcher, str, str)))
        one, two = await asyncio.gather(collect(graph, "ab"), collect(graph, "cd"))
    assert (contents(one), contents(two)) == (["A", "B"], ["C", "D"])
    assert [sorted(batch) for batch in model.batches] == [list("abcd")]


def test_bulk_work_is_grouped_by_size_around_the_oldest_item():
    pool = BatchQueue(limit=2, budget=1000)
    for size in [50, 1, 20, 2, 49, 21]:
        pool.add(Ticket(None, size, Urgency.BULK))
    assert [[ticket.size for ticket in pool.take(9)] for _ in range(3)] == [[50, 49], [1, 2], [20, 21]]


@given(
    st.lists(st.tuples(st.integers(0, 40), st.sampled_from(Urgency))), st.integers(1, 9), st.integers(1, 9)
)
def test_the_pool_keeps_its_bounds_and_its_order(items, limit, share):
    pool = BatchQueue(limit, budget=30)
    left = [Ticket(index, size, urgency) for index, (size, urgency) in enumerate(items)]
    for ticket in left:
        pool.add(ticket)
    while left:
        batch = pool.take(share)
        assert min(left, key=lambda t: (t.urgency, t.value)) in batch
        assert len({ticket.urgency for ticket in batch}) == 1
        assert len(batch) <= min(limit, share)
        assert len(batch) == 1 or len(batch) * max(ticket.size for ticket in batch) <= 30
        left = [ticket for ticket in left if ticket not in batch]
        assert len(pool) == len(left)


async def test_a_second_try_is_as_old_as_its_segment():
    model = Model()
    with closing(Batcher(model, limit=1)) as batcher:

        async def twice(inbox, emit):
            async for message in inbox:
                first = await batcher.submit(message.content, Urgency.BULK)
                await emit(await batcher.submit(first, Urgency.BULK) if first == "A" else first)

        await collect(Graph(Node("twice", Service(twice)), window=8), list("abcde"))
    assert model.batches.index(["A"]) < model.batches.index(["c"])


async def test_a_model_that_raises_stop_iteration_does_not_hang():
    with closing(Batcher(lambda _: next(iter(())))) as batcher, pytest.raises(DragomanError):
        await batcher.submit("a")


@pytest.mark.parametrize(
    ("urgency", "batches"),
    [
        (Urgency.REQUEST, ["abc", "aba", "aa"]),
        (Urgency.BULK, ["aaa", "bb", "c", "aa"]),
        (Urgency.DRAFT, list("abcabaaa")),
    ],
)
def test_tenants_take_turns(urgency, batches):
    pool = BatchQueue(limit=3, budget=1000)
    for tenant in "aaaaabbc":
        pool.add(Ticket(None, 1, urgency, tenant))
    assert ["".join(ticket.tenant for ticket in pool.take(9)) for _ in batches] == batches
