"""PowerPoint presentations: each slide with its notes, comments and charts, and then what slides inherit."""

from dragoman.documents.document import Document, Walk
from dragoman.documents.office import embedded, ooxml, ooxml_turning
from dragoman.documents.xml import Element
from dragoman.text import direction

_TEMPLATES = ("slideMaster", "slideLayout", "notesMaster", "handoutMaster")
# So many slides show which way the original is written.
_SAMPLE = 20


def walk(document: Document) -> Walk[None]:
    package = ooxml.OoxmlPackage(document, "presentation", "a PowerPoint presentation")
    slides = [part for _, part in package.listed("sldId", "slide")]
    masters = package.related(package.main, _TEMPLATES)
    turn = _Turn(package, slides, masters)
    for part, root in package.reached(slides, [*ooxml.GRAPHICS, "notesSlide", "comments"]):
        if part.kind == "comments":
            yield from ooxml.contents(root.iterfind("{*}cm/{*}text"))
        with embedded.workbook_follows(package, part, root):
            yield from ooxml.drawings(document, root)
        turn.apply(root, part.kind)
    for part, root in package.reached(masters, [*ooxml.GRAPHICS, "slideLayout"]):
        yield from ooxml.drawings(document, root, but=_prompts(root))
        turn.apply(root, part.kind)
    for section in package.root.iterfind(".//{*}sectionLst/{*}section"):
        yield from ooxml.attributes(section, ["name"])
    ooxml.relabel(document, package.root)
    turn.apply(package.root, "presentation")
    package.save(package.main, package.root)
    package.finish()


class _Turn:
    """The change of direction that a presentation needs, if any."""

    def __init__(
        self, package: ooxml.OoxmlPackage, slides: list[ooxml.Part], masters: list[ooxml.Part]
    ) -> None:
        self._language = package.document.language
        self._to_right = self._was_right = self._inherits = False
        if package.document.output:
            texts = (
                each.text or "" for part in slides[:_SAMPLE] for each in package.elements(part.name, "t")
            )
            self._to_right = direction.is_right_to_left(self._language)
            self._was_right = direction.was_right_to_left(package.document.source, "".join(texts))
            self._inherits = any(package.elements(part.name, "txStyles") for part in masters)

    def apply(self, root: Element, kind: str) -> None:
        if not (self._to_right or self._was_right):
            return
        if kind not in ooxml.GRAPHICS:
            ooxml_turning.realign(
                root, to_right=self._to_right, was_right=self._was_right, inherits=self._inherits
            )
        ooxml_turning.direct(root, self._language)
        if kind == "presentation":
            root.set("rtl", str(int(self._to_right)))


def _prompts(root: Element) -> set[Element]:
    """The paragraphs such as "Click to add a title", which no audience sees."""
    return {
        paragraph
        for shape in root.iter("{*}sp")
        for placeholder in shape.iterfind("{*}nvSpPr/{*}nvPr/{*}ph")
        for paragraph in shape.iterfind("{*}txBody/{*}p")
        # LibreOffice writes an empty footer as "<footer>".
        if placeholder.get("type") not in ("hdr", "ftr") or paragraph.findtext(".//{*}t", "").startswith("<")
    }
