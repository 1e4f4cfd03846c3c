"""What an Excel workbook's formulas, lists, rules, filters and pivot tables ask of its texts."""

import re
from collections import defaultdict
from collections.abc import Iterator

from dragoman.documents import xml
from dragoman.documents.office.ooxml import OoxmlPackage
from dragoman.documents.office.xlsx_strings import unescaped
from dragoman.documents.tables import formulas
from dragoman.documents.tables.areas import Area
from dragoman.documents.tables.formulas import Needs, Scope
from dragoman.documents.xml import Element, local

_COLUMN = re.compile(r"\[(?!#)@?((?:'.|[^\[\]'])++)\]", re.DOTALL)
_SEARCHING = ("containsText", "notContainsText", "beginsWith", "endsWith")


class NeedsReader:
    """Gathers a workbook's `needs`. Give it all the tables first, since any formula may name one."""

    def __init__(self, package: OoxmlPackage) -> None:
        self.needs, self._package = Needs(), package
        self._names: defaultdict[str, list[Area]] = defaultdict(list)
        self._columns: defaultdict[str, dict[str, Area]] = defaultdict(dict)

    def add_table(self, sheet: str, table: Element) -> None:
        name = table.get("displayName", "").casefold()
        for whole in self._scope(sheet).areas(table.get("ref", "").upper())[:1]:
            body = whole._replace(top=whole.top + xml.number(table, "headerRowCount", 1))
            self._names[name].append(body)
            for at, column in enumerate(table.iter("{*}tableColumn"), body.left):
                self._columns[name][unescaped(column.get("name", "")).casefold()] = body._replace(
                    left=at, right=at
                )
        self._filters(table, self._scope(sheet))

    def add_workbook(self) -> None:
        """Add its defined names and its pivot tables."""
        scope = self._scope("")
        defined = list(self._package.root.iter("{*}definedName"))
        # A name may be made of one that comes after it.
        for each in [*defined, *reversed(defined)]:
            areas = self._names[each.get("name", "").casefold()]
            areas[:] = dict.fromkeys([*areas, *scope.areas(each.text or "")])
        for each in defined:
            formulas.read(each.text or "", scope, self.needs)
        for part in self._package.related(self._package.main, ["pivotCacheDefinition", "slicerCache"]):
            self._cache(self._package.parse(part.name))

    def add_sheet(self, title: str, part: str, root: Element) -> None:
        scope = self._scope(title)
        for formula in root.iterfind("{*}sheetData/{*}row/{*}c/{*}f"):
            if formula.text:
                cells = scope.areas(formula.get("ref") or next(formula.iterancestors()).get("r", ""))
                own = scope.over(cells) if formula.get("t") == "shared" else scope
                formulas.read(formula.text, own, self.needs, cells)
        for holder in root.iter("{*}dataValidation", "{*}conditionalFormatting"):
            cells = scope.areas(holder.get("sqref") or holder.findtext("{*}sqref", ""))
            for rule in holder.findall("{*}cfRule") or [holder]:
                self._rule(rule, scope.over(cells), cells)
        self._filters(root, scope)
        for pivot in self._package.related(part, ["pivotTable"]):
            self._pivot(pivot.name)

    def _scope(self, sheet: str) -> Scope:
        return Scope(sheet, self._named, self._package.document.check_depth)

    def _named(self, name: str) -> Iterator[Area]:
        """The cells of a name or of a table's columns. An empty name stands for all the names."""
        table, bracket, rest = name.partition("[")
        if not name:
            yield from (
                area for key, areas in self._names.items() if not key.startswith("_xl") for area in areas
            )
        wanted = [re.sub(r"(?s)'(.)", r"\1", each) for each in _COLUMN.findall(bracket + rest) if each != "@"]
        if not wanted:
            yield from self._names.get(table, ())
        for columns in [self._columns.get(table, {})] if table else self._columns.values():
            if found := [columns[each] for each in wanted if each in columns]:
                yield min(found)._replace(right=max(found).right)

    def _rule(self, rule: Element, scope: Scope, cells: list[Area]) -> None:
        """Add a validation, or a rule of conditional formatting."""
        kind = rule.get("type")
        if kind in ("duplicateValues", "uniqueValues"):
            self.needs.keys.update(cells)
        elif kind in _SEARCHING and rule.get("text"):
            self.needs.search(cells, rule.get("text", ""))
            return
        for each in rule.iterchildren("{*}formula", "{*}formula1", "{*}formula2", "{*}f"):
            formula = each.xpath("string()")
            if kind == "list":
                formulas.read_list(formula, scope, self.needs, cells)
            elif kind == "cellIs":
                formulas.read_comparison(formula, scope, self.needs, cells)
            else:
                formulas.read(formula, scope, self.needs)

    def _filters(self, root: Element, scope: Scope) -> None:
        for column in root.iterfind(".//{*}autoFilter/{*}filterColumn"):
            for whole in scope.areas(next(column.iterancestors()).get("ref", ""))[:1]:
                at = whole.left + xml.number(column, "colId", 0)
                cells = [whole._replace(left=at, right=at, top=whole.top + 1)]
                for each in column.iter("{*}filter", "{*}customFilter"):
                    self.needs.filter(cells, unescaped(each.get("val", "")))

    def _cache(self, root: Element) -> None:
        """Add what a pivot table reads, or a slicer. Items must stay apart, and groups must find theirs."""
        if local(root) == "slicerCacheDefinition":
            self.needs.keep([unescaped(root.get("sourceName", ""))])
        for source in root.iter("{*}worksheetSource"):
            scope = self._scope(source.get("sheet", ""))
            self.needs.keys.update(scope.areas(source.get("ref") or source.get("name", "")))
        computes = root.find("{*}calculatedItems") is not None
        for field in root.iter("{*}cacheField"):
            self.needs.keep([unescaped(field.get("name", ""))])
            if computes or field.find("{*}fieldGroup") is not None:
                self._keep_items(field)

    def _pivot(self, name: str) -> None:
        """Keep the items of the fields that a pivot table filters by."""
        root = self._package.parse(name)
        filtered = {each.get("fld") for each in root.iter("{*}pageField") if each.get("item")}
        filtered |= {each.get("fld") for each in root.iterfind("{*}filters/{*}filter")}
        for number, field in enumerate(root.iter("{*}pivotField")):
            if any(item.get("h") in ("1", "true") for item in field.iter("{*}item")):
                filtered.add(str(number))
        for cache in self._package.related(name, ["pivotCacheDefinition"]) if filtered else ():
            for number, field in enumerate(self._package.elements(cache.name, "cacheField")):
                if str(number) in filtered:
                    self._keep_items(field)

    def _keep_items(self, field: Element) -> None:
        self.needs.keep(unescaped(item.get("v", "")) for item in field.iter("{*}s"))
