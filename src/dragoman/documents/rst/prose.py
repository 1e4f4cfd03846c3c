"""Translating the text of one paragraph, title or label."""

from collections.abc import Iterable, Sequence

from dragoman.documents import values
from dragoman.documents.document import Document, Unit, Walk, ask, ask_text
from dragoman.documents.filling import filled
from dragoman.documents.rst import inline
from dragoman.documents.rst.lines import LineEdit, SourceLine
from dragoman.documents.rst.names import TargetNames
from dragoman.documents.rst.writing import written
from dragoman.text.markup import MarkupPiece, marked

_REORDERED = "a paragraph was left as it was, since its anonymous links or notes would have changed places"


class InlineText:
    """The translator of a page's texts. Each method gives None, or no edit, if nothing has changed."""

    def __init__(self, document: Document, names: TargetNames) -> None:
        self._document, self._names = document, names
        # Wrapped lines may be as long as they were, and at least so long.
        self.narrowest = 60

    def source(self, source: str, width: int = 0) -> Walk[str | None]:
        self._document.check_tags(sum(map(source.count, "*`|_")) // 2)
        pieces = inline.read(source)
        unit: Unit = marked(pieces, show=lambda markup: markup.shown, role=lambda markup: markup.role)
        translation = None if values.is_data(unit.text) else (yield from ask(unit))
        said = list(translation.pieces()) if translation and translation.has_words else None
        if said and _in_series(said) != _in_series(pieces):
            self._document.warn("not_translated", _REORDERED)
            said = None
        is_translated = said is not None and said != list(unit.pieces())
        self._names.note(pieces, is_translated=is_translated)
        return filled(written(said), width) if said and is_translated else None

    def paragraph(self, lines: Sequence[SourceLine]) -> Walk[list[LineEdit]]:
        source = " ".join(line.text.strip() for line in lines)
        width = max(self.narrowest, *(len(line.text) for line in lines)) if len(lines) > 1 else 0
        # Before a literal block, `::` shows as one colon, or after a space as nothing.
        ending = next((each for each in (" ::", "::") if source.endswith(each)), "")
        said = yield from self.source(source[: -3 if ending == " ::" else -1] if ending else source, width)
        if said and ending:
            said = said.rstrip(":：.。 \xa0\u202f") if ending == "::" else said
            said += " ::" if said.endswith("\\") and ending == "::" else ending
        return [LineEdit(lines, said)] if said else []

    def line(self, lines: Sequence[SourceLine]) -> Walk[list[LineEdit]]:
        """Translate a text into one line."""
        said = yield from self.source(" ".join(line.text.strip() for line in lines))
        return [LineEdit(lines, said)] if said else []

    def plain(self, lines: Sequence[SourceLine]) -> Walk[list[LineEdit]]:
        """Translate a text in which markup does not work."""
        text = " ".join(line.text.strip() for line in lines)
        said = text if values.is_data(text) else " ".join((yield from ask_text(text)).split())
        return [LineEdit(lines, said, False)] if said and said.split() != text.split() else []


def _in_series(pieces: Iterable[MarkupPiece]) -> list[inline.InlineMarkup]:
    ordered = (it for kind, it in pieces if kind in ("open", "kept") and it.series)
    return sorted(ordered, key=lambda markup: markup.series)
