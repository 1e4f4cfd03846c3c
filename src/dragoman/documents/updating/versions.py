"""Reading the texts that an update works on: a source, its translation, and drafts of the next one."""

import io
import re
from collections.abc import Container
from dataclasses import replace

from dragoman.documents import extraction
from dragoman.documents.document import Document
from dragoman.documents.formats import Format
from dragoman.documents.strings.keyed import KeyedFile

_OTHER_ENCODING = re.compile(rb"""(?i)\s*<\?xml\s[^>]*encoding\s*=\s*["'](?!utf-8)""")


class VersionReader:
    """Reads texts in the format of a `source`, as files in one `target` language."""

    def __init__(self, found: Format, source: Document, target: str) -> None:
        self.format, self.target, self._source = found, target, source

    def document(
        self, data: bytes, name: str | None = None, only: Container[int | None] | None = None
    ) -> Document:
        return replace(
            self._source,
            file=io.BytesIO(data),
            name=name or self._source.name,
            targets=(self.target,),
            language=self.target,
            codec="utf-8" if _is_utf8(data) else None,
            warnings=[],
            only=only,
        )

    def template(self) -> bytes:
        """The source with all that the target changes but its words: plural forms, a header, a locale."""
        return self._untranslated(replace(self._source, language=self.target))

    def index(self, data: bytes, name: str | None = None) -> KeyedFile:
        """A file's entries. One in another encoding is first rewritten, as its format does that."""
        if not _is_utf8(data):
            data = self._untranslated(self.document(data, name))
        document = self.document(data, name)
        with extraction.explained(document):
            return self.format.index(document)

    def open_places(self, data: bytes, name: str) -> set[int | None]:
        """The places of those entries of a bilingual file that its format would translate."""
        document = self.document(data, name)
        return {document.place for _ in extraction.units(self.format.walk, document)}

    def _untranslated(self, document: Document) -> bytes:
        output = io.BytesIO()
        list(extraction.units(self.format.walk, replace(document, output=output, only=())))
        return output.getvalue()


def _is_utf8(data: bytes) -> bool:
    return (
        data.decode(errors="ignore").encode() == data
        and b"\0" not in data
        and not _OTHER_ENCODING.match(data)
    )
