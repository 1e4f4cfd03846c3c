import asyncio

from dragoman.queues import sweeper
from dragoman.settings import Settings


async def test_a_sweep_waits_for_live_work_to_end_but_not_for_ever(database, monkeypatch):
    looks, scrubbed = [], []
    monkeypatch.setattr(database, "scrub", lambda **_: scrubbed.append(len(looks)))

    def is_busy_at_first():
        looks.append(None)
        return len(looks) < 4

    await sweeper.Sweeper(database, Settings(), is_busy_at_first).sweep()
    assert scrubbed[-1] >= 4

    monkeypatch.setattr(sweeper, "_LONGEST_REST", 0.1)
    scrubbed.clear()
    await asyncio.wait_for(sweeper.Sweeper(database, Settings(), lambda: True).sweep(), 30)
    assert scrubbed
