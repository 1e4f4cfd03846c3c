import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings

from dragoman.documents.strings.android import walk
from dragoman.errors import InputError
from tests.documents import kit
from tests.support.paths import SAMPLES

SAMPLE = (SAMPLES / "strings.xml").read_text(encoding="utf-8")


def file(content):
    return f'<resources xmlns:x="urn:x">\r\n<string name="a" >{content}</string></resources>'


@pytest.mark.parametrize("engine", [str, None])
def test_what_is_not_translated_stays_byte_for_byte(engine):
    assert kit.rewritten(walk, SAMPLE, engine) == SAMPLE


def test_the_units_are_what_the_app_shows():
    assert {unit.id: unit.plain for unit in kit.units(walk, SAMPLE)} == {
        "title": "Your library",
        "greeting": "Welcome back, %1$s!",
        "closed": "You can't borrow new books today.",
        "terms": "Please read the terms of use.",
        "steps.0": "Choose a book.",
        "steps.1": "Pick it up at the café.",
        "loans.one": "You have borrowed %d book.",
        "loans.other": "You have borrowed %d books.",
    }


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("\r\n  one\r\n  two\r\n", "\r\n  ONE TWO\r\n"),
        ('" it\'s  so "', '" IT\\\'S  SO "'),
        (r"a\nb \"c\" caf\u00e9\u0020", r"A\nB \"C\" CAFÉ\u0020"),
        ("<b>one</b> &lt;i>two&lt;/i> &amp; three", "<b>ONE</b> &lt;i&gt;TWO&lt;/i&gt; &amp; THREE"),
        ('<![CDATA[<a href="x">one</a>]]>', '<![CDATA[<a href=\\"x\\">ONE</a>]]>'),
        ("one<br/>two <!-- it's -->three", "ONE<br/>TWO <!-- it's -->THREE"),
        ('get <x:g id="a>b">Bookworm</x:g> now', 'GET <x:g id="a>b">Bookworm</x:g> NOW'),
        ("?attr/title", "?attr/title"),
    ],
)
def test_a_string_is_written_as_android_reads_it(content, expected):
    assert kit.rewritten(walk, file(content)) == file(expected)


def test_a_translation_does_not_become_a_reference():
    assert kit.rewritten(walk, file("what"), lambda _: "? was") == file("\\? was")
    assert kit.rewritten(walk, file("at home"), lambda _: "@home") == file("\\@home")


def test_quantities_are_completed():
    plurals = ElementTree.fromstring(kit.rewritten(walk, SAMPLE, to="cs")).find("plurals")
    assert [item.get("quantity") for item in plurals] == ["one", "few", "many", "other"]
    assert plurals[1].text == "YOU HAVE BORROWED %d BOOKS."


@pytest.mark.parametrize("encoding", ["utf-16", "windows-1252", "iso-8859-2"])
def test_the_result_is_utf8_and_says_so(encoding):
    saved = SAMPLE.replace("utf-8", encoding).encode(encoding)
    assert "CAFÉ" in ElementTree.fromstring(kit.rewritten(walk, saved)).findall("*/item")[1].text


def test_a_declared_code_page_counts_for_more_than_a_guess():
    saved = '<?xml version="1.0" encoding="windows-1252"?><resources><!-- Haÿ-les-Roses --></resources>'
    assert "Haÿ-les-Roses" in kit.rewritten(walk, saved.encode("cp1252")).decode()


def test_other_xml_is_refused():
    with pytest.raises(InputError, match="not an Android resource file"):
        kit.units(walk, "<layout/>")


@settings(derandomize=True, deadline=None, max_examples=100)
@given(kit.HOSTILE)
def test_the_structure_survives_any_model(engine):
    before, after = (ElementTree.fromstring(text) for text in (SAMPLE, kit.rewritten(walk, SAMPLE, engine)))
    assert [(it.tag, it.attrib) for it in after.iter()] == [(it.tag, it.attrib) for it in before.iter()]
    for element in [*after.findall("string")[3:], *after.iter("item")]:
        assert not re.search(r"""['"\\]|^[@?]""", re.sub(r"\\.", "x", "".join(element.itertext())))


def test_placeholders_that_change_places_get_numbers():
    source = '<resources><string name="a">%s invited %s</string></resources>'
    assert ">%2$s invited %1$s<" in kit.rewritten(walk, source, kit.backwards)


@pytest.mark.parametrize(
    ("to", "singular", "plural", "one"),
    [
        ("de", "One door", "%d doors", "ONE DOOR"),
        ("ru", "One door", "%d doors", "%d DOOR"),
        ("fr", "%1$s has a door.", "%1$s has %2$d doors.", "%1$s HAS %2$d DOOR."),
        ("fr", "<b>1</b> door", "<b>%d</b> doors", "<b>%d</b> DOOR"),
        ("fr", "A single door", "%d doors", "%d DOORS"),
        ("ru", "1 door of 1 door", "%d doors", "%d DOORS"),
        ("ru", "%s has one door", "%d doors of %s", "%d DOORS OF %s"),
    ],
)
def test_a_form_that_also_serves_0_or_21_shows_its_number(to, singular, plural, one):
    items = f'<item quantity="one">{singular}</item><item quantity="other">{plural}</item>'
    written = kit.rewritten(walk, f'<resources><plurals name="a">{items}</plurals></resources>', to=to)
    assert f'"one">{one}<' in written
