"""Taking note marks and formulas out of a text before it is translated, and putting them back.

As plain text, a raised 1 would make "study1" of "study", and would hide a full stop before it. So a note mark
leaves only an empty mark behind. A formula such as CO₂ or 10⁶ becomes a token. An ordinal's ending stays.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import regex

from dragoman.text.alignment.positions import ORDINAL_ENDING
from dragoman.text.markup import TOKEN, Mark, Marked, MarkupPiece, marked, retagged, unused_tokens
from dragoman.text.spans import TYPED_NOTE

# In a text's shape, these stand for each character that is raised or lowered.
_UP, _DOWN = "\ufdd0", "\ufdd1"
_LETTER = r"[\p{Latin}\p{Greek}\p{Cyrillic}\d]"
_SHIFTED = regex.compile(rf"{_DOWN}++|{_UP}++(?:[,–-] ?{_UP}++)*+")
_STEM = regex.compile(rf"(?r){_LETTER}{{0,20}}")
_REST = regex.compile(rf"(?:{_LETTER}|[{_UP}{_DOWN}]){{0,60}}")
# The characters on both sides of a note mark that was all that kept two words apart.
_JOINED = regex.compile(rf"(?:{_LETTER}|[.,;!?])(?!\d){_LETTER}|{_LETTER}\d")
# Raised text that is longer than this is small print, and is translated where it stands.
_LONGEST = 60

# What is taken for a note mark even if the format cannot tell that it is raised, and where.
_NOTE = regex.compile(r"[\[(]?(?:\d{1,3}(?:[,–-] ?\d{1,3})*|[*†‡§¶]{1,3})[\])]?|\[\^[^\s\]]+\]|[®™℠]")
_AFTER_WORD = regex.compile(r"""(?<=\p{Ll}{3}[.,;!?"'”’»)]{0,3})|(?<=\S)(?=\[|[®™℠])""")
_BETWEEN_SENTENCES = regex.compile(rf"""(?<=\p{{Ll}}{{2}}[.!?]["”’»)]?){TOKEN.pattern} \p{{Lu}}""")

_ABBREVIATION = regex.compile(
    r"M(?:mes?|lles?|gr|e|c|rs?)|[DP]re?s?|Ste?|Cie|[Nn]os?|Sra|[IVXL]+(?:er?|re|ème|th)"
)
_BASE = regex.compile(r"\p{L}|\d{1,2}|\d*(?:[kcdmnµμ]?m|ft|yd|mi|mc|[ксдм]?м)|\d+in|sin|cos|tan")
_SIGN = regex.compile(r"[-−–+]")
_POWER = regex.compile(r"[-−–+]?\d[\d.]{0,3}|\d?[-−–+]|\p{L}(?:[-−–+]\d)?")
_WORD = regex.compile(r"\p{L}\p{Ll}{4,}")
_PROSE = regex.compile(r"\b(?![ivx]+\b)\p{L}\p{Ll}{2}|\p{Lo}")


@dataclass(frozen=True, slots=True)
class _Cut:
    """A range to lift: a formula, or else a note mark."""

    start: int
    end: int
    is_formula: bool = False


class Lifted:
    """A text without its note marks and formulas, as `unit`. `phrases` are the words in those marks."""

    def __init__(self, original: Marked[int], language: str | None) -> None:
        self.unit = self._original = original
        self.phrases: set[str] = set()
        self._notes: dict[int, list[MarkupPiece]] = {}
        self._formulas: dict[str, list[MarkupPiece]] = {}
        if not (cuts := list(_cuts(original, language))):
            return
        marks: list[Mark[Any]] = retagged(original.marks, lambda tag: tag)
        for cut in cuts:
            _enclose(marks, cut)
        shown, roles = dict(original.shown), {mark.tag: mark.role for mark in original.all_marks()}
        pieces = list(self._without_cuts(Marked(original.text, marks)))
        bare: Marked[int] = marked(pieces, original.id, role=lambda tag: roles.get(tag, "raised"))
        for token, inside in self._formulas.items():
            shown[token] = replace(original, text=marked(inside).text).plain
        # A token that was lifted is still listed as kept, so that it is not accepted from a model.
        left = {token: shown[token] for token in TOKEN.findall(bare.text) if token in shown}
        self.unit = replace(bare, kept=dict.fromkeys(shown, 0), shown=left)

    def restored(self, translation: Marked[int], answers: Mapping[str, str]) -> Marked[int]:
        """A translation of `unit` with all that was lifted. `answers` are those of the `phrases`."""
        if not (self._notes or self._formulas):
            return translation
        pieces: list[MarkupPiece] = []
        formulas: Marked[Any] = Marked(translation.text, translation.marks, self._formulas)
        for kind, it in formulas.pieces():
            if kind == "kept":
                pieces += it
            elif kind == "text" or it not in self._notes:
                pieces.append((kind, it))
            elif kind == "open":
                pieces += (_answered(piece, answers) for piece in self._notes[it])
        whole: Marked[int] = marked(pieces)
        return replace(self._original, text=whole.text, marks=whole.marks)

    def _without_cuts(self, unit: Marked[Any]) -> Iterator[MarkupPiece]:
        tokens, pieces = unused_tokens(unit.text), unit.pieces()
        for kind, cut in pieces:
            if not isinstance(cut, _Cut):
                yield kind, cut
                continue
            inside = list(takewhile(lambda piece: not isinstance(piece[1], _Cut), pieces))
            # A space that was raised with it still parts the words.
            is_spaced = unit.text[cut.end - 1].isspace() and unit.text[cut.start - 1 : cut.start].strip()
            if is_spaced:
                last = max(place for place, piece in enumerate(inside) if piece[0] == "text")
                inside[last] = "text", inside[last][1][:-1]
            if cut.is_formula:
                self._formulas[token := next(tokens)] = inside
                yield "text", token
            else:
                self._notes[tag := -1 - len(self._notes)] = inside
                self.phrases.update(it for kind, it in inside if kind == "text" and _is_prose(it))
                yield "open", tag
                yield "close", tag
            if is_spaced:
                yield "text", unit.text[cut.end - 1]
            elif not cut.is_formula and _JOINED.fullmatch(_around(unit.text, cut)):
                yield "text", " "


def _around(text: str, cut: _Cut) -> str:
    return text[cut.start - 1 : cut.start] + text[cut.end : cut.end + 1]


def _is_prose(text: str) -> bool:
    return bool(_PROSE.search(text)) and not TOKEN.search(text)


def _answered(piece: MarkupPiece, answers: Mapping[str, str]) -> MarkupPiece:
    kind, it = piece
    answer = answers.get(it, "") if kind == "text" and _is_prose(it) else ""
    return (kind, answer) if answer.strip() and not TOKEN.search(answer) and "\n" not in answer else piece


def _shape(unit: Marked[int]) -> str:
    """The text, with `_UP` and `_DOWN` for what is off the line or looks like a note mark."""
    text, shape = unit.text, list(unit.text.replace(_UP, "?").replace(_DOWN, "?"))

    def shift(start: int, end: int, sign: str) -> None:
        shape[start:end] = sign * (end - start)

    def is_note(start: int, end: int, shown: str) -> bool:
        if not _NOTE.fullmatch(shown) or text[end : end + 1].isalnum():
            return False
        before = text[max(start - 6, 0) : start]
        return bool(_AFTER_WORD.match(before + shown, len(before))) or shape[start - 1 : start] == [_UP]

    for mark in unit.all_marks():
        if (
            mark.end - mark.start > _LONGEST
            or not (own := text[mark.start : mark.end]).strip()
            or "\n" in own
        ):
            continue
        if mark.role == "lowered":
            shift(mark.start, mark.end, _DOWN)
        elif shape[mark.start] != _DOWN and (mark.role == "raised" or is_note(mark.start, mark.end, own)):
            shift(mark.start, mark.end, _UP)
    for note in TYPED_NOTE.finditer(text):
        shift(*note.span(), _UP)
    for token in TOKEN.finditer(text):
        shown = unit.shown.get(token[0])
        if (shown and is_note(*token.span(), shown)) or (
            shown == "" and _BETWEEN_SENTENCES.match(text, token.start())
        ):
            shift(*token.span(), _UP)
    return "".join(shape)


def _cuts(unit: Marked[int], language: str | None) -> Iterator[_Cut]:
    text, shape, done = unit.text, _shape(unit), 0
    while found := _SHIFTED.search(shape, done):
        start, end = found.span()
        stem = "".join(_STEM.findall(shape, done, start)[:1])
        own = replace(unit, text=text[start:end]).plain.strip()
        before, after = text[start - 1 : start], text[end : end + 1]
        if _is_ending(stem, own, language):
            pass
        elif stem and _is_formula(stem, own, after, is_lowered=found[0][0] == _DOWN):
            if not text[end - 1].isspace():
                end += len(_REST.findall(shape, end, end + 60)[0])
            yield _Cut(start - len(stem), end, is_formula=True)
        elif before.strip() or own.startswith("[") or not _PROSE.search(own):
            # A mark that is set off by a space takes the space along, unless it opens the next word.
            is_set_off = before == " " and start > done and not (after.isalnum() or text[end - 1].isspace())
            yield _Cut(start - is_set_off, end)
        done = end


def _is_ending(stem: str, raised: str, language: str | None) -> bool:
    """Whether raised letters end an ordinal or an abbreviation, as in 2nd or Mme."""
    if not stem.isdecimal():
        return bool(stem and _ABBREVIATION.fullmatch(stem + raised))
    if len(raised) == 1 and (language == "en" or len(stem) > 3):
        return False
    return bool(ORDINAL_ENDING.fullmatch(raised))


def _is_formula(stem: str, shifted: str, after: str, *, is_lowered: bool) -> bool:
    """Whether shifted text is an index, an exponent or a charge. After a word, only a sign shows that."""
    if is_lowered:
        return after.isalnum() or not _WORD.fullmatch(stem)
    if len(stem) <= 2 and _REST.findall(after)[0]:
        return True
    return bool(_POWER.fullmatch(shifted) and (_BASE.fullmatch(stem) or _SIGN.search(shifted)))


def _enclose(marks: list[Mark[Any]], cut: _Cut) -> None:
    """Put a mark around a cut, unless it would cross another."""
    first = bisect_right(marks, cut.start, key=lambda mark: mark.end)
    last = bisect_left(marks, cut.end, key=lambda mark: mark.start)
    inside = marks[first:last]
    if not inside or (cut.start <= inside[0].start and inside[-1].end <= cut.end):
        marks[first:last] = [Mark(cut.start, cut.end, cut, inside)]
    elif inside[0].start <= cut.start and cut.end <= inside[0].end:
        _enclose(children := list(inside[0].children), cut)
        marks[first] = replace(inside[0], children=children)
    elif not cut.is_formula and inside[0].end == cut.start + 1:  # Only its space lies in another mark.
        _enclose(marks, replace(cut, start=cut.start + 1))
