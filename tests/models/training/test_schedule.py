import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.models.backends.seq2seq import Example
from dragoman.models.training import schedule
from dragoman.models.training.schedule import Check, Course
from dragoman.text.protection.examples import as_seen

_LENGTHS = st.lists(st.tuples(st.integers(1, 256), st.integers(1, 256)), min_size=1, max_size=60)


@given(_LENGTHS)
def test_batches_hold_every_example_once_within_their_size(lengths):
    examples = [
        Example([number] * source, [number] * target) for number, (source, target) in enumerate(lengths)
    ]
    batches = schedule.batches(examples, random.Random(0))
    assert sorted(itertools.chain(*batches)) == sorted(examples)
    for batch in batches:
        padded = len(batch) * sum(max(map(len, side)) for side in zip(*batch, strict=True))
        assert padded <= schedule._BATCH


def checked(*losses):
    return Course(60, checks=[Check(step, step, 0, None, loss) for step, loss in enumerate(losses)])


def test_it_ends_with_its_time_or_when_it_stops_improving():
    assert checked(2, 1, 1.1, 1.1, 1.1).ending is None
    assert "stopped getting better" in checked(2, 1, 1.1, 1.1, 1.1, 1.1).ending
    late = checked(2, 1)
    late.seconds = 60
    assert (late.ending, late.pace) == ("its time was up", 0)


@pytest.mark.parametrize(
    ("text", "translation", "seen"),
    [
        (
            'cannot open "%s": %d',
            "kann »%s« nicht öffnen: %d",
            [('cannot open "X1": X2', "kann »X1« nicht öffnen: X2")],
        ),
        ("Send {a} to {b}", "An {b} geht {a}", [("Send X1 to X2", "An X2 geht X1")]),
        ("Copy %s to %s", "Kopiere %s nach %s", [("Copy X1 to X2", "Kopiere X1 nach X2")]),
        ("Hello. Open {name}.", "Hallo. Öffne {name}.", [("Hello.", "Hallo."), ("Open X1.", "Öffne X1.")]),
        ("Stop. Think.", "Halte an und denke.", [("Stop. Think.", "Halte an und denke.")]),
        ("Open {name}", "Öffne {Name}", []),
        ("Copy %s to %d", "Nach %d kopiere %s", []),
        ("SAVE ALL", "ALLES SPEICHERN", []),
    ],
)
def test_a_pair_is_put_as_the_model_will_see_it(text, translation, seen):
    assert as_seen(text, translation, lambda _: True, ("en", "de")) == seen
