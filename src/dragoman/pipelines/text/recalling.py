"""A whole unit's translation from a memory, with its markup where the translator put it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import regex

from dragoman.documents.extraction import BareUnit
from dragoman.text import access_keys, spans
from dragoman.text.lexicons.segment import CODE
from dragoman.text.markup import Mark, Marked, MarkupPiece, marked

# An entry may spell out all that a unit keeps, or only its placeholders, or have codes for it all.
_SPELT_OUT: Sequence[Callable[[str], bool]] = (
    lambda shown: True,
    lambda shown: not (shown.startswith("<") or spans.has_prose(shown)),
    lambda shown: False,
)
_AROUND_CODES = regex.compile(f"({CODE.pattern})")


def recalled(unit: BareUnit, recall: Callable[[str], str | None]) -> BareUnit | None:
    """`recall` asks the memories for a text. None unless one has a place for every mark and kept thing."""
    if CODE.search(unit.plain):
        return None
    for shown in _ways_to_show(unit):
        text, codes = _with_codes(unit, shown)
        if (found := recall(text)) and (translation := _without_codes(unit, found, shown, codes)):
            return translation
    return None


def _ways_to_show(unit: BareUnit) -> Iterator[Mapping[str, str]]:
    last = None
    for is_spelt in _SPELT_OUT:
        shown = {token: each for token, each in unit.shown.items() if each.strip() and is_spelt(each)}
        if shown != last:
            yield (last := shown)


def _with_codes(unit: BareUnit, shown: Mapping[str, str]) -> tuple[str, dict[str, MarkupPiece]]:
    """The unit as an entry would have it, and what each code stands for."""
    texts: list[str] = []
    codes: dict[str, MarkupPiece] = {}
    named: Marked[int | str] = Marked(unit.text, unit.marks, {token: token for token in unit.kept})  # type: ignore[arg-type]
    for kind, it in named.pieces():
        if kind == "text" or it in shown:
            texts.append(it if kind == "text" else shown[it])
        elif kind == "kept":
            texts.append(f"<{'s' if unit.shown.get(it, '').isspace() else 'x'}{len(codes)}/>")
            codes[texts[-1]] = "text", it
        else:
            texts.append(f"<{'/' * (kind == 'close')}g{it}>")
            codes[texts[-1]] = kind, it
    text = "".join(texts)
    return access_keys.with_key(text, unit.access_key, at_word=True) if unit.access_key else text, codes


def _without_codes(
    unit: BareUnit, found: str, shown: Mapping[str, str], codes: Mapping[str, MarkupPiece]
) -> BareUnit | None:
    if not (text := replace(unit, shown=shown).tokenised(found)):
        return None
    if sorted(CODE.findall(text)) != sorted(codes):
        return None
    whole: BareUnit = marked([codes.get(part, ("text", part)) for part in _AROUND_CODES.split(text)])
    # A format counts on each mark's staying under its parent.
    if _parents(whole.marks) != _parents(unit.marks):
        return None
    return replace(unit, text=whole.text, marks=whole.marks)


def _parents(marks: Sequence[Mark[int]]) -> dict[int, int]:
    return {child.tag: mark.tag for mark in Marked("", marks).all_marks() for child in mark.children}
