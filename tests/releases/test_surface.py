import pytest

from tests.releases.surface import FILE, RECORD, beyond, breaks, current, recorded


def test_nothing_public_is_gone():
    if broken := breaks(recorded(), current()):
        advice = f"Keep the old form working. If it does still work, change its line in {FILE.name} yourself."
        pytest.fail("\n".join(["This would break programs:", *broken, advice]), pytrace=False)


def test_all_that_is_public_is_recorded():
    if new := beyond(current(), recorded()):
        advice = f"If it is meant to be public for good, record it with `{RECORD}`."
        pytest.fail("\n".join(["This is new:", *new, advice]), pytrace=False)


@pytest.mark.parametrize(
    ("now", "broken"),
    [
        ({"f()": ["1.text", "2.target?", "beam?"], "g()": ["1.text"]}, []),
        ({"g()": ["1.text", "2.target?"]}, ["f()"]),
        ({"f()": ["1.text", "2.to?"]}, ["f(): 2.target?"]),
        ({"f()": ["1.text", "2.source?", "3.target?"]}, ["f(): 2.target?"]),
        ({"f()": ["1.text", "2.target?", "beam"]}, ["f(): beam"]),
    ],
)
def test_what_counts_as_a_break(now, broken):
    assert [each.partition(" is ")[0] for each in breaks({"f()": ["1.text", "2.target?"]}, now)] == broken
