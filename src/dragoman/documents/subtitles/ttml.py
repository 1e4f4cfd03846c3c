"""TTML, with its profiles and forerunners: DFXP, IMSC, iTT, SMPTE-TT and EBU-TT. A cue is a `<p>`."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

from dragoman.documents import xml, xml_tree
from dragoman.documents.document import ENTITIES, Document, Walk, language_in
from dragoman.documents.subtitles.cues import Cue, Refusal
from dragoman.documents.subtitles.translation import translated_bodies
from dragoman.documents.subtitles.ttml_text import SYNTAX as SYNTAX
from dragoman.documents.subtitles.ttml_text import Spans, TtmlParagraph
from dragoman.documents.subtitles.ttml_times import TtmlTimeline
from dragoman.documents.xml_tree import XmlElement, XmlTree
from dragoman.languages import base
from dragoman.text.spans import spliced

# In seconds. A last cue with no end is taken to last so long.
_LAST_CUE = 5
_OTHER_LANGUAGE = "cues that are marked as being in another language than the rest were left as they are"


def walk(document: Document) -> Walk[None]:
    file = _File(xml.decoded(document), document.refusal, document.check_depth, document.source)
    document.declared = language_in(file.label)
    if file.has_other_languages:
        document.warn("not_translated", _OTHER_LANGUAGE)
    text, cues = file.script(TtmlParagraph.numbered)
    bodies = yield from translated_bodies(document, text, cues, SYNTAX)
    changes = []
    for element, cue, body in zip(file.paragraphs, cues, bodies, strict=True):
        if body != text[slice(*cue.span)]:
            paragraph = file.read(element)
            changes.append((*paragraph.span, paragraph.markup(body, file.label, document.language)))
    for element in file.labelled():
        tag = file.tree.start_tag(element, {"xml:lang": document.language})
        changes.append((element.start, element.opened, tag))
    xml_tree.save(document, spliced(file.tree.text, sorted(changes)))


def script(text: str, refusal: Refusal, check_depth: Callable[[int], None]) -> tuple[str, list[Cue]]:
    """What a file shows, as a text in `SYNTAX` with the cues in it."""
    return _File(text, refusal, check_depth).script(TtmlParagraph.styled)


class _File:
    """`paragraphs` are those in one language, whose `label` that is."""

    def __init__(
        self, text: str, refusal: Refusal, check_depth: Callable[[int], None], source: str | None = None
    ) -> None:
        self.tree = XmlTree(text, refusal, check_depth)
        if self.tree.root.local != "tt":
            raise refusal("it is not TTML: its root element must be <tt>", 0)
        if self.tree.entities:
            raise refusal(ENTITIES, 0)
        self._of_parent: Callable[[XmlElement | None, str], str] = cache(self._inherited)
        self._name_of = cache(self._read_name)
        self._refusal, self._spans = refusal, Spans(self.tree)
        found = [each for each in _containers(self.tree.root) if each.local == "p"]
        if not found:
            raise refusal("it has no cue with text; subtitles that are pictures cannot be translated", 0)
        self.label = self._main_label(found, source)
        self.paragraphs = [each for each in found if self._is_in_language(each)]
        self.has_other_languages = len(self.paragraphs) < len(found)

    def labelled(self) -> Iterator[XmlElement]:
        """The elements that name the language of those paragraphs."""
        for element in [self.tree.root, *_containers(self.tree.root)]:
            if "xml:lang" in element.attributes and self._is_in_language(element):
                yield element

    def read(self, element: XmlElement) -> TtmlParagraph:
        """A paragraph is read anew each time, since keeping all would take many times the file's size."""
        return TtmlParagraph(self._spans, element)

    def script(self, body_of: Callable[[TtmlParagraph], str]) -> tuple[str, list[Cue]]:
        timeline = TtmlTimeline(self.tree, self._refusal)
        texts, cues, place = [], [], 0
        for paragraph in map(self.read, self.paragraphs):
            texts.append(text := body_of(paragraph))
            cues.append(self._cue(paragraph, timeline, (place, place + len(text))))
            place += len(text)
        starts = sorted(cue.start for cue in cues)
        for number, cue in enumerate(cues):
            if cue.end < 0:
                later = bisect_right(starts, cue.start)
                cues[number] = replace(
                    cue, end=starts[later] if later < len(starts) else cue.start + _LAST_CUE
                )
        return "".join(texts), cues

    def _main_label(self, paragraphs: list[XmlElement], source: str | None) -> str:
        """That of the `source` language or of the root's, if any paragraph is in it. Else the first's."""
        labels = dict.fromkeys(self._inherited(each, "xml:lang") for each in paragraphs)
        wanted = filter(None, map(_language, (source or "", self._inherited(self.tree.root, "xml:lang"))))
        found = (label for language in wanted for label in labels if _language(label) == language)
        return next(found, next(iter(labels)))

    def _cue(self, paragraph: TtmlParagraph, timeline: TtmlTimeline, span: tuple[int, int]) -> Cue:
        """Its end is negative if it has none."""
        element, origin = paragraph.element, timeline.origin
        holders = [spans[-1] if spans else element for spans, text in paragraph.texts if text.strip()]
        shown = [timeline.intervals.get(each) or timeline.intervals[element] for each in holders or [element]]
        ends = [max(each.end - origin, 0) for each in shown if each.end is not None]
        agent = self._inherited(element, "agent").partition(" ")[0]
        voice = [
            self._inherited(element, "region"),
            agent,
            self._spans.inherited_look(element).get("color", ""),
        ]
        start = max(min(each.start for each in shown) - origin, 0)
        return Cue(start, max(ends, default=-1), span, voice, self._name_of(agent))

    def _read_name(self, agent: str) -> str:
        described = self._spans.named.get(agent) if agent else None
        names = [each for each in described.children[:8] if each.local == "name"] if described else []
        return " ".join(self.tree.own_text(names[0]).split())[:100] if names else agent

    def _inherited(self, element: XmlElement | None, name: str) -> str:
        """An attribute of an element or of the nearest around it. One with no prefix may have any."""
        if element is None:
            return ""
        value = element.get(name if ":" in name else element.name_for(name))
        return value.strip()[:100] or self._of_parent(element.parent, name)

    def _is_in_language(self, element: XmlElement) -> bool:
        return _language(self._inherited(element, "xml:lang")) in ("", _language(self.label))


def _language(label: str) -> str:
    return base(language_in(label) or "")


def _containers(parent: XmlElement) -> Iterator[XmlElement]:
    """The body, its divisions and their paragraphs."""
    for child in parent.children:
        if child.local in ("body", "div", "p"):
            yield child
        if child.local in ("body", "div"):
            yield from _containers(child)
