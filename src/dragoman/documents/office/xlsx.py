"""Excel workbooks. A cell keeps its type, so text stays text whatever it comes to begin with."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, islice

from lxml import etree

from dragoman.documents import xml
from dragoman.documents.document import Document, Walk, ask_text
from dragoman.documents.office import ooxml, sheet_direction, xlsx_strings
from dragoman.documents.office.paragraphs import Style, Text, text_of
from dragoman.documents.office.xlsx_needs import NeedsReader
from dragoman.documents.office.xlsx_strings import LONGEST_LABEL, escaped, fits, unescaped
from dragoman.documents.tables import results, sheets
from dragoman.documents.tables.dependents import Dependents
from dragoman.documents.xml import Element, local
from dragoman.errors import TooLarge

_FORMULAS = (
    "f",
    "formula",
    "formula1",
    "formula2",
    "definedName",
    "calculatedColumnFormula",
    "totalsRowFormula",
)
_RESULTS = "{*}sheetData/{*}row/{*}c[@t='str'][{*}f]/{*}v"
_BESIDE = ("comments", "threadedComment", "drawing", *ooxml.GRAPHICS)
# With the most characters that each may have.
_MESSAGES = {"promptTitle": 32, "prompt": 255, "errorTitle": 32, "error": 255, "tooltip": 255}

_CellAddress = tuple[int, int]

_CELL = re.compile(r"\$?([A-Za-z]{1,3})\$?(\d{1,7})")
_NAME = r"(?:'.|[^\[\]'])*+"
_REFERENCE = re.compile(rf"(?<![\w.\\'])([\w.\\]*+)(\[{_NAME}(?:\[{_NAME}\]{_NAME})*+\])", re.DOTALL)
_QUOTED_OR_REFERENCE = re.compile(f"{_REFERENCE.pattern}|{sheets.QUOTED.pattern}", re.DOTALL)
_COLUMN = re.compile(rf"\[(?!#)(@?)({_NAME})\]", re.DOTALL)


@dataclass(slots=True)
class _Sheet:
    """A worksheet. `labels` are the cells that a table repeats, each with its column and attribute."""

    title: str
    part: str
    choice: sheets.ColumnChoice = field(default_factory=sheets.ColumnChoice)
    from_right: bool | None = None
    labels: dict[_CellAddress, tuple[Element, str]] = field(default_factory=dict)


def walk(document: Document) -> Walk[None]:
    package = ooxml.OoxmlPackage(document, "workbook", "an Excel workbook")
    yield from _Book(package).walk()
    worksheets = package.related(package.main, ["worksheet", "chartsheet"]) if not document.columns else []
    beside = [part for sheet in worksheets for part in package.related(sheet.name, _BESIDE)]
    for part, root in package.reached(beside, ooxml.GRAPHICS):
        if part.kind == "comments":
            for string in root.findall(".//{*}comment/{*}text"):
                string[:] = list((yield from xlsx_strings.translation(document, string)))
        elif part.kind == "threadedComment":
            yield from _thread(root)
        else:
            yield from ooxml.drawings(document, root, cached=False)
    package.finish()


def visible_sheets(document: Document) -> list[list[sheets.Row]]:
    """The filled rows and cells of each sheet that is not hidden. An error such as #N/A counts as empty."""
    package = ooxml.OoxmlPackage(document, "workbook", "an Excel workbook")
    shared = xlsx_strings.Shared(package)

    def filled(part: str) -> Iterator[sheets.Row]:
        for row, cells in _rows(package.parse(part)):
            texts = {column: shared.text_in(cell) for column, cell in cells.items() if cell.get("t") != "e"}
            if texts := {column: text for column, text in texts.items() if text.strip()}:
                yield row, texts

    listed = package.listed("sheet", "worksheet")
    return [list(filled(part.name)) for entry, part in listed if entry.get("state", "visible") == "visible"]


def _thread(root: Element) -> Walk[None]:
    for comment in root:
        before = comment.findtext("{*}text")
        yield from ooxml.contents(comment.iterchildren("{*}text"))
        if comment.findtext("{*}text") != before:  # These count the characters of the old text.
            etree.strip_elements(comment, "{*}mentions")


class _Book:
    def __init__(self, package: ooxml.OoxmlPackage) -> None:
        self._package, self._document = package, package.document
        self._shared = xlsx_strings.Shared(package)
        self._translations: dict[Element, Element] = {}
        self._said: dict[str, str] = {}
        self._asked = 0
        listed = package.listed("sheet", "worksheet")
        self._sheets = [_Sheet(entry.get("name", ""), part.name) for entry, part in listed]
        self._parts: dict[str, Element] = {}
        reader = NeedsReader(package)
        for sheet in self._sheets:
            for table in package.related(sheet.part, ["table"]):
                if table.name not in self._parts:
                    self._parts[table.name] = package.parse(table.name)
                    sheet.labels |= _labels(self._parts[table.name])
                    reader.add_table(sheet.title, self._parts[table.name])
        self._tables = _Tables(self._document, list(self._parts.values()))
        reader.add_workbook()
        choices = sheets.choices(self._document, (self._survey(sheet, reader) for sheet in self._sheets))
        for sheet, choice in zip(self._sheets, choices, strict=True):
            sheet.choice = choice
        texts = {sheet.title: self._texts(sheet.part) for sheet in self._sheets}
        self._dependents = Dependents(self._document, reader.needs, texts)

    def _survey(self, sheet: _Sheet, reader: NeedsReader) -> Iterator[sheets.Row]:
        """Note what a sheet needs, and return its rows."""
        root = self._package.parse(sheet.part)
        reader.add_sheet(sheet.title, sheet.part, root)
        sample = " ".join(map(self._shared.text_in, islice(root.iterfind(".//{*}c[@t]"), 500)))
        sheet.from_right = sheet_direction.wanted(self._document, sample)
        return self._texts(sheet.part, root)

    def walk(self) -> Walk[None]:
        """Translate the sheets. Tables' headers come first, since a formula may name any sheet's column."""
        if not self._document.columns:
            yield from self._rename_columns()
        with_results: dict[str, Element] = {}
        for sheet in self._sheets:
            root = self._package.parse(sheet.part)
            yield from self._cells(sheet, root)
            if not self._document.columns:
                yield from self._margins(root)
            if sheet.from_right is not None:
                sheet_direction.set_in_xlsx(root, sheet.from_right)
            if root.find(_RESULTS) is None:
                self._save(sheet.part, root)
            else:
                with_results[sheet.part] = root
        self._update_results(with_results.values())
        for name, root in {**with_results, **self._parts, self._package.main: self._package.root}.items():
            self._tables.update(root)
            self._save(name, root)
        self._shared.save()

    def _update_results(self, roots: Iterable[Element]) -> None:
        """Put the translations into formulas' saved results, and ask Excel to work them out again."""
        for root in roots if self._said else ():
            for result in root.iterfind(_RESULTS):
                result.text = escaped(results.updated(unescaped(result.text or ""), self._said))
            for settings in self._package.root.iterchildren("{*}calcPr"):
                settings.set("fullCalcOnLoad", "1")

    def _rename_columns(self) -> Walk[None]:
        for sheet in self._sheets:
            for place, (column, key) in sheet.labels.items():
                wanted = key == "name" and sheet.choice.wants(*place, _name_of(column))
                if wanted and self._dependents.allow(_name_of(column), whole=False):
                    yield from self._tables.rename(column, sheets.address(sheet.title, *place))

    def _save(self, name: str, root: Element) -> None:
        for formula in root.iter(*(f"{{*}}{tag}" for tag in _FORMULAS)):
            if formula.text:
                formula.text = self._tables.formula(formula.text)
        self._package.save(name, root)

    def _texts(self, part: str, root: Element | None = None) -> Iterator[sheets.Row]:
        for row, cells in _rows(self._package.parse(part) if root is None else root):
            yield row, {column: self._shared.text_in(cell) for column, cell in cells.items()}

    def _cells(self, sheet: _Sheet, root: Element) -> Walk[None]:
        # What an array formula spills is written as some libraries write any text.
        spills = any(":" in each.get("ref", "") and each.get("t") != "shared" for each in root.iter("{*}f"))
        for row, cells in _rows(root):
            naming = cells.get(-1 if sheet.choice.naming is None else sheet.choice.naming)
            name = (
                self._shared.text_in(naming).strip()
                if naming is not None and row > sheet.choice.header
                else ""
            )
            for column, cell in cells.items():
                if cell.get("t") in ("s", "inlineStr") or (
                    cell.get("t") == "str" and (not spills or (row, column) in sheet.labels)
                ):
                    yield from self._cell(sheet, (row, column), cell, name)

    def _cell(self, sheet: _Sheet, place: _CellAddress, cell: Element, name: str) -> Walk[None]:
        index, text = self._shared.index_in(cell), self._shared.text_in(cell)
        old = cell.find("{*}is") if index is None else self._shared.strings[index]
        if old is None:
            old = xlsx_strings.made(cell.makeelement(xml.sibling(cell, "is")), [Text(text, Style())])
        new, (column, key) = old, sheet.labels.get(place, (cell, ""))
        if key == "name":
            if renamed := self._tables.new_name(column):
                style = next((each.style for each in xlsx_strings.read(old)), Style())
                new = xlsx_strings.made(old, [Text(renamed, style)])
        elif cell.find("{*}f") is None and sheet.choice.wants(*place, text) and self._dependents.allow(text):
            if name or old not in self._translations:
                self._count(text)
                walk = xlsx_strings.translation(
                    self._document, old, name or sheets.address(sheet.title, *place)
                )
                new = yield from self._dependents.guarded(text, walk)
                if new is not old and not self._document.columns:
                    self._said[text] = text_of(xlsx_strings.read(new))
                if not name and index is not None:
                    self._translations[old] = new
            else:
                new = self._translations[old]
            if key and new is not old:
                column.set(key, escaped(text_of(xlsx_strings.read(new))))
        if index is not None:
            next(cell.iterchildren("{*}v")).text = str(self._shared.place(index, new))
        elif new is not old:
            cell.set("t", "inlineStr")
            cell[:] = [new, *cell.iterchildren("{*}extLst")]

    def _count(self, text: str) -> None:
        """Limit the total text. With an id column a shared string is a unit in each row, which multiplies."""
        self._asked += len(text)
        if self._asked > (most := self._document.limits.unpacked):
            raise TooLarge(
                f"{self._document.name}: its cells have over {most:,} characters (limits.unpacked)"
            )

    def _margins(self, root: Element) -> Walk[None]:
        for element in root.iter("{*}headerFooter", "{*}dataValidation", "{*}hyperlink"):
            if local(element) == "headerFooter":
                for header in element:
                    header.text = yield from xlsx_strings.page_header(self._document, header.text or "")
            for key, value in element.items():
                if key in _MESSAGES:
                    element.set(key, (yield from xlsx_strings.label(self._document, value, _MESSAGES[key])))


def _rows(sheet: Element) -> Iterator[tuple[int, dict[int, Element]]]:
    """Each row's number and its cells by column. One with no address follows the one before."""
    number = 0
    for row in sheet.iterfind("{*}sheetData/{*}row"):
        number, column, cells = xml.number(row, "r", number + 1), -1, {}
        for cell in row.iterchildren("{*}c"):
            column = next((at for _, at in _places(cell.get("r", ""))), column + 1)
            cells[column] = cell
        yield number, cells


def _places(reference: str) -> list[_CellAddress]:
    """The row and the column of a cell, or of a range's corners."""
    return [(int(row), sheets.number_of(letters) - 1) for letters, row in _CELL.findall(reference.upper())]


class _Tables:
    """Renames tables' columns, each alike in its header cell, in its table and in formulas.

    A name has one translation in a workbook, so a formula may omit its table.
    """

    def __init__(self, document: Document, tables: Sequence[Element]) -> None:
        self._document = document
        self._tables = {table.get("displayName", "").casefold() for table in tables}
        self._renamed: dict[str, str] = {}
        # For each name, the names that are taken in each table that has it.
        self._taken: defaultdict[str, list[set[str]]] = defaultdict(list)
        for table in tables:
            names = {_name_of(column).casefold() for column in table.iter("{*}tableColumn")}
            for name in names:
                self._taken[name].append(names)

    def rename(self, column: Element, name: str) -> Walk[None]:
        if (old := _name_of(column)).casefold() not in self._renamed:
            said = yield from ask_text(old, name)
            usable = said != old and said.strip() and fits(self._document, said, LONGEST_LABEL - 6)
            self._renamed[old.casefold()] = self._unique(said.strip(), old.casefold()) if usable else ""

    def _unique(self, said: str, old: str) -> str:
        taken = self._taken[old]
        options = (f"{said} {number}" if number > 1 else said for number in count(1))
        name = next(
            each
            for each in options
            if each.casefold() == old or not any(each.casefold() in names for names in taken)
        )
        for names in taken:
            names.add(name.casefold())
        return name

    def new_name(self, column: Element) -> str | None:
        return self._renamed.get(_name_of(column).casefold()) or None

    def update(self, table: Element) -> None:
        for column in table.iter("{*}tableColumn"):
            if name := self.new_name(column):
                column.set("name", escaped(name).replace("\n", "_x000a_"))

    def formula(self, text: str, *, quoted: bool = False) -> str:
        """A formula with the new names. In quotes, as for INDIRECT, a name counts only after a table's."""

        def column(found: re.Match[str], *, alone: bool) -> str:
            if not (name := self._renamed.get(re.sub(r"(?s)'(.)", r"\1", found[2]).casefold())):
                return found[0]
            spelt = re.sub(r"[\[\]#'@]", r"'\g<0>", name).replace('"', '""' if quoted else '"')
            is_simple = re.fullmatch(r"\w+" if found[1] else r"[\w ]+", name)
            return f"[{found[1]}{spelt}]" if is_simple or not alone else f"[{found[1]}[{spelt}]]"

        def reference(found: re.Match[str]) -> str:
            table, columns = found[1], found[2]
            if not columns:
                return f'"{self.formula(found[3], quoted=True)}"'
            is_ours = table.casefold() in self._tables if table else not quoted
            if not is_ours or text.endswith("]!", 0, found.start()):  # That is another workbook's.
                return found[0]
            return table + _COLUMN.sub(lambda each: column(each, alone=each[0] == columns), columns)

        return (_REFERENCE if quoted else _QUOTED_OR_REFERENCE).sub(reference, text) if "[" in text else text


def _labels(table: Element) -> Iterator[tuple[_CellAddress, tuple[Element, str]]]:
    """The cells whose text a table repeats, each with the column and the attribute that have it."""
    if not (corners := _places(table.get("ref", ""))):
        return
    for offset, column in enumerate(table.iter("{*}tableColumn")):
        if table.get("headerRowCount") != "0":
            yield (corners[0][0], corners[0][1] + offset), (column, "name")
        if table.get("totalsRowCount", "0") != "0" and column.get("totalsRowLabel"):
            yield (corners[-1][0], corners[0][1] + offset), (column, "totalsRowLabel")


def _name_of(column: Element) -> str:
    return unescaped(column.get("name", ""))
