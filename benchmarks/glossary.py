"""What a large glossary costs, on the real model. Among its 10,000 terms may be each line's longest word."""

import random
import re
import statistics
import tempfile
from functools import partial
from pathlib import Path

import corpus
from contest import System, contest
from report import table, verdicts

from dragoman import BlockingDragoman

TERMS, LINES, ROUNDS = 10_000, 200, 3
# The shortest of the lines' words that are terms, and whether the terms are marked as exact.
CASES = {
    "No term occurs": (99, "no"),
    "Long words occur": (7, "no"),
    "Short words occur too": (1, "no"),
    "The same, marked exact": (1, "yes"),
}


def translating(glossary: Path | None) -> System:
    dragoman = BlockingDragoman()
    return lambda lines: dragoman.translate(lines, "de", source="en", glossary=glossary)


def measure(folder: Path, lines: list[str]) -> None:
    chance = random.Random(0)

    def word() -> str:
        return "".join(chance.choices("abcdefghiklmnoprstuw", k=9))

    longest = [max(re.findall(r"(?<= )[a-z]+(?= )", line), key=len, default="") for line in lines]
    glossaries, makers = {}, {"None": partial(translating, None)}
    for name, (shortest, exact) in CASES.items():
        glossaries[name] = terms = {term: word().title() for term in longest if len(term) >= shortest}
        while len(terms) < TERMS:
            terms[" ".join(word() for _ in range(chance.randint(1, 3)))] = word().title()
        (path := folder / f"{name}.csv").write_text(
            "en,de,exact\n" + "".join(f"{a},{b},{exact}\n" for a, b in terms.items())
        )
        makers[name] = partial(translating, path)
    with contest(makers) as systems:
        first = {name: system(lines[:1])[0] for name, system in systems.items()}
        rounds = [{name: system(lines) for name, system in systems.items()} for _ in range(ROUNDS)]
    seconds = {name: statistics.median(each[name][0] for each in rounds) for name in systems}
    rows, targets = [["None", f"{first['None']:.2f}", f"{seconds['None']:.2f}", "", "", ""]], {}
    for name, terms in glossaries.items():
        results, ratio = rounds[0][name][1], seconds[name] / seconds["None"]
        due = [
            terms[term] in result.text for term, result in zip(longest, results, strict=True) if term in terms
        ]
        given = set(terms.values())
        uses = sum(each in given for result in results for each in re.findall(r"\w+", result.text))
        rows.append(
            [
                name,
                f"{first[name]:.2f}",
                f"{seconds[name]:.2f}",
                f"{ratio:.2f}×",
                str(uses),
                f"{sum(due)} of {len(due)}",
            ]
        )
        targets[f"{name}: 10,000 terms add under 10%"] = ratio < 1.1
        targets |= {f"{name}: every term comes out as given": all(due)} if due else {}
    table(["Glossary", "First call, s", "Seconds", "Ratio", "Terms used", "Lines with their own term"], rows)
    verdicts(targets)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        measure(Path(name), corpus.news(corpus.parser(__doc__).parse_args().data, "en", LINES))
