"""Text as sentences and the gaps between them. Models see only sentences, so the gaps always survive."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, pairwise

import regex
import sentencex

from dragoman.languages import base
from dragoman.text import invisible, punctuation, spans, wrapping
from dragoman.text.spans import TextRange
from dragoman.text.wrapping import SoftBreak

# Line ends, tabs and wide gaps separate things that were never one sentence.
_CELL = regex.compile(r"(?:(?!   )[^\t\n\v\f\r\x1c-\x1f\x85\u2028\u2029])+")
_LINE_END = regex.compile(r"\r\n?|\n")
_BULLET = regex.compile(
    r"\s*(?:(?:[-*+•·–—>]+|#{1,6}|\[[ xX]\]|\(?(?:\d{1,3}|[a-z])\)|(?:\d{1,3}\.){1,4})\s+)*"
)
_NUMBERED = regex.compile(r"\s*\d+\.")
_WORDLESS = rf"(?:(?![{invisible.DIRECTIONAL}])[\s\p{{Cc}}\p{{Cf}}]|{spans.SYMBOLS})*"
_LEAD, _TAIL = regex.compile(_WORDLESS), regex.compile(f"(?r){_WORDLESS}")
_QUOTED_END = regex.compile(r"(?<=[.!?]) +(?=\p{Lu})|(?<=[。！？])(?=\p{L})")
_QUOTES = '"“”„«»「」『』'
# In these languages "3." is how to write "3rd", so it can open a sentence without being a list's number.
_DOTTED_ORDINALS = {
    "bs",
    "cs",
    "da",
    "de",
    "et",
    "fi",
    "hr",
    "hu",
    "is",
    "lv",
    "no",
    "pl",
    "sk",
    "sl",
    "sr",
    "tr",
}

# Where a sentence may be cut, from the most natural place to the least.
_CUTS = [
    regex.compile(pattern)
    for pattern in (
        r"(?<=[.!?;:…][\"'”’»)]?)\s+|(?<=[。！？；：])",
        r"(?<=,[\"'”’»]?)\s+|(?<!\s)\s++(?=[-–—(]\s?\w)|(?<=[，、،])\s*",
        r"\s+",
        r"(?<=[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}])(?=\p{L})",
    )
]


@dataclass(frozen=True, slots=True)
class Layout:
    """A text as sentences and the gaps around them. Taken in turns, a gap first, they are the text.

    A sentence that was wrapped over several lines is joined, and has its `breaks` under its index.
    """

    gaps: list[str]
    sentences: list[str]
    breaks: Mapping[int, Sequence[SoftBreak]] = field(default_factory=dict)

    def fill(self, translations: Iterable[str], language: str) -> str:
        """The text with each sentence replaced by its translation into `language`."""
        translations = list(translations)
        first, *gaps = self.gaps_between(translations, language)
        pieces = [first, *chain.from_iterable(zip(translations, gaps, strict=True))]
        return "".join(self._wrapped(pieces) if self.breaks else pieces)

    def gaps_between(self, translations: Sequence[str], language: str) -> list[str]:
        """The gaps among translations. Chinese and Japanese have their own marks, and no spaces."""
        gaps = list(self.gaps)
        for index, gap in enumerate(gaps):
            beside = slice(max(index - 1, 0), index + 1)
            if list(translations[beside]) == self.sentences[beside]:
                continue
            if not any(map(str.isalnum, gap)):
                gap = invisible.without_direction(gap)
            is_inner = 0 < index < len(translations)
            if punctuation.is_wide(language):
                gaps[index] = punctuation.with_quotes_of(gap, language)
                was_narrow = is_inner and not punctuation.ends_wide(self.sentences[index - 1])
                if was_narrow and gap in (" ", "  ") and punctuation.ends_wide(translations[index - 1]):
                    gaps[index] = ""
            elif is_inner:
                gaps[index] = _spaced(punctuation.narrowed(f"x{gap}x")[1:-1])
            else:
                gaps[index] = punctuation.narrowed(gap)
        return gaps

    def lines(self) -> list[int]:
        """The line, counted from 1, on which each sentence starts."""
        ends = (
            len(_LINE_END.findall(gap)) + len(self.breaks.get(index - 1, ()))
            for index, gap in enumerate(self.gaps[:-1])
        )
        return [count + 1 for count in accumulate(ends)]

    def _wrapped(self, pieces: list[str]) -> Iterator[str]:
        """Put the line breaks back. Sentences that share lines are wrapped together, to come out even."""
        yield pieces[0]
        original, translation = "", ""
        breaks: list[SoftBreak] = []
        for index, sentence in enumerate(self.sentences):
            breaks += [each.moved(len(original)) for each in self.breaks.get(index, ())]
            original += sentence
            translation += pieces[2 * index + 1]
            gap = pieces[2 * index + 2]
            if index + 1 < len(self.sentences) and not _LINE_END.search(gap):
                original += self.gaps[index + 1]
                translation += gap
            else:
                yield (wrapping.rewrap(translation, original, breaks) if breaks else translation) + gap
                original, translation, breaks = "", "", []


def separator(language: str) -> str:
    """What stands between two sentences."""
    return "" if punctuation.is_wide(language) else " "


def split(text: str, language: str, *, joining: bool = True, whole: Iterable[TextRange] = ()) -> Layout:
    """Split a text into sentences. Whitespace, list markers, emoji and all that has no words go into gaps.

    Each range in `whole` lies within one sentence. Without `joining`, no sentence runs over a line's end.
    """
    found = wrapping.breaks(text) if joining else []
    # A note mark belongs to what it follows, even if that is a full stop.
    notes = [(note.start() - 1, note.end()) for note in spans.TYPED_NOTE.finditer(text)]
    places = _united([*_find_across(text, found, language), *whole, *notes])
    layout = _layout(text, places)
    if not found:
        return layout
    starts = [each.start for each in found]
    sentences, breaks = list(layout.sentences), {}
    for index, (start, end) in enumerate(places):
        if inside := found[bisect_left(starts, start) : bisect_left(starts, end)]:
            moved = [each.moved(-start) for each in inside]
            sentences[index], breaks[index] = wrapping.unwrap(sentences[index], moved)
    return Layout(layout.gaps, sentences, breaks)


def find(text: str, language: str) -> Iterator[TextRange]:
    """Where each sentence starts and ends. In a hard-wrapped paragraph, it may run over several lines."""
    return _find_across(text, wrapping.breaks(text), language)


def halve(sentence: str, *, anywhere: bool) -> Layout | None:
    """Two clauses, cut near the middle. With `anywhere`, between any two words if need be."""
    hidden = _hide(sentence)
    margin = len(sentence) // 8
    for pattern in _CUTS if anywhere else _CUTS[:2]:
        cuts = [
            cut.span()
            for cut in pattern.finditer(hidden)
            if margin < cut.start() and cut.end() < len(hidden) - margin
        ]
        if cuts:
            left, right = min(cuts, key=lambda cut: abs(cut[0] - len(sentence) / 2))
            return _layout(sentence, [(0, left), (right, len(sentence))])
    return None


def _spaced(gap: str) -> str:
    if any(map(str.isspace, gap)):
        return gap
    return f" {gap}" if gap.endswith("“") else f"{gap} "


def _united(places: list[TextRange]) -> list[TextRange]:
    apart: list[TextRange] = []
    for start, end in sorted(places):
        if apart and start < apart[-1][1]:
            apart[-1] = apart[-1][0], max(end, apart[-1][1])
        else:
            apart.append((start, end))
    return apart


def _find_across(text: str, breaks: Sequence[SoftBreak], language: str) -> Iterator[TextRange]:
    joined, moved = wrapping.unwrap(text, breaks)
    starts = [each.start for each in moved]
    ends = [each.start + len(each.glue) for each in moved]
    shifts = [0, *accumulate(len(each.text) - len(each.glue) for each in moved)]
    for start, end in _find_in_lines(joined, language):
        yield start + shifts[bisect_right(ends, start)], end + shifts[bisect_left(starts, end)]


def _find_in_lines(text: str, language: str) -> Iterator[TextRange]:
    language = base(language)
    for cell in _CELL.finditer(text):
        start = cell.start()
        if not (language in _DOTTED_ORDINALS and _continues_after_number(cell[0], language)):
            start += _length(_BULLET, cell[0])
        for begin, end in pairwise(_boundaries(text[start : cell.end()], language)):
            sentence = text[start + begin : start + end]
            if spans.has_prose(sentence):
                lead, tail = _edges(sentence)
                yield start + begin + lead, start + end - tail


def _boundaries(cell: str, language: str) -> list[int]:
    hidden = _hide(cell)
    ends = set()
    for sentence in sentencex.get_sentence_boundaries(language, hidden):
        ends.add(sentence["end_index"])
        # The splitter keeps a quotation whole, but a model given several sentences drops some of them.
        if _QUOTED_END.search(sentence["text"]):
            bare = regex.sub(rf"[{_QUOTES}()（）\[\]]|(?<!\w)['‘]|['’](?!\w)", "x", sentence["text"])
            inner = sentencex.get_sentence_boundaries(language, bare)
            places = {match.end() for match in _QUOTED_END.finditer(sentence["text"])}
            ends.update(sentence["start_index"] + b["end_index"] for b in inner if b["end_index"] in places)
    return sorted({0, len(cell), *ends})


def _edges(sentence: str) -> tuple[int, int]:
    """How many characters to trim from each end. An unpaired quote goes too, since it derails a model."""
    lead, tail = _length(_LEAD, sentence), _length(_TAIL, sentence)
    quotes = [index for index, character in enumerate(sentence) if character in _QUOTES]
    if quotes == [lead]:
        lead += 1 + _length(_LEAD, sentence[lead + 1 :])
    elif quotes == [len(sentence) - tail - 1]:
        tail += 1 + _length(_TAIL, sentence[: quotes[0]])
    return lead, tail


def _continues_after_number(cell: str, language: str) -> bool:
    """Whether a leading number is an ordinal, as in "3. Oktober". The splitter knows the months."""
    number = _NUMBERED.match(cell)
    return number is not None and _boundaries(cell, language)[1] > number.end() + 1


def _hide(text: str) -> str:
    """A text of the same length, with protected spans blanked out so that no cut falls inside one."""
    letters = list(text.encode(errors="replace").decode())
    for start, end in spans.protected(text):
        letters[start:end] = "X" * (end - start)
    return "".join(letters)


def _length(pattern: regex.Pattern[str], text: str) -> int:
    match = pattern.match(text)
    return len(match[0]) if match else 0


def _layout(text: str, places: Iterable[TextRange]) -> Layout:
    edges = [0, *(edge for place in places for edge in place), len(text)]
    pieces = [text[start:end] for start, end in pairwise(edges)]
    return Layout(pieces[::2], pieces[1::2])
