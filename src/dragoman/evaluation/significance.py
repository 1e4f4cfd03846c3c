"""Whether a difference in chrF could be chance: the paired bootstrap."""

from collections.abc import Sequence

import numpy as np

from dragoman.evaluation.measures import NgramCounts, chrf, chrf_counts, chrf_of_rows

_RESAMPLES, _SEED = 1000, 12345


def p_value(references: Sequence[str], first: Sequence[str], second: Sequence[str]) -> float:
    """How often chance alone would make so large a difference, in either direction. It is repeatable."""
    return p_value_of_counts(chrf_counts(references, first), chrf_counts(references, second))


def p_value_of_counts(first: NgramCounts, second: NgramCounts) -> float:
    differing = int((first != second).any(axis=(1, 2)).sum())
    if not differing:
        return 1.0
    observed, size = chrf(second) - chrf(first), len(first)
    both, random = np.stack([first, second], axis=1), np.random.default_rng(_SEED)
    drawn = (np.bincount(random.integers(size, size=size), minlength=size) for _ in range(_RESAMPLES))
    scores = chrf_of_rows(np.array([np.tensordot(times, both, axes=1) for times in drawn]))
    as_large = int((np.abs(scores[:, 1] - scores[:, 0] - observed) >= abs(observed)).sum())
    # Resamples of very few sentences hardly vary. But so few may all favour one side, as tossed coins may.
    return max((as_large + 1) / (_RESAMPLES + 1), 0.5 ** (differing - 1))
