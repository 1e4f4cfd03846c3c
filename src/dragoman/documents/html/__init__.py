"""HTML: whole pages, and the fragments that other formats hold."""

from dragoman.documents.html.pages import fragment, nested, page, walk

__all__ = ["fragment", "nested", "page", "walk"]
