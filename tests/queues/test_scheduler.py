import heapq
import math
from collections import Counter, deque

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman.queues.eta import DueJob, Forecast, priorities
from dragoman.queues.scheduler import Scheduler
from dragoman.store.jobs.queues import INFINITE, StoredQueue


class World:
    """Queues of jobs, and consumers that each run one round after another, in virtual time."""

    full = False

    def __init__(self, consumers=1, round_seconds=2.0):
        self.lines, self.served, self.first, self.last = {}, Counter(), {}, {}
        self._consumers = [(0.0, number, Scheduler(round_seconds, number)) for number in range(consumers)]

    def submit(self, name, queue, count=math.inf, seconds=0.05):
        self.lines.setdefault(queue, deque()).append([name, count, seconds])

    def take(self, queue, seconds):
        if not self.lines[queue]:
            return None
        job = name, left, each = self.lines[queue][0]
        count = min(left, math.ceil(seconds / each - 1e-9))
        job[1] -= count
        if not job[1]:
            self.lines[queue].popleft()
        self.first.setdefault(name, self.now)
        self.now += count * each
        self.last[name] = max(self.now, self.last.get(name, 0))
        self.served[name] += count * each
        return count * each

    def run(self, until=math.inf):
        while self._consumers[0][0] < until and (backlog := [q for q, line in self.lines.items() if line]):
            self.now, number, scheduler = self._consumers[0]
            scheduler.deal(backlog, self)
            heapq.heapreplace(self._consumers, (self.now, number, scheduler))
        return self

    def share(self, *names):
        return sum(self.served[name] for name in names) / self.served.total()


def paper(first, second, round_seconds):
    """Ten consumers do 100 items a minute each. B sends 10,000 items ten minutes after A's 2,000,000."""
    world = World(10, round_seconds)
    world.submit("A", first, 2_000_000, 0.6)
    world.run(600 - 1e-6)
    world.submit("B", second, 10_000, 0.6)
    return world


def test_example_3_1_in_one_queue_the_second_user_waits_1990_minutes():
    queue = StoredQueue(1, "acme", "default", 1)
    assert (paper(queue, queue, 96).run().first["B"] - 600) / 60 == pytest.approx(1990, abs=1)


def test_example_3_2_with_priorities_the_second_user_is_done_in_11_to_13_minutes():
    world = paper(StoredQueue(1, "acme", "a", 100), StoredQueue(2, "acme", "b", 500), 2).run(3000)
    assert world.served["B"] == pytest.approx(6000)
    assert 11 <= (world.last["B"] - 600) / 60 <= 13
    assert world.first["B"] - 600 < 3


ROWS = st.lists(
    st.tuples(st.sampled_from("xyz"), st.integers(1, 10), st.sampled_from([0.01, 0.3, 5])),
    min_size=2,
    max_size=6,
)


@settings(max_examples=30)
@given(ROWS, st.sampled_from([1, 8]))
def test_shares_follow_the_rule_whatever_the_items_cost(rows, consumers):
    world = World(consumers)
    for number, (tenant, priority, seconds) in enumerate(rows):
        world.submit(number, StoredQueue(number, tenant, "q", priority), seconds=seconds)
    world.run(1000)
    own = {tenant: [priority for other, priority, _ in rows if other == tenant] for tenant, _, _ in rows}
    for number, (tenant, priority, _) in enumerate(rows):
        expected = max(own[tenant]) / sum(map(max, own.values())) * priority / sum(own[tenant])
        assert world.share(number) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("count", "seconds"), [(math.inf, 0.05), (1, 30)])
def test_a_thousand_queues_buy_nothing_even_if_each_leaves_in_debt(count, seconds):
    world = World()
    world.submit("modest", StoredQueue(0, "modest", "q", 1))
    for number in range(1, 1001):
        world.submit("greedy", StoredQueue(number, "greedy", str(number), 1), count, seconds)
    assert world.run(600).share("modest") == pytest.approx(0.5, abs=0.03)


def test_a_tenant_that_leaves_and_comes_back_keeps_its_debt():
    world, fickle = World(), StoredQueue(1, "fickle", "q", 1)
    world.submit("steady", StoredQueue(0, "steady", "q", 1))
    for until in range(25, 2000, 25):
        if not world.lines.get(fickle):
            world.submit("fickle", fickle, 1, 20)
        world.run(until)
    assert world.share("fickle") == pytest.approx(0.5, abs=0.02)


def test_the_infinite_queue_empties_first_and_counts_as_its_keys_highest_between_tenants():
    world = World()
    world.submit("urgent", StoredQueue(1, "ann", "q", INFINITE, highest=3), 6000)
    world.submit("usual", StoredQueue(2, "ann", "q", 2))
    world.submit("other", StoredQueue(3, "bob", "q", 1))
    world.run(500)
    assert world.last["urgent"] == pytest.approx(400, abs=1)
    assert world.first["usual"] >= world.last["urgent"]


def test_a_high_priority_starts_at_once_among_a_thousand_queues():
    world = World()
    for number in range(1000):
        world.submit("bulk", StoredQueue(number, "ann", str(number), 1))
    world.run(20)
    world.submit("urgent", StoredQueue(1000, "ann", "urgent", 1000), 20)
    assert world.run(40).last["urgent"] < 25


BACKLOGS = st.lists(
    st.tuples(st.sampled_from("xyz"), st.sampled_from([INFINITE, 1, 2, 7]), st.integers(10, 100)),
    min_size=1,
    max_size=6,
)


def simulated(backlog):
    world = World()
    for queue, seconds in backlog.items():
        world.submit(queue.number, queue, seconds * 20)
    return world.run().last


@settings(max_examples=40)
@given(BACKLOGS)
def test_the_forecast_is_what_the_scheduler_then_does(rows):
    backlog = {
        StoredQueue(n, tenant, "q", priority, 10): seconds
        for n, (tenant, priority, seconds) in enumerate(rows)
    }
    forecast, ends = Forecast(backlog), simulated(backlog)
    for queue, seconds in backlog.items():
        assert forecast.seconds(queue, seconds) == pytest.approx(ends[queue.number], rel=0.02, abs=2)


@pytest.mark.parametrize(("seconds", "raised"), [(1000, None), (250, 3), (100, 10), (-5, 10)])
def test_a_deadline_raises_its_queue_as_far_as_needed_and_allowed(seconds, raised):
    mine, other = StoredQueue(1, "ann", "q", 1), StoredQueue(2, "bob", "q", 3)
    backlog = {mine: 100, other: 1000}
    assert priorities(backlog, [DueJob(mine, 100, seconds + 1, 10)]).get(1) == raised
    if raised != 10:
        assert simulated({mine._replace(raised=raised): 100, other: 1000})[1] < seconds


def test_a_new_queue_gets_a_turn_between_rounds_unless_its_tenant_is_ahead():
    world, scheduler = World(), Scheduler()
    world.now = 0
    world.submit("bulk", StoredQueue(0, "ann", "q", 1))
    scheduler.deal(list(world.lines), world)
    for number in range(1, 50):
        world.submit("urgent", StoredQueue(number, "bob", str(number), 1), 1)
        scheduler.deal_to_new([queue for queue, line in world.lines.items() if line], world)
    assert world.served["bulk"] == pytest.approx(2, abs=0.05)
    assert 0.05 <= world.served["urgent"] <= 0.35


def test_a_charge_that_proves_too_high_is_given_back():
    world, scheduler = World(), Scheduler()
    world.now = 0
    for number, tenant in enumerate(("ann", "bob")):
        world.submit(tenant, StoredQueue(number, tenant, "q", 1))
    scheduler.deal(list(world.lines), world)
    for seconds, share in ((80, 0), (-80, 0.5)):
        scheduler.correct("ann", 0, seconds)
        world.served.clear()
        for _ in range(2 if seconds > 0 else 50):
            scheduler.deal(list(world.lines), world)
        assert world.share("ann") == pytest.approx(share, abs=0.03)
