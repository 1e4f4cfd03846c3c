import asyncio
import threading
from contextlib import ExitStack, closing

from hypothesis import given
from hypothesis import strategies as st

from dragoman.flow.tenancy import FairPool, Shares


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 40))))
def test_shares_always_leave_something_for_a_newcomer(wishes):
    shares = Shares(100, 45)
    with ExitStack() as stack:
        for tenant, amount in wishes:
            if shares.allows(tenant, amount):
                stack.enter_context(shares.holding(tenant, amount))
            assert shares.held(tenant) <= 45
            assert shares.allows("newcomer", 6)
    assert shares.total == 0


async def test_a_tenant_waits_for_its_own_share_in_order_and_for_nobody_elses():
    shares, served = Shares(100, 10), []

    async def take(tenant, amount):
        async with shares.waiting(tenant, amount):
            served.append((tenant, amount))

    with shares.holding("ann", 8):
        waiting = [asyncio.create_task(take("ann", amount)) for amount in (9, 1)]
        await asyncio.sleep(0)
        await take("bob", 10)
    await asyncio.gather(*waiting)
    assert served == [("bob", 10), ("ann", 9), ("ann", 1)]


async def test_a_tenant_cannot_take_every_thread_even_by_hanging_up():
    release, begun = threading.Event(), []

    def block():
        begun.append(1)
        release.wait(60)

    with closing(FairPool("test", 2, 1)) as pool:
        for _ in range(3):
            blocked = asyncio.create_task(pool.run(block, "ann"))
            assert await pool.run(lambda: "served", "bob") == "served"
            blocked.cancel()
        assert len(begun) == 1
        release.set()
        assert await pool.run(lambda: "again", "ann") == "again"
