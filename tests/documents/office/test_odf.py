import re

import pytest
from hypothesis import given, settings

from dragoman.documents.office.odf import walk
from dragoman.errors import InputError
from tests.documents import kit
from tests.documents.office.libreoffice import SAMPLES, members, zipped

DECLARED = " ".join(re.findall(r'xmlns:\w+="[^"]+"', (SAMPLES / "sample.fods").read_text()))
STYLES = "".join(
    f'<style:style style:name="{name}" style:family="text"><style:text-properties {look}/></style:style>'
    for name, look in [
        ("Typed", 'xmlns:ooo="urn:x" ooo:rsid="1" fo:language="en"'),
        ("Bold", 'fo:font-weight="bold"'),
        ("Up", 'style:text-position="super 58%"'),
        ("Down", 'style:text-position="-33% 58%"'),
        ("Retyped", 'xmlns:ooo="urn:x" ooo:rsid="2" fo:font-weight="bold"'),
    ]
)


def content(body, kind="text"):
    return (
        f"<office:document-content {DECLARED}><office:automatic-styles>{STYLES}</office:automatic-styles>"
        f"<office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>"
    )


def text(paragraph):
    return zipped({"content.xml": content(f"<text:p>{paragraph}</text:p>")})


def sheet(*rows):
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    return zipped(
        {"content.xml": content(f'<table:table table:name="Shop">{table}</table:table>', "spreadsheet")}
    )


def span(style, inside):
    return f'<text:span text:style-name="{style}">{inside}</text:span>'


def cell(inside, more=""):
    return f'<table:table-cell office:value-type="string" {more}><text:p>{inside}</text:p></table:table-cell>'


def written(data, engine=str.upper, **options):
    whole = members(kit.rewritten(walk, data, engine, **options))["content.xml"].decode()
    return whole.partition("<office:body>")[2]


def test_spans_that_look_alike_are_one():
    data = text(
        f"Op{span('Typed', 'en')} the {span('Bold', 're')}<text:soft-page-break/>{span('Retyped', 'd')} door"
    )
    (unit,) = kit.units(walk, data)
    assert (unit.text, [(each.start, each.end) for each in unit.marks]) == ("Open the red door", [(9, 12)])
    assert f"<text:p>OPEN THE {span('Bold', 'RED')} DOOR</text:p>" in written(data)


def test_white_space_is_read_and_written_as_the_format_has_it():
    data = text(
        '\n <text:s/>one\n  two <text:s text:c="2"/>three<text:tab/>four<text:s text:c="999999999"/>five'
    )
    assert kit.texts(walk, data) == ["one two   three\tfour", "five"]
    assert (
        '<text:s/>ONE TWO <text:s/><text:s/>THREE<text:tab/>FOUR<text:s text:c="999999999"/>FIVE'
        in written(data)
    )


def test_a_span_stays_around_its_link():
    link = '<text:a xlink:href="https://example.org/a">{}</text:a>'
    assert span("Bold", link.format("THE RULES")) in written(
        text(f"Read {span('Bold', link.format('the rules'))}")
    )


TANGLED = text(
    'One <text:bookmark-start text:name="a"/>two <office:annotation office:name="b"><text:p>Why</text:p>'
    f'</office:annotation>{span("Bold", "three ")}<text:bookmark-end text:name="a"/>four '
    '<text:date>May</text:date> five<office:annotation-end office:name="b"/> six'
)


def test_ends_that_pass_each_other_change_places_and_no_word_is_lost():
    assert (
        kit.texts(walk, kit.rewritten(walk, TANGLED, kit.backwards))[0] == "six five May four three two One"
    )
    assert re.findall(r"<office:(annotation\S*)", written(TANGLED, kit.backwards)) == [
        "annotation",
        "annotation-end",
    ]


@settings(max_examples=40)
@given(kit.HOSTILE)
def test_ranges_and_fields_stay_valid_whatever_comes_back(engine):
    body = written(TANGLED, engine)
    assert re.findall(r"<text:bookmark-(\w+)", body) == ["start", "end"]
    assert re.findall(r"<office:(annotation\S*)", body) == ["annotation", "annotation-end"]
    assert body.count("<text:date>May</text:date>") == 1


def test_a_cells_value_follows_its_text_and_a_formulas_result_is_left():
    formula = cell("in all", 'table:formula="of:=[.B1]" office:string-value="in all"')
    body = written(sheet(cell("Old maps", 'office:string-value="Old maps"') + formula), lambda _: "=1+1")
    assert cell("=1+1", 'office:string-value="=1+1"') + formula in body


def test_a_repeated_cell_is_cut_at_a_chosen_column():
    def repeated(inside, times):
        return cell(inside, f'table:number-columns-repeated="{times}"')

    data = sheet(cell("Code") + cell("Name") + cell("Note"), repeated("door", 1_000_000_000), cell("1") * 3)
    assert [unit.id for unit in kit.units(walk, data, columns=("name",), id_column="A")] == ["door"]
    assert repeated("door", 1) + repeated("DOOR", 1) + repeated("door", 999_999_998) in written(
        data, columns=("B",)
    )


def test_an_embedded_chart_is_translated_but_not_the_addresses_of_its_data():
    source = "<table:table-cell><draw:g><svg:desc>Shop.A1</svg:desc></draw:g></table:table-cell>"
    parts = {
        "content.xml": content('<draw:frame><draw:object xlink:href="./Object 1"/></draw:frame>'),
        "Object 1/content.xml": content(f"<text:p>Who came</text:p>{source}", "chart"),
    }
    assert kit.texts(walk, kit.rewritten(walk, zipped(parts))) == ["WHO CAME"]


def test_an_encrypted_file_is_refused():
    manifest = '<m:manifest xmlns:m="urn:m"><m:file-entry><m:encryption-data/></m:file-entry></m:manifest>'
    with pytest.raises(InputError, match="encrypted; save it without a password"):
        kit.units(walk, zipped({"META-INF/manifest.xml": manifest, "content.xml": b"\x93\x00"}))


def test_only_a_note_mark_is_raised():
    data = text(f"It rose.{span('Up', 'b')} We saw CO{span('Down', '2')}")
    german = {"It rose.": "Es stieg an.", "We saw [X1X]": "Wir haben [X1X] gesehen"}
    assert f"Es stieg an.{span('Up', 'b')} Wir haben CO{span('Down', '2')} gesehen" in written(
        data, german.get
    )


FORM = 'xmlns:form="urn:oasis:names:tc:opendocument:xmlns:form:1.0"'


@pytest.mark.parametrize(
    "inside",
    [
        '<text:drop-down text:name="a"><text:label text:value="{red}"/>{red}</text:drop-down>',
        '<text:placeholder text:placeholder-type="text">&lt;{red}&gt;</text:placeholder>',
        '<x:content-control xmlns:x="urn:x">{red}</x:content-control>',
        '<x:content-control xmlns:x="urn:x"><x:list-item x:display-text="{red}" x:value="red"/>{red}'
        "</x:content-control>",
        '<x:fieldmark xmlns:x="urn:x"><x:param x:name="Dropdown_ListEntry" x:value="{red}"/></x:fieldmark>',
        f'<form:checkbox {FORM} form:name="red" form:label="{{red}}"/>',
        f'<form:listbox {FORM}><form:option form:label="{{red}}" form:value="red"/></form:listbox>',
        '<text:outline-level-style style:num-prefix="{red} " style:num-list-format="{red} %1%"/>',
    ],
)
def test_labels_are_translated_and_the_values_behind_them_are_not(inside):
    assert inside.format(red="RED") in written(text(inside.format(red="red")))


def test_an_option_with_no_value_submits_what_it_did():
    data = text(f'<form:listbox {FORM}><form:option form:label="red"/></form:listbox>')
    assert 'form:label="RED" form:value="red"' in written(data)
