"""Reading zip files from elsewhere. A member's own path is never used as a place to write."""

import errno
import shutil
import stat
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from dragoman.models.failures import Unusable
from dragoman.models.storage.folder import StagingFolder

LARGEST_INDEX = 1 << 24


@contextmanager
def opened(file: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(file) as archive:
            # zipfile would seek to any place that the directory names, and make room for any size.
            length = file.stat().st_size
            for member in archive.infolist():
                if not 0 <= member.header_offset <= length - member.compress_size:
                    raise BadZipFile
                # The others cannot be told how much to unpack at a time.
                if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                    raise Unusable("it is damaged, or is compressed by another method than Deflate")
            yield archive
    except (BadZipFile, EOFError, NotImplementedError, UnicodeDecodeError, zlib.error):
        raise Unusable("it is damaged, cut short or not an archive") from None


def read_small(archive: ZipFile, member: str) -> bytes:
    if size(archive, member) > LARGEST_INDEX:
        raise Unusable(f"its {member} is too large")
    return archive.read(member)


def size(archive: ZipFile, member: str) -> int:
    """The size of a member, which must be a plain file. zipfile yields no more than this."""
    try:
        info = archive.getinfo(member)
    except KeyError:
        raise Unusable(f"it has no {member}") from None
    encrypted = info.flag_bits & 1
    if encrypted or stat.S_IFMT(info.external_attr >> 16) not in {0, stat.S_IFREG}:
        raise Unusable(f"its {member} is not a plain file")
    return info.file_size


def unpack(archive: ZipFile, members: Mapping[str, str], stage: StagingFolder) -> None:
    """Write each member into the model's folder, under the file name that it maps to."""
    folder, label = stage.model, stage.name
    total = sum(size(archive, member) for member in members)
    if total > (free := shutil.disk_usage(folder).free):
        raise OSError(errno.ENOSPC, f"{label} takes {total // 10**6} MB, and {free // 10**6} MB are free")
    done = 0
    for member, name in members.items():
        with archive.open(member) as source, (folder / name).open("wb") as output:
            while chunk := source.read(1 << 20):
                done += output.write(chunk)
                stage.progress(f"Unpacking {label}", done, total)
