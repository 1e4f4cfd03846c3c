import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman.errors import InputError
from dragoman.text.corpus.pairs import SentencePair
from dragoman.text.corpus.split import check_enough, fingerprint, split

SEEDS = st.integers(0, 2**32).map(random.Random)


def word(number):
    return "".join("abcdefghij"[int(digit)] for digit in str(number))


def different(count):
    return [SentencePair(f"source {word(number)}", f"target {word(number)}") for number in range(count)]


def overlapping(rng):
    """Pairs of which many share a side, or differ only in case and numbers."""

    def text(side):
        return rng.choice([str.upper, str.lower])(f"{side} {word(rng.randrange(600))} {rng.randrange(9)}")

    return [SentencePair(text("source"), text("target")) for _ in range(rng.randint(250, 900))]


def prints(pairs):
    return {fingerprint(text) for pair in pairs for text in pair}


def test_a_fingerprint_never_changes():
    assert fingerprint("Open the door.") == 0xADBAA94A34D6A45B


@pytest.mark.parametrize(
    "text",
    [
        "STRASSE  für\nalle",
        "„Straße“ fu\u0308r 12 alle!",
        "Straße %s für %2$-5.2ld alle %(name)s",
        "<b>Straße</b> {name} für&nbsp;{{ user.name }} alle $count ${total}",
    ],
)
def test_a_fingerprint_ignores_all_but_the_letters(text):
    assert fingerprint(text) == fingerprint("Straße für alle") != fingerprint("Straße fur alle")


@given(st.text(), st.text("0123456789 .,!?-\n"))
def test_any_text_has_a_fingerprint_of_64_bits(text, noise):
    assert 0 <= fingerprint(text) == fingerprint(f"{noise} {text}") < 2**64


def test_too_few_pairs():
    check_enough(200)
    with pytest.raises(InputError, match="there are 199 usable pairs, and training needs at least 200"):
        check_enough(199)


@pytest.mark.parametrize(("count", "test", "tuning"), [(200, 50, 25), (2000, 120, 60), (8000, 400, 200)])
def test_sizes(count, test, tuning):
    sets = split(different(count))
    assert (len(sets.test), len(sets.tuning), len(sets.training)) == (test, tuning, count - test - tuning)


@settings(max_examples=25)
@given(SEEDS)
def test_nothing_leaks_and_nothing_else_is_lost(rng):
    pairs = overlapping(rng)
    seen = {fingerprint(pair.source) for pair in rng.sample(pairs, len(pairs) // 3)}
    sets = split(pairs, seen)
    assert prints(sets.test).isdisjoint(prints(sets.tuning) | seen)
    held = prints(sets.test + sets.tuning)
    assert sets.training == [pair for pair in pairs if held.isdisjoint(prints([pair]))]
    assert {*sets.test, *sets.tuning} <= set(pairs)


@settings(max_examples=25)
@given(SEEDS)
def test_order_does_not_matter(rng):
    pairs = overlapping(rng)
    one, other = split(pairs), split(rng.sample(pairs, len(pairs)))
    assert (one.test, one.tuning, sorted(one.training)) == (other.test, other.tuning, sorted(other.training))


@settings(max_examples=10)
@given(SEEDS)
def test_a_memory_that_grows_keeps_its_test_and_is_trained_on_what_is_new(rng):
    pairs = rng.sample(different(3000), 2500)
    before = split(pairs[:2000])
    after = split(pairs, {fingerprint(pair.source) for pair in before.training + before.tuning})
    assert len(set(before.test) & set(after.test)) > 0.8 * len(before.test)
    assert len(set(pairs[2000:]) & set(after.training)) > 400


def test_versions_are_not_compared_on_too_few_unseen_pairs():
    pairs = different(300)
    seen = [fingerprint(pair.source) for pair in pairs]
    assert set(split(pairs, seen[30:]).test) == set(pairs[:30])
    with pytest.raises(InputError, match="all but 29 of these pairs, so versions could not be compared"):
        split(pairs, seen[29:])


def test_pairs_that_differ_only_in_numbers_count_as_one():
    pairs = [SentencePair(f"{a} {number}", f"{b} {number}") for a, b in different(20) for number in range(20)]
    with pytest.raises(InputError, match="only 20 of the pairs differ in more than numbers"):
        split(pairs)
