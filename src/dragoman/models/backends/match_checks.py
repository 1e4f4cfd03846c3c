"""Finding the words that a near match has put into a translation wrongly.

A match overrules the model where translators prefer another word, and that is wanted. It also overrules it
where its own source says something else: "new" for "old". The model can tell these apart.
"""

from collections.abc import Sequence
from typing import NamedTuple

from dragoman.models.backends.vocabulary import Tokens
from dragoman.models.decoder.beam import Hypothesis
from dragoman.text.matches import NearMatch, place_of_difference, repeated, words

# Log probabilities: that of a token which the model would not have written, and worse ones.
_OVERRULED, _UNLIKELY, _FAR_OFF, _VERY_UNLIKELY = -1.5, -2.5, -4.0, -9.0
# A difference between two of them, and a distance as a part of the sentence.
_FAR_LIKELIER, _NEAR = 2.5, 0.3
# Words that begin with so many of the same letters are one word.
_STEM = 5


class CrossCheck(NamedTuple):
    """A question to the model about a `hypothesis`: to translate a `source`, as the `forced` tokens if any.

    First the hypothesis is scored with the match's source as its original. A word that is the translators'
    choice is as unlikely there, and one that is far likelier is stale. That misses a word in a place where
    the model wants none. So then the words that only the match's source has are translated by themselves.
    """

    hypothesis: Hypothesis
    source: str
    forced: Sequence[int]
    unproven: dict[int, str]
    gone: Sequence[str]

    def suspects(self, answer: Hypothesis, vocabulary: Tokens) -> list[int]:
        tokens, scores = self.hypothesis.tokens, self.hypothesis.scores
        if self.forced:
            scored = zip(tokens, scores, answer.scores, strict=False)
            return [token for token, own, other in scored if own < _OVERRULED and other - own > _FAR_LIKELIER]
        stems = {word[:_STEM] for word in words(vocabulary.text(answer.tokens)) if len(word) > 3}
        return [tokens[place] for place, word in self.unproven.items() if word[:_STEM] in stems]

    def following(self) -> "CrossCheck | None":
        is_open = any(
            word and self.hypothesis.scores[place] < _FAR_OFF for place, word in self.unproven.items()
        )
        return (
            self._replace(source=", ".join(self.gone), forced=())
            if self.forced and self.gone and is_open
            else None
        )


def to_check(
    text: str, hypothesis: Hypothesis, matches: Sequence[NearMatch], vocabulary: Tokens
) -> CrossCheck | None:
    """A check, if a match has overruled the model with a word that nothing vouches for, or with its end."""
    texts, asked = vocabulary.texts(hypothesis.tokens), set(words(text))
    overruled = {
        place: _word_at(texts, place) for place, score in enumerate(hypothesis.scores) if score < _OVERRULED
    }
    ending = [place for place in overruled if not any(map(str.isalnum, "".join(texts[place:])))]
    for match in matches if overruled else ():
        source = dict.fromkeys(words(match.source))
        gone = [word for word in source if word not in asked]
        unproven = {place: word for place, word in overruled.items() if gone and word in match.unproven}
        places = [*unproven, *(ending if match is matches[0] and not asked.issubset(source) else ())]
        if places:
            return CrossCheck(hypothesis, match.source, hypothesis.tokens[: max(places) + 1], unproven, gone)
    return None


def in_repetition(
    text: str, hypothesis: Hypothesis, translation: str, matches: Sequence[NearMatch]
) -> list[int]:
    """If a translation only repeats a match, the tokens that may be wrong. That needs no check.

    They are what the model itself finds unlikely near the difference, or very unlikely anywhere.
    """
    if not (match := repeated(text, translation, matches)):
        return []
    place, length = place_of_difference(text, match), len(hypothesis.tokens)
    scored = list(zip(hypothesis.tokens, hypothesis.scores, strict=True))
    found = [
        token
        for index, (token, score) in enumerate(scored)
        if score < (_UNLIKELY if abs(index / length - place) < _NEAR else _VERY_UNLIKELY)
    ]
    return found or [token for token, _ in sorted(scored, key=lambda each: each[1])[:1]]


def _word_at(texts: Sequence[str], place: int) -> str:
    before = "".join(texts[: place + 1]).rpartition(" ")[2]
    whole = words(before + "".join(texts[place + 1 :]).partition(" ")[0])
    return whole[max(len(words(before)) - 1, 0)] if whole else ""
