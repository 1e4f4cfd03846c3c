from io import BytesIO

import docx as python_docx
import pytest
from hypothesis import given, settings
from lxml import etree

from dragoman.documents.office.docx import walk
from dragoman.errors import TooLarge
from tests.documents import kit
from tests.documents.office.docx.making import DECLARED, begun, field, found, run, said, sign, word
from tests.documents.office.libreoffice import members, saved, zipped


def test_a_sentence_is_whole_and_only_what_looks_different_is_marked():
    data = word(
        run("Op", "<w:i/>")
        + '<w:proofErr w:type="spellStart"/>'
        + run("en the very old ", '<w:rFonts w:hint="eastAsia"/><w:i/><w:lang w:val="en-GB"/>')
        + run("re", "<w:b/>")
        + '<w:r><w:lastRenderedPageBreak/></w:r><w:del w:id="1"><w:r><w:delText>x</w:delText></w:r></w:del>'
        + run("d", "<w:b/>")
        + f'<w:ins w:id="2" w:author="A">{run(" do")}</w:ins><w:ins w:id="3" w:author="A">{run("or")}</w:ins>'
        + f'<w:smartTag w:element="day">{run(" on Monday")}</w:smartTag>'
        + f"<w:sdt><w:sdtPr/><w:sdtContent>{run(' at noon')}</w:sdtContent></w:sdt>"
        + run(".", "<w:i/>")
    )
    (unit,) = kit.units(walk, data)
    assert unit.text == "Open the very old red door on Monday at noon."
    assert [unit.text[each.start : each.end] for each in unit.marks] == [
        "red",
        " door",
        " on Monday",
        " at noon",
    ]
    written = kit.rewritten(walk, data)
    assert said(written) == [unit.text.upper()]
    assert "".join(said(written, "//w:r[w:rPr/w:b]")) == "RED"
    assert [each.strip() for each in said(written, "//w:ins | //w:sdtContent")] == ["DOOR", "AT NOON"]
    assert found(written, "//w:delText/text()") == ["x"]


def test_what_no_reader_sees_as_words_is_kept():
    data = word(
        run("See page ")
        + field("PAGEREF a \\* roman", "iv")
        + run(" of ")
        + f'<w:fldSimple w:instr="DATE">{run("May")}</w:fldSimple>'
        + run("secret", "<w:vanish/>")
        + run(" for ")
        + "<m:oMath><m:r><m:t>sin x</m:t></m:r></m:oMath>"
        + field('XE "sine"', "")
        + run(" and ")
        + field('HYPERLINK "https://example.org/more"', "more")
    )
    assert [unit.text for unit in kit.units(walk, data)] == ["See page [X1X] of [X2X] for [X3X] and more"]
    written = kit.rewritten(walk, data)
    assert said(written) == ["SEE PAGE iv OF Maysecret FOR  AND MORE"]
    for path in ("//w:instrText/text()", "//m:t/text()", "//@w:instr"):
        assert found(written, path) == found(data, path)


CONTENTS = (
    begun("TOC \\o") + f'<w:hyperlink w:anchor="a">{run("First steps")}<w:r><w:tab/></w:r>'
    f"{field('PAGEREF a', '1')}</w:hyperlink>",
    run("Last words") + sign("end") + run("Then text") + '<w:r><w:br w:type="page"/></w:r>' + run("New page"),
)
TANGLED = (
    run("One ", '<w:u w:val="single"/><w:rPrChange w:id="7"><w:rPr/></w:rPrChange>')
    + '<w:bookmarkStart w:id="1"/>'
    + run("two ")
    + '<w:commentRangeStart w:id="2"/><w:bookmarkStart w:id="3"/>'
    + run("three ", "<w:b/>")
    + '<w:bookmarkEnd w:id="1"/>'
    + f'<w:hyperlink r:id="x">{run("four ")}<w:bookmarkEnd w:id="3"/>{run("five ")}</w:hyperlink>'
    + '<w:commentRangeEnd w:id="2"/><w:r><w:commentReference w:id="2"/></w:r>'
    + sign("begin")
    + '<w:bookmarkStart w:id="4"/><w:r><w:instrText>MERGEFIELD Name</w:instrText></w:r>'
    + f"{sign('separate')}{run('name')}{sign('end')}"
    + run(" six ")
    + '<w:bookmarkEnd w:id="4"/>'
    + "".join(f'<w:ins w:id="9">{each}</w:ins>' for each in (sign("begin"), sign("separate"), sign("end")))
    + run(" seven")
)


def test_nothing_moves_across_a_page_break_or_the_end_of_a_field():
    assert kit.texts(walk, word(*CONTENTS)) == ["First steps\t1", "Last words", "Then text", "New page"]
    assert said(kit.rewritten(walk, word(*CONTENTS)), "//w:hyperlink") == ["FIRST STEPS1"]


def check_ranges(engine):
    data = word(*CONTENTS, TANGLED)
    written = kit.rewritten(walk, data, engine)
    assert found(written, "//@w:fldCharType") == found(data, "//@w:fldCharType")
    for number in (1, 2, 3, 4):
        ends = f"//*[@w:id={number}][not(self::w:commentReference)]"
        assert [each.tag for each in found(written, ends)] == [each.tag for each in found(data, ends)]
    for path in ("//w:hyperlink", "//w:commentReference", "//w:ins", "//w:br[@w:type]", "//w:p"):
        assert len(found(written, path)) == len(found(data, path))


def test_ranges_stay_valid_when_the_words_are_reversed():
    check_ranges(kit.backwards)


@settings(max_examples=40)
@given(kit.HOSTILE)
def test_fields_and_ranges_stay_valid_whatever_comes_back(engine):
    check_ranges(engine)


def test_a_comment_stays_on_its_words():
    document = python_docx.Document()
    runs = [(paragraph := document.add_paragraph("Open the ")).add_run("Louvre"), paragraph.add_run(" today")]
    document.add_comment(runs[0], "Which door?")
    written = python_docx.Document(BytesIO(kit.rewritten(walk, saved(document), kit.backwards)))
    order = written.element.xpath("//w:t/text() | //w:p//@w:id")
    assert order == ["today ", "0", "Louvre", "0", "0", " the Open"]
    assert [each.text for each in written.comments] == ["door? Which"]


def test_a_tracked_format_that_is_cut_in_two_has_two_ids():
    changed = '<w:rPrChange w:id="7"><w:rPr/></w:rPrChange>'
    written = kit.rewritten(
        walk, word(run("Louvre ", "<w:b/>") + run("is open", changed)), lambda _: "a Louvre b"
    )
    assert found(written, "//w:rPrChange/@w:id") == ["7", "8"]


def test_a_control_is_unbound_from_its_data_and_one_with_a_value_is_left():
    def control(kind, text):
        inside = f"<w:sdtContent>{run(text)}</w:sdtContent>"
        return f"<w:sdt><w:sdtPr><w:dataBinding/>{kind}</w:sdtPr>{inside}</w:sdt>"

    written = kit.rewritten(walk, word(control("", "The title"), control("<w:date/>", "May")))
    assert (said(written), said(written, "//w:sdt[.//w:dataBinding]")) == (["THE TITLE", "May"], ["May"])


def test_many_ranges_on_one_word_are_no_trouble_but_deep_fields_are_refused():
    starts = "".join(f'<w:bookmarkStart w:id="{number}"/>a' for number in range(500)).replace(
        "/>a", f"/>{run('a ')}"
    )
    ends = "".join(f'<w:bookmarkEnd w:id="{number}"/>' for number in reversed(range(500)))
    assert said(kit.rewritten(walk, word(starts + ends))) == ["A " * 500]
    with pytest.raises(TooLarge, match=r"limits\.depth"):
        kit.units(walk, word(sign("begin") * 300))


def test_a_strict_file_is_read():
    strict = {
        name: part.replace(b"schemas.openxmlformats.org", b"purl.oclc.org/ooxml").replace(b"/2006", b"")
        for name, part in members(word(run("Open it"))).items()
    }
    assert kit.texts(walk, kit.rewritten(walk, zipped(strict))) == ["OPEN IT"]


@pytest.mark.parametrize(
    ("language", "label"),
    [("de", 'val="de-DE"'), ("pt", 'val="pt-PT"'), ("zh-Hant", 'eastAsia="zh-TW"'), ("he", 'bidi="he-IL"')],
)
def test_the_language_is_the_new_one(language, label):
    written = members(kit.rewritten(walk, saved(python_docx.Document()), to=language))
    assert f"w:{label}" in written["word/styles.xml"].decode()
    tagged = kit.rewritten(walk, word(run("Open", '<w:lang w:val="en-US"/>')), to=language)
    assert f"w:{label}" in members(tagged)["text/main.xml"].decode()


RAISED = '<w:vertAlign w:val="superscript"/>'
STYLES = (
    f'<w:styles {DECLARED}><w:style w:styleId="Up"><w:rPr>{RAISED}</w:rPr></w:style>'
    '<w:style w:styleId="Cite"><w:basedOn w:val="Up"/></w:style>'
    '<w:style w:styleId="Loop"><w:basedOn w:val="Loop"/></w:style></w:styles>'
)
GERMAN = {"It was clean.": "Es war wirklich sauber.", "Nobody agreed.": "Niemand stimmte zu."}


@pytest.mark.parametrize(
    "mark",
    [
        run("b", RAISED),
        run("b", '<w:rStyle w:val="Cite"/>'),
        run("b", '<w:rStyle w:val="Loop"/><w:position w:val="6"/>'),
        f'<w:hyperlink w:anchor="n">{run("b", RAISED)}</w:hyperlink>',
        begun("ADDIN ZOTERO_ITEM") + run("b", RAISED) + sign("end"),
        f"<w:sdt><w:sdtPr><w:citation/></w:sdtPr><w:sdtContent>{run('b', RAISED)}</w:sdtContent></w:sdt>",
    ],
)
def test_a_note_mark_is_no_part_of_its_sentence(mark):
    data = word(run("It was clean.") + mark + run(" Nobody agreed."), styles=STYLES)
    written = kit.rewritten(walk, data, GERMAN.__getitem__)
    assert said(written) == ["Es war wirklich sauber.b Niemand stimmte zu."]
    assert said(written, "//w:r[w:rPr/*]") == ["b"]


def test_a_footnote_follows_its_word_and_a_long_citation_does_not_raise_a_name():
    note = '<w:r><w:footnoteReference w:id="2"/></w:r>'
    data = word(run("Paris") + note + run(" is old today"), run("Lee") + run("1,2,3,4,5", RAISED))
    written = kit.rewritten(walk, data, lambda text: kit.backwards(text).upper())
    assert found(written, "//w:t/text() | //@w:id") == ["TODAY OLD IS PARIS", "2", "LEE", "1,2,3,4,5"]


def test_the_words_of_numbering_are_translated_and_bullets_are_not():
    levels = "".join(f'<w:lvl><w:lvlText w:val="{each}"/></w:lvl>' for each in ("Article %1.%2", "o", "%1)"))
    written = kit.rewritten(walk, word(numbering=f"<w:numbering {DECLARED}>{levels}</w:numbering>"))
    labels = etree.fromstring(members(written)["numbering"]).xpath("//@*")
    assert labels == ["ARTICLE %1.%2", "o", "%1)"]


def test_pictures_that_change_places_keep_their_descriptions():
    def picture(name):
        return f'<w:r><w:drawing><w:docPr name="{name}" descr="a {name}"/></w:drawing></w:r>'

    data = word(run("See ") + picture("cat") + run(" and ") + picture("dog") + run(" here"))
    written = kit.rewritten(walk, data, kit.backwards)
    assert found(written, "//w:docPr/@*") == ["dog", "dog a", "cat", "cat a"]
