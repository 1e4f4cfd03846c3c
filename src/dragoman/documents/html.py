"""HTML. A unit is a run of text and inline elements; all around it stays as it was written."""

import html
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from dragoman.documents.document import Document, Walk, ask, recorded
from dragoman.documents.html_tokens import HtmlToken, tokens
from dragoman.text.markup import Ends, Marked, MarkupPiece, marked


def _names(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


# Any other element, a custom one too, lies within a sentence.
_BLOCKS = _names(
    """address article aside audio base blockquote body button canvas caption center col colgroup datalist
    dd details dialog dir div dl dt fieldset figcaption figure footer form frame frameset h1 h2 h3 h4 h5 h6
    head header hgroup hr html iframe legend li link listing main menu meta nav noembed noframes noscript
    object ol optgroup option p pre script search section select source style summary table tbody td template
    textarea tfoot th thead title tr track ul video xmp"""
)
_VOID = _names("area base br col embed frame hr img input link meta param source track wbr")
_UNTOUCHED = _names("code kbd listing math pre rp rt samp script style svg textarea tt var xmp")
# These end where the next of their kind begins, or where their parent ends.
_END_IMPLIED = _names("dd dt li option p td th tr")
_PICTURES = _names("img input embed")
_READABLE = ("alt", "title", "placeholder", "aria-label")
_READABLE_META = ("description", "og:title", "og:description")
_CHARSET = re.compile(r"""(?i)\b(?:charset|encoding)\s*=\s*["']?([\w-]+)""")
_TAG_NAME = re.compile(r"[^\s/<>]+")
_SPACES = "\t\n\f\r "
_WHITESPACE = re.compile(f"[{_SPACES}]+")

# A token, or the tokens of an element that is taken whole.
_Item = HtmlToken | list[HtmlToken]


def walk(document: Document) -> Walk[None]:
    document.write((yield from page(document, document.text(), saved=True)))


def page(document: Document, source: str, *, saved: bool = False) -> Walk[str]:
    """Translate a page or a fragment. One that will be `saved` is made to declare UTF-8."""
    reader = _Reader(document, source, saved)
    translations = []
    for unit in reader.units():
        translations.append((yield from ask(unit)) or unit)
    return reader.written(translations)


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
    def __init__(self, document: Document, source: str, saved: bool) -> None:
        self._document, self._tokens, self._saved = document, list(tokens(source)), saved
        self._tags: defaultdict[str, list[int]] = defaultdict(list)
        for index, token in enumerate(self._tokens):
            self._tags[token.name].append(index)
        # XHTML may not have this entity.
        self._hard_space = "&nbsp;" if "&nbsp;" in source else "\xa0"
        self._units: list[Marked[Any]] = []
        # Tokens to write as they are, and the numbers of units.
        self._parts: list[HtmlToken | int] = []
        self._attributes: dict[HtmlToken, list[tuple[tuple[int, int], int]]] = {}

    def units(self) -> list[Marked[Any]]:
        run: list[_Item] = []
        for item in self._items():
            first = _tokens_of(item)[0]
            is_declaration = first.kind == "other" and not first.source.startswith("<!--")
            if first.name in _BLOCKS or first.kind == "raw" or is_declaration:
                self._end_run(run)
                self._parts += _tokens_of(item)
                run = []
            else:
                run.append(item)
        self._end_run(run)
        return self._units

    def _items(self) -> Iterator[_Item]:
        """The tokens, but with each element that must stay as it is taken whole."""
        place = 0
        while place < len(self._tokens):
            token, end = self._tokens[place], place + 1
            if token.kind == "start" and not _is_forbidden(token):
                self._read_attributes(token)
            if token.kind == "start" and (token.name in _UNTOUCHED or _is_forbidden(token)):
                end = self._end_of(place)
                yield self._tokens[place:end]
            else:
                yield [token] if token.kind == "start" and token.name in _PICTURES else token
            place = end

    def _end_of(self, place: int) -> int:
        """The index after an element's end tag, or, if it was left open, where a browser would end it."""
        first, inside = self._tokens[place], Counter[str]()
        if first.name in _VOID or first.closes_itself:
            return place + 1
        for index in range(place + 1, len(self._tokens)):
            token = self._tokens[index]
            in_list = inside["ul"] or inside["ol"] or inside["table"] or inside["dl"]
            ends_it = token.name == first.name or first.name not in _BLOCKS | {"math", "svg"}
            if (
                token.kind == "start"
                and token.name in _END_IMPLIED
                and ends_it
                and not in_list
                and not self._is_closed(first, index)
            ):
                return index
            if token.kind == "start":
                inside[token.name] += 1
            elif token.kind == "end" and inside[token.name]:
                inside[token.name] -= 1
            elif token.kind == "end" and (token.name == first.name or token.name in _BLOCKS - _VOID):
                return index + (token.name == first.name)
        return len(self._tokens)

    def _is_closed(self, first: HtmlToken, place: int) -> bool:
        """Whether an inline element has an end tag to come, before another of its kind begins."""
        later = self._tags[first.name]
        following = later[(at := bisect_left(later, place)) : at + 1]
        return first.name not in _END_IMPLIED and any(
            self._tokens[index].kind == "end" for index in following
        )

    def _read_attributes(self, token: HtmlToken) -> None:
        spans = token.attributes()
        said = {name: token.value(span).lower() for name, span in spans.items()}
        names = [*_READABLE]
        if token.name == "meta" and (said.get("name") or said.get("property")) in _READABLE_META:
            names.append("content")
        # The value of a submit button that has a name is sent to the server.
        labelled = ("button", "reset") if "name" in said else ("button", "reset", "submit")
        if token.name == "input" and said.get("type") in labelled:
            names.append("value")
        for span in sorted(spans[name] for name in names if any(map(str.isalpha, said.get(name, "")))):
            self._attributes.setdefault(token, []).append((span, len(self._units)))
            self._units.append(marked([("text", html.unescape(token.value(span)))]))

    def _end_run(self, run: list[_Item]) -> None:
        if not any(map(_has_words, run)):
            for each in run:
                self._parts += _tokens_of(each)
            return
        if len(links := _links(run)) > 1:
            for link in links:
                self._end_run(link)
            return
        lead, trail = _peel(run, 0), _peel(run, -1)
        self._parts += [lead, len(self._units), trail]
        self._units.append(marked(self._pieces(run), show=_shown))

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
                text = _WHITESPACE.sub(" ", html.unescape(source))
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
                if each.kind != "start" or each.name in _VOID or each.closes_itself:
                    close([])
        while opened:
            close([])
        return pieces

    def written(self, units: Sequence[Marked[Any]]) -> str:
        language = self._document.language

        def spelt(token: HtmlToken) -> str:
            source = token.source
            declares = self._saved and (token.name == "meta" or source.startswith("<?xml"))
            said = _CHARSET.search(source) if declares and token not in self._attributes else None
            if said and said[1].lower() != "utf-8":
                return f"{source[: said.start(1)]}UTF-8{source[said.end(1) :]}"
            values = [(span, units[number].text) for span, number in self._attributes.get(token, ())]
            if token.kind == "start" and token.name == "html":
                own = token.attributes()
                values += [
                    (own[name], language)
                    for name in ("lang", "xml:lang")
                    if name in own and token.value(own[name])
                ]
            for (start, end), text in sorted(values, reverse=True):
                if text != html.unescape(token.value((start, end))):
                    value = self._escaped(text).replace('"', "&quot;")
                    source = f'{source[:start]}"{value}"{source[end:]}'
            return source

        def written(part: HtmlToken | int) -> Iterator[str]:
            if isinstance(part, HtmlToken):
                yield spelt(part)
                return
            breaking = False
            for kind, it in units[part].pieces():
                if kind == "text":
                    yield self._escaped(it.replace("\n", "" if breaking else " "))
                else:
                    breaking = kind == "open" and it.opening[0].name == "br"
                    yield from map(spelt, it.at(kind))

        return "".join(text for part in self._parts for text in written(part))

    def _escaped(self, text: str) -> str:
        return html.escape(text, quote=False).replace("\xa0", self._hard_space)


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


def _tokens_of(item: _Item) -> list[HtmlToken]:
    return item if isinstance(item, list) else [item]


def _has_words(item: _Item) -> bool:
    if isinstance(item, list) or item.kind != "text":
        return False
    return any(map(str.isalpha, html.unescape(item.source)))


def _shown(tag: Ends[list[HtmlToken]]) -> str:
    return html.unescape("".join(token.source for token in tag.opening if token.kind == "text"))


def _is_forbidden(token: HtmlToken) -> bool:
    if "translate" not in token.source.lower():
        return False
    said = {name: token.value(span).lower() for name, span in token.attributes().items()}
    return said.get("translate") == "no" or "notranslate" in said.get("class", "").split()


def _peel(run: list[_Item], end: int) -> HtmlToken:
    """Take the whitespace off one end of a run, which is the source's layout."""
    token = run[end]
    if isinstance(token, list) or token.kind != "text":
        return HtmlToken("text", "")
    rest = (token.source.rstrip if end else token.source.lstrip)(_SPACES)
    run[end] = HtmlToken("text", rest)
    return HtmlToken("text", token.source.removeprefix(rest) if end else token.source.removesuffix(rest))
