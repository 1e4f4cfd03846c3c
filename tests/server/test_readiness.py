import asyncio
import signal
from concurrent.futures import ThreadPoolExecutor

from dragoman.errors import StoreError
from dragoman.server.readiness import Readiness
from tests.server.processes.test_lanes import PADDING
from tests.server.running import Server, eventually, refusal
from tests.support import postgres as postgresql
from tests.support.virtual_time import now, virtual


class Slow:
    """A database that answers after `seconds`."""

    def __init__(self, seconds):
        self.seconds, self.asked, self.down = seconds, 0, False

    def apart(self, threads):
        return self

    async def call(self, work):
        self.asked += 1
        await asyncio.sleep(self.seconds)
        if self.down:
            raise StoreError("down")


async def flood(readiness, seconds):
    """The answers to a thousand requests a second."""
    asked = []
    for _ in range(10 * seconds):
        asked += [asyncio.create_task(readiness.check()) for _ in range(100)]
        await asyncio.sleep(0.1)
    return set(await asyncio.gather(*asked))


@virtual
async def test_a_flood_costs_one_query_a_second_whatever_the_answer():
    readiness = Readiness(database := Slow(0.01))
    assert (await flood(readiness, 5), database.asked) == ({True}, 5)
    database.down = True
    await asyncio.sleep(1)
    assert (await flood(readiness, 5), database.asked) == ({False}, 10)


@virtual
async def test_a_frozen_database_is_asked_once_and_nobody_waits_for_it():
    readiness = Readiness(database := Slow(60))
    assert (await readiness.check(), now()) == (False, 2)
    assert (await readiness.check(), now()) == (False, 2)
    assert (await flood(readiness, 5), database.asked) == ({False}, 1)
    await asyncio.sleep(60.5 - now())
    assert not await readiness.check()  # An answer that came so late is no good sign.
    database.seconds = 0
    await asyncio.sleep(1)
    assert await readiness.check()


def test_ready_follows_the_database_and_the_drain_and_logs_only_changes(tmp_path):
    with postgresql.running() as postgres, ThreadPoolExecutor(1) as callers:
        server = Server(tmp_path, '[server]\nauth = "keys"', postgres.new_database())
        key = server.key("ann")
        with server.running():
            eventually(lambda: server.http.head("/ready").status_code == 200)
            postgres.crash()
            eventually(lambda: server.http.get("/ready").status_code == 503)
            assert refusal(server.http.get("/ready"))[1:] == (
                "store_unavailable",
                "the database does not answer",
            )
            assert server.http.get("/health").status_code == 200
            postgres.start()
            eventually(lambda: server.http.get("/ready").json() == {"status": "ok"})
            callers.submit(server.post, key, text=["await go", PADDING], profile="model")
            eventually(lambda: server.batches)
            server.process.send_signal(signal.SIGTERM)
            eventually(lambda: "Draining" in server.log)
            assert refusal(server.http.get("/ready"))[:2] == (503, "shutting_down")
            (tmp_path / "go").touch()
    assert ("/ready" in server.log, "Not ready" in server.log, "Ready:" in server.log) == (False, True, True)
