"""Transcribing ten minutes beside faster-whisper's batched pipeline, and the memory that an hour takes."""

import statistics
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import contest
import corpus
import recognisers
import report


def speed(path: Path, clips: list[corpus.Clip], rounds: int) -> dict[str, bool]:
    makers = {
        "faster-whisper, batched": partial(recognisers.faster_whisper, batched=True),
        "The same, tuned": partial(recognisers.faster_whisper, batched=True, tuned=True),
        "Dragoman": recognisers.dragoman,
    }
    with contest.contest(makers) as systems:
        corpus.record(path, clips, 0.6)
        for system in systems.values():
            system(path, "en")
        said = corpus.record(path, clips, 10)
        turns = [{name: system(path, "en") for name, system in systems.items()} for _ in range(rounds)]
        peaks = {name: system.peak_megabytes() for name, system in systems.items()}
    seconds = {name: statistics.median(turn[name][0] for turn in turns) for name in makers}
    wer = {name: corpus.wer([said] * rounds, [turn[name][1] for turn in turns]) for name in makers}
    report.table(
        ["System", "Seconds", "Speed", "WER", "Peak memory"],
        [
            [
                name,
                f"{each:.1f}",
                f"{seconds['faster-whisper, batched'] / each:.2f}×",
                f"{wer[name]:.1f}%",
                f"{peaks[name]:,.0f} MB",
            ]
            for name, each in seconds.items()
        ],
    )
    return {
        "no slower than faster-whisper, batched": seconds["Dragoman"] <= seconds["faster-whisper, batched"],
        "WER within 1 point": wer["Dragoman"] <= wer["faster-whisper, batched"] + 1,
    }


def memory(path: Path, clips: list[corpus.Clip]) -> dict[str, bool]:
    rows, peaks = [], {}
    for minutes in (6, 60):
        said = corpus.record(path, clips, minutes)
        with contest.contest({"Dragoman": recognisers.dragoman}) as systems:
            seconds, heard = systems["Dragoman"](path, "en")
            peak = peaks[minutes] = systems["Dragoman"].peak_megabytes()
        rows.append(
            [f"{minutes} minutes", f"{peak:,.0f} MB", f"{seconds:.0f}", f"{corpus.wer([said], [heard]):.1f}%"]
        )
    report.table(["Recording", "Peak memory", "Seconds", "WER"], rows)
    return {
        "an hour within 20% of six minutes' memory": peaks[60] <= 1.2 * peaks[6],
        "an hour under 1.5 GB": peaks[60] * 2**20 < 1.5e9,
    }


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=["speed", "memory"])
    arguments = parser.parse_args()
    clips = corpus.clips(arguments.data, "en")
    targets = {}
    with TemporaryDirectory() as folder:
        if arguments.only != "memory":
            targets |= speed(Path(folder, "recording.wav"), clips, arguments.rounds)
        if arguments.only != "speed":
            targets |= memory(Path(folder, "recording.wav"), clips)
    report.verdicts(targets)


if __name__ == "__main__":
    main()
