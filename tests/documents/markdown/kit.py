"""Examples in which «guillemets» mark the text that readers see."""

import re

from dragoman.documents.markdown.blocks import walk
from tests.documents.kit import rewritten


def source_of(example):
    return re.sub("[«»]", "", example)


def check(example, name="page.md"):
    """Assert that what is marked is translated, and that nothing else changes."""
    expected = re.sub("«([^»]*)»", lambda found: found[1].upper(), example)
    for end in ("\n", "\r\n"):
        source = source_of(example).replace("\n", end)
        assert rewritten(walk, source, name=name) == expected.replace("\n", end)
        assert rewritten(walk, source, None, name=name) == source
