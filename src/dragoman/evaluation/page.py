"""A report as one HTML page, with no script and nothing to fetch."""

from collections.abc import Sequence
from html import escape
from importlib import resources

from dragoman import languages
from dragoman.evaluation import page_training, plots
from dragoman.evaluation.markup import chips, figure, isolated, key, quoted, section, side_by_side, table
from dragoman.evaluation.report import Report, ScoredOutput, ScoredSentence
from dragoman.evaluation.wording import SIGNIFICANT, band_name, counted, significance, standing

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
# The style sheet has so many colours for the systems between the first and the last.
_OTHER_COLOURS = 4
# A band with fewer pairs is marked as too small to judge by.
_FEW = 20
# Sentences of each kind. An imported report may have any number.
_MOST_SHOWN = 100

_MEASURES = {
    "chrF": "How many short runs of letters the translation shares with the reference. It gives credit for "
    "a word with the wrong ending, and follows people's judgement best of the four. Higher is better.",
    "BLEU": "How many runs of one to four words it shares with the reference. It is the figure that vendors "
    "quote, but can be compared only on the same test. Higher is better.",
    "TER": "The words that an editor would insert, delete, replace or move to reach the reference, for each "
    "100 of its words. It is the nearest to post-editing effort. Lower is better.",
    "F-measure": "Whether it has the reference's words and no others, in any order. If this is high and BLEU "
    "is low, the words are right and their order is not. Higher is better.",
}
_CHANCE = (
    "How often two equally good systems would differ so much in chrF, by the luck of which sentences are in "
    f"the test. Under {SIGNIFICANT}, the difference is taken as real."
)
_TERMS = {
    "glossary": "Where a source has a term of the glossary, this counts whether the translation has that "
    "term's translation. Case is ignored, and a short ending is allowed.",
    "memory": "No glossary was given, so these terms were mined from the memory: single words that it nearly "
    "always translates in one way, counted where the reference does so too. Nobody has checked them, and "
    "some are ordinary words.",
}


def page(report: Report, title: str) -> str:
    style = resources.files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    parts = [_header(report, title), _scores(report), _bands(report), _terms(report)]
    if report.training:
        parts.append(page_training.training(report.training))
        parts.append(page_training.data(report.training, report.source, report.target))
    parts += [_changed(report), _worst(report), _coverage(report), _footer(report)]
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{style}</style></head>"
        f"<body><main>{''.join(parts)}</main></body></html>\n"
    )


def _keys(report: Report) -> list[tuple[str, str]]:
    """Each system's colour and name."""
    colours = [f"other{number % _OTHER_COLOURS}" for number in range(len(report.systems) - 2)]
    colours = ["first", *colours, "last"][-len(report.systems) :]
    return [(colour, system.name) for colour, system in zip(colours, report.systems, strict=True)]


def _header(report: Report, title: str) -> str:
    first, last = report.systems[0], report.systems[-1]
    if report.training:
        verdict = isolated(report.training.verdict)
    elif len(report.systems) == 1:
        verdict = f"{isolated(last.name)} scores {last.chrf:.1f} chrF."
    else:
        verdict = f"Against {isolated(first.name)}, {isolated(last.name)} is {significance(last, first)}."
    if len(report.systems) > 1:
        verdict += (
            f"<small>{isolated(last.name)} is nearer to the reference in {counted(last.better, 'sentence')}, "
            f"and further from it in {last.worse:,}.</small>"
        )
    source, target = (isolated(languages.name(each)) for each in (report.source, report.target))
    warnings = "".join(
        f'<p class="warning">Warning: {isolated(each.message)}</p>' for each in report.warnings
    )
    return (
        f'<header><h1>{isolated(title)}</h1><p class="note">{source} to {target} · '
        f"{counted(report.pairs, 'test pair')}</p>"
        f'<p class="verdict {standing(last, first)}">{verdict}</p>{warnings}</header>'
    )


def _scores(report: Report) -> str:
    keys, first, rows, scores, spread = _keys(report), report.systems[0], [], [], []
    for (colour, name), system in zip(keys, report.systems, strict=True):
        values = system.chrf, system.bleu, system.ter, system.f_measure
        notes = [significance(system, first)] if len(keys) > 1 else []
        if system.engine not in ("", name):
            notes.insert(0, isolated(system.engine))
        if system.empty:
            notes.append(f"gave nothing for {counted(system.empty, 'sentence')}")
        said = f'<small class="{standing(system, first)}">{" · ".join(notes)}</small>'
        rows.append([key(colour, name) + said, *(f"{value:.1f}" for value in values)])
        scores.append((colour, values))
        if len(system.distribution) == 10:
            spread.append((colour, system.distribution))
    tens = [f"{low}–{low + 9}" for low in range(0, 90, 10)] + ["90+"]
    by_measure = plots.columns("Scores", list(_MEASURES), scores, "for TER, lower is better")
    by_sentence = plots.columns("Sentences by chrF", tens, spread, "chrF of the sentence", "d")
    explained = _MEASURES | ({"p": _CHANCE} if len(keys) > 1 else {})
    meanings = "".join(f"<dt>{name}</dt><dd>{escape(meaning)}</dd>" for name, meaning in explained.items())
    return section(
        "Scores",
        "Each translation is compared with the test's own, the reference. A good translation in other words "
        "scores low, so compare systems with each other, and read the sentences below.",
        table(["System", "chrF ↑", "BLEU ↑", "TER ↓", "F-measure ↑"], rows),
        side_by_side(
            figure("On the whole test", by_measure, keys),
            figure("How many sentences reach each score", by_sentence, keys) if spread else "",
        ),
        f'<dl class="facts">{meanings}</dl>',
    )


def _bands(report: Report) -> str:
    if not (bands := [band for band in report.bands if band.pairs]):
        return ""
    keys, labels, caption = _keys(report), list(map(band_name, bands)), "best match in the memory"
    scores = [(colour, [band.chrf[index] for band in bands]) for index, (colour, _) in enumerate(keys)]
    figures = [figure("chrF", plots.columns("chrF by band", labels, scores, caption, ".0f"), keys)]
    if len(keys) > 1:
        gains = [
            (colour, [value - band.chrf[0] for value, band in zip(values, bands, strict=True)])
            for colour, values in scores[1:]
        ]
        plot = plots.columns("Gain by band", labels, gains, caption, "+.1f")
        figures.append(figure("Gain in chrF over the baseline", plot, keys[1:]))
    rows = [
        [
            label + ("<small>too few to judge by</small>" if band.pairs < _FEW else ""),
            f"{band.pairs:,}",
            *(f"{value:.1f}" for value in band.chrf),
        ]
        for label, band in zip(labels, bands, strict=True)
    ]
    return section(
        "By memory match",
        f"The sentences are grouped by how near the {_memory(report)} comes to their source, as a "
        "translation tool's fuzzy matches are. The low bands show what to expect on new text.",
        side_by_side(*figures),
        table(["Match", "Pairs", *(key(*each) for each in keys)], rows),
    )


def _terms(report: Report) -> str:
    if not (terms := report.terms):
        return ""
    accuracies = [f"<b>{system.term_accuracy or 0:.1f}%</b>" for system in report.systems]
    rows = [["<b>All terms</b>", f"<b>{terms.expected:,}</b>", *accuracies]]
    for each in terms.missed:
        rows.append([isolated(each.term), f"{each.expected:,}", *(f"{used:,}" for used in each.used)])
    listed = (
        f" Below the total are the terms that {report.systems[-1].name} missed most, with the times used."
    )
    return section(
        "Term accuracy",
        _TERMS[terms.origin] + (listed if terms.missed else ""),
        table(["Term", "Expected", *(key(*each) for each in _keys(report))], rows),
    )


def _changed(report: Report) -> str:
    if not report.changed:
        return ""
    changed = report.changed[:_MOST_SHOWN]
    gains = [each for each in changed if each.first and each.last.chrf >= each.first.chrf]
    losses = [each for each in changed if each.first and each.last.chrf < each.first.chrf]
    return section(
        "Most changed sentences",
        "The words in which the two translations differ are marked: green in the one that scores higher.",
        *(
            f"<h3>{heading}</h3>{''.join(_change(report, each) for each in sentences)}"
            for heading, sentences in (("Largest gains", gains), ("Largest losses", losses))
            if sentences
        ),
    )


def _change(report: Report, sentence: ScoredSentence) -> str:
    first, last, keys = sentence.first or sentence.last, sentence.last, _keys(report)
    other, kind = ("worse", "better") if last.chrf >= first.chrf else ("better", "worse")
    rows = [
        ("Reference", quoted(sentence.reference, report.target)),
        (_label(keys[0], first), quoted(first.text, report.target, last.text, other)),
        (_label(keys[-1], last), quoted(last.text, report.target, first.text, kind)),
    ]
    return _sentence(report, sentence, f'<b class="{kind}">{last.chrf - first.chrf:+.1f} chrF</b>', rows)


def _worst(report: Report) -> str:
    if not report.worst:
        return ""
    shown, keys = [], _keys(report)
    for each in report.worst[:_MOST_SHOWN]:
        rows = [
            ("Reference", quoted(each.reference, report.target, each.last.text)),
            (_label(keys[-1], each.last), quoted(each.last.text, report.target, each.reference)),
        ]
        shown.append(_sentence(report, each, f"<b>{each.last.chrf:.1f} chrF</b>", rows))
    return section(
        "Worst sentences",
        "These are furthest from the reference, and the words that differ are marked. Check the reference "
        "too: a free or misaligned one ends up here.",
        *shown,
    )


def _label(system: tuple[str, str], output: ScoredOutput) -> str:
    return f"{key(*system)} <small>{output.chrf:.0f}</small>"


def _sentence(
    report: Report, sentence: ScoredSentence, html_score: str, html_rows: Sequence[tuple[str, str]]
) -> str:
    about = [html_score, f"pair {sentence.number:,}"]
    if sentence.match is not None:
        about.append(f"{sentence.match}% match" if sentence.match else "no match")
    rows = [("Source", quoted(sentence.source, report.source)), *html_rows]
    listed = "".join(f"<dt>{name}</dt><dd>{text}</dd>" for name, text in rows)
    return f'<article><p class="about">{" · ".join(about)}</p><dl>{listed}</dl></article>'


def _coverage(report: Report) -> str:
    if not (coverage := report.coverage):
        return ""
    found = f"The {_memory(report)} ({counted(coverage.memory, 'pair')}) lacks "
    if coverage.lacking:
        found += (
            f"{coverage.lacking:,} of the {counted(coverage.words, 'word')} in the test's sources, or "
            f"{coverage.lacking / max(coverage.words, 1):.1%}. These are the commonest. Translations that "
            "have them, or entries in a glossary, are what to add next."
        )
    else:
        found += "none of the words in the test's sources."
    words = (
        isolated(each.word) + (f" <small>×{each.count:,}</small>" if each.count > 1 else "")
        for each in coverage.commonest
    )
    return section("Words that the data lacks", found, chips(words))


def _memory(report: Report) -> str:
    return "training data" if report.training else "memory"


def _footer(report: Report) -> str:
    return (
        '<footer class="note">Made by Dragoman. chrF, BLEU and TER follow sacreBLEU, with the '
        f"tokenizer {isolated(report.tokenizer)} for BLEU. The test of chance is a paired bootstrap.</footer>"
    )
