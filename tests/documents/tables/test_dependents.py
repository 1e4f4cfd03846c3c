"""Workbooks go on working in translation. LibreOffice makes both formats, and works out the results."""

import re

import openpyxl
import pytest
from openpyxl.formatting.rule import CellIsRule, FormulaRule, Rule
from openpyxl.styles.differential import DifferentialStyle
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.table import Table

from dragoman.documents.office import odf, xlsx
from dragoman.documents.tables import dependents
from dragoman.errors import TooLarge
from tests.documents import kit
from tests.documents.office import libreoffice, test_odf
from tests.documents.office.test_xlsx import LINKS, book, edited, saved, values

WALKS = {"xlsx": xlsx.walk, "ods": odf.walk}
# Each formula gives a number, in a row that has these texts from column B on.
FORMULAS = [
    ('COUNTIF(B#:D#,"pending")', "Pending", "Finished"),
    ('COUNTIF(B#:D#,"<>Sold")', "Sold", "Kept"),
    ('COUNTIF(B#:D#,"*berry*")', "Wild berry jam", "Honey"),
    ('IF(B#="Urgent",1,2)', "Urgent"),
    ('SEARCH("door",B#)', "The door"),
    ("COUNTIF(B#:C#,D#)", "Sofa", "Couch", "Sofa"),
    ("COUNTIF(B#:C#,D#)", "Pear tree", "Plum", "Pear*"),
    ("MATCH(D#,B#:C#,0)", "Shut", "Closed", "closed"),
    ("MATCH(D#,B#:C#)", "Abbey", "Zebra", "Mouse"),
    ("VLOOKUP(D#,B#:C#,2,FALSE)", "Hammer", 7, "Hammer"),
    ('IF(LEFT(B#,3)="Nor",1,2)', "Northern"),
    ('COUNTIF(D#,"Red-Fox")', "Red", "Fox", '=B#&"-"&C#'),
    ('COUNTIF(C#,"Sun*")', "Sunday lunch", "=B#"),
    ("SUM(INDIRECT(B#))", "Amounts"),
    ("COUNTIF(Animals,B#)", "Horse"),
    ("COUNTIF('The lists'!A:A,\"Go*\")",),
    ("CONVERT(2,B#,C#)", "day", "hr"),
]


def engine(sentence):
    """It gives synonyms one translation, and a free text that of a key."""
    same = {"Sofa": "Liege", "Couch": "Liege", "Shut": "Zu", "Closed": "Zu", "Finished": "Pending"}
    return same.get(sentence) or f"Neu {sentence[::-1]}"


def workbook():
    made = book([["The results"]], [["Horse", 3], ["Goat", 4], ["A free text", None, '=A3&": "&A1']], [], [])
    results, lists, form, _ = made
    lists.title = "The lists"
    for row, (formula, *texts) in enumerate(FORMULAS, 2):
        cells = [f"={formula}", *texts]
        results.append([each.replace("#", str(row)) if isinstance(each, str) else each for each in cells])
    made.defined_names["Amounts"] = DefinedName("Amounts", attr_text="'The lists'!$B$1:$B$2")
    made.defined_names["Animals"] = DefinedName("Animals", attr_text="'The lists'!$A$1:$A$2")
    form.append(["Choice", "Animal", "Colour", "Words", "Rule", "Filtered"])
    form.append(["Open", "Horse", "Late", "A bad leak", "Grave", "Shown"])
    form.append(["Locked", "=B2", "Early", "All is well", "Mild", "Hidden"])
    form.add_data_validation(DataValidation("list", formula1='"Open,Locked"', sqref="A2:A3"))
    form.add_data_validation(DataValidation("list", formula1="Animals", sqref="B2"))
    form.conditional_formatting.add("C2:C3", CellIsRule("equal", ['"Late"']))
    contains = ['NOT(ISERROR(SEARCH("leak",D2)))']
    rule = Rule(
        "containsText", operator="containsText", text="leak", formula=contains, dxf=DifferentialStyle()
    )
    form.conditional_formatting.add("D2:D3", rule)
    form.conditional_formatting.add("E2:E3", FormulaRule(['LEFT(E2,2)="Gr"']))
    form.auto_filter.ref = "A1:F3"
    form.auto_filter.add_filter_column(5, ["Shown"])
    return saved(made)


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    (source := folder / "book.xlsx").write_bytes(workbook())
    return {kind: libreoffice.convert([source], kind, folder / kind)[0].read_bytes() for kind in WALKS}


def opened(files, folder):
    """The workbooks as LibreOffice shows them."""
    for name, data in files.items():
        (folder / name).write_bytes(data)
    paths = libreoffice.convert([folder / name for name in files], "xlsx", folder / "opened")
    return [openpyxl.load_workbook(path, data_only=True) for path in paths]


def without_results(data):
    def cleared(part):
        part = re.sub(rb"(</f>)<v>[^<]*</v>", rb"\1", part)
        return re.sub(
            rb'(<table:table-cell [^>]*?table:formula="[^"]*").*?</table:table-cell>', rb"\1/>", part
        )

    return libreoffice.zipped({name: cleared(part) for name, part in libreoffice.members(data).items()})


@pytest.mark.parametrize("kind", WALKS)
def test_results_lists_rules_and_filters_hold(originals, kind, tmp_path):
    written = kit.rewritten(WALKS[kind], originals[kind], engine)
    files = {f"a.{kind}": originals[kind], f"b.{kind}": without_results(written), f"c.{kind}": written}
    before, after, as_saved = opened(files, tmp_path)
    results = [[cell.value for cell in each["Page1"]["A"][1:]] for each in (before, after)]
    assert results[0] == results[1] == [1, 2, 1, 1, 5, 1, 1, 2, 1, 7, 1, 1, 1, 7, 1, 1, 48]
    assert [cell.value for cell in after["The lists"]["A"]] == ["Neu esroH", "Goat", "Neu txet eerf A"]
    assert list(after["Page3"].values)[1:] == [
        ("Open", "Neu esroH", "Late", "A bad leak", "Grave", "Shown"),
        ("Locked", "Neu esroH", "Neu ylraE", "Neu llew si llA", "Mild", "Neu neddiH"),
    ]
    assert [list(sheet.values) for sheet in as_saved] == [list(sheet.values) for sheet in after]


@pytest.mark.parametrize("kind", WALKS)
def test_a_sheet_runs_the_way_of_its_language(originals, kind, tmp_path):
    hebrew = kit.rewritten(WALKS[kind], originals[kind], lambda text: "שלום" * len(text), to="he")
    files = {
        f"there.{kind}": hebrew,
        f"back.{kind}": kit.rewritten(WALKS[kind], hebrew, to="en", source="he"),
        f"column.{kind}": kit.rewritten(WALKS[kind], originals[kind], to="ar", columns=("Words",)),
    }
    sides = [{bool(sheet.sheet_view.rightToLeft) for sheet in each} for each in opened(files, tmp_path)]
    assert sides == [{True}, {False}, {False}]


def test_a_sheet_with_no_view_gets_one():
    data = edited(saved(book([["Door"]])), "xl/worksheets/sheet1.xml", "<sheetViews>.*</sheetViews>", "")
    sheet = libreoffice.members(kit.rewritten(xlsx.walk, data, to="ar"))["xl/worksheets/sheet1.xml"]
    assert (
        b'/><sheetViews><sheetView workbookViewId="0" rightToLeft="1"/></sheetViews><sheetFormatPr' in sheet
    )


def test_a_shared_formula_reads_every_row_that_it_stands_in():
    data = saved(book([["Ant", "=LEFT(A1)", "Dog"], ["Bee"], ["Cat"]]))
    data = edited(data, "xl/worksheets/sheet1.xml", "<f>", '<f t="shared" si="0" ref="B1:B2">')
    assert kit.texts(xlsx.walk, data) == ["Dog", "Cat"]


def test_a_tables_column_is_found_by_its_name():
    made = book([["Item", "Place", "First"], ["Map", "Attic", "=LEFT(Shop[[#This Row],[Place]])"]])
    made["Page1"].add_table(Table(displayName="Shop", ref="A1:C2"))
    assert values(kit.rewritten(xlsx.walk, saved(made)))[0] == [
        ["ITEM", "PLACE", "FIRST"],
        ["MAP", "Attic", "=LEFT(Shop[[#This Row],[PLACE]])"],
    ]


def test_the_choices_of_a_list_stay_if_another_list_depends_on_them():
    made = book([["Kind", "Sort", "Kinds"], ["Fruit", "Apple", "Fruit"], [None, None, "Grain"]])
    made["Page1"].add_data_validation(DataValidation("list", formula1="$C$2:$C$3", sqref="A2"))
    made["Page1"].add_data_validation(DataValidation("list", formula1="INDIRECT(A2)", sqref="B2"))
    assert kit.texts(xlsx.walk, saved(made)) == ["Kind", "Sort", "Kinds", "Apple"]


def test_a_pivot_tables_items_stay_apart_and_its_groups_find_theirs():
    link = '<Relationship Id="p" Type="x/pivotCacheDefinition" Target="pivot.xml"/></Relationships>'
    data = saved(book([["Seat", "Town"], ["Sofa", "Rome"], ["Couch", "Rome"]]))
    cache = (
        '<a><worksheetSource sheet="Page1" ref="A1:B3"/><cacheField name="Seat"/>'
        '<cacheField name="Town"><s v="Rome"/><fieldGroup/></cacheField></a>'
    )
    parts = libreoffice.members(edited(data, LINKS, "</Relationships>", link)) | {"xl/pivot.xml": cache}
    assert values(kit.rewritten(xlsx.walk, libreoffice.zipped(parts), engine)) == [
        [["Seat", "Town"], ["Liege", "Rome"], ["Couch", "Rome"]]
    ]


def test_keys_codes_and_patterns_stay_in_a_sheet():
    rows = [
        ["sku", "name", "type", "date_format", "Remarks"],
        ["chair", "Garden chair", "Simple", "D MMMM YYYY", "Sold out"],
        ["A-1", "NEW", "bundle", "EUR", "January 2024"],
    ]
    assert kit.texts(xlsx.walk, saved(book(rows))) == ["Garden chair", "Sold out", "NEW", "January 2024"]


def test_too_many_searches_are_refused(monkeypatch):
    monkeypatch.setattr(dependents, "_MOST_STEPS", 1000)
    data = saved(book([["Word", f'=COUNTIF(A:A,"a{number}*")'] for number in range(50)]))
    with pytest.raises(TooLarge, match="refer to too many texts"):
        kit.texts(xlsx.walk, data)


def test_an_opendocument_pivot_table_keeps_its_fields_and_the_item_that_it_shows():
    cell = test_odf.cell
    data = test_odf.sheet(
        cell("Seat") + cell("Town"), cell("Sofa") + cell("Rome"), cell("Couch") + cell("Bath")
    )
    pivot = (
        '<table:data-pilot-table><table:source-cell-range table:cell-range-address="Shop.A1:Shop.B3"/>'
        '<table:data-pilot-field table:source-field-name="Town" table:selected-page="Rome"/>'
        "</table:data-pilot-table>"
    )
    data = edited(data, "content.xml", "(?=</office:spreadsheet>)", pivot)
    shown = re.findall("<text:p>([^<]*)", test_odf.written(data, engine))
    assert shown == ["Neu taeS", "Town", "Liege", "Rome", "Couch", "Neu htaB"]
