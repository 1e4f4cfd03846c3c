"""Word documents: the body, then headers, footers, notes and comments, each with what is drawn in it."""

from itertools import count

from lxml import etree

from dragoman.documents.document import Document, Walk
from dragoman.documents.office import docx_runs, ooxml, proofing
from dragoman.documents.xml import Element, attribute, local, sibling

_STORIES = ("header", "footer", "footnotes", "endnotes", "comments")
_LANGUAGE = {"western": "val", "asian": "eastAsia", "complex": "bidi"}
# The schema wants a run's language before these.
_AFTER_LANGUAGE = ("eastAsianLayout", "specVanish", "oMath", "rPrChange")


def walk(document: Document) -> Walk[None]:
    package = ooxml.OoxmlPackage(document, "document", "a Word document")
    yield from _story(document, package.root)
    package.save(package.main, package.root)
    parts = package.related(package.main, [*ooxml.GRAPHICS, *_STORIES, "styles"])
    for part, root in package.reached(parts, ooxml.GRAPHICS):
        if part.kind == "styles":
            _add_default_language(root)
            _relabel(document, root)
        else:
            yield from (_story if part.kind in _STORIES else ooxml.drawings)(document, root)
    if package.related(package.main, ["aFChunk"]):
        document.warn("not_translated", "content imported from another file was left; save it in Word first")
    package.finish()


def _story(document: Document, root: Element) -> Walk[None]:
    controls = list(root.iter(sibling(root, "sdt")))
    bound = {each: _text_in(each) for each in controls if each.find("{*}sdtPr/{*}dataBinding") is not None}
    chosen = {inner for each in controls if docx_runs.holds_value(each) for inner in each.iter("{*}p")}
    for paragraph in list(root.iter(sibling(root, "p"))):
        if paragraph not in chosen:
            yield from docx_runs.paragraph(document, paragraph)
    for element in root.iter(
        *(sibling(root, name) for name in ("hyperlink", "tblCaption", "tblDescription"))
    ):
        yield from ooxml.attributes(element, ("tooltip", "val"))
    yield from ooxml.drawings(document, root)
    for control, said in bound.items():
        if _text_in(control) != said:  # Word would fill it from its data again, in the old language.
            etree.strip_elements(control[0], "{*}dataBinding")
    _renumber(root)
    _relabel(document, root)


def _text_in(control: Element) -> str:
    return "".join(each.text or "" for each in control.iter("{*}t"))


def _renumber(root: Element) -> None:
    """Give a tracked change of formatting an id of its own on each run that it now lies on."""
    key, seen, unused = sibling(root, "id"), set(), None
    for change in root.iter(sibling(root, "rPrChange")):
        if change.get(key) in seen:
            if unused is None:
                ids = (attribute(each, "id") for each in root.iter(sibling(root, "*")))
                numbers = (int(each) for each in ids if each.isdecimal() and len(each) < 20)
                unused = count(max(numbers, default=0) + 1)
            change.set(key, str(next(unused)))
        seen.add(change.get(key))


def _add_default_language(styles: Element) -> None:
    parent = styles
    for name in ("docDefaults", "rPrDefault", "rPr", "lang"):
        if (child := parent.find(sibling(styles, name))) is None:
            earlier = [each for each in parent if name == "lang" and local(each) not in _AFTER_LANGUAGE]
            place = sum(each.prefix == styles.prefix for each in earlier)
            parent.insert(place, child := parent.makeelement(sibling(styles, name)))
        parent = child


def _relabel(document: Document, root: Element) -> None:
    if not document.output:
        return
    locale = proofing.locale(document.language)
    for label in root.iter(sibling(root, "lang")):
        label.set(sibling(root, _LANGUAGE[locale.script]), locale.tag)
