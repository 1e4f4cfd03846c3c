"""A pass: the recogniser at work on what a live speaker has said so far."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from functools import cached_property
from typing import Any

from dragoman.audio.stretch import Stretch
from dragoman.engines.drafts import words_in
from dragoman.engines.speech import clauses
from dragoman.flow import Audio, Message
from dragoman.models.tasks import Stop, Word, text_of

Hear = Callable[[Message[Audio]], Coroutine[Any, Any, Message[str] | None]]
PassOutcome = Message[str] | Exception | None

# Nobody says a word in so few seconds.
_NO_TIME = 0.05


class Pass:
    """It hears the stream up to `end`, where speech lasts until `spoken`. Ask for results once it is done."""

    def __init__(self, hear: Hear, sound: Message[Audio] | None, end: float, spoken: float) -> None:
        self.end, self.spoken = end, spoken
        self.unfinished = bool(sound and sound.known["context"].unfinished)
        self._is_rough = bool(sound and sound.known["context"].rough)
        self.urgency = sound.known["urgency"] if sound else None
        self.task = asyncio.create_task(_outcome(hear, sound))

    @property
    def language(self) -> str | None:
        return self._heard.known["source"] if self._heard and self.words else None

    @cached_property
    def words(self) -> list[Word]:
        """A whole pass follows words that are final, so it is too late for a mark of theirs."""
        passages = self._heard.known["passages"] if self._heard else ()
        words = _without_echo(_whole_words([word for passage in passages for word in passage.words]))
        return words[1:] if clauses.leading_mark(words) and not self._is_rough else words

    @property
    def stops(self) -> Sequence[Stop]:
        return self._heard.known.get("stops", ()) if self._heard else ()

    @cached_property
    def finish(self) -> clauses.Finish:
        return clauses.finish(self.words, self.stops, self.language) if self.language else "sure"

    def saying(self, words: Sequence[Word], *, final: bool, **more: Any) -> PassOutcome:
        """Its transcript, with these words in place of its own. Without any, whatever it came to."""
        if not (self._heard and self.language and words):
            return self.task.result()
        passages = clauses.sentences_of(words, self.language)
        meta = {key: value for key, value in self._heard.meta.items() if key not in ("context", "stops")}
        timed = {"passages": passages, "start": passages[0].start, "end": passages[-1].end}
        return Message(text_of(words).strip(), meta | timed | more, final)

    @property
    def _heard(self) -> Message[str] | None:
        return outcome if isinstance(outcome := self.task.result(), Message) else None


def carrying(message: Message[Audio], sound: Stretch) -> Message[Audio]:
    """A message with the same metadata, and this sound."""
    end = sound.start + sound.audio.seconds
    return Message(sound.audio, message.meta).with_meta(start=sound.start, end=end, speech=sound.speech)


async def _outcome(hear: Hear, sound: Message[Audio] | None) -> PassOutcome:
    try:
        return await hear(sound) if sound else None
    except Exception as error:  # It fails a segment, and not the stream.
        return error


def _is_mark(text: str) -> bool:
    return not (any(map(str.isalnum, text)) or text.startswith(" "))


def _whole_words(pieces: Sequence[Word]) -> list[Word]:
    """A mark's time is that of the pause after it, so it is not added to its word's."""
    words: list[Word] = []
    for start, end, text in pieces:
        if words and _is_mark(text):
            words[-1] = words[-1][0], words[-1][1], words[-1][2] + text
        elif words and len(words_in(words[-1][2] + text)) == 1:
            words[-1] = words[-1][0], end, words[-1][2] + text
        else:
            words.append((start, end, text))
    return words


def _without_echo(words: list[Word]) -> list[Word]:
    """A recogniser may write a short answer twice. The second time then has no sound to be timed by."""
    plain = ["".join(filter(str.isalnum, text.casefold())) for *_, text in words]
    for count in range(len(words) // 2, 0, -1):
        if words[-1][1] - words[-count][0] < _NO_TIME and plain[-count:] == plain[-2 * count : -count]:
            return _without_echo(words[:-count])
    return words
