"""HTML that lies within a file of another format."""

from dragoman.documents import html
from dragoman.documents.document import Document, Walk, overheard


def fragment(document: Document, source: str, name: str | None = None) -> Walk[str]:
    """As `html.page`, with `name` as each unit's id. If no text changes, nor does its spelling or layout."""
    written, heard = yield from overheard(html.page(document, source), name)
    return written if any(answer and answer.text != unit.text for unit, answer in heard) else source
