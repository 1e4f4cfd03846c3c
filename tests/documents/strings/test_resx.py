from string import Formatter
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings

from dragoman.documents.strings.resx import walk
from tests.documents import kit
from tests.support.paths import SAMPLES

SAMPLE = (SAMPLES / "sample.resx").read_text(encoding="utf-8")


def file(*entries):
    data = "".join(f'<data name="{name}"><value>{value}</value></data>\r\n' for name, value in entries)
    return f"<root>\r\n<!-- <data><value>example</value></data> -->{data}</root>"


@pytest.mark.parametrize("engine", [str, None])
def test_what_is_not_translated_stays_byte_for_byte(engine):
    assert kit.rewritten(walk, SAMPLE, engine) == SAMPLE


def test_only_strings_are_units():
    assert [unit.id for unit in kit.units(walk, SAMPLE)] == ["Greeting", "Fine", "OpenMenu"]
    assert len(kit.units(walk, SAMPLE.replace("{0} is the name of the reader.", "{Locked}"))) == 2
    form = file(("ok.Text", "Accept"), ("ok.ImageKey", "tick"), ("&gt;&gt;ok.Name", "ok"))
    assert kit.texts(walk, form) == ["Accept"]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("one\r\ntwo &lt; three", "ONE\r\nTWO &lt; THREE"),
        ("<![CDATA[one <b>two</b>]]>", "<![CDATA[ONE <b>TWO</b>]]>"),
        ("{0,-8:yyyy MMM} is {{fixed}}", "{0,-8:yyyy MMM} IS {{fixed}}"),
        ("Text files (*.txt)|*.txt", "TEXT FILES (*.txt)|*.txt"),
        ("Our R&amp;D", "OUR R&amp;D"),
    ],
)
def test_only_the_words_change(value, expected):
    assert kit.rewritten(walk, file(("a", value))) == file(("a", expected))


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("Exportar", "E&amp;xportar"), ("Ende", "&amp;Ende"), ("終了...", "終了(&amp;X)...")],
)
def test_an_access_key_finds_a_letter(answer, expected):
    assert kit.rewritten(walk, file(("a", "E&amp;xit")), {"Exit": answer}.get) == file(("a", expected))


@settings(derandomize=True, deadline=None, max_examples=100)
@given(kit.HOSTILE)
def test_the_structure_survives_any_model(engine):
    def shape(text):
        return [
            (it.tag, it.attrib, sorted(field[1:3] for field in Formatter().parse(it.text or "") if field[1]))
            for it in ElementTree.fromstring(text).iter()
        ]

    assert shape(kit.rewritten(walk, SAMPLE, engine)) == shape(SAMPLE)
