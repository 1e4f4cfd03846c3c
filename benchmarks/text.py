"""English into German, as a file and from many clients of the server, beside bare CTranslate2."""

import asyncio
import statistics
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import contest
import corpus
import ctranslate2
import report
import serving

from dragoman import BlockingDragoman, Client
from dragoman.models import Need
from dragoman.models.hardware import cores
from dragoman.models.tasks import Sentence

STOCK = "Stock: a sentence a call, beam 4"
BARE = "Bare: sorted batches, a worker a core"
CLIENTS = 32
SERVED = f"Dragoman's server, {CLIENTS} clients"


def bare(*, batched: bool, size: int = 32) -> contest.System:
    model = contest.model(Need.translator("en", "de"))
    words = model.vocabulary
    layout = {"inter_threads": cores(), "intra_threads": 1} if batched else {"intra_threads": cores()}
    translator = contest.loaded(ctranslate2.Translator, str(model.path), compute_type="int8", **layout)

    def translate(path: Path) -> list[str]:
        tokens = [
            model.encode(Sentence(line, "en", "de")) for line in path.read_text(encoding="utf-8").splitlines()
        ]
        if batched:
            results = translator.translate_batch(tokens, beam_size=model.beam, max_batch_size=size)
        else:
            results = [translator.translate_batch([sentence], beam_size=4)[0] for sentence in tokens]
        return [words.decode(result.hypotheses[0]) for result in results]

    return translate


def dragoman() -> contest.System:
    ours = BlockingDragoman()
    return lambda path: (ours.translate_file(path, "de", source="en").translations[0].text or "").splitlines()


async def served(url: str, lines: list[str]) -> tuple[float, list[str]]:
    """Each client sends a line, and waits for its answer before it takes the next."""
    answers, waiting = {}, iter(enumerate(lines))

    async def call(client: Client) -> None:
        async with client:
            for index, line in waiting:
                answers[index] = (await client.translate(line, "de", source="en"))[0].text

    clients = [Client(url) for _ in range(CLIENTS)]
    start = time.perf_counter()
    await asyncio.gather(*map(call, clients))
    return time.perf_counter() - start, [answers[index] for index in range(len(lines))]


def thirds(lines: list[str]) -> list[list[str]]:
    """The slow stock baseline does a third in each round, so that a machine's moods reach every system."""
    return [lines[len(lines) * n // 3 : len(lines) * (n + 1) // 3] for n in range(3)]


def joined(parts: list[tuple[float, list[str]]]) -> tuple[float, list[str]]:
    return sum(seconds for seconds, _ in parts), [line for _, lines in parts for line in lines]


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--lines", type=int, default=1000)
    arguments = parser.parse_args()
    english, german = (corpus.news(arguments.data, language, arguments.lines) for language in ("en", "de"))
    makers = {STOCK: partial(bare, batched=False), BARE: partial(bare, batched=True), "Dragoman": dragoman}
    with TemporaryDirectory() as folder, contest.contest(makers) as systems, serving.server() as server:
        path = Path(folder, "news.txt")
        path.write_text("\n".join(english[:4]), encoding="utf-8")
        for system in systems.values():
            system(path)
        asyncio.run(served(server.url, english[:4]))
        runs: dict[str, list[tuple[float, list[str]]]] = {name: [] for name in (*makers, SERVED)}
        for part in thirds(english):
            for name, system in systems.items():
                path.write_text("\n".join(part if name == STOCK else english), encoding="utf-8")
                runs[name].append(system(path))
            runs[SERVED].append(asyncio.run(served(server.url, english)))
        runs[STOCK] = [joined(runs[STOCK])]
    rates = {name: len(english) / statistics.mean(seconds for seconds, _ in runs[name]) for name in runs}
    chrf = {name: corpus.chrf(german, runs[name][0][1]) for name in runs}
    report.table(
        ["System", "Lines a second", "Against stock", "Against bare", "chrF"],
        [
            [
                name,
                f"{rate:.1f}",
                f"{rate / rates[STOCK]:.1f}×",
                f"{rate / rates[BARE]:.0%}",
                f"{chrf[name]:.1f}",
            ]
            for name, rate in rates.items()
        ],
    )
    report.verdicts(
        {
            "10 times the stock baseline": rates["Dragoman"] >= 10 * rates[STOCK],
            "chrF within 0.5": chrf["Dragoman"] >= chrf[STOCK] - 0.5,
            "90% of bare CTranslate2": rates["Dragoman"] >= 0.9 * rates[BARE],
            "the server: 5 times the stock baseline": rates[SERVED] >= 5 * rates[STOCK],
            "the server: chrF within 0.5": chrf[SERVED] >= chrf[STOCK] - 0.5,
        }
    )


if __name__ == "__main__":
    main()
