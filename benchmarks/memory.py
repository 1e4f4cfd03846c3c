"""A translation memory's near matches: what they gain, what they cost, and look-ups among a million entries.

The guide's settings were chosen on a part of the German training file.
"""

import random
import statistics
import time
from collections import defaultdict
from pathlib import Path

import corpus
import psutil
import report
from rapidfuzz import fuzz, process

from dragoman import BlockingDragoman, languages
from dragoman.text.lexicons.lexicon import Lexicon
from dragoman.text.lexicons.memory import Memory

ROUNDS, NEWS, ENTRIES, QUERIES, SEARCHED = 2, 200, 1_000_000, 300, 40


def side_by_side(
    dragoman: BlockingDragoman, rows: list, language: str, memory: Path
) -> tuple[float, float, float]:
    """chrF without the memory and with it, and the time with it as a multiple of that without."""
    sources, references = map(list, zip(*rows, strict=True))
    dragoman.translate(sources[:20], language, source="en", memory=memory)
    scores, seconds = {}, defaultdict(float)
    for given in [None, memory] * ROUNDS:
        began = time.perf_counter()
        results = dragoman.translate(sources, language, source="en", memory=given)
        seconds[given] += time.perf_counter() - began
        scores[given] = corpus.chrf(references, [each.text or "" for each in results])
    return scores[None], scores[memory], seconds[memory] / seconds[None]


def million(data: Path) -> tuple[list[str], dict[str, bool]]:
    """Real messages with a third of their words exchanged, so that each has some two hundred like it."""
    chance, real = random.Random(0), corpus.messages(data, "de", "train")
    words = [
        sorted({word for line in corpus.news(data, side, 1000) for word in line.split()})
        for side in ("en", "de")
    ]

    def varied(text: str, side: int) -> str:
        return " ".join(
            chance.choice(words[side]) if chance.random() < 1 / 3 else word for word in text.split()
        )

    before, memory, sources, adding = psutil.Process().memory_info().rss, Memory(), [], 0.0
    for _ in range(ENTRIES):
        source, target = chance.choice(real)
        sources.append(source := varied(source, 0))
        entry = {"en": [source], "de": [varied(target, 1)]}
        began = time.perf_counter()
        memory.add(entry)
        adding += time.perf_counter() - began
    megabytes = (psutil.Process().memory_info().rss - before) / 1e6
    lexicon, seconds, shortfalls = Lexicon(memories=[memory]), [], []
    for number, (text, _) in enumerate(corpus.messages(data, "de", "test")[:QUERIES]):
        began = time.perf_counter()
        found = lexicon.look_up(text, "en", "de")
        seconds.append(time.perf_counter() - began)
        if number < SEARCHED:
            shortfalls.append(
                int(process.extractOne(text, sources, scorer=fuzz.ratio)[1]) - (found.similarity or 0)
            )
    median = 1000 * statistics.median(seconds)
    row = [
        f"{megabytes:,.0f} MB",
        f"{1e6 * adding / ENTRIES:.0f} µs",
        f"{median:.1f} ms",
        f"{statistics.fmean(shortfalls):.1f}",
    ]
    return row, {"a look-up in under 5 ms": median < 5, "a million entries in under 1 GB": megabytes < 1000}


def main() -> None:
    data = corpus.parser(__doc__).parse_args().data
    large, targets = million(data)
    rows = []
    with BlockingDragoman() as dragoman:
        for language, unrelated in (("de", False), ("fr", False), ("de", True)):
            name, test = languages.name(language), corpus.messages(data, language, "test")
            if unrelated:
                test = list(
                    zip(corpus.news(data, "en", NEWS), corpus.news(data, language, NEWS), strict=True)
                )
            without, guided, cost = side_by_side(
                dragoman, test, language, data / f"memories/postgresql.{language}.train.csv"
            )
            label = f"News, into {name}" if unrelated else f"Messages, into {name}"
            rows.append(
                [
                    label,
                    str(len(test)),
                    f"{without:.1f}",
                    f"{guided:.1f} ({guided - without:+.1f})",
                    f"{cost:.2f}×",
                ]
            )
            goal = "an unrelated memory costs at most 0.2 chrF" if unrelated else f"{name} gains 10 chrF"
            targets[goal] = guided >= without + (-0.2 if unrelated else 10)
            targets[f"{label.lower().replace(name.lower(), name)} in at most 1.3 times the time"] = (
                cost <= 1.3
            )
    report.table(["Test", "Lines", "chrF", "With the memory", "Time"], rows)
    header = ["Memory", "Adding an entry", "A look-up, median", "Points of similarity below a full search"]
    report.table(header, [large], "A million entries")
    report.verdicts(targets)


if __name__ == "__main__":
    main()
