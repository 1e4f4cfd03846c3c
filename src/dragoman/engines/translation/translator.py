"""Translation as a service, for any translator: built in, a program, a function or a chat endpoint.

Here each gets the same-language check, the way through English, the cache and text protection. It reads a
message's `language`, or else its `source`, and adds `target`, `engine` and `warnings`. Recognised speech also
carries timed `passages`, which are translated one for one so that subtitles keep their times. Where a
pipeline wants `Details`, they go with the text. Through English, the alternatives are the last leg's.
"""

from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any, Protocol, TypeVar

from dragoman.engines.cache import CacheKey, LegOutput
from dragoman.engines.drafts import stable_words, words_in
from dragoman.engines.engines import Engines
from dragoman.engines.passages import retimed, reworded, texts_of, written_in
from dragoman.engines.runtime.threads import Threads
from dragoman.engines.translation.wording import Wording
from dragoman.flow import Emit, Inbox, Message, Service, service, together
from dragoman.flow.meta import custom_meta
from dragoman.languages import base
from dragoman.models.routes import PIVOT
from dragoman.models.tasks import Sentence
from dragoman.text import chinese
from dragoman.text.details import (
    DETAILS,
    WANTED,
    Details,
    Wanted,
    assembled,
    details_in,
    wanted_in,
)
from dragoman.text.matches import NearMatch
from dragoman.text.protection import protect
from dragoman.text.protection.protect import UNTRANSLATED, Answer, Protected
from dragoman.text.sentences import separator
from dragoman.text.terms import Term, among, missing, opened, said_in

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Leg:
    """A translator for one pair of languages.

    `ask` translates a sentence of a message, and may add metadata to the dictionary that it is given. Legs
    with one `identity` share cached answers, and one with none is always asked. One that `searches` scores
    its answers, and can give the next best. One that `takes_terms` is shown their words, and told what to
    write for them.
    """

    name: str
    identity: Hashable
    source: str | None
    target: str
    ask: Callable[[Message[str], Sentence, dict[str, Any]], Awaitable[Answer]]
    protected: bool = True
    reads: Callable[[str], bool] = lambda _: True
    writes: Callable[[str], bool] = lambda _: True
    searches: bool = False
    takes_terms: bool = False


class Translator(Protocol):
    @property
    def drafts(self) -> bool:
        """Whether it is given a live stream's drafts too."""

    async def route(self, source: str | None, target: str) -> Sequence[Leg]:
        """No leg, one, or two through English. It raises if there is no way."""


def translator_service(translator: Translator, engines: Engines, target: str) -> Service[str, str]:
    wordings = _wordings()

    @service(takes=str, gives=str)
    async def translate(inbox: Inbox[str], emit: Emit[str]) -> None:
        work = _Work(translator, engines, wordings)
        async for message in inbox:
            if (message.final or translator.drafts) and (given := _for_target(message, target)):
                done = await work.translate(given, target)
                ours = {"source": message.known.get("source"), "target": target, "language": target}
                await emit(done.content, **{**done.meta, **ours})

    return translate


def pivot_service(translator: Translator, engines: Engines, targets: Sequence[str]) -> Service[str, str]:
    """Stands before the translators of several targets, and makes the English that more than one needs."""

    wordings = _wordings()

    @service(takes=str, gives=str)
    async def share(inbox: Inbox[str], emit: Emit[str]) -> None:
        work = _Work(translator, engines, wordings)
        async for message in inbox:
            sharers = []
            wanted = message.content and (message.final or translator.drafts)
            if wanted and not message.known.get("via_english"):
                for target in targets:
                    legs = await translator.route(written_in(message), target)
                    if legs and legs[0].target == PIVOT:
                        sharers.append(target)
            if len(sharers) > 1:
                english = await work.translate(message, PIVOT, is_result=PIVOT in sharers)
                await emit(message, english=english, via_english=sharers)
            else:
                await emit(message)

    return share


def _wordings() -> Callable[[int, str], Wording]:
    """A stream's, by segment and target. They outlive a call, which a settled draft may start over."""
    return lru_cache(4)(lambda _segment, _target: Wording())


def _for_target(message: Message[str], target: str) -> Message[str] | None:
    """The text to translate into a target. A draft has none if that is to be English still to be made."""
    if target not in message.known.get("via_english", ()):
        return message
    if english := message.known.get("english"):
        return replace(message, content=english.content, meta={**message.meta, **english.meta})
    return message if message.final else None


@dataclass(slots=True)
class _Work:
    """One segment's translations. They are kept, since a final mostly repeats the draft before it."""

    translator: Translator
    engines: Engines
    wordings: Callable[[int, str], Wording]
    earlier: dict[CacheKey, LegOutput] = field(default_factory=dict)

    async def translate(self, message: Message[str], target: str, *, is_result: bool = True) -> Message[str]:
        if message.content:
            message, wanted = retimed(message), wanted_in(message.meta) or Wanted()
            legs = await self.translator.route(written_in(message), target)
            terms = _guiding_terms(message, target) if len(legs) == 1 and legs[0].takes_terms else {}
            if len(legs) > 1:  # A match is in neither leg's pair of languages.
                message = message.with_meta(near_matches=())
            for leg in legs:
                has_alternatives = is_result and leg is legs[-1] and leg.searches
                message = await self._along(
                    leg, message, wanted if has_alternatives else Wanted(0, wanted.links), terms
                )
        return message

    async def _along(
        self, leg: Leg, message: Message[str], wanted: Wanted, terms: Mapping[str, Term]
    ) -> Message[str]:
        texts, near = texts_of(message), message.known.get("near_matches", ())
        near = near if len(near) == len(texts) else [()] * len(texts)
        calls = [
            _Call(leg, message, self.engines.threads, wanted, tuple(matches), among(terms, text))
            for text, matches in zip(texts, near, strict=True)
        ]
        # A draft's further sentences are about to become a segment of their own.
        wording = self.wordings(message.segment, leg.target) if message.rough and leg.takes_terms else None
        calls[0].wording, calls[0].prefix = wording, wording.prefix if wording else ""
        if len(texts) == 1:
            done = [await self._text(calls[0], texts[0])]
        else:
            done = await together(map(self._text, calls, texts))
        meta, warnings = dict(message.meta), list(message.known.get("warnings", ()))
        for each in done:
            meta |= each.meta
            warnings += each.result.warnings
        if not message.final:
            meta["stable"] = leg.target, len(words_in(calls[0].prefix))
        if WANTED in meta:
            own = assembled([each.result for each in done], separator(leg.target).join)
            meta[DETAILS] = _after(before, own) if (before := details_in(message.meta)) else own
        engines = (*message.known.get("engine", ()), leg.name)
        message = reworded(replace(message, meta=meta), [each.result.text for each in done], leg.target)
        return message.with_meta(
            source=leg.target, language=leg.target, engine=engines, warnings=tuple(warnings)
        )

    async def _text(self, call: "_Call", text: str) -> LegOutput:
        leg, message, wanted = call.leg, call.message, call.wanted
        # A translator may go by the metadata of the operator's own services. A final is bound by no prefix.
        if leg.identity is None or custom_meta(message.meta) or call.prefix:
            return await call.whole(text)
        tenant = message.known.get("tenant", "")
        key = CacheKey(
            tenant,
            leg.identity,
            leg.source,
            leg.target,
            text,
            wanted.alternatives,
            call.matches,
            tuple(call.terms.items()),
        )
        done = self.earlier.get(key) or (self.engines.cache.get(key) if message.final else None)
        if not done or (wanted.links and done.links_dropped):
            done = await call.whole(text)
        self.earlier[key] = done
        if message.final:
            self.engines.cache.put(key, done)
        return done


def _guiding_terms(message: Message[str], target: str) -> dict[str, Term]:
    return {
        token: term
        for _, terms in message.known.get("terms", ())
        for token, term in terms.items()
        if term.forms and base(term.language) == base(target)
    }


def _after(before: Details, own: Details) -> Details:
    """The details of a translation of a translation. It is right only if both are."""
    confidence = own.confidence
    if confidence is not None and before.confidence is not None:
        confidence *= before.confidence
    return Details(
        own.text,
        confidence=confidence,
        links=(*before.links, *own.links) if own.links else (),
        alternatives=tuple(_after(before, each) for each in own.alternatives),
    )


class _Call:
    """A leg at work on one text, in the shape that text protection drives."""

    def __init__(
        self,
        leg: Leg,
        message: Message[str],
        threads: Threads,
        wanted: Wanted,
        matches: tuple[NearMatch, ...],
        terms: Mapping[str, Term],
    ) -> None:
        self.source, self.target = leg.source or PIVOT, leg.target
        self.reads, self.writes = leg.reads, leg.writes
        self.leg, self.message, self.wanted, self.matches = leg, message, wanted, matches
        self.terms, self._open = terms, terms
        self.wording: Wording | None = None
        self.prefix = ""
        self._threads = threads
        self._said: dict[str, Any] = {}
        self._first_asked: str | None = None

    async def whole(self, text: str) -> LegOutput:
        if not self.leg.protected:
            answer = await self.translate(text)
            return LegOutput(Protected(answer.text, confidence=answer.confidence), self._said)
        done = await self._with_terms(text) if self.terms else await protect.translate(text, self)
        if self.leg.searches and UNTRANSLATED in done.warnings:
            done = replace(done, confidence=0.0)  # A model is surest of all when it copies.
        elif self.leg.searches and self._first_asked is None:
            done = replace(done, confidence=1.0)  # It has nothing but addresses, terms and the like.
        if done.alternatives:
            done = replace(done, alternatives=done.alternatives[: self.wanted.alternatives])
        if dropping := bool(done.links) and not self.wanted.links:  # They would take most of the cache.
            done = replace(
                done, links=(), alternatives=tuple(Details(each.text) for each in done.alternatives)
            )
        return LegOutput(done, self._said, dropping)

    async def _with_terms(self, text: str) -> Protected:
        """Terms that the translator would not write stay tokens in a second try, and all do in a third."""
        done = await protect.translate(opened(text, self._open), self)
        if lacking := await self.compute(partial(missing, self._open.values(), done.text)):
            is_first = self._open is self.terms
            self._open = {
                token: term for token, term in self._open.items() if is_first and term not in lacking
            }
            return await self._with_terms(text)
        whole = (each for each in done.alternatives if not missing(self._open.values(), each.text))
        return replace(done, alternatives=tuple(whole)) if done.alternatives else done

    def _sentence(self, text: str, masks: Sequence[str]) -> Sentence:
        """A masked term is a mask in the matches too, or the model would write both."""
        every = (each for _, terms in self.message.known.get("terms", ()) for each in terms.items())
        matches = self.matches
        for token, term in every if matches else ():
            if token not in self._open:
                matches = tuple(
                    replace(each, target=each.target.replace(term.translation, token)) for each in matches
                )
        terms = said_in(text, (each for each in self._open.values() if each.wanted))
        return Sentence(text, self.source, self.target, masks=tuple(masks), matches=matches, terms=terms)

    async def compute(self, step: Callable[[], T]) -> T:
        return await self._threads.compute(self.message, step)

    async def translate(self, sentence: str, *, masks: Sequence[str] = (), thorough: bool = False) -> Answer:
        asked = self._sentence(sentence, masks)
        self._first_asked = self._first_asked or sentence
        if is_drafted := sentence == self._first_asked:  # Protection also asks for its parts.
            asked = replace(asked, prefix=self.prefix)
        if thorough:  # The matches may be why the first answer failed.
            asked = replace(asked, thorough=True, matches=())
        answer = await self.leg.ask(self.message, asked, self._said)
        if self.wording and is_drafted and answer.finished and not (thorough or answer.doubtful):
            self.wording.note(answer.text, stable_words(self.message.meta) / len(words_in(sentence)))
        return self._in_script(answer)

    async def candidates(self, sentence: str, *, masks: Sequence[str] = ()) -> Sequence[Answer]:
        if not (count := self.wanted.alternatives):
            return ()
        asked = replace(self._sentence(sentence, masks), alternatives=count)
        best = await self.leg.ask(self.message, asked, self._said)
        return list(map(self._in_script, (best, *best.alternatives)))

    def _in_script(self, answer: Answer) -> Answer:
        if self.target in chinese.SCRIPTS:
            return replace(answer, text=chinese.in_script(answer.text, self.target))
        return answer
