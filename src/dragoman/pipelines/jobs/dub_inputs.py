"""Cutting what is to be dubbed into a job's inputs, and learning the pitches of its speakers.

Each of the two generators runs in a child process. It yields what the job's task needs, and then its inputs.
"""

import json
from collections import defaultdict, deque
from collections.abc import Generator, Iterable, Sequence
from contextlib import nullcontext
from typing import IO, Any

import numpy as np

from dragoman.audio import pitch
from dragoman.audio.decoding.microphones import Microphones
from dragoman.audio.decoding.recording import RATE
from dragoman.audio.dubbing import writing
from dragoman.audio.dubbing.original import Original
from dragoman.audio.dubbing.timing import deadlines
from dragoman.audio.stretch import Stretch
from dragoman.flow import Audio
from dragoman.flow.meta import Passage, Turn
from dragoman.pipelines import serialize
from dragoman.pipelines.arguments import SpeakersFrom
from dragoman.pipelines.dubbing import lines
from dragoman.pipelines.files.dispatch import Reading
from dragoman.pipelines.jobs import dubs, recordings
from dragoman.pipelines.plans.profiles import Plan
from dragoman.settings import LimitSettings
from dragoman.store import Database
from dragoman.store.jobs import speaker_notes
from dragoman.store.jobs.shapes import JobInput

# Speaking a character takes about as long as translating so many.
_SPOKEN = 5
_LINES_AT_ONCE = 1000


def of_recording(
    name: str, output: str, source: str | None, track: int | None, parts: SpeakersFrom | None, file: IO[bytes]
) -> Generator[Any]:
    """The pitches come first, if the `parts` say who speaks. Otherwise they are known only later."""
    with Original(file, name, track) as original:
        writing.check(original, output)
        dubs.check_length(original.seconds)
        if original.heard is None:
            raise writing.silent(name)
        turns = []
        if parts:
            with Microphones(original.reader(), name, track, parts) as microphones:
                deque(microphones, 0)
                turns = sorted(microphones.turns)
        yield _pitches(original, _as_passages(turns), parts)
        held = None
        for [given] in recordings.cut(name, source, track, parts, original.reader()):
            label = json.loads(given.label or "{}")
            if held:
                yield [_lasting(held, label["start"] + label["speech"][0][0])]
            held = given
        if held:
            yield [_lasting(held, original.seconds)]


def of_subtitles(
    name: str,
    output: str,
    reading: Reading,
    limits: LimitSettings,
    source: str | None,
    targets: Sequence[str],
    offered: list[str],
    recording: tuple[str, int | None] | None,
    file: IO[bytes],
    beside: IO[bytes] | None = None,
) -> Generator[Any]:
    """Their language and the pitches come first. `recording` is the name and track of the file `beside`."""
    with Original(beside, *recording) if beside and recording else nullcontext() as original:
        found, document = reading.open(file, name, limits, source, targets)
        source, said = lines.in_subtitles(found, document, offered, original)
        writing.check(original, output)
        dubs.check_length(original.seconds if original else None)
        yield source, _pitches(original, said, None)
        ends = deadlines([each.start for each in said], original.seconds if original else None)
    inputs = []
    for each, until in zip(said, ends, strict=True):
        label = {"start": each.start, "end": each.end, "speaker": each.speaker}
        more = {
            "until": until if until < np.inf else None,
            "warnings": document.warnings * (each is said[-1]),
        }
        inputs.append(JobInput(_SPOKEN * len(each.text), serialize.dumps(label | more), each.text.encode()))
    for first in range(0, len(inputs), _LINES_AT_ONCE):
        yield inputs[first : first + _LINES_AT_ONCE]


async def pitches_by_voice(database: Database, plan: Plan, job: int) -> dict[str, float | None]:
    """Once a job's speakers are told apart, each is measured in the stretch in which they speak most."""
    notes = await database.call(speaker_notes.all_turns, job)
    places, turns = await plan.engines.threads.bulk(lambda: _best_stretches(notes))
    measured = {}
    for speaker, place in places.items():
        [given] = (await database.call(speaker_notes.inputs_at, job, [place])).values()
        own = [each for each in turns[place] if each.speaker == speaker]
        measured[speaker] = await plan.engines.threads.bulk(lambda: _pitch(given, own))  # noqa: B023
    return lines.by_share([each for own in turns for each in own], measured)


def _best_stretches(notes: Sequence[bytes]) -> tuple[dict[str, int], list[list[Passage]]]:
    turns = [_as_passages(json.loads(note)["turns"]) for note in notes]
    seconds: defaultdict[tuple[str, int], float] = defaultdict(float)
    for place, own in enumerate(turns):
        for each in own:
            seconds[str(each.speaker), place] += each.end - each.start
    return dict(sorted(seconds, key=seconds.__getitem__)), turns


def _as_passages(turns: Iterable[Turn]) -> list[Passage]:
    return [Passage(start, end, "", speaker=who) for start, end, who in turns]


def _pitch(given: JobInput, turns: Sequence[Passage]) -> float | None:
    stretch = Stretch(Audio(given.content, RATE), json.loads(given.label or "{}")["start"], ())
    said = b"".join(stretch.between(each.start, each.end).audio.pcm for each in turns)
    return pitch.typical(pitch.contour(Audio(said, RATE)))


def _pitches(
    original: Original | None, said: Sequence[Passage], parts: SpeakersFrom | None
) -> dict[str, float | None]:
    [measured] = deque(original.pitches(said, parts) if original else (), 1) or [{}]
    return lines.by_share(said, measured)


def _lasting(given: JobInput, until: float | None) -> JobInput:
    """With the time by which its last line should end."""
    label = json.loads(given.label or "{}") | {"until": until}
    return given._replace(size=2 * given.size, label=serialize.dumps(label))
