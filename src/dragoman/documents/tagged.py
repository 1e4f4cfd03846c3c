"""A fragment of XML in no known vocabulary, whose sender says what its tags do."""

from collections.abc import Collection
from dataclasses import dataclass

from lxml import etree

from dragoman.documents import xml
from dragoman.documents.document import Document, Walk, ask


@dataclass(frozen=True, slots=True)
class Tagged:
    """The walk for tagged text, with the names of the elements that are `ignored` or `splitting`.

    With `outline`, each child of an element that has no text of its own is a unit, unless one is `joining`.
    """

    ignored: Collection[str] = ()
    splitting: Collection[str] = ()
    joining: Collection[str] = ()
    outline: bool = True

    def __call__(self, document: Document, source: str) -> Walk[str]:
        prologue = xml.PROLOGUE.match(source)
        head = prologue[0] if prologue else ""
        root = xml.parse(document, f"<fragment>{source[len(head) :]}</fragment>".encode())
        yield from self._within(root)
        written = etree.tostring(root, encoding="unicode")
        if written == "<fragment/>":
            return head
        return head + written.removeprefix("<fragment>").removesuffix("</fragment>")

    def _within(self, element: xml.Element) -> Walk[None]:
        loose = "".join([element.text or "", *(child.tail or "" for child in element)]).strip()
        apart = self.outline and not loose and not any(xml.local(child) in self.joining for child in element)
        for child in element.iterchildren("*") if apart else self._split_off(element):
            if xml.local(child) not in self.ignored:
                yield from self._within(child)
        if not apart and (translation := (yield from ask(xml.unit_of(element, self._is_whole)))):
            xml.fill(element, translation)

    def _split_off(self, element: xml.Element) -> list[xml.Element]:
        return [
            each
            for child in element.iterchildren("*")
            for each in ([child] if self._is_whole(child) else self._split_off(child))
        ]

    def _is_whole(self, element: xml.Element) -> bool:
        name = xml.local(element)
        return name in self.ignored or name in self.splitting or not (len(element) or element.text)
