"""The sources file, which lies beside a translated file. This is a stored format.

    dragoman-sources 1
    language de
    "/menu/save" 5d41402abc4b 7d793037a076
    "end" - e3b0c44298fc

An entry's line has a checksum of its source, and one of what Dragoman wrote for it. No line depends on the
whole file, so two branches that change different entries change different lines.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from dragoman.documents.strings.keyed import KeyedFile, KeyPath
from dragoman.errors import InputError

# In place of a checksum: an entry has no source, or Dragoman did not write it.
NONE = "-"
# The line for what follows the last entry. It has NONE once people have worked on the file.
END = '"end"'

_FORMAT = 1
_HEADER = re.compile(r"dragoman-sources (\d{1,9})\nlanguage (\S+)\n")
_LINE = re.compile(r'(".*") (-|[0-9a-f]{12}) (-|[0-9a-f]{12})')
_CONFLICT_MARKS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")
_LAYOUT = re.compile(r"[\s,{}\[\]]+")
_LONGEST_NAME = 80


class SourceRecord:
    """What a sources file says. After a merge an entry may have several lines, and then each counts."""

    def __init__(self, language: str | None = None, lines: Iterable[tuple[str, str, str]] = ()) -> None:
        self.language = language
        self._lines: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        for name, source, written in lines:
            self._lines[name].append((source, written))

    def sources(self, name: str) -> list[str]:
        return [source for source, _ in self._lines.get(name, ()) if source != NONE]

    def written(self, name: str) -> list[str]:
        return [written for _, written in self._lines.get(name, ())]

    def wrote_all(self, checksums: Mapping[str, str]) -> bool:
        """Whether a file with these `written_checksums` is wholly as Dragoman left it."""
        return checksums.keys() == self._lines.keys() and all(
            each in self.written(name) for name, each in checksums.items()
        )

    def encoded(self) -> bytes:
        lines = {f"{name} {one} {other}\n" for name, pairs in self._lines.items() for one, other in pairs}
        return f"dragoman-sources {_FORMAT}\nlanguage {self.language}\n{''.join(sorted(lines))}".encode()


def beside(output: Path, language: str | None = None) -> Path:
    """An output's sources file. It is hidden, since build tools read every other file in such a folder.

    An output that holds many languages has one for each `language`.
    """
    return output.with_name(f".{output.name}.{language}.sources" if language else f".{output.name}.sources")


def parsed(data: bytes, name: str) -> SourceRecord:
    """Read a sources file, if there is one. Both sides of a conflict that Git has marked are read."""
    if not data:
        return SourceRecord()
    text = data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    remedy = "restore it, or delete it to take every translation as up to date"
    if not (header := _HEADER.match(text)):
        raise InputError(f"{name} is not a sources file; {remedy}")
    if int(header[1]) > _FORMAT:
        raise InputError(f"{name} was written by a later release of Dragoman; upgrade this one")
    lines = []
    for number, line in enumerate(text[header.end() :].split("\n"), 3):
        if found := _LINE.fullmatch(line):
            lines.append((found[1], found[2], found[3]))
        elif line and not line.startswith(_CONFLICT_MARKS):
            raise InputError(f"{name}, line {number}: it is damaged; {remedy}")
    return SourceRecord(header[2], lines)


def name_of(path: KeyPath) -> str:
    """An entry's name in a sources file: a JSON pointer, with a checksum for the rest of a long one."""
    name = "/" + "/".join(key.replace("~", "~0").replace("/", "~1") for key in path).removeprefix("/")
    if len(name) > _LONGEST_NAME:
        name = f"{name[: _LONGEST_NAME - 14]}~~{checksum(name)}"
    return json.dumps(name)


def checksum(text: str) -> str:
    """It does not depend on line ends, which Git may change."""
    data = text.replace("\r\n", "\n").encode(errors="surrogatepass")
    return hashlib.blake2b(data, digest_size=6).hexdigest()


def written_checksums(file: KeyedFile) -> dict[str, str]:
    """By name, a checksum of each entry with the comments before it. Layout between entries is ignored."""
    checksums, place = {}, 0
    for path, entry in file.entries().items():
        gap, place = _LAYOUT.sub("", file.text[place : entry.start]), entry.end
        checksums[name_of(path)] = checksum(gap + file.text_of(entry))
    return checksums | {END: checksum(_LAYOUT.sub("", file.text[place:]))}
