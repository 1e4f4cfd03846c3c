import asyncio
import threading
from contextlib import closing

import pytest

from dragoman.engines.runtime.threads import Threads
from dragoman.flow.tenancy import TENANT
from dragoman.pipelines.runtime import Runtime
from dragoman.pipelines.text import texts
from dragoman.pipelines.text.plain import Lane
from dragoman.settings import load
from dragoman.text import sentences
from dragoman.text.lexicons.lexicon import Lexicon
from dragoman.text.protection import masks, protect


async def as_tenant(tenant, work):
    TENANT.set(tenant)
    return await work


async def test_one_tenants_long_steps_hold_up_no_other_tenant():
    release = threading.Event()
    with closing(Threads(lambda: False)) as threads:
        long = [asyncio.create_task(as_tenant("ann", threads.bulk(release.wait))) for _ in range(5)]
        assert await asyncio.create_task(as_tenant("bob", threads.bulk(lambda: "served"))) == "served"
        assert not any(task.done() for task in long)
        release.set()
        assert await asyncio.gather(*long) == [True] * 5


async def test_a_step_fails_alone_and_one_that_was_cancelled_is_not_run():
    done = []
    with closing(Threads(lambda: False)) as threads:
        steps = [
            threads.bulk(lambda: 1 / 0),
            threads.bulk(lambda: done.append(1)),
            threads.bulk(lambda: "ok"),
        ]
        failing, cancelled, good = map(asyncio.create_task, steps)
        await asyncio.sleep(0)
        cancelled.cancel()
        with pytest.raises(ZeroDivisionError):
            await failing
        assert (await good, done) == ("ok", [])


async def test_no_text_is_split_masked_searched_or_checked_on_a_servers_event_loop(monkeypatch):
    places = {}

    def spy(owner, name):
        real = getattr(owner, name)

        def noted(*arguments, **options):
            places.setdefault(name, set()).add(threading.current_thread().name.partition("_")[0])
            return real(*arguments, **options)

        monkeypatch.setattr(owner, name, noted)

    for owner, name in ((sentences, "split"), (masks, "mask"), (protect, "_judge"), (Lexicon, "terms")):
        spy(owner, name)
    async with Runtime(load(), serving=True) as runtime:
        plan = await runtime.lexicons.equip(runtime.profiles.plan("de", "en", None), {"book": "Band"})
        for bulk in (False, True):
            await texts.translate(plan, [f"The book¹ is at https://example.org/{bulk}."], "text", Lane(bulk))
    assert places == {
        name: {"dragoman-live", "dragoman-bulk"} for name in ("split", "mask", "_judge", "terms")
    }
