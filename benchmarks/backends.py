"""The bare models on our decoder and on CTranslate2, with no checks and no server, on one core."""

import json
import re
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import contest
import corpus
import numpy as np
import report
import safetensors.numpy

from dragoman.models import Need, origins
from dragoman.models.backends.ctranslate2_translator import CTranslate2Translator
from dragoman.models.backends.guided_translator import GuidedTranslator
from dragoman.models.decoder import graph
from dragoman.models.families.marian import Marian
from dragoman.models.hardware import Hardware
from dragoman.models.storage.folder import StagingFolder
from dragoman.models.tasks import Sentence
from dragoman.text.protection import masks

TINY_MARIAN = Path(__file__).parents[1] / "tests/models/fixtures/marian"


class AsLongAsItsSource(Marian):
    """Random weights never end a sentence."""

    def longest_output(self, source_tokens: int) -> int:
        return source_tokens


def opus_mt_shape(folder: Path) -> Marian:
    """The tests' tiny Marian model, grown to OPUS-MT's size with random weights."""
    source, chance = shutil.copytree(TINY_MARIAN, folder / "source"), np.random.default_rng(0)
    sizes = {32: 512, 64: 2048, 82: 58_101, 1: 1}
    weights = {
        name.replace("layers.0", f"layers.{layer}"): chance.normal(0, 0.05, [sizes[n] for n in each.shape])
        for name, each in safetensors.numpy.load_file(source / "model.safetensors").items()
        if "layers.1" not in name and "positions" not in name
        for layer in range(6 if "layers" in name else 1)
    }
    weights["final_logits_bias"][0, 0] = -100
    safetensors.numpy.save_file(
        {name: each.astype("f") for name, each in weights.items()}, source / "model.safetensors"
    )
    config = json.loads((source / "config.json").read_text()) | {
        "d_model": 512,
        "max_position_embeddings": 512,
    }
    for side in ("encoder", "decoder"):
        config |= {f"{side}_layers": 6, f"{side}_attention_heads": 8}
    tokens = [*json.loads((source / "vocab.json").read_text())][:-1]
    tokens += [*(f"▁{number}" for number in range(len(tokens), 58_100)), "<pad>"]
    (source / "config.json").write_text(json.dumps(config))
    (source / "vocab.json").write_text(json.dumps({token: number for number, token in enumerate(tokens)}))
    origins.locate(str(source)).install(
        StagingFolder("random", folder, folder, lambda *_: None, offline=True)
    )
    return AsLongAsItsSource("random", folder, Need.translator("en", "de"))


def race(name: str, systems: dict, lines: list[str], references: list[str] | None) -> list[list[str]]:
    """CTranslate2 gets sorted batches of 64 hypotheses. The systems take turns, at half of the lines each."""
    order = sorted(range(len(lines)), key=lambda index: len(lines[index]))
    seconds, alone, said = (
        dict.fromkeys(systems, 0.0),
        dict.fromkeys(systems, 0.0),
        {each: {} for each in systems},
    )

    def run(system, indexes):
        start = time.perf_counter()
        answers = system([Sentence(lines[index], "en", "de") for index in indexes])
        return time.perf_counter() - start, {
            index: each.text for index, each in zip(indexes, answers, strict=True)
        }

    for system, _ in systems.values():
        run(system, order[-32:])
    for half in (order[: len(order) // 2], order[len(order) // 2 :]):
        for label, (system, size) in systems.items():
            alone[label] += sum(run(system, [index])[0] for index in half[:: len(half) // 4][:4]) / 8
            for first in range(0, len(half), size or len(half)):
                took, texts = run(system, half[first:][:size])
                seconds[label] += took
                said[label] |= texts
    return [
        [
            name,
            label,
            f"{len(lines) / seconds[label]:.1f}",
            f"{1000 * alone[label]:.0f} ms",
            f"{corpus.chrf(references, [said[label][n] for n in range(len(lines))]):.1f}"
            if references
            else "",
        ]
        for label in systems
    ]


def lost_masks(model, translate, english: list[str], german: list[str]) -> str:
    """Names that the reference has too are masked, as a glossary's terms would be."""
    cases = []
    for line, reference in zip(english, german, strict=True):
        names = [
            each.span() for each in re.finditer(r"(?<=\s)[A-Z][a-z]{3,}\b", line) if each[0] in reference
        ]
        if names:
            cases.append(masks.mask(line, model.reads, ranges=names, source="en", target="de"))
    counts = []
    for guided in (False, True):
        answers = translate([Sentence(each.text, "en", "de", masks=each.masks * guided) for each in cases])
        sound = [(each, answer) for each, answer in zip(cases, answers, strict=True) if not answer.doubtful]
        counts.append(sum(each.restore(answer.text) is None for each, answer in sound))
    return (
        f"Of {len(cases)} lines with masked names, t5-small loses or doubles a mask in {counts[0]} without "
        f"the guide, and in {counts[1]} with it. Those that it doubts are left out, since it invents them."
    )


def main() -> None:
    data = corpus.parser(__doc__).parse_args().data
    english, german = (corpus.news(data, each, 1000)[500:] for each in ("en", "de"))
    t5, one = contest.model(Need.translator("en", "de")), Hardware()
    ours = GuidedTranslator(t5, one)
    with mock.patch.object(graph, "saturates", return_value=True):
        narrow = GuidedTranslator(t5, one)
    with mock.patch.object(type(t5), "shortlist", return_value=None):
        unlisted = GuidedTranslator(t5, one)
    systems = {
        "CTranslate2": (contest.loaded(CTranslate2Translator, t5, one), 64),
        "Ours": (ours, None),
        "Ours, with no shortlist": (unlisted, None),
        "Ours, with the weights for processors without VNNI": (narrow, None),
    }
    rows = race("t5-small, greedy", systems, english[:256], german[:256])
    with TemporaryDirectory() as folder:
        marian = opus_mt_shape(Path(folder))
        systems = {
            "CTranslate2": (contest.loaded(CTranslate2Translator, marian, one), 32),
            "Ours": (GuidedTranslator(marian, one), None),
        }
        rows += race("OPUS-MT's size, a beam of 2", systems, ["The cat sees the old goat. " * 3] * 64, None)
    report.table(["Model", "Back end", "Lines a second", "A line alone", "chrF"], rows)
    report.say(lost_masks(t5, ours, english, german))


if __name__ == "__main__":
    main()
