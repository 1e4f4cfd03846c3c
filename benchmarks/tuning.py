"""Speaking a sentence's first clause early, beside the plain way."""

import io
import statistics
import time
import wave
from itertools import chain

import contest
import corpus
import report

from dragoman import BlockingDragoman
from dragoman.audio.decoding.recording import RATE
from dragoman.audio.resample import resampled
from dragoman.engines.speech.voice import first_clause_apart
from dragoman.models import Need
from dragoman.models.hardware import Hardware, cores


def timed(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def as_file(sounds):
    with wave.open(file := io.BytesIO(), "wb") as written:
        written.setparams((1, 2, RATE, 0, "NONE", ""))
        written.writeframes(b"".join(resampled(sound, RATE).pcm for sound in sounds))
    return io.BytesIO(file.getvalue())


def clauses(data, dragoman):
    """Piper never says a line the same way twice, so the plain way is run twice, to show the noise."""
    model = contest.model(Need.voice("en"))
    voice = model.load(Hardware(threads=cores()))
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
            made = [timed(voice, [model.utterance(piece)]) for piece in way(line)]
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
    with BlockingDragoman() as dragoman:
        clauses(data, dragoman)


if __name__ == "__main__":
    main()
