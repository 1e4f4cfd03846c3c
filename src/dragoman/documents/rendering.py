"""A translated file, in its own format or as another that it can become."""

import hashlib
import io
import sqlite3
from dataclasses import replace
from pathlib import PurePath
from typing import IO, Any

from dragoman.documents import extraction
from dragoman.documents.document import Attributed, Document
from dragoman.documents.extraction import BareUnit, Writer
from dragoman.documents.formats import REVIEW_EXTENSIONS, Format
from dragoman.errors import DragomanError, Problem

# Units that are written in one step, between which other work has its turn.
_STEP = 1000


def extensions(found: Format, name: str) -> list[str]:
    """The extensions that a file's translation may have. The first fits best, and `txt` is its bare text."""
    own = PurePath(name).suffix.lower().removeprefix(".")
    possible = ["xml"] if found.name == "android" else found.extensions
    if own in found.extensions or not found.has("binary"):
        possible.insert(0, own)
    if found.has("subtitles"):
        possible += ["srt", "vtt"]
    possible += found.exports.split()
    return list(dict.fromkeys(filter(None, [*possible, own, "txt", *REVIEW_EXTENSIONS])))


def conversion(found: Format, name: str, extension: str | None) -> str | None:
    """What one of the `extensions` turns a file into. A wrong one that the file came with changes nothing."""
    same = PurePath(name).suffix.lower() == f".{extension}" or extension in found.extensions
    if extension in REVIEW_EXTENSIONS and not same:
        return "xliff"
    if extension in found.exports.split():
        return extension
    return extension if not same and extension in ("txt", "srt", "vtt") else None


class Translations:
    """A document's translated units, found by their originals' checksums. They wait in a temporary database.

    Originals and translations are `extraction.encoded`. So a unit matches only if its markup does too.
    """

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._execute(
            "CREATE TABLE units (checksum, used, place, translation, PRIMARY KEY (checksum, used, place))"
        )

    def add(self, place: int, original: str, translation: str | None) -> None:
        self._execute("INSERT INTO units VALUES (?, 0, ?, ?)", _checksum(original), place, translation)

    def find(self, original: str) -> tuple[str | None] | None:
        """A row with the unit's translation. Equal units get theirs in order, wherever they have moved."""
        query = "SELECT rowid, translation FROM units WHERE checksum = ? ORDER BY used, place LIMIT 1"
        if (row := self._execute(query, _checksum(original))) is None:
            return None
        self._execute("UPDATE units SET used = 1 WHERE rowid = ?", row[0])
        return (row[1],)

    def is_used(self, place: int, original: str) -> bool:
        query = "SELECT 1 FROM units WHERE checksum = ? AND used = 1 AND place = ?"
        return self._execute(query, _checksum(original), place) is not None

    def close(self) -> None:
        self._database.close()

    def _execute(self, statement: str, *values: Any) -> tuple[Any, ...] | None:
        try:
            row: tuple[Any, ...] | None = self._database.execute(statement, values).fetchone()
        except sqlite3.OperationalError as error:
            raise DragomanError(f"cannot use a temporary file: {error}") from None
        return row


class Rendering:
    """Writes a document's translation to its output, or its `conversion` to another format.

    A unit with no translation stays as it is, and counts as `untranslated`. The bare text, a unit a line, can
    be written to a second file too. The `warnings` also tell of translations that the format could not use.
    """

    def __init__(
        self, found: Format, document: Document, into: str | None, bare: IO[bytes] | None = None
    ) -> None:
        self.untranslated = 0
        self._document, self._format, self._into = document, found, into
        self._bare = document.output if into == "txt" else bare
        self._draft, self._place = io.BytesIO(), 0
        output = document.output if found.writes(into) else None if into == "txt" else self._draft
        document.file.seek(0)
        self.warnings: list[Problem] = []
        self._writer = Writer(found.walk, replace(document, output=output, into=into, warnings=self.warnings))

    def step(self, translations: Translations) -> list[BareUnit] | None:
        """Write some more units, and give those that `translations` has never seen. None at the end."""
        if not self._writer.unit:
            return None
        unseen, last = [], self._place + _STEP
        while self._writer.unit and self._place < last:
            unit = extraction.bare(self._writer.unit)
            original = extraction.encoded(unit)
            if (row := translations.find(original)) is None:
                translations.add(self._place, original, None)
                unseen.append(unit)
            self._write(extraction.decoded(row[0]) if row and row[0] else None)
        return unseen

    def finish(self, *, partly: bool = False) -> None:
        """Write what is left as it is. Unless it may be `partly` translated, every unit must have been."""
        while self._writer.unit:
            self._write(None)
        if self.untranslated and not partly:
            raise extraction.changed(self._document)
        if self._into in ("srt", "vtt"):
            from dragoman.documents.subtitles.conversion import converted

            self._document.write(converted(self._draft.getvalue().decode(), self._format.name, self._into))

    def _write(self, translation: BareUnit | None) -> None:
        self._place += 1
        self.untranslated += translation is None
        original = self._writer.unit
        unit = self._writer.add(translation)
        if self._bare:
            label = f"{original.label} " if isinstance(original, Attributed) else ""
            self._bare.write(f"{label}{unit.plain.strip()}\n".encode(errors="replace"))


def _checksum(original: str) -> bytes:
    return hashlib.blake2b(original.encode(), digest_size=16).digest()
