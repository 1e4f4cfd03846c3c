"""A folder's files, and where their translations go."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from dragoman.documents import formats
from dragoman.documents.document import Document
from dragoman.errors import InputError
from dragoman.pipelines.inputs import HEAD
from dragoman.settings import LimitSettings

# What systems and office programs leave lying about. So is any name that starts with a dot or with `~$`.
_LITTER = ("thumbs.db", "desktop.ini", "__macosx")


class Folder:
    """`output` names a folder, in which `{target}` stands for the language. It may lie within this one."""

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
        self.files = files_in(self.path, self._roots.values())
        self._inputs = {os.path.realpath(file) for file in self.files}
        self._made: list[Path] = []

    def destinations(self, file: Path) -> dict[str, Path]:
        """By target, in folders that this makes. A recording becomes subtitles."""
        try:
            name = file.relative_to(self.path)
            name = name if _is_document(file) else name.with_name(f"{name.name}.srt")
            paths = {target: root / name for target, root in self._roots.items()}
            for path in paths.values():
                if os.path.realpath(path) in self._inputs:
                    raise InputError(f"{path} is an input; choose another folder for the output")
                self._made += reversed([parent for parent in path.parents if not parent.exists()])
                path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot use {error.filename}: {error.strerror}") from None
        return paths

    def tidy(self) -> None:
        """Remove the folders that were made in vain."""
        for folder in reversed(self._made):
            with suppress(OSError):
                folder.rmdir()


def files_in(folder: Path, without: Iterable[Path] = ()) -> list[Path]:
    """In order. A folder that cannot be listed is among them, so that it fails by name."""
    skipped, unreadable, found = {each.resolve() for each in without}, list[OSError](), list[Path]()
    for parent, folders, files in os.walk(folder, onerror=unreadable.append):
        folders[:] = [
            each for each in folders if _counts(each) and Path(parent, each).resolve() not in skipped
        ]
        found += (Path(parent, each) for each in files if _counts(each))
    if not (found or unreadable):
        raise InputError(f"{folder} has no files")
    return sorted([*found, *(Path(error.filename) for error in unreadable)])


def is_table(file: Path) -> bool:
    """A server takes any text for plain text, so a file that a folder should leave out is refused here."""
    if not _is_document(file):
        return False
    with file.open("rb") as opened:
        document = Document(file=opened, name=str(file), limits=LimitSettings())
        return formats.recognise(document, alone=False).has("table")


def _counts(name: str) -> bool:
    return not name.startswith((".", "~$")) and name.lower() not in _LITTER


def _is_document(file: Path) -> bool:
    if file.exists() and not (file.is_file() or file.is_dir()):  # To open a pipe would be to wait for ever.
        raise InputError(f"{file} is not an ordinary file")
    try:
        with file.open("rb") as opened:
            return formats.is_document(opened.read(HEAD))
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
