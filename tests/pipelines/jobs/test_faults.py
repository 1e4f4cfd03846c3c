"""Real processes come to harm, on both databases. Every item still has one result, and one notification."""

import random
import resource
import signal
import time
from collections import defaultdict
from contextlib import ExitStack, closing, contextmanager

import psutil
import pytest
from sqlalchemy import func, select

from dragoman import BlockingClient, DragomanError
from dragoman.store import Database, schema
from tests.conftest import NO_BYTECODE
from tests.pipelines.jobs.conftest import SETTINGS
from tests.server.running import Server, eventually
from tests.support.speech import STORY


class Site(Server):
    def __init__(self, home, url, hooks):
        # A notification is not given up while these tests last.
        super().__init__(home, SETTINGS.replace("0.4]", "1, 1, 1, 1, 1, 1]"), url)
        self.hooks, self.acknowledged, self.database_url = hooks, {}, url

    @contextmanager
    def serving(self, *options):
        with self.running(*options), BlockingClient(self.url) as self.client:
            yield

    def submit(self, texts, profile="slow", **options):
        texts = [f"text {number}" for number in range(texts)] if isinstance(texts, int) else texts
        ends = {"on_success": self.hooks.url, "on_failure": self.hooks.url, "notify": "item"}
        job = self.client.submit(texts, profile=profile, **ends, **options)
        self.acknowledged[job.id] = texts
        return job

    def rows(self, table):
        with closing(Database(self.database_url)) as database, database.reading() as connection:
            return connection.scalar(select(func.count()).select_from(table))

    def check(self, failing=()):
        for name, texts in self.acknowledged.items():
            job = eventually(lambda name=name: (job := self.client.job(name)).finished and job, 120)
            found = [(r.index, r.error.code if r.error else r.text.lower()) for r in self.client.results(job)]
            assert found == [
                (n, "engine_crashed" if text in failing else text) for n, text in enumerate(texts)
            ]
            assert (job.done + job.failed, job.failed) == (len(texts), sum(text in failing for text in texts))
        eventually(lambda: not list(self.client.notifications()), 120)
        told = defaultdict(set)
        for each in self.hooks.received:
            told[each.event["data"]["job"], each.event["data"]["index"]].add(each.headers["webhook-id"])
        assert all(
            len(told[name, n]) == 1 for name, texts in self.acknowledged.items() for n in range(len(texts))
        )
        assert "Unexpected" not in self.log


@pytest.fixture
def site(tmp_path, url, hooks):
    return Site(tmp_path, url, hooks)


def test_servers_and_consumers_are_killed_at_random_moments(site):
    chance = random.Random(4)

    def until_killed(once_stored):
        acknowledged = sum(map(len, site.acknowledged.values()))
        for _ in range(200 * once_stored):
            yield from ["never acknowledged"] * 5000
            if site.rows(schema.inputs) > acknowledged:
                break
        assert not once_stored or site.rows(schema.inputs) > acknowledged
        site.process.kill()
        yield from ["never acknowledged"] * 50_000

    for life in range(3):
        with site.consumer(wait=False) as consumer, site.serving():
            for _ in range(4):
                site.submit(
                    chance.randint(1, 120), queue=f"q{chance.randrange(3)}", priority=chance.randint(1, 5)
                )
            time.sleep(chance.uniform(0.2, 1))
            consumer.kill()
            time.sleep(chance.uniform(0, 0.5))
            with pytest.raises(DragomanError):
                site.client.submit(until_killed(once_stored=life == 0), profile="echo")
    with site.serving():
        site.check()
        assert {job.id for job in site.client.jobs()} == set(site.acknowledged)
        eventually(lambda: site.rows(schema.inputs) == sum(map(len, site.acknowledged.values())))


def test_a_recording_resumes_after_a_crash_on_a_server_with_no_disk_in_common(site, tmp_path, url):
    with site.serving():
        job = site.client.submit_file(STORY, profile="gated")
        eventually(lambda: site.client.job(job).done)
        before = {f"{result.start:.2f}" for result in site.client.results(job)}
        site.process.kill()
    (home := tmp_path / "elsewhere").mkdir()
    (home / "go on").touch()
    with (other := Site(home, url, site.hooks)).serving():
        assert other.client.wait(job).done == job.total > len(before)
        other.client.download(job, home / "story.srt")
    assert (home / "story.srt").read_text().count("Something") == job.total
    assert not before & set((home / "heard").read_text().split())


def test_a_consumer_is_frozen_past_its_lease_and_comes_back(site, stack):
    stack.enter_context(site.serving("--consumers", "0"))
    frozen = stack.enter_context(site.consumer("frozen"))
    job = site.submit(500)
    eventually(lambda: site.client.job(job).done > 2)
    # SQLite has one lock, and nobody can take it from a process that freezes with it.
    with closing(Database(site.database_url)) as database, database.writing() as connection:
        frozen.send_signal(signal.SIGSTOP)
        stack.callback(frozen.send_signal, signal.SIGCONT)
        eventually(lambda: psutil.Process(frozen.pid).status() == psutil.STATUS_STOPPED)
        assert connection.scalar(select(func.count()).select_from(schema.leases))
    with site.consumer():
        site.check()
    frozen.send_signal(signal.SIGCONT)
    eventually(lambda: "lease had lapsed" in (site.home / "frozen").read_text())
    site.submit(10)
    site.check()


def test_the_database_goes_away_and_comes_back(site, url, request):
    with site.serving(), site.consumer():
        job = site.submit(600)
        eventually(lambda: site.client.job(job).done > 2)
        if url.startswith(
            "sqlite"
        ):  # It has no server. The nearest thing is a lock that outlasts the leases.
            with closing(Database(url)) as database, database.writing():
                time.sleep(4)
        else:
            postgres = request.getfixturevalue("postgres")
            postgres.crash()
            try:
                with pytest.raises(DragomanError, match="cannot use the database"):
                    site.submit(5)
                stranger = site.http.get("/v1/usage", headers={"Authorization": "Bearer unknown"})
                assert (stranger.status_code, "postgresql" in stranger.text) == (503, False)
                assert "store_unavailable: cannot use the database postgresql" in site.log
                time.sleep(3)
            finally:
                postgres.start()
        site.submit(5)
        site.check()


def test_an_engine_that_is_down_or_hangs_holds_up_only_its_own_items(site):
    site.env["DRAGOMAN_QUEUES__ATTEMPTS"] = "1"
    with site.serving():
        (site.home / "down").touch()
        job = site.submit(40, "fragile")
        assert site.client.wait(site.submit(5)).done == 5
        waiting = eventually(lambda: site.client.job(job).waiting)
        assert (waiting.code, "ConnectionRefusedError" in waiting.message) == ("engine_down", True)
        (site.home / "down").rename(site.home / "hung")
        eventually((site.home / "hanging").exists)
        assert site.client.wait(site.submit(5)).done == 5
        assert (site.client.job(job).done, site.client.job(job).failed) == (0, 0)
        (site.home / "hung").unlink()
        site.check()


@pytest.mark.parametrize("url", ["sqlite"], indirect=True)  # The next test counts attempts on both.
def test_an_item_that_crashes_or_hangs_its_engine_every_time_fails_alone(site):
    site.env |= {"DRAGOMAN_MODELS__TIMEOUT": "1", "DRAGOMAN_QUEUES__ATTEMPTS": "2"}
    with site.serving():
        site.submit(["a", "b", "c", "crash", "d", "spin", "e"], "model")
        site.submit(["a", "forever", "b"], "fatal")
        site.check(failing={"crash", "spin", "forever"})


def test_an_item_that_kills_its_consumer_every_time_fails_alone(site):
    site.env |= {"DRAGOMAN_QUEUES__ATTEMPTS": "1", "DRAGOMAN_QUEUES__LEASE": "1"}
    with site.serving("--consumers", "0"):
        job = site.submit(["a", "b", "c", "poison", "d", "e"], "fatal")
        for _ in range(8):
            with site.consumer(wait=False) as consumer:
                eventually(lambda: consumer.poll() is not None or site.client.job(job).finished)
            if site.client.job(job).finished:
                break
        site.check(failing={"poison"})


def test_a_consumer_that_is_stopped_gives_its_work_back_at_once(site):
    site.env |= {"DRAGOMAN_QUEUES__LEASE": "600", "DRAGOMAN_SERVER__DRAIN": "0.2"}
    (site.home / "hung").touch()
    with site.serving("--consumers", "0"):
        site.submit(5, "fragile")
        with site.consumer() as consumer:
            eventually((site.home / "hanging").exists)
        assert (consumer.returncode, site.rows(schema.leases)) == (0, 0)
        (site.home / "hung").unlink()
        with site.consumer():
            site.check()


@contextmanager
def unable_to_write(process, beyond):
    before = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (beyond, before[1]))
    try:
        yield
    finally:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, before)


def test_the_disk_is_full_for_a_while(site, url, request):
    """No write to a file gets beyond its first 64 kB, which is enough for a log. A mount would need root."""
    site.env |= NO_BYTECODE
    with site.serving(), ExitStack() as full:
        job = site.submit(400)
        eventually(lambda: site.client.job(job).done > 2)
        if url.startswith("sqlite"):
            full.enter_context(unable_to_write(site.process, 1 << 16))
        else:
            full.enter_context(request.getfixturevalue("postgres").unable_to_write(1 << 16))
        with pytest.raises(DragomanError, match="cannot use the database"):
            site.submit(6000, "echo")
        eventually(lambda: "Cannot store results" in site.log)
        full.close()
        site.submit(5)
        site.check()
        assert {job.id for job in site.client.jobs()} == set(site.acknowledged)
