"""What goes with a translation: links, highlights, notes, and tags for screen readers."""

import pikepdf
from pikepdf import Name

from dragoman.documents.pdf.geometry import Box
from dragoman.documents.pdf.reading.pages import annotations_of


class MovedAnnotations:
    """An annotation goes to its words' first line, and a copy of it to each further one."""

    def __init__(self, pdf: pikepdf.Pdf) -> None:
        self._pdf = pdf
        self._moved: set[tuple[int, int]] = set()

    def place(self, key: tuple[int, int], page_number: int, box: Box) -> None:
        """`key` is its own page's number and its index there."""
        page = self._pdf.pages[page_number - 1]
        annotation = self._pdf.pages[key[0] - 1].Annots[key[1]]
        if key in self._moved or key[0] != page_number:
            own = {
                k: value
                for k, value in annotation.items()
                if k not in ("/P", "/StructParent", "/Popup", "/NM")
            }
            annotation = _add(self._pdf, page, pikepdf.Dictionary(own))
        else:
            self._moved.add(key)
        annotation.Rect = list(box)
        if "/QuadPoints" in annotation:
            annotation.QuadPoints = _quad(box)
        if "/AP" in annotation:  # Viewers draw it anew.
            del annotation.AP


def add_note(pdf: pikepdf.Pdf, page: pikepdf.Page, box: Box, text: str) -> None:
    note = pikepdf.Dictionary(
        Type=Name.Annot,
        Subtype=Name.Highlight,
        Rect=list(box),
        QuadPoints=_quad(box),
        C=[1, 0.95, 0.6],
        Contents=text,
    )
    _add(pdf, page, note)


class StructureTags:
    """Enters new content in a tagged file's structure tree, beside the content that it replaces."""

    def __init__(self, pdf: pikepdf.Pdf, page: pikepdf.Page) -> None:
        tree = pdf.Root.get("/StructTreeRoot", pikepdf.Dictionary()).get("/ParentTree")
        self._page, self._parents, self.is_tagged = page, None, tree is not None
        if (
            tree is not None
            and tree.is_indirect
            and isinstance(number := page.obj.get("/StructParents"), int)
        ):
            self._parents = pikepdf.NumberTree(tree).get(number)

    def opening(self, tag: int | None) -> str:
        """The instruction that begins the marked content."""
        parents = self._parents
        if tag is None or not isinstance(parents, pikepdf.Array) or not 0 <= tag < len(parents):
            return "/Artifact BMC" if self.is_tagged and tag is None else "/Span BMC"
        if not isinstance(element := parents[tag], pikepdf.Dictionary) or "/K" not in element:
            return "/Span BMC"
        number, children = (
            len(parents),
            list(element.K.as_list()) if isinstance(element.K, pikepdf.Array) else [element.K],
        )
        place = children.index(tag) + 1 if tag in children else len(children)
        children.insert(place, pikepdf.Dictionary(Type=Name.MCR, Pg=self._page.obj, MCID=number))
        element.K = pikepdf.Array(children)
        for outdated in ("/ActualText", "/Lang"):
            if outdated in element:
                del element[outdated]
        parents.append(element)
        return f"/Span <</MCID {number}>> BDC"


def _add(pdf: pikepdf.Pdf, page: pikepdf.Page, annotation: pikepdf.Dictionary) -> pikepdf.Object:
    added = pdf.make_indirect(annotation)
    listed = page.obj.get("/Annots")
    if not isinstance(listed, pikepdf.Array) or listed.is_indirect:  # Other pages may share it.
        page.obj.Annots = pikepdf.Array(annotations_of(page))
    page.obj.Annots.append(added)
    return added


def _quad(box: Box) -> list[float]:
    return [box.left, box.top, box.right, box.top, box.left, box.bottom, box.right, box.bottom]
