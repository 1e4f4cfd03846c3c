"""Ways to make the models' own arithmetic cheaper, each beside the plain way."""

import io
import os
import statistics
import time
import wave
from functools import partial
from itertools import chain

import contest
import corpus
import ctranslate2
import report

from dragoman import Audio, BlockingDragoman
from dragoman.audio.decoding.recording import RATE
from dragoman.audio.resample import resampled
from dragoman.engines.speech.voice import first_clause_apart
from dragoman.models import Need
from dragoman.models.hardware import Hardware, cores
from dragoman.models.tasks import Clip, Sentence

LINES = 600
TOKENS = {"batch_type": "tokens", "max_batch_size": 3072}
SEARCHES = {
    "Batches of 32, a worker a core, greedy": {},
    "One worker with every core": {"workers": 1},
    "MKL, with packed weights": {"variables": {"CT2_USE_MKL": "1", "CT2_USE_EXPERIMENTAL_PACKED_GEMM": "1"}},
    "Batches of 3,072 tokens": TOKENS,
    "Those, and the shortlist": {**TOKENS, "use_vmap": True},
}


def searching(workers=0, variables=(), **options) -> contest.System:
    os.environ.update(variables)
    model, workers = contest.model(Need.translator("en", "de")), workers or cores()
    words = model.vocabulary
    translator = contest.loaded(
        ctranslate2.Translator,
        str(model.path),
        files=model.shortlist().files(),
        compute_type="int8",
        inter_threads=workers,
        intra_threads=cores() // workers,
    )

    def translate(lines):
        tokens = [model.encode(Sentence(line, "en", "de")) for line in lines]
        results = translator.translate_batch(tokens, **{"beam_size": 1, "max_batch_size": 32, **options})
        return [words.decode(result.hypotheses[0]) for result in results]

    return translate


def searches(data):
    english, german = (corpus.news(data, each, LINES) for each in ("en", "de"))
    with contest.contest({name: partial(searching, **own) for name, own in SEARCHES.items()}) as systems:
        for system in systems.values():
            system(english[:4])
        runs = {name: system(english) for name, system in systems.items()}
        alone = {name: [system([line])[0] for line in english[:20]] for name, system in systems.items()}
    plain, _ = next(iter(runs.values()))
    report.table(
        ["t5-small, bare", "Lines a second", "Speed", "A line alone, ms", "chrF"],
        [
            [
                name,
                f"{LINES / seconds:.1f}",
                f"{plain / seconds:.2f}×",
                f"{1000 * statistics.mean(alone[name]):.0f}",
                f"{corpus.chrf(german, said):.1f}",
            ]
            for name, (seconds, said) in runs.items()
        ],
    )


def with_beam(beam) -> contest.System:
    ours = BlockingDragoman(settings={"models": {"beam": beam}})
    return lambda lines, source, target: [each.text for each in ours.translate(lines, target, source=source)]


def beams(data):
    rows = []
    with contest.contest({beam: partial(with_beam, beam) for beam in (1, 2)}) as systems:
        for source, target in (("en", "de"), ("es", "en")):
            lines, references = (corpus.news(data, each, LINES // 3) for each in (source, target))
            for beam, system in systems.items():
                system(lines[:1], source, target)
                seconds, said = system(lines, source, target)
                name = contest.model(Need.translator(source, target)).name.rpartition("/")[2]
                rows.append(
                    [name, str(beam), f"{len(lines) / seconds:.1f}", f"{corpus.chrf(references, said):.1f}"]
                )
    report.table(["In Dragoman", "Beam", "Lines a second", "chrF"], rows)


def timed(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def recognition(data, whisper):
    clips = [clip for clip in corpus.clips(data, "en") if len(clip.pcm()) < 12 * RATE][:32]
    sounds, runs = [Clip(Audio(clip.pcm(), RATE), "en") for clip in clips], {1: [], 4: []}
    for first in range(0, len(sounds), 4):
        for size, own in runs.items():
            own += [timed(whisper, sounds[at : at + size]) for at in range(first, first + 4, size)]
    said = [clip.transcript for clip in clips]
    report.table(
        ["Streams' utterances in a batch", "Seconds an utterance", "WER"],
        [
            [
                str(size),
                f"{sum(seconds for _, seconds in own) / len(clips):.3f}",
                f"{corpus.wer(said, [h.text for batch, _ in own for h in batch]):.1f}%",
            ]
            for size, own in runs.items()
        ],
    )


def as_file(sounds):
    with wave.open(file := io.BytesIO(), "wb") as written:
        written.setparams((1, 2, RATE, 0, "NONE", ""))
        written.writeframes(b"".join(resampled(sound, RATE).pcm for sound in sounds))
    return io.BytesIO(file.getvalue())


def clauses(data, dragoman):
    """Piper never says a line the same way twice, so the plain way is run twice, to show the noise."""
    voice = contest.model(Need.voice("en")).load(Hardware(threads=cores()))
    lines = [line for line in corpus.news(data, "en", 1000) if len(line) < 130 and line.isascii()]
    lines = [line for line in lines if len(first_clause_apart(line)) > 1][:120]
    ways = {
        "A whole sentence": lambda line: [line],
        "The same again": lambda line: [line],
        "Its first clause first": first_clause_apart,
    }
    first, heard, gaps = ({name: [] for name in ways} for _ in range(3))
    for line in lines:
        for name, way in ways.items():
            made = [timed(voice, [piece]) for piece in way(line)]
            first[name].append(made[0][1])
            gaps[name].append(sum(seconds for _, seconds in made[1:]) > made[0][0][0].seconds)
            file = as_file(chain.from_iterable(sound for sound, _ in made))
            heard[name].append(dragoman.transcribe(file, source="en").transcript)
    report.table(
        ["Piper speaks", "First sound after", "Sentences with a gap", "WER, recognised again"],
        [
            [
                name,
                f"{statistics.median(first[name]):.2f} s",
                f"{sum(gaps[name])} of {len(lines)}",
                f"{corpus.wer(lines, heard[name]):.1f}%",
            ]
            for name in ways
        ],
    )


def main() -> None:
    data = corpus.parser(__doc__).parse_args().data
    searches(data)
    beams(data)
    whisper = contest.loaded(contest.model(Need.recognizer()).load, Hardware(threads=cores()))
    recognition(data, whisper)
    with BlockingDragoman() as dragoman:
        clauses(data, dragoman)


if __name__ == "__main__":
    main()
