"""HTML that lies within a file of another format."""

from dataclasses import replace

from dragoman.documents import html
from dragoman.documents.document import Document, Walk


def fragment(document: Document, source: str, name: str | None = None) -> Walk[str]:
    """As `html.page`, with `name` as each unit's id. If no text changes, nor does its spelling or layout."""
    page, translation, changed = html.page(document, source), None, False
    while True:
        try:
            unit = page.send(translation)
        except StopIteration as end:
            return str(end.value) if changed else source
        translation = yield replace(unit, id=name)
        changed = changed or (translation is not None and translation.text != unit.text)
