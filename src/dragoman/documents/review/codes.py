"""A unit's marks and tokens as numbered inline codes, which a reviewer may move."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, Literal

import regex

from dragoman.documents.extraction import BareUnit
from dragoman.errors import InputError
from dragoman.text.markup import TOKEN, Mark, Marked, MarkRole

# Text, or the number of a code: one of the two ends of a pair, or a code that stands alone.
CodedPiece = tuple[Literal["text", "open", "close", "lone"], Any]

_DEEPEST = 100
_TYPED = re.compile(r"</?(\d{1,9})/?>")


@dataclass(frozen=True, slots=True)
class InlineCode:
    """A mark's `tag` or else a `token`, with how that reads. Only a mark around something is a pair."""

    tag: int | None = None
    token: str = ""
    shown: str = ""
    is_pair: bool = False
    role: MarkRole = ""


class InlineCodes:
    """The codes of one source, by their numbers. Those count from 1, but for any that its text has as `<1>`.

    The whitespace around a unit is its file's layout. Pieces lack it, and a translation gets the source's.
    """

    def __init__(self, source: BareUnit) -> None:
        self.source, self.by_number = source, dict[int, InlineCode]()
        typed = set(map(int, _TYPED.findall(source.plain)))
        numbers = (number for number in count(1) if number not in typed)
        marks = {mark.tag: mark for mark in source.all_marks()}
        for kind, it in _with_tokens(source).pieces():
            if kind == "kept":
                self.by_number[next(numbers)] = InlineCode(token=it, shown=source.shown.get(it, ""))
            elif kind == "open":
                is_pair = marks[it].start < marks[it].end or bool(marks[it].children)
                self.by_number[next(numbers)] = InlineCode(it, is_pair=is_pair, role=marks[it].role)
        self._numbers = {code.token or code.tag: number for number, code in self.by_number.items()}

    def pieces(self, unit: BareUnit) -> list[CodedPiece]:
        """The source, or a translation of it."""
        pieces: list[CodedPiece] = []
        for kind, it in _with_tokens(unit).pieces():
            if kind == "text":
                pieces.append(("text", it))
            elif self.by_number[number := self._numbers[it]].is_pair:
                pieces.append(("open" if kind == "open" else "close", number))
            elif kind != "close":
                pieces.append(("lone", number))
        return trimmed(pieces)

    def unit(self, pieces: Sequence[CodedPiece]) -> BareUnit:
        """A translation from its pieces. A pair may be missing or repeated, and any other code comes once."""
        pieces = trimmed(pieces)
        self._check(pieces)
        first, *_, last = [*_with_tokens(self.source).pieces()] * 2
        lead = first[1].removesuffix(first[1].lstrip()) if first[0] == "text" else ""
        tail = last[1].removeprefix(last[1].rstrip()) if last[0] == "text" else ""
        texts, length = [lead], len(lead)
        levels: list[tuple[int, int, list[Mark[int]]]] = [(0, 0, [])]
        for kind, it in pieces:
            code = InlineCode(token=it) if kind == "text" else self.by_number[it]
            if code.tag is None:
                texts.append(code.token)
                length += len(code.token)
                continue
            if kind != "close":
                levels.append((it, length, []))
            if kind != "open":
                number, start, children = levels[-1]
                if number != it:
                    raise InputError(f"the code </{it}> does not close the code that was opened last")
                levels.pop()
                levels[-1][2].append(Mark(start, length, code.tag, children, code.role))
            if len(levels) > _DEEPEST:
                raise InputError(f"codes may be at most {_DEEPEST} levels deep")
        if len(levels) > 1:
            raise InputError(f"the code <{levels[-1][0]}> is not closed")
        source = self.source
        return Marked("".join([*texts, tail]), levels[0][2], source.kept, source.shown, source.id)

    def lacking(self, pieces: Iterable[CodedPiece]) -> list[int]:
        present = {it for kind, it in pieces if kind != "text"}
        return [number for number in self.by_number if number not in present]

    def with_typed(self, pieces: Sequence[CodedPiece]) -> list[CodedPiece]:
        """The pieces, with the code for each lacking placeholder that is typed out in them as it reads."""
        waiting: defaultdict[str, deque[int]] = defaultdict(deque)
        for number in self.lacking(pieces):
            if (shown := self.by_number[number].shown).strip(" "):
                waiting[shown].append(number)
        words = [shown for shown in waiting if shown[0].isalnum() or shown[0] == "_"]
        pattern = regex.compile(
            r"\L<signs>|(?<!\w)\L<words>(?:(?<!\w)|(?!\w))", signs=[*waiting.keys() - words], words=words
        )

        def within(text: str) -> Iterator[CodedPiece]:
            start = 0
            for found in pattern.finditer(text):
                if waiting.get(found[0]):
                    yield "text", text[start : found.start()]
                    yield "lone", waiting[found[0]].popleft()
                    start = found.end()
            yield "text", text[start:]

        if not waiting:
            return list(pieces)
        return [each for kind, it in pieces for each in (within(it) if kind == "text" else [(kind, it)])]

    def name(self, number: int) -> str:
        code = self.by_number[number]
        if code.shown.strip():
            return f"the placeholder {code.shown[:60]}"
        return f"the code <{number}>" if code.is_pair else f"the code <{number}/>"

    def _check(self, pieces: Sequence[CodedPiece]) -> None:
        for kind, it in pieces:
            if kind == "text":
                if token := next((each for each in TOKEN.findall(it) if each in self.source.kept), None):
                    raise InputError(f"the text cannot have {token} in it")
            elif it not in self.by_number or self.by_number[it].is_pair == (kind == "lone"):
                written = {"open": f"<{it}>", "close": f"</{it}>", "lone": f"<{it}/>"}[kind]
                raise InputError(f"the source has no code {written}")
        counts = Counter(it for kind, it in pieces if kind == "lone")
        lone = [number for number, code in self.by_number.items() if not code.is_pair]
        # The form for one thing may spell its number out.
        spelt_out = next((each for each in lone if not counts[each] and self.by_number[each].shown), None)
        for number in lone:
            if not counts[number] and not (self.source.is_singular and number == spelt_out):
                raise InputError(f"{self.name(number)} is missing; put it back where it belongs")
            if counts[number] > 1:
                raise InputError(f"{self.name(number)} is there more often than in the source")


def trimmed(pieces: Iterable[CodedPiece]) -> list[CodedPiece]:
    """With neighbouring texts made one, and without the whitespace before the first and after the last."""
    fewer: list[CodedPiece] = []
    for kind, it in pieces:
        if kind == "text" and fewer and fewer[-1][0] == "text":
            fewer[-1] = "text", fewer[-1][1] + it
        else:
            fewer.append((kind, it))
    for end, strip in ((0, str.lstrip), (-1, str.rstrip)):
        if fewer and fewer[end][0] == "text":
            fewer[end] = "text", strip(fewer[end][1])
    return [piece for piece in fewer if piece != ("text", "")]


def _with_tokens(unit: BareUnit) -> Any:
    """The unit with each token standing for itself, so that its pieces tell them apart."""
    tokens: Any = {token: token for token in unit.kept}
    return replace(unit, kept=tokens)
