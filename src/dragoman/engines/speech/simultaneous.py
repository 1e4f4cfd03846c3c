"""A segmenter that cuts live speech into sentences, by listening to it.

A *draft pass* hears the last few seconds, to show words early and to notice a sentence's end. A *whole pass*
hears all that is open, with care, and its words are the final ones. One is made at a pause, when a draft has
heard an end, and when a sentence has grown too long.

Each segment's sound goes on with what was `heard` in it, so nothing is recognised again.
"""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from dragoman.audio.decoding.recording import RATE
from dragoman.audio.stretch import Stretch
from dragoman.engines.drafts import words_in
from dragoman.engines.speech import clauses
from dragoman.engines.speech.clauses import Suspicion
from dragoman.engines.speech.cutter import FRAME, Cutter
from dragoman.engines.speech.follower import Follower
from dragoman.engines.speech.passes import Hear, Pass, PassOutcome, carrying
from dragoman.engines.speech.vad import DRAFT_EVERY, PAUSE_BEGINS, Pacing, Silero
from dragoman.flow import Audio, Emit, Inbox, Message, Service, Urgency, service
from dragoman.flow.tasks import cancel_all
from dragoman.models.tasks import Word, text_of

# All in seconds. A sentence is carried over a pause that is so much longer than the usual, by its finish.
_HESITATIONS = {"sure": 0.0, "likely": 0.5, "no": 1.0}
# An end can be judged only with this much of the speech that follows it.
_LOOKAHEAD = 0.8
# Drafts come last at the recogniser. If one takes longer than this, it has no time to spare.
_LATE = 0.7
# One who has not paused for so long is hurried. Even without drafts, their ends are looked for so often.
_HURRIED, _CHECK_EVERY = 10.0, 2.4
# A sentence that has grown too long ends at a silence of this length, though `pause` asks for more.
_SHORT_PAUSE = 0.4
_NEVER = 3600.0


def simultaneous(hear: Hear, pause: float, longest: float, pacing: Pacing) -> Service[Audio, Audio]:
    """It takes whole frames at the usual rate, and at the end perhaps a shorter one."""

    @service(takes=Audio, gives=Audio)
    async def segment(inbox: Inbox[Audio], emit: Emit[Audio]) -> None:
        await _Segmenter(hear, pause, longest, pacing, emit).run(inbox)

    return segment


async def give_heard(inbox: Inbox[Audio], emit: Emit[str]) -> None:
    """The service that stands where the recogniser would."""
    async for message in inbox:
        if isinstance(heard := message.known.get("heard"), Exception):
            raise heard
        if heard:
            await emit(heard)


class _Segmenter:
    def __init__(self, hear: Hear, pause: float, longest: float, pacing: Pacing, emit: Emit[Audio]) -> None:
        self._hear, self._pacing, self._emit = hear, pacing, emit
        self._pause, self._longest = pause, longest
        self._sound, self._detector, self._follower = Cutter(_NEVER, _NEVER), Silero(), Follower()
        self._input: Message[Audio] = Message(Audio(b"", RATE))
        self._tasks: set[asyncio.Task[Any]] = set()
        self._draft: Pass | None = None
        self._whole: Pass | None = None
        self._is_whole_told, self._has_room = False, True
        self._suspicion: Suspicion | None = None
        # When the open segment began, when the speaker last paused, and when they last broke off within it.
        self._opened: float | None = None
        self._paused, self._broke = 0.0, -math.inf
        # The times up to which a draft has been begun and has been heard, and a whole pass found no end.
        self._drafting = self._drafted = self._examined = 0.0

    async def run(self, inbox: Inbox[Audio]) -> None:
        try:
            while message := await self._next(inbox):
                self._input, pcm = message, message.content.pcm
                probabilities = self._detector(message.content.samples)
                # Frame by frame, so that no pause is missed, however the sound was sent.
                for at, start in enumerate(range(0, len(pcm), 2 * FRAME)):
                    self._sound.feed(pcm[start : start + 2 * FRAME], probabilities[at : at + 1])
                    await self._decide()
                self._pacing.on_silence(self._sound.silence)
            self._sound.end_here()
            if self._opened is not None:
                await self._close(await self._whole_pass(unfinished=False), everything=True)
        finally:
            await cancel_all(self._tasks)

    async def _next(self, inbox: Inbox[Audio]) -> Message[Audio] | None:
        """More sound. A sender may stall, so passes that end meanwhile are seen to."""

        async def read() -> Message[Audio] | None:
            return await anext(inbox, None)

        if not self._awaited:
            return await read()
        self._keep(reading := asyncio.create_task(read()))
        while not reading.done():
            await asyncio.wait([reading, *self._awaited], return_when=asyncio.FIRST_COMPLETED)
            if not reading.done():
                await self._decide()
        return reading.result()

    @property
    def _awaited(self) -> list[asyncio.Task[Any]]:
        return [each.task for each in (self._draft, None if self._is_whole_told else self._whole) if each]

    @property
    def _is_hurried(self) -> bool:
        return self._sound.seconds - self._paused > _HURRIED

    async def _decide(self) -> None:
        now, silence = self._sound.seconds, self._sound.silence
        self._paused = now if silence >= self._pause else self._paused
        self._broke = now if silence >= clauses.BREAK / 2 else self._broke
        if self._opened is None:
            if silence:
                return
            self._opened = self._drafting = self._drafted = now
            self._broke = -math.inf
        is_too_long = now - self._opened >= self._longest
        if self._draft and self._draft.task.done():
            await self._take_draft(self._draft)
        if self._whole and self._whole.task.done() and not self._is_whole_told:
            await self._tell_whole(self._whole)
        if silence >= self._pause or (is_too_long and silence >= _SHORT_PAUSE):
            whole = await self._whole_pass(unfinished=False)
            if is_too_long or silence >= self._pause + _HESITATIONS[whole.finish]:
                await self._close(whole, everything=True)
            elif whole.end > self._examined:
                await self._close(whole)
        elif is_too_long:
            await self._close(await self._whole_pass(unfinished=True), at_a_clause=True)
        elif self._suspicion and silence < PAUSE_BEGINS:
            await self._confirm(self._suspicion)
        elif not self._pacing.is_behind:
            self._listen_ahead(now, silence)

    def _listen_ahead(self, now: float, silence: float) -> None:
        """Begin a pass that nothing waits for yet. A check is a draft that does not come last."""
        if self._draft and now - self._draft.end > _LATE:
            self._has_room = False
        is_break_unheard = self._drafted < self._broke + _LOOKAHEAD / 2 <= now - _LATE
        if silence >= PAUSE_BEGINS:
            if self._has_room:
                self._begin_whole(unfinished=False)
        elif is_break_unheard or (self._is_hurried and now - self._drafted >= _CHECK_EVERY):
            if not self._draft or self._draft.urgency is Urgency.DRAFT:
                self._begin_draft(Urgency.REQUEST)
        elif not self._draft and now - self._drafting >= DRAFT_EVERY and self._pacing.wants_drafts:
            self._begin_draft(Urgency.DRAFT)

    async def _take_draft(self, draft: Pass) -> None:
        self._draft, self._drafted = None, draft.end
        if draft.urgency is Urgency.DRAFT:
            self._has_room = self._sound.seconds - draft.end <= _LATE
        if draft.language:
            self._follower.hear(draft.words, draft.stops, draft.language, draft.end)
            self._suspicion = self._follower.suspicion(self._examined, hurried=self._is_hurried)
            await self._show(draft)

    async def _confirm(self, suspicion: Suspicion) -> None:
        """A whole pass that was made at a break there may have heard the end already."""
        whole, end = self._whole, suspicion.time
        if whole and suspicion.mark and not whole.unfinished and abs(whole.spoken - end) < clauses.SAME_TIME:
            await self._finished(whole)
            if whole.words and whole.finish != "no":
                rest = [word for word in self._follower.words if word[1] > end]
                await self._emit_closed(whole, [whole.words], whole.spoken, rest)
                return
        await self._close(await self._whole_pass(unfinished=True), suspicion)

    async def _close(
        self,
        whole: Pass,
        suspicion: Suspicion | None = None,
        *,
        everything: bool = False,
        at_a_clause: bool = False,
    ) -> None:
        """Close the sentences that a whole pass has heard other words follow, or else what is asked for."""
        words, language = whole.words, whole.language or "en"
        cuts = clauses.ends(words, whole.stops, language, hurried=self._is_hurried)
        if suspicion and suspicion.mark:
            words, cuts = clauses.with_end(words, cuts, suspicion)
            self._follower.dismiss(suspicion)
        if everything or (at_a_clause and not cuts):
            cuts.append(len(words) if everything else clauses.best_clause_end(words, language))
        self._suspicion, self._examined = None, whole.end - (_LOOKAHEAD if whole.unfinished else 0)
        if cuts:
            closed, rest = [words[first:stop] for first, stop in pairwise([0, *cuts])], words[cuts[-1] :]
            await self._emit_closed(whole, closed, closed[-1][-1][1] if rest else whole.end, rest)

    async def _emit_closed(
        self, whole: Pass, closed: Sequence[Sequence[Word]], until: float, rest: Sequence[Word]
    ) -> None:
        """A segment for each of the sentences. The sound is theirs `until` a time."""
        held, follower = self._sound.peek(), self._follower
        for words in closed:
            end = until if words is closed[-1] else words[-1][1]
            self._pacing.on_cut(end)
            await self._send(whole.saying(words, final=True), held and held.between(follower.begins, end))
            is_over = words and self._sound.silence >= self._pause + _HESITATIONS["no"]
            # The recogniser imitates what came before: after one missing full stop, it would write no more.
            kept = clauses.with_full_stop(words, whole.language or "en") if is_over else words
            follower.close(kept, whole.language, end)
        self._drop_passes()
        is_all = not rest and until >= self._sound.seconds - self._sound.silence
        self._sound.forget(until if is_all else follower.needed_from)
        self._opened, self._suspicion = None if is_all else until, None
        self._drafted = max(self._drafted, whole.end)
        if whole.language and rest:
            follower.hear(rest, whole.stops, whole.language, whole.end)
            await self._show(whole)

    async def _show(self, latest: Pass) -> None:
        words = self._follower.words[:-1]  # The last may be only half of one.
        if words and self._pacing.wants_drafts:
            stable = latest.language, len(words_in(text_of(self._follower.stable)))
            await self._send(latest.saying(words, final=False, stable=stable))

    async def _tell_whole(self, whole: Pass) -> None:
        """As a settled draft, so that its translation is ready by the time that the pause is confirmed."""
        self._is_whole_told = True
        if whole.words and self._pacing.wants_drafts:
            await self._send(whole.saying(whole.words, final=False, settled=whole.finish != "no"))

    async def _send(self, heard: PassOutcome, sound: Stretch | None = None) -> None:
        final, settled = True, False
        if isinstance(heard, Message):
            heard = replace(heard, meta={**heard.meta, **self._input.meta})
            final, settled = heard.final, heard.known.get("settled", False)
        message = carrying(self._input, sound or Stretch(Audio(b"", RATE), self._follower.begins, ()))
        await self._emit(message, final=final, settled=settled, heard=heard)

    async def _whole_pass(self, *, unfinished: bool) -> Pass:
        return await self._finished(self._begin_whole(unfinished=unfinished))

    async def _finished(self, whole: Pass) -> Pass:
        if not whole.task.done():
            with self._pacing.waiting():
                await asyncio.wait([whole.task])
        return whole

    def _begin_whole(self, *, unfinished: bool) -> Pass:
        """One for the same speech is used again: they would differ only in the silence after it."""
        spoken, whole = self._sound.seconds - self._sound.silence, self._whole
        if not whole or abs(whole.spoken - spoken) > FRAME / RATE / 2 or whole.unfinished > unfinished:
            self._drop_passes()
            self._whole = whole = self._begin(
                self._input.known["urgency"], unfinished=unfinished, rough=False
            )
            self._is_whole_told = unfinished
        return whole

    def _begin_draft(self, urgency: Urgency) -> None:
        if self._draft:
            self._draft.task.cancel()
        self._draft = self._begin(urgency, unfinished=True, rough=True)
        self._drafting = self._draft.end

    def _begin(self, urgency: Urgency, *, unfinished: bool, rough: bool) -> Pass:
        asked, now = None, self._sound.seconds
        if held := self._sound.peek():
            sound, context = self._follower.to_hear(held, unfinished=unfinished, rough=rough)
            if sound.spoken(context.known_seconds):
                asked = carrying(self._input, sound).with_meta(context=context, urgency=urgency)
        begun = Pass(self._hear, asked, now, now - self._sound.silence)
        self._keep(begun.task)
        return begun

    def _keep(self, task: asyncio.Task[Any]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _drop_passes(self) -> None:
        for unwanted in filter(None, (self._draft, self._whole)):
            unwanted.task.cancel()
        self._draft = self._whole = None
