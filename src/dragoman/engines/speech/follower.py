"""What is known of a live speaker's words, from one pass of the recogniser to the next. Pure logic.

All times are seconds from the start of the stream.
"""

from collections.abc import Sequence
from dataclasses import replace

from dragoman.audio.stretch import Stretch
from dragoman.engines.drafts import agreed
from dragoman.engines.speech import clauses
from dragoman.engines.speech.clauses import Suspicion
from dragoman.flow.meta import Context
from dragoman.models.tasks import Stop, Word, text_of

# A draft hears about so much sound, and any pass at least the second of words that it already knows. Word
# times are inexact, and that is how a word at a cut is neither lost nor heard twice.
_DRAFT_WINDOW, _OVERLAP = 6.6, 1.0
# A word this far behind the speaker has had its context, and is stable though only one pass has heard it.
_OLD = 1.5
# After this much silence, what was said before is no guide to what comes.
_FORGOTTEN = 30.0
_WORDS_KEPT = 80


class Follower:
    """Words are closed, `stable` (drafts keep them, and do not decode them again), or in the `tail`."""

    def __init__(self) -> None:
        self.stable: list[Word] = []
        self.tail: list[Word] = []
        self.language: str | None = None
        """That of the open words."""
        self.begins = 0.0
        """Where the closed words end."""
        self._dismissed = 0.0
        self._stops: Sequence[Stop] = ()
        self._closed: list[Word] = []
        self._closed_in: str | None = None

    @property
    def words(self) -> list[Word]:
        return self.stable + self.tail

    @property
    def needed_from(self) -> float:
        """No pass hears earlier sound than this."""
        return self.begins - _OVERLAP

    def to_hear(self, held: Stretch, *, unfinished: bool, rough: bool) -> tuple[Stretch, Context]:
        """What to give the recogniser for all the open words or, if it may be `rough`, for the tail."""
        if not rough:
            context = Context(self._closed_in, guess=text_of(self.words), unfinished=unfinished)
            return _after(self._closed, self.begins, self.needed_from, held, context)
        language = self.language if self.stable else self._closed_in
        until = self.stable[-1][1] if self.stable else self.begins
        earliest = min(held.start + held.audio.seconds - _DRAFT_WINDOW, until - _OVERLAP)
        context = Context(language, guess=text_of(self.tail), unfinished=unfinished, rough=True)
        return _after(self._closed + self.stable, until, earliest, held, context)

    def hear(self, words: Sequence[Word], stops: Sequence[Stop], language: str, until: float) -> None:
        """Take a pass's words. Its last may be only half of one, or lack its mark."""
        if mark := clauses.leading_mark(words):
            self.stable[-1:] = [(start, end, text + mark) for start, end, text in self.stable[-1:]]
            words = words[1:]
        if words:
            same = agreed([text for *_, text in words], [text for *_, text in self.tail])
            old = sum(end < until - _OLD for _, end, _ in words)
            count = min(max(same, old), len(words) - 1)
            self.stable, self.tail = [*self.stable, *words[:count]], list(words[count:])
            self.language, self._stops = language, stops

    def suspicion(self, examined: float, *, hurried: bool) -> Suspicion | None:
        """A sentence's end that other words have followed. One that was `examined` must be beyond doubt."""
        language = self.language or "en"
        found = list(clauses.suspicions(self.words, len(self.stable), self._stops, language, hurried=hurried))
        sure = (each for each in found if each.mark and each.time > self._dismissed)
        return next(sure, None) or next((each for each in found if each.time > examined), None)

    def dismiss(self, suspicion: Suspicion) -> None:
        """A whole pass has been made for it, and no other will be."""
        self._dismissed = suspicion.time

    def close(self, words: Sequence[Word], language: str | None, until: float) -> None:
        """These words are final, and the open ones were a draft of them."""
        if words and (language != self._closed_in or _is_forgotten(self._closed, words[0][0])):
            self._closed = []
        self._closed = [*self._closed, *words][-_WORDS_KEPT:]
        self._closed_in = self.language = language or self._closed_in
        self.stable, self.tail, self.begins = [], [], until


def _is_forgotten(words: Sequence[Word], time: float) -> bool:
    return not words or words[-1][1] < time - _FORGOTTEN


def _after(
    fixed: Sequence[Word], until: float, earliest: float, held: Stretch, context: Context
) -> tuple[Stretch, Context]:
    """The sound from a word's start at or after `earliest`, where the `fixed` words last `until` a time."""
    if _is_forgotten(fixed, held.start):
        fixed = []
    first = next((at for at, word in enumerate(fixed) if word[0] >= max(earliest, held.start)), len(fixed))
    start = fixed[first][0] if first < len(fixed) else until
    # If it would leave out only silence, it keeps that: the first word's start is the least exact.
    skipped = start - held.start if held.spoken(0, start - held.start) > 0.1 else 0.0
    sound = held.part(skipped, held.audio.seconds)
    return sound, replace(
        context,
        before=text_of(fixed[:first]),
        known=text_of(fixed[first:]),
        known_seconds=max(until - sound.start, 0.0) if first < len(fixed) else 0.0,
    )
