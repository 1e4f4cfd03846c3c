"""A client's own words: its glossaries and memories together. They stand as tokens while a model works."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import regex

from dragoman.errors import TooLarge
from dragoman.languages import normalize
from dragoman.text.lexicons.entry import ANY_TARGET, as_target
from dragoman.text.lexicons.glossary import Glossary
from dragoman.text.lexicons.memory import Memory
from dragoman.text.lexicons.repair import repaired
from dragoman.text.lexicons.senses import Occurrence
from dragoman.text.lexicons.terms import occurrences, term_for
from dragoman.text.matches import NearMatch
from dragoman.text.spans import TextRange
from dragoman.text.terms import Term

# A translation may have so many characters for each of its original's, and so many more.
_GROWTH, _SLACK = 10, 1000

# The near matches that go with a text.
_MOST_MATCHES = 5

_WHOLE = regex.compile(r"(?s)\S(?:.*\S)?")
_LINE = regex.compile(r"\S(?:[^\r\n]*\S)?")


@dataclass(frozen=True, slots=True)
class Recalled:
    """What the memories have for a text: its `translation`, or else some `near` matches.

    `similarity` is that of the best match, if there is any. A translation with under 100 was repaired.
    """

    translation: str | None = None
    similarity: int | None = None
    near: tuple[NearMatch, ...] = ()


@dataclass(frozen=True, slots=True)
class Lexicon:
    """Glossaries and memories, of which the earlier wins. Nothing is looked up into its own language."""

    glossaries: Sequence[Glossary] = ()
    memories: Sequence[Memory] = ()

    @property
    def serves_one_target(self) -> bool:
        """Whether a part of it does not name its languages, and would answer for any."""
        parts: list[Glossary | Memory] = [*self.glossaries, *self.memories]
        return any(ANY_TARGET in part.languages for part in parts)

    def keys_for(self, target: str) -> tuple[str, ...]:
        """The keys that serve a target, the best first. Targets with the same ones get the same answers."""
        parts: list[Glossary | Memory] = [*self.glossaries, *self.memories]
        return tuple(key for key in as_target(target) if any(key in part.languages for part in parts))

    def _translates(self, source: str, target: str) -> bool:
        """Within one language, only entries for the target's own region do, as from `en` into `en-GB`."""
        return source != normalize(target) or (source != target and target in self.keys_for(target))

    def known_context(self, name: str | None) -> str | None:
        """The context that a unit's name stands for, if a memory has it. `a#2` is a segment of `a`."""
        for context in filter(None, (name, (name or "").rpartition("#")[0])):
            if any(memory.has_context(context) for memory in self.memories):
                return context
        return None

    def recall(self, text: str, source: str | None, target: str, context: str | None = None) -> str | None:
        """A memory's translation, within the same whitespace. Another region's is the last resort."""
        if not source or not self._translates(source, target):
            return None
        last_resort = None
        for memory in self.memories:
            found = memory.match(text, source, target, context)
            if found and not found.is_from_elsewhere:
                return _in_place_of(text, found.translation)
            last_resort = last_resort or found
        return _in_place_of(text, last_resort.translation) if last_resort else None

    def look_up(self, text: str, source: str | None, target: str, context: str | None = None) -> Recalled:
        if exact := self.recall(text, source, target, context):
            return Recalled(exact, 100)
        if not source or not self._translates(source, target):
            return Recalled()
        found: dict[str, NearMatch] = {}
        for memory in self.memories:
            for match in memory.near(text.strip(), source, target, _MOST_MATCHES, context):
                if len(match.target) <= _SLACK + _GROWTH * len(text):
                    found.setdefault(match.source, match)
        near = sorted(found.values(), key=lambda match: -match.similarity)[:_MOST_MATCHES]
        if near and (mended := repaired(text, near, target)):
            return Recalled(_in_place_of(text, mended[0]), mended[1].similarity)
        return Recalled(None, near[0].similarity if near else None, tuple(near))

    def terms(self, text: str, source: str | None, target: str) -> list[tuple[int, int, Term]]:
        """The terms in a text, each after its range."""
        found = self._occurrences(text, source, target)
        return [(each.start, each.end, term_for(text, each, str(source), target)) for each in found]

    def _occurrences(self, text: str, source: str | None, target: str) -> list[Occurrence]:
        if not source or not self._translates(source, target) or not self.glossaries:
            return []
        found, characters = [], 0
        for occurrence in occurrences(text, self.glossaries, source, target):
            found.append(occurrence)
            characters += len(occurrence.found.translation)
            check_growth(len(text), characters)
        return found

    def indivisible(self, text: str, source: str, targets: Sequence[str]) -> Iterator[TextRange]:
        """What must stay in one piece when the text is cut into sentences, or it would not be found."""
        segments = [*_WHOLE.finditer(text), *_LINE.finditer(text)] if self.memories else []
        for target in targets:
            yield from (each.span() for each in segments if self.recall(each[0], source, target))
            yield from ((each.start, each.end) for each in self._occurrences(text, source, target))


def check_growth(original: int, translation: int) -> None:
    """Raise if a glossary or a memory would make a text of so many characters into far more."""
    if translation > _SLACK + _GROWTH * original:
        raise TooLarge(
            f"the glossary or memory would make a text over {_GROWTH} times as long; shorten its translations"
        )


def _in_place_of(text: str, translation: str) -> str:
    check_growth(len(text), len(translation))
    return text[: len(text) - len(text.lstrip())] + translation.strip() + text[len(text.rstrip()) :]
