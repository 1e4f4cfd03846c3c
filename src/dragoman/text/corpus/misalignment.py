"""Finding stretches of pairs whose sources and translations do not belong together.

Each window of pairs is judged by two signs. A number or a name that just one source and one translation have
shows which belong together. And a translation's length follows its source's. Neighbours in a sorted file are
alike, so lengths are always compared with how well they would fit in another order.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np
import regex
from numpy.typing import NDArray

from dragoman.errors import InputError
from dragoman.text.corpus.pairs import SentencePair
from dragoman.text.protection.checks import weight

_WINDOW, _LEAST_PAIRS = 50, 30
# With more than this share of the pairs misaligned, the files are at fault, and not some of their lines.
_TOLERATED = 0.05
_LEAST_ANCHORS = 6
_SHIFTS = (-3, -2, -1, 1, 2, 3)
# Added to each length, since those of short texts say little.
_PADDING = 10
# Misfits are differences between the logarithms of lengths. One that is greater counts only as this.
_WORST_MISFIT = 0.5
# If a window's pairs fit this well in any order, their lengths are too even to tell anything.
_EVEN = 0.22
# A name or a term that is shorter than this may have a translation of any length.
_SHORT = 20
# For all the pairs together.
_MANY_PAIRS, _LEAST_SPREAD, _LEAST_CORRELATION = 190, 0.15, 0.2

_ANCHOR = regex.compile(r"\d{2,}|[A-Z][A-Za-z]{3,}|[A-Za-z]+_\w+", regex.ASCII)


def check(pairs: Sequence[SentencePair]) -> set[int]:
    """The indexes of the pairs in misaligned stretches. Raises an `InputError` if there are many."""
    # A copy fits its source wherever it stands, and an empty side fits nothing.
    places = [at for at, pair in enumerate(pairs) if all(pair) and pair.source != pair.target]
    if len(places) < _LEAST_PAIRS:
        return set()
    count = max(len(places) // _WINDOW, 1)
    edges = [len(places) * number // count for number in range(count + 1)]
    windows = [places[start:end] for start, end in pairwise(edges)]
    shifts = [_shift([pairs[at] for at in window]) for window in windows]
    misaligned: list[int] = []
    found: Counter[int | None] = Counter()
    for is_sound, group in groupby(zip(shifts, windows, strict=True), key=lambda each: each[0] == 0):
        run = list(group)
        # One window by itself may be chance.
        if not is_sound and len(run) >= min(count, 2):
            misaligned += (at for _, window in run for at in window)
            found.update(shift for shift, _ in run)
    if len(misaligned) > _TOLERATED * len(places):
        raise _refusal(misaligned[0] if misaligned[0] > places[0] else 0, found.most_common(1)[0][0])
    if _are_unrelated([pairs[at] for at in places]):
        raise _refusal(0, None)
    return set(misaligned)


def _are_unrelated(pairs: Sequence[SentencePair]) -> bool:
    """Whether lengths that vary do not correlate. Short texts show that only in their hundreds."""
    ours, theirs = map(_lengths, zip(*pairs, strict=True))
    if len(pairs) < _MANY_PAIRS or min(ours.std(), theirs.std()) < _LEAST_SPREAD:
        return False
    return bool(np.corrcoef(ours, theirs)[0, 1] < _LEAST_CORRELATION)


def _lengths(texts: Sequence[str]) -> NDArray[np.float64]:
    return np.log(np.array([weight(text) + _PADDING for text in texts], np.float64))


def _refusal(start: int, shift: int | None) -> InputError:
    where = f"from about pair {start + 1:,} on" if start else "from the start"
    if shift is None:
        cause = "the translations do not belong to their sources; put both sides in the same order"
    else:
        lines = "1 line" if abs(shift) == 1 else f"{abs(shift)} lines"
        cause = (
            f"each translation is {lines} {'below' if shift > 0 else 'above'} its source; "
            "look there for a line that is missing or was split"
        )
    return InputError(f"the data is misaligned: {where}, {cause}")


def _shift(window: Sequence[SentencePair]) -> int | None:
    """How far below its source each translation is. That is 0 unless there is evidence; None is no order."""
    sources, targets = zip(*window, strict=True)
    ours, theirs = _anchors(sources), _anchors(targets)
    links = {(ours[anchor], theirs[anchor]) for anchor in ours.keys() & theirs.keys()}
    votes = Counter(below - above for above, below in links)
    if len(links) >= _LEAST_ANCHORS:
        [(shift, count)] = votes.most_common(1)
        if count > len(links) / 2:
            return shift
    by_length = _shift_by_length(sources, targets)
    return None if by_length == 0 and len(links) >= 2 * _LEAST_ANCHORS and votes[0] <= 1 else by_length


def _anchors(texts: Sequence[str]) -> dict[str, int]:
    """The numbers and names that only one of the texts has, each with that text's index."""
    found = [(anchor, at) for at, text in enumerate(texts) for anchor in set(_ANCHOR.findall(text[:1000]))]
    counts = Counter(anchor for anchor, _ in found)
    return {anchor: at for anchor, at in found if counts[anchor] == 1}


def _shift_by_length(sources: Sequence[str], targets: Sequence[str]) -> int | None:
    ours, theirs = _lengths(sources), _lengths(targets)
    gaps = theirs[np.newaxis, :] - ours[:, np.newaxis]
    # How badly each source's length fits each translation's.
    misfits = np.minimum(np.abs(gaps - np.median(gaps.diagonal())), _WORST_MISFIT)
    own, by_chance = misfits.diagonal().mean(), misfits.mean()
    best = min(_SHIFTS, key=lambda shift: misfits.diagonal(shift).mean())
    if misfits.diagonal(best).mean() < 0.6 * own:
        return best
    is_telling = by_chance > _EVEN and np.median(ours) >= np.log(_SHORT + _PADDING)
    return None if is_telling and own > 0.8 * by_chance else 0
