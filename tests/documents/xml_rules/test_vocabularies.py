"""DITA and DocBook, and through them the engine that all rules share."""

import io
import re

import pytest

from dragoman.documents import extraction, sniffing
from dragoman.documents.xml_rules import dita, docbook
from dragoman.errors import InputError, TooLarge
from dragoman.text.markup import Mark, Marked
from tests.documents import kit
from tests.documents.xml_rules.kit import hostile, rules, translate, warnings
from tests.support import xmllint
from tests.support.paths import SAMPLES

TASK, ARTICLE = ((SAMPLES / f"sample.{name}").read_text(encoding="utf-8") for name in ("dita", "docbook"))
FIFTH = """<section xmlns="http://docbook.org/ns/docbook" xmlns:xlink="http://www.w3.org/1999/xlink"
version="5.0">
<info><title>Water</title><author><personname>Ann Lee</personname></author></info>
<para>Read <link xlink:href="a.html" xlink:title="The 'best' guide">the long guide</link>
and <xref linkend="a"/>
or <accel>this one</accel><footnote xml:id="a"><para>Or not.</para></footnote> in <keycap>F1</keycap>.</para>
</section>"""


def test_what_a_topic_gives():
    assert kit.texts(dita.walk, TASK) == [
        "Watering the roses",
        "The  waters your roses every morning.",
        "roses",
        "watering",
        "Choose GardenWater at the café.",
        "Garden",
        "Water",
        "Run water --all for the whole bed.",
        "It takes an hour.",
        "A bed of roses",
    ]
    written = kit.rewritten(dita.walk, TASK)
    assert '<shortdesc>THE <keyword keyref="product" /> WATERS YOUR <b>ROSES</b> EVERY MORNING.<' in written
    assert "RUN <codeph>water --all</codeph> FOR THE WHOLE BED.<fn>IT TAKES AN HOUR.</fn>\n" in written
    assert """<task id='watering' xml:lang="de">""" in written


def test_a_map_gets_a_language_and_new_titles():
    source = """<map title="A &quot;big&quot; garden">
    <topicref navtitle='Roses of &place;' href="roses.dita"/>
    <topicref translate="no" navtitle="Morning Star">
    <topicmeta><navtitle>Star</navtitle></topicmeta></topicref></map>"""
    expected = source.replace('A &quot;big&quot; garden"', """A &quot;BIG&quot; GARDEN" xml:lang="de\"""")
    assert kit.rewritten(dita.walk, source) == expected.replace("Roses of", "ROSES OF")


def test_a_specialisation_is_treated_as_its_class_says():
    source = """<recipe class="- topic/topic my/recipe ">
    <li>Type <word class="+ topic/ph pr-d/codeph my/word ">bake
    now</word> here<hint class="- topic/p my/hint ">It is hot</hint>
    <screen class="- topic/p my/screen ">Look</screen><pre translate="yes">One\n  two</pre></li></recipe>"""
    assert [unit.text for unit in kit.units(dita.walk, source)] == [
        "Type [X1X] here",
        "It is hot",
        "Look",
        "One\n  two",
    ]


def test_entities_stay_references():
    assert (
        kit.texts(docbook.walk, ARTICLE)[5] == "&product; waters the young roses at the café — see  for more."
    )
    written = kit.rewritten(docbook.walk, ARTICLE, lambda text: text.replace("waters", "wets"))
    assert (
        "&product; wets the <emphasis role='bold'>young roses</emphasis> at the caf&eacute; &mdash; see"
        in written
    )


def test_no_entity_is_read_or_expanded(tmp_path):
    (secret := tmp_path / "secret").write_text("Confidential words")
    laughs = "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(20))
    source = (
        f'<!DOCTYPE para SYSTEM "{secret}" [<!ENTITY a0 "ha ha ha ha ha">{laughs}<!ENTITY eacute "own">'
        f'<!ENTITY s SYSTEM "{secret}"><!ENTITY % p SYSTEM "{secret}">%p;]>'
        '<para id="&a20;">See &s; &a20; &eacute;</para>'
    )
    assert kit.texts(docbook.walk, source) == ["See &s; &a20; &eacute;"]
    assert warnings(docbook.walk, source) == [
        "the text of the entities that the file declares was left as it is"
    ]


def test_code_stays_and_cdata_stays_cdata():
    written = kit.rewritten(docbook.walk, ARTICLE)
    assert "<![CDATA[water < roses]]> <lineannotation>ONLY ONCE A DAY</" in written
    assert "<para><![CDATA[ROSES & TULIPS NEED LIGHT.]]></para>" in written
    assert "<keycap>Ctrl</keycap><keycap>W</keycap></keycombo> OR RUN <command>water</command>" in written


@pytest.mark.parametrize(
    ("walk", "source"), [(dita.walk, TASK), (docbook.walk, ARTICLE), (docbook.walk, FIFTH)]
)
@pytest.mark.parametrize(("mark", "end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_nothing_changes_but_the_language(walk, source, mark, end):
    source = mark + source.replace("\n", end)
    written = kit.rewritten(walk, source, str)
    assert written.count('lang="de"') == 1
    assert re.sub(' (xml:)?lang="de"', "", written) == re.sub(' (xml:)?lang="[^"]+"', "", source)


@pytest.mark.parametrize("encoding", ["utf-16", "iso-8859-1"])
def test_another_encoding_becomes_utf_8(encoding):
    source = f'<?xml version="1.0" encoding="{encoding}"?><para>Un café</para>'.encode(encoding)
    assert kit.rewritten(docbook.walk, source).decode() == (
        '<?xml version="1.0" encoding="UTF-8"?><para lang="de">UN CAFÉ</para>'
    )


@pytest.mark.parametrize(("source", "schema"), [(ARTICLE, xmllint.DTD), (FIFTH, xmllint.DOCBOOK_5)])
def test_no_answer_makes_docbook_invalid(source, schema):
    written = [kit.rewritten(docbook.walk, source, hostile(seed)) for seed in range(8)]
    assert xmllint.faults(schema, *written) == ""
    assert xmllint.faults(schema, source.replace("<title>", "<title><para/>", 1)) != ""


def test_an_element_does_not_move_into_another():
    source = "<para>See <xref/> and <accel>the big key</accel> now</para>"
    writer = extraction.Writer(docbook.walk, document := kit.document(source, output=io.BytesIO()))
    writer.add(Marked("Die [X1X]-Taste jetzt", [Mark(0, 15, 0)]))
    assert document.output.getvalue() == b'<para lang="de"><accel>Die -Taste</accel> <xref/> jetzt</para>'


def test_text_in_another_language_stays():
    source = '<section lang="en"><para lang="en-GB">Tea <phrase lang="fr">au lait</phrase></para></section>'
    assert kit.rewritten(docbook.walk, source) == (
        '<section lang="de"><para lang="de">TEA <phrase lang="fr">au lait</phrase></para></section>'
    )
    assert "another language" in warnings(docbook.walk, source)[0]


def test_a_file_that_is_included_may_have_several_roots():
    assert kit.texts(docbook.walk, "<para>One</para>\n&more;\n<para>Two</para>") == ["One", "Two"]


def test_its_rules_overrule_those_that_are_built_in():
    own = rules(translate("//programlisting", "yes"), translate("//title | //@xreflabel", "no"))
    texts = kit.texts(docbook.walk, ARTICLE, its=own)
    assert "water < roses Only once a day" in texts
    assert {"Water", "the part on water"}.isdisjoint(texts)
    assert warnings(docbook.walk, ARTICLE, its=own) == []
    assert "leave nothing" in warnings(docbook.walk, FIFTH, its=rules(translate("//* | //@*", "no")))[0]


@pytest.mark.parametrize(
    ("content", "name", "expected"),
    [
        (TASK, "a.xml", "dita"),
        ('<concept id="a"><title>A</title><conbody/><shortdesc>B</shortdesc></concept>', "a.xml", "dita"),
        ('<recipe id="a"><title>A</title></recipe>', "a.dita", "dita"),
        (ARTICLE, "a.dita", "docbook"),
        (FIFTH, "standard input", "docbook"),
        ("<chapter><title>A</title><para>B</para></chapter>", "a.sgml", "docbook"),
        ("<project><name>A b</name></project>", "a.dita", None),
        ("<book><title>A</title><price>3</price></book>", "a.xml", None),
        ('<xsl:stylesheet xmlns:xsl="x" xmlns:d="http://docbook.org/ns/docbook"/>', "a.xml", None),
    ],
)
def test_how_they_are_told(content, name, expected):
    if expected:
        assert sniffing.detect_format(kit.document(content, name)).name == expected
    else:
        with pytest.raises(InputError, match=r"unknown kind.*--element.*--its"):
            sniffing.detect_format(kit.document(content, name))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<!DOCTYPE a [\n]>\n<para>R & D</para>", "line 3: not valid XML: an & must"),
        ("<para>\n<b>Text</para>", "line 2: not valid XML: mismatched tag"),
        ("<para>\x1b[0m</para>", "a control character"),
        ("<para>Text", "ends before all its elements are closed"),
        ("Prose <b>only</b>", "within a root element"),
        ("<para " + " ".join(f'a{n}=""' for n in range(501)) + "/>", "over 500 attributes"),
    ],
)
def test_refusals(content, message):
    with pytest.raises(InputError, match=message):
        kit.units(docbook.walk, content)


def test_depth():
    assert len(kit.units(docbook.walk, "<phrase>deep " * 199 + "</phrase>" * 199)) == 1
    assert len(kit.units(docbook.walk, "<footnote>deep " * 150 + "</footnote>" * 150)) == 150
    with pytest.raises(TooLarge, match=r"limits\.depth"):
        kit.units(docbook.walk, "<para>" * 300 + "</para>" * 300)


def test_a_specialisation_with_no_class_keeps_what_may_be_code():
    source = """<recipe xml:lang="de"><hint>It is hot.</hint><p>Type <shell>make all</shell></p>
    <script>For x in y:\n  print(x)</script><mathml><mi>sin</mi></mathml></recipe>"""
    assert kit.rewritten(dita.walk, source) == source.replace("It is hot", "IT IS HOT").replace(
        "Type", "TYPE"
    )
    [warning] = warnings(dita.walk, source)
    assert "in <script>, <shell>, which" in warning
    given = rules(translate("//shell", "yes"), translate("//script", "no"))
    assert kit.texts(dita.walk, source, its=given) == ["It is hot.", "Type make all"]
    assert warnings(dita.walk, source, its=given) == []


def test_alternative_text_is_no_part_of_the_sentence():
    source = '<p>Press <image href="a.png"><alt>A red button</alt></image> now.</p>'
    assert [unit.text for unit in kit.units(dita.walk, source)] == ["Press [X1X] now.", "A red button"]


def test_tex_and_monospaced_lines_stay():
    source = r"""<section><equation><alt>a \times b</alt></equation><literallayout>A poem</literallayout>
    <literallayout class="monospaced">make all</literallayout></section>"""
    assert kit.texts(docbook.walk, source) == ["A poem"]
