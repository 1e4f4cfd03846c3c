"""Drop caps. Each becomes its first word's first letter, and the lines beside it take over its place."""

from collections.abc import Sequence
from statistics import median

from dragoman.documents.pdf.reading.lines import TextLine
from dragoman.documents.pdf.reading.marks import Glyph

# How much larger than the text it is, at least.
_LARGER = 1.8
_MOST_ON_A_PAGE = 50


def candidates(glyphs: Sequence[Glyph]) -> list[Glyph]:
    """The large capitals that have no neighbour of their size."""
    least = _LARGER * median(glyph.size for glyph in glyphs)
    found = []
    for at, glyph in enumerate(glyphs):
        if glyph.size < least or glyph.is_invisible or glyph.font.is_maths or not glyph.text.isupper():
            continue
        neighbours = (each for each in glyphs[max(at - 1, 0) : at + 2] if each is not glyph)
        if not any(_LARGER * each.size > glyph.size > abs(each.y - glyph.y) for each in neighbours):
            found.append(glyph)
    return found[:_MOST_ON_A_PAGE]


def join(initial: Glyph, lines: Sequence[TextLine]) -> bool:
    """Whether it begins one of these lines, and is now a part of it."""
    beside = [
        line
        for line in lines
        if _LARGER * line.size < initial.size
        and -0.5 * line.size < line.box.left - initial.right < 1.5 * line.size
        and initial.y - 2.5 * line.size < line.baseline < initial.y + 0.75 * initial.size
    ]
    if not beside:
        return False
    first = max(beside, key=lambda line: line.baseline)
    # An index has such letters too, beside entries that begin with their own capitals.
    if not first.text[:1].isalpha() or (first.text[:2].istitle() and not initial.is_spaced):
        return False
    glyph = first.glyphs[0]
    glyph.text = initial.text + " " * initial.is_spaced + glyph.text
    glyph.shown += initial.shown
    for line in beside:
        line.box = line.box._replace(left=initial.x)
    return True
