"""A report's main figures, as tables."""

from dragoman.cli.display.terminal import Terminal, one_line
from dragoman.evaluation.report import Report
from dragoman.evaluation.training_record import TrainingRecord
from dragoman.evaluation.wording import band_name, significance


def show_training(record: TrainingRecord, terminal: Terminal) -> None:
    sets = f"{record.training:,} to train on, {record.tuning:,} to tune by and {record.test:,} to test with"
    terminal.result(f"Of {record.read:,} pairs, there were {sets}.")
    for dropped in record.dropped:
        terminal.result(one_line(f"Left out {dropped.count:,}: {dropped.why}"))
        for source, target in dropped.examples[:1]:
            terminal.result(one_line(f"    {source[:60]} → {target[:60]}"))
    if record.characters:
        terminal.result(f"Characters learnt: {' '.join(map(repr, record.characters))}")
    terminal.result(one_line(f"The training of {record.base} ended when {record.stopped}.") + "\n")


def show_report(report: Report, terminal: Terminal) -> None:
    first, *others = report.systems
    rows = []
    for system in report.systems:
        scores = {"chrF": system.chrf, "BLEU": system.bleu, "TER": system.ter, "F-measure": system.f_measure}
        row = {"system": system.name} | {name: f"{score:.1f}" for name, score in scores.items()}
        if system.term_accuracy is not None:
            is_mined = report.terms and report.terms.origin == "memory"
            row["mined terms" if is_mined else "terms"] = f"{system.term_accuracy:.1f}%"
        rows.append(row | ({"engine": system.engine} if system.engine else {}))
    terminal.records(rows)
    if bands := [band for band in report.bands if band.pairs]:
        header = ["MEMORY MATCH", "PAIRS", *(f"CHRF {system.name}" for system in report.systems)]
        by_band = [[band_name(each), f"{each.pairs:,}", *map("{:.1f}".format, each.chrf)] for each in bands]
        terminal.result("")
        terminal.table([header, *by_band])
    if others:
        terminal.result("")
    for system in others:
        terminal.result(one_line(f"Against {first.name}, {system.name} is {significance(system, first)}."))
    terminal.warn(report.warnings)
