"""A job on the real model, from its submission to its last result, beside bare batched CTranslate2."""

import statistics
import time
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import contest
import corpus
import ctranslate2
import report
import serving

from dragoman import BlockingClient
from dragoman.models import Need
from dragoman.models.hardware import cores
from dragoman.models.tasks import Sentence

BASELINE = "Bare: sorted batches of 32"
BARE = {BASELINE: 32, "Bare: sorted batches of 64": 64}


def batched(size: int) -> contest.System:
    """CTranslate2 with a worker a core, and Dragoman's beam."""
    model = contest.model(Need.translator("en", "de"))
    layout = {"inter_threads": cores(), "intra_threads": 1}
    translator = contest.loaded(ctranslate2.Translator, str(model.path), compute_type="int8", **layout)

    def translate(path: Path) -> list[str]:
        lines = path.read_text(encoding="utf-8").splitlines()
        tokens = [model.encode(Sentence(line, "en", "de")) for line in lines]
        results = translator.translate_batch(tokens, beam_size=model.beam, max_batch_size=size)
        return [model.vocabulary.decode(result.hypotheses[0]) for result in results]

    return translate


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--lines", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    english, german = (corpus.news(arguments.data, language, arguments.lines) for language in ("en", "de"))
    with (
        TemporaryDirectory() as folder,
        contest.contest({name: partial(batched, size) for name, size in BARE.items()}) as systems,
        serving.server() as server,
        BlockingClient(server.url) as client,
    ):

        def bare(name: str, lines: list[str]) -> tuple[float, list[str]]:
            Path(folder, "news.txt").write_text("\n".join(lines), encoding="utf-8")
            return systems[name](Path(folder, "news.txt"))

        def job(lines: list[str]) -> tuple[float, list[str]]:
            began = time.time()
            done = client.wait(client.submit(lines, "de", source="en"))
            return datetime.fromisoformat(done.finished).timestamp() - began, [
                each.text for each in client.results(done)
            ]

        contestants = {**{name: partial(bare, name) for name in BARE}, "A job": job}
        for contestant in contestants.values():
            contestant(english[:100])
        rounds = [[each(english) for each in contestants.values()] for _ in range(arguments.rounds)]
    runs = dict(zip(contestants, zip(*rounds, strict=True), strict=True))
    rates = {
        name: len(english) / statistics.mean(seconds for seconds, _ in own) for name, own in runs.items()
    }
    report.table(
        ["System", "Lines a second", "Against bare", "chrF"],
        [
            [
                name,
                f"{rate:.1f}",
                f"{rate / rates[BASELINE]:.0%}",
                f"{corpus.chrf(german, runs[name][0][1]):.1f}",
            ]
            for name, rate in rates.items()
        ],
    )
    report.verdicts({"90% of bare CTranslate2": rates["A job"] >= 0.9 * rates[BASELINE]})


if __name__ == "__main__":
    main()
