"""Overload, in virtual time: streams share one worker that takes a second for each segment."""

from collections import deque
from contextlib import ExitStack

import pytest

from dragoman.errors import Overloaded
from dragoman.pipelines.speech.lag import Load, Pace


def simulate(arrivals, seconds):
    """A stream arrives at each time in `arrivals`, and cuts a segment every four seconds."""
    now, log, lags, queue, live = 0, [], [], deque(), {}
    load = Load(64, 20, lambda: now)
    for now in range(seconds):
        for number in (number for number, time in enumerate(arrivals) if time == now):
            stack = ExitStack()
            try:
                live[stack.enter_context(load.admit())] = number, stack
            except Overloaded:
                log.append("refused")
        queue.extend(pace for pace, (number, _) in live.items() if (now + number) % 4 == 0)
        for pace, (number, _) in live.items():
            if (now + number) % 4 == 0:
                pace.segment_cut(now)
        if queue:
            lags.append(queue.popleft().segment_finished())
        load.review()
        log += [] if load.allows_drafts else ["no drafts"]
        for pace in [pace for pace in live if pace.shed]:
            live.pop(pace)[1].close()
            queue = deque(other for other in queue if other is not pace)
            log.append("shed")
    return list(dict.fromkeys(log)), lags, sorted(number for number, _ in live.values())


def test_nothing_gives_way_within_capacity():
    assert simulate([0] * 4, 600)[::2] == ([], [0, 1, 2, 3])


def test_drafts_go_first_then_new_streams_then_the_newest():
    log, lags, left = simulate([0] * 4 + [10, 60], 1200)
    assert (log, left[:3], left[-1] < 4) == (["no drafts", "refused", "shed"], [0, 1, 2], True)
    assert max(lags) < 25


def test_a_crowd_that_came_at_once_is_thinned_and_the_oldest_stay():
    _, lags, left = simulate([0] * 64, 1200)
    assert max(lags) < 50
    assert left == list(range(len(left)))
    assert 2 <= len(left) <= 4


def test_a_recording_is_not_late_until_it_could_have_been_spoken():
    now = 0
    pace = Pace(lambda: now)
    due = pace.arrived(60, awaited=False)
    pace.segment_cut(due)
    now = 30
    assert (pace.is_ahead(due), pace.lag, pace.segment_finished()) == (True, None, None)


def test_a_pause_in_sending_is_no_lag_and_a_burst_no_credit():
    now = 0
    pace = Pace(lambda: now)
    now = 300
    assert pace.arrived(0.02, awaited=False) == 300
    pace.arrived(10, awaited=False)
    now = 301
    assert pace.arrived(0.02, awaited=True) == pytest.approx(301)


def test_the_tenant_with_the_most_streams_gives_way():
    now = 0.0
    load = Load(64, 20, lambda: now)
    with ExitStack() as stack:
        paces = [stack.enter_context(load.admit(tenant)) for tenant in ("ann",) * 8 + ("bob",)]
        for pace in paces:
            pace.segment_cut(now)
        now = 30.0
        load.review()
        assert [pace.tenant for pace in paces if pace.shed] == ["ann"] * 2
        stack.enter_context(load.admit("cy"))
        with pytest.raises(Overloaded):
            stack.enter_context(load.admit("ann"))
