"""Deciding what becomes of each entry of a translated file, now that its source is as it is."""

import re
from collections import defaultdict, deque
from collections.abc import Collection, Mapping

from rapidfuzz import fuzz, process

from dragoman.documents.strings.keyed import Keyed, KeyPath
from dragoman.documents.strings.messages import plural_forms
from dragoman.documents.updating.sources import SourceRecord, checksum, name_of

_PLURAL_FORM = re.compile(r"(?:\A|(?<=_))(?:zero|one|two|few|many|other)\Z")
# A reworded source has this similarity to the old one. So many pairs are compared, by so many characters.
_REWORDED, _MOST_COMPARED, _LONGEST_COMPARED = 70, 4_000_000, 300


class EntryChanges:
    """The entries of a translation (`old`) against those of its source (`template`).

    A bilingual file holds its sources, so it needs no `record`. Notes follow the source only while they are
    `unedited`, and are never added.
    """

    def __init__(
        self,
        old: Mapping[KeyPath, Keyed],
        template: Mapping[KeyPath, Keyed],
        record: SourceRecord | None,
        unedited: Collection[KeyPath],
        language: str,
    ) -> None:
        self._old, self._template, self._record, self._language = old, template, record, language
        self._unedited = unedited
        self.new: list[KeyPath] = []
        self.changed: list[KeyPath] = []
        self.kept: list[KeyPath] = []
        self.changed_notes: list[KeyPath] = []
        for path, entry in template.items():
            if not entry.is_note:
                self._sort(path, entry)
            elif record and path in unedited and old[path].is_note and self._is_outdated(path):
                self.changed_notes.append(path)
        self.gone = [path for path in old if self._is_gone(path)]
        self.moved = self._moves()
        """For an entry whose source was under another key, that key."""
        self.new = [path for path in self.new if path not in self.moved]
        self.changed = [path for path in self.changed if path not in self.moved]
        reused = set(self.moved.values())
        needed = self._needed_by([*self.kept, *reused])
        self.gone = [path for path in self.gone if path not in needed]
        self.removed = [
            path for path in self.gone if path not in reused and not old[path].is_note and old[path].content
        ]

    def _sort(self, path: KeyPath, entry: Keyed) -> None:
        if (old := self._old.get(path)) is None:
            is_spare = plural_form(path) == "one" and "one" not in plural_forms(self._language)
            if not (is_spare and _other_form(path) in self._old):
                self.new.append(path)
        elif old.is_blank and not entry.is_blank:
            self.new.append(path)
        elif old.is_blank and old.blank_kind != entry.blank_kind:
            self.changed.append(path)
        elif old.is_note and self._record and path not in self._unedited:  # Translators have locked it.
            self.kept.append(path)
        elif old.is_note:  # It was obsolete, or was not to be translated.
            self.new.append(path)
        else:
            (self.changed if self._is_outdated(path) else self.kept).append(path)

    def _sources(self, path: KeyPath) -> list[str]:
        """Checksums of what an old entry was translated from, if that is known."""
        return self._record.sources(name_of(path)) if self._record else [checksum(self._old[path].content)]

    def _is_outdated(self, path: KeyPath) -> bool:
        sources = self._sources(path)
        return bool(sources) and checksum(self._template[path].source) not in sources

    def _is_gone(self, path: KeyPath) -> bool:
        """What translators added for their language's sake stays: a plural form, or a note."""
        entry, had_source = self._old[path], bool(self._record and self._sources(path))
        if path in self._template:
            return not self._record and self._template[path].is_note and not entry.is_note
        if entry.is_note:
            # ARB names a string's notes with an @.
            subject = (*path[:-1], path[-1].removeprefix("@") if entry.subject is None else entry.subject)
            return had_source or (subject != path and subject in self._old and subject not in self._template)
        return had_source or not (plural_form(path) and _other_form(path) in self._template)

    def _needed_by(self, waiting: list[KeyPath]) -> set[KeyPath]:
        """The old entries that these refer to, directly or through others that the source lacks."""
        needed: set[KeyPath] = set()
        while waiting:
            path = waiting.pop()
            for other in ((*path[:-1], key) for key in self._old[path].needs):
                if other in self._old and other not in self._template and other not in needed:
                    needed.add(other)
                    waiting.append(other)
        return needed

    def _moves(self) -> dict[KeyPath, KeyPath]:
        """Match the sources that have left a key with those that have come to one, as when a list shifts."""
        displaced: defaultdict[tuple[str, str], deque[KeyPath]] = defaultdict(deque)
        for path in (*self.changed, *self.gone):
            entry = self._old[path]
            if entry.label and not (entry.is_blank or entry.is_note):
                for source in self._sources(path):
                    displaced[source, _shape(path, entry.label)].append(path)
        moves = {}
        for path in (*self.changed, *self.new):
            entry = self._template[path]
            if entry.label and (waiting := displaced[checksum(entry.source), _shape(path, entry.label)]):
                moves[path] = waiting.popleft()
        return moves


def rewordings(before: Mapping[KeyPath, Keyed], after: Mapping[KeyPath, Keyed]) -> dict[KeyPath, KeyPath]:
    """For each new entry whose source is much like that of one that has gone, that one's key."""
    if len(before) * len(after) > _MOST_COMPARED:
        return {}
    gone, found = {path: entry.content[:_LONGEST_COMPARED] for path, entry in before.items()}, {}
    for path, entry in after.items():
        source = entry.content[:_LONGEST_COMPARED]
        if best := process.extractOne(source, gone, scorer=fuzz.ratio, score_cutoff=_REWORDED):
            found[path] = best[2]
    return found


def plural_form(path: KeyPath) -> str:
    """The form that an entry's key names, as `few` and `cats_few` do. Empty if it names none."""
    return found[0] if (found := _PLURAL_FORM.search(path[-1])) else ""


def _shape(path: KeyPath, label: tuple[int, int]) -> str:
    """What two entries must have in common for one's text to serve as the other's."""
    return f"{'item' if label[0] == label[1] else 'keyed'} {plural_form(path)}"


def _other_form(path: KeyPath) -> KeyPath:
    return (*path[:-1], _PLURAL_FORM.sub("other", path[-1]))
