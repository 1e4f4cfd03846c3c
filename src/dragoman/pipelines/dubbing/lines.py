"""The lines of a dub: whole sentences, each with its time and its original."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import regex

from dragoman.audio.dubbing.original import Original
from dragoman.audio.stretch import LONGEST
from dragoman.documents.document import Document
from dragoman.documents.formats import Format
from dragoman.documents.subtitles import spoken
from dragoman.engines.speech.clauses import sentences_of
from dragoman.errors import DragomanError
from dragoman.flow.meta import Passage, Turn, speaker_label
from dragoman.models.tasks import split_words
from dragoman.pipelines.arguments import MOST_SPEAKERS
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import Provenance
from dragoman.pipelines.text import texts
from dragoman.pipelines.text.plain import Lane, Translated
from dragoman.text.detect import detect
from dragoman.text.sentences import separator
from dragoman.timestamps import duration

# In seconds. Subtitles may go on for so long after their recording, or else from their start.
_AFTER_THE_END, _LONGEST_SUBTITLES = 60, 6 * 3600
# Cues that run into each other for longer are cut into sentences, each of which starts at its own time.
_LONGEST_LINE = 12
# Automatic captions often have no sentences. Their cues are joined into lines of at most so many seconds.
_UNPUNCTUATED_LINE = 6
_FULL_STOP = regex.compile(r"\p{Sentence_Terminal}(?!\d)")
# Two parts of a sentence are joined if they are at most so many seconds apart, and so many characters long.
_PAUSE, _LONGEST_SENTENCE = 1.5, 500
_FINISHED = regex.compile(r"(?r)(?<!\.)\p{Sentence_Terminal}\W*")


@dataclass(frozen=True, slots=True)
class DubLine:
    """A translated `passage`. With its `original`, in the language `source`, it can be worded otherwise."""

    passage: Passage
    original: str | None = None
    source: str | None = None


def in_subtitles(
    found: Format, document: Document, offered: list[str], recording: Original | None
) -> tuple[str | None, list[Passage]]:
    """Their language, and what they say. Names become labels, since they are a caller's text. This blocks."""
    if not found.has("subtitles"):
        raise document.refusal(
            f"it is {found.name}, which has no times; only recordings and subtitles are dubbed"
        )
    said = spoken.passages(document, found.name)
    last = said[-1].start if said else 0
    if recording and recording.seconds and last > recording.seconds + _AFTER_THE_END:
        end = duration(recording.seconds)
        raise document.refusal(f"its last line is at {duration(last)}, and {recording.name} ends at {end}")
    if last > _LONGEST_SUBTITLES:
        raise document.refusal(f"its last line is at {duration(last)}, and at most six hours are dubbed")
    detected = None if document.source else detect("\n".join(each.text for each in said), offered)
    source = document.source or (detected.language if detected else None)
    names = dict.fromkeys(each.speaker for each in said if each.speaker)
    labels = {name: speaker_label(number % MOST_SPEAKERS) for number, name in enumerate(names)}
    lines = (
        replace(line, words=(), speaker=labels.get(each.speaker or ""))
        for each in said
        for line in _cut(each, source or "en")
    )
    return source, sorted(lines, key=lambda line: line.start)


def _cut(passage: Passage, language: str) -> list[Passage]:
    """Said in one go, a long passage would run ahead of its cues. They are its `words`."""
    if passage.end - passage.start <= _LONGEST_LINE:
        return [passage]
    if _FULL_STOP.search(passage.text):
        return _sentences(passage, language)
    lines: list[Passage] = []
    for start, end, text in passage.words:
        if lines and end - lines[-1].start <= _UNPUNCTUATED_LINE:
            lines[-1] = replace(lines[-1], end=end, text=lines[-1].text + text)
        else:
            lines.append(Passage(start, end, text.strip()))
    return lines


def _sentences(passage: Passage, language: str) -> list[Passage]:
    words = []
    for start, end, text in passage.words:
        pace = (end - start) / len(text)
        for word in split_words(text):
            words.append((start, start := start + pace * len(word), word))
    return sentences_of(words, language)


async def translated(plan: Plan, source: str | None, target: str, said: Sequence[str]) -> list[Translated]:
    return await texts.translate(
        replace(plan, source=source, targets=(target,)), said, "text", Lane(bulk=True, strict=True)
    )


async def whole_sentences(
    plan: Plan, target: str, lines: Sequence[DubLine], provenance: Provenance
) -> list[DubLine]:
    """A recogniser's stretch may end within a sentence. The parts are joined, and translated again as one."""
    groups: list[list[DubLine]] = []
    for line in lines:
        if groups and _goes_on(groups[-1], line):
            groups[-1].append(line)
        else:
            groups.append([line])
    whole = []
    for first, *others in groups:
        original = separator(first.source or "en").join(each.original or "" for each in (first, *others))
        try:
            joined = await translated(plan, first.source, target, [original]) if others else []
        except DragomanError:  # The recogniser itself may have translated the parts.
            joined = []
        for each in joined:
            provenance.warn(each.provenance.warnings, f"at {duration(first.passage.start)}")
            passage = replace(first.passage, end=others[-1].passage.end, text=each.text or "")
            whole.append(DubLine(passage, original, first.source))
        whole += [] if joined else [first, *others]
    return whole


def _goes_on(group: Sequence[DubLine], line: DubLine) -> bool:
    before = group[-1]
    if not (before.original and line.original) or _FINISHED.match(before.original):
        return False
    return (
        (before.source, before.passage.speaker) == (line.source, line.passage.speaker)
        and line.passage.start - before.passage.end < _PAUSE
        and sum(len(each.original or "") for each in (*group, line)) < _LONGEST_SENTENCE
    )


def with_speakers(passages: Sequence[Passage], turns: Sequence[Turn]) -> list[Passage]:
    """Each is given to whoever speaks most during it, or else to the one before. Both are in order."""
    starts, labelled, speaker = [start for start, _, _ in turns], [], turns[0][2] if turns else None
    for each in passages:
        shared: defaultdict[str, float] = defaultdict(float)
        for start, end, who in turns[bisect(starts, each.start - LONGEST) : bisect(starts, each.end)]:
            if end > each.start:
                shared[who] += min(end, each.end) - max(start, each.start)
        speaker = max(shared, key=shared.__getitem__, default=speaker)
        labelled.append(replace(each, speaker=speaker))
    return labelled


def by_share(passages: Sequence[Passage], pitches: Mapping[str, float | None]) -> dict[str, float | None]:
    """Every speaker with their pitch. Whoever speaks most is first, and so has the first choice of voice."""
    seconds: Counter[str] = Counter()
    for each in passages:
        seconds[each.speaker or ""] += round(1000 * (each.end - each.start))
    return {speaker: pitches.get(speaker) for speaker, _ in seconds.most_common()}
