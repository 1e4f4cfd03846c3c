"""People's translations in XLIFF, gettext catalogues and workbooks, read with no name to go by."""

import io
import re
import struct
import zipfile

import openpyxl
import pytest
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

from dragoman.documents import bitext, entries
from dragoman.documents.bilingual import po, xliff
from dragoman.errors import InputError, TooLarge
from tests.documents import kit
from tests.documents.bilingual.test_cat_tools import memoq, paragraph, trados
from tests.documents.office.libreoffice import zipped


def first(*units, languages='source-language="en-US" target-language="de-DE"'):
    namespace = 'xmlns="urn:oasis:names:tc:xliff:document:1.2"'
    return f'<xliff version="1.2" {namespace}><file {languages}><body>{"".join(units)}</body></file></xliff>'


def second(*units):
    namespace = 'xmlns="urn:oasis:names:tc:xliff:document:2.0"'
    return f'<xliff version="2.1" {namespace} srcLang="en" trgLang="de"><file>{"".join(units)}</file></xliff>'


def unit(source, target, state="", own=""):
    return f'<trans-unit id="1" {own}><source>{source}</source><target {state}>{target}</target></trans-unit>'


def segment(source, target, state=""):
    return f"<segment {state}><source>{source}</source><target>{target}</target></segment>"


def compiled(catalogue):
    write_mo(file := io.BytesIO(), read_po(io.StringIO(catalogue)))
    return file.getvalue()


def workbook(*sheets, hidden=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet()
        sheet.sheet_state = "hidden" if number in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def read(content, strict=False, **options):
    return list(entries.read(kit.document(content, "upload", **options), strict=strict))


def texts(content):
    return [tuple(text for [text] in entry.values()) for entry in read(content)]


DOOR = ("Open the door.", "Öffne die Tür.")
FIRST = first(unit(*DOOR), f"<group>{unit('<g>Red</g> wine', '<g>Rot</g>wein')}</group>")
SECOND = second(
    '<unit><originalData><data id="a">%s</data><data id="b">&lt;img/></data></originalData>'
    + segment('Hello, <ph dataRef="a"/>!', '<ph dataRef="b"/> Hallo, <pc><ph dataRef="a"/></pc>!')
    + "<ignorable><source> </source></ignorable>"
    + segment(*DOOR, 'state="final"')
    + segment("A guess", "Geraten", 'state="initial"')
    + "</unit>"
)
PO = r"""msgid ""
msgstr ""
"Language: de_DE\n"
"Content-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=2; plural=(n != 1);\n"

msgctxt "hall"
msgid "Open the door.\n"
msgstr "Öffne "
"die Tür.\n"

#, fuzzy
msgid "A guess"
msgstr "Geraten"

msgid "Not yet"
msgstr ""

msgid "One file"
msgid_plural "%d files"
msgstr[0] "Eine Datei"
msgstr[1] "%d Dateien"

msgid "translator-credits"
msgstr "Erika Muster"

#~ msgid "Old"
#~ msgstr "Alt"
"""


def test_xliff_has_its_languages_and_its_terms_have_no_formatting():
    assert list(entries.read(kit.document(FIRST), strict=True)) == [
        {"en-US": [DOOR[0]], "de-DE": [DOOR[1]]},
        {"en-US": ["Red wine"], "de-DE": ["Rotwein"]},
    ]
    assert texts(SECOND) == [("Hello, %s!", "<x1/> Hallo, <g2>%s</g2>!"), DOOR]


@pytest.mark.parametrize(
    ("written", "reading"),
    [
        ('<x id="INTERPOLATION" equiv-text="{{ name }}"/> left', "{{ name }} left"),
        ("<bpt>&lt;b></bpt>Bold<ept>&lt;/b></ept> <ph>%d</ph>", "<g1>Bold</g1> %d"),
        ('One<x ctype="lb"/>two<ph>&lt;br/></ph>three', "One<s1/>two<s2/>three"),
        ('Kept <mrk mtype="x-sdl-deleted">gone </mrk><mrk mtype="term">too</mrk>', "Kept <g1>too</g1>"),
        ("\n    A wrapped\n    line<!-- a note -->\n  ", "A wrapped line"),
    ],
)
def test_inline_codes(written, reading):
    assert texts(first(unit(written, "Satz"))) == [(reading, "Satz")]


@pytest.mark.parametrize(
    "other",
    [
        unit("Wine", ""),
        unit("Wine", "Wine", 'state="final"'),
        unit("Wine", "Wein", 'state="new"'),
        unit("Wine", "Wein", 'state="needs-translation"'),
        unit("Wine", "Wein", 'state="needs-review-translation" state-qualifier="fuzzy-match"'),
        unit("Wine", "Wein", own='translate="no"'),
        "<trans-unit><source>Wine</source><alt-trans><target>Wein</target></alt-trans></trans-unit>",
    ],
)
def test_what_is_no_translation_is_left_out(other):
    assert texts(first(other, unit(*DOOR))) == [DOOR]


def test_only_what_a_person_wrote_or_confirmed_in_a_tool_counts():
    segments = [
        (*DOOR, 'conf="Translated" origin="mt"'),
        ("Red wine", "Roter Wein", 'conf="Draft" origin="tm" percent="80"'),
        ("White wine", "Weißwein", 'conf="Draft" origin="interactive"'),
        ("Water", None, ""),
    ]
    assert texts(trados(paragraph(*segments))) == [DOOR, ("White wine", "Weißwein")]
    guessed = unit("Wine", "Wein", own='mq:status="MachineTranslated"')
    assert texts(memoq(guessed, unit(*DOOR, own='mq:status="ManuallyConfirmed"'))) == [DOOR]


@pytest.mark.parametrize(
    ("walk", "content"),
    [
        (xliff.walk, first(unit("Wine", ""))),
        (xliff.walk, second("<unit><segment><source>Wine</source></segment></unit>")),
        (xliff.walk, trados(paragraph(("Wine", "", "")))),
        (po.walk, 'msgid "Wine"\nmsgstr ""\n'),
    ],
)
def test_our_own_unreviewed_translations_are_left_out(walk, content):
    translated = kit.rewritten(walk, content)
    assert "WINE" in translated
    with pytest.raises(InputError, match="upload: it has no finished translation"):
        read(translated)


def test_xliff_may_leave_its_target_unnamed():
    assert read(first(unit("Wine", "Wein"), languages='source-language="en"')) == [
        {"en": ["Wine"], "target": ["Wein"]}
    ]


@pytest.mark.parametrize("content", [PO, PO.encode("utf-16"), compiled(PO)], ids=["po", "utf-16", "mo"])
def test_a_catalogue(content):
    assert sorted(texts(content)) == [("%d files", "%d Dateien"), ("One file", "Eine Datei"), (*DOOR, "hall")]
    assert {tuple(entry)[:2] for entry in read(content)} == {("source", "de-DE")}


def test_a_catalogue_may_name_its_source():
    assert list(read(PO.replace('"Language:', '"X-Source-Language: en_GB\\n"\n"Language:'))[0]) == [
        "en-GB",
        "de-DE",
        "context",
    ]


@pytest.mark.parametrize(
    ("rule", "forms", "expected"),
    [
        ("nplurals=1; plural=0;", ["%d 個"], [("%d files", "%d 個")]),
        (
            "nplurals=3; plural=n==1 ? 0 : n<5 ? 1 : 2;",
            ["soubor", "%d soubory", "%d souborů"],
            [("One file", "soubor"), ("%d files", "%d souborů")],
        ),
    ],
)
def test_plural_forms(rule, forms, expected):
    strings = "".join(f'msgstr[{number}] "{form}"\n' for number, form in enumerate(forms))
    message = f'msgid "One file"\nmsgid_plural "%d files"\n{strings}'
    assert texts(f'msgid ""\nmsgstr "Plural-Forms: {rule}\\n"\n\n{message}') == expected


@pytest.mark.parametrize(
    ("written", "reading"),
    [
        (("_File", "Da_tei"), ("File", "Datei")),
        (("E&xit && save", "終了(&X)"), ("Exit & save", "終了")),
        (("R&D in file_name", "F&E in file_name"), ("R&D in file_name", "F&E in file_name")),
    ],
)
def test_access_keys_are_left_out_of_terms_and_of_training(written, reading):
    catalogue = 'msgid "{}"\nmsgstr "{}"\n'.format(*written)
    assert texts(catalogue) == [written]
    [term] = entries.read(kit.document(catalogue), strict=True)
    [pair] = bitext.read_pairs([kit.document(catalogue)], "en", "de")
    assert (*term["source"], *term["target"]) == (pair.source, pair.target) == reading


@pytest.mark.parametrize("order", "<>")
def test_an_old_mo_file_with_an_odd_header(order):
    header = "PO-Revision-Date: 2002-03-26 19:17+EDT\nLast-Translator: Jörg\nLanguage: de\n"
    strings = ["", "Door", f"{header}Content-Type: text/plain; charset=ISO-8859-1\n", "Tür"]
    table, body = b"", b""
    for string in strings:
        table += struct.pack(f"{order}2I", len(string), 60 + len(body))
        body += string.encode("latin-1") + b"\0"
    content = struct.pack(f"{order}7I", 0x950412DE, 0, 2, 28, 44, 0, 0) + table + body
    assert read(content) == [{"source": ["Door"], "de": ["Tür"]}]
    for length in (10, 50, len(content) - 3):
        with pytest.raises(InputError, match="an MO file that is cut short"):
            read(content[:length])


def test_a_workbook_is_read_from_its_visible_sheets_that_have_a_header():
    content = workbook(
        [["How to use this", "Fill in", "each column"]],
        [[None, "Terms"], [], [None, "ID", "English", "de-DE"], [None, 1, "door", "Tür", "a remark"]],
        [["en", "de"], ["secret", "geheim"]],
        [["en", "fr"], ["key", "#N/A"], ["wine", "vin"]],
        hidden=[2],
    )
    assert read(content) == [{"en": ["door"], "de-DE": ["Tür"]}, {"en": ["wine"], "fr": ["vin"]}]


def test_a_workbook_with_no_header_is_read_from_its_first_sheet():
    content = workbook([], [[None, "door", None, "Tür"]], [["A note", "on it"]])
    assert read(content) == [{"source": ["door"], "target": ["Tür"]}]


def test_a_workbook_s_fault_is_named_with_its_place():
    content = workbook([], [["en", "de"], ["door", "Tür"], ["door", "Tor"]])
    with pytest.raises(
        InputError, match="upload, sheet 2, line 3: its term has another translation on line 2"
    ):
        read(content, strict=True)


def test_cells_that_share_a_string_count_towards_the_limit():
    with zipfile.ZipFile(io.BytesIO(workbook([["a", "b"]] * 50))) as book:
        parts = {name: book.read(name).decode() for name in book.namelist()}
    sheet, links = "xl/worksheets/sheet1.xml", "xl/_rels/workbook.xml.rels"
    parts[sheet] = re.sub(r'<c r="(A\d+)".*?</c>', r'<c r="\1" t="s"><v>0</v></c>', parts[sheet])
    parts[links] = parts[links].replace("</", '<Relationship Type="/sharedStrings" Target="long.xml"/></')
    parts["xl/long.xml"] = f"<sst><si><t>{'a' * 10_000}</t></si></sst>"
    content = zipped(parts)
    assert texts(content) == [("a" * 10_000, "b")] * 50
    with pytest.raises(TooLarge, match=r"cells have over .* \(limits.unpacked\)"):
        read(content, limits={"unpacked": 200_000})
