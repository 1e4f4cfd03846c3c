import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.cluster.load import ServiceTimer
from dragoman.cluster.scaling import Scaler
from dragoman.settings.services import Replicas


def follow(replicas, backlogs):
    """A second for each backlog. A new replica is starting for the next one."""
    scaler, counts, starting = Scaler(replicas), [0], 0
    for now, backlog in enumerate(backlogs):
        counts.append(scaler.wanted(now, backlog, counts[-1], starting))
        starting = max(counts[-1] - counts[-2], 0)
    return counts[1:]


def test_replicas_follow_a_lasting_backlog_up_and_idleness_down():
    counts = follow(Replicas(min=0, max=3, idle=5), [0, 0, 0.05, 0, 9, 0, *[9] * 15, *[0] * 16])
    assert "".join(map(str, counts)) == "001111" + "111222223333333" + "3333222221111100"


def test_a_trickle_keeps_the_last_replica():
    assert set(follow(Replicas(min=0, max=2, idle=5), [0.01, 0, 0, 0] * 10)) == {1}


@given(st.integers(0, 3), st.integers(1, 3), st.lists(st.floats(0, 100), min_size=1, max_size=60))
def test_the_count_stays_in_its_range(least, more, backlogs):
    assert all(
        least <= count <= least + more
        for count in follow(Replicas(min=least, max=least + more, idle=2), backlogs)
    )


def test_a_meter_shares_busy_time_among_overlapping_calls_and_forgets():
    now = 0
    meter = ServiceTimer(lambda: now)
    with meter.timing(), meter.timing():
        now += 1
    now += 5
    assert meter.seconds == pytest.approx(0.5)
    now += 60
    assert meter.seconds == 0
