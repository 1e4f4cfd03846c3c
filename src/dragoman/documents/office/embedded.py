"""Office files that lie within others, such as the workbook that holds a chart's data."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace

from dragoman.documents.document import Document, Unit
from dragoman.documents.office import xlsx
from dragoman.documents.office.ooxml import OoxmlPackage, Part
from dragoman.documents.xml import Element
from dragoman.errors import InputError
from dragoman.text.markup import Marked


def document_in(package: OoxmlPackage, name: str, output: io.BytesIO | None, sharing: int) -> Document:
    """A member as a file of its own. It is one of those `sharing` what the package may unpack to."""
    limits = package.document.limits
    share = limits.model_copy(update={"unpacked": limits.unpacked // sharing})
    return replace(package.document, file=io.BytesIO(package.read(name)), output=output, limits=share)


@contextmanager
def workbook_follows(package: OoxmlPackage, chart: Part, root: Element) -> Iterator[None]:
    """Around a chart's translation, give its data the same labels. Editing it would bring back the old."""
    before = {each: each.text for each in root.iter("{*}v", "{*}pt") if each.text}
    yield
    labels = {old: each.text for each, old in before.items() if each.text and each.text != old}
    for book in package.related(chart.name, ["package"]) if labels and package.document.output else ():
        # It may be in a binary format. The chart reads rightly without it.
        with suppress(InputError):
            inner = document_in(package, book.name, output := io.BytesIO(), len(package))
            _relabel(replace(inner, warnings=[], columns=(), id_column=None), labels)
            package.put(book.name, output.getvalue())


def _relabel(book: Document, labels: Mapping[str, str]) -> None:
    walk = xlsx.walk(book)
    answer: Unit | None = None
    with suppress(StopIteration):
        while unit := walk.send(answer):
            is_label = unit.text in labels and not (unit.marks or unit.kept)
            answer = Marked(labels[unit.text]) if is_label else None
