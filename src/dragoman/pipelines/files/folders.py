"""A folder's files, and where their translations go."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from dragoman.documents import formats, sniffing
from dragoman.documents.document import Document
from dragoman.errors import InputError, os_errors_as
from dragoman.pipelines.io.inputs import HEAD
from dragoman.settings import LimitSettings

# What systems and office programs leave lying about. So is any name that starts with a dot or with `~$`.
_LITTER = ("thumbs.db", "desktop.ini", "__macosx")
# An output that lies within its input has this file, so that it is not taken for input the next time.
_MARK = ".dragoman-output"


class Folder:
    """A folder to translate. In `output`, which may lie within it, `{target}` stands for the language."""

    def __init__(
        self, path: str | os.PathLike[str], output: str | os.PathLike[str], targets: Sequence[str]
    ) -> None:
        self.path, template = Path(path), os.fspath(output)
        if not self.path.is_dir():
            raise InputError(f"{path} is not a folder")
        if len(targets) > 1 and "{target}" not in template:
            raise InputError("with several targets the output's name needs {target}, as in out/{target}")
        self._roots = {target: Path(template.replace("{target}", target)) for target in targets}
        for root in self._roots.values():
            if root.resolve() == self.path.resolve():
                raise InputError(f"{root} is the input; choose another folder for the output")
            if root.exists() and not root.is_dir():
                raise InputError(f"{root} is a file; the output of a folder is a folder")
        self._within = [
            root for root in self._roots.values() if root.resolve().is_relative_to(self.path.resolve())
        ]
        for root in self._within:
            if root.is_dir() and any(root.iterdir()) and not (root / _MARK).exists():
                raise InputError(f"{root} is part of the input; choose another folder for the output")
        self.files = files_in(self.path)
        self._inputs = {os.path.realpath(file) for file in self.files}
        self._made: list[Path] = []

    def destinations(self, file: Path, *, making: bool = True) -> dict[str, Path]:
        """A file's outputs by target, in folders that this is `making`. A recording becomes subtitles."""
        try:
            name = file.relative_to(self.path)
            if not _is_document(file):
                name = name.with_name(f"{name.name}.srt")
                if (self.path / name).exists():
                    raise InputError(f"{file} is passed over, since its subtitles are beside it")
            paths = {target: root / name for target, root in self._roots.items()}
            for path in paths.values():
                if os.path.realpath(path) in self._inputs:
                    raise InputError(f"{path} is an input; choose another folder for the output")
            if not making:
                return paths
            for path in paths.values():
                self._made += reversed([parent for parent in path.parents if not parent.exists()])
                path.parent.mkdir(parents=True, exist_ok=True)
            for root in self._within:
                (root / _MARK).touch()
        except OSError as error:
            raise InputError(f"cannot use {error.filename}: {error.strerror}") from None
        return paths

    def tidy(self) -> None:
        """Remove the folders that were made in vain."""
        for folder in reversed(self._made):
            with suppress(OSError):
                folder.rmdir()


def files_in(folder: Path) -> list[Path]:
    """A folder's files in order. A linked or unreadable folder is among them, so that it fails by name."""
    unreadable, found = list[OSError](), list[Path]()
    for parent, folders, files in os.walk(folder, onerror=unreadable.append):
        folders[:] = [
            each for each in folders if _counts(each) and not os.access(Path(parent, each, _MARK), os.F_OK)
        ]
        found += (path for each in folders if (path := Path(parent, each)).is_symlink())
        found += (Path(parent, each) for each in files if _counts(each))
    if not (found or unreadable):
        raise InputError(f"{folder} has no files")
    return sorted([*found, *(Path(error.filename) for error in unreadable)])


def format_of(
    file: Path, asked: str | None, its: str | None = None, elements: Sequence[str] = ()
) -> formats.Format | None:
    """The format of a file in a folder, where an unknown one is refused. None for what may be sound."""
    if not _is_document(file):
        return None
    with file.open("rb") as opened:
        document = Document(
            file=opened, name=str(file), limits=LimitSettings(), its=its, elements=tuple(elements)
        )
        return sniffing.detect_format(document, asked, alone=False)


def _counts(name: str) -> bool:
    return not name.startswith((".", "~$")) and name.lower() not in _LITTER


def _is_document(file: Path) -> bool:
    if file.is_symlink() and file.is_dir():
        raise InputError(f"{file} is a link to a folder, which is not followed")
    if file.exists() and not (file.is_file() or file.is_dir()):  # To open a pipe would be to wait for ever.
        raise InputError(f"{file} is not an ordinary file")
    with os_errors_as(InputError, f"cannot read {file}"), file.open("rb") as opened:
        return sniffing.is_document(opened.read(HEAD))
