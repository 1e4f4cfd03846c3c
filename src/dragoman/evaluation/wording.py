"""A report's figures in plain words, for the page and the terminal alike."""

from dragoman.evaluation.report import MatchBand, SystemScores

# A difference is taken as real if chance would make one so large less often than this.
SIGNIFICANT = 0.05


def standing(system: SystemScores, baseline: SystemScores) -> str:
    """One of "baseline", "better", "worse" and "unclear"."""
    if system.p_value is None:
        return "baseline"
    if system.p_value >= SIGNIFICANT:
        return "unclear"
    return "better" if system.chrf > baseline.chrf else "worse"


def significance(system: SystemScores, baseline: SystemScores) -> str:
    """Such as "better by 3.2 chrF, beyond chance (p = 0.004)"."""
    if system.p_value is None:
        return "the baseline"
    difference, odds = system.chrf - baseline.chrf, f"(p = {max(system.p_value, 0.001):.3f})"
    if not difference:
        return "no different in chrF"
    if (word := standing(system, baseline)) == "unclear":
        return f"not clearly different: {difference:+.1f} chrF may be chance {odds}"
    return f"{word} by {abs(difference):.1f} chrF, beyond chance {odds}"


def band_name(band: MatchBand) -> str:
    if band.lowest == band.highest:
        return f"{band.lowest}%"
    return f"{band.lowest}–{band.highest}%" if band.lowest else f"under {band.highest + 1}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
