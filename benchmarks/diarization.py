"""Who spoke when: each model of voiceprints' errors, the time that they add, and an hour's recording."""

import statistics
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import contest
import conversations
import corpus
import report
from conversations import Errors, Said

from dragoman import BlockingDragoman

sys.path.append(str(Path(__file__).resolve().parents[1]))
from tests.support import campplus

# The settings were chosen on these, and on recordings that were made with another seed.
TUNED_ON, SEED = ("dev00", "sample"), 2

Models = dict[str, str]


async def placeholder(inbox: Any, emit: Any) -> None:
    """A recogniser that takes no time, and hears five words a second."""
    async for message in inbox:
        await emit("word, " * round(5 * message.content.seconds))


def transcribing(voiceprints: str | None, *, recognising: bool = True) -> contest.System:
    services = {} if recognising else {"recognizer": {"python": "diarization:placeholder"}}
    models = {"recognizer": "openai/whisper-base", "voiceprints": voiceprints}
    ours = BlockingDragoman(settings={"models": models, "services": services})

    def said(path: Path) -> list[Said]:
        segments = ours.transcribe(path, source="en", speakers=bool(voiceprints)).segments
        return [(each.start, each.end, str(each.speaker)) for each in segments]

    return said


def speakers_in(turns: list[Said]) -> int:
    return len({speaker for *_, speaker in turns})


def short(data: Path, folder: Path, models: Models, rounds: int) -> dict[str, bool]:
    recordings = conversations.recorded(data)
    real = list(recordings)
    two = conversations.two_voices(data)
    made = {
        "Interview": (two, 3),
        "One speaker": ({"prompts": two["prompts"]}, 1),
        "Ten speakers": (conversations.ten_voices(data), 2),
    }
    for name, (voices, minutes) in made.items():
        recordings[name] = (path := folder / f"{name}.wav"), conversations.record(path, voices, minutes, SEED)

    makers = {name: partial(transcribing, model) for name, model in {**models, "None": None}.items()}
    with contest.contest(makers) as systems:
        systems["None"](recordings["sample"][0])
        answers = {
            (model, name): systems[model](path)[1]
            for model in models
            for name, (path, _) in recordings.items()
        }
        turns = [
            {name: each(recordings["Interview"][0])[0] for name, each in systems.items()}
            for _ in range(rounds)
        ]

    def errors(model: str, names: list[str]) -> Errors:
        return sum(
            (conversations.errors(recordings[name][1], answers[model, name]) for name in names), Errors()
        )

    groups = {name: [name] for name in real}
    groups |= {
        "**The five**": real,
        "The three not tuned on": [name for name in real if name not in TUNED_ON],
    }
    rows = []
    for label, names in (groups | {name: [name] for name in made}).items():
        row = [label, str(speakers_in(recordings[label][1])) if label in recordings else ""]
        for model in models:
            own, found = errors(model, names), answers.get((model, label))
            row += [f"{own.rate:.1f}% ({own.confusion:.1f}%)", str(speakers_in(found)) if found else ""]
        rows.append(row)
    header = ["Recording", "Speakers", *(each for model in models for each in (model, "Found"))]
    report.table(header, rows, "DER, and in brackets the part of it that is the wrong speaker")

    seconds = {name: statistics.median(turn[name] for turn in turns) for name in makers}
    added = {name: seconds[name] / seconds["None"] - 1 for name in makers}
    rows = [[name, f"{seconds[name]:.1f}", f"{added[name]:.0%}" if name in models else ""] for name in makers]
    report.table(["Voiceprints", "Seconds", "Added"], rows, "Transcribing the interview of three minutes")
    return {
        target: reached
        for model in models
        for target, reached in (
            (f"{model}: DER of 25% on the five", errors(model, real).rate <= 25),
            (f"{model}: 5% on the interview", errors(model, ["Interview"]).rate <= 5),
            (f"{model}: at most 30% more time", added[model] <= 0.3),
        )
    }


def long(data: Path, folder: Path, models: Models) -> dict[str, bool]:
    voices, path, rows, peaks, wrong = conversations.ten_voices(data), folder / "long.wav", [], {}, {}
    for minutes in (6, 60):
        reference = conversations.record(path, voices, minutes, SEED)
        for name, model in models.items():
            with contest.contest({name: partial(transcribing, model, recognising=False)}) as systems:
                _, answer = systems[name](path)
                peak = peaks[name, minutes] = systems[name].peak_megabytes()
            own = wrong[name, minutes] = conversations.errors(reference, answer).confusion
            rows.append([name, str(minutes), str(speakers_in(answer)), f"{own:.1f}%", f"{peak:,.0f} MB"])
    header = ["Voiceprints", "Minutes", "Found", "Wrong speaker", "Peak memory"]
    report.table(
        header, sorted(rows, key=lambda row: row[0]), "Ten speakers, with a placeholder for the recogniser"
    )
    return {
        target: reached
        for name in models
        for target, reached in (
            (
                f"{name}: an hour's labels within 3 points of six minutes'",
                wrong[name, 60] <= wrong[name, 6] + 3,
            ),
            (f"{name}: an hour's memory within 20%", peaks[name, 60] <= 1.2 * peaks[name, 6]),
        )
    }


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=["short", "long"])
    arguments = parser.parse_args()
    models, targets = {"CAM++": str(campplus.folder()), "Cepstra": "cepstra"}, {}
    with TemporaryDirectory() as folder:
        if arguments.only != "long":
            targets |= short(arguments.data, Path(folder), models, arguments.rounds)
        if arguments.only != "short":
            targets |= long(arguments.data, Path(folder), models)
    report.verdicts(targets)


if __name__ == "__main__":
    main()
