"""LaTeX. Only what is known to be prose is translated, and all else is kept as it is written."""

from dragoman.documents.latex.prose import walk

__all__ = ["walk"]
