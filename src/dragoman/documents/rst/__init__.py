"""reStructuredText, with Sphinx's roles and directives.

docutils' tree does not say where its text came from, so the blocks are found here and edited in place.
docutils reads the tables, and checks each translated block against its original.
"""

from dragoman.documents.rst.blocks import walk

__all__ = ["walk"]
