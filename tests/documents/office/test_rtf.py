import re

import docx
import pytest

from dragoman.documents.office.rtf import walk
from dragoman.errors import InputError
from tests.documents import kit
from tests.documents.markup.kit import hostile
from tests.documents.office import libreoffice
from tests.support.paths import SAMPLES

SAMPLE = (SAMPLES / "sample.rtf").read_bytes()
FONTS = (
    r"{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset204 Arial Cyr;}{\f2\fcharset128 Mincho;}"
    r"{\f3\fcharset2 Symbol;}{\f4\fcharset177 David;}}"
)
HEAD = rf"{{\rtf1\ansi\ansicpg1252\deff0{FONTS}"


def rtf(body):
    return f"{HEAD}{body}}}".encode("latin-1")


def translated(body, engine=str.upper, **options):
    return kit.rewritten(walk, rtf(body), engine, **options).decode("latin-1")[len(HEAD) : -1]


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (r"caf\'e9 \ldblquote a\rdblquote\~\{b\}\\", "café “a”\xa0{b}\\"),
        (r"\f1 \'e4\'e2\'e5\'f0\'fc", "дверь"),
        (r"\f2 \'95\\\'83h", "表ド"),
        (r"\rtlch\af4 \'e3\'ec\'fa", "דלת"),
        (r"T\u252?r \uc2\u29483\'94\'4c {\uc0\u233 }\u-10179??\u-8704??", "Tür 猫 é😀"),
        ("the do\r\nor\\line is\\tab red", "the door\nis\tred"),
        (r"a {\*\future secret}{\v hidden}{\deleted old}door", "a door"),
        (r"{\info{\title no}}{\stylesheet{Normal;}}{\listtext a.\tab}door", "door"),
    ],
)
def test_how_text_is_read(body, text):
    assert kit.texts(walk, rtf(body)) == [text]
    assert kit.rewritten(walk, rtf(body), str) == rtf(body)


def test_runs_that_look_alike_are_one():
    word = r"{\rtlch\fcs1 \af0 \ltrch\fcs0 \insrsid1 the re}{\rtlch\fcs1 \af0 \ltrch\fcs0 \lang9\insrsid2 d }"
    [unit] = kit.units(walk, rtf(word + r"{\b\insrsid1 do}{\b\insrsid2 or} is open\par"))
    assert (unit.text, [(mark.start, mark.end) for mark in unit.marks]) == ("the red door is open", [(8, 12)])


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (r"\pard a {\i red} door\par", r"\pard A {\i RED} DOOR\par"),
        ("\\f0\\b a door\\\nthe key", "\\f0\\b A DOOR\\\nTHE KEY"),
        (r"\b\'e9 a\b0  long door\par", r"{\plain  LONG DOOR}"),
        (r"\uc0 caf\u233 \par", r"\uc0 {\uc1 CAF\u201\'3f}\par"),
        (r"a {\f3 a} door", r"A {\f3 a} DOOR"),
        (
            r"page {\field{\*\fldinst PAGE}{\fldrslt one}} here",
            r"PAGE {\field{\*\fldinst PAGE}{\fldrslt one}} HERE",
        ),
        (r"a {\pict\bin4 }{\a} door", r"A {\pict\bin4 }{\a} DOOR"),
        (r"{\shp{\*\shpinst{\sp{\sn a}{\sv b}}{\shptxt a box\par}}}", r"{\sv b}}{\shptxt A BOX\par}"),
    ],
)
def test_how_it_is_written(body, expected):
    assert expected in translated(body)


def test_a_typeface_is_the_same_in_each_code_page():
    [unit] = kit.units(walk, rtf(r"\f0 the \f1 \'e4\'e2\f0 er is \f4 red\f0  today"))
    assert [unit.text[mark.start : mark.end] for mark in unit.marks] == ["red"]


def test_language_tags_follow_but_not_in_binary_data():
    body = r"\lang1033\langfe2052 a\par\lang1024 b{\pict\bin9 \lang1033}"
    assert translated(body, str, to="fr") == body.replace("1033", "1036", 1)
    assert translated(body, str, to="ja") == body.replace("2052", "1041")


def test_libreoffice_reads_what_an_engine_writes(tmp_path):
    engines = {
        "de": str.upper,
        "fr": hostile(0, [*"\\{}é猫😀", "\\par", "\\'e9", "{\\b", "\\bin9"]),
        "he": lambda _: "דלת ABC אדומה",
    }
    for language, engine in engines.items():
        (tmp_path / f"{language}.rtf").write_bytes(kit.rewritten(walk, SAMPLE, engine, to=language))
    made = libreoffice.convert([tmp_path / f"{each}.rtf" for each in engines], "docx", tmp_path)
    german, french, hebrew = (docx.Document(str(path)) for path in made)
    key, rules = german.paragraphs[1:3]
    assert key.text == "THE KEY IS UNDER THE MAT OF THE CAFÉ."
    assert [run.text for run in key.runs if run.bold] == ["UNDER THE MAT"]
    assert [(link.text, link.url) for link in rules.hyperlinks] == [
        ("HOUSE RULES", "https://example.org/rules")
    ]
    assert [cell.text for cell in german.tables[0].rows[0].cells] == ["MONDAY", "WATER THE RED ROSES."]
    assert german.sections[0].header.paragraphs[0].text == "THE SHOP MANUAL"
    assert b"THE LAST BUS" in libreoffice.members(made[0].read_bytes())["word/footnotes.xml"]
    assert len(french.paragraphs) == len(german.paragraphs)
    assert french.paragraphs[-1].text.split() == engines["fr"]("Close the door.").split()
    assert hebrew.paragraphs[-1].text == "דלת ABC אדומה"
    assert re.search(r'<w:bidi( w:val="(1|true)")?/>', hebrew.paragraphs[-1]._p.xml)


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
def test_what_a_text_editor_has_saved_becomes_rtf_again(codec):
    data = f"\n{HEAD}the café}}".encode(codec)
    assert kit.texts(walk, data) == ["the café"]
    assert kit.rewritten(walk, data, lambda _: "a door") == rtf("a door")


def test_a_paragraph_with_no_properties_gets_the_direction():
    assert translated(r"\qc a door\par", lambda _: "דלת", to="he").startswith(r"\pard\rtlpar\qr \qc ")


def test_a_right_to_left_original_loses_its_direction():
    written = translated(r"\pard\rtlpar\qr{\rtlch\af4\ab \'e3\'ec\'fa}\par", lambda _: "door", to="en")
    assert written == r"\pard\ltrpar\ql{\rtlch\af4\ab {\ltrch\loch\b door}}\par"


@pytest.mark.parametrize("data", [SAMPLE[:-20], rtf(r"{\pict\bin999 a}")], ids=["cut", "binary"])
def test_a_file_that_is_cut_short_is_refused(data):
    with pytest.raises(InputError, match="cut short"):
        kit.units(walk, data)
