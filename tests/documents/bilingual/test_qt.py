import gettext
import re
import shutil
import subprocess
from html import escape
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings

from dragoman.documents import entries, sniffing
from dragoman.documents.bilingual.qt.ts import walk
from dragoman.errors import InputError
from tests.documents import kit
from tests.support.paths import SAMPLES

SAMPLE = (SAMPLES / "sample.ts").read_text("utf-8")
FRAME = '<!DOCTYPE HTML PUBLIC "a"><html><head><style>p { a: b }</style></head><body>'
EMPTY = '<translation type="unfinished"/>'


def file(*messages, language="de"):
    return (
        f'<TS version="2.1" language="{language}"><context><name>A</name>{"".join(messages)}</context></TS>'
    )


def message(source, rest=EMPTY, attributes=""):
    return f"<message{attributes}><source>{source}</source>{rest}</message>"


def plural(source, *forms):
    inner = "".join(f"<numerusform>{each}</numerusform>" for each in forms)
    return message(source, f"<translation>{inner}</translation>", ' numerus="yes"')


def translations(text):
    found = ElementTree.fromstring(text).iter("translation")
    return [[form.text for form in each] or each.text for each in found]


def qt(tool, *arguments):
    command = [shutil.which(tool, path="/usr/lib/qt6/bin") or tool, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60)
    assert not done.stderr
    return done.stdout


def compiled(text, folder):
    """The translations that a program would get."""
    (folder / "a.ts").write_bytes(text.encode())
    qt("lrelease", folder / "a.ts")
    return translations(qt("lconvert", "-of", "ts", folder / "a.qm"))


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_only_the_language_and_the_translations_are_written(end):
    before = SAMPLE.replace("\n", end)
    assert kit.rewritten(walk, before, None) == before.replace('"2.1"', '"2.1" language="de"')
    after = kit.rewritten(walk, before, str)
    outside = re.compile(r'(?s)<translation .*?</translation>| language="de"')
    assert (outside.sub("", after), after.count("\n")) == (outside.sub("", before), after.count(end))
    assert (kit.units(walk, after), kit.rewritten(walk, after)) == ([], after)


@pytest.mark.parametrize(
    "to", ["ar", "cs", "cy", "de", "fr", "he", "hu", "ht", "lv", "pt-BR", "ru", "sl", "tl", "zh"]
)
def test_a_plural_has_the_forms_that_qt_gives_the_language(to, tmp_path):
    written = kit.rewritten(walk, file(plural("%n door(s)", ""), language=""), to=to)
    [forms] = compiled(written, tmp_path)
    assert [forms] == translations(written)
    header = qt("lconvert", "-of", "po", tmp_path / "a.ts").replace('"\n"', "")
    count, rule = (re.findall(r"nplurals=(\d); plural=(.*?);", header) or [(1, "0")])[0]
    expected = ["%n DOORS"] * int(count)
    if len(expected) > 1:
        expected[gettext.c2py(rule)(1)] = "%n DOOR"
    assert forms == expected


@pytest.mark.parametrize(
    ("source", "engine", "expected"),
    [
        ("%L1 of %L2 at %3%", kit.backwards, "%3% at %L2 of %L1"),
        ("%1h of %2%%3", str.upper, "%1H OF %2%%3"),
        ("Save && &close\tCtrl+W", str.upper, "SAVE && &CLOSE\tCtrl+W"),
        ("a_b and _c", kit.backwards, "_c and a_b"),
        ("Old maps (*.png *.jpg);;All files (*)", str.upper, "OLD MAPS (*.png *.jpg);;ALL FILES (*)"),
        (f"{FRAME}<p>a b</p><p>c d</p></body>", kit.backwards, f"{FRAME}<p>b a</p><p>d c</p></body>"),
    ],
)
def test_qts_syntax_survives(source, engine, expected):
    assert translations(kit.rewritten(walk, file(message(escape(source))), engine)) == [expected]


def test_a_control_character_is_a_byte():
    assert 'RING <byte value="x7"/> NOW' in kit.rewritten(walk, file(message('ring <byte value="x7"/> now')))


def test_what_people_have_written_stays_unless_it_is_for_another_source():
    before = file(
        message("one", "<translation>eins</translation>"),
        message("two", '<translation type="unfinished">zwei</translation>'),
        message("three", '<translation type="obsolete"/>'),
        message("four", '<oldsource>fourth</oldsource><translation type="unfinished">vierte</translation>'),
        message("five", ""),
        plural("%n door(s)", "%n Tür", ""),
    )
    after = kit.rewritten(walk, before)
    assert translations(after) == ["eins", "zwei", None, "FOUR", "FIVE", ["%n Tür", "%n DOORS"]]
    assert "oldsource" not in after
    with pytest.raises(InputError, match="holds translations into German"):
        kit.units(walk, before, to="fr")


def test_the_source_languages_own_file_gives_the_wording(tmp_path):
    variants = "<lengthvariant>Open the door</lengthvariant><lengthvariant>Open</lengthvariant>"
    english = file(
        message("open", f'<translation variants="yes">{variants}</translation>'),
        plural("%n child(ren)", "one child", "%n children"),
        language="en_US",
    )
    expected = [["OPEN THE DOOR", "OPEN"], ["ONE CHILD", "%n CHILDREN"]]
    assert sorted(compiled(kit.rewritten(walk, english), tmp_path), reverse=True) == expected
    assert translations(kit.rewritten(walk, english, to="ru"))[1] == ["%n CHILD", *["%n CHILDREN"] * 2]


def test_finished_translations_are_a_memory():
    held = file(
        message("Open", "<comment>a door</comment><translation>Otwórz</translation>"),
        message("two", '<translation type="unfinished">dwa</translation>'),
        plural("%n file(s)", "%n plik", "%n pliki", "%n plików"),
        language="pl_PL",
    )
    assert [list(each.values()) for each in entries.read(kit.document(held), strict=False)] == [
        [["Open"], ["Otwórz"], ["A.a door"]],
        [["%n file"], ["%n plik"], ["A"]],
        [["%n files"], ["%n plików"], ["A"]],
    ]


@pytest.mark.parametrize("code", ['const a = "The door";\n', "<html>The door</html>\n", '{"a": "The door"}'])
def test_typescript_is_refused(code):
    with pytest.raises(InputError, match="it is TypeScript"):
        sniffing.detect_format(kit.document(code, "a.ts"))


def test_a_video_goes_on_as_a_recording(tmp_path):
    command = ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "sine=d=0.5", tmp_path / "a.ts"]
    subprocess.run(command, check=True, timeout=60)
    assert not sniffing.is_document((tmp_path / "a.ts").read_bytes())


@settings(derandomize=True, deadline=None, max_examples=15)
@given(kit.HOSTILE)
def test_lrelease_compiles_what_any_model_writes(tmp_path_factory, engine):
    written = kit.rewritten(walk, SAMPLE, engine)
    expected = [each for each in translations(written) if each and all(each)]
    assert sorted(compiled(written, tmp_path_factory.mktemp("qt")), key=str) == sorted(expected, key=str)
