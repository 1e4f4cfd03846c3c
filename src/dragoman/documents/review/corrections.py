"""From what a reviewer wrote to a translation that its file can take, and to a memory's entries."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dragoman import languages
from dragoman.documents.document import Document
from dragoman.documents.extraction import BareUnit
from dragoman.documents.formats import Format
from dragoman.documents.review.codes import CodedPiece, InlineCodes
from dragoman.documents.strings.phrases import SYNTAX_SIGNS, phrase
from dragoman.errors import InputError
from dragoman.settings import LimitSettings
from dragoman.text import sentences, spans
from dragoman.text.alignment.projection import Projection
from dragoman.text.lexicons.entry import ANY_SOURCE, ANY_TARGET, Entry, languages_of
from dragoman.text.lexicons.segment import without_codes
from dragoman.text.markup import Marked, MarkupPiece, marked
from dragoman.text.sentences import Layout

# Of all that is protected from a model, these are what a program fills in.
_FILLED_IN = re.compile(r"[$#]?\{|%(?!%)")
# The formats that can number their placeholders, so that those may change places.
_NUMBERING = ("android", "po", "strings", "stringsdict", "xcstrings")
# What a string's writer removes or disguises once a translation has gained any syntax, the likeliest first.
_SIGNS = "<{}|" + SYNTAX_SIGNS


def has_programs_strings(found: Format | None) -> bool:
    """Whether a file's texts are a program's, which must keep each tag and gain no placeholder."""
    return found is not None and (found.has("strings") or found.has("bilingual"))


def has_each_pair_once(codes: InlineCodes, pieces: Sequence[CodedPiece]) -> bool:
    opened = sorted(it for kind, it in pieces if kind == "open")
    return opened == [number for number, code in codes.by_number.items() if code.is_pair]


def with_codes_of(
    codes: InlineCodes, earlier: BareUnit, pieces: Sequence[CodedPiece], language: str
) -> list[CodedPiece]:
    """Pieces with no pairs get those of an `earlier` text on their words, and its codes that show nothing."""
    pieces = codes.with_typed([piece for piece in pieces if piece[0] in ("text", "lone")])
    carried = {number for number in codes.lacking(pieces) if not codes.by_number[number].shown.strip()}
    if not carried:
        return pieces
    old, new = (_marked(codes, each, carried) for each in (codes.pieces(earlier), pieces))
    old = replace(old, kept=new.kept)  # A placeholder that is missing must not be put back.
    projection = Projection(old, Layout(["", ""], [old.text]), [new.text], languages.normalize(language))
    placed = projection.finish({phrase: phrase for phrase in projection.questions()})
    found: list[CodedPiece] = []
    for kind, it in placed.pieces():
        if kind == "text":
            found.append(("text", it))
        elif codes.by_number[it].is_pair:
            found.append(("open" if kind == "open" else "close", it))
        elif kind != "close":
            found.append(("lone", it))
    return found


def check_placeholders(source: BareUnit, translation: BareUnit, found: Format | None) -> None:
    """Raise if a translation would break the program that fills it in. `found` is its file's format."""
    before, after = _placeholders(source.plain), _placeholders(translation.plain)
    is_strict = has_programs_strings(found)
    lost = list((Counter(before) - Counter(after)).elements()) if is_strict else set(before) - set(after)
    if len(lost) > source.is_singular:
        raise InputError(f"the placeholder {min(lost)} is missing; put it back where it belongs")
    if not (found and is_strict):
        return
    if gained := Counter(after) - Counter(before):
        raise InputError(f"the placeholder {min(gained)} is not in the source, or not as often")
    ordered = [list(filter(spans.fills_by_position, each)) for each in (before, after)]
    if ordered[0] != ordered[1] and not lost and found.name not in _NUMBERING:
        raise InputError(
            f"these placeholders are filled in by their order, so keep it: {' '.join(ordered[0])}"
        )
    if (found.has("strings") or found.name in ("po", "ts", "xcstrings")) and (
        sign := _unwritable(source.plain, translation.plain)
    ):
        raise InputError(f"the program might read this {sign} as code, which the source lacks; do without it")


def _unwritable(source: str, translation: str) -> str | None:
    """A sign that would not reach the file, by a trial with its writer."""
    if not any(sign in translation for sign in _SIGNS):
        return None
    document = Document(file=io.BytesIO(), name="", limits=LimitSettings())
    walk = phrase(document, source, None)
    if (unit := next(walk, None)) is None or unit.marks or (text := unit.tokenised(translation)) is None:
        return None
    try:
        walk.send(replace(unit, text=text))
    except StopIteration as end:
        if not document.warnings:
            return next((sign for sign in _SIGNS if end.value.count(sign) < translation.count(sign)), None)
    return None


def by_sentence(entry: Entry) -> Iterator[Entry]:
    """An entry for each of a paragraph's sentences, if both sides have as many, since those are looked up."""
    source, target = languages_of(entry)
    if source == ANY_SOURCE or target == ANY_TARGET:
        return
    ours, theirs = (
        sentences.split(without_codes(entry[language][0]), languages.normalize(language)).sentences
        for language in (source, target)
    )
    if len(ours) == len(theirs) > 1:
        yield from ({source: [one], target: [other]} for one, other in zip(ours, theirs, strict=True))


def _placeholders(text: str) -> list[str]:
    return [text[start:end] for start, end in spans.protected(text) if _FILLED_IN.match(text, start)]


def _marked(codes: InlineCodes, pieces: Sequence[CodedPiece], carried: set[int]) -> Marked[int]:
    """A text whose tags are codes' numbers. Those that are `carried` are marks, and the others tokens."""
    parts: list[MarkupPiece] = []
    kept: dict[str, int] = {}
    for kind, it in pieces:
        if kind != "lone":
            parts.append((kind, it))
        elif it in carried:
            parts += [("open", it), ("close", it)]
        else:
            kept[token := (it in codes.by_number and codes.by_number[it].token) or f"[X0{it}X]"] = it
            parts.append(("text", token))
    text: Marked[int] = marked(parts)
    return Marked(text.text, text.marks, kept)
