"""EPUB 2 and 3: the title and description, the chapters in reading order, and the tables of contents."""

import re
from collections.abc import Iterable

from dragoman.documents import html
from dragoman.documents.document import ENTITIES, Document, Walk, ask_text, language_in
from dragoman.documents.html import turning
from dragoman.documents.office import proofing
from dragoman.documents.office.archive import CONTAINER, Archive
from dragoman.documents.xml import LANG, Element
from dragoman.text import direction, encoding

_DC = "{http://purl.org/dc/elements/1.1/}"
# These only scramble fonts, by a key that is the book's identifier.
_OBFUSCATIONS = ("http://www.idpf.org/2008/embedding", "http://ns.adobe.com/pdf/enc#RC")
_PAGES, _NCX = ("application/xhtml+xml", "text/html"), "application/x-dtbncx+xml"
_PROGRESSION = "page-progression-direction"
_COLUMNS = re.compile(r"(writing-mode\s*:\s*)(?:vertical|tb)-rl")
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")


def walk(document: Document) -> Walk[None]:
    archive = Archive(document)
    methods = archive.elements("META-INF/encryption.xml", "EncryptionMethod")
    if any(method.get("Algorithm") not in _OBFUSCATIONS for method in methods):
        raise document.refusal("it is encrypted by DRM; ask its publisher for a copy without")
    paths = (archive.find(each.get("full-path", "")) for each in archive.elements(CONTAINER, "rootfile"))
    packages = [path for path in dict.fromkeys(paths) if path and not path.lower().endswith(".pdf")]
    if not packages:
        raise document.refusal("its package document is missing, so it is damaged or is not an EPUB book")
    seen = set(packages)
    for path in packages:
        package = archive.parse(path)
        titles = " ".join(each.text or "" for each in package.iter(f"{_DC}title"))
        yield from _metadata(document, package)
        _direct(archive, path, package, titles)
        archive.put(path, package)
        order = {each.get("idref"): place for place, each in enumerate(package.iter("{*}itemref"))}
        for item in sorted(package.iter("{*}item"), key=lambda item: order.get(item.get("id"), len(order))):
            name, kind = archive.find(item.get("href", ""), path), item.get("media-type")
            if not name and item.get("id") in order:
                raise document.refusal("one of its chapters is missing, so it is damaged; get a new copy")
            if name and name not in seen and kind in (*_PAGES, _NCX):
                seen.add(name)
                yield from (_contents if kind == _NCX else _page)(archive, name)
    archive.finish()


def _metadata(document: Document, package: Element) -> Walk[None]:
    if (label := package.find(f".//{_DC}language")) is not None:
        document.declared = document.declared or language_in((label.text or "").strip())
        label.text = document.language
    yield from _labels(document, package, package.iter(f"{_DC}title", f"{_DC}description"))


def _direct(archive: Archive, path: str, package: Element, titles: str) -> None:
    """Make a book's pages turn, and its style sheets run, the way that its new language does."""
    document, spine = archive.document, package.find("{*}spine")
    if not document.output or spine is None:
        return
    way = "rtl" if direction.is_right_to_left(document.language) else "ltr"
    is_turned = direction.turns(document.language, document.source or document.declared, titles)
    # Japanese and Chinese books in columns are read from the right too.
    loses_columns = spine.get(_PROGRESSION) == "rtl" and proofing.locale(document.language).script != "asian"
    is_new = package.get("version") != "2.0"
    if (way == "rtl" and is_new) or (_PROGRESSION in spine.attrib and (is_turned or loses_columns)):
        spine.set(_PROGRESSION, way)
    for each in [package, *package.iter(f"{_DC}title", f"{_DC}description")] if is_turned else ():
        if "dir" in each.attrib:
            each.set("dir", way)
    for item in package.iterfind(".//{*}item[@media-type='text/css']") if is_turned or loses_columns else ():
        if name := archive.find(item.get("href", ""), path):
            # Only ASCII changes, so the rest may be in any encoding.
            css = _COLUMNS.sub(r"\1horizontal-tb", archive.read(name).decode("latin-1"))
            archive.put(name, (turning.turned_sheet(css, way) if is_turned else css).encode("latin-1"))


def _contents(archive: Archive, name: str) -> Walk[None]:
    root = archive.parse(name)
    holders = [*root.iterchildren("{*}docTitle"), *root.iterfind("{*}navMap//{*}navLabel")]
    holders += root.iterfind("{*}navList//{*}navLabel")
    texts = dict.fromkeys(text for each in holders for text in each.iter("{*}text"))  # Labels may be nested.
    yield from _labels(archive.document, root, texts)
    archive.put(name, root)


def _labels(document: Document, root: Element, elements: Iterable[Element]) -> Walk[None]:
    for element in [root, *elements]:
        text = element.text or ""
        if element.tag == f"{_DC}description" and _TAG.search(text):  # Shops show it as HTML.
            element.text = yield from html.fragment(document, text)
        elif element is not root and (words := re.sub(r"[ \t\r\n]+", " ", text).strip()):
            element.text = text if (said := (yield from ask_text(words))) == words else said
        if LANG in element.attrib:
            element.set(LANG, document.language)


def _page(archive: Archive, name: str) -> Walk[None]:
    document = archive.document
    source = encoding.decode(archive.read(name), document.name, document.warnings)
    if "<!ENTITY" in source.partition("<html")[0]:
        raise document.refusal(ENTITIES)
    written = yield from html.page(document, source, saved=True)
    if document.output:
        is_xml = html.nested(source) == source
        archive.put(name, (html.nested(written) if is_xml else written).encode(errors="replace"))
