"""A recording as a job: its stretches of speech are the inputs, and each result has its part of the file."""

import json
import struct
from collections import defaultdict
from collections.abc import AsyncIterator, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import IO, Any, BinaryIO

from dragoman import flow
from dragoman.audio.decoding.microphones import Microphones, open_recording, turns_within
from dragoman.audio.decoding.recording import RATE
from dragoman.audio.decoding.selection import LEFT_OUT
from dragoman.audio.encode import MEDIA, SPEECH_FORMATS
from dragoman.audio.stretch import Stretch
from dragoman.documents.formats import FORMATS
from dragoman.engines.speech import vad
from dragoman.errors import InputError, Problem, explained
from dragoman.flow import Audio, Closed, Message, Urgency
from dragoman.flow.meta import Passage, Turn
from dragoman.pipelines import serialize
from dragoman.pipelines.arguments import SpeakersFrom
from dragoman.pipelines.io.outputs import KINDS, OutputFile
from dragoman.pipelines.jobs.tasks import ClaimedInput, ItemGroup, verdict
from dragoman.pipelines.plans import graphs
from dragoman.pipelines.results import Provenance, Result
from dragoman.pipelines.speech.recordings import WINDOW, segments_of, write_passages
from dragoman.queues.outcomes import Done, Outcome
from dragoman.settings import LimitSettings
from dragoman.store.jobs.lookup import StoredItem, StoredJob
from dragoman.store.jobs.shapes import JobInput

# A stretch's size, in characters that take about as long: by being there, and for each second.
_STRETCH, _SECOND = 400, 100
# Before each sound in a result's attachment: its rate, and the length of its PCM.
_HEAD = struct.Struct("<II")


def cut(
    name: str, source: str | None, track: int | None, parts: SpeakersFrom | None, file: BinaryIO
) -> Generator[list[JobInput]]:
    """Yield a recording's inputs. What is wrong with it is known at its end, so the last has the warnings."""
    held = None
    with open_recording(file, name, track, parts) as recording:
        turns = recording.turns if isinstance(recording, Microphones) else None
        for stretch in vad.stretches(recording, one_language=bool(source)):
            if held:
                yield [_input(held, [], turns)]
            held = stretch
        if held:
            yield [_input(held, recording.warnings, turns)]
        elif others := next((each for each in recording.warnings if each.code == LEFT_OUT), None):
            # A job with no items has nowhere to put a warning.
            raise InputError(f"no speech was found: {others.message}")


async def run(group: ItemGroup) -> list[Outcome]:
    plan, speaking = group.plan, group.task["output"] in SPEECH_FORMATS
    said: defaultdict[tuple[int, str], list[Message[Any]]] = defaultdict(list)
    errors: dict[tuple[int, str], Exception] = {}

    async def stretches() -> AsyncIterator[Message[Audio]]:
        meta = plan.meta_for_results(Urgency.BULK)
        for _, label, pcm in group.inputs:
            speech = tuple(map(tuple, label["speech"]))
            times = {"start": label["start"], "end": label["end"], "speech": speech}
            of_speakers: dict[str, Any] = {
                name: tuple(label[name]) for name in ("turns", "engine") if name in label
            }
            yield Message(Audio(pcm, RATE), {**times, **of_speakers, **meta})

    async def collect(event: Message[Any] | Closed) -> None:
        if isinstance(event, Message):
            said[event.segment, event.node].append(event)
        elif event.error:
            errors[event.segment, event.node] = event.error
        elif event.node == graphs.TRANSCRIPT:
            group.progress(event.segment, len(group.inputs))

    def outcome(segment: int, given: ClaimedInput, target: str | None) -> Outcome:
        node, start, end = target or graphs.TRANSCRIPT, given.label["start"], given.label["end"]
        if error := errors.get((segment, node)) or errors.get((segment, graphs.voice_of(node))):
            return verdict(explained(error))
        heard, own, provenance = said[segment, graphs.TRANSCRIPT], said[segment, node], Provenance()
        for message in own:
            provenance.note(message.meta)
        provenance.warn(Problem(**warning) for warning in given.label["warnings"])
        passages = [passage for message in own for passage in message.known["passages"]]
        source = heard[0].known["source"] if heard else plan.source
        result = Result(
            index=given.place,
            source=source,
            target=target,
            text=" ".join(message.content for message in own),
            engine=provenance.engine,
            warnings=provenance.warnings,
            confidence=provenance.confidence,
            match=provenance.match,
            start=round(start, 2),
            end=round(end, 2),
            transcript=" ".join(message.content for message in heard),
            segments=tuple(segments_of(passages, str(source), target)) if plan.speakers or speaking else None,
        )
        if speaking:
            sounds = (message.content for message in said[segment, graphs.voice_of(node)])
            part = b"".join(_HEAD.pack(sound.rate, len(sound.pcm)) + sound.pcm for sound in sounds)
        else:
            part = attachment_of(passages)
        originals = (replace(each, words=()) for message in heard for each in message.known["passages"])
        return Done(
            serialize.encoded(result),
            part,
            seconds=(end - start) / max(len(plan.targets), 1),
            heard=attachment_of(originals) if target else None,
        )

    graph = await graphs.speech_graph(plan, None, WINDOW, plan.targets if speaking else ())
    await flow.run(graph, stretches(), collect)
    targets = plan.targets or [None]
    return [outcome(segment, each, target) for segment, each in enumerate(group.inputs) for target in targets]


def write(
    job: StoredJob, slot: int, limits: LimitSettings, file: IO[bytes], original: IO[bytes]
) -> Generator[list[JobInput], list[StoredItem] | None, tuple[int, list[Problem]]]:
    """A `kinds.FileWriter`. A stretch that has no result is left out."""
    writer = OutputFile(file, f"output.{job.task['output']}", KINDS[job.task["output"]])
    passages: list[Passage] = []
    missing = 0
    while page := (yield []):
        for item in page:
            if item.attachment is None:
                missing += 1
            elif writer.kind == "speech":
                for sound in _sounds(item.attachment):
                    writer.add_speech(sound)
            else:
                passages += passages_in(item.attachment)
    write_passages(writer, passages)
    writer.finish()
    return missing, []


def attachment_of(passages: Iterable[Passage]) -> bytes:
    """A result's passages, as they are stored with it."""
    return serialize.encoded(
        [(each.start, each.end, each.text, each.words, each.speaker) for each in passages]
    )


def passages_in(attachment: bytes) -> list[Passage]:
    """Release 0.1.0 stored no speaker."""
    return [
        Passage(start, end, text, list(map(tuple, words)), *speaker)
        for start, end, text, words, *speaker in json.loads(attachment)
    ]


def media(task: Mapping[str, Any]) -> str:
    return MEDIA.get(task["output"]) or FORMATS[task["output"]].media


def _input(stretch: Stretch, warnings: list[Problem], turns: Sequence[Turn] | None) -> JobInput:
    start, seconds = stretch.start, stretch.audio.seconds
    label = {"start": start, "end": start + seconds, "speech": stretch.speech, "warnings": warnings}
    if turns is not None:
        label["turns"] = turns_within(turns, start, start + seconds)
    return JobInput(_STRETCH + int(_SECOND * seconds), serialize.dumps(label), stretch.audio.pcm)


def _sounds(attachment: bytes) -> Iterator[Audio]:
    end = 0
    while end < len(attachment):
        rate, length = _HEAD.unpack_from(attachment, end)
        end += _HEAD.size + length
        yield Audio(attachment[end - length : end], rate)
