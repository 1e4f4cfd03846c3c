"""A fragment of XML in no known vocabulary, whose sender says what its tags do.

Senders find their tags again by their exact text, which an XML library does not keep. So the fragment is cut
into tags here, and each is written back as it came. Its prefixes and entities need not be declared.
"""

import html
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from html.entities import html5
from itertools import groupby

import regex

from dragoman.documents.document import ENTITIES, Document, Unit, Walk, ask
from dragoman.documents.spelling import REFERENCE, Spelling
from dragoman.text import wrapping
from dragoman.text.markup import MarkupPiece, marked

_CDATA = "<![CDATA["
_NAME = r"[\p{L}_:][\w.:-]*+"
_TOKEN = regex.compile(
    rf"""(?P<text>[^<&]++) | (?P<reference>{REFERENCE.pattern})
    | <(?P<start>{_NAME})(?:\s++{_NAME}\s*+=\s*+(?:"[^"]*+"|'[^']*+'))*+\s*+/?>
    | </(?P<end>{_NAME})\s*+>
    | <!\[CDATA\[(?P<data>.*?)\]\]>
    | <!--.*?--> | <\?.*?\?> | <!DOCTYPE[^\[>]*+>""",
    regex.VERBOSE | regex.DOTALL,
)


@dataclass(slots=True)
class _Node:
    """An element or a CDATA section. With no `name`, it is a comment or a declaration. All is as written."""

    name: str
    opening: str
    content: list["_Node | str"] = field(default_factory=list)
    closing: str = ""

    @property
    def children(self) -> list["_Node"]:
        return [each for each in self.content if isinstance(each, _Node) and each.name]

    def is_among(self, names: Collection[str]) -> bool:
        return self.name in names or self.name.rpartition(":")[2] in names

    def __str__(self) -> str:
        return "".join([self.opening, *map(str, self.content), self.closing])


@dataclass(frozen=True, slots=True)
class Tagged:
    """The walk for tagged text, with the names of the elements that are `ignored` or `splitting`.

    With `outline`, each child of an element that has no text of its own is a unit, unless one is `joining`.
    With `unwrapping`, a line break does not end a sentence.
    """

    ignored: Collection[str] = ()
    splitting: Collection[str] = ()
    joining: Collection[str] = ()
    outline: bool = True
    unwrapping: bool = False

    def __call__(self, document: Document, source: str) -> Walk[str]:
        root = _parsed(document, source)
        yield from self._within(root)
        return str(root)

    def _within(self, node: _Node) -> Walk[None]:
        loose = any(isinstance(each, str) and html.unescape(each).strip() for each in node.content)
        apart = self.outline and not loose and not any(each.is_among(self.joining) for each in node.children)
        for child in node.children if apart else list(self._split_off(node)):
            if not child.is_among(self.ignored):
                yield from self._within(child)
        if not apart:
            texts: list[str] = []
            unit: Unit = marked(list(self._pieces(node, texts)))
            if (translation := (yield from ask(unit))) and translation != unit:
                node.content = list(_written(translation, node, Spelling(texts)))

    def _pieces(self, node: _Node, texts: list[str]) -> Iterator[MarkupPiece]:
        """A node's content. Its escaped text is also added to `texts`."""
        for each in _with_texts_joined(node.content):
            if isinstance(each, str) and node.opening == _CDATA:
                yield "text", each
            elif isinstance(each, str):
                texts.append(each)
                soft = wrapping.breaks_within_sentences(each) if self.unwrapping else []
                yield "text", html.unescape(wrapping.unwrap(each, soft)[0])
            elif self._is_whole(each):
                yield "kept", each
            else:
                yield "open", each
                yield from self._pieces(each, texts)
                yield "close", each

    def _split_off(self, node: _Node) -> Iterator[_Node]:
        for child in node.children:
            yield from [child] if self._is_whole(child) else self._split_off(child)

    def _is_whole(self, node: _Node) -> bool:
        empty = bool(node.name) and not node.content
        return empty or node.is_among(self.ignored) or node.is_among(self.splitting)


def _with_texts_joined(content: list[_Node | str]) -> Iterator[_Node | str]:
    for is_text, run in groupby(content, lambda each: isinstance(each, str)):
        if is_text:
            yield "".join(map(str, run))
        else:
            yield from run


def _parsed(document: Document, source: str) -> _Node:
    opened, place = [_Node("", "")], 0

    def invalid(cause: str) -> Exception:
        return document.refusal(f"not valid XML: {cause}", source.count("\n", 0, place) + 1)

    while place < len(source):
        if not (token := _TOKEN.match(source, place)):
            if source.startswith("<!DOCTYPE", place):
                raise document.refusal(ENTITIES)
            if source[place] == "&":
                raise invalid("an & must be written as &amp;")
            raise invalid("a tag is malformed, or a < is not written as &lt;")
        if token["end"]:
            if token["end"] != opened[-1].name:
                raise invalid("an end tag does not match the element that is open")
            opened.pop().closing = token[0]
        else:
            opened[-1].content.append(item := _item(token))
            if isinstance(item, _Node) and token["start"] and not token[0].endswith("/>"):
                document.check_depth(len(opened))
                opened.append(item)
        place = token.end()
    if len(opened) > 1:
        raise invalid("an element is not closed")
    return opened[0]


def _item(token: regex.Match[str]) -> _Node | str:
    """Text, or else a node. An entity of the sender's own is like an empty element."""
    if token["data"] is not None:
        return _Node(_CDATA, _CDATA, [token["data"]], "]]>")
    if token["reference"]:
        is_character = token[0][1:] in html5 or (token[0][1] == "#" and html.unescape(token[0]).isprintable())
        return token[0] if is_character or html.unescape(token[0]).isspace() else _Node(token[0], token[0])
    return token["text"] or _Node(token["start"] or "", token[0])


def _written(translation: Unit, parent: _Node, spelling: Spelling) -> Iterator[str]:
    opened = [parent]
    for kind, it in translation.pieces():
        in_cdata = opened[-1].opening == _CDATA
        if kind == "text":
            yield it.replace("]]>", f"]]]]>{_CDATA}>") if in_cdata else spelling.escaped(it)
        elif kind == "kept":
            yield f"]]>{it}{_CDATA}" if in_cdata else str(it)
        elif kind == "open":
            opened.append(it)
            yield it.opening
        else:
            yield opened.pop().closing
