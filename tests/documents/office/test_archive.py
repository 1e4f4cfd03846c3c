import struct
import tracemalloc
import zipfile
import zlib
from io import BytesIO

import docx as python_docx
import pytest

from dragoman.documents.office import docx, epub, odf, pptx, xlsx
from dragoman.documents.office.archive import Archive, kind_of
from dragoman.errors import InputError, TooLarge
from tests.documents import kit
from tests.documents.office.libreoffice import members, saved, zipped

CENTRAL = b"PK\x01\x02"
PARTS = members(saved(python_docx.Document()))


def copy(document):
    Archive(document).finish()
    yield from ()


def patched(data, offset, form, *values):
    """With a field of the last member's directory entry changed."""
    changed = bytearray(data)
    struct.pack_into(form, changed, data.rindex(CENTRAL) + offset, *values)
    return bytes(changed)


def test_members_keep_their_order_and_compression_but_the_media_type_is_first_and_stored():
    with zipfile.ZipFile(file := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("z.png", b"picture", zipfile.ZIP_STORED)
        archive.writestr("mimetype", "application/epub+zip")
        archive.mkdir("folder")
        archive.writestr("Tür.xml", "<a/>")
    written = kit.rewritten(copy, file.getvalue())
    listed = [(each.filename, each.compress_type) for each in zipfile.ZipFile(BytesIO(written)).infolist()]
    assert listed == [("mimetype", 0), ("z.png", 0), ("folder/", 0), ("Tür.xml", 8)]
    assert written[30:58] == b"mimetypeapplication/epub+zip"
    assert members(written) == members(file.getvalue())


def test_a_name_in_utf8_that_is_not_marked_so_is_still_found():
    data = zipped({"TXXr.xml": "<a/>"}).replace(b"TXXr", "Tür".encode())
    assert Archive(kit.document(data)).find("../T%C3%BCr.xml", "folder/page") == "Tür.xml"


ONE = zipped({"a": "word " * 100})
TWO = zipped({"a": "word " * 100, "b": "word " * 100})


@pytest.mark.parametrize(
    ("data", "limits", "cause"),
    [
        (b"", {}, "not a zip archive"),
        (ONE[:-30], {}, "cut short"),
        (ONE[:33] + b"\xff\xff" + ONE[35:], {}, "part a is damaged"),
        (TWO, {"members": 1}, "limits.members"),
        (TWO, {"unpacked": 900}, "limits.unpacked"),
        (patched(ONE, 8, "<H", 1), {}, "encrypted"),
        (patched(ONE, 24, "<L", 10), {}, "not of the size that it declares"),
        (patched(TWO, 42, "<L", 0), {}, "parts overlap"),
        (zipped({"a.xml": "", "A.xml": ""}), {}, "two parts named A.xml"),
        (zipped({"a": "word"}, zipfile.ZIP_BZIP2), {}, "another method than Deflate"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_archive_is_refused_by_name_while_it_is_listed(data, limits, cause):
    with pytest.raises(InputError, match=cause):
        kit.units(copy, data, limits=limits)


def test_a_member_that_lies_about_its_size_is_not_unpacked():
    data = patched(zipped({"a": bytes(30 << 20)}), 24, "<L", 100)
    data = patched(data, 16, "<L", zlib.crc32(bytes(100)))
    tracemalloc.start()
    try:
        assert Archive(kit.document(data)).read("a") == bytes(100)
        assert tracemalloc.get_traced_memory()[1] < 2 << 20
    finally:
        tracemalloc.stop()


def test_a_huge_directory_is_refused_before_it_is_read():
    directory = bytes(8 << 20)
    end = struct.pack("<4s4H2LH", b"PK\x05\x06", 0, 0, 1, 1, len(directory), 0, 0)
    with pytest.raises(TooLarge, match=r"limits\.members"):
        kind_of(kit.document(directory + end))


@pytest.mark.parametrize(
    ("body", "limits", "cause"),
    [
        (None, {}, "main part is missing"),
        ("<document>", {}, "part word/document.xml is damaged"),
        ('<!DOCTYPE d [<!ENTITY a "b">]><document>&a;</document>', {}, "entities"),
        ("<a>" * 300 + "</a>" * 300, {}, "limits.depth"),
        (f"<document>{' ' * 9000}</document>", {"document": 8000}, "limits.document"),
        ("<workbook/>", {}, "not a Word document"),
    ],
    ids=range(6),
)
def test_a_bad_part_is_refused_by_name(body, limits, cause):
    parts = {name: part for name, part in (PARTS | {"word/document.xml": body}).items() if part is not None}
    with pytest.raises(InputError, match=cause):
        kit.units(docx.walk, zipped(parts), limits=limits)


@pytest.mark.parametrize("module", [docx, pptx, xlsx, odf, epub])
def test_another_zip_is_refused_by_every_format(module):
    with pytest.raises(InputError, match="is missing"):
        kit.units(module.walk, ONE)


@pytest.mark.parametrize(
    ("media_type", "kind"),
    [
        ("vnd.openxmlformats-officedocument.wordprocessingml.template.main+xml", "docx"),
        ("vnd.ms-word.document.macroEnabled.main+xml", "docx"),
        ("vnd.openxmlformats-officedocument.presentationml.slideshow.main+xml", "pptx"),
        ("vnd.ms-powerpoint.template.macroEnabled.main+xml", "pptx"),
        ("vnd.ms-excel.sheet.macroEnabled.main+xml", "xlsx"),
        ("vnd.ms-excel.sheet.binary.macroEnabled.main", None),
        ("vnd.oasis.opendocument.text-template", "odt"),
        ("vnd.oasis.opendocument.spreadsheet-template", "ods"),
        ("vnd.oasis.opendocument.graphics", None),
    ],
)
def test_variants_count_as_their_base(media_type, kind):
    types = f'<Types><Override ContentType="application/{media_type}"/></Types>'
    parts = (
        {"mimetype": f"application/{media_type}"} if "oasis" in media_type else {"[Content_Types].xml": types}
    )
    document = kit.document(zipped(parts))
    assert (kind_of(document), document.file.tell()) == (kind, 0)


def test_a_signature_is_said_to_be_void():
    list(docx.walk(document := kit.document(zipped(PARTS | {"_xmlsignatures/sig1.xml": "<a/>"}))))
    assert [each.code for each in document.warnings] == ["signature_void"]
