"""The stable beginning of a draft: the words that later drafts keep, so that captions do not flicker."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

import regex

from dragoman.languages import base

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"\s*(?:[{_UNSPACED}][\p{{M}}\p{{P}}]*|[^\s{_UNSPACED}]+)")


def words_in(text: str) -> list[str]:
    """Each has the space before it. In a script without spaces, each letter counts as one."""
    return _WORD.findall(text)


def agreed(one: Sequence[str], other: Sequence[str]) -> int:
    """How many words both begin with."""
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))


def stable_words(meta: Mapping[str, Any]) -> int:
    """A service that puts a draft into another language leaves a count that was for its source."""
    language, count = meta.get("stable", ("", 0))
    return int(count) if count and base(language) == base(meta.get("language") or "") else 0


class Steadiness:
    """What one reader has been told is stable, of the segment that is being drafted."""

    def __init__(self) -> None:
        self._segment, self._stable = -1, ""

    def stable(self, segment: int, text: str, meta: Mapping[str, Any]) -> str | None:
        """A draft's stable beginning. None if it would take back earlier ones, and so is not to be shown."""
        if segment != self._segment:
            self._segment, self._stable = segment, ""
        if not text.startswith(self._stable):
            return None
        self._stable = max(self._stable, "".join(words_in(text)[: stable_words(meta)]), key=len)
        return self._stable
