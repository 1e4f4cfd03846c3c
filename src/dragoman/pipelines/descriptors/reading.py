"""Opening a descriptor of either form."""

import os
from pathlib import Path

from dragoman.errors import GraphError, InputError
from dragoman.pipelines.descriptors import advocate, tables
from dragoman.pipelines.descriptors.descriptor import Descriptor
from dragoman.text import encoding

_LARGEST = 1 << 20


def read(name: str | os.PathLike[str]) -> Descriptor:
    """The form is told by the content."""
    file = Path(name)
    try:
        with file.open("rb") as opened:
            data = opened.read(_LARGEST + 1)
        if len(data) > _LARGEST or (data and not encoding.is_text(data[:4096])):
            raise GraphError(
                f"{file} is not a graph's descriptor; give an XML or TOML file, and the rest as input"
            )
        text = encoding.decode(data, str(file))
    except OSError as error:
        raise GraphError(f"cannot read the graph in {file}: {error.strerror}") from None
    except InputError as error:
        raise GraphError(str(error)) from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return (advocate.read if text.lstrip().startswith("<") else tables.read)(text, file)
