"""Word documents: the body, then headers, footers, notes and comments, each with what is drawn in it."""

import io
import re
from itertools import count

from dragoman.documents.document import Document, Walk, ask
from dragoman.documents.office import embedded, ooxml, ooxml_turning, proofing, rtf
from dragoman.documents.office.docx import controls, drop_caps, imports, properties, runs, turning
from dragoman.documents.xml import Element, attribute, sibling
from dragoman.text import direction
from dragoman.text.markup import MarkupPiece, marked

# The glossary has the prompts that empty controls show.
_STORIES = ("header", "footer", "footnotes", "endnotes", "comments", "glossaryDocument")
_DESCRIBED = ("hyperlink", "tblCaption", "tblDescription")
_LANGUAGE = {"western": "val", "asian": "eastAsia", "complex": "bidi"}
# A control or a field that Word fills from the document's properties.
_SHOWN_PROPERTY = re.compile(
    rb'coreProperties\[1\]/\w+:(?:title|subject)|instr[^<>]{0,30}[>"] *(?:TITLE|SUBJECT)\b'
)
_COUNTER = re.compile(r"(%\d)")


def walk(document: Document) -> Walk[None]:
    yield from _file(document, is_imported=False)


def _file(document: Document, *, is_imported: bool) -> Walk[None]:
    package = ooxml.OoxmlPackage(document, "document", "a Word document")
    yield from _Word(package).walk()
    for part in (imported := package.related(package.main, ["aFChunk"])):
        is_rtf = (head := package.read(part.name)[:5]) == b"{\\rtf"
        if not is_rtf and (is_imported or not head.startswith(b"PK\3\4")):
            yield from imports.walk(package, part.name)
        else:
            output = io.BytesIO()
            inner = embedded.document_in(
                package, part.name, output if document.output else None, len(imported)
            )
            yield from rtf.walk(inner) if is_rtf else _file(inner, is_imported=True)
            package.put(part.name, output.getvalue())
    package.finish()


class _Word:
    def __init__(self, package: ooxml.OoxmlPackage) -> None:
        self._package, self._document = package, package.document
        named = next((package.parse(part.name) for part in package.related(package.main, ["styles"])), None)
        original = "".join(each.text or "" for each in package.root.iter("{*}t"))
        self._styles = properties.Styles(named, right_to_left=direction.reads_right_to_left(original))
        self._was_right_to_left = direction.was_right_to_left(self._document.source, original)
        self._was_complex = self._was_right_to_left or proofing.is_complex(original)
        self._has_direction = named is not None and turning.has_direction(named)
        self._properties: Element | None = None

    def walk(self) -> Walk[None]:
        package, document = self._package, self._document
        pages = [package.main, *(part.name for part in package.related(package.main, ["header", "footer"]))]
        if any(_SHOWN_PROPERTY.search(package.read(name)) for name in pages):
            for _, root in package.reached(package.related("", ["core-properties"]), ()):
                self._properties = root
                yield from ooxml.contents(root.iterchildren("{*}title", "{*}subject"))
        yield from self._story(package.root)
        self._finish(package.root)
        package.save(package.main, package.root)
        parts = package.related(package.main, [*ooxml.GRAPHICS, *_STORIES, "numbering", "styles"])
        for part, root in package.reached(parts, ooxml.GRAPHICS):
            if part.kind in ooxml.GRAPHICS:
                with embedded.workbook_follows(package, part, root):
                    yield from ooxml.drawings(document, root)
            elif part.kind == "numbering":
                yield from _list_labels(root)
            elif part.kind in _STORIES:
                yield from self._story(root)
            else:
                _add_default_language(root)
            self._finish(root, is_drawing=part.kind in ooxml.GRAPHICS)

    def _story(self, root: Element) -> Walk[None]:
        values = filter(controls.holds_value, root.iter(sibling(root, "sdt")))
        chosen = {paragraph for each in values for paragraph in each.iter("{*}p")}
        # These are found now, since a translation may put them in another order.
        described = root.iter(*(sibling(root, name) for name in _DESCRIBED))
        later = [*controls.labels(root), *(ooxml.attributes(each, ("tooltip", "val")) for each in described)]
        later.append(ooxml.drawings(self._document, root))
        with controls.rebound(root, self._properties):
            with drop_caps.joined(root):
                for paragraph in list(root.iter(sibling(root, "p"))):
                    if paragraph not in chosen:
                        yield from runs.paragraph(self._document, self._styles, paragraph)
            for each in later:
                yield from each

    def _finish(self, root: Element, *, is_drawing: bool = False) -> None:
        """Give a part its new language and direction."""
        if not self._document.output:
            return
        locale = proofing.locale(self._document.language)
        is_right_to_left = direction.is_right_to_left(self._document.language)
        if is_right_to_left or self._was_right_to_left:
            ooxml_turning.direct(root, self._document.language)
        if is_drawing:
            return
        if locale.script == "complex" and not self._was_complex:
            turning.to_complex_script(root)
        elif locale.script != "complex" and self._was_complex:
            turning.from_complex_script(root)
        if self._was_right_to_left and not self._has_direction:
            turning.align_to_start(root)
        if is_right_to_left:
            turning.to_right_to_left(root)
        elif self._was_right_to_left:
            turning.to_left_to_right(root)
        _renumber(root)
        for label in root.iter(sibling(root, "lang")):
            label.set(sibling(root, _LANGUAGE[locale.script]), locale.tag)


def _list_labels(numbering: Element) -> Walk[None]:
    """Translate the words that numbering adds, as in "Chapter %1"."""
    for label in numbering.iterfind(".//{*}lvl/{*}lvlText"):
        parts = enumerate(_COUNTER.split(said := attribute(label, "val")))
        pieces: list[MarkupPiece] = [("kept" if place % 2 else "text", part) for place, part in parts]
        is_bullet = not _COUNTER.search(said) and sum(map(str.isalpha, said)) <= 2
        if not is_bullet and (translation := (yield from ask(marked(pieces, show=str)))):
            label.set(sibling(label, "val"), translation.plain)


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
        parent = properties.child(parent, name)
