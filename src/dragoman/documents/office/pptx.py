"""PowerPoint presentations: each slide with its notes, comments and charts, and then what slides inherit."""

from dragoman.documents.document import Document, Walk
from dragoman.documents.office import ooxml
from dragoman.documents.xml import Element

_TEMPLATES = ("slideMaster", "slideLayout", "notesMaster", "handoutMaster")


def walk(document: Document) -> Walk[None]:
    package = ooxml.OoxmlPackage(document, "presentation", "a PowerPoint presentation")
    slides = [part for _, part in package.listed("sldId", "slide")]
    masters = package.related(package.main, _TEMPLATES)
    for part, root in package.reached(slides, [*ooxml.GRAPHICS, "notesSlide", "comments"]):
        if part.kind == "comments":
            yield from ooxml.contents(root.iterfind("{*}cm/{*}text"))
        yield from ooxml.drawings(document, root)
    for _, root in package.reached(masters, [*ooxml.GRAPHICS, "slideLayout"]):
        yield from ooxml.drawings(document, root, but=_prompts(root))
    ooxml.relabel(document, package.root)
    package.save(package.main, package.root)
    package.finish()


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
