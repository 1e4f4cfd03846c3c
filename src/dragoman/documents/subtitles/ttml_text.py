"""A TTML paragraph as a cue's text in the syntax that the other formats have, and back.

In that text, a tag's number stands for a span. Spans that look alike on both sides of a line break are one. A
span with times of its own is a point, like WebVTT's timestamps, so that it stays in its cue.
"""

import html
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import cache

from dragoman.documents.spelling import Spelling
from dragoman.documents.subtitles import cue_text
from dragoman.documents.subtitles.cue_text import Syntax
from dragoman.documents.subtitles.ttml_times import is_timed
from dragoman.documents.xml_tree import BLANKS, XmlElement, XmlLeaf, XmlTree

SYNTAX = Syntax(
    re.compile(r"(?P<line>\n)|<[^<>]*+>"),
    html.unescape,
    lambda text: html.escape(text, quote=False),
    has_entities=False,
)

_LAYOUT = re.compile(f"[{BLANKS}]+")
_LINE_END = re.compile(r"\r\n?|\n")
_ID = re.compile(r"""(?<=\s)(?:xml:)?id\s*=\s*(?:"[^"]*"|'[^']*')\s*""")
_LANGUAGE = re.compile(r"""(\sxml:lang\s*=\s*["'])([\w-]+)""")
_LOOKS = ("color", "fontStyle", "fontWeight", "textDecoration", "ruby")
_SWITCHES = {"i": ("fontStyle", "italic"), "b": ("fontWeight", "bold"), "u": ("textDecoration", "underline")}
_READINGS = ("text", "textContainer", "delimiter")

_Spans = tuple[XmlElement, ...]


class Spans:
    """A file's styles, and a number for each kind of span in it."""

    def __init__(self, tree: XmlTree) -> None:
        self.tree = tree
        self.openings: list[tuple[str, str]] = []
        self._numbers: dict[tuple[str, str], int] = {}
        self._looks: dict[XmlElement, dict[str, str]] = {}
        self.number = cache(self._number)
        self.named = {
            each.get("xml:id") or each.get("id"): each
            for head in tree.root.children
            if head.local == "head"
            for each in head.descendants()
        }

    def look(self, element: XmlElement, depth: int = 0) -> dict[str, str]:
        """What an element says of its text's look, by itself or through the styles that it names."""
        if element not in self._looks:
            self._looks[element] = {}  # Styles may name each other.
            self._looks[element] = self._read_look(element, depth)
        return self._looks[element]

    def inherited_look(self, element: XmlElement) -> dict[str, str]:
        above = self.inherited_look(element.parent) if element.parent else {}
        region = self.named.get(element.attributes["region"]) if "region" in element.attributes else None
        # A paragraph's is wanted only once or twice, and there are too many to keep.
        own = self._read_look(element, 0) if element.local == "p" else self.look(element)
        return (self.look(region) if region else {}) | above | own

    def opening(self, span: XmlElement) -> str:
        """A span's start tag, with the metadata and animation that must follow it."""
        return self.tree.text[span.start : content_start(self.tree, span)].rstrip(BLANKS)

    def _read_look(self, element: XmlElement, depth: int) -> dict[str, str]:
        look: dict[str, str] = {}
        for name in element.get("style").split() if depth < 20 else ():
            look |= self.look(self.named[name], depth + 1) if name in self.named else {}
        return look | {name: value for name in _LOOKS if (value := element.get(element.name_for(name))[:40])}

    def _number(self, span: XmlElement) -> int:
        ends = _ID.sub("", self.opening(span)), self.tree.end_tag(span)
        if ends not in self._numbers:
            self._numbers[ends] = len(self.openings)
            self.openings.append(ends)
        return self._numbers[ends]

    def tag(self, span: XmlElement) -> str:
        """Its name tells the other formats' code what matters: colours tell speakers apart, as do italics."""
        look = self.look(span)
        name = "font " if "color" in look else "i." if look.get("fontStyle") == "italic" else "span "
        return f"{name}{self.number(span)}"


def content_start(tree: XmlTree, element: XmlElement) -> int:
    place = element.opened
    for each in tree.content(element):
        if isinstance(each, XmlElement):
            if each.local in ("span", "br"):
                break
            place = each.end
        elif each.text.strip(BLANKS):
            break
        else:
            place += len(each.source)
    return place


class TtmlParagraph:
    """A `<p>`, whose text lies in its `span` of the file."""

    def __init__(self, spans: Spans, element: XmlElement) -> None:
        self._spans, self._tree, self.element = spans, spans.tree, element
        source = self._tree.text[content_start(self._tree, element) : element.closing]
        layout = "" if _preserves_space(element) else BLANKS
        start = element.closing - len(source.lstrip(layout))
        self.span = start, start + len(source.strip(layout))
        self._break = f"<{element.name.removesuffix('p')}br/>"
        self._sources: list[str] = []
        self._asides: list[str] = []
        self._members: list[XmlElement] = []
        self.texts = list(self._texts(element, ()))
        timed = (_as_far_as_timed(spans) for spans, text in self.texts if text.strip(" \n"))
        # A point's number is its place among these.
        self._times = list(dict.fromkeys([(), *timed]))

    def numbered(self) -> str:
        """The text to translate."""
        written: list[tuple[list[str], str]] = []
        numbers = {timed: number for number, timed in enumerate(self._times)}
        current: _Spans = ()
        for spans, source in self.texts:
            timed, text = _as_far_as_timed(spans), source
            if timed != current and (words := text.lstrip(" \n")):
                current = timed
                text = f"{text.removesuffix(words)}<{numbers[timed]}>{words}"
            written.append((list(map(self._spans.tag, spans[len(timed) :])), text))
        return _tagged(written)

    def styled(self) -> str:
        """The text with only `<i>`, `<b>`, `<u>` and its colours, to be converted or spoken."""
        usual, written = self._spans.inherited_look(self.element), []
        for spans, text in self.texts:
            look = usual.copy()
            for span in spans:
                look |= self._spans.look(span)
            tags = [name for name, (key, value) in _SWITCHES.items() if look.get(key) == value]
            colour = re.sub(r"\W", "", look.get("color", ""))
            written.append(([f"font {colour}"] * bool(colour) + tags, text))
        return _tagged(written)

    def markup(self, body: str, label: str, language: str) -> str:
        """TTML for a translation of `numbered`. It nests, however the tags and points have come to lie.

        A span with the `label` of the old language gets the new `language`.
        """
        spelling, unused = Spelling(self._sources), defaultdict[int, deque[str]](deque)
        for span in self._members:
            unused[self._spans.number(span)].append(self._spans.opening(span))
        written: list[str] = []
        timed: list[int] = []
        marks: list[int] = []
        opened: list[int] = []

        def change_to(wanted: list[int]) -> None:
            shared = _shared(opened, wanted)
            written.extend(self._spans.openings[number][1] for number in reversed(opened[shared:]))
            for number in wanted[shared:]:  # An id is given only once.
                tag = unused[number].popleft() if unused[number] else self._spans.openings[number][0]
                written.append(
                    _LANGUAGE.sub(lambda old: old[1] + (language if old[2] == label else old[2]), tag)
                )
            opened[:] = wanted

        for kind, source in ((token.kind, token.source) for token in cue_text.tokens(body, SYNTAX)):
            if kind != "tag":
                change_to(timed + marks)
                written.append(self._break if kind == "line" else spelling.escaped(html.unescape(source)))
            elif source[1].isdigit():
                timed = list(map(self._spans.number, self._times[int(source[1:-1])]))
            elif source[1] == "/":
                del marks[-1:]
            else:
                marks.append(int(re.sub(r"\D", "", source)))
        change_to([])
        return "".join(written + self._asides)

    def _texts(self, parent: XmlElement, spans: _Spans) -> Iterator[tuple[_Spans, str]]:
        """Each text with the spans that it is in. A reading, which is set above its word, is left out."""
        place, start = parent.opened, content_start(self._tree, parent)
        for each in self._tree.content(parent):
            is_early = place < start
            place = each.end if isinstance(each, XmlElement) else place + len(each.source)
            if isinstance(each, XmlLeaf) and each.kind != "aside":
                yield spans, self._words(each, parent)
            elif is_early:
                continue
            elif isinstance(each, XmlLeaf):
                self._asides.append(each.source)
            elif each.local == "br":
                self._break = self._break if each.attributes else self._tree.text[each.start : each.end]
                yield spans, "\n"
            elif each.local != "span":
                self._asides.append(self._tree.text[each.start : each.end])
            elif not (ruby := self._spans.look(each).get("ruby")) or ruby == "none":
                self._members.append(each)
                yield from self._texts(each, (*spans, each))
            elif ruby not in _READINGS:
                yield from self._texts(each, spans)

    def _words(self, leaf: XmlLeaf, parent: XmlElement) -> str:
        source = SYNTAX.escape(leaf.text) if leaf.kind == "cdata" else leaf.source
        self._sources.append(_LAYOUT.sub(" ", source))
        source = _LINE_END.sub("\n", source) if _preserves_space(parent) else _LAYOUT.sub(" ", source)
        return SYNTAX.escape(html.unescape(source))


def _as_far_as_timed(spans: _Spans) -> _Spans:
    """Nested spans, as far as the last that has times."""
    return spans[: max((place for place, span in enumerate(spans, 1) if is_timed(span)), default=0)]


def _preserves_space(element: XmlElement | None) -> bool:
    while element and "xml:space" not in element.attributes:
        element = element.parent
    return element is not None and element.get("xml:space") == "preserve"


def _tagged(texts: Sequence[tuple[list[str], str]]) -> str:
    """Texts with their tags. White space between two texts is within the tags that they share."""
    written: list[str] = []
    opened: list[str] = []
    gap = ""
    for tags, text in [*texts, ([], "\0")]:
        if not (words := text.strip(" \n")):
            gap += text
            continue
        lead, _, trail = text.partition(words)
        shared = _shared(opened, tags)
        written += (f"</{re.split('[ .]', tag)[0]}>" for tag in reversed(opened[shared:]))
        written += [
            "\n" * (gap + lead).count("\n") or (gap + lead)[:1],
            *(f"<{tag}>" for tag in tags[shared:]),
        ]
        written.append(words)
        opened, gap = tags, trail
    return "".join(written[:-1]).strip(" ")


def _shared(one: Sequence[object], other: Sequence[object]) -> int:
    """How many items two lists begin with alike."""
    differing = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
