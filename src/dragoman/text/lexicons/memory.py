"""A translation memory's exact and near matches."""

import sys
import threading
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from rapidfuzz import fuzz

from dragoman.text import invisible, regional
from dragoman.text.lexicons import segment
from dragoman.text.lexicons.entry import (
    CONTEXT,
    OTHER_REGION,
    OWN_REGION,
    Entry,
    as_source,
    as_target,
    distance,
    languages_of,
)
from dragoman.text.lexicons.near import WordIndex
from dragoman.text.lexicons.segment import ComparedText
from dragoman.text.matches import NearMatch, negations, words

# In bytes: a text's place in the index, a context's and a form's.
_BOOKKEEPING, _CONTEXT, _FORM = 130, 70, 80
# The form of one paragraph of an entry, which gives way to a whole one.
_PART = 1
# An entry may have a key as well as a context.
_MOST_CONTEXTS = 2
# Of the entries for one text, a look-up sees only so many of the latest.
_MOST_ALIKE = 2000
_SAME_CONTEXT, _NO_CONTEXT, _OTHER_CONTEXT = range(3)
# A near match has at least this similarity. So many entries are compared with a text, if it is not too long.
_LEAST_SIMILAR, _COMPARED, _LONGEST = 50, 30, 2000
# From this similarity on, a match could talk a model into a negation, or out of one.
_MISLEADING = 70
# A word's origin is in this part of a sample of its entries. So many are remembered.
_USUALLY, _SAMPLED, _ORIGINS = 0.7, 8, 20_000
_FREQUENT = 50


class ExactMatch(NamedTuple):
    translation: str
    is_from_elsewhere: bool
    """Whether it is another region's."""


class _Candidate(NamedTuple):
    """An entry with a text's words. The least is the best."""

    context: int
    region: int
    has_other_form: bool
    age: int
    source: str
    translation: str


class Memory:
    """An index of translated texts. An exact match has the same words, whatever its tags and access key.

    Of several entries for a text, one of the same context wins, then one with none. Among those, the
    nearest region wins, then the same tags and key, and then the latest.

    It may be read while entries are added. `size` is about the bytes that it takes.
    """

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        # All by language. They hold only strings and numbers, so the garbage collector does not walk them.
        self._texts: defaultdict[str, dict[int, str]] = defaultdict(dict)
        self._latest: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self._before: defaultdict[str, dict[int, int]] = defaultdict(dict)
        # For a text with tags, escapes or a key: its `ComparedText.form`.
        self._forms: defaultdict[str, dict[int, int]] = defaultdict(dict)
        self._words: defaultdict[str, WordIndex] = defaultdict(WordIndex)
        self._origins: dict[tuple[str, str, str], tuple[int, str | None]] = {}
        # The hashes of each entry's contexts, or 0, and all of those that occur.
        self._contexts, self._known_contexts = array("q"), set[int]()
        self._adding = threading.Lock()
        self.languages = frozenset[str]()
        self.size = self._count = 0
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        texts = {language: entry[language][0] for language in languages_of(entry)}
        contexts = [_hashed(each) for each in entry.get(CONTEXT, ())[:_MOST_CONTEXTS]]
        parts = [segment.parts(text) for text in texts.values()]
        with self._adding:
            if len({len(each) for each in parts}) == 1 and parts[0] != [next(iter(texts.values()))]:
                for row in zip(*parts, strict=True):
                    self._add(dict(zip(texts, row, strict=True)), contexts, is_part=True)
            self._add(texts, contexts)

    def _add(self, texts: Mapping[str, str], contexts: Sequence[int], *, is_part: bool = False) -> None:
        """An entry is whole before a look-up can reach it, and `languages` is never changed in place."""
        number, self._count = self._count, self._count + 1
        self._contexts.extend([*contexts, *[0] * (_MOST_CONTEXTS - len(contexts))])
        self._known_contexts.update(contexts)
        self.size += _CONTEXT * len(contexts)
        for language, text in texts.items():
            self._texts[language][number] = text
        for language, text in texts.items():
            own = segment.read(text)
            if is_part or own.words is not text:
                self._forms[language][number] = _PART if is_part else own.form(codes=False)
                self.size += _FORM
            if (key := _key(own.words)) in (latest := self._latest[language]):
                self._before[language][number] = latest[key]
            latest[key] = number
            self.size += _BOOKKEEPING + sys.getsizeof(text) + (0 if key is text else sys.getsizeof(key))
            if len(text) <= _LONGEST:
                self.size += self._words[language].add(number, own.words)
        if not self.languages.issuperset(texts):
            self.languages = self.languages.union(texts)

    def has_context(self, context: str) -> bool:
        return _hashed(context) in self._known_contexts

    def find(self, text: str, source: str, target: str, context: str | None = None) -> str | None:
        found = self.match(text, source, target, context)
        return found.translation if found else None

    def match(self, text: str, source: str, target: str, context: str | None = None) -> ExactMatch | None:
        """The best entry's translation, with the text's own tags and access key."""
        asked = segment.read(text)
        if not (best := self._best(asked, source, target, context)):
            return None
        if not (translation := segment.fitted(asked, segment.read(best.source), best.translation)):
            return None
        if best.region != OWN_REGION:
            translation = regional.respelt(translation, target)
        return ExactMatch(translation, best.region == OTHER_REGION)

    def _best(self, asked: ComparedText, source: str, target: str, context: str | None) -> _Candidate | None:
        """The best entry with the same words. They are walked from the latest, until none can be better."""
        sources, targets = _source_keys(self.languages, source), _target_keys(self.languages, target)
        wanted = _hashed(context) if context and self.has_context(context) else None
        key, form = _key(asked.words), asked.form(codes=True)
        ideal = _SAME_CONTEXT if wanted else _NO_CONTEXT, targets[0][0] if targets else 0, False
        found = []
        for language in sources:
            forms = self._forms[language]
            for number in islice(self._numbers(language, key), _MOST_ALIKE):
                if held := next((each for each in targets if number in self._texts[each[1]]), None):
                    place = self._context_rank(number, wanted)
                    # In its own context, an entry without the markup is a correction.
                    fitting = (form, 0) if place == _SAME_CONTEXT else (form,)
                    rank = place, held[0], forms.get(number, 0) not in fitting
                    texts = self._texts[language][number], self._texts[held[1]][number]
                    found.append(_Candidate(*rank, -number, *texts))
                    if rank == ideal:
                        break
        return min(found, default=None)

    def _numbers(self, language: str, key: str) -> Iterator[int]:
        number = self._latest[language].get(key)
        while number is not None:
            yield number
            number = self._before[language].get(number)

    def _context_rank(self, number: int, wanted: int | None) -> int:
        own = self._contexts[_MOST_CONTEXTS * number : _MOST_CONTEXTS * (number + 1)]
        if wanted in own:
            return _SAME_CONTEXT
        return _OTHER_CONTEXT if own[0] else _NO_CONTEXT

    def near(
        self, text: str, source: str, target: str, most: int, context: str | None = None
    ) -> list[NearMatch]:
        """The entries whose sources are most like a text, by the share of characters that need no edit."""
        scored: dict[str, tuple[int, str]] = {}
        has_markup = segment.read(text).words != text
        for language in _source_keys(self.languages, source) if len(text) <= _LONGEST else ():
            for number in self._words[language].candidates(text, _COMPARED):
                own = self._texts[language][number]
                if number in self._forms[language]:
                    own = segment.without_codes(own) if has_markup else segment.read(own).words.strip()
                if similarity := int(fuzz.ratio(text, own, score_cutoff=_LEAST_SIMILAR)):
                    scored.setdefault(own, (min(similarity, 99), language))
        found: list[NearMatch] = []
        asked, negated = set(words(text)), negations(text)
        for own, (similarity, language) in sorted(scored.items(), key=lambda each: -each[1][0]):
            if len(found) == most:
                break
            if similarity >= _MISLEADING and negations(own) != negated:
                continue
            # It may have been corrected since.
            if translation := self.find(own, source, target, context):
                gone = set(words(own)) - asked
                origins = {word: self._origin(word, language, target) for word in words(translation)}
                stale = tuple(word for word, origin in origins.items() if origin in gone)
                unproven = tuple(word for word, origin in origins.items() if origin is None)
                found.append(NearMatch(own, translation, similarity, stale, unproven))
        return found

    def _origin(self, word: str, source: str, target: str) -> str | None:
        """The source word that a target word translates, if any: the rarest that most of its entries have.

        It is empty for a word that is frequent and has none, as an article is.
        """
        indexes = (self._words[each] for _, each in _target_keys(self.languages, target))
        numbers = max((each.entries(word) for each in indexes), key=len, default=())
        key = word, source, target
        if (known := self._origins.get(key)) and known[0] == len(numbers):
            return known[1]
        sample, texts = numbers[:: max(len(numbers) // _SAMPLED, 1)], self._texts[source]
        counts = Counter(each for number in sample for each in set(words(texts.get(number, ""))))
        usual = [each for each, count in counts.items() if count > 1 and count >= _USUALLY * len(sample)]
        origin = min(usual, key=lambda each: (len(self._words[source].entries(each)), each), default=None)
        if origin is None and len(numbers) >= _FREQUENT:
            origin = ""
        if len(self._origins) >= _ORIGINS:
            self._origins.clear()
        self._origins[key] = len(numbers), origin
        return origin


@lru_cache(maxsize=1024)
def _source_keys(held: frozenset[str], source: str) -> list[str]:
    return [key for key in as_source(source) if key in held]


@lru_cache(maxsize=1024)
def _target_keys(held: frozenset[str], target: str) -> list[tuple[int, str]]:
    """Each comes after its `distance`, and the nearest is first."""
    targets = [(distance(key, target), key) for key in as_target(target) if key in held]
    return sorted(targets, key=lambda each: each[0])


def _hashed(context: str) -> int:
    return hash(context.strip()) or 1


def _key(text: str) -> str:
    key = " ".join(unicodedata.normalize("NFC", invisible.removed(text)).split())
    return text if key == text else key  # So that it is held only once.
