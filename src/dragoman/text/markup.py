"""Text with inline markup, in a form that knows no format: plain text, and marks that lie over it.

A translator sees only the text. Since marks are a tree of ranges, whatever is written from them nests.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, groupby
from typing import Any, Generic, Literal, TypeVar

import regex

T = TypeVar("T")
U = TypeVar("U")

# What stands in the text for something that must come through as it is. Text protection masks it.
TOKEN = regex.compile(r"\[X\d+X\]")

# A string of text, or else a tag.
MarkupPiece = tuple[Literal["text", "open", "close", "kept"], Any]
# What a mark does that is not to be moved with a word: it shifts text off the line, or is a drop cap.
MarkRole = Literal["", "raised", "lowered", "initial"]

_SHIFTING = regex.compile(r"(?i)(?:<|\{.*\})?su(?:(?P<raised>p)|(?P<lowered>b))(?:[\s>]|$)")


@dataclass(frozen=True, slots=True)
class Mark(Generic[T]):
    """Inline markup: a `tag` around a range, which may be empty. Its `children` are ordered and disjoint."""

    start: int
    end: int
    tag: T
    children: Sequence["Mark[T]"] = ()
    role: MarkRole = ""


@dataclass(frozen=True, slots=True)
class Ends(Generic[T]):
    """A tag that is what a format writes where a mark opens and where it closes. A kept thing only opens."""

    opening: T
    closing: T

    def at(self, kind: str) -> T:
        """What is written for a piece of this kind."""
        return self.closing if kind == "close" else self.opening


@dataclass(frozen=True, slots=True)
class Marked(Generic[T]):
    """A text with its marks.

    `kept` has what each token in the text stands for, and `shown` how that reads. `id` names it in results.
    """

    text: str
    marks: Sequence[Mark[T]] = ()
    kept: Mapping[str, T] = field(default_factory=dict)
    shown: Mapping[str, str] = field(default_factory=dict)
    id: str | None = None
    access_key: str = field(default="", kw_only=True, compare=False)
    """A label's key, such as `&F`, which is not in its text. In a translation it is written out."""
    is_singular: bool = field(default=False, kw_only=True, compare=False)
    """Whether it is the form for one thing, whose translation may spell the number out."""
    is_approved: bool = field(default=False, kw_only=True, compare=False)
    """Whether it is a person's translation of just this text, and so needs no review."""
    takes_lines: bool = field(default=False, kw_only=True, compare=False)
    """Whether its place can hold the line breaks of a person's translation."""

    @property
    def plain(self) -> str:
        return (
            TOKEN.sub(lambda token: self.shown.get(token[0], token[0]), self.text) if self.kept else self.text
        )

    @property
    def has_words(self) -> bool:
        return any(map(str.isalpha, TOKEN.sub("", self.text) if self.kept else self.text))

    def tokenised(self, text: str) -> str | None:
        """Another text with the kept things turned into tokens. None unless it has each as a whole word.

        A singular may lack one, which is taken for its number.
        """
        waiting: dict[str, list[str]] = {}
        for token, shown in self.shown.items():
            waiting.setdefault(shown, []).append(token)
        spellings = [each for each in waiting if each.strip()]

        def token_for(found: regex.Match[str]) -> str:
            return waiting[found[0]].pop(0) if waiting.get(found[0]) else found[0]

        pattern = r"(?:(?<!\w)|(?!\w))\L<kept>(?:(?<!\w)|(?!\w))|</?g\d+>|<[xs]\d+/>"
        # A directive ends at its letter, as in `%sB`.
        directives = [each for each in spellings if regex.fullmatch(r"%.*[A-Za-z]", each)]
        if spellings:
            text = regex.sub(
                rf"{pattern}|\L<directives>", token_for, text, kept=spellings, directives=directives
            )
        lacking = sum(len(waiting[each]) for each in spellings)
        return text if lacking <= self.is_singular else None

    def all_marks(self) -> Iterator[Mark[T]]:
        """Its marks and those within them, in the order in which they open."""

        def within(marks: Sequence[Mark[T]]) -> Iterator[Mark[T]]:
            for mark in marks:
                yield mark
                yield from within(mark.children)

        return within(self.marks)

    def tags(self) -> Iterator[T]:
        return (mark.tag for mark in self.all_marks())

    def pieces(self) -> Iterator[MarkupPiece]:
        return self._between(0, len(self.text), self.marks)

    def _between(self, start: int, end: int, marks: Sequence[Mark[T]]) -> Iterator[MarkupPiece]:
        for mark in marks:
            yield from self._plain(self.text[start : mark.start])
            yield "open", mark.tag
            yield from self._between(mark.start, mark.end, mark.children)
            yield "close", mark.tag
            start = mark.end
        yield from self._plain(self.text[start:end])

    def _plain(self, text: str) -> Iterator[MarkupPiece]:
        start = 0
        for token in TOKEN.finditer(text):
            if token[0] in self.kept:
                if token.start() > start:
                    yield "text", text[start : token.start()]
                yield "kept", self.kept[token[0]]
                start = token.end()
        if start < len(text):
            yield "text", text[start:]


def role_by_name(tag: object) -> MarkRole:
    """The role of `<sup>` and `<sub>`, whether a tag is an XML element or has its `opening` as a string."""
    name = getattr(tag, "opening", None) or getattr(tag, "tag", None)
    if not (isinstance(name, str) and (found := _SHIFTING.match(name))):
        return ""
    return "raised" if found["raised"] else "lowered"


def marked(
    pieces: Sequence[MarkupPiece],
    name: str | None = None,
    show: Callable[[T], str] | None = None,
    role: Callable[[T], MarkRole] = role_by_name,
) -> Marked[T]:
    """Build a `Marked` from its pieces. Each `open` must have its `close`, whose tag is the mark's.

    `show` says how a kept thing reads. By default a string reads as itself, and anything else as nothing.
    """
    if len(pieces) == 1 and pieces[0][0] == "text":
        return Marked(pieces[0][1], id=name)
    tokens = unused_tokens("".join(piece[1] for piece in pieces if piece[0] == "text"))
    texts: list[str] = []
    kept: dict[str, T] = {}
    levels: list[tuple[int, list[Mark[T]]]] = [(0, [])]
    length = 0
    for kind, it in pieces:
        if kind == "open":
            levels.append((length, []))
        elif kind == "close":
            start, children = levels.pop()
            levels[-1][1].append(Mark(start, length, it, children, role(it)))
        else:
            text = it if kind == "text" else next(tokens)
            if kind == "kept":
                kept[text] = it
            texts.append(text)
            length += len(text)
    shown = {token: show(it) if show else it if isinstance(it, str) else "" for token, it in kept.items()}
    return Marked("".join(texts), levels[0][1], kept, shown, name)


def joined(pieces: Iterable[MarkupPiece], kinds: Collection[str] = ("text",)) -> list[MarkupPiece]:
    """The pieces, with neighbouring strings of one of these `kinds` made one."""
    fewer: list[MarkupPiece] = []
    for kind, run in groupby(pieces, lambda piece: piece[0]):
        alike = list(run)
        fewer += [(kind, "".join(it for _, it in alike))] if kind in kinds else alike
    return fewer


def partners(tags: Iterable[tuple[int, str, bool]]) -> Iterator[tuple[int, int]]:
    """The indexes of the tags that pair up, given each one's index, its name and whether it is an end tag.

    An end tag closes the latest open one of its name, and those that were opened since stay unpaired.
    """
    opened: list[tuple[int, str]] = []
    names = Counter[str]()
    for index, name, ends in tags:
        if not ends:
            opened.append((index, name))
            names[name] += 1
        while ends and names[name]:
            first, own = opened.pop()
            names[own] -= 1
            if own == name:
                yield first, index
                break


def unused_tokens(text: str) -> Iterator[str]:
    own = set(TOKEN.findall(text))
    return (token for number in count(1) if (token := f"[X{number}X]") not in own)


def retagged(marks: Sequence[Mark[T]], tag: Callable[[T], U]) -> list[Mark[U]]:
    """Marks with each tag mapped by `tag`, which is called in the order in which they open."""
    return [
        Mark(mark.start, mark.end, tag(mark.tag), retagged(mark.children, tag), mark.role) for mark in marks
    ]
