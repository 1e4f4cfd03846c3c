"""RTF. A paragraph's text is replaced where it stands, and all that is not text stays as it is written."""

from dragoman.documents.office.rtf.stories import walk

__all__ = ["walk"]
