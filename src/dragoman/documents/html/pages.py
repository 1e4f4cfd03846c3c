"""HTML. A unit is a run of text and inline elements; all around it stays as it was written."""

import html
import re
from collections.abc import Iterator, Sequence
from typing import Any

from dragoman.documents.document import Document, Walk, ask, recorded
from dragoman.documents.html import attributes
from dragoman.documents.html.elements import BLOCKS, VOID, Elements, names
from dragoman.documents.html.tokens import HtmlToken, tokens
from dragoman.documents.html.writing import PagePart, ParsedPage, written
from dragoman.text.markup import Ends, MarkupPiece, marked

_UNTOUCHED = names("code kbd listing math pre rp rt samp script style svg textarea tt var xmp")
_PICTURES = names("img input embed")
_DRAWN_TEXT = names("text title desc foreignobject")
# These say how the old words were read, and where they could be broken.
_STALE = names("rp rt wbr")
_TAG_NAME = re.compile(r"[^\s/<>]+")
_SPACES = "\t\n\f\r "
_WHITESPACE = re.compile(f"[{_SPACES}]+")
_DEEPEST_FRAME = 3
_SENT_LABEL = "an <input> button's label was left, since its form submits it; make it a <button> with a value"

# A token, or the parts of an element that is taken whole.
_Item = HtmlToken | list[PagePart]


def walk(document: Document) -> Walk[None]:
    if document.output:
        document.write((yield from page(document, document.text(), saved=True)))
    else:
        yield from _listed(document, document.text())


def _listed(document: Document, source: str, depth: int = 0) -> Walk[None]:
    """The same units as `page` yields. Since nothing will be written, none is held on to."""
    frames: list[str] = []
    for parsed in _Reader(document, source).read_in_pieces():
        for unit in parsed.units:
            yield from ask(unit)
        frames += (framed for _, framed in _frames(parsed, depth))
    for framed in frames:
        yield from _listed(document, framed, depth + 1)


def _frames(parsed: ParsedPage, depth: int) -> Iterator[tuple[HtmlToken, str]]:
    """The frames that hold a page of their own, each with that page."""
    for token in parsed.starts:
        if token.name == "iframe" and depth < _DEEPEST_FRAME and (framed := token.values().get("srcdoc")):
            yield token, framed


def page(document: Document, source: str, *, saved: bool = False, depth: int = 0) -> Walk[str]:
    """Translate a page or a fragment. One that will be `saved` is made to declare UTF-8 and its direction.

    `depth` is how many frames it lies within.
    """
    parsed = _Reader(document, source).read()
    translations = []
    for unit in parsed.units:
        translations.append((yield from ask(unit)) or unit)
    for token, framed in _frames(parsed, depth):
        parsed.changes[token]["srcdoc"] = yield from page(document, framed, saved=True, depth=depth + 1)
    return written(document, parsed, translations, saved=saved)


def fragment(document: Document, source: str, name: str | None = None) -> Walk[str]:
    """Translate HTML, with `name` as each unit's id. If no text changes, it comes back exactly as it was."""
    written, answers = yield from recorded(page(document, source), name)
    return written if any(answer and answer.text != unit.text for unit, answer in answers) else source


def nested(source: str) -> str:
    """Rename end tags so that each closes the innermost element, as XML demands.

    An inline element around a block has its two tags in two units, and in each they may pass others.
    """
    opened, written = [], []
    for token in tokens(source):
        name = found[0] if token.name and (found := _TAG_NAME.search(token.source)) else ""
        if token.kind == "start" and not token.source.endswith("/>"):
            opened.append(name)
        due = opened.pop() if token.kind == "end" and opened else name
        written.append(token.source if due == name else f"</{due}>")
    return "".join(written)


class _Reader:
    def __init__(self, document: Document, source: str) -> None:
        self._document, self._elements = document, Elements(source)
        self._tokens, self._parsed = self._elements.tokens, ParsedPage(self._elements)
        self._depth = 0

    def read(self) -> ParsedPage:
        self._parsed.parts = self._parts(0, len(self._tokens))
        return self._parsed

    def read_in_pieces(self) -> Iterator[ParsedPage]:
        """The page a little at a time, with no `parts`."""
        for _ in self._stretches(0, len(self._tokens)):
            if self._parsed.units or self._parsed.starts:
                yield self._parsed
                self._parsed = ParsedPage(self._elements)

    def _parts(self, start: int, end: int) -> list[PagePart]:
        return [part for stretch in self._stretches(start, end) for part in stretch]

    def _stretches(self, start: int, end: int) -> Iterator[list[PagePart]]:
        """The parts of each run, with those of the block's tag that ends it."""
        run: list[_Item] = []
        for item in self._items(start, end):
            if _stands_apart(_first(item)):
                yield [*self._run(run), *_parts_of(item)]
                run = []
            else:
                run.append(item)
        yield self._run(run)

    def _items(self, place: int, stop: int) -> Iterator[_Item]:
        """The tokens, but with each element that must stay as it is taken whole."""
        while place < stop:
            token, end = self._tokens[place], place + 1
            wish = attributes.translates(token)
            if token.kind == "start" and wish is not False:
                self._read_attributes(place)
            is_untouched = token.name in _UNTOUCHED and (
                not wish or token.name in BLOCKS or token.name == "svg"
            )
            if token.kind == "start" and (
                is_untouched or wish is False or self._elements.is_placeholder(place)
            ):
                end = min(self._elements.end_of(place), stop)
                yield self._whole(place, end, allowed=wish is not False)
            else:
                yield [token] if token.kind == "start" and token.name in _PICTURES else token
            place = end

    def _whole(self, start: int, end: int, *, allowed: bool) -> list[PagePart]:
        """An element that stays, but for the words of a text area or a drawing, and what asks not to."""
        first = self._tokens[start]
        parts: list[PagePart] = [first]
        place, forbidden_until = start + 1, start if allowed else end
        while place < end:
            token, stop = self._tokens[place], place + 1
            wish, is_free = attributes.translates(token), place >= forbidden_until
            is_drawn = first.name == "svg" and token.kind == "start" and token.name in _DRAWN_TEXT
            if wish is False and is_free:
                forbidden_until = self._elements.end_of(place)
            if wish or (is_drawn and is_free and wish is None):
                stop = min(self._elements.end_of(place), end)
                self._depth += 3  # Each level takes as much of the stack as three tags do.
                self._document.check_depth(self._depth)
                parts += self._parts(place, stop)
                self._depth -= 3
            elif first.name == "textarea" and token.kind == "raw" and is_free:
                parts.append(self._text_area(first, token))
            else:
                parts.append(token)
            place = stop
        return parts

    def _text_area(self, tag: HtmlToken, content: HtmlToken) -> PagePart:
        if not attributes.holds_prose(tag, text := html.unescape(content.source)):
            return content
        return self._parsed.add(marked([("text", text)]), [content])

    def _read_attributes(self, place: int) -> None:
        token = self._tokens[place]
        self._parsed.starts[token] = place
        if attributes.submits_its_label(token):
            self._document.warn("not_translated", _SENT_LABEL)
        for name, value in attributes.readable(token).items():
            self._parsed.attributes.append((token, name, self._parsed.add(marked([("text", value)]), [])))

    def _run(self, run: list[_Item]) -> list[PagePart]:
        if not any(map(_has_words, run)):
            return [part for each in run for part in _parts_of(each)]
        if len(links := _links(run)) > 1:
            return [part for link in links for part in self._run(link)]
        self._document.check_tags(len(run))
        lead, trail = _peel(run, 0), _peel(run, -1)
        pieces = self._pieces([each for each in run if _first(each).name not in _STALE])
        unit = marked(pieces, show=_shown, role=lambda tag: attributes.role(tag.opening[0]))
        return [lead, self._parsed.add(unit, [part for each in run for part in _parts_of(each)]), trail]

    def _pieces(self, run: Sequence[_Item]) -> list[MarkupPiece]:
        """A run as markup pieces. An unpaired tag stays unpaired, and an open element lasts to the end."""
        pieces: list[MarkupPiece] = []
        opened: list[HtmlToken] = []
        after_space = False

        def close(closing: list[HtmlToken]) -> None:
            pieces.append(("close", Ends([opened.pop()], closing)))

        for each in run:
            if isinstance(each, list):
                pieces.append(("kept", Ends(each, [])))
                after_space = False
            elif each.kind == "text":
                source = each.source
                if pieces and pieces[-1][0] == "close" and pieces[-1][1].opening[0].name == "br":
                    source = source.lstrip(_SPACES)  # It is the source's layout.
                    layout = HtmlToken("text", each.source.removesuffix(source))
                    pieces[-1] = "close", Ends(pieces[-1][1].opening, [layout])
                text = _WHITESPACE.sub(" ", html.unescape(source).replace("\xad", ""))
                if after_space:
                    text = text.removeprefix(" ")
                pieces.append(("text", text))
                after_space = text.endswith(" ") if text else after_space
            elif each.kind == "end" and any(token.name == each.name for token in opened):
                while opened[-1].name != each.name:
                    close([])
                close([each])
            else:
                pieces.append(("open", Ends([each], [])))
                opened.append(each if each.kind == "start" else HtmlToken("other", each.source))
                self._document.check_depth(len(opened))
                if each.name == "br":
                    pieces.append(("text", "\n"))  # It ends a sentence, but no element.
                if each.kind != "start" or each.name in VOID or each.closes_itself:
                    close([])
        while opened:
            close([])
        return pieces


def _links(run: Sequence[_Item]) -> list[list[_Item]]:
    """A menu, which has no words outside its links, cut around each link. Empty for any other run."""
    cut: list[list[_Item]] = [[]]
    inside = False
    for each in run:
        cut[-1].append(each)
        if isinstance(each, HtmlToken) and each.name == "a":
            inside = each.kind == "start"
            cut.append([cut[-1].pop()] if inside else [])
        elif not inside and _has_words(each):
            return []
    return list(filter(None, cut)) if len(cut) > 3 else []


def _parts_of(item: _Item) -> list[PagePart]:
    return item if isinstance(item, list) else [item]


def _first(item: _Item) -> HtmlToken:
    return next(part for part in _parts_of(item) if isinstance(part, HtmlToken))


def _stands_apart(token: HtmlToken) -> bool:
    """Whether no sentence runs across a token. A span of a drawing that has its own place is a line."""
    if token.kind == "other":
        return not token.source.startswith(("<!--", "<![if", "<![endif"))
    is_line = token.name == "tspan" and not {"x", "y"}.isdisjoint(token.attributes())
    return token.name in BLOCKS or token.kind == "raw" or is_line


def _has_words(item: _Item) -> bool:
    if isinstance(item, list) or item.kind != "text":
        return False
    return any(map(str.isalpha, html.unescape(item.source)))


def _shown(tag: Ends[list[Any]]) -> str:
    texts = (part.source for part in tag.opening if isinstance(part, HtmlToken) and part.kind == "text")
    return html.unescape("".join(texts))


def _peel(run: list[_Item], end: int) -> HtmlToken:
    """Take the whitespace off one end of a run, which is the source's layout."""
    token = run[end]
    if isinstance(token, list) or token.kind != "text":
        return HtmlToken("text", "")
    rest = (token.source.rstrip if end else token.source.lstrip)(_SPACES)
    run[end] = HtmlToken("text", rest)
    return HtmlToken("text", token.source.removeprefix(rest) if end else token.source.removesuffix(rest))
