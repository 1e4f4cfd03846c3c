"""Keeping a workbook's formulas, lists, filters and pivot tables working while its cells are translated."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace

from dragoman.documents.document import Document, T, Unit, Walk
from dragoman.documents.tables.areas import Area, AreaIndex, CellTexts, merged
from dragoman.documents.tables.formulas import Copy, Needs
from dragoman.documents.tables.sheets import Row
from dragoman.errors import TooLarge

_KEPT = "texts that a formula, a list, a filter or a pivot table looks for were left as they are"
# What has a meaning in a criterion: a wildcard, a sign of a regular expression, an operator.
_SPECIAL = re.compile(r"[*?~|^$+()\[\]{}\\<>=]")
# A key that is a criterion itself, such as `Pear*` or `<>Open`.
_CRITERION = re.compile(r"\*|\A[<>=]")
_MOST_CRITERIA = 20
_MOST_STEPS = 20_000_000


class Dependents:
    """Says which of a workbook's texts may be translated, and into what, so that no result changes.

    A text is treated alike in every cell that has it, since a formula may copy it anywhere.
    """

    def __init__(self, document: Document, needs: Needs, sheets: Mapping[str, Iterable[Row]]) -> None:
        """A sheet's rows are only read if something refers to them."""
        self._document, self._steps = document, 0
        cells = CellTexts(sheets, self._spend)
        _trace(needs, self._spend)
        self._fixed = needs.texts | set(cells.within(needs.fixed))
        self._keys = set(cells.within(needs.keys))
        criteria = list(filter(_CRITERION.search, self._keys))
        # A key in a chosen column has partners that are not.
        if document.columns or len(criteria) > _MOST_CRITERIA:
            self._fixed |= self._keys
        else:
            for criterion in criteria:
                self._fixed.add(criterion)
                needs.search(needs.keys, criterion)
        self._sought: defaultdict[str, list[str]] = defaultdict(list)
        for phrase, areas in needs.searched.items():
            for text in set(cells.within(areas)):
                self._sought[text].append(phrase)
                if phrase in text:
                    self._fixed.add(text)
        self._taken = self._fixed | self._keys
        self._said: dict[str, Unit | None] = {}

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise TooLarge(
                f"{self._document.name}: its formulas refer to too many texts to follow; split the file"
            )

    def allow(self, text: str, *, whole: bool = True) -> bool:
        """Whether a text may be translated. Unless its `whole` translation is `guarded`, a key may not."""
        folded = text.strip().casefold()
        allowed = folded not in self._fixed and (
            whole or not (folded in self._keys or folded in self._sought)
        )
        if not allowed and any(map(str.isalpha, text)):
            self._document.warn("not_translated", _KEPT)
        return allowed

    def guarded(self, text: str, walk: Walk[T]) -> Walk[T]:
        """Run the walk over a cell with a text, and give it no translation that would match other things."""
        folded, answer = text.strip().casefold(), None
        while True:
            try:
                unit = walk.send(answer)
            except StopIteration as end:
                result: T = end.value
                return result
            answer = yield unit
            if folded in self._keys:
                answer = self._as_key(folded, unit, answer)
            elif answer and self._is_mistaken(folded, answer, self._fixed):
                answer = None

    def _as_key(self, text: str, unit: Unit, answer: Unit | None) -> Unit | None:
        """A key has one translation, which no other key has."""
        if (own := unit.text.strip().casefold()) not in self._said:
            if answer and (
                self._is_mistaken(text, answer, self._taken)
                or set(_SPECIAL.findall(answer.text)) - set(text)
                or not answer.has_words
            ):
                self._document.warn("not_translated", _KEPT)
                answer = None
            self._said[own] = answer
            self._taken.add(answer.text.strip().casefold() if answer else own)
        first = self._said[own]
        if not first or (answer and answer.text.strip() == first.text.strip()):
            return first and answer
        return replace(unit, text=unit.text.replace(unit.text.strip(), first.text.strip()), marks=())

    def _is_mistaken(self, text: str, answer: Unit, others: Collection[str]) -> bool:
        """Whether a translation would be found by what does not find its original."""
        said = answer.text.strip().casefold()
        found = said != text and (said in others or any(each in said for each in self._sought.get(text, ())))
        if found:
            self._document.warn("not_translated", _KEPT)
        return found


def _trace(needs: Needs, spend: Callable[[int], None]) -> None:
    """Ask of the cells that formulas and lists take their texts from what is asked of those texts."""
    copies: list[Copy] = []
    for copy in sorted(needs.copies, key=lambda copy: copy.area):
        if copies and copies[-1].derived == copy.derived and (both := copies[-1].area.joined(copy.area)):
            copies[-1].sources.extend(copy.sources)
            copies[-1] = copies[-1]._replace(area=both)
        else:
            copies.append(copy._replace(sources=copy.sources[:]))
    for areas in (needs.keys, needs.compared, *needs.searched.values(), needs.fixed):
        waiting, unreached = merged(areas), copies
        while waiting and unreached:
            spend(len(waiting) + len(unreached))
            index, reached, left = AreaIndex(waiting, spend), list[Area](), list[Copy]()
            for copy in unreached:
                if not index.meets(copy.area):
                    left.append(copy)
                elif copy.derived and areas is not needs.fixed:
                    needs.fixed.update(copy.sources)
                else:
                    reached += copy.sources
            waiting, unreached = merged(reached), left
            areas.update(waiting)
