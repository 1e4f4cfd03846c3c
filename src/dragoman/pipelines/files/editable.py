"""Outputs that people go on to edit, which are strings, bilingual files and review files.

All that is here blocks. An update keeps an output's sources file beside it. A plain run makes no file that
was not asked for, so until then the sources are in the home folder. An output is published before its
sources: a run that ends between the two repeats some work the next time, but never takes an old translation
for a new one.
"""

import hashlib
import io
import os
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from dragoman.documents import rendering, sniffing
from dragoman.documents.document import Document
from dragoman.documents.formats import FORMATS, Format
from dragoman.documents.updating import authorship, sources
from dragoman.documents.updating.sources import SourceRecord
from dragoman.documents.updating.versions import VersionReader
from dragoman.errors import Conflict, DragomanError, InputError, os_errors_as
from dragoman.pipelines.io.outputs import drafting, extension_of
from dragoman.settings import LimitSettings
from dragoman.settings.sources import home_folder

_DAY = 24 * 60 * 60


class EditableOutput:
    """A target's file, with its `data` as it was when it was last read."""

    _REMEDY = "keep that with translate --update, or replace it with --overwrite"

    def __init__(self, found: Format, document: Document, target: str, path: Path) -> None:
        self.path, self.reader, self.data = path, VersionReader(found, document, target), b""
        self._document, self._beside = (
            document,
            sources.beside(path, target if found.has("catalog") else None),
        )
        name = hashlib.blake2b(os.fsencode(os.path.realpath(path)), digest_size=16).hexdigest()
        self._at_home = home_folder() / "sources" / name

    def read(self) -> SourceRecord:
        """Read the file, and give what is recorded about it."""
        self.data = _read(self.path)
        if not self.data:
            return SourceRecord()
        if recorded := _read(self._beside):
            return sources.parsed(recorded, str(self._beside))
        with suppress(InputError):
            return sources.parsed(_read(self._at_home), self._at_home.name)
        return SourceRecord()

    def require_untouched(self) -> None:
        record = self.read()
        if not authorship.is_untouched(self.reader, self.data, record) and self.data != self._document.data():
            raise Conflict(
                f"{self.path} may hold people's work, since it is not as Dragoman wrote it; {self._REMEDY}"
            )

    def require_unchanged(self) -> None:
        if _read(self.path) != self.data:
            raise Conflict(f"{self.path} was changed during its translation, and is left as it is; try again")

    def publish(self, data: bytes, record: SourceRecord) -> None:
        """Write an update. A file that would not change is not touched."""
        self.require_unchanged()
        recorded = record.encoded()
        with ExitStack() as drafts:  # The last to be entered is published first.
            if recorded != _read(self._beside).replace(b"\r\n", b"\n"):
                drafts.enter_context(drafting(self._beside)).write(recorded)
            if data != self.data or not self.path.exists():
                drafts.enter_context(drafting(self.path)).write(data)
        with suppress(OSError):
            self._at_home.unlink()

    def record_whole(self) -> None:
        """Record the file as wholly Dragoman's, now that it has been written."""
        self.data = _read(self.path)
        record = self._record()
        if self._beside.exists():
            self.publish(self.data, record)
            return
        # With a home that cannot be written, the file will only count as people's work.
        with suppress(OSError, DragomanError):
            self._at_home.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._at_home.parent.mkdir(mode=0o700, exist_ok=True)
            with drafting(self._at_home) as file:
                file.write(record.encoded())
            _prune(self._at_home.parent)

    def _record(self) -> SourceRecord:
        return authorship.record_of(self.reader, self.data)


class SourcelessOutput(EditableOutput):
    """A review file or a download, which is not written from a source in its own format on this machine.

    An existing file that is the same as the `new` one may always be replaced.
    """

    _REMEDY = "choose another name, or replace it with --overwrite"

    def __init__(self, found: Format, target: str, path: Path, new: bytes = b"") -> None:
        document = Document(file=io.BytesIO(new), name=path.name, limits=LimitSettings())
        super().__init__(found, document, target, path)

    def _record(self) -> SourceRecord:
        """A sources file keeps its sources, so that the next update still knows which have changed."""
        earlier = SourceRecord()
        with suppress(InputError):  # One that is damaged has been overwritten on request.
            earlier = sources.parsed(_read(self._beside), str(self._beside))
        return authorship.record_without_source(self.reader, self.data, earlier)


class OutputGuard:
    """Watches over the editable files among the outputs of a run that writes them whole."""

    def __init__(self, outputs: list[EditableOutput], *, overwrite: bool) -> None:
        self._outputs, self._guarded = outputs, [] if overwrite else outputs

    @classmethod
    def of(cls, found: Format, document: Document, paths: Mapping[str, Path], *, overwrite: bool) -> Self:
        outputs: list[EditableOutput] = []
        for target, path in paths.items():
            if target and rendering.conversion(found, document.name, extension_of(path)) == "xliff":
                outputs.append(SourcelessOutput(FORMATS["xliff"], target, path))
            elif target and is_editable(found) and has_format(found, document, path):
                outputs.append(EditableOutput(found, document, target, path))
        return cls(outputs, overwrite=overwrite)

    @classmethod
    def of_job(cls, source: Path, form: str | None, paths: Mapping[str, Path], *, overwrite: bool) -> Self:
        """For the downloads of a job whose file is on this machine. A pipe cannot be read again."""
        limits = LimitSettings()
        with suppress(OSError, InputError):  # The server says what is wrong with a file.
            if source.is_file() and source.stat().st_size <= limits.document:
                with source.open("rb") as file:
                    document = Document(file=file, name=str(source), limits=limits, targets=tuple(paths))
                    if is_editable(found := sniffing.detect_format(document, form)):
                        document.file = io.BytesIO(file.read())
                    return cls.of(found, document, paths, overwrite=overwrite)
        return cls([], overwrite=overwrite)

    @classmethod
    def of_download(cls, media: str, target: str, path: Path, new: Path, *, overwrite: bool) -> Self:
        """For a job's file, which has come with this `media` type and waits under the name `new`."""
        fitting = [each for each in FORMATS.values() if is_editable(each) and each.media == media]
        if not fitting:
            return cls([], overwrite=overwrite)
        found = next((each for each in fitting if extension_of(path) in each.extensions), fitting[0])
        return cls([SourcelessOutput(found, target, path, _read(new))], overwrite=overwrite)

    @property
    def is_watching(self) -> bool:
        return bool(self._outputs)

    def require_untouched(self) -> None:
        for output in self._guarded:
            output.require_untouched()

    def require_unchanged(self) -> None:
        """Call this just before they are published, since people may have been at work meanwhile."""
        for output in self._guarded:
            output.require_unchanged()

    def record(self) -> None:
        for output in self._outputs:
            output.record_whole()


def is_editable(found: Format) -> bool:
    return found.has("strings") or found.has("bilingual")


def has_format(found: Format, document: Document, path: Path) -> bool:
    """Whether an output is in the input's format, and is not its bare text or speech."""
    extension = extension_of(path)
    possible = [*rendering.extensions(found, document.name), extension_of(document.name)]
    return extension in possible and not rendering.conversion(found, document.name, extension)


def _prune(folder: Path) -> None:
    """Once a day, forget the outputs that have not been written for a year. They count as people's work."""
    now, stamp = time.time(), folder.with_name("sources-pruned")
    if stamp.exists() and stamp.stat().st_mtime > now - _DAY:
        return
    stamp.touch()
    for record in folder.iterdir():
        with suppress(FileNotFoundError):  # Another run is at it too.
            if record.stat().st_mtime < now - 365 * _DAY:
                record.unlink()


def _read(path: Path) -> bytes:
    """A file's content, which is empty if there is no such file."""
    with os_errors_as(InputError, f"cannot read {path}"):
        return path.read_bytes() if os.path.isfile(path) else b""  # noqa: PTH113 - it never raises
