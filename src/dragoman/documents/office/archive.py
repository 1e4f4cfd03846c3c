"""Formats that are zip files: reading one safely, and writing it again with some of its members changed."""

import posixpath
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import IO, Any, cast
from urllib.parse import unquote

from dragoman.documents import xml
from dragoman.documents.document import Document
from dragoman.documents.xml import Element, attribute
from dragoman.errors import TooLarge

MANIFEST, CONTAINER = "META-INF/manifest.xml", "META-INF/container.xml"

_KINDS = {
    "docx": r".*(wordprocessingml|ms-word)\.[\w.]+\.main\+xml",
    "pptx": r".*(presentationml|ms-powerpoint)\.[\w.]+\.main\+xml",
    "xlsx": r".*(spreadsheetml|ms-excel)\.[\w.]+\.main\+xml",
    "odt": r".*\.opendocument\.text(-[\w-]+)?",
    "odp": r".*\.opendocument\.presentation(-template)?",
    "ods": r".*\.opendocument\.spreadsheet(-template)?",
    "idml": r"application/vnd\.adobe\.indesign-idml-package",
    "epub": r"application/(epub\+zip|oebps-package\+xml)",
}
_SIGNATURE = re.compile(r"_xmlsignatures/.+|meta-inf/(document)?signatures\.xml")
_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError, NotImplementedError)
_UTF8_NAME, _ENCRYPTED, _LOCAL_HEADER = 0x800, 0x41, 30
_REMEDY = "get a new copy, or save it again"


class Archive:
    """A zip file that is checked against the limits. Names match in any case, as in office programs."""

    def __init__(self, document: Document) -> None:
        self.document = document
        try:
            self._zip = zipfile.ZipFile(cast(IO[bytes], _Capped(document)))
        except _FAULTS:
            raise document.refusal(
                f"it is not a zip archive, or is cut short or damaged; {_REMEDY}"
            ) from None
        self._check(self._zip.infolist())
        self._members: dict[str, zipfile.ZipInfo] = {}
        self._changed: dict[str, bytes] = {}
        for member in self._zip.infolist():
            if not member.flag_bits & _UTF8_NAME:
                with suppress(UnicodeError):  # Many tools write UTF-8 and do not say so.
                    member.filename = member.filename.encode("cp437").decode()
            if self._members.setdefault(_key(member.filename), member) is not member and not member.is_dir():
                raise document.refusal(f"it has two parts named {_shown(member.filename)}; {_REMEDY}")

    def _check(self, members: list[zipfile.ZipInfo]) -> None:
        document, limits = self.document, self.document.limits
        if len(members) > limits.members:
            raise _too_many(document)
        if any(member.flag_bits & _ENCRYPTED for member in members):
            raise document.refusal("it is encrypted; save it without a password")
        # No member is read past the size that it declares, so this holds of one that lies too.
        if sum(member.file_size for member in members) > limits.unpacked:
            raise TooLarge(f"{document.name}: it unpacks to over {limits.unpacked:,} bytes (limits.unpacked)")
        # The other methods cannot be told how much to unpack at a time, and no such format allows them.
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise document.refusal("it is compressed by another method than Deflate; save it again")
        spans = sorted((each.header_offset, _LOCAL_HEADER + each.compress_size) for each in members)
        edges = [(0, 0), *spans, (document.file.seek(0, 2), 0)]
        if any(start + length > following for (start, length), (following, _) in pairwise(edges)):
            raise document.refusal(f"its parts overlap, so it is damaged or is a zip bomb; {_REMEDY}")

    def __contains__(self, name: str) -> bool:
        return _key(name) in self._members

    def __len__(self) -> int:
        return len(self._members)

    def find(self, link: str, origin: str = "") -> str | None:
        """The member that a link in the member `origin` leads to, if there is one."""
        path = posixpath.normpath(posixpath.join("/", posixpath.dirname(origin), link.replace("\\", "/")))
        names = (_key(each.lstrip("/")) for each in (path, unquote(path)))
        return next((self._members[name].filename for name in names if name in self._members), None)

    def read(self, name: str) -> bytes:
        if name not in self:
            raise self.document.refusal(f"its part {_shown(name)} is missing; {_REMEDY}")
        self.document.check_size(self._members[_key(name)].file_size)
        return b"".join(self._chunks(self._members[_key(name)]))

    def parse(self, name: str) -> Element:
        return xml.parse(self.document, self.read(name), _shown(name))

    def elements(self, name: str, tag: str) -> list[Element]:
        """The elements with a name, in any namespace, in a member. Empty if the member is missing."""
        return list(self.parse(name).iter(f"{{*}}{tag}")) if name in self else []

    def put(self, name: str, content: bytes | Element, *, standalone: bool = False) -> None:
        if self.document.output:
            data = content if isinstance(content, bytes) else xml.serialised(content, standalone=standalone)
            self._changed[_key(name)] = data

    def finish(self) -> None:
        """Write the archive. With no output the members are still read, so that damage is found early."""
        if any(map(_SIGNATURE.fullmatch, self._members)):
            self.document.warn(
                "signature_void", "the file's digital signature does not hold for a translation"
            )
        if not self.document.output:
            for member in self._members.values():
                sum(map(len, self._chunks(member)))
            return
        with zipfile.ZipFile(self.document.output, "w") as written:
            for key, member in sorted(self._members.items(), key=lambda each: each[0] != "mimetype"):
                changed = self._changed.get(key)
                copy = zipfile.ZipInfo(member.filename, member.date_time)
                copy.compress_type = zipfile.ZIP_STORED if key == "mimetype" else member.compress_type
                copy.create_system, copy.external_attr = member.create_system, member.external_attr
                copy.file_size = member.file_size if changed is None else len(changed)
                with written.open(copy, "w") as sink:
                    sink.writelines(self._chunks(member) if changed is None else [changed])

    def _chunks(self, member: zipfile.ZipInfo) -> Iterator[bytes]:
        try:
            with self._zip.open(member) as source:
                while chunk := source.read(1 << 18):
                    yield chunk
        except _FAULTS:
            cause = f"its part {_shown(member.filename)} is damaged, or is not of the size that it declares"
            raise self.document.refusal(f"{cause}; {_REMEDY}") from None


def kind_of(document: Document) -> str | None:
    """The usual extension for what a zip file holds. A damaged one is refused."""

    def media_types(archive: Archive) -> Iterator[str | None]:
        if "mimetype" in archive:
            yield archive.read("mimetype").decode(errors="replace").strip("\ufeff\r\n ")
        yield from (each.get("ContentType") for each in archive.elements("[Content_Types].xml", "*"))
        yield from (each.get("media-type") for each in archive.elements(CONTAINER, "rootfile"))
        for entry in archive.elements(MANIFEST, "file-entry"):
            yield attribute(entry, "media-type") if attribute(entry, "full-path") == "/" else None

    try:
        said = (each[:200] for each in media_types(Archive(document)) if each)
        return next((kind for each in said for kind in _KINDS if re.fullmatch(_KINDS[kind], each)), None)
    finally:
        document.file.seek(0)


class _Capped:
    """A file that refuses a huge read. zipfile reads a whole directory before its entries can be counted."""

    def __init__(self, document: Document) -> None:
        self._document = document

    def read(self, size: int = -1) -> bytes:
        if size > max(1 << 20, 512 * self._document.limits.members):
            raise _too_many(self._document)
        return self._document.file.read(size)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._document.file, name)


def _too_many(document: Document) -> TooLarge:
    return TooLarge(
        f"{document.name}: it may have at most {document.limits.members:,} parts (limits.members)"
    )


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/").lower()


def _shown(name: str) -> str:
    return "".join(filter(str.isprintable, name[:80]))
