"""Recorded talks, and how a live stream's events are scored against them.

DIR/talks/NAME.flac is a talk. NAME.jsonl has its sentences, with `start`, `end`, `en` and `de`.
"""

import json
import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, groupby, islice, zip_longest
from pathlib import Path

import corpus
import numpy as np
from rapidfuzz.distance import Levenshtein

from dragoman import Audio
from dragoman.audio.decoding.recording import RATE
from dragoman.pipelines.results import Event

# When each event came, in seconds from the first sound.
Told = Sequence[tuple[float, Event]]

# Sound is judged in hundredths of a second. It is quiet at 30 dB below the loud ones.
_TICK, _QUIET, _SHORTENED = RATE // 100, 1 / 1000, 10
# The sound of a sentence begins so many seconds before its time.
_EARLY = 0.05
_ENDS_CLAUSE = re.compile(r"[,.:;?!]\W*$")
_BEGINS_CLAUSE = {"and", "but", "or", "so", "which", "where", "because"}


@dataclass(frozen=True)
class Said:
    start: float
    end: float
    en: str
    de: str


@dataclass(frozen=True, eq=False)
class Lecture:
    name: str
    audio: Audio
    sentences: Sequence[Said]

    def text(self, language: str) -> str:
        return " ".join(getattr(each, language) for each in self.sentences)

    def without_pauses(self) -> "Lecture":
        """Each pause is cut to 0.1 s, whether it is between two sentences or quiet within one."""
        ticks = self.audio.samples[: len(self.audio.samples) // _TICK * _TICK].reshape(-1, _TICK)
        power = np.square(ticks).mean(axis=1)
        spoken = np.zeros(len(ticks), bool)
        for each in self.sentences:
            spoken[round(100 * each.start) : round(100 * each.end)] = True
        kept: list[bool] = []
        for is_speech, run in groupby(spoken & (power > _QUIET * np.percentile(power, 95))):
            cut = 0 if is_speech else max(len(run := list(run)) - _SHORTENED, 0)
            kept += (
                [True] * (_SHORTENED // 2) + [False] * cut + [True] * (_SHORTENED // 2)
                if cut
                else [True for _ in run]
            )
        clock = np.cumsum(kept) / 100
        moved = [
            replace(each, start=clock[int(100 * each.start)], end=clock[int(100 * each.end)])
            for each in self.sentences
        ]
        return Lecture(f"{self.name}, no pauses", Audio.from_samples(ticks[kept].ravel(), RATE), moved)

    def word_ends(self) -> list[float]:
        """A sentence's time is shared out among its words by their letters."""
        return [
            each.start + (each.end - each.start) * word.end() / len(each.en)
            for each in self.sentences
            for word in re.finditer(r"\S+", each.en)
        ]


def lectures(data: Path) -> list[Lecture]:
    """Each ends with its last whole sentence."""
    found = []
    for path in sorted((data / "talks").glob("*.flac")):
        lines = path.with_suffix(".jsonl").read_text(encoding="utf-8").splitlines()
        sentences = [Said(**json.loads(line)) for line in lines]
        pcm = corpus.Clip(path, "en", "", "").pcm()[: 2 * int(RATE * (sentences[-1].end + 0.1))]
        found.append(Lecture(path.stem, Audio(pcm + bytes(2 * RATE // 10), RATE), sentences))
    return found


def excerpt(talks: Sequence[Lecture], place: float, seconds: float, between: float = 1) -> Lecture:
    """Whole sentences, each with the pause after it, from a `place` between 0 and 1, round and round."""
    pieces = [
        (talk, each, following.start if following else each.end + between)
        for talk in talks
        for each, following in zip_longest(talk.sentences, talk.sentences[1:])
    ]
    pcm, sentences = b"", []
    for talk, each, until in islice(cycle(pieces), int(place * len(pieces)), None):
        if (clock := len(pcm) / 2 / RATE) >= seconds:
            break
        first, last = (2 * int(RATE * max(time - _EARLY, 0)) for time in (each.start, until))
        pcm += talk.audio.pcm[first:last].ljust(last - first, b"\0")
        shift = clock - first / 2 / RATE
        sentences.append(replace(each, start=each.start + shift, end=each.end + shift))
    return Lecture("excerpt", Audio(pcm, RATE), sentences)


def finals(told: Told, kind: str) -> list[tuple[float, Event]]:
    return [(time, event) for time, event in told if event.type == kind and event.final and event.text]


def text_of(told: Told, kind: str) -> str:
    return " ".join(event.text for _, event in finals(told, kind))


class Scores:
    """Each word of the reference is matched to a final transcript by the least edits, and so by no clock."""

    def __init__(self, lecture: Lecture, told: Told, kind: str = "translation") -> None:
        self._lecture, self._told = lecture, told
        self._reference = lecture.text("en").split()
        heard = [
            (word, event.segment, place)
            for _, event in finals(told, "transcript")
            for place, word in enumerate(event.text.split())
        ]
        self._matches = [
            heard[place][1:] for place in _matched(self._reference, [word for word, *_ in heard])
        ]
        self._arrivals = {event.segment: time for time, event in finals(told, kind)}

    def word_delays(self) -> list[float]:
        """From each word's end to its final translation."""
        timed = zip(self._matches, self._lecture.word_ends(), strict=True)
        return [self._arrivals.get(segment, float("inf")) - end for (segment, _), end in timed]

    def sentence_delays(self) -> list[float]:
        """The same, for each sentence's last word."""
        delays = self.word_delays()
        return [
            delays[count - 1]
            for count in np.cumsum([len(each.en.split()) for each in self._lecture.sentences])
        ]

    def caption_delays(self) -> list[float]:
        """From each word's end until a transcript, draft or final, is first long enough to have it."""
        shown: dict[tuple[int, int], float] = {}
        for time, event in self._told:
            if event.type == "transcript":
                for place in range(len(event.text.split())):
                    shown.setdefault((event.segment, place), time)
        timed = zip(self._matches, self._lecture.word_ends(), strict=True)
        return [shown[match] - end for match, end in timed]

    def cuts_in_clauses(self) -> list[bool]:
        """For each cut, whether the reference has neither a mark before it nor a conjunction after it."""
        words, segments = self._reference, [segment for segment, _ in self._matches]
        places = [bisect_left(segments, event.segment) for _, event in finals(self._told, "transcript")[1:]]
        return [
            not (_ENDS_CLAUSE.search(words[place - 1]) or words[place] in _BEGINS_CLAUSE)
            for place in places
            if place < len(words)
        ]


def erased(told: Told, kind: str, *, final: bool) -> int:
    """The words that finals or drafts took back: all from a first change on (Arivazhagan, 2020)."""
    count, shown = 0, {}
    for _, event in told:
        if event.type == kind:
            before = " ".join(shown.values()).split()
            shown[event.segment] = event.text
            after = " ".join(shown.values()).split()
            same = next((at for at, word in enumerate(before) if after[at : at + 1] != [word]), len(before))
            count += len(before) - same if event.final == final else 0
    return count


def _matched(reference: Sequence[str], heard: Sequence[str]) -> list[int]:
    """For each word of the reference, the place of the heard word that holds its last letter."""
    own, other = (" ".join(re.sub(r"\W", "", word.lower()) for word in words) for words in (reference, heard))
    places = [0] * len(own)
    for edit in Levenshtein.opcodes(own, other):
        for at in range(edit.src_start, edit.src_end):
            places[at] = min(edit.dest_start + at - edit.src_start, edit.dest_end - 1)
    ends = np.cumsum([len(word) + 1 for word in own.split(" ")]) - 2
    return [other.count(" ", 0, max(places[end], 0)) for end in ends]
