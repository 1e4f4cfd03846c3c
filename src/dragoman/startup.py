"""A quicker start for Dragoman's own processes."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Collect no garbage meanwhile, and never among what is there at the end.

    Imports make next to none, and looking for it takes a sixth of their time. It affects the whole process,
    so the Python API must not use it.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
