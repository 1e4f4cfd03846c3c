"""Engines for the server and the process of a test alike."""

import re


def forgetful(texts):
    """It loses terms and placeholders, so that there are warnings."""
    return [re.sub(r"\[?X\d+X?\]?", "it", text).swapcase() for text in texts]
