"""One update of one translated file. It calls no engine, and touches no disk.

The format's own `walk` translates a draft, and the entries that it has translated are patched into the old
file. For strings, the draft is the source, of which only some entries are wanted. A bilingual draft is the
old file with the source's new entries, since there `walk` passes over whatever has a translation.
"""

from codecs import BOM_UTF8
from collections.abc import Collection, Mapping, Sequence

from dragoman.documents.document import Document, locale_in
from dragoman.documents.strings.keyed import Keyed, KeyedFile, KeyPath
from dragoman.documents.updating import sources
from dragoman.documents.updating.comparison import EntryChanges, plural_form, rewordings
from dragoman.documents.updating.patching import Patch, indentation, shifted
from dragoman.documents.updating.sources import END, NONE, SourceRecord, checksum, name_of
from dragoman.documents.updating.versions import VersionReader
from dragoman.errors import InputError, Problem, TooLarge
from dragoman.languages import includes
from dragoman.text.spans import spliced

# A file with more entries than this, of which the source has none, is taken for another source's.
_MOST_STRANGERS = 10
# So many entries are named in a warning.
_NAMED = 10


class Revision:
    """What an update will do to the file `name`, which holds `existing`. That is empty if there is none."""

    def __init__(self, reader: VersionReader, name: str, existing: bytes, record: SourceRecord) -> None:
        self._reader, self._name, self._existing, self._record = reader, name, existing, record
        self._is_bilingual = reader.format.has("bilingual")
        template = reader.template()
        self._mark = BOM_UTF8 if (existing or template).startswith(BOM_UTF8) else b""
        self._template = reader.index(template)
        self._wanted = self._template.entries()
        self._is_first = not existing.removeprefix(BOM_UTF8).strip()
        self._old = KeyedFile("", []) if self._is_first else self._index(existing)
        self._had = self._old.entries()
        self._written = sources.written_checksums(self._old)
        self._unedited = {
            path for path in self._had if self._written[name_of(path)] in record.written(name_of(path))
        }
        self._changes = changes = EntryChanges(
            self._had, self._wanted, None if self._is_bilingual else record, self._unedited, reader.target
        )
        self._refuse_a_stranger()
        self.new, self.changed, self.kept = set(changes.new), set(changes.changed), set(changes.kept)
        self.moved, self.removed = set(changes.moved), set(changes.removed)
        self._taken = self.new | self.changed | self.moved | set(changes.changed_notes)
        self._forerunners = changes.moved
        if self._template.is_keyed_by_source:
            gone = {path: self._had[path] for path in changes.removed}
            added = {path: self._wanted[path] for path in changes.new if path not in self._had}
            self._forerunners = rewordings(gone, added)
        self._draft, self._open = self._template, self.new | self.changed
        if self._is_bilingual:
            self._draft = self._merged(self._template)
            self._find_open_entries()

    def draft(self) -> Document | None:
        """What is to be translated, if anything is."""
        if not self._open:
            return None
        places = {entry.place for path, entry in self._draft.entries().items() if path in self._open}
        return self._reader.document(_encoded(self._draft.text), only=None if self._is_bilingual else places)

    def finish(self, translation: str | None) -> tuple[bytes, SourceRecord]:
        """The updated file and its sources, given the translation of the `draft`."""
        done = self._draft if translation is None else self._reader.index(_encoded(translation))
        if not self._is_bilingual:
            done = self._merged(done)
        elif done.is_reformatted and translation is not None:
            added = done.entries().keys() - self._draft.entries().keys()
            done = self._patched(self._draft, done, self._open | added, ())
        is_same = done.text == self._old.text and not self._is_first
        return self._existing if is_same else self._mark + _encoded(done.text), self._next_record(done)

    def lost_edits(self) -> list[Problem]:
        """Warnings about people's translations that give way to a changed source's."""
        edited = (path for path in self._changes.changed if path not in self._unedited)
        starts = [self._had[path].start for path in edited if not self._had[path].is_blank]
        return lost_edits(self._name, self._old.text, starts)

    def unknown_sources(self) -> list[Problem]:
        """A warning if translations count as up to date only because their sources were never recorded."""
        count = sum(not self._record.sources(name_of(path)) for path in self.kept)
        return [] if self._is_bilingual else unknown_sources(count)

    def _refuse_a_stranger(self) -> None:
        changes, record = self._changes, self._record
        recorded, target = locale_in(record.language) or self._reader.target, self._reader.target
        if not (includes(recorded, target) or includes(target, recorded) or self._is_first):
            raise _stranger(self._name, f"it is a translation into {record.language}, and not {target}")
        shared = len(changes.kept) + len(changes.changed) + len(changes.moved)
        refuse_a_stranger(self._name, len(changes.removed), shared=shared)

    def _find_open_entries(self) -> None:
        """A bilingual file also needs what its own tools have left empty, or have marked as outdated."""
        places = self._reader.open_places(_encoded(self._draft.text), self._name)
        entries = self._draft.entries()
        self._open = {path for path, entry in entries.items() if entry.place in places}
        for path in self._open & self.kept:
            self.kept.remove(path)
            (self.new if entries[path].is_blank else self.changed).add(path)

    def _index(self, data: bytes) -> KeyedFile:
        file = self._reader.index(data, self._name)
        self._join_plurals(file, file.members, ())
        return file

    def _join_plurals(self, file: KeyedFile, members: list[Keyed], above: KeyPath) -> None:
        """Where translators have made plural forms of the source's one string, those are one entry."""
        for member in members:
            path = (*above, member.key)
            if not member.children:
                continue
            if path in self._wanted and all(plural_form((each.key,)) for each in member.children):
                member.children, member.content, member.is_blank = [], file.text_of(member), False
            self._join_plurals(file, member.children, path)

    def _merged(self, fresh: KeyedFile) -> KeyedFile:
        """The old file, with what it needs from a `fresh` one that has the source's entries."""
        if self._is_first:
            return fresh
        entries = fresh.entries()
        carried = [
            (entry.start, entry.end, text)
            for path, entry in entries.items()
            if path in self._taken and (text := self._carried(fresh, path, entry)) != fresh.text_of(entry)
        ]
        if carried:
            fresh = self._reread(spliced(fresh.text, carried))
        return self._patched(self._old, fresh, self._taken, self._changes.gone)

    def _carried(self, fresh: KeyedFile, path: KeyPath, entry: Keyed) -> str:
        """A fresh entry's text with what it inherits: a moved translation, or translators' notes."""
        old, text = self._had.get(self._forerunners.get(path, path)), self._old.text
        if old is None:
            return fresh.text_of(entry)
        if path not in self.moved or not (old.label and entry.label):
            return fresh.renewed(self._old.text_of(old), fresh.text_of(entry))
        key = fresh.text[slice(*entry.label)]
        renamed = text[old.start : old.label[0]] + key + text[old.label[1] : old.end]
        return shifted(self._old, old, renamed, indentation(fresh, entry))

    def _patched(
        self, old: KeyedFile, new: KeyedFile, taken: Collection[KeyPath], dropped: Collection[KeyPath]
    ) -> KeyedFile:
        """The patched file. It is read again, so that a layout which defeats the patch costs no work."""
        if not (taken or dropped):
            return old
        expected = _contents(old.entries())
        for path in (*dropped, *taken):
            expected.pop(path, None)
        expected |= {path: each for path, each in _contents(new.entries()).items() if path in taken}
        result = self._reread(Patch(old, new, taken, dropped, self._unedited).result())
        if _contents(result.entries()) != expected:
            raise self._misfit()
        return result

    def _reread(self, text: str) -> KeyedFile:
        try:
            return self._index(_encoded(text))
        except TooLarge:
            raise
        except InputError:
            raise self._misfit() from None

    def _misfit(self) -> InputError:
        return InputError(
            f"{self._name}: the new entries do not fit into its layout; lay it out like its source"
        )

    def _next_record(self, done: KeyedFile) -> SourceRecord:
        written = sources.written_checksums(done)
        is_all_ours = self._is_first or self._record.wrote_all(self._written)
        lines = [(END, NONE, written[END] if is_all_ours else NONE)]
        for path in done.entries():
            name, origin = name_of(path), self._changes.moved.get(path, path)
            is_fresh = path in self._open or (path in self._taken and path not in self.moved)
            is_ours = is_fresh or origin in self._unedited or origin not in self._had
            source = checksum(self._wanted[path].source) if path in self._wanted else NONE
            # An edit leaves its line as it was, so that the next update changes no more lines than it must.
            lines.append(
                (name, source, written[name] if is_ours else min(self._record.written(name), default=NONE))
            )
        return SourceRecord(self._reader.target, lines)


def lost_edits(name: str, text: str, starts: Sequence[int]) -> list[Problem]:
    """A warning for each entry of the old file that begins at one of these places."""
    lines = (text.count("\n", 0, start) + 1 for start in starts[:_NAMED])
    places = [f"line {line} of the old {name}" for line in lines]
    if len(starts) > _NAMED:
        places.append(f"{len(starts) - _NAMED:,} more entries")
    said = "the source has changed, so a new translation replaces one that people have worked on"
    return [Problem("edit_replaced", f"{place}: {said}") for place in places]


def unknown_sources(count: int) -> list[Problem]:
    said = f"the sources of {count:,} entries are not recorded, so changes to them go unseen; run --update"
    return [Problem("sources_unknown", said)] if count else []


def refuse_a_stranger(name: str, removed: int, *, shared: int) -> None:
    if removed > _MOST_STRANGERS and not shared:
        raise _stranger(name, "none of its entries is in the source")


def _stranger(name: str, cause: str) -> InputError:
    return InputError(f"{name}: {cause}; check the file names, or replace it with --overwrite")


def _contents(entries: Mapping[KeyPath, Keyed]) -> dict[KeyPath, list[str]]:
    return {path: each.content.split() for path, each in entries.items() if each.content and not each.is_note}


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")
