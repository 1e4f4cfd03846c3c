"""Hard-wrapped paragraphs: telling them from lines that are meant as lines, and wrapping them again.

Joining two lines wrongly moves words from one to the other, so whatever is in doubt is left alone.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import regex

from dragoman.text import spans
from dragoman.text.scripts import UNSPACED, WIDE_MARKS

# Lists of words are narrower than this, and nobody wraps wider.
_WIDTHS = range(28, 121)
# Subtitles and most verse are narrower than this, so it takes more to show that such lines are wrapped.
_NARROW = 55
# A line is full if the next word would take it this near the width. Few wrappers fill every line to the end.
_FULL = 0.85
# The longest lines of two paragraphs that were wrapped alike differ by up to a word.
_RAGGED = 8

_LINE = regex.compile(r"(?m)^([ \t>]*+)([^\n]*)")
_LONE_END = regex.compile(r"(?<=(?P<before>[^\s\p{Sentence_Terminal}]))[ \t]*+\r?\n[ \t]*+(?=(?P<after>\S))")
_CUE = regex.compile(r"(?m)^[\d:]++[.,]\d{3} --> ")
_MARKER = r"(?:[-*+•·–—]|\[[ xX]\]|\(?(?:\d{1,3}|[a-z]|[ivx]{1,4})\)|(?:\d{1,3}\.){1,4}|[a-z]\.)\s"
_ITEM = regex.compile(_MARKER)
# Headings, comments, rules, tables, settings and code.
_NOT_PROSE = regex.compile(
    r"^(?:#|//|```|[\w.-]++ ?=|\W++$)|[|\t\v\f\r\x1c-\x1f\x85\u2028\u2029]|   |(?: \{|\);|\\)$"
)
_WIDE = regex.compile(r"[\p{East_Asian_Width=W}\p{East_Asian_Width=F}]")
_FIRST_WORD = regex.compile(rf"[^\s{UNSPACED}]*")
_CLOSERS = r"[\s\"'”“’»«)\]*_」』）]*"
_STOP = regex.compile(rf"(?r)[\p{{Sentence_Terminal}}…:;：；]{_CLOSERS}")
# A clause of a legal list, or a paragraph that leads up to an address.
_OTHER_END = regex.compile(r"(?r)[,;](?: \p{Ll}{1,4})?|://\S+")
_LOWER_WORD = regex.compile(r"[\"“‘(]?\p{Ll}[\p{L}\p{M}'’-]*+[,.;!?\"”)]*+(?!\S)")
_CASELESS = regex.compile(rf"[\p{{Lo}}{WIDE_MARKS}]")
_TIGHT = regex.compile(rf"[{UNSPACED}{WIDE_MARKS}]{{2}}|\p{{L}}-\p{{L}}")
# Where a line may end, from the best places to any at all. The next must not look like a list or a quotation.
_PLACES = [
    regex.compile(
        rf"(?<=[^\s«]) ++(?![:;!?»%>#]|{_MARKER})|(?<=[\p{{Han}}\p{{Hiragana}}，。、；：！？])(?=\p{{Lo}})"
    ),
    regex.compile(rf"(?<=\S) ++(?=\S)|(?<=[{UNSPACED}{WIDE_MARKS}])(?=\p{{L}})"),
]


@dataclass(frozen=True, slots=True)
class SoftBreak:
    """A line end that only wraps. `text` is that with the spaces and quote marks around it."""

    start: int
    text: str
    glue: str  # What stands for it once the lines are joined.

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def moved(self, distance: int) -> "SoftBreak":
        return SoftBreak(self.start + distance, self.text, self.glue)


@dataclass(frozen=True, slots=True)
class _Line:
    start: int
    prefix: str
    body: str

    @property
    def width(self) -> int:
        return _columns(self.prefix.expandtabs() + self.body)


def breaks(text: str) -> list[SoftBreak]:
    """The line ends inside the hard-wrapped paragraphs of a text."""
    if "\n" not in text or _CUE.search(text):
        return []
    paragraphs = [each for block in _blocks(text) for each in _paragraphs(block)]
    # One paragraph that is plainly wrapped vouches for the others of its width, whose signs may be weaker.
    plain = {width for lines, width in paragraphs if _is_plainly_wrapped(lines, width)}
    known = {near for width in plain for near in range(width - _RAGGED, width + _RAGGED + 1)}
    return [
        _break(text, line, following)
        for lines, width in paragraphs
        if width in known and (_runs_on(lines) or (_ends(lines[-1]) and not _may_be_verse(lines)))
        for line, following in pairwise(lines)
    ]


def breaks_within_sentences(text: str) -> list[SoftBreak]:
    """Every lone line end that follows no full stop, for a text whose sender says that these only wrap."""
    return [
        SoftBreak(found.start(), found[0], "" if _TIGHT.fullmatch(found["before"] + found["after"]) else " ")
        for found in _LONE_END.finditer(text)
    ]


def unwrap(text: str, found: Sequence[SoftBreak]) -> tuple[str, list[SoftBreak]]:
    """The text with these breaks joined, and the breaks with the places that they have in it."""
    moved, lost = [], 0
    for each in found:
        moved.append(each.moved(-lost))
        lost += len(each.text) - len(each.glue)
    return spans.spliced(text, ((each.start, each.end, each.glue) for each in found)), moved


def rewrap(translation: str, original: str, found: Sequence[SoftBreak]) -> str:
    """Put the breaks of an unwrapped `original` into its translation, each about as far along as it was."""
    if translation == original:
        cuts = [(each.start, each.start + len(each.glue)) for each in found]
    else:
        cuts = _cuts(translation, [each.start * len(translation) / len(original) for each in found])
    return spans.spliced(translation, ((*cut, each.text) for cut, each in zip(cuts, found, strict=True)))


def _blocks(text: str) -> Iterator[list[_Line]]:
    """Runs of prose lines with one margin. The first line may have another indent, or a list marker."""
    block: list[_Line] = []
    for match in _LINE.finditer(text):
        line = _Line(match.start(2), match[1], match[2].rstrip())
        prose = line.body and not _NOT_PROSE.search(line.body)
        if block and not (prose and _shares_margin(block, line)):
            yield block
            block = []
        if prose:
            block.append(line)
    if block:
        yield block


def _shares_margin(block: list[_Line], line: _Line) -> bool:
    if _ITEM.match(line.body) or line.prefix.count(">") != block[0].prefix.count(">"):
        return False
    # After a paragraph's end, a line is again a first line.
    return len(block) == 1 or line.prefix == block[-1].prefix or _stops(block[-2]) or _stops(block[-1])


def _paragraphs(block: list[_Line]) -> Iterator[tuple[list[_Line], int]]:
    """Each run of full lines with its last line, and the width that they fill."""
    # An address that is too long for any line says nothing of the width.
    width = max((line.width for line in block if _first_word(line) != line.body), default=0)
    if width not in _WIDTHS:
        return
    first = 0
    for index, line in enumerate(block):
        if index + 1 == len(block) or not _is_full(line, block[index + 1], width):
            lines, first = block[first : index + 1], index + 1
            if len(lines) > 1:
                yield lines, width


def _is_full(line: _Line, following: _Line, width: int) -> bool:
    return line.width + 1 + _columns(_first_word(following)) > _FULL * width


def _is_plainly_wrapped(lines: list[_Line], width: int) -> bool:
    if not (_opens(lines[0]) and _ends(lines[-1]) and _runs_on(lines)):
        return False
    # Verse and captions mostly break at punctuation, and a wrapper wherever the room ends.
    bare_ends = sum(line.body[-1].isalnum() for line in lines[:-1])
    return width >= _NARROW or (_stops(lines[-1]) and bare_ends >= max(2, len(lines) / 2))


def _opens(line: _Line) -> bool:
    return _LOWER_WORD.match(line.body) is None


def _ends(line: _Line) -> bool:
    """Whether a line may end a paragraph. Lists and transcripts with no full stops only look wrapped."""
    return _stops(line) or _OTHER_END.match(line.body) is not None


def _runs_on(lines: list[_Line]) -> bool:
    """Whether lines that end in mid-sentence are plainly continued. Names and German nouns hide some."""
    after = [following.body for line, following in pairwise(lines) if not _stops(line)]
    lower = sum(1 for body in after if _LOWER_WORD.match(body))
    caseless = sum(1 for body in after if _CASELESS.match(body))
    return lower >= max(1, len(after) / 3) or caseless >= max(2, len(lines) / 2)


def _may_be_verse(lines: list[_Line]) -> bool:
    """Whether each line may stand alone, as in verse."""
    if all(map(_stops, lines)):
        return True
    return len(lines) > 2 and all(line.body[0].isupper() and not line.body.isupper() for line in lines)


def _break(text: str, line: _Line, following: _Line) -> SoftBreak:
    start = line.start + len(line.body)
    seam = line.body[-2 if line.body.endswith("-") else -1 :] + following.body[0]
    return SoftBreak(start, text[start : following.start], "" if _TIGHT.fullmatch(seam) else " ")


def _cuts(text: str, wanted: list[float]) -> list[spans.TextRange]:
    """A place for each break, in order. Where there are too few words, the last lines stay empty."""
    inside = {index for start, end in spans.protected(text) for index in range(start + 1, end)}
    for pattern in _PLACES:
        places = [match.span() for match in pattern.finditer(text) if match.start() not in inside]
        if len(places) >= len(wanted):
            break
    else:
        return places + [(len(text), len(text))] * (len(wanted) - len(places))
    cuts, low = [], 0
    for number, position in enumerate(wanted):
        high = len(places) - len(wanted) + number
        index = bisect_left(places, position, low, high, key=lambda place: place[0])
        if index > low and position - places[index - 1][0] < places[index][0] - position:
            index -= 1
        cuts.append(places[index])
        low = index + 1
    return cuts


def _stops(line: _Line) -> bool:
    return _STOP.match(line.body) is not None


def _first_word(line: _Line) -> str:
    match = _FIRST_WORD.match(line.body)
    return match[0] if match else ""


def _columns(text: str) -> int:
    return len(text) if text.isascii() else len(text) + len(_WIDE.findall(text))
