"""Whether low confidence goes with low chrF, and whether alternatives are worth having."""

import re

import corpus
import numpy as np
import sacrebleu
from builds import BENCHMARKS
from report import say, table, verdicts

from dragoman import BlockingDragoman

LINES, WITH_ALTERNATIVES = 600, 60
SETTINGS = {"models": {"translators": {"en-de": "google-t5/t5-small"}}}
PAGE = BENCHMARKS.parent / "src/dragoman/server/web/review/row.js"


def chrf(reference, text):
    return sacrebleu.sentence_chrf(text, [reference]).score


def rank_correlation(first, second):
    return np.corrcoef([np.argsort(np.argsort(each)) for each in (first, second)])[0, 1]


def main(data):
    english, german = (corpus.news(data, language, LINES) for language in ("en", "de"))
    half = LINES // 2
    with BlockingDragoman(settings=SETTINGS) as dragoman:
        results = dragoman.translate(english, "de", source="en")
        offered = dragoman.translate(english[half:][:WITH_ALTERNATIVES], "de", source="en", alternatives=3)
    threshold = round(20 * np.percentile([each.confidence for each in results[:half]], 10)) / 20
    results, german = results[half:], german[half:]
    confidences = np.array([each.confidence for each in results])

    def pooled(lines):
        return corpus.chrf([german[line] for line in lines], [results[line].text for line in lines])

    fifths = np.array_split(np.argsort(confidences), 5)
    rows = [
        [
            f"{confidences[lines[0]]:.2f} to {confidences[lines[-1]]:.2f}",
            str(len(lines)),
            f"{pooled(lines):.1f}",
        ]
        for lines in fifths
    ]
    table(["Confidence", "Lines", "chrF"], rows)
    scores = [chrf(reference, each.text) for reference, each in zip(german, results, strict=True)]
    correlation = rank_correlation(confidences, scores)
    unsure, others = np.flatnonzero(confidences < threshold), np.flatnonzero(confidences >= threshold)
    say(
        f"The rank correlation with a line's chrF is {correlation:.2f}. Under the threshold of {threshold} "
        f"are {len(unsure)} lines, with chrF {pooled(unsure):.1f}, against {pooled(others):.1f} for the rest."
    )
    better = sum(
        any(chrf(reference, other) > score for other in each.alternatives)
        for each, reference, score in zip(offered, german, scores, strict=False)
    )
    say(
        f"Asked for 3 alternatives, {len(offered)} of the lines get "
        f"{np.mean([len(each.alternatives) for each in offered]):.1f} on average. "
        f"For {better} of them, one has a higher chrF than the result."
    )
    verdicts(
        {
            "chrF rises with each fifth": sorted(map(pooled, fifths)) == list(map(pooled, fifths)),
            "the page has this threshold": float(re.search(r"UNSURE = ([\d.]+)", PAGE.read_text())[1])
            == threshold,
            "alternatives change no result": all(
                a.text == b.text for a, b in zip(offered, results, strict=False)
            ),
        }
    )


if __name__ == "__main__":
    main(corpus.parser(__doc__).parse_args().data)
