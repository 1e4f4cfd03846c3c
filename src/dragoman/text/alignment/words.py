"""A text as the words that marks go around."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property

import regex

from dragoman.text.markup import TOKEN
from dragoman.text.scripts import UNSPACED, folded
from dragoman.text.spans import TextRange

_WORD = regex.compile(
    rf"{TOKEN.pattern}|[{UNSPACED}]\p{{M}}*|(?:(?![{UNSPACED}])[\p{{L}}\p{{M}}\p{{N}}]\xad?)+"
)


@dataclass(frozen=True)
class Words:
    """Where no space shows the end of a word, each character is one. So is a kept thing's token."""

    text: str

    @cached_property
    def spans(self) -> list[TextRange]:
        return [word.span() for word in _WORD.finditer(self.text)]

    @cached_property
    def spelt(self) -> list[str]:
        return [folded(self.text[start:end].replace("\xad", "")) for start, end in self.spans]

    def phrase(self, words: range) -> str:
        return self.text[self.spans[words[0]][0] : self.spans[words[-1]][1]]

    def touched(self, start: int, end: int) -> range:
        """The words that a range has any of."""
        first = bisect_right(self.spans, start, key=lambda span: span[1])
        return range(first, max(first, bisect_left(self.spans, end, key=lambda span: span[0])))
