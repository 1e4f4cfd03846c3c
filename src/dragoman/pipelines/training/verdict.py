"""Whether a new version goes live, and the sentence that says why."""

from dragoman.evaluation.report import Report

_CHANCE = 0.05


def verdict(report: Report) -> tuple[bool, str]:
    """The report's systems are the base, then the live version if there is one, and then the new one.

    It must beat the base by more than chance. Against the live version any gain will do: a few more
    corrections seldom show clearly in a few hundred pairs, and should not be kept waiting for that.
    """
    base, *rivals, new = report.systems
    scores = (
        f"chrF {new.chrf:.1f} on {report.pairs} held-out pairs, against {base.chrf:.1f} for the base model"
    )
    scores += "".join(f" and {rival.chrf:.1f} for {rival.name}" for rival in rivals)
    if new.chrf <= base.chrf:
        return False, f"Training did not help: {scores}. Nothing has changed."
    if new.p_value is None or new.p_value >= _CHANCE:
        return False, f"Training did not help by more than chance: {scores}. Nothing has changed."
    if any(new.chrf <= rival.chrf for rival in rivals):
        return False, f"Training did not beat the live version: {scores}. Nothing has changed."
    return True, f"Training helped: {scores}."
