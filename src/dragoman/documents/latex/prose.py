"""Gathering LaTeX's parts into sentences, and writing their translations in their place."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from dragoman.documents import values
from dragoman.documents.document import Document, Walk, ask
from dragoman.documents.filling import SOFT, filled
from dragoman.documents.latex import characters, preamble
from dragoman.documents.latex.reading import PartReader, TexPart
from dragoman.documents.latex.tokens import TexSource
from dragoman.text.markup import MarkupPiece, joined, marked
from dragoman.text.spans import spliced

_Edit = tuple[int, int, str]

_OTHER_TEX = re.compile(r"(?m)^\\(?:input texinfo|starttext|startcomponent|bye)\b")
_GERMAN_SHORTHAND = re.compile(r'"`|[A-Za-z]"[aous][a-z]')
_ENDS_IN_NAME = re.compile(r"\\[A-Za-z@]++\Z")


def walk(document: Document) -> Walk[None]:
    text = preamble.decoded(document)
    if "\\documentclass" not in text and _OTHER_TEX.search(text):
        raise document.refusal("it is plain TeX, ConTeXt or Texinfo, which is not supported")
    file = _File(document, text)
    translation = spliced(text, (yield from file.edits()))
    if document.output:
        document.write(document.mark() + preamble.adapted(document, text, translation, "".join(file.said)))


class _File:
    def __init__(self, document: Document, text: str) -> None:
        self._document, self._text, self._source = document, text, TexSource(document, text)
        begins = (
            at for at, it in enumerate(self._source.tokens) if (it.kind, it.name) == ("begin", "document")
        )
        self._body = next(begins, 0)
        head = preamble.without_comments(self._source.between(0, self._body))
        is_german = (
            preamble.has_german_shorthands(head) if head else _GERMAN_SHORTHAND.search(text) is not None
        )
        self._reader = PartReader(document, self._source, is_german=is_german)
        # A chapter cannot see to it that its fonts have them.
        self._has_guillemets = "\\documentclass" in head or "«" in text
        self._newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
        self._depth = 0
        self.said: list[str] = []

    def edits(self) -> Walk[list[_Edit]]:
        edits = []
        for part in self._reader.front_matter(self._body):
            edits += yield from self._within(part)
        return edits + (yield from self._prose(self._body, len(self._source.tokens)))

    def _prose(self, start: int, end: int) -> Walk[list[_Edit]]:
        self._depth += 1
        self._document.check_depth(self._depth)
        is_optional = start > 0 and self._source.tokens[start - 1].kind == "["
        edits = []
        for parts in _stretches(self._reader.parts(start, end)):
            first, last = self._core(parts)
            for part in parts[:first]:
                edits += yield from self._within(part)
            edits += yield from self._sentences(parts[first:last], is_optional)
            for part in parts[last:]:
                edits += yield from self._within(part)
        self._depth -= 1
        return edits

    def _within(self, part: TexPart) -> Walk[list[_Edit]]:
        edits = []
        for start, end in part.prose:
            edits += yield from self._prose(start, end)
        return edits

    def _core(self, parts: Sequence[TexPart]) -> tuple[int, int]:
        """The range of the parts without what is at their edges, or around them all."""
        first, last = 0, len(parts)
        while first < last:
            if self._is_margin(parts[first]):
                first += 1
            elif self._is_margin(parts[last - 1]):
                last -= 1
            elif parts[first].closer is parts[last - 1]:
                first, last = first + 1, last - 1
            else:
                break
        return first, last

    def _is_margin(self, part: TexPart) -> bool:
        if part.is_unknown:  # On a line of its own it is more likely a command than a word.
            after = self._text[part.end : part.end + 1]
            return self._text[max(part.start - 1, 0) : part.start] in "\r\n\t" and after in "\r\n%"
        return part.kind in ("block", "point", "comment") or (part.kind == "text" and not part.text.strip())

    def _sentences(self, parts: Sequence[TexPart], is_optional: bool) -> Walk[list[_Edit]]:
        self._document.check_tags(sum(part.kind != "text" for part in parts))
        unit = marked(self._pieces(parts), show=self._spelling, role=lambda part: part.role)
        translation = None if values.is_data(unit.text) else (yield from ask(unit))
        inner = {}
        for part in parts:
            if part.prose:
                inner[part] = yield from self._within(part)
        said = list(translation.pieces()) if translation and translation.text.strip() else None
        if not said or said == list(unit.pieces()):
            return [edit for edits in inner.values() for edit in edits]
        start, end = parts[0].start, parts[-1].end
        lines = self._text[start:end].splitlines()
        indent = lines[1][: len(lines[1]) - len(lines[1].lstrip())] if len(lines) > 1 else ""
        width = max(60, *(len(line.strip()) for line in lines)) if len(lines) > 1 else 0
        source = self._written(said, inner, is_optional)
        if (macro := next((part.drop_cap for part in parts if part.drop_cap), "")) and source[0][1]:
            source[0] = _with_drop_cap(source[0][0], macro), True
        # Kept parts have their own line ends, and may have NULs of their own, so they are set in afterwards.
        text = filled("".join(part if is_new else _shape(part) for part, is_new in source), width)
        written, place = [], 0
        for piece, is_new in source:
            own, place = text[place : place + len(piece)], place + len(piece)
            written.append(own.replace("\n", self._newline + indent) if is_new else piece)
        touches_name = _ENDS_IN_NAME.search(self._text[max(start - 40, 0) : start])
        return [(start, end, " " * bool(touches_name) + "".join(written))]

    def _pieces(self, parts: Sequence[TexPart]) -> list[MarkupPiece]:
        pieces: list[MarkupPiece] = []
        opened: list[TexPart] = []
        for part in parts:
            if part.kind == "text":
                pieces.append(("text", part.text))
            elif part.kind == "word":
                if pieces and pieces[-1] == ("text", "\xa0"):
                    pieces[-1], part.is_tied = ("text", " "), True
                pieces.append(("kept", part))
            elif part.kind == "open":
                opened.append(part)
                pieces.append(("open", part))
            elif part.kind == "close":
                pieces.append(("close", opened.pop()))
            elif self._spelling(part).strip() != "%":  # That only joins two lines.
                pieces += [("open", part), ("close", part)]
        return [(kind, re.sub("  +", " ", it) if kind == "text" else it) for kind, it in joined(pieces)]

    def _spelling(self, part: TexPart, edits: Iterable[_Edit] = ()) -> str:
        moved = ((start - part.start, end - part.start, new) for start, end, new in edits)
        return spliced(self._text[part.start : part.end], moved)

    def _written(
        self, pieces: Iterable[MarkupPiece], inner: dict[TexPart, list[_Edit]], is_optional: bool
    ) -> list[tuple[str, bool]]:
        """The source of a translation in pieces, each with whether it is new text."""
        source: list[tuple[str, bool]] = []
        comments: list[tuple[str, bool]] = []
        before = ""
        for kind, it in pieces:
            if kind == "text":
                text = characters.with_paired_quotes(re.sub(r"[ \t\n]+", " ", it), before)
                text = characters.escaped(text, has_guillemets=self._has_guillemets)
                # These would be taken for an argument of what precedes them, or for the end of one.
                text = re.sub(r"\A( ?)([\[*])", r"\1{\2}", text)
                text = text.replace("]", "{]}") if is_optional else text
                self.said.append(text)
                # A comment ends its line, so it waits for a space between two words.
                head, space, tail = text.partition(SOFT)
                if comments and before == " " and text[0].isalpha():
                    source += comments
                    comments = []
                elif comments and space:
                    source += [(f"{head} ", True), *comments]
                    text, comments = tail, []
                source.append((text, True))
                before = it[-1:]
            elif it.kind == "comment":
                comments += [(self._spelling(it).rstrip(), False), ("\n", True)] * (kind == "open")
            elif kind == "close":
                source += [("}", False)] * (it.kind == "open")
            else:
                if source and source[-1][1] and source[-1][0].endswith(" "):
                    source[-1] = source[-1][0][:-1] + ("~" if it.is_tied else SOFT), True
                spelling = self._spelling(it, inner.get(it, ()))
                if _ENDS_IN_NAME.search(spelling[-40:]):
                    spelling += "{}"
                source.append((spelling, False))
                before = "x" if kind == "kept" else before
        if source[0][1]:
            source[0] = source[0][0].lstrip(f" {SOFT}"), True
        if source[-1][1]:
            source[-1] = source[-1][0].rstrip(" "), True
        return [*comments, *source]


def _with_drop_cap(text: str, macro: str) -> str:
    return re.sub(r"\A(\w)(\w*)", lambda word: f"{macro}{{{word[1]}}}{{{word[2]}}}", text)


def _shape(source: str) -> str:
    """A stand-in with the same lines."""
    return re.sub("[^\n]", "x", source)


def _stretches(parts: Iterable[TexPart]) -> Iterator[list[TexPart]]:
    """The parts, cut wherever a sentence must end. A group with such a place in it is no inline markup."""
    waiting: list[TexPart] = []
    opened: list[TexPart] = []
    for part in parts:
        waiting.append(part)
        if part.kind == "open":
            opened.append(part)
        elif part.kind == "close" and opened:
            opened.pop().closer = part
        elif part.kind in ("close", "block"):
            for each in (*opened, part):
                each.kind = "block"
            yield from _cut(waiting)
            waiting, opened = [], []
    for each in opened:
        each.kind = "block"
    yield from _cut(waiting)


def _cut(parts: Iterable[TexPart]) -> Iterator[list[TexPart]]:
    return (list(some) for _, some in groupby(parts, lambda part: part.kind == "block"))
