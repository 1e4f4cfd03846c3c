from types import SimpleNamespace

import pytest

from dragoman.pipelines.training.verdict import verdict


@pytest.mark.parametrize(
    ("scores", "p_value", "wins", "words"),
    [
        ([50, 60], 0.001, True, "Training helped"),
        ([50, 59.9, 60], 0.001, True, "59.9 for"),
        ([50, 50], 0.001, False, "did not help:"),
        ([50, 51], 0.2, False, "more than chance"),
        ([50, 60, 60], 0.001, False, "did not beat the live version"),
    ],
)
def test_it_must_beat_the_base_clearly_and_the_live_version_at_all(scores, p_value, wins, words):
    systems = [SimpleNamespace(name="acme@1", chrf=chrf, p_value=p_value) for chrf in scores]
    won, why = verdict(SimpleNamespace(systems=systems, pairs=100))
    assert (won, words in why, "Nothing has changed" in why) == (wins, True, not wins)
