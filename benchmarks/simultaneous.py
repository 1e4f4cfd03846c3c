"""Real talks, interpreted into German as they are spoken, beside the same talks as files and the release.

Each is also played with its pauses cut to 0.1 s. The settings were chosen on the first talk.
"""

import asyncio
import statistics
import tempfile
import wave
from pathlib import Path

import builds
import corpus
import lectures
import report
import serving

from dragoman import BlockingClient
from dragoman.audio.decoding.recording import RATE


def as_file(url: str, lecture: lectures.Lecture) -> tuple[str, str]:
    with tempfile.TemporaryDirectory() as folder, BlockingClient(url) as client:
        with wave.open(str(path := Path(folder, "talk.wav")), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes(lecture.audio.pcm)
        job = client.wait(client.submit_file(path, "de", source="en"))
        results = sorted(client.results(job), key=lambda each: each.index)
    return " ".join(each.transcript for each in results), " ".join(each.text for each in results)


def quality(talks: list[lectures.Lecture], texts: list[tuple[str, str]]) -> tuple[float, float]:
    heard, translated = zip(*texts, strict=True)
    english, german = ([each.text(language) for each in talks] for language in ("en", "de"))
    return corpus.wer(english, heard), corpus.chrf(german, translated)


def spread(delays: list[float]) -> list[str]:
    return [f"{serving.percentile(delays, percent):.1f}" for percent in (50, 95)]


def main() -> None:
    spoken = lectures.lectures(corpus.parser(__doc__).parse_args().data)
    kinds = {"As spoken": spoken, "No pauses": [each.without_pauses() for each in spoken]}
    files, told = {}, {}
    for build in builds.both():
        with serving.server(build=build) as server:
            asyncio.run(serving.play(server.url, serving.opening(spoken[0].audio)))
            for talk in (each for talks in kinds.values() for each in talks):
                told[build, talk] = asyncio.run(serving.play(server.url, talk.audio))
                files[build, talk] = as_file(server.url, talk)

    def live(build: builds.Build, talk: lectures.Lecture) -> tuple[str, str]:
        return tuple(lectures.text_of(told[build, talk], kind) for kind in ("transcript", "translation"))

    words, timing, targets = [], [], {}
    for kind, talks in kinds.items():
        for name, some in (*((each.name, [each]) for each in talks), (f"**{kind}**", talks)):
            figures = [
                quality(some, texts)
                for build in builds.both()
                for texts in ([live(build, each) for each in some], [files[build, each] for each in some])
            ]
            words.append([name, *(f"{wer:.1f}; {chrf:.1f}" for wer, chrf in figures)])
        (wer, chrf), (file_wer, file_chrf), _, (released_wer, _) = figures
        targets[f"{kind.lower()}, WER within 2 of the file's"] = wer <= file_wer + 2
        targets[f"{kind.lower()}, chrF within 1"] = chrf >= file_chrf - 1
        targets[f"{kind.lower()}, the file no worse than the release's"] = file_wer <= released_wer
        for build in builds.both():
            scores = [lectures.Scores(each, told[build, each]) for each in talks]
            sentences, cuts, finals, captions = (
                [value for each in scores for value in getattr(each, measure)()]
                for measure in ("sentence_delays", "cuts_in_clauses", "word_delays", "caption_delays")
            )
            erasures = [
                sum(lectures.erased(told[build, each], text, final=final) for each in talks)
                / sum(len(lectures.text_of(told[build, each], text).split()) for each in talks)
                for text in ("transcript", "translation")
                for final in (False, True)
            ]
            timing.append(
                [
                    f"{kind}: {build.name.split()[0].lower()}",
                    "; ".join(spread(sentences)),
                    f"{sum(cuts)} of {len(cuts)}",
                    *(f"{statistics.median(each):.1f}" for each in (captions, finals)),
                    *("{:.2f}; {:.2f}".format(*pair) for pair in (erasures[:2], erasures[2:])),
                ]
            )
            if build is builds.TODAY:
                targets[f"{kind.lower()}, median 1.5 s"] = serving.percentile(sentences, 50) <= 1.5
                targets[f"{kind.lower()}, p95 3 s"] = serving.percentile(sentences, 95) <= 3
                targets[f"{kind.lower()}, one cut in ten inside a clause"] = 10 * sum(cuts) <= len(cuts)
    report.table(["Talk", "Live", "As a file", "Release, live", "Release, as a file"], words, "WER and chrF")
    report.table(
        [
            "Talks",
            "Sentence: median; p95",
            "Cuts inside a clause",
            "Word: caption",
            "Word: final translation",
            "Transcript erased by drafts; by finals",
            "Translation erased by drafts; by finals",
        ],
        timing,
        "Delays in seconds, and words erased for each word of the result",
    )
    report.verdicts(targets)


if __name__ == "__main__":
    main()
