"""Recording a file that Dragoman has written whole, and telling later whether people have changed it."""

from contextlib import suppress

from dragoman.documents.updating import sources
from dragoman.documents.updating.sources import END, NONE, SourceRecord, checksum, name_of
from dragoman.documents.updating.versions import VersionReader
from dragoman.errors import InputError

# A larger file is more likely data than a catalogue, and gets one checksum instead of a line an entry.
_LARGEST, _MOST_LINES_AND_COMMAS = 4 << 20, 200_000


def record_of(reader: VersionReader, data: bytes) -> SourceRecord:
    """The sources file for a translation of the whole source."""
    if len(data) <= _LARGEST and data.count(b"\n") + data.count(b",") <= _MOST_LINES_AND_COMMAS:
        with suppress(InputError):  # A translation may be past a limit that its source is within.
            entries = reader.index(reader.template()).entries()
            known = {name_of(path): checksum(entry.source) for path, entry in entries.items()}
            written = sources.written_checksums(reader.index(data))
            lines = ((name, known.get(name, NONE), each) for name, each in written.items())
            return SourceRecord(reader.target, lines)
    return SourceRecord(reader.target, [(END, NONE, _whole(data))])


def record_without_source(reader: VersionReader, data: bytes, earlier: SourceRecord) -> SourceRecord:
    """The sources file for a translation whose source is not at hand. It has the `earlier` one's sources."""
    if earlier.language:
        with suppress(InputError):
            written = sources.written_checksums(reader.index(data)).items()
            lines = [(name, one, other) for name, other in written for one in earlier.sources(name) or [NONE]]
            return SourceRecord(reader.target, lines)
    return SourceRecord(reader.target, [(END, NONE, _whole(data))])


def is_untouched(reader: VersionReader, data: bytes, record: SourceRecord) -> bool:
    """Whether a file holds nothing but what Dragoman wrote."""
    if not data.strip() or record.wrote_all({END: _whole(data)}):
        return True
    with suppress(InputError):
        return bool(record.language) and record.wrote_all(sources.written_checksums(reader.index(data)))
    return False


def _whole(data: bytes) -> str:
    return checksum(data.decode(errors="replace"))
