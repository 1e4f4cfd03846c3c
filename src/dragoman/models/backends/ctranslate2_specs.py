"""CTranslate2's descriptions of models, imported without PyTorch.

They import it wherever it is installed, which would cost every command and server seconds and hundreds of
megabytes once the extra `train` is there. We only ever give them NumPy's arrays.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["Activation", "TransformerSpec", "specs"]


@contextmanager
def _hidden(module: str) -> Iterator[None]:
    """Have it seem not to be installed, unless it has been imported already."""
    if module in sys.modules:
        yield
        return
    sys.modules[module] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[module]


with _hidden("torch"):
    from ctranslate2 import specs
    from ctranslate2.specs import Activation, TransformerSpec
