import pytest

from dragoman.audio.decoding.track import Timeline


@pytest.mark.parametrize(
    ("timestamps", "silences"),
    [
        pytest.param([100, 101, 102], [0, 0, 0], id="steady"),
        pytest.param([100, 101.05, 101.95, 103.05], [0, 0, 0, 0], id="jitter"),
        pytest.param([100, 101.06, 102.12, 103.18], [0, 0, 0.12, 0], id="drift"),
        pytest.param([190, 191], [90, 0], id="late start"),
        pytest.param([100, 105, 106], [0, 4, 0], id="gap"),
        pytest.param([100, 7, 8, 11], [0, 0, 0, 2], id="clock goes back"),
        pytest.param([100, 900, 901, 904], [0, 0, 0, 2], id="clock leaps"),
        pytest.param([100, None, 102], [0, 0, 0], id="no timestamp"),
    ],
)
def test_silence_follows_the_timestamps_that_are_credible(timestamps, silences):
    timeline = Timeline(origin=100, longest_gap=60)
    assert [timeline.place(1, timestamp) for timestamp in timestamps] == pytest.approx(silences)


def test_many_faults_make_one_warning():
    timeline = Timeline(origin=0)
    timeline.place(3725, None)
    for _ in range(50):
        timeline.place(1, None, lost=0.5)
    [warning] = timeline.warnings("a.mp3")
    assert (
        warning.message == "a.mp3 is damaged at 1:02:05 and in 49 more places; 25.00 s is treated as silence"
    )
