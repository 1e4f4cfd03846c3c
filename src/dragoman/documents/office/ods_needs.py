"""What an OpenDocument spreadsheet's formulas, lists, rules, filters and pivot tables ask of its texts."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from dragoman.documents import xml
from dragoman.documents.document import Document
from dragoman.documents.tables import formulas, sheets
from dragoman.documents.tables.areas import Area, merged
from dragoman.documents.tables.formulas import Needs, Scope
from dragoman.documents.xml import Element, attribute

_ADDRESS = r"\$?(?P<sheet>'(?:[^']|'')*+'|[^\s.:'\[\]$]*+)\.(?P<first>[$\w]++)"
_RANGE = re.compile(rf"{_ADDRESS}(?::\$?(?:'(?:[^']|'')*+'|[^\s.:']*+)\.(?P<last>[$\w]++))?")
_QUOTED_OR_RANGE = re.compile(rf"{sheets.QUOTED.pattern}|\[{_RANGE.pattern}\]")
_CONDITION = re.compile(
    r"(?:\w+:)?(?:cell-content\(\))?(?:(?P<sign>[<>!]?=|[<>])|(?P<test>[a-z-]++)\(?)(?P<rest>.*)", re.DOTALL
)
_SEARCHING = ("contains-text", "not-contains-text", "begins-with", "ends-with")


def read(document: Document, body: Element, cells: Iterable[tuple[Area, Element]]) -> Needs:
    """The needs of a spreadsheet, given its cells with the area that each stands for."""
    reader = _Reader(document, body)
    checked: defaultdict[str, list[Area]] = defaultdict(list)
    for area, cell in cells:
        if formula := attribute(cell, "formula"):
            formulas.read(_plain(formula.partition("=")[2]), reader.scope(area.sheet), reader.needs, [area])
        if validation := attribute(cell, "content-validation-name"):
            checked[validation].append(area)
    for each in body.iter("{*}content-validation"):
        reader.add_condition(attribute(each, "condition"), merged(checked[attribute(each, "name")]))
    for each in body.iterfind(".//{*}conditional-format/{*}condition"):
        reader.add_condition(attribute(each, "value"), reader.target(next(each.iterancestors())))
    # Where LibreOffice's own element is missing, the rules are in the cells' styles.
    for each in body.getroottree().iter("{*}map"):
        reader.add_condition(attribute(each, "condition"), reader.areas(attribute(each, "base-cell-address")))
    for each in body.iter("{*}database-range"):
        reader.add_filter(each, reader.target(each))
    for each in body.iter("{*}data-pilot-table"):
        reader.add_pivot(each)
    return reader.needs


def _reference(found: re.Match[str]) -> str:
    sheet = found["sheet"] if found["sheet"][:1] in ("", "'") else f"'{found['sheet']}'"
    return f"{sheet and sheet + '!'}{':'.join(filter(None, found.group('first', 'last')))}"


def _plain(formula: str) -> str:
    """A formula with Excel's references: `[$Shop.A1:.A9]` becomes `'Shop'!A1:A9`."""
    return _QUOTED_OR_RANGE.sub(lambda found: _reference(found) if found["first"] else found[0], formula)


class _Reader:
    def __init__(self, document: Document, body: Element) -> None:
        self.needs, self._document = Needs(), document
        self._names: defaultdict[str, list[Area]] = defaultdict(list)
        for each in body.iter("{*}named-range", "{*}database-range"):
            areas = self.areas(attribute(each, "cell-range-address")) or self.target(each)
            self._names[attribute(each, "name").casefold()] += areas
        for each in body.iter("{*}named-expression"):
            formula, scope = _plain(attribute(each, "expression").partition("=")[2]), self.scope("")
            areas = self._names[attribute(each, "name").casefold()]
            areas[:] = dict.fromkeys([*areas, *scope.areas(formula)])
            formulas.read(formula, scope, self.needs)

    def scope(self, sheet: str) -> Scope:
        return Scope(sheet, self._named, self._document.check_depth)

    def _named(self, name: str) -> Iterator[Area]:
        for areas in [self._names.get(name, [])] if name else self._names.values():
            yield from areas

    def areas(self, addresses: str) -> list[Area]:
        references = (_reference(found) for each in _addresses(addresses) if (found := _RANGE.match(each)))
        return self.scope("").areas(" ".join(references))

    def target(self, element: Element) -> list[Area]:
        return self.areas(attribute(element, "target-range-address"))

    def add_condition(self, condition: str, cells: list[Area]) -> None:
        """Add a validation, or a rule of conditional formatting."""
        if not (cells and (found := _CONDITION.match(condition))):
            return
        formula, scope = _plain(found["rest"]), self.scope(cells[0].sheet).over(cells)
        if found["test"] == "cell-content-is-in-list":
            formulas.read_list(formula, scope, self.needs, cells)
        elif found["test"] in ("duplicate", "unique"):
            self.needs.keys.update(cells)
        elif found["test"] in _SEARCHING:
            formulas.read_search(formula, scope, self.needs, cells)
        elif found["sign"]:
            formulas.read_comparison(formula, scope, self.needs, cells)
        else:
            formulas.read(formula, scope, self.needs)

    def add_filter(self, holder: Element, source: list[Area]) -> None:
        for condition in holder.iter("{*}filter-condition"):
            offset = xml.number(condition, xml.sibling(condition, "field-number"), 0)
            cells = [each._replace(left=each.left + offset, right=each.left + offset) for each in source]
            is_exact = attribute(condition, "operator") in ("=", "!=")
            for each in [condition, *condition.iterchildren("{*}filter-set-item")]:
                self.needs.filter(cells, attribute(each, "value") + ("" if is_exact else "*"))

    def add_pivot(self, pivot: Element) -> None:
        """Its items must stay apart, and those that it filters by or groups must stay as they are."""
        ranges = pivot.iter("{*}source-cell-range")
        source = [area for each in ranges for area in self.areas(attribute(each, "cell-range-address"))]
        self.needs.keys.update(source)
        self.add_filter(pivot, source)
        for field in pivot.iter("{*}data-pilot-field"):
            self.needs.keep([attribute(field, "source-field-name"), attribute(field, "selected-page")])
            members = list(field.iter("{*}data-pilot-member"))
            if any(attribute(each, "display") == "false" for each in members):
                self.needs.keep(attribute(each, "name") for each in members)
            self.needs.keep(attribute(each, "name") for each in field.iter("{*}data-pilot-group-member"))


def _addresses(listed: str) -> list[str]:
    """The ranges in a list. Spaces separate them, except within a sheet's quoted name."""
    return re.findall(r"(?:'[^']*+'?|[^\s'])++", listed)
