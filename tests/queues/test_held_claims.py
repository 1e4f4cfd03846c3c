import pytest

from dragoman.queues.held_claims import HeldClaims
from dragoman.store.jobs.shapes import Claim, LeasedSpan, Span


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def take(window, engine="e", size=100, early=False, queue=1, rates=None):
    piece = LeasedSpan(0, Span(1, 0, 0, 1, size, engine), "ann", {}, {}, [], queue)
    return window.take([Claim("token", engine, [piece])], rates or window.rates, early=early)[0]


def run(window, clock, seconds, **how):
    held = take(window, **how)
    clock.now += seconds
    corrections = window.finish(held, well=True)
    window.held.remove(held)
    return corrections


def test_there_is_room_again_when_work_advances_or_stalls():
    window = HeldClaims(clock := Clock())
    first, _ = take(window), take(window)
    assert not window.has_room
    window.advance(first, 0.4)
    take(window)
    take(window, early=True)
    assert window.has_room
    take(window)
    assert not window.has_room
    clock.now += 9
    assert window.has_room


@pytest.mark.parametrize("steps", [(0.5, 0.5, 0.5), (1.5, 0, 0)], ids=["one after another", "all at once"])
def test_a_rate_forgets_the_loading_and_a_hung_engine_and_never_errs_on_the_fast_side(steps):
    window = HeldClaims(clock := Clock())
    take(window, "hung")
    for round_ in ((60, 0, 0), *[steps] * 8):
        for held, seconds in zip([take(window) for _ in round_], round_, strict=True):
            clock.now += seconds
            window.finish(held, well=True)
            window.held.remove(held)
            assert window.rates["e"] >= 0.005 - 1e-9
    assert window.rates == {"e": pytest.approx(0.005, rel=0.2)}


def test_an_item_too_short_to_measure_is_refunded_at_the_next_measurement():
    window = HeldClaims(clock := Clock())
    assert run(window, clock, 2.0) == []  # The engine was starting.
    assert run(window, clock, 0.03, queue=1) == []
    refund = pytest.approx(0.03 - 2.0)
    assert run(window, clock, 0.03, queue=2) == [("ann", 1, refund), ("ann", 2, refund)]
    assert run(window, clock, 0.3, size=1000, queue=3) == [("ann", 3, pytest.approx(0))]


def test_a_claim_is_corrected_from_the_rate_that_it_was_charged_at():
    window = HeldClaims(clock := Clock())
    window.rates["e"] = 0.001
    assert run(window, clock, 0.1, rates={"e": 0.02}) == [("ann", 1, pytest.approx(0.1 - 2.0))]
