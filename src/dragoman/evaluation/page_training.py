"""The sections of a report's page that tell of a training."""

from html import escape

from dragoman.evaluation import plots
from dragoman.evaluation.markup import chips, figure, isolated, quoted, section, side_by_side
from dragoman.evaluation.report import finite_curve
from dragoman.evaluation.training_record import TrainingRecord
from dragoman.evaluation.wording import counted
from dragoman.text.corpus.pairs import Dropped


def training(record: TrainingRecord) -> str:
    curve = finite_curve(record)
    facts = {"Base model": record.base, "Device": record.device}
    if curve:
        minutes, seconds = divmod(round(curve[-1].seconds), 60)
        facts["Time"] = f"{minutes:,} min {seconds} s" if minutes else f"{seconds} s"
        facts["Work"] = f"{counted(curve[-1].step, 'step')}, {curve[-1].passes:.1f} times through the data"
    facts["Why it stopped"] = record.stopped
    if record.general is not None:
        facts["General text"] = (
            f"{record.general:.1f} chrF against the base model's own translations, where 100 is unchanged"
        )
    if record.change_kept < 1:
        facts["Held back"] = f"{record.change_kept:.0%} of its change was kept, to spare general text"
    listed = "".join(f"<dt>{escape(name)}</dt><dd>{isolated(fact)}</dd>" for name, fact in facts.items())
    trained = [(point.passes, point.training_loss) for point in curve if point.training_loss is not None]
    tuned = [(point.passes, point.tuning_loss) for point in curve]
    plot = plots.lines("Loss in training", [("first", trained), ("last", tuned)], "passes through the data")
    keys = [("first", "Pairs trained on"), ("last", "Tuning pairs")]
    return section(
        "Training",
        "Loss is how surprised the model is by your translations, so lower is better. The tuning pairs are "
        "never trained on: once their loss stops falling, more training only learns the rest by heart.",
        side_by_side(figure("Loss", plot, keys) if curve else "", f'<dl class="facts">{listed}</dl>'),
        _characters(record),
    )


def data(record: TrainingRecord, source: str, target: str) -> str:
    dropped = sorted(record.dropped, key=lambda each: -each.count)
    counts = {
        "read": record.read,
        "dropped": sum(each.count for each in dropped),
        "for training": record.training,
        "for tuning": record.tuning,
        "for the test": record.test,
    }
    tiles = "".join(f"<li><b>{count:,}</b>{name}</li>" for name, count in counts.items())
    return section(
        "Your data",
        "Pairs that would teach the wrong thing are dropped. Of the rest, some are set aside to tell when "
        "to stop, and some for this test.",
        f'<ul class="tiles">{tiles}</ul>',
        *(_dropped(each, source, target) for each in dropped),
    )


def _characters(record: TrainingRecord) -> str:
    if not record.characters:
        return ""
    shown = (
        f"{isolated(each)} <small>{' '.join(f'U+{ord(point):04X}' for point in each[:4])}</small>"
        for each in record.characters
    )
    return (
        '<h3>Characters learnt</h3><p class="note">Your text has these, and the base model did not.</p>'
        + chips(shown)
    )


def _dropped(dropped: Dropped, source: str, target: str) -> str:
    examples = "".join(
        f'<div class="pair">{quoted(pair.source, source)}{quoted(pair.target, target)}</div>'
        for pair in dropped.examples
    )
    heading = f"{counted(dropped.count, 'pair')} dropped: {isolated(dropped.why)}"
    return f'<article><p class="about"><b>{heading}</b></p>{examples}</article>'
