"""A dub as a job. Its inputs are a recording's stretches or subtitles' lines, and it keeps the recording.

A result has its lines' speech at their own pace. They are placed, mixed and joined to the picture only when
the file is written, so a corrected line needs nothing but its own speech.
"""

import json
import tempfile
from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import IO, Any

from dragoman.audio.dubbing import writing
from dragoman.audio.dubbing.mixing import Dub
from dragoman.audio.dubbing.original import Original
from dragoman.errors import DragomanError, InputError, Problem, TooLarge
from dragoman.flow import Audio
from dragoman.flow.meta import Passage
from dragoman.pipelines import serialize
from dragoman.pipelines.dubbing.files import NO_SPEECH
from dragoman.pipelines.dubbing.lines import DubLine
from dragoman.pipelines.dubbing.takes import TOO_LONG, Dubber, Take
from dragoman.pipelines.io.outputs import KINDS, OutputFile
from dragoman.pipelines.jobs import recordings
from dragoman.pipelines.jobs.tasks import ClaimedInput, ItemGroup, verdict
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.speech.recordings import segments_of, write_passages
from dragoman.pipelines.text import texts
from dragoman.pipelines.text.plain import Lane, Translated
from dragoman.queues.outcomes import Done, Outcome
from dragoman.settings import LimitSettings
from dragoman.store.jobs.corrections import Replacement, StoredSegment
from dragoman.store.jobs.lookup import StoredItem, StoredJob
from dragoman.store.jobs.shapes import JobInput
from dragoman.text import sentences

_Pitches = Mapping[str, float | None] | None

TEXT_OUTPUTS = ("srt", "vtt", "txt")
# A correction is spoken while its caller waits. It may have so many characters, and so many for each of the
# original's.
_CORRECTION, _FOR_EACH = 500, 4
_MOST_HOURS = 12


async def run(group: ItemGroup) -> list[Outcome]:
    """Translate as any other job would, and then speak each result."""
    plan, task = group.plan, group.task
    if task["dub"]["subtitles"]:
        said = [each.content.decode() for each in group.inputs]
        made = await texts.translate(plan, said, "text", Lane(bulk=True))
        outcomes = [_of_line(group.inputs[at // len(plan.targets)], each) for at, each in enumerate(made)]
    else:
        outcomes = await recordings.run(replace(group, task={**task, "output": "vtt"}))
    pitches = task["dub"]["pitches"]
    dubbers = [Dubber(plan, target, pitches) for target in plan.targets]
    for at, outcome in enumerate(outcomes):
        if isinstance(outcome, Done):
            label, dubber = group.inputs[at // len(dubbers)].label, dubbers[at % len(dubbers)]
            fields, passages = json.loads(outcome.line), recordings.passages_in(outcome.attachment or b"[]")
            try:
                takes = [each async for each in dubber.takes(_lines(passages, fields), label["until"])]
            except DragomanError as error:
                outcomes[at] = verdict(error)
                continue
            # Cues may claim any times, so it is charged for its speech if that is longer.
            seconds = max(outcome.seconds, sum(each.speech.seconds for each in takes) / len(dubbers))
            outcomes[at] = Done(*_stored(fields, takes, pitches), seconds=seconds, heard=outcome.heard)
    return outcomes


def passages_in(attachment: bytes) -> list[Passage]:
    return recordings.passages_in(attachment.split(b"\n", 2)[1])


def check_correction(stored: StoredSegment, text: str) -> None:
    most = _CORRECTION + _FOR_EACH * len(json.loads(stored.line).get("transcript") or "")
    if len(text) > most:
        raise TooLarge(
            f"this correction is to be spoken in a short time, so it may have at most {most:,} characters"
        )


async def spoken(plan: Plan, job: StoredJob, stored: StoredSegment, corrected: Replacement) -> Replacement:
    """A correction with its speech. The lines that it has not changed keep theirs, and none is reworded."""
    fields, passages = json.loads(corrected.line), recordings.passages_in(corrected.attachment or b"[]")
    known, pitches = _takes_in(stored.attachment) if stored.attachment else ([], job.task["dub"]["pitches"])
    dubber, until = Dubber(plan, fields["target"], pitches), json.loads(stored.label or "{}")["until"]
    takes = [each async for each in dubber.takes(list(map(DubLine, passages)), until, known)]
    line, attachment = _stored(fields, takes, pitches)
    return corrected._replace(line=line, attachment=attachment)


def write(
    job: StoredJob, slot: int, limits: LimitSettings, file: IO[bytes], original: IO[bytes]
) -> Generator[list[JobInput], list[StoredItem] | None, tuple[int, list[Problem]]]:
    """A `kinds.FileWriter`. Where an item has no result, the original is heard."""
    task, asked = job.task, job.task["dub"]
    is_text = task["output"] in TEXT_OUTPUTS
    with ExitStack() as cleanup:
        dub, missing, source = Dub(cleanup.enter_context(tempfile.TemporaryFile())), 0, task["source"]
        while page := (yield []):
            for item in page:
                missing += item.attachment is None
                source = source or json.loads(item.line or "{}").get("source")
                for take in _takes_in(item.attachment)[0] if item.attachment else ():
                    dub.add(take.passage, Audio(b"", 1) if is_text else take.speech)
        if is_text:
            output = OutputFile(file, f"output.{task['output']}", KINDS[task["output"]])
            write_passages(output, dub.captions(None))
            output.finish()
            return missing, []
        recording = None
        if asked["recording"]:
            recording = cleanup.enter_context(Original(original, asked["recording"], asked["track"]))
        warnings = [] if dub.schedule(None) else [NO_SPEECH]
        # Subtitles may be a translation already, and then say nothing of the recording's language.
        source, is_spoken = None if asked["subtitles"] else source, asked["pitches"] is not None
        dubbed = writing.DubbedFile(dub, recording, task["output"], source, job.targets[slot], is_spoken)
        for seconds in dubbed.write(file, warnings):
            check_length(seconds)
            yield []
        if recording and asked["subtitles"]:  # Otherwise its last item has warned of them.
            warnings += recording.faults
    return missing, warnings


def check_length(seconds: float | None) -> None:
    """A small file can claim any length of silence, and all of that would be encoded."""
    if (seconds or 0) > _MOST_HOURS * 3600:
        raise TooLarge(f"a job dubs at most {_MOST_HOURS} hours; split the recording")


def is_mixed(job: StoredJob, output: str | None) -> bool:
    """Whether a job's file is a dub's sound or video, if it is asked for as this `output`."""
    return job.task["kind"] == "dub" and output not in TEXT_OUTPUTS


def check_output(output: str) -> None:
    if output not in TEXT_OUTPUTS:
        raise InputError(f"beside its own file, a dub's job gives only {', '.join(TEXT_OUTPUTS)}")


def _of_line(given: ClaimedInput, made: Translated) -> Outcome:
    if made.error:
        return verdict(made.error)
    label, result = given.label, made.result(given.place)
    result = replace(
        result,
        start=round(label["start"], 2),
        end=round(label["end"], 2),
        transcript=given.content.decode(),
        warnings=(*result.warnings, *(Problem(**each) for each in label["warnings"])),
    )
    passage = Passage(label["start"], label["end"], made.text or "", speaker=label["speaker"])
    return Done(serialize.encoded(result), recordings.attachment_of([passage]))


def _lines(passages: Sequence[Passage], fields: Mapping[str, Any]) -> list[DubLine]:
    """A result's passages, with the sentences of its transcript if those are as many."""
    transcript, source = fields["transcript"], fields["source"]
    originals = [transcript] if len(passages) == 1 else sentences.split(transcript, source or "en").sentences
    if len(originals) != len(passages):
        return list(map(DubLine, passages))
    return [DubLine(passage, original, source) for passage, original in zip(passages, originals, strict=True)]


def _stored(fields: Mapping[str, Any], takes: Sequence[Take], pitches: _Pitches) -> tuple[bytes, bytes]:
    """A result, and its attachment: a line about its speech, a line with its passages, and that speech."""
    passages, target = [each.passage for each in takes], fields["target"]
    kept = [each for each in fields["warnings"] if each["code"] != TOO_LONG]
    line = {
        **fields,
        "text": sentences.separator(target).join(each.text for each in passages),
        "warnings": [*kept, *(warning for each in takes for warning in each.warnings)],
        "segments": segments_of(passages, fields["source"] or target, target),
    }
    about = {"pitches": pitches, "sounds": [(each.speech.rate, len(each.speech.pcm)) for each in takes]}
    speech = b"".join(each.speech.pcm for each in takes)
    attachment = b"\n".join([serialize.encoded(about), recordings.attachment_of(passages), speech])
    return serialize.encoded(line), attachment


def _takes_in(attachment: bytes) -> tuple[list[Take], _Pitches]:
    first, passages, speech = attachment.split(b"\n", 2)
    about, takes, end = json.loads(first), [], 0
    for passage, (rate, length) in zip(recordings.passages_in(passages), about["sounds"], strict=True):
        takes.append(Take(passage, Audio(speech[end : end + length], rate)))
        end += length
    return takes, about["pitches"]
