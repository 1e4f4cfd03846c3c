"""Whether the two sides of some pairs are in the languages that they are said to be in."""

from collections import Counter
from collections.abc import Sequence

import regex

from dragoman import languages
from dragoman.errors import LanguageError
from dragoman.text.corpus.flaws import is_copy
from dragoman.text.corpus.pairs import SentencePair
from dragoman.text.detect import Detection, detect
from dragoman.text.protection.checks import weight
from dragoman.text.scripts import UNSPACED

# A side is judged by some passages, each made of several texts, since one short string tells little.
_PASSAGES, _TEXTS_IN_PASSAGE, _LEAST_PASSAGES = 60, 5, 3
_MOSTLY = 0.75
# How confident a verdict must be, on a passage and on one text.
_PROBABLE, _SURE = 0.8, 0.95
# One text is judged only if it has so much prose, by `weight`.
_LEAST_PROSE = 30
# A text needs no detection if this share of its words are among the commonest of its side.
_COMMON_WORDS, _FAMILIAR = 200, 0.4
# The identifiers are trusted on these. They take Faroese for Icelandic, and many a rare language likewise.
_WELL_KNOWN = frozenset(
    regex.findall(
        r"\w+",
        "af am ar az bg bn bs ca cs cy da de el en es et eu fa fi fr gu he hi hr hu hy id is it ja ka kn "
        "ko lo lt lv mk ml mr ms nl nn no pa pl pt ro ru sk sl sq sr sv ta te th tl tr uk ur vi zh",
    )
)
# They take these for each other.
_RELATIVES = ({"bs", "hr", "sr", "sl"}, {"id", "ms"}, {"da", "nn", "no"}, {"zh", "yue"}, {"en", "sco"})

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
        are_swapped = _are_alike(self._sources.likeliest, target) and _are_alike(
            self._targets.likeliest, source
        )
        if are_swapped and (self._sources.is_wrong or self._targets.is_wrong):
            raise LanguageError(
                f"the sources are in {languages.name(target)} and the translations in "
                f"{languages.name(source)}; swap --from and --to, or the order of the files or columns"
            )
        if self._sources.is_wrong:
            raise _refusal("sources", self._sources.likeliest, source, "--from")
        if self._targets.is_wrong:
            raise _refusal("translations", self._targets.likeliest, target, "--to")

    def is_foreign(self, pair: SentencePair) -> bool:
        return self._sources.is_foreign(pair.source, pair.target) or self._targets.is_foreign(
            pair.target, pair.source
        )


def _refusal(side: str, found: str, said: str, flag: str) -> LanguageError:
    return LanguageError(
        f"the {side} are in {languages.name(found)} ({found}), not {languages.name(said)}; "
        f"correct {flag}, or give other data"
    )


class _Side:
    """A sample of one side, with its `likeliest` language. It `is_wrong` if that is surely not its own."""

    def __init__(self, texts: Sequence[str], language: str) -> None:
        self._language = language
        votes: Counter[str] = Counter()
        against: Counter[str] = Counter()
        words: Counter[str] = Counter()
        for start in range(0, len(texts), _TEXTS_IN_PASSAGE):
            passage = " ".join(text[:300] for text in texts[start : start + _TEXTS_IN_PASSAGE])
            if found := detect(" ".join(_WORD.findall(passage))):
                votes[found.language] += 1
                if self._excludes(found, _PROBABLE):
                    against[found.language] += 1
                else:
                    words.update(_PIECE.findall(passage.lower()))
        self._common = {word for word, count in words.most_common(_COMMON_WORDS) if count > 1}
        self.likeliest = max(votes, key=votes.__getitem__, default=language)
        self.is_wrong = votes.total() >= _LEAST_PASSAGES and against[self.likeliest] > _MOSTLY * votes.total()

    def is_foreign(self, text: str, counterpart: str) -> bool:
        """Whether a text is surely in another language. Words that its `counterpart` has too do not count."""
        pieces = _PIECE.findall(text.lower())
        if sum(map(self._common.__contains__, pieces)) >= _FAMILIAR * len(pieces):
            return False
        shared = set(_PIECE.findall(counterpart.lower()))
        prose = " ".join(word for word in _WORD.findall(text) if word.lower() not in shared)
        found = detect(prose) if weight(prose) >= _LEAST_PROSE else None
        return found is not None and self._excludes(found, _SURE)

    def _excludes(self, found: Detection, least_confidence: float) -> bool:
        """Whether a text with this verdict cannot be in this side's language."""
        if found.confidence < least_confidence or _are_alike(found.language, self._language):
            return False
        # A rare language is hardly ever taken for English, which is what mostly stands in its place.
        return languages.base(self._language) in _WELL_KNOWN or found.language == "en"


def _are_alike(one: str, other: str) -> bool:
    both = {languages.base(one), languages.base(other)}
    return len(both) == 1 or any(both <= group for group in _RELATIVES)
