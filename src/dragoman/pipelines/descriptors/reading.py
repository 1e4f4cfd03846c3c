"""Opening a descriptor of either form."""

import os
from pathlib import Path

from dragoman.errors import GraphError
from dragoman.pipelines.descriptors import advocate, tables
from dragoman.pipelines.descriptors.descriptor import Descriptor

_LARGEST = 1 << 20


def read(name: str | os.PathLike[str]) -> Descriptor:
    """Read a descriptor. Its content tells whether it is XML or TOML."""
    file = Path(name)
    not_one = f"{file} is not a graph's descriptor; give an XML or TOML file in UTF-8, and the rest as input"
    try:
        with file.open(encoding="utf-8-sig") as opened:
            text = opened.read(_LARGEST + 1)
    except OSError as error:
        raise GraphError(f"cannot read the graph in {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise GraphError(not_one) from None
    if len(text) > _LARGEST or "\0" in text:
        raise GraphError(not_one)
    return (advocate.read if text.lstrip().startswith("<") else tables.read)(text, file)
