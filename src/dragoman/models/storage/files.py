"""A model's files as published, wherever they are."""

import json
import shutil
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from dragoman.models.failures import Unusable


class Files(ABC):
    @abstractmethod
    def find(self, *names: str) -> Path | None:
        """A local path to one of these alternatives, or None if the model has none of them."""

    def matching(self, pattern: str) -> list[Path]:
        """The files whose names fit a glob. Only a folder can be listed, so any other place has none."""
        return []

    def optional(self, name: str) -> Path | None:
        """A file that we can do without."""
        return self.find(name)

    def required(self, *names: str) -> Path:
        if path := self.find(*names):
            return path
        raise self.refusal(f"it has no {' or '.join(names)}")

    def refusal(self, cause: str) -> Unusable:
        return Unusable(cause)

    def place(self, file: Path, folder: Path) -> None:
        """Put a file that was found into `folder`, under the same name."""
        shutil.copyfile(file, folder / file.name)


class LocalFiles(Files):
    def __init__(self, path: Path) -> None:
        self._path = path

    def find(self, *names: str) -> Path | None:
        return next((path for name in names if (path := self._path / name).is_file()), None)

    def matching(self, pattern: str) -> list[Path]:
        return sorted(self._path.glob(pattern))


def read_table(file: Path) -> dict[str, Any]:
    """Read a file that holds one JSON object."""
    try:
        table = json.loads(file.read_bytes())
    except (ValueError, RecursionError):
        table = None
    if not isinstance(table, dict):
        raise Unusable(f"its {file.name} is damaged")
    return table
