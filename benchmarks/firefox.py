"""Firefox's format beside fxtranslate: the same text from a small trained model, and speed at full size."""

import csv
import gzip
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import corpus
import firefox_files
import fxtranslate
import numpy as np
import report

from dragoman.models import Need
from dragoman.models.families.firefox import Firefox
from dragoman.models.hardware import Hardware
from dragoman.models.tasks import Sentence

TRAINED = Path(__file__).parents[1] / "tests/models/fixtures/firefox"
NAMES = "model.ende.bin", "vocab.ende.spm", "lex.ende.bin"


class AsLongAsItsRival(Firefox):
    """Random weights never end a sentence, so both engines must stop at the same length."""

    def longest_output(self, source_tokens: int) -> int:
        return 2 * source_tokens + 4


def unpacked(folder: Path, pattern: str) -> bytes:
    [file] = folder.glob(pattern)
    return gzip.decompress(file.read_bytes())


def engines(folder: Path, family: type[Firefox], model: bytes, vocabulary: bytes, shortlist: bytes):
    """Ours and fxtranslate, each on one thread, as functions from lines to lines."""
    folder.mkdir()
    for name, data in zip(NAMES, (model, vocabulary, shortlist), strict=True):
        (folder / name).write_bytes(data)
    ours = family("firefox", folder, Need.translator("en", "de")).load(Hardware())
    theirs = fxtranslate.Translator(model, vocabulary, vocabulary, shortlist)
    return (
        lambda lines: [each.text for each in ours([Sentence(line, "en", "de") for line in lines])],
        lambda lines: list(map(theirs.translate, lines)),
    )


def base_memory() -> bytes:
    config, chance = firefox_files.configuration(384, 1536, (6, 4), 32_000), np.random.default_rng(0)
    weights = {
        name: np.ones(shape) if name.endswith("scale") else chance.normal(0, 0.05, shape)
        for name, shape in firefox_files.shapes(config).items()
    }
    weights["decoder_ff_logit_out_b"][0, :2] = -100
    return firefox_files.model(config, weights, {name: 8 for name in weights if len(weights[name]) > 1})


def timed(engine, batches: list[list[str]]) -> tuple[float, int]:
    """The seconds, and the words written."""
    start = time.perf_counter()
    said = [line for batch in batches for line in engine(batch)]
    return time.perf_counter() - start, len(" ".join(said).split())


def main() -> None:
    data = corpus.parser(__doc__).parse_args().data
    with (data / "memories/postgresql.de.test.csv").open(encoding="utf-8", newline="") as file:
        english, german = zip(*list(csv.reader(file))[1:][-200:], strict=True)
    news, real = corpus.news(data, "en", 240), data / "tokenizers/firefox-ru-en"
    with TemporaryDirectory() as folder:
        model, *lists = (unpacked(TRAINED, f"{kind}.*") for kind in ("model", "vocab", "lex"))
        said = {8: [engine(english) for engine in engines(Path(folder, "8"), Firefox, model, *lists)]}
        model = firefox_files.within_7_bits(Path(folder, "8", NAMES[0]))
        said[7] = [engine(english) for engine in engines(Path(folder, "7"), Firefox, model, *lists)]
        files = base_memory(), unpacked(real, "vocab.*"), unpacked(real, "lex.*")
        full_size = engines(Path(folder, "random"), AsLongAsItsRival, *files)
        bulk, alone = np.zeros((2, 2)), np.zeros(2)
        for index, engine in enumerate(full_size):
            engine(news[-32:] if index == 0 else news[-1:])
        for part in (news[:120], news[120:]):
            for index, engine in enumerate(full_size):
                bulk[index] += timed(engine, [part])
                alone[index] += timed(engine, [[line] for line in part[:20]])[0] / 40
    same = {bits: np.mean(np.equal(*both)) for bits, both in said.items()}
    chrf = {bits: [corpus.chrf(german, each) for each in both] for bits, both in said.items()}
    rates = len(news) / bulk[:, 0]
    report.table(
        ["", "Dragoman", "fxtranslate", "Together"],
        [
            *(
                [
                    f"Trained, {bits} bits: chrF",
                    *(f"{each:.1f}" for each in chrf[bits]),
                    f"{share:.1%} the same",
                ]
                for bits, share in same.items()
            ),
            ["Full size, lines a second", *(f"{each:.1f}" for each in rates), f"{rates[0] / rates[1]:.1f}×"],
            [
                "Full size, a line alone",
                *(f"{1000 * each:.0f} ms" for each in alone),
                f"{alone[1] / alone[0]:.1f}×",
            ],
            ["Full size, words written", *(f"{each:,.0f}" for each in bulk[:, 1]), ""],
        ],
    )
    report.verdicts(
        {
            **{f"{bits} bits: the same text on 95% of lines": share >= 0.95 for bits, share in same.items()},
            "chrF within 0.3": all(ours >= theirs - 0.3 for ours, theirs in chrf.values()),
            "4 times the lines a second": rates[0] >= 4 * rates[1],
            "faster for a lone line": alone[0] < alone[1],
        }
    )


if __name__ == "__main__":
    main()
