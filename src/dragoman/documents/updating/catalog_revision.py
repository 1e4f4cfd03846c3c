"""One update of one language in a string catalogue, which holds them all and is usually its own source.

Its draft is the source with the languages of the old file. There, a translation whose source has changed is
marked as new, so the format's `walk` makes it again.
"""

from codecs import BOM_UTF8

from dragoman.documents import extraction
from dragoman.documents.bilingual.xcstrings import fingerprint
from dragoman.documents.document import Document, locale_in
from dragoman.documents.strings.apple import localizations
from dragoman.documents.strings.apple.catalog import Catalog, CatalogString
from dragoman.documents.updating import revision, sources
from dragoman.documents.updating.sources import END, NONE, SourceRecord, checksum, name_of
from dragoman.documents.updating.versions import VersionReader
from dragoman.errors import Problem


class CatalogRevision:
    """It is used like a `Revision`, and its entries are the catalogue's keys."""

    def __init__(self, reader: VersionReader, name: str, existing: bytes, record: SourceRecord) -> None:
        self._reader, self._name, self._existing = reader, name, existing
        self._record = record if locale_in(record.language) == reader.target else SourceRecord()
        template = reader.template()
        source = self._read(template)
        is_first = not existing.removeprefix(BOM_UTF8).strip()
        self._old = old = self._read(template if is_first else existing, name)
        self._had = {string.key: string for string in old.strings}
        self._ours = {} if is_first else sources.written_checksums(reader.index(existing, name))
        self._text = self._merged(source)
        merged = self._read(self._text.encode(errors="replace"))
        self._label = merged.label(reader.target)
        self.new, self.changed, self.kept, self.moved = set[str](), set[str](), set[str](), set[str]()
        self.removed = self._had.keys() - {string.key for string in source.strings}
        for string in merged.strings:
            if merged.source_of(string) is not None:
                self._sort(merged, string)
        revision.refuse_a_stranger(name, len(self.removed), shared=len(self._had) - len(self.removed))

    def follow(self, data: bytes) -> None:
        """Go on from the file as the update of another language has left it."""
        self._existing, self._text = data, self._read(data).text

    def draft(self) -> Document | None:
        if not (self.new or self.changed):
            return None
        catalog = self._read(self._text.encode(errors="replace"))
        for string in catalog.strings:
            if string.key in self.changed and self._label in string.localizations:
                catalog.put(string, {self._label: localizations.outdated(string.localizations[self._label])})
        return self._reader.document(catalog.result().encode(errors="replace"))

    def finish(self, translation: str | None) -> tuple[bytes, SourceRecord]:
        data = (self._text if translation is None else translation).encode(errors="replace")
        done, lines = self._read(data), [(END, NONE, NONE)]
        for string in done.strings:
            if (source := done.source_of(string)) is not None:
                name, is_fresh = name_of((string.key,)), string.key in self.new or string.key in self.changed
                is_ours = is_fresh or self._is_unedited(string.key)
                written = self._checksum(string) if is_ours else min(self._record.written(name), default=NONE)
                lines.append((name, checksum(fingerprint(source)), written))
        mark = BOM_UTF8 if self._existing.startswith(BOM_UTF8) else b""
        return mark + data, SourceRecord(self._reader.target, lines)

    def lost_edits(self) -> list[Problem]:
        edited = (key for key in self.changed if key in self._had and not self._is_unedited(key))
        return revision.lost_edits(self._name, self._old.text, sorted(self._had[key].start for key in edited))

    def unknown_sources(self) -> list[Problem]:
        return revision.unknown_sources(sum(not self._record.sources(name_of((key,))) for key in self.kept))

    def _merged(self, source: Catalog) -> str:
        """The source with the old file's translations, which count for more than its own."""
        for string in source.strings:
            held = self._had[string.key].localizations if string.key in self._had else {}
            changes = {
                label: each
                for label, each in held.items()
                if label not in (source.own_label, source.source_label)
                and localizations.is_begun(each)
                and each != string.localizations.get(label)
            }
            if changes:
                source.put(string, changes)
        return source.result()

    def _sort(self, merged: Catalog, string: CatalogString) -> None:
        known = self._record.sources(name_of((string.key,)))
        if not known and string.key in self._had and (before := self._old.source_of(self._had[string.key])):
            known = [checksum(fingerprint(before))]
        is_outdated = known and checksum(fingerprint(merged.source_of(string) or {})) not in known
        is_translation = self._label not in (merged.own_label, merged.source_label)
        if (
            is_outdated
            and is_translation
            and localizations.is_begun(string.localizations.get(self._label, {}))
        ):
            self.changed.add(string.key)
        else:
            (self.new if merged.lacks(string, self._label) else self.kept).add(string.key)

    def _is_unedited(self, key: str) -> bool:
        """An update records this language's texts, and a plain run the whole entry."""
        if key not in self._had:
            return False
        written = self._record.written(name := name_of((key,)))
        return self._checksum(self._had[key]) in written or self._ours.get(name) in written

    def _checksum(self, string: CatalogString) -> str:
        return checksum(fingerprint(string.localizations.get(self._label, {})))

    def _read(self, data: bytes, name: str | None = None) -> Catalog:
        document = self._reader.document(data, name)
        with extraction.explained(document):
            return Catalog(document)
