"""Speaking a dub's lines, each in its speaker's voice and, if need be, in fewer words."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from dragoman.audio import pitch
from dragoman.audio.dubbing.casting import CastVoice, cast
from dragoman.audio.dubbing.mixing import tidied
from dragoman.audio.dubbing.timing import BREATH, FASTEST, Delivery, deadlines, overrun, placed
from dragoman.audio.resample import resampled
from dragoman.errors import DragomanError, Problem, explained
from dragoman.flow import Audio, Closed, Graph, Message, Urgency, run
from dragoman.flow.meta import Passage
from dragoman.languages import normalize
from dragoman.models import probes
from dragoman.pipelines.dubbing.lines import DubLine, translated
from dragoman.pipelines.plans import graphs
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.plans.term_tokens import MEMORY
from dragoman.text.protection.checks import weight
from dragoman.timestamps import duration

TOO_LONG = "line_too_long"

_ALTERNATIVES = 4
# A wording with less than this share of a translation's length has probably left something out.
_LEAST_SHARE = 0.7
# Seconds by which a line may run over without a warning.
_UNNOTICED = 0.3
# In Hz, for a voice whose pitch cannot be measured.
_USUAL_PITCH = 160.0


@dataclass(frozen=True, slots=True)
class Take:
    """A line as it is spoken, at its voice's own pace."""

    passage: Passage
    speech: Audio
    warnings: tuple[Problem, ...] = ()


class Dubber:
    """Speaks in one target. `pitches` are all of a recording's speakers', in the order of their choice.

    Without them nothing is spoken, and the lines are only subtitles.
    """

    def __init__(self, plan: Plan, target: str, pitches: Mapping[str, float | None] | None) -> None:
        self._plan, self._target, self._pitches = plan, target, pitches
        self._graph = Graph(*graphs.speaking(plan, target, ()))
        self._cast: dict[str, CastVoice] | None = None
        self._may_reword = True

    async def takes(
        self, lines: Sequence[DubLine], end: float | None, known: Sequence[Take] = ()
    ) -> AsyncIterator[Take]:
        """The last line has until the `end`. One that is among the `known` is not spoken again."""
        speech = {(each.passage.text, each.passage.speaker): each.speech for each in known}
        before: Delivery | None = None
        for line, until in zip(lines, deadlines([each.passage.start for each in lines], end), strict=True):
            passage = line.passage
            if self._pitches is None:
                yield Take(passage, _joined([]))
                continue
            take = Take(passage, speech.get((passage.text, passage.speaker)) or await self._speech(passage))
            place = partial(placed, due=passage.start, until=until, before=before)
            if take.speech.pcm and overrun(first := place(take.speech.seconds), until):
                take = await self._shortened(line, take, (until - BREATH - first.start) * FASTEST)
            before = place(take.speech.seconds) if take.speech.pcm else before
            # A line that is only late is not to blame.
            excess = overrun(place(take.speech.seconds, before=None), until)
            if excess > _UNNOTICED:
                message = f"the line is {excess:.1f} s too long for its time, even sped up; shorten it"
                take = replace(
                    take, warnings=(Problem(TOO_LONG, f"at {duration(passage.start)}: {message}"),)
                )
            yield take

    async def _casting(self) -> dict[str, CastVoice]:
        """Hear the voice once, to learn which voices it has, or else its pitch."""
        if self._cast is None:
            language = normalize(self._target)
            parts = await self._said(f"{probes.sentence(language)} 1, 2, 3, 4, 5.", "")
            voices = parts[0].known.get("voices") if parts else None
            if not voices:
                contour = await self._plan.engines.threads.bulk(lambda: pitch.contour(_joined(parts)))
                voices = [("", pitch.typical(contour) or _USUAL_PITCH)]
            self._cast = cast(self._pitches or {}, voices)
        return self._cast

    async def _shortened(self, line: DubLine, take: Take, seconds: float) -> Take:
        """In the longest wording that should take only so many `seconds`, or else in the shortest."""
        length = weight(take.passage.text)
        others = [
            each for each in await self._wordings(line) if _LEAST_SHARE * length <= weight(each) < length
        ]
        if not others:
            return take
        shortest = min(others, key=weight)
        fitting = [each for each in others if weight(each) / length * take.speech.seconds <= seconds]
        for text in dict.fromkeys([max(fitting, key=weight, default=shortest), shortest]):
            speech = await self._speech(passage := replace(take.passage, text=text))
            if 0 < speech.seconds < take.speech.seconds:
                take = Take(passage, speech)
            if take.speech.seconds <= seconds:
                break
        return take

    async def _wordings(self, line: DubLine) -> list[str]:
        """Other translations, which have the glossary's terms. None may replace what a memory has shaped."""
        if not (self._may_reword and line.original and line.source) or line.source == normalize(self._target):
            return []
        plan = replace(self._plan, alternatives=_ALTERNATIVES)
        try:
            [again] = await translated(plan, line.source, self._target, [line.original])
        except DragomanError:  # There may be no text model, if the recogniser has translated.
            self._may_reword = False
            return []
        made = again.provenance
        if made.match or MEMORY in made.engine.split(" + ") or made.warnings:
            return []
        return [again.text or "", *(each.plain for each in again.alternatives or ())]

    async def _speech(self, passage: Passage) -> Audio:
        voice = (await self._casting()).get(passage.speaker or "", CastVoice("", 1))
        parts = await self._said(passage.text, voice.name)
        return await self._plan.engines.threads.bulk(
            lambda: tidied(pitch.shifted(_joined(parts), voice.shift))
        )

    async def _said(self, text: str, voice: str) -> list[Message[Audio]]:
        parts: list[Message[Audio]] = []

        async def inputs() -> AsyncIterator[Message[str]]:
            meta = {**self._plan.meta(Urgency.BULK), "language": normalize(self._target)}
            yield Message(text, meta).with_meta(wanted_voice=voice)

        async def collect(event: Message[Any] | Closed) -> None:
            if isinstance(event, Message):
                parts.extend([event] if event.final else [])
            elif event.error:
                raise explained(event.error)
            elif event.outcome == "restart":
                parts.clear()

        await run(self._graph, inputs(), collect)
        return parts


def _joined(parts: Sequence[Message[Audio]]) -> Audio:
    rate = parts[0].content.rate if parts else 16_000
    return Audio(b"".join(resampled(part.content, rate).pcm for part in parts), rate)
