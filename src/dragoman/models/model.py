"""What a family of models provides: how its files are recognised and installed, and how it is run."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from dragoman.errors import DragomanError, ModelError
from dragoman.models.hardware import Hardware
from dragoman.models.need import ModelTask, Need
from dragoman.models.storage.files import Files
from dragoman.models.storage.folder import StagingFolder
from dragoman.settings import ModelSettings

In = TypeVar("In")
Out = TypeVar("Out")

MEGABYTE = 1 << 20


@dataclass(frozen=True, slots=True)
class InPlace:
    """A model that runs where it is."""

    name: str
    family: str
    path: Path


@dataclass(frozen=True, slots=True)
class ToInstall:
    """A model that must be downloaded, converted or unpacked. `install` does that, and returns its family."""

    name: str
    install: Callable[[StagingFolder], str]


Origin = InPlace | ToInstall


@dataclass(frozen=True, slots=True)
class Sizing(Generic[In]):
    """How a model runs in one lane. `memory` is the bytes that each worker needs beside the weights.

    A batch has at most `limit` items, whose `size` with padding comes to at most `budget`. A model
    that works in steps runs items whose sizes add up to `capacity` at a time.
    """

    hardware: Hardware
    memory: float = 0
    limit: int = 16
    budget: float = math.inf
    size: Callable[[In], int] = lambda _: 1
    capacity: int = 0


@dataclass(frozen=True)
class Model(ABC, Generic[In, Out]):
    """A model on this machine, set up for one need. `name` is the label that its results carry.

    A family is a subclass of one of the three in `tasks.py`.
    """

    name: str
    path: Path
    need: Need
    settings: ModelSettings = field(default_factory=ModelSettings, compare=False, repr=False)

    family: ClassVar[str]
    """Its row in the table of families."""
    task: ClassVar[ModelTask]
    known_by: ClassVar[str] = ""
    """What `recognises` looks for, to tell someone whose files no family knows."""
    imported: ClassVar[bool] = False
    """Whether its models come only from packages, and so are the user's choice and not the catalogue's."""

    @classmethod
    def by_name(cls, name: str) -> Origin | str | None:
        """A model that the family has a name of its own for: its origin, or its name on the hub."""
        return None

    @classmethod
    def in_place(cls, path: Path) -> InPlace | None:
        """The model in a file or folder, if it is of this family and runs with no installing."""
        return None

    @classmethod
    def in_package(cls, file: Path) -> tuple[Need, ToInstall] | None:
        """The model in an archive and the need that it serves, if it is one of this family's packages."""
        return None

    @classmethod
    def recognises(cls, files: Files) -> bool:
        """Whether a folder, or a repository on the hub, is one for `install`."""
        return False

    @classmethod
    def install(cls, files: Files, stage: StagingFolder) -> None:
        """Write all that `load` needs into `stage.model`."""
        raise NotImplementedError

    def check(self) -> None:
        """Raise `Unusable` if these files cannot serve this need."""

    @abstractmethod
    def load(self, hardware: Hardware) -> Callable[[list[In]], Sequence[Out]]:
        """A blocking function, which `hardware.workers` threads call at once."""

    @abstractmethod
    def sizing(self, hardware: Hardware, *, bulk: bool) -> Sizing[In]:
        """Its threads, batches and memory in the live or the bulk lane, given all the `hardware` there is."""

    @abstractmethod
    def probe(self) -> str | None:
        """Try a new model on one sentence. What is wrong with it, if anything, as words after its name."""

    @property
    def identity(self) -> Hashable:
        """Models with equal identities are loaded once, and share cached answers. Names may repeat."""
        return self.family, self.path

    @property
    def weights(self) -> int:
        """The bytes that are loaded."""
        return sum(file.stat().st_size for file in self.path.iterdir() if file.is_file())

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Name the model in any error. The inference libraries share no exception, and do not say."""
        try:
            yield
        except DragomanError:
            raise
        except Exception as error:
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            raise ModelError(f"{self.name} does not load ({cause}); remove it and pull it again") from error

    def __reduce__(self) -> tuple[Any, ...]:
        """A child process gets the fields, and not what a family has cached."""
        return type(self), (self.name, self.path, self.need, self.settings)


AnyModel = Model[Any, Any]
