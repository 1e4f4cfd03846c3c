"""The guides that steer our decoder."""

import re
import string
from collections.abc import Mapping, Sequence
from functools import lru_cache

from dragoman.models.backends.vocabulary import END, Tokens
from dragoman.models.decoder.beam import FORBIDDEN, FORCED

# What a missing mask's letters gain, in log probability. With more, masks come before their places.
_PULL = 2.0


class Prefix:
    """The translation begins with these tokens."""

    steady = None

    def __init__(self, tokens: Sequence[int]) -> None:
        self.tokens = tokens

    def bonuses(self, written: Sequence[int]) -> Mapping[int, float]:
        return {self.tokens[len(written)]: FORCED} if len(written) < len(self.tokens) else {}


class Banned:
    """The translation has none of these tokens."""

    tokens, steady = (), None

    def __init__(self, banned: Sequence[int]) -> None:
        self._bonuses = dict.fromkeys(banned, FORBIDDEN)

    def bonuses(self, written: Sequence[int]) -> Mapping[int, float]:
        return self._bonuses


class Masks:
    """The translation has each of these masks, which are the same letters with a number each.

    It cannot end without them, their letters are favoured until then, and the number that follows must be a
    missing one. This needs a beam: a greedy search would take the favour too early, and skip words. So unless
    it `insists`, it only sees to the numbers.
    """

    steady = None

    def __init__(
        self, masks: Sequence[str], source: str, vocabulary: Tokens, *, insists: bool = True
    ) -> None:
        self._masks, self._vocabulary, self._insists = masks, vocabulary, insists
        self._letters = letters = style_of(masks)
        # A word of the source may begin as a mask does, and must be let through.
        self._is_ambiguous = bool(re.search(rf"{letters}(?!\d)", source))
        self._firsts = vocabulary.matching(f" ?(?:{letters}|{letters[0]})")
        self._spelling = _by_number(vocabulary)
        self.tokens = [*self._firsts, *vocabulary.matching(letters[1:]), *self._numbering(masks)]

    def bonuses(self, written: Sequence[int]) -> Mapping[int, float]:
        if not self._insists and not (
            written and self._vocabulary.spellings[written[-1]].endswith(self._letters[-1])
        ):
            return {}
        text = "".join(self._vocabulary.texts(written))
        if not (missing := lost(self._masks, text)):
            return {}
        bonuses = {self._vocabulary.numbers[END]: FORBIDDEN}
        if text.endswith(self._letters) and not self._is_ambiguous:
            return bonuses | dict.fromkeys(self._numbering(missing), FORCED)
        return bonuses | dict.fromkeys(self._firsts, _PULL) if self._insists else {}

    def _numbering(self, masks: Sequence[str]) -> list[int]:
        """The tokens that spell one of their numbers or its beginning, perhaps with punctuation after it."""
        numbers = [mask.removeprefix(self._letters) for mask in masks]
        beginnings = {number[:length] for number in numbers for length in (1, 2)}
        bare = (token for text in beginnings for token in self._spelling.get(text, ()))
        return [*bare, *(token for text in numbers for token in self._spelling.get(f"{text}.", ()))]


@lru_cache(maxsize=16)
def _by_number(vocabulary: Tokens) -> dict[str, list[int]]:
    """The tokens of each short number. Those with punctuation after it are under the number and a dot."""
    tokens: dict[str, list[int]] = {}
    for token, text in vocabulary.matching(r"\d{1,3}[^\w\s]*").items():
        tokens.setdefault(re.sub(r"\D+$", ".", text), []).append(token)
    return tokens


def style_of(masks: Sequence[str]) -> str:
    """The letters that a sentence's masks begin with."""
    return masks[0].rstrip(string.digits)


def lost(masks: Sequence[str], text: str) -> list[str]:
    found = set(re.findall(rf"{style_of(masks)}\d+", text.upper())) if masks else set()
    return [mask for mask in masks if mask not in found]
