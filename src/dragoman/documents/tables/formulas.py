"""Which texts a spreadsheet's formula depends on. It is read only as far as that needs, in Excel's syntax."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from dragoman.documents.tables.areas import LAST_COLUMN, LAST_ROW, Area
from dragoman.documents.tables.sheets import QUOTED, number_of

_CORNER = r"\$?[A-Z]{1,3}\$?\d{1,8}"
_TOKEN = re.compile(
    rf"""(?P<literal>{QUOTED.pattern})
    | (?P<call>[\w.]*+)\(
    | (?:(?P<sheet>'(?:[^']|'')*+'|[\w.]++)!)?
      (?: (?P<range>{_CORNER}(?::{_CORNER})? | \$?[A-Z]{{1,3}}:\$?[A-Z]{{1,3}} | \$?\d{{1,8}}:\$?\d{{1,8}})
          (?![\w.\[])
        | (?P<name>[\w.\\]++(?:\[(?:'.|[^\[\]']|\[(?:'.|[^\[\]'])*+\])*+\]?)?
                   | \[(?:'.|[^\[\]']|\[(?:'.|[^\[\]'])*+\])*+\]?) )
    | (?P<sign>[<>]=|<>|[<>=&),;])""",
    re.VERBOSE | re.DOTALL,
)
_PLACE = re.compile(r"(\$?)([A-Z]*)(\$?)(\d*)")
_OPERATOR = re.compile(r"\A(?:<>|[<>]?=|[<>])")
_ORDERING = re.compile(r"[<>]=?[^\W\d]")
# The wildcards of a criterion, and the signs of a regular expression.
_WILD = re.compile(r"[*?~|^$+()\[\]{}\\.]")

# Where the pairs of a range and its criterion begin among a function's arguments.
_CRITERIA = {
    **dict.fromkeys(("COUNTIF", "SUMIF", "AVERAGEIF", "COUNTIFS"), 0),
    **dict.fromkeys(("SUMIFS", "AVERAGEIFS", "MAXIFS", "MINIFS"), 1),
}
# The argument that asks for an exact match, and whether the match is exact without it.
_LOOKUPS = {
    "MATCH": (2, False),
    "XMATCH": (2, True),
    "VLOOKUP": (3, False),
    "HLOOKUP": (3, False),
    "XLOOKUP": (4, True),
    "LOOKUP": (3, False),
}
# The argument that is searched, and the one that is looked for in it.
_SEARCHES = {
    **dict.fromkeys(("FIND", "SEARCH"), (1, 0)),
    **dict.fromkeys(("SUBSTITUTE", "TEXTAFTER", "TEXTBEFORE", "TEXTSPLIT", "REGEX", "REGEXTEST"), (0, 1)),
}
_DATABASE = ("DAVERAGE", "DCOUNT", "DCOUNTA", "DGET", "DMAX", "DMIN", "DPRODUCT", "DSUM")
# The arguments that are read letter by letter.
_SPELT = {
    **dict.fromkeys(
        ("LEFT", "MID", "RIGHT", "CODE", "VALUE", "DATEVALUE", "INDIRECT", "HYPERLINK"), slice(1)
    ),
    **dict.fromkeys(("LET", "LAMBDA"), slice(None)),  # What becomes of a variable is not followed.
    **dict.fromkeys((*_DATABASE, "TEXT", "CONVERT", "GETPIVOTDATA"), slice(1, None)),
    "EXACT": slice(None),
}
# The arguments whose cells may be the result.
_SELECTING = {
    **dict.fromkeys(("", "INDEX", "OFFSET", "FILTER", "SORT", "TRANSPOSE", "UNIQUE"), slice(1)),
    **dict.fromkeys(("IF", "IFS", "CHOOSE", "SWITCH", "LOOKUP"), slice(1, None)),
    **dict.fromkeys(("VLOOKUP", "HLOOKUP"), slice(1, 2)),
    **dict.fromkeys(("IFERROR", "IFNA"), slice(None)),
    "XLOOKUP": slice(2, 4),
}
# These give a text that is made from cells.
_DERIVING = ("TRIM", "CLEAN", "UPPER", "LOWER", "PROPER", "CONCAT", "CONCATENATE", "TEXTJOIN", "SUBSTITUTE")


class Copy(NamedTuple):
    """Cells that get their text from `sources`, by a formula or a list. A `derived` text is changed."""

    area: Area
    sources: list[Area]
    derived: bool


@dataclass(slots=True)
class Needs:
    """What a workbook's formulas, lists and filters ask of its texts, all of which are casefolded.

    `texts`, and the text of `fixed` cells, must stay. `keys` are cells that are matched with other cells, so
    equal ones must stay equal and others apart. `searched` has the cells in which each phrase is looked for,
    and `compared` those that are matched with `texts`. What is asked of one of the `copies` is asked of its
    sources.
    """

    texts: set[str] = field(default_factory=set)
    fixed: set[Area] = field(default_factory=set)
    keys: set[Area] = field(default_factory=set)
    searched: dict[str, set[Area]] = field(default_factory=dict)
    compared: set[Area] = field(default_factory=set)
    copies: list[Copy] = field(default_factory=list)

    def keep(self, texts: Iterable[str]) -> None:
        self.texts.update(text.strip().casefold() for text in texts)

    def search(self, areas: Iterable[Area], pattern: str) -> None:
        """Note a search for a part of a text, with or without wildcards."""
        for phrase in _WILD.split(_OPERATOR.sub("", pattern).casefold()):
            if any(map(str.isalpha, phrase)):
                self.searched.setdefault(phrase, set()).update(areas)

    def filter(self, areas: list[Area], value: str) -> None:
        """Note a filter that shows or hides the cells with a value, which may have wildcards."""
        self.keep([value])
        self.compared.update(areas)
        if "*" in value or "?" in value:
            self.search(areas, value)


@dataclass(slots=True)
class _Operand:
    """The cells and the literals in an expression. It is `derived` if it changes or joins their texts."""

    areas: list[Area] = field(default_factory=list)
    literals: list[str] = field(default_factory=list)
    derived: bool = False
    name: str = ""

    def take(self, other: "_Operand") -> None:
        self.areas += other.areas
        self.literals += other.literals
        self.derived |= other.derived


@dataclass(frozen=True, slots=True)
class Scope:
    """Where a formula is. It also stands in cells as far as `down` rows and `across` columns from its own.

    `named` gives the cells of a defined name or of a table's column.
    """

    sheet: str
    named: Callable[[str], Iterable[Area]]
    check_depth: Callable[[int], None]
    down: int = 0
    across: int = 0

    def over(self, areas: list[Area]) -> "Scope":
        """The scope of a formula that is written for the first cell of some areas, and holds for them all."""
        down = max((area.bottom - areas[0].top for area in areas), default=0)
        across = max((area.right - areas[0].left for area in areas), default=0)
        return replace(self, down=down, across=across)

    def areas(self, formula: str) -> list[Area]:
        """All the cells that a formula, or a list of ranges, refers to."""
        return [area for token in _TOKEN.finditer(formula) for area in self.referred(token)]

    def referred(self, token: re.Match[str]) -> list[Area]:
        if not token["range"]:
            return list(self.named(token["name"].casefold())) if token["name"] else []
        sheet = token["sheet"].removeprefix("'").removesuffix("'") if token["sheet"] else None
        first, *_, last = [_PLACE.findall(corner)[0] for corner in token["range"].split(":")] * 2
        left, right = (number_of(first[1]) - 1, number_of(last[1]) - 1) if first[1] else (0, LAST_COLUMN)
        top, bottom = (int(first[3]), int(last[3])) if first[3] else (1, LAST_ROW)
        right, bottom = right + (0 if last[0] else self.across), bottom + (0 if last[2] else self.down)
        return [
            Area((sheet.replace("''", "'") if sheet else self.sheet).casefold(), left, right, top, bottom)
        ]


def read(formula: str, scope: Scope, needs: Needs, shown_in: Iterable[Area] = ()) -> None:
    """Add what a formula needs. Its result may be shown in some cells."""
    # Each open call has its arguments so far, and each of those the sides of its comparison.
    calls: list[tuple[str, list[list[_Operand]]]] = [("", [[_Operand()]])]
    for token in _TOKEN.finditer(formula):
        function, arguments = calls[-1]
        operand = arguments[-1][-1]
        if token["call"] is not None:
            calls.append((token["call"].upper().rpartition(".")[2], [[_Operand()]]))
            scope.check_depth(len(calls))
        elif token["literal"]:
            operand.literals.append(literal := token["literal"][1:-1].replace('""', '"'))
            needs.keep([literal, _OPERATOR.sub("", literal)])
        elif not token["sign"]:
            operand.areas += scope.referred(token)
            operand.name = token[0].upper()
        elif token["sign"] == "&":
            operand.derived = True
        elif token["sign"] in ",;":
            arguments.append([_Operand()])
        elif token["sign"] != ")":
            arguments[-1].append(_Operand())
        elif len(calls) > 1:
            calls.pop()
            given = [_value(sides, needs) for sides in arguments]
            result = _called(function, given, needs)
            if function == "INDIRECT":
                result.areas = scope.areas(" ".join(given[0].literals))
            calls[-1][1][-1][-1].take(result)
            calls[-1][1][-1][-1].name = function
    for sides in calls[0][1]:
        if (result := _value(sides, needs)).areas:
            needs.copies += (Copy(area, result.areas, result.derived) for area in shown_in)


def read_list(formula: str, scope: Scope, needs: Needs, checked: list[Area]) -> None:
    """Add the choices that a list offers for the `checked` cells. They are written out, or are in cells."""
    for literal in QUOTED.findall(formula):
        needs.keep(re.split("[,\n]", literal.replace('""', '"')))
    read(formula, scope, needs, checked)
    needs.keys.update(checked, scope.areas(formula))
    if "INDIRECT(" in formula.upper():  # The list depends on another cell, and may be any that has a name.
        needs.keys.update(scope.named(""))


def read_comparison(formula: str, scope: Scope, needs: Needs, cells: list[Area]) -> None:
    """Add what it needs for some cells to go on being equal to a formula's value, or different."""
    read(formula, scope, needs)
    _match(_Operand(cells[:]), _Operand(scope.areas(formula)), needs)
    if QUOTED.search(formula):
        needs.compared.update(cells)


def read_search(formula: str, scope: Scope, needs: Needs, cells: list[Area]) -> None:
    """Add what it needs for a formula's value to be found within the same cells."""
    _match(_Operand(cells[:]), _Operand(scope.areas(formula), QUOTED.findall(formula), derived=True), needs)


def _value(sides: list[_Operand], needs: Needs) -> _Operand:
    """An argument's value. That of a comparison has no text."""
    if len(sides) == 1:
        return sides[0]
    _match(sides[0], sides[1], needs)
    _match(sides[1], sides[0], needs)
    return _Operand()


def _match(cells: _Operand, wanted: _Operand, needs: Needs, *, exact: bool = True) -> None:
    """Add what it needs for the same cells to match."""
    is_plain = exact and not (cells.derived or wanted.derived)
    if not exact or any(map(_ORDERING.match, wanted.literals)):
        needs.fixed.update(cells.areas)
    if cells.areas and wanted.areas:
        (needs.keys if is_plain else needs.fixed).update(cells.areas, wanted.areas)
    for literal in filter(None, wanted.literals):
        needs.compared.update(cells.areas)
        if _WILD.search(literal) or wanted.derived:
            needs.search(cells.areas, literal)
        elif len(cells.areas) > 1 and cells.derived:
            needs.fixed.update(cells.areas)


def _called(function: str, arguments: list[_Operand], needs: Needs) -> _Operand:
    """Add what a call needs, and return its value."""
    for argument in arguments[_SPELT.get(function, slice(0))]:
        needs.fixed.update(argument.areas)
    if function in _CRITERIA:
        pairs = arguments[_CRITERIA[function] :]
        for cells, criterion in zip(pairs[::2], pairs[1::2], strict=False):
            _match(cells, criterion, needs)
    elif function in _LOOKUPS and len(arguments) > 1:
        _lookup(function, arguments, needs)
    elif function in _SEARCHES and len(arguments) > 1:
        cells, wanted = (arguments[place] for place in _SEARCHES[function])
        _match(cells, replace(wanted, derived=True), needs)
    elif function == "UNIQUE":
        needs.keys.update(arguments[0].areas)
    elif function == "SWITCH":
        for case in arguments[1:-1:2]:
            _match(arguments[0], case, needs)
    result = _Operand(derived=function in _DERIVING)
    for argument in arguments if result.derived else arguments[_SELECTING.get(function, slice(0))]:
        result.take(argument)
    if function == "VLOOKUP" and len(arguments) > 2 and re.fullmatch("[0-9]{1,5}", arguments[2].name):
        step = int(arguments[2].name) - 1
        result.areas = [area._replace(left=area.left + step, right=area.left + step) for area in result.areas]
    return result


def _lookup(function: str, arguments: list[_Operand], needs: Needs) -> None:
    """A match that is not exact needs its cells to stay in order."""
    wanted, cells = arguments[:2]
    place, exact = _LOOKUPS[function]
    if place < len(arguments):
        exact = arguments[place].name in ("", "0", "FALSE")
    if function == "VLOOKUP":
        cells = replace(cells, areas=[area._replace(right=area.left) for area in cells.areas])
    elif function == "HLOOKUP":
        cells = replace(cells, areas=[area._replace(bottom=area.top) for area in cells.areas])
    _match(cells, wanted, needs, exact=exact or not (wanted.areas or wanted.literals))
