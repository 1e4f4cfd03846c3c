"""Engines trained by the command with its defaults: their gains, forgetting and speed.

DIR/memories/postgresql.LANGUAGE.{train,test}.csv are a program's messages. Settings were chosen on a part of
the German training file and on the last 500 news lines. The test files and the first 500 are reported.
"""

import csv
import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import builds
import corpus
import psutil
import report
from matplotlib.figure import Figure

from dragoman import BlockingDragoman, languages

PLOT = Path(__file__).parents[1] / "docs/training.png"
SIZES = (500, 2000, None)
NEWS, ROUNDS = 500, 3


@dataclass
class Trained:
    name: str
    pairs: int
    seconds: float
    megabytes: float
    promoted: bool
    test: float = 0
    news: float = 0


def train(name: str, language: str, rows: list[list[str]], home: Path) -> Trained:
    """Its time is the whole command's, and its memory that of all its processes."""
    with (file := home / f"{name}.csv").open("w", encoding="utf-8", newline="") as opened:
        csv.writer(opened).writerows([["en", language], *rows])
    line = builds.TODAY.command_line(
        "engines", "train", name, file, "--from", "en", "--to", language, "--json"
    )
    began, peak = time.monotonic(), 0
    with psutil.Popen(line, stdout=subprocess.PIPE) as command:
        while command.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (command, *command.children())))
            time.sleep(0.5)
        promoted = json.load(command.stdout)["training"]["promoted"]
    return Trained(name, len(rows), time.monotonic() - began, peak / 1e6, promoted)


def score(engine: str | None, language: str, rows: list[list[str]], memory: Path | None = None) -> float:
    sources, references = zip(*rows, strict=True)
    with BlockingDragoman() as dragoman:
        results = dragoman.translate(list(sources), language, source="en", engine=engine, memory=memory)
    return corpus.chrf(references, [each.text or "" for each in results])


def speed(engine: str, lines: list[str]) -> float:
    """The engine's lines a second, as a part of its base's. They take turns."""
    seconds = defaultdict(list)
    with BlockingDragoman() as dragoman:
        for version in [0, 1] * (ROUNDS + 1):
            began = time.perf_counter()
            dragoman.translate(lines, engine=f"{engine}@{version}")
            seconds[version].append(time.perf_counter() - began)
    return statistics.median(seconds[0][1:]) / statistics.median(seconds[1][1:])


def plot(curves: dict[str, list[tuple[int, float]]]) -> None:
    figure = Figure(figsize=(5.5, 3.2), layout="constrained")
    axes = figure.subplots()
    for language, points in curves.items():
        axes.plot(*zip(*points, strict=True), marker="o", label=languages.name(language))
    axes.set(xlabel="Pairs given", ylabel="chrF on the test file")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(PLOT, dpi=130)


def main() -> None:
    data = corpus.parser(__doc__).parse_args().data
    rows, curves, targets, speeds = [], {}, {}, {}
    with TemporaryDirectory() as home:
        os.environ["DRAGOMAN_HOME"] = home
        for language in ("de", "fr"):
            every, test = corpus.messages(data, language, "train"), corpus.messages(data, language, "test")
            news = list(zip(corpus.news(data, "en", NEWS), corpus.news(data, language, NEWS), strict=True))
            base = score(None, language, test), score(None, language, news)
            name, curves[language] = languages.name(language), [(0, base[0])]
            rows.append([name, "The base", "", "", f"{base[0]:.1f}", f"{base[1]:.1f}"])
            for size in SIZES:
                own = train(
                    f"{language}{size or ''}",
                    language,
                    random.Random(0).sample(every, size or len(every)),
                    Path(home),
                )
                own.test, own.news = (score(f"{own.name}@1", language, each) for each in (test, news))
                curves[language].append((own.pairs, own.test))
                cost = f"{own.seconds / 60:.1f} min", f"{own.megabytes:,.0f} MB"
                scores = (
                    f"{own.test:.1f} ({own.test - base[0]:+.1f})",
                    f"{own.news:.1f} ({own.news - base[1]:+.1f})",
                )
                rows.append([name, f"{own.pairs:,}{'' if own.promoted else ', not live'}", *cost, *scores])
                print(*rows[-1], file=sys.stderr)
                is_kept = targets.get("news at most 1 chrF below the base", True)
                targets["news at most 1 chrF below the base"] = is_kept and own.news >= base[1] - 1
            is_within = own.seconds <= 600 and own.megabytes <= 4000
            targets[f"{name} 15 chrF above the base, within 10 minutes and 4 GB"] = (
                is_within and own.test >= base[0] + 15
            )
            guided = score(
                f"{own.name}@1", language, test, data / f"memories/postgresql.{language}.train.csv"
            )
            rows.append(
                [name, "The same, and as a memory", "", "", f"{guided:.1f} ({guided - base[0]:+.1f})", ""]
            )
            targets[f"{name} no worse with its memory"] = guided >= own.test
            speeds[name] = speed(own.name, [source for source, _ in test[:200] + news[:50]])
    report.table(["Into", "Pairs given", "Time", "Memory", "chrF, test file", "chrF, news"], rows)
    plot(curves)
    report.say(f"![chrF by the number of pairs]({PLOT.name})")
    each_speed = " and ".join(f"{ratio:.2f} in {name}" for name, ratio in speeds.items())
    report.say(f"As a part of their base's speed, the engines of all pairs reach {each_speed}.")
    targets["within 10% of the base's speed"] = min(speeds.values()) >= 0.9
    report.verdicts(targets)


if __name__ == "__main__":
    main()
