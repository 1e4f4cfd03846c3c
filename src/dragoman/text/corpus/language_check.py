"""Whether the two sides of some pairs are in the languages that they are said to be in."""

from collections import Counter
from collections.abc import Sequence

import regex

from dragoman import languages
from dragoman.errors import LanguageError
from dragoman.text.corpus.flaws import is_copy
from dragoman.text.corpus.pairs import SentencePair
from dragoman.text.detect import detect
from dragoman.text.protection.checks import weight
from dragoman.text.scripts import UNSPACED

# A side is judged by some passages, each made of several texts, since one short string tells little.
_PASSAGES, _TEXTS_IN_PASSAGE, _LEAST_PASSAGES = 60, 5, 3
_MOSTLY = 0.6
# One text is judged only if it has so much prose, by `weight`, and the verdict is so sure.
_LEAST_PROSE, _SURE = 30, 0.95
# A text needs no detection if this share of its words are among the commonest of its side.
_COMMON_WORDS, _FAMILIAR = 200, 0.4
# The identifiers take these for each other.
_RELATIVES = (
    *({"bs", "hr", "sr", "sl", "cnr"}, {"id", "ms"}, {"da", "nn", "no"}, {"zh", "yue"}),
    *({"hi", "mai", "bho"}, {"es", "gl", "ast"}, {"ca", "oc"}),
)

# A word in capitals, or with signs in it, is more likely code or a name than prose.
_WORD = regex.compile(rf"[{UNSPACED}]+|(?<![\w%$/=.\\-])\p{{L}}[\p{{Ll}}\p{{Lo}}\p{{M}}'’]*+(?![\w/=]|\.\w)")
_PIECE = regex.compile(rf"[{UNSPACED}]|[\p{{L}}\p{{M}}]+")


class LanguageCheck:
    """Raises a `LanguageError` if a whole side is in another language, and then judges single pairs."""

    def __init__(self, pairs: Sequence[SentencePair], source: str, target: str) -> None:
        step = max(len(pairs) // (_PASSAGES * _TEXTS_IN_PASSAGE), 1)
        sample = [pair for pair in pairs[::step] if all(pair) and not is_copy(pair)]
        self._sources = _Side([pair.source for pair in sample], source)
        self._targets = _Side([pair.target for pair in sample], target)
        first, second = self._sources.other_language, self._targets.other_language
        if first and second and _are_alike(first, target) and _are_alike(second, source):
            raise LanguageError(
                f"the sources are in {languages.name(target)} and the translations in "
                f"{languages.name(source)}; swap --from and --to, or the order of the files or columns"
            )
        for found, said, side, flag in (
            (first, source, "sources", "--from"),
            (second, target, "translations", "--to"),
        ):
            if found:
                raise LanguageError(
                    f"the {side} are in {languages.name(found)} ({found}), not {languages.name(said)}; "
                    f"correct {flag}, or give other data"
                )

    def is_foreign(self, pair: SentencePair) -> bool:
        return self._sources.is_foreign(pair.source, pair.target) or self._targets.is_foreign(
            pair.target, pair.source
        )


class _Side:
    """A sample of one side. It has an `other_language` if it is mostly in that, and hardly in its own."""

    def __init__(self, texts: Sequence[str], language: str) -> None:
        self._language = language
        votes: Counter[str] = Counter()
        words: Counter[str] = Counter()
        for start in range(0, len(texts), _TEXTS_IN_PASSAGE):
            passage = " ".join(text[:300] for text in texts[start : start + _TEXTS_IN_PASSAGE])
            if found := detect(" ".join(_WORD.findall(passage))):
                is_own = _are_alike(found.language, language)
                votes[language if is_own else found.language] += 1
                words.update(_PIECE.findall(passage.lower()) if is_own else ())
        self._common = {word for word, count in words.most_common(_COMMON_WORDS) if count > 1}
        self._is_recognised = votes[language] > 0
        self.other_language: str | None = None
        if votes.total() >= _LEAST_PASSAGES:
            [(commonest, count)] = votes.most_common(1)
            if commonest != language and count > _MOSTLY * votes.total():
                self.other_language = commonest

    def is_foreign(self, text: str, counterpart: str) -> bool:
        """Whether a text is surely in another language. Words that its `counterpart` has too do not count."""
        pieces = _PIECE.findall(text.lower())
        if not self._is_recognised or sum(map(self._common.__contains__, pieces)) >= _FAMILIAR * len(pieces):
            return False
        shared = set(_PIECE.findall(counterpart.lower()))
        prose = " ".join(word for word in _WORD.findall(text) if word.lower() not in shared)
        if weight(prose) < _LEAST_PROSE or not (found := detect(prose)):
            return False
        return found.confidence >= _SURE and not _are_alike(found.language, self._language)


def _are_alike(one: str, other: str) -> bool:
    both = {languages.base(one), languages.base(other)}
    return len(both) == 1 or any(both <= group for group in _RELATIVES)
