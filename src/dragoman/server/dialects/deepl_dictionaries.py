"""Reading the dictionaries of a DeepL glossary from a request, and writing their entries."""

import csv
import io
from collections.abc import Mapping
from dataclasses import replace

from dragoman import languages
from dragoman.errors import InputError
from dragoman.pipelines.lexicons.dictionaries import Direction, direction
from dragoman.server.dialects.parameters import Asking


def direction_in(asking: Asking) -> Direction:
    source, target = _direction(asking.needed("source_lang"), asking.needed("target_lang"))
    if source == target:
        raise InputError("source_lang and target_lang must differ")
    return source, target


async def one_in(asking: Asking) -> dict[Direction, dict[str, str]]:
    """The dictionary that the request's own fields give."""
    wanted, form = direction_in(asking), asking.choice("entries_format", ("tsv", "csv"))
    return {wanted: await asking.step(lambda: _terms(asking.needed("entries"), form, wanted))}


async def listed_in(asking: Asking) -> dict[Direction, dict[str, str]]:
    """Those of the field `dictionaries`, which may be missing."""
    listed = asking.given.get("dictionaries") or []
    if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
        raise InputError("dictionaries must be a list of objects, in a JSON body")
    found: dict[Direction, dict[str, str]] = {}
    for fields in listed:
        if direction_in(own := replace(asking, given=fields)) in found:
            raise InputError("dictionaries has two for the same source_lang and target_lang")
        found |= await one_in(own)
    return found


def as_tsv(terms: Mapping[str, str]) -> str:
    return "\n".join("\t".join(" ".join(cell.split()) for cell in row) for row in terms.items())


def _direction(source: str, target: str) -> Direction:
    return direction(languages.normalize(source), languages.normalize(target))


def _terms(text: str, form: str, wanted: Direction) -> dict[str, str]:
    """Parse entries, which have no header."""
    lines = io.StringIO(text.removeprefix("\ufeff"), newline="")
    rows = csv.reader(lines) if form == "csv" else csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
    found: dict[str, str] = {}
    try:
        for row in filter(any, rows):
            cells = [cell.strip() for cell in row]
            if len(cells) not in (2, 4) or not all(cells):
                raise InputError(f"entries, line {rows.line_num}: it must have a term and its translation")
            is_wanted = not cells[2:] or _direction(*cells[2:]) == wanted
            if is_wanted and found.setdefault(cells[0], cells[1]) != cells[1]:
                raise InputError(f"entries, line {rows.line_num}: its term has another translation above")
    except csv.Error:
        raise InputError(f"entries, line {rows.line_num}: not valid {form.upper()}") from None
    if not found:
        raise InputError("entries has none for these languages")
    return found
