"""HTML that lies within a file of another format."""

from dragoman.documents import html
from dragoman.documents.document import Document, Walk, recorded


def fragment(document: Document, source: str, name: str | None = None) -> Walk[str]:
    """Translate HTML, with `name` as each unit's id. If no text changes, it comes back exactly as it was."""
    written, answers = yield from recorded(html.page(document, source), name)
    return written if any(answer and answer.text != unit.text for unit, answer in answers) else source
