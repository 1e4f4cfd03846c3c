"""Text beside the last release: a lone request, many clients of the server, and a file."""

import http.client
import json
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import builds
import contest
import corpus
import numpy as np
import report
import serving

from dragoman.models import Need
from dragoman.models.decoder.graph import GraphBuilder
from dragoman.models.decoder.weights import CrossAttention, Matrix
from dragoman.models.hardware import cores
from dragoman.models.tasks import Sentence

CLIENTS, ROUNDS = 32, 3
LONE, MANY, FILE = "A lone request", f"{CLIENTS} clients", "A file"
SMALL, BASE = "t5-small", "flan-t5-base"
# Each model's languages, and of every so many lines, how many each kind of work takes.
PAIRS = {SMALL: ("en", "de"), BASE: ("es", "en")}
EVERY = {(SMALL, LONE): 20, (SMALL, MANY): 1, (SMALL, FILE): 1, (BASE, LONE): 80, (BASE, FILE): 5}


def served(url: str, clients: int, lines: list[str], source: str, target: str) -> tuple[float, list[str]]:
    """Each client sends a line, and waits for its answer before it takes the next. They cost little CPU."""
    answers, waiting = {}, iter(list(enumerate(lines)))

    def call(_: int) -> None:
        with closing(http.client.HTTPConnection(urlsplit(url).netloc)) as connection:
            for index, line in waiting:
                body = json.dumps({"text": line, "source": source, "target": target})
                connection.request("POST", "/v1/translate", body, {"Content-Type": "application/json"})
                answers[index] = json.load(connection.getresponse())["translations"][0]["text"]

    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as threads:
        list(threads.map(call, range(clients)))
    return time.perf_counter() - start, [answers[index] for index in range(len(lines))]


def filed(
    api: builds.Proxy, path: Path, lines: list[str], source: str, target: str
) -> tuple[float, list[str]]:
    path.write_text("\n".join(lines), encoding="utf-8")
    seconds, done = api("translate_file", path, target, source=source)
    return seconds, done.translations[0].text.split("\n")


def int8_rate() -> float:
    """Operations a second on all cores, in products whose operands stay in a core's cache."""
    graph, side = GraphBuilder(), 512
    matrix = Matrix(np.ones((side, side), np.int8), np.ones(side, np.float32), input_step=1.0)
    product = graph.product(graph.quantised(graph.input("x", np.float32), 1.0), matrix)
    graph("ReduceMax", product, into=graph.output("y", np.float32))
    session, feed, times = graph.session(1), {"x": np.ones((192, side), np.float32)}, 2000
    start = time.perf_counter()
    with ThreadPoolExecutor(cores()) as threads:
        list(threads.map(lambda _: [session.run(None, feed) for _ in range(times)], range(cores())))
    return cores() * times * 2 * 192 * side**2 / (time.perf_counter() - start)


def operations(lines: list[str], translations: list[str]) -> float:
    """Those in t5-small's matrix products, were each line translated once. Retries count as waste."""
    model = contest.model(Need.translator("en", "de"))
    weights = model.transformer()

    def size(stack) -> int:
        parts = (getattr(each, name) for each in stack.sublayers for name in each.__slots__)
        return sum(part.values.size for part in parts if isinstance(part, Matrix))

    keys = sum(
        each.key_value.values.size for each in weights.decoder.sublayers if isinstance(each, CrossAttention)
    )
    output = len(model.shortlist("de").common) * weights.output.values.shape[1]
    read = sum(len(model.encode(Sentence(line, "en", "de"))) for line in lines)
    written = sum(len(model.vocabulary.target.split(line)) + 1 for line in translations)
    return 2 * (read * (size(weights.encoder) + keys) + written * (size(weights.decoder) - keys + output))


def measure(news: dict[str, list[str]]) -> tuple[dict, dict]:
    """The seconds and the translations, by build, model and work. Each round has a third of the lines."""
    seconds, said = defaultdict(float), defaultdict(list)
    with ExitStack() as stack:
        path, ways = Path(stack.enter_context(TemporaryDirectory()), "news.txt"), {}
        for build in builds.both():
            url, api = stack.enter_context(serving.server(build=build)).url, stack.enter_context(build.api())
            ways[build] = {
                LONE: partial(served, url, 1),
                MANY: partial(served, url, CLIENTS),
                FILE: partial(filed, api, path),
            }
            for (model, work), every in EVERY.items():
                ways[build][work](news[PAIRS[model][0]][-max(1, 64 // every) :], *PAIRS[model])
        for number in range(ROUNDS):
            for (model, work), every in EVERY.items():
                lines = third(news[PAIRS[model][0]][::every], number)
                for build in list(ways)[:: -1 if number % 2 else 1]:
                    took, texts = ways[build][work](lines, *PAIRS[model])
                    seconds[build, model, work] += took
                    said[build, model, work] += texts
    return seconds, said


def third(lines: list[str], number: int) -> list[str]:
    return lines[len(lines) * number // ROUNDS : len(lines) * (number + 1) // ROUNDS]


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--lines", type=int, default=1000)
    arguments = parser.parse_args()
    news = {each: corpus.news(arguments.data, each, arguments.lines) for each in ("en", "de", "es")}
    seconds, said = measure(news)
    today, release = builds.both()
    rows, speed, change, rate = [], {}, {}, {}
    for key, every in EVERY.items():
        references = news[PAIRS[key[0]][1]][::every]
        rates = [len(references) / seconds[build, *key] for build in (today, release)]
        scores = [corpus.chrf(references, said[build, *key]) for build in (today, release)]
        rate[key], speed[key], change[key] = rates[0], rates[0] / rates[1], scores[0] - scores[1]
        shown = [f"{1000 / each:.0f} ms" if key[1] == LONE else f"{each:.1f} lines/s" for each in rates]
        chrf = [f"{score:.1f}" if key[1] != LONE else "" for score in scores]
        rows.append([*key, str(len(references)), *shown, f"{speed[key]:.2f}×", *chrf])
    report.table(["Model", "Work", "Lines", "Today", release.name, "Speed", "chrF today", "Then"], rows)
    done, most = operations(news["en"], said[today, SMALL, FILE]) / seconds[today, SMALL, FILE], int8_rate()
    share = rate[SMALL, MANY] / rate[SMALL, FILE]
    report.say(
        f"With t5-small, {MANY} get {share:.0%} of a file's rate. A file runs at {done / 1e9:.0f} billion "
        f"int8 operations a second, which is {done / most:.0%} of the {most / 1e9:.0f} billion that these "
        "cores reach."
    )
    report.verdicts(
        {
            "a lone request 2 times as fast": speed[SMALL, LONE] >= 2,
            f"{MANY} 1.6 times as fast": speed[SMALL, MANY] >= 1.6,
            f"{MANY} within 10% of a file's rate": share >= 0.9,
            "a file 1.25 times as fast": speed[SMALL, FILE] >= 1.25,
            "chrF within 0.3": min(change[SMALL, MANY], change[SMALL, FILE]) >= -0.3,
            "flan-t5-base no slower, alone or in bulk": min(speed[BASE, LONE], speed[BASE, FILE]) >= 1,
        }
    )


if __name__ == "__main__":
    main()
