"""Word documents."""

from dragoman.documents.office.docx.stories import walk

__all__ = ["walk"]
