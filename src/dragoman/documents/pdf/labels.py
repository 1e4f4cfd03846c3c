"""The texts of a PDF that are on no page: its title, bookmarks, comments, and a form's hints and choices."""

from collections.abc import Iterator

import pikepdf

from dragoman.documents import values
from dragoman.documents.document import Walk, ask_text
from dragoman.documents.office import choices
from dragoman.documents.pdf.reading.pages import annotations_of


def walk(pdf: pikepdf.Pdf) -> Walk[None]:
    for bookmark in _nodes([pdf.Root.get("/Outlines")], "/First", "/Next"):
        yield from _translate(bookmark, "/Title", "bookmark")
    for field in fields(pdf):
        yield from _translate(field, "/TU", "form field")
        if field.get("/FT") == "/Ch" and isinstance(field.get("/Opt"), pikepdf.Array):
            # What a choice submits stays, and it gets a label beside that.
            pairs = [
                list(each) if isinstance(each, pikepdf.Array) else [each] for each in field.Opt.as_list()
            ]
            said = yield from choices.translated(str(pair[-1]) for pair in pairs)
            if any(old != new for old, new in said.items()):
                field.Opt = [[pair[0], said[str(pair[-1])]] for pair in pairs]
    for number, page in enumerate(pdf.pages, 1):
        for annotation in annotations_of(page):
            is_comment = isinstance(annotation, pikepdf.Dictionary) and "/Popup" in annotation
            if (
                is_comment
                and (yield from _translate(annotation, "/Contents", f"page {number}"))
                and "/RC" in annotation
            ):
                del annotation.RC  # The same as rich text, which viewers prefer.
    for element in _nodes([pdf.Root.get("/StructTreeRoot")], "/K"):
        yield from _translate(element, "/Alt", "alt text")
    yield from _translate(pdf.trailer.get("/Info"), "/Title", "title")


def fields(pdf: pikepdf.Pdf) -> Iterator[pikepdf.Object]:
    return _nodes([pdf.Root.get("/AcroForm")], "/Fields", "/Kids")


def _translate(owner: pikepdf.Object | None, key: str, name: str) -> Walk[bool]:
    """Whether it has changed."""
    if not isinstance(owner, pikepdf.Dictionary) or not isinstance(owner.get(key), pikepdf.String):
        return False
    text = str(owner[key]).replace("\0", "")
    if values.is_data(text) or (said := (yield from ask_text(text, name))) == text:
        return False
    owner[key] = said
    return True


def _nodes(roots: list[pikepdf.Object | None], *links: str) -> Iterator[pikepdf.Object]:
    """The dictionaries of a tree, depth first and each once."""
    seen: set[tuple[int, int]] = set()
    waiting = roots
    while waiting:
        node = waiting.pop()
        if not isinstance(node, pikepdf.Dictionary | pikepdf.Array) or (
            node.is_indirect and node.objgen in seen
        ):
            continue
        seen.add(node.objgen)
        if isinstance(node, pikepdf.Array):
            waiting += list(node.as_list())[::-1]
        else:
            yield node
            waiting += [node.get(link) for link in reversed(links)]
