"""Writing a page's content again, without what has been erased and with what is added."""

import warnings
import zlib
from collections.abc import Iterator
from itertools import count, groupby
from typing import IO, Any, BinaryIO, cast

import pikepdf
from pikepdf import Name, Operator

from dragoman.documents.pdf.reading.marks import ContentStream, Shown

# What must be closed before anything is added, by what opens it.
_CLOSERS = {"q": "Q", "BT": "ET", "BMC": "EMC", "BDC": "EMC"}


class NamedResources:
    """A copy of some resources to which more can be added. Other pages may share the original."""

    def __init__(self, original: pikepdf.Object) -> None:
        self.dictionary = pikepdf.Dictionary(dict(original.items()))
        self._names: dict[tuple[str, bytes], str] = {}
        self._copied: set[str] = set()

    def name(self, kind: str, resource: pikepdf.Object) -> str:
        if (key := (kind, resource.unparse())) not in self._names:
            if kind not in self._copied:
                self._copied.add(kind)
                self.dictionary[kind] = pikepdf.Dictionary(dict(self.dictionary.get(kind, {}).items()))
            named = self.dictionary[kind]
            self._names[key] = next(name for n in count(len(self._names)) if (name := f"/Dg{n}") not in named)
            named[self._names[key]] = resource
        return self._names[key]


def rewritten(
    pdf: pikepdf.Pdf, stream: ContentStream, resources: NamedResources, *, without_pictures: bool
) -> bytes:
    """It leaves the graphics state as it found it, although the original may not."""
    instructions: list[Any] = []
    opened: list[str] = []
    for instruction in _edited(pdf, stream, resources, without_pictures):
        operator = str(instruction.operator)
        if operator in _CLOSERS:
            opened.append(_CLOSERS[operator])
        elif operator in opened:
            del opened[len(opened) - 1 - opened[::-1].index(operator)]
        elif operator in _CLOSERS.values():
            continue
        instructions.append(instruction)
    return b"\n".join(
        [b"q", pikepdf.unparse_content_stream(instructions), *map(str.encode, opened[::-1]), b"Q\n"]
    )


def compressed(pdf: pikepdf.Pdf, content: bytes) -> pikepdf.Object:
    """Every page's content is held until the file is saved."""
    return pdf.make_stream(zlib.compress(content), Filter=Name.FlateDecode)


def save(pdf: pikepdf.Pdf, output: IO[bytes]) -> None:
    """Its fonts may be OpenType, which came with version 1.6."""
    with warnings.catch_warnings(action="ignore"):  # Of flaws that the original has too.
        pdf.save(cast(BinaryIO, output), min_version="1.6", deterministic_id=True, fix_metadata_version=False)


def _edited(
    pdf: pikepdf.Pdf, stream: ContentStream, resources: NamedResources, without_pictures: bool
) -> Iterator[Any]:
    pictures = set(stream.pictures if without_pictures else ())
    for index, instruction in enumerate(stream.instructions):
        operands = instruction.operands
        if _has_erased(stream.shows.get(index, [])):
            yield from _shown_again(str(instruction.operator), operands, stream.shows[index])
        elif index in stream.strokes and stream.strokes[index].is_erased:
            yield _instruction("n")
        elif _has_erased(stream.replaced.get(index, [])):
            properties = {key: value for key, value in operands[1].items() if key != "/ActualText"}
            yield _instruction("BDC", operands[0], pikepdf.Dictionary(properties))
        elif index in stream.forms and _is_changed(form := stream.forms[index], without_pictures):
            yield _instruction("Do", Name(resources.name("/XObject", _copied(pdf, form, without_pictures))))
        elif index not in pictures:
            yield instruction


def _shown_again(operator: str, operands: Any, shows: list[Shown | float]) -> Iterator[Any]:
    """The pen moves on by the width of what is erased, so the rest keeps its place."""
    if operator == '"':
        yield from (_instruction("Tw", operands[0]), _instruction("Tc", operands[1]))
    if operator in "'\"":
        yield _instruction("T*")
    parts: list[bytes | float] = []
    for is_gap, run in groupby(shows, lambda each: isinstance(each, float) or each.is_erased):
        if is_gap:
            parts.append(round(sum(each if isinstance(each, float) else each.advance for each in run), 3))
        else:
            parts.append(b"".join(each.code for each in run if isinstance(each, Shown)))
    yield _instruction("TJ", pikepdf.Array(parts))


def _copied(pdf: pikepdf.Pdf, form: ContentStream, without_pictures: bool) -> pikepdf.Object:
    """A form may be drawn elsewhere too, so this use gets its own."""
    resources = NamedResources(form.resources)
    copy = compressed(pdf, rewritten(pdf, form, resources, without_pictures=without_pictures))
    for key, value in form.owner.items():
        if key not in ("/Length", "/Filter", "/DecodeParms", "/PieceInfo"):
            copy[key] = value
    copy.Resources = resources.dictionary
    return copy


def _is_changed(form: ContentStream, without_pictures: bool) -> bool:
    return (
        (without_pictures and bool(form.pictures))
        or any(map(_has_erased, form.shows.values()))
        or any(stroke.is_erased for stroke in form.strokes.values())
        or any(_is_changed(each, without_pictures) for each in form.forms.values())
    )


def _has_erased(shows: list[Shown | float] | list[Shown]) -> bool:
    return any(isinstance(each, Shown) and each.is_erased for each in shows)


def _instruction(operator: str, *operands: Any) -> pikepdf.ContentStreamInstruction:
    return pikepdf.ContentStreamInstruction(list(operands), Operator(operator))
