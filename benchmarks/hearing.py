"""The Spanish clips as one recording, with the recogniser that each build chooses, and others by name."""

import random
import wave
from pathlib import Path
from tempfile import TemporaryDirectory

import builds
import corpus
import report

from dragoman.audio.decoding.recording import RATE


def joined(path: Path, clips: list[corpus.Clip]) -> float:
    """Write each clip once, with pauses of 0.2 to 1 s, and return the seconds."""
    chance = random.Random(0)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        for clip in clips:
            file.writeframes(clip.pcm() + bytes(2 * int(chance.uniform(0.2, 1.0) * RATE)))
        return file.tell() / RATE


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--also", action="append", default=[], metavar="RECOGNIZER")
    arguments = parser.parse_args()
    clips, (today, release) = corpus.clips(arguments.data, "es"), builds.both()
    runs = {
        release.name: (release, {}, "es"),
        today.name: (today, {}, "es"),
        f"{today.name}, with the language to detect": (today, {}, None),
        **{Path(name).name: (today, {"models": {"recognizer": name}}, "es") for name in arguments.also},
    }
    said, wer, speed, engine = " ".join(clip.transcript for clip in clips), {}, {}, {}
    with TemporaryDirectory() as folder:
        length = joined(recording := Path(folder, "recording.wav"), clips)
        for name, (build, settings, source) in runs.items():
            with build.api(**({"settings": settings} if settings else {})) as dragoman:
                dragoman("transcribe", clips[0].path, source=source)
                seconds, done = dragoman("transcribe", recording, source=source)
            wer[name], speed[name] = corpus.wer([said], [done.transcript]), length / seconds
            engine[name] = done.engine
    report.table(
        ["System", "Recogniser", "WER", "Times real time"],
        [[name, engine[name], f"{wer[name]:.1f}%", f"{speed[name]:.1f}"] for name in runs],
        f"{len(clips)} clips, of {length:.0f} s together",
    )
    report.verdicts(
        {
            "at most 75% of the release's word errors": wer[today.name] <= 0.75 * wer[release.name],
            "over twice real time": speed[today.name] > 2,
        }
    )


if __name__ == "__main__":
    main()
