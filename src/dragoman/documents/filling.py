"""Filling the lines of a paragraph that is written in a markup language."""

import re

# Stands for a space at which a line may be wrapped.
SOFT = "\0"


def breakable(text: str) -> str:
    """The text with `SOFT` for each space before a letter. A line that starts with one opens no block."""
    return re.sub(r" (?=[^\W\d_])", SOFT, text)


def filled(text: str, width: int) -> str:
    """The text with a space or a line end for each `SOFT`. A `width` of 0 wraps nothing."""
    first, *words = text.split(SOFT)
    parts, column = [first], len(first.rpartition("\n")[2])
    for word in words:
        full = width and column + 1 + len(word.partition("\n")[0]) > width
        parts += ["\n" if full else " ", word]
        column = len(word.rpartition("\n")[2]) + (0 if full or "\n" in word else column + 1)
    return "".join(parts)
