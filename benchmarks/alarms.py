"""How often the checks reject a good translation, and how much damage they catch, beside the release.

DIR/recorded/PAIR.jsonl has a `source`, a person's `reference`, and what models wrote. No model runs here.
The checks were tuned on the first half of each file, so the second half is the one to report.
"""

import importlib
import json
import random
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import builds

Line = tuple[str, str]
Pair = tuple[str, str]

MOST_FALSE_ALARMS = 0.02
LANGUAGES = ("de", "fr", "es", "ja", "ko", "zh", "ar")
# The checks are no part of the API, so each build has its own place for them.
PACKAGES = ("dragoman.text.protection", "dragoman.text")
NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


class Judge:
    """A build's verdict on a model's first answer."""

    def __init__(self, package: str) -> None:
        self._protect = importlib.import_module(f"{package}.protect")
        self._masks = importlib.import_module(f"{package}.masks")

    def rejects(self, pair: Pair, lines: list[Line]) -> list[bool]:
        model = SimpleNamespace(source=pair[0], target=pair[1], writes=lambda _: True)
        verdicts = []
        for source, translation in lines:
            masked = self._masks.mask(source, lambda _: True)
            # The translator saw no masks, so what they hide is masked in the translation now.
            for number, kept in enumerate(masked.kept, 1):
                if kept in translation:
                    translation = translation.replace(kept, f" X{number} ", 1)
                elif kept != "{name}":
                    translation += f" X{number}"
            judged = self._protect._judge(masked, self._protect.Answer(translation), model)
            verdicts.append(judged is None or bool(judged.warnings))
        return verdicts


def without_number(line: Line, chance: random.Random) -> Line | None:
    source, translation = line
    shared = [found for found in NUMBER.finditer(translation) if found[0] in NUMBER.findall(source)]
    if not shared:
        return None
    start, end = chance.choice(shared).span()
    return source, translation[:start] + translation[end:]


def without_clause(line: Line, chance: random.Random) -> Line | None:
    """Any one of the stretches between commas, if it is a fifth of the line or more."""
    source, translation = line
    clauses = re.split(r"(?<=[,;:،] )|(?<=[，、；：])", translation)
    long = [place for place, clause in enumerate(clauses) if 5 * len(clause) >= len(translation)]
    if len(clauses) < 2 or not long:
        return None
    del clauses[chance.choice(long)]
    return source, "".join(clauses)


def without_mask(line: Line, chance: random.Random) -> Line | None:
    """A name or number that both sides have becomes a placeholder, which the translation loses."""
    source, translation = line
    shared = [word for word in re.findall(r"[A-Z][A-Za-z]{2,}|\d{2,}", source) if word in translation]
    if not shared:
        return None
    word = chance.choice(shared)
    return source.replace(word, "{name}", 1), translation.replace(word, "", 1)


DAMAGE: dict[str, Callable[[Line, random.Random], Line | None]] = {
    "A number": without_number,
    "A clause": without_clause,
    "A mask": without_mask,
}


def material(data: Path, part: int) -> Iterator[tuple[str, Pair, list[Line], list[Line]]]:
    """For each set and pair, people's translations and models'."""

    def half(path: Path) -> list[str]:
        lines = path.read_text(encoding="utf-8").splitlines()
        return lines[len(lines) // 2 :] if part == 2 else lines[: len(lines) // 2]

    for language in LANGUAGES:
        for pair in ((language, "en"), ("en", language)):
            sides = (half(data / f"text/news.{each}") for each in pair)
            yield "News", pair, list(zip(*sides, strict=True)), []
    for path in sorted((data / "recorded").glob("*.jsonl")):
        rows = [json.loads(line) for line in half(path)]
        systems = [name for name in rows[0] if name not in ("source", "reference")]
        written = [(row["source"], row[name]) for row in rows for name in systems if row.get(name)]
        source, target = path.stem.split("-")
        yield "FLORES", (source, target), [(row["source"], row["reference"]) for row in rows], written


def main() -> None:
    import corpus
    import report

    parser = corpus.parser(__doc__)
    parser.add_argument("--half", type=int, choices=(1, 2), default=2)
    arguments = parser.parse_args()
    names = [build.name for build in builds.both()]
    chance, rows, worst = random.Random(1), [], 0.0
    caught = {kind: [0, 0, 0] for kind in DAMAGE}
    with ExitStack() as stack:
        hosts = map(builds.Build.host, builds.both(), ["alarms:Judge"] * 2, PACKAGES)
        judges = [stack.enter_context(host) for host in hosts]

        def verdicts(pair: Pair, lines: list[Line]) -> list[list[bool]]:
            return [judge("rejects", pair, lines)[1] for judge in judges]

        for name, pair, human, written in material(arguments.data, arguments.half):
            alarms = verdicts(pair, human)
            worst = max(worst, sum(alarms[0]) / len(human))
            shares = [
                f"{sum(each) / len(each):.1%}" if each else "" for each in alarms + verdicts(pair, written)
            ]
            rows.append([f"{name}, {'-'.join(pair)}", *shares])
            # A line that a build rejects when it is whole says nothing of what the build catches.
            accepted = [line for line, *rejected in zip(human, *alarms, strict=True) if not any(rejected)]
            for kind, damage in DAMAGE.items():
                damaged = [made for line in accepted if (made := damage(line, chance))]
                for place, count in enumerate([len(damaged), *map(sum, verdicts(pair, damaged))]):
                    caught[kind][place] += count
    header = [f"{who}, {name.lower()}" for who in ("People's", "Models'") for name in names]
    report.table(["", *header], rows, "Translations rejected. Of people's, each counts as a false alarm")
    report.table(
        ["Removed", "Lines", *names],
        [
            [kind, f"{n:,}", *(f"{each:,} ({each / n:.1%})" for each in found)]
            for kind, (n, *found) in caught.items()
        ],
        "Damage caught",
    )
    targets = {f"false alarms on at most {MOST_FALSE_ALARMS:.0%} in every pair": worst <= MOST_FALSE_ALARMS}
    for kind, (_, today, release) in caught.items():
        targets[f"{kind.lower()} missed no more often than by the release"] = today >= release
    report.verdicts(targets)


if __name__ == "__main__":
    main()
