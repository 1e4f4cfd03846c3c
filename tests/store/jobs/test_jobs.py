"""What the queues ask of a database. Each test runs on both, with a clock that it moves by hand."""

import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from sqlalchemy import func, select

from dragoman import DragomanError, Problem
from dragoman.errors import Conflict, NotFound
from dragoman.pipelines.jobs.items import Runner
from dragoman.queues import background, outcomes
from dragoman.queues.background import heed_deadlines
from dragoman.queues.eta import Eta
from dragoman.queues.outcomes import Done, Down, Failed
from dragoman.queues.scheduler import Scheduler
from dragoman.settings import LimitSettings, QueueSettings
from dragoman.store import schema
from dragoman.store.jobs import claims, control, lookup, outbox, queues, retention, settling, staging
from dragoman.store.jobs.backlog import ConsumerReport, announce, snapshot
from dragoman.store.jobs.shapes import JobInput
from dragoman.store.usage import usage_totals

SETTINGS = QueueSettings()
FAILED, DOWN = Failed(Problem("failed", "it broke")), Down(Problem("model_unavailable", "it is away"))
HOOKS = {"on_success": "http://hooks/good", "on_failure": "http://hooks/bad"}


class Store:
    """An item takes a tenth of a second, so a round holds twenty."""

    def __init__(self, database):
        self.database, self.time, self.scheduler = database, 1e9, Scheduler()
        database.now = lambda: self.time

    def draft(self, tenant="ann", targets=("de",), engine="e", **order):
        engines = [engine] * len(targets)
        return staging.Draft(
            staging.Order(tenant=tenant, task={}, targets=targets, engines=engines, **order),
            60,
            LimitSettings(queues=9),
        )

    def submit(self, texts, **order):
        self.time += 0.001
        texts = map(str, range(texts)) if isinstance(texts, int) else texts
        return staging.publish(self.database, self.draft(**order), inputs(texts)).id

    def claim(self, avoiding=(), scheduler=None):
        return claims.claim(
            self.database, (scheduler or self.scheduler).deal, {"e": 0.01, "f": 0.01}, avoiding, 15
        )

    def settle(self, claim, fate=lambda text, target: None):
        settlements = {}
        for piece in claim.pieces:
            items = [
                (each.content.decode(), target) for each in piece.inputs for target in piece.targets.values()
            ]
            found = [fate(*item) or Done(json.dumps({"text": item[0]}).encode(), None, 1) for item in items]
            settlements[piece.number] = outcomes.settlement(piece, found, SETTINGS, Runner.failure_line)
        return settling.settle(self.database, claim, settlements)

    def drain(self, *fate, avoiding=()):
        """The texts in the order that they were claimed."""
        order = []
        while found := self.claim(avoiding):
            order += texts(*found)
            for claim in found:
                self.settle(claim, *fate)
        return order

    def job(self, name, tenant="ann"):
        return lookup.find(self.database, tenant, name)

    def counts(self, name):
        job = self.job(name)
        return job.state, job.done, job.failed

    def results(self, name, **chosen):
        found = lookup.results_after(self.database, self.job(name).number, (0, -1), 10**6, **chosen)
        return [json.loads(result.line) for result in found]

    def rows(self, *tables):
        with self.database.reading() as connection:
            return sum(
                connection.scalar(select(func.count()).select_from(getattr(schema, name))) for name in tables
            )

    def news(self):
        due = [
            each
            for endpoint in outbox.endpoints(self.database)[0]
            for each in outbox.take(self.database, endpoint, 999, 20)
        ]
        return sorted((each.url.removeprefix("http://hooks/"), each.type) for each in due)

    def sweep(self):
        retention.expire(self.database, 3600, 7200)
        while retention.purge(self.database) or self.database.shrink():
            pass
        retention.tidy(self.database)

    def lapse(self):
        self.time += 16
        background.reap(self.database, SETTINGS, Runner.failure_line)


def inputs(texts):
    return [JobInput(10, None, text.encode()) for text in texts]


def texts(*found):
    return [each.content.decode() for claim in found for piece in claim.pieces for each in piece.inputs]


@pytest.fixture
def store(database):
    return Store(database)


def test_a_queue_is_first_in_first_out_across_jobs_of_any_size(store):
    sizes, names = [1, 45, *[1] * 40, 3], []
    for job, size in enumerate(sizes):
        names.append(store.submit(f"{job}.{place}\0é" for place in range(size)))
    assert store.counts(names[1]) == ("queued", 0, 0)
    assert store.drain() == [f"{job}.{place}\0é" for job, size in enumerate(sizes) for place in range(size)]
    assert store.counts(names[1]) == ("done", 45, 0)
    assert [result["text"] for result in store.results(names[1])] == [f"1.{place}\0é" for place in range(45)]
    assert store.rows("spans", "leases") == 0
    assert usage_totals(store.database)["ann"].characters == sum(sizes)


def test_a_claim_holds_two_seconds_shared_by_priority_and_starts_its_jobs(store):
    low, _ = store.submit(["low"] * 999), store.submit(["high"] * 999, priority=4)
    rounds = [texts(*store.claim()) for _ in range(10)]
    assert {len(each) for each in rounds} <= {20, 21}
    assert sum(each.count("high") for each in rounds) / sum(map(len, rounds)) == pytest.approx(0.8, abs=0.01)
    assert (store.job(low).state, store.job(low).started) == ("running", store.time)


def test_an_engine_that_has_not_been_measured_gets_one_item(store):
    store.submit(50, engine="new")
    assert texts(*store.claim()) == ["0"]


def test_a_staged_job_is_unseen_until_published_and_purged_if_left(store):
    kept, left = store.draft(), store.draft()
    for draft in (kept, left):
        staging.stage(store.database, draft, inputs("ab"))
    assert (store.claim(), lookup.page(store.database, "ann", 9), queues.tallies(store.database, None)) == (
        [],
        [],
        [],
    )
    for _ in range(2):
        store.time += 40
        staging.stage(store.database, kept, [])
        store.sweep()
    with pytest.raises(DragomanError, match="send it again"):
        staging.publish(store.database, left, [])
    staging.publish(store.database, kept, inputs("c"))
    assert not staging.abandon(store.database, kept)
    assert (store.rows("jobs"), store.rows("inputs"), store.drain()) == (1, 3, list("abc"))


def test_one_idempotency_key_makes_one_job_for_each_tenant(store):
    with ThreadPoolExecutor(6) as threads:
        [name] = set(threads.map(lambda _: store.submit(3, idempotency="k"), range(6)))
    assert store.submit(3, idempotency="k", tenant="bob") != name
    with pytest.raises(Conflict, match=name):
        store.submit(4, idempotency="k")
    assert store.rows("jobs") == 2


def test_a_late_consumer_is_fenced_out_and_a_renewed_one_is_not(store):
    name = store.submit(30, notify="item", **HOOKS)
    [late], [prompt] = store.claim(), store.claim()
    store.time += 10
    claims.renew(store.database, [prompt.token], 30)
    store.lapse()
    [again] = store.claim()
    assert texts(again) == texts(late)
    assert [store.settle(claim) for claim in (late, again, again, prompt)] == [0, 1, 0, 1]
    assert store.counts(name) == ("done", 30, 0)
    assert store.news() == [("good", "item.done")] * 30


def test_only_the_item_that_keeps_killing_its_consumer_fails(store):
    name = store.submit(["a", "poison", "b"])
    for _ in range(20):
        for claim in store.claim():
            if "poison" not in texts(claim):
                store.settle(claim)
        store.lapse()
    assert [result.get("text") or result["error"]["code"] for result in store.results(name)] == [
        "a",
        "engine_crashed",
        "b",
    ]


def test_a_failed_item_backs_off_in_its_queue_then_fails_and_can_be_retried(store):
    name, attempts = store.submit("abc", targets=["de", "fr"], **HOOKS), []

    def fate(*item):
        if item == ("b", "fr"):
            attempts.append(store.time)
            return FAILED
        return None

    for _ in range(15):
        store.drain(fate)
        store.time += 1
    assert [round(when - attempts[0]) for when in attempts] == [0, 2, 10]
    assert store.counts(name) == ("done", 5, 1)
    assert [(result["index"], result["target"]) for result in store.results(name, failed=True)] == [(1, "fr")]
    assert store.news() == [("bad", "job.failed"), ("good", "job.done")]
    control.retry(store.database, "ann", name)
    assert (store.counts(name), store.drain(), store.counts(name)) == (
        ("running", 5, 0),
        ["b"],
        ("done", 6, 0),
    )
    assert store.news() == [("good", "job.done")]


def test_a_job_with_no_success_has_failed(store):
    name = store.submit(2, **HOOKS)
    store.drain(lambda *_: Failed(FAILED.problem, lasting=True))
    assert (store.counts(name), store.news()) == (("failed", 0, 2), [("bad", "job.failed")])


def test_an_engine_that_is_down_costs_no_attempts_and_blocks_no_other(store):
    name, _ = store.submit("ab", targets=["de", "fr"], together=True), store.submit("c", engine="f")
    assert store.drain(avoiding=["e"]) == ["c"]
    for _ in range(9):
        [claim] = store.claim()
        assert [list(piece.targets.values()) for piece in claim.pieces] == [["de", "fr"]]
        store.settle(claim, lambda *_: DOWN)
    assert (store.drain(), store.counts(name)) == (["a", "b"], ("done", 4, 0))


def test_a_job_moves_to_the_back_of_another_queue_with_what_it_has_running(store):
    name, _ = store.submit(["moved"] * 30), store.submit(["there"], queue="other", priority=2)
    [running] = store.claim(avoiding=())[:1]
    queues.pause(store.database, "ann", "other", True, 9)
    store.submit(["ahead"], queue="other", priority=5)
    store.time += 1
    control.change(store.database, "ann", name, {"queue": "other", "priority": 5}, 10, 9)
    store.settle(running, lambda text, _: DOWN if text == "moved" else None)
    assert store.drain() == []
    queues.pause(store.database, "ann", "other", False, 9)
    assert store.drain() == ["ahead", *["moved"] * 30]
    with pytest.raises(Conflict):
        control.change(store.database, "ann", name, {"priority": 1}, 10, 9)


def test_cancelling_keeps_what_was_done_and_drops_the_rest(store):
    name = store.submit(100, **HOOKS)
    [first], [second] = store.claim(), store.claim()
    store.settle(first)
    assert [(t.waiting + t.running, t.running, t.done) for t in queues.tallies(store.database, "ann")] == [
        (100 - len(texts(first)), len(texts(second)), len(texts(first)))
    ]
    for _ in range(2):
        control.cancel(store.database, "ann", name)
    assert (store.settle(second), store.drain(), store.news()) == (0, [], [])
    assert store.counts(name) == ("cancelled", len(texts(first)), 0)


@pytest.mark.parametrize("act", [lookup.find, control.cancel, control.retry, control.remove])
def test_a_tenant_cannot_reach_anothers_job(store, act):
    with pytest.raises(NotFound):
        act(store.database, "bob", store.submit(1))


def test_retention_frees_everything_but_waits_for_a_notification(store, url):
    store.submit(["x" * 1000] * 3000)
    telling, waiting = store.submit(1, **HOOKS), store.submit(1, engine="f")
    store.drain(avoiding=["f"])
    store.time += 3601
    store.sweep()
    assert [job.id for job in lookup.page(store.database, "ann", 9)] == [waiting, telling]
    store.time += 3600
    control.remove(store.database, "ann", waiting)
    store.sweep()
    assert store.rows("jobs", "inputs", "results", "spans", "queues", "notifications") == 0
    assert not url.startswith("sqlite") or Path(store.database.backend.name).stat().st_size < 500_000


def test_etas_add_up_over_consumers_and_a_deadline_raises_and_lets_go(store):
    def eta(name):
        seconds, problem = Eta(snapshot(store.database)).of_job(store.job(name))
        return problem.code if problem else seconds

    first, second = store.submit(1000), store.submit(1000)
    store.submit(9000, tenant="bob", priority=3)
    assert eta(first) == "no_consumers"
    for name in "ab":
        announce(store.database, name, ConsumerReport({"e": 0.01}, {"f": "it is away"}), 15)
    assert (eta(first), eta(second), eta(store.submit(1, engine="f"))) == (200, 400, "engine_down")
    control.change(store.database, "ann", first, {"deadline": store.time + 126}, 10, 9)
    heed_deadlines(store.database)
    assert (store.job(first).raised, eta(first)) == (3, 100)
    control.cancel(store.database, "ann", first)
    heed_deadlines(store.database)
    assert store.job(second).raised is None


def test_every_item_has_one_result_under_many_consumers_and_meddling(store):
    names = [store.submit(60, queue=f"q{n % 3}", priority=1 + n % 2, targets=["de", "fr"]) for n in range(12)]
    settled = Counter()

    def consume(seed):
        chance, scheduler = random.Random(seed), Scheduler()
        for _ in range(2000):
            if not store.rows("spans", "leases"):
                return
            for claim in store.claim(scheduler=scheduler):
                claims.renew(store.database, [claim.token], 15)
                settled[store.settle(claim, lambda *_: DOWN if chance.random() < 0.1 else None) > 0] += 1
            try:
                changes = {"queue": f"q{chance.randrange(3)}", "priority": chance.randint(1, 2)}
                control.change(store.database, "ann", chance.choice(names), changes, 10, 9)
            except Conflict:
                retention.tidy(store.database)

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(consume, range(6)))
    assert not settled[False]
    for name in names:
        assert store.counts(name) == ("done", 120, 0)
        assert [result["text"] for result in store.results(name)] == [str(n // 2) for n in range(120)]


def test_a_queue_keeps_its_order_across_engines_and_passes_one_that_is_avoided(store):
    engines = "".join(random.Random(0).choices("ef", k=90))
    for place, engine in enumerate(engines):
        store.submit([str(place)], engine=engine)
    first = sorted(map(int, texts(*store.claim())))
    assert first == list(range(len(first)))
    assert store.drain(avoiding=["e"]) == [str(n) for n in range(len(first), 90) if engines[n] == "f"]


def test_an_engine_that_is_never_measured_still_pays_for_its_turns(store):
    store.submit(["failing"] * 99, engine="never")
    store.submit(["other"] * 99, tenant="bob")
    assert Counter(text for _ in range(9) for text in texts(*store.claim()))["other"] >= 9


def test_a_tenant_may_have_only_so_many_queues_with_work(store):
    for number in range(9):
        store.submit(1, queue=str(number))
    with pytest.raises(DragomanError, match=r"limits\.queues"):
        store.submit(1, queue="more")
    store.drain()
    assert store.job(store.submit(1, queue="more")).queue_name == "more"


def test_endpoints_are_looked_at_in_pages(store):
    for number in range(60):
        store.submit([], on_success=f"http://hooks/?job={number}")
    rows = [
        outbox.OutboxEntry(f"m{n}", "bob", 0, f"{n:032x}", "u", "t", b"", 0, 9e9, None) for n in range(1100)
    ]
    with store.database.writing() as connection:
        store.database.backend.load(connection, schema.notifications, rows)
    pages, after = [], ""
    for _ in range(3):
        due, after = outbox.endpoints(store.database, after)
        pages += due
    assert (len(set(pages)), after) == (60, "")


@pytest.mark.parametrize("url", ["postgres"], indirect=True)
def test_a_consumer_that_freezes_in_the_middle_of_a_claim_loses_its_lock(store):
    name = store.submit(3)

    def freezing(backlog, source):
        source.take(backlog[0], 1)
        others.append(threads.submit(store.drain).result(60))

    with ThreadPoolExecutor(1) as threads, pytest.raises(DragomanError, match="cannot use the database"):
        claims.claim(store.database, freezing, {"e": 0.01}, others := [], 15)
    assert (others, store.counts(name)) == ([list("012")], ("done", 3, 0))
