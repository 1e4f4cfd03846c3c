"""A translated file, in its own format or as another that it can become."""

import io
from dataclasses import replace
from pathlib import PurePath
from typing import IO

from dragoman.documents.document import Document
from dragoman.documents.extraction import BareUnit, Writer, changed, checksum
from dragoman.documents.formats import Format


def extensions(found: Format, name: str) -> list[str]:
    """Those that a file's translation may have. The first is the most fitting, and `txt` is its bare text."""
    own = PurePath(name).suffix.lower().removeprefix(".")
    fitting = [own] if own in found.extensions or not found.has("zip") else []
    usual = ["xml"] if found.name == "android" else found.extensions
    converted = ["srt", "vtt"] if found.has("subtitles") else []
    return list(dict.fromkeys(filter(None, [*fitting, *usual, *converted, own, "txt"])))


def conversion(found: Format, name: str, extension: str | None) -> str | None:
    """What one of the `extensions` turns a file into. A wrong one that the file came with changes nothing."""
    same = PurePath(name).suffix.lower() == f".{extension}" or extension in found.extensions
    return extension if not same and extension in ("txt", "srt", "vtt") else None


class Rendering:
    """A `Writer` that also makes a `conversion`. It can write the bare text to a second file as it goes."""

    def __init__(
        self, found: Format, document: Document, into: str | None, bare: IO[bytes] | None = None
    ) -> None:
        self._document, self._format, self._into = document, found, into
        self._bare = document.output if into == "txt" else bare
        self._draft = io.BytesIO()
        output = {None: document.output, "txt": None}.get(self._into, self._draft)
        document.file.seek(0)
        self._writer = Writer(found.walk, replace(document, output=output, warnings=[]))

    def add(self, translation: BareUnit | None, of: int | None = None) -> None:
        """`of` is the `checksum` of the unit that was translated."""
        if self._writer.unit is None or of not in (None, checksum(self._writer.unit)):
            raise changed(self._document)
        unit = self._writer.add(translation)
        if self._bare:
            self._bare.write(f"{unit.plain.strip()}\n".encode(errors="replace"))

    def finish(self, *, partly: bool = False) -> None:
        """If only `partly` translated, the rest stays as it is."""
        while self._writer.unit:
            if not partly:
                raise changed(self._document)
            self.add(None)
        if self._into in ("srt", "vtt"):
            from dragoman.documents.subtitles.conversion import converted

            self._document.write(converted(self._draft.getvalue().decode(), self._format.name, self._into))
