"""OpenDocument texts, presentations and spreadsheets, with the charts and other objects that are in them."""

import posixpath
from collections.abc import Iterator

from dragoman.documents.document import Document, Walk, ask_text
from dragoman.documents.office import odf_cells, odf_runs, proofing
from dragoman.documents.office.archive import MANIFEST, Archive
from dragoman.documents.office.odf_cells import OFFICE
from dragoman.documents.office.odf_runs import TEXT, Looks
from dragoman.documents.office.paragraphs import look_of
from dragoman.documents.xml import Element, attribute, local

_STYLE, _FO, _SVG, _PRESENTATION = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("style", "xsl-fo-compatible", "svg-compatible", "presentation")
)
_PARAGRAPHS = (f"{TEXT}p", f"{TEXT}h")
_PLAIN = (
    *[f"{_SVG}title", f"{_SVG}desc", f"{TEXT}index-title-template"],
    *[f"{_PRESENTATION}header-decl", f"{_PRESENTATION}footer-decl"],
)
_LABELS = {
    script: (
        f"{space}language{end}",
        f"{space}country{end}",
        f"{space}script{end}",
        f"{_STYLE}rfc-language-tag{end}",
    )
    for script, space, end in [
        ("western", _FO, ""),
        ("asian", _STYLE, "-asian"),
        ("complex", _STYLE, "-complex"),
    ]
}
_UNSEEN = {"name", "family", "rsid", *(key.rpartition("}")[2] for keys in _LABELS.values() for key in keys)}
_PROMPTS = ("title", "subtitle", "outline", "notes")


def walk(document: Document) -> Walk[None]:
    archive = Archive(document)
    if archive.elements(MANIFEST, "encryption-data"):
        raise document.refusal("it is encrypted; save it without a password")
    content = archive.parse("content.xml")
    if content.tag != f"{OFFICE}document-content":
        raise document.refusal("it is not an OpenDocument file; save it as ODT, ODP or ODS")
    sheets = content.find(f"{OFFICE}body/{OFFICE}spreadsheet")
    cells = set() if sheets is None else (yield from odf_cells.spreadsheet(document, sheets, _looks(content)))
    if sheets is None or not document.columns:
        yield from _part(document, content, cells)
        links = (posixpath.join(attribute(each, "href"), "content.xml") for each in content.iter("{*}object"))
        for name in dict.fromkeys(map(archive.find, ["styles.xml", *links, "meta.xml"])):
            if name and name != archive.find("content.xml"):
                yield from _part(document, root := archive.parse(name), set())
                archive.put(name, root)
    archive.put("content.xml", content)
    archive.finish()


def _looks(root: Element) -> Looks:
    styles = root.iterfind(f"{OFFICE}automatic-styles/{_STYLE}style[@{_STYLE}family='text']")
    return {attribute(style, "name"): look_of(style, _UNSEEN) for style in styles}


def _part(document: Document, root: Element, done: set[Element]) -> Walk[None]:
    looks, left = _looks(root), done.union(_unread(root))
    for element in [each for each in root.iter(*_PARAGRAPHS, *_PLAIN) if each not in left]:
        if element.tag in _PARAGRAPHS:
            yield from odf_runs.paragraph(element, looks)
        elif element.text and not _is_address(element):
            element.text = yield from ask_text(element.text)
    if document.output:
        _relabel(root, proofing.locale(document.language))


def _unread(root: Element) -> Iterator[Element]:
    """The paragraphs of deleted text, of prompts such as "Click to add a title", and of values."""
    holders = list(root.iter("{*}tracked-changes", f"{OFFICE}forms"))
    for master in root.iter(f"{_STYLE}master-page"):
        holders += (each for each in master.iter("{*}*") if each.get(f"{_PRESENTATION}class") in _PROMPTS)
    holders += root.iterfind(f".//*[@{_PRESENTATION}placeholder='true']")
    for holder in holders:
        yield from holder.iter(*_PARAGRAPHS)
    for cell in root.iter(*odf_cells.CELLS):
        if not odf_cells.is_text(cell):
            yield from cell.iterchildren(*_PARAGRAPHS)


def _is_address(element: Element) -> bool:
    """Whether a description is in a chart's data, where it holds the range that the data came from."""
    return [local(each) for each in element.iterancestors()][:2] == ["g", "table-cell"]


def _relabel(root: Element, locale: proofing.Locale) -> None:
    language, country, *finer = _LABELS[locale.script]
    for label in root.iterfind(f"{OFFICE}meta/{{*}}language"):
        label.text = locale.tag
    for properties in root.iter(f"{_STYLE}text-properties"):
        is_default = next(properties.iterancestors()).tag == f"{_STYLE}default-style"
        # Elsewhere "zxx" says that a text is not to be checked.
        if is_default or properties.get(language, "zxx") not in ("zxx", "none"):
            properties.attrib.update({language: locale.language, country: locale.country or "none"})
            for key in finer:
                properties.attrib.pop(key, "")
