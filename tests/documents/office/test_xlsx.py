import datetime
import re
from io import BytesIO

import openpyxl
import pytest
from hypothesis import given, settings
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.table import Table
from openpyxl.xml.constants import REL_NS, SHARED_STRINGS, SHEET_MAIN_NS

from dragoman.documents.office.xlsx import walk
from dragoman.errors import InputError
from tests.documents import kit
from tests.documents.office import libreoffice
from tests.documents.office.libreoffice import members, zipped

LINKS = "xl/_rels/workbook.xml.rels"


def book(*sheets):
    (made := openpyxl.Workbook()).remove(made.active)
    for number, rows in enumerate(sheets, 1):
        sheet = made.create_sheet(f"Page{number}")
        for row in rows:
            sheet.append(row)
    return made


def saved(made):
    """With its text in a table of shared strings, as Excel has it."""
    strings = {}

    def shared(cell):
        return b't="s"><v>%d</v>' % strings.setdefault(cell[1], len(strings))

    parts = members(libreoffice.saved(made))
    parts = {name: re.sub(rb't="inlineStr"><is>(.*?)</is>', shared, part) for name, part in parts.items()}
    if strings:
        table = b"".join(b"<si>%s</si>" % each for each in strings)
        parts["xl/sharedStrings.xml"] = b'<sst xmlns="%s">%s</sst>' % (SHEET_MAIN_NS.encode(), table)
        link = f'<Relationship Id="s" Type="{REL_NS}/sharedStrings" Target="sharedStrings.xml"/></'
        parts[LINKS] = parts[LINKS].replace(b"</", link.encode())
        kind = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/></'
        parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace(b"</", kind.encode())
    return zipped(parts)


def loaded(data):
    return openpyxl.load_workbook(BytesIO(data), rich_text=True)


def values(data):
    return [[list(row) for row in sheet.values] for sheet in loaded(data)]


def warned(data):
    document = kit.document(data)
    list(walk(document))
    return [each.code for each in document.warnings]


def edited(data, part, old, new):
    parts = members(data)
    assert re.search(old, parts[part].decode())
    return zipped(parts | {part: re.sub(old, new, parts[part].decode())})


def shop():
    made = book(
        [["Item", "Unit price", "Cost #"], ["Map", 2, "=Shop[[#This Row],[Unit price]]*2"]],
        [["=SUM(Shop[unit price])", '=SUM(INDIRECT("Shop[Cost \'#]"))&TEXT(1,"[Item]")', "=[1]!Shop[Item]"]],
    )
    made["Page1"].add_table(Table(displayName="Shop", ref="A1:C2"))
    made["Page1"].oddFooter.center.text = "Page &P of &N"
    made.defined_names["All"] = DefinedName("All", attr_text="Shop[[Item]:[Unit price]]")
    return saved(made)


SHOP = shop()
LIST = saved(
    book(
        [["Price list"], [], ["Code", " Name ", "Note"], ["door", "door", "door"], [7, "door", "Old maps"]],
        [["Name"], ["key"]],
        [["Other"], ["door"]],
    )
)


def test_only_text_is_translated_and_it_stays_text():
    rich = CellRichText("The ", TextBlock(InlineFont(b=True), "red"), " door")
    day = datetime.datetime(2024, 3, 1)
    data = saved(book([["Open", 3.5, day, True, '=UPPER("open it")', rich, "Open"]]))
    assert [(unit.text, unit.id) for unit in kit.units(walk, data)] == [
        ("Open", "Page1!A1"),
        ("The red door", "Page1!F1"),
    ]
    assert values(kit.rewritten(walk, data))[0][0] == [
        *["OPEN", 3.5, day, True, '=UPPER("open it")'],
        *[CellRichText("THE ", TextBlock(InlineFont(b=True), "RED"), " DOOR"), "OPEN"],
    ]
    cell = loaded(kit.rewritten(walk, data, lambda _: "=1+1"))["Page1"]["A1"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


@pytest.mark.parametrize("cell", ['t="inlineStr"><is><t>Open it</t></is>', 't="str"><v>Open it</v>'])
def test_text_that_is_not_shared_is_translated_in_cells_with_no_address(cell):
    data = edited(saved(book([[1]])), "xl/worksheets/sheet1.xml", "<row.*</row>", f"<row><c {cell}</c></row>")
    assert values(kit.rewritten(walk, data)) == [[["OPEN IT"]]]


def test_escapes_are_read_and_written():
    data = edited(saved(book([["Open"]])), "xl/sharedStrings.xml", "Open", "One_x000D_two")
    assert kit.texts(walk, data) == ["One\rtwo"]
    assert kit.texts(walk, kit.rewritten(walk, data, lambda _: "_x0041_")) == ["_x0041_\r_x0041_"]


def test_a_tables_columns_and_the_formulas_follow_its_headers():
    names = {"Item": "Preis", "Unit price": "preis", "Cost #": 'Kosten ["€"]'}
    written = kit.rewritten(walk, SHOP, lambda text: names.get(text, text))
    headers = ["Preis", "preis 2", 'Kosten ["€"]']
    assert loaded(written)["Page1"].tables["Shop"].column_names == headers
    assert values(written) == [
        [headers, ["Map", 2, "=Shop[[#This Row],[preis 2]]*2"]],
        [
            [
                "=SUM(Shop[preis 2])",
                '=SUM(INDIRECT("Shop[[Kosten \'[""€""\']]]"))&TEXT(1,"[Item]")',
                "=[1]!Shop[Item]",
            ]
        ],
    ]
    assert loaded(written).defined_names["All"].attr_text == "Shop[[Preis]:[preis 2]]"


@settings(max_examples=30)
@given(kit.HOSTILE)
def test_whatever_comes_back_a_table_matches_its_headers(engine):
    written = kit.rewritten(walk, SHOP, engine)
    sheet = loaded(written)["Page1"]
    names = sheet.tables["Shop"].column_names
    assert names == [cell.value for cell in sheet[1]]
    assert len({name.casefold() for name in names if name}) == 3
    assert [cell.data_type for cell in sheet[2]] == ["s", "n", "f"]
    footer = re.search(r"<oddFooter>(.*)</oddFooter>", members(written)["xl/worksheets/sheet1.xml"].decode())[
        1
    ]
    assert sorted(re.findall("&amp;(.)", footer.replace("&amp;&amp;", ""))) == ["C", "N", "P"]


def test_codes_in_a_pages_header_and_the_length_of_a_message_are_respected():
    made = book([[1]])
    made["Page1"].oddHeader.left.text, made["Page1"].oddHeader.left.size = "Bed && board", 12
    made["Page1"].add_data_validation(DataValidation(sqref="A1", promptTitle="Hint", prompt="A number"))
    written = kit.rewritten(walk, saved(made), lambda text: f"2 {text} {'x' * 30}")
    sheet = members(written)["xl/worksheets/sheet1.xml"].decode().replace("&amp;", "&")
    assert "&L&12 2 Bed && board x" in sheet
    assert 'promptTitle="Hint" prompt="2 A number x' in sheet


@pytest.mark.parametrize("column", ["B", "b", "2"])
def test_a_column_is_chosen_by_its_place(column):
    first, *others = values(kit.rewritten(walk, LIST, columns=(column,)))
    assert first[2:] == [["Code", " Name ", "Note"], ["door", "DOOR", "door"], [7, "DOOR", "Old maps"]]
    assert others == values(LIST)[1:]


def test_a_column_is_chosen_by_name_in_each_sheet_that_has_it():
    options = {"columns": ("NAME",), "id_column": "code"}
    units = kit.units(walk, LIST, **options)
    assert [(unit.text, unit.id) for unit in units] == [("door", "door"), ("door", "7"), ("key", "Page2!A2")]
    first, second, third = values(kit.rewritten(walk, LIST, **options))
    assert (first[0][0], first[3], second, third[1]) == (
        "Price list",
        ["door", "DOOR", "door"],
        [["Name"], ["KEY"]],
        ["door"],
    )


def test_a_string_that_a_chosen_cell_has_first_stays_for_the_others():
    assert values(kit.rewritten(walk, LIST, columns=("Code",)))[0][3] == ["DOOR", "door", "door"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"columns": ("Nme",)}, "no column is named Nme; did you mean Name"),
        ({"id_column": "9"}, "no column is named 9; choose from Code"),
        ({"columns": ("Code",), "id_column": "A"}, "names the rows is not translated"),
    ],
)
def test_an_unknown_column_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        kit.units(walk, LIST, **options)


def test_a_text_that_stays_for_a_formula_is_warned_of():
    assert warned(saved(book([["Open", '=COUNTIF(A:A,"open")']]))) == ["not_translated"]
    assert warned(SHOP) == []


def test_what_a_pivot_table_reads_is_left():
    link = '<Relationship Id="p" Type="x/pivotCacheDefinition" Target="pivot.xml"/></Relationships>'
    data = edited(SHOP, LINKS, "</Relationships>", link)
    data = zipped(members(data) | {"xl/pivot.xml": '<a><cacheField name="Item"/></a>'})
    assert values(kit.rewritten(walk, data))[0][0] == ["Item", "UNIT PRICE", "COST #"]
    assert warned(data) == ["not_translated"]


def test_a_cell_whose_string_is_missing_is_refused():
    with pytest.raises(InputError, match="text of a cell is missing"):
        kit.units(walk, edited(SHOP, "xl/sharedStrings.xml", "<si>.*</si>", ""))
