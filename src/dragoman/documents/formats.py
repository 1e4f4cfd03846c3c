"""The table of formats."""

import importlib
from collections.abc import Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING

from dragoman.documents.document import Document, Walker
from dragoman.errors import InputError, suggestion

if TYPE_CHECKING:
    from dragoman.documents.strings.keyed import Indexer

# The extensions that ask for a review file, of any document that is not XLIFF itself.
REVIEW_EXTENSIONS = ("xlf", "xliff")


@dataclass(frozen=True, slots=True)
class Format:
    """A kind of document. `module` is imported when it is needed, and has its `walk` and its other hooks.

    One whose `traits` have `binary` is no text to decode or to print: its bare text is shown in its place.
    An `isolated` one is read in a child process, outside a server too, if the system is POSIX.
    """

    name: str
    module: str
    media: str
    other_extensions: str = ""
    traits: str = ""
    exports: str = ""
    """The extensions of other formats that its own walk can write."""

    @property
    def extensions(self) -> list[str]:
        return [self.name, *self.other_extensions.split()]

    @property
    def walk(self) -> Walker:
        walk: Walker = self._imported.walk
        return walk

    @property
    def index(self) -> "Indexer":
        """What finds the entries of a `strings` or `bilingual` file."""
        index: Indexer = self._imported.index
        return index

    def prepare(self, document: Document) -> Iterator[None]:
        """Do a step at a time what is too slow for each walk, and keep the result in the file itself."""
        if hasattr(self._imported, "prepare"):
            yield from self._imported.prepare(document)

    def check_writable(self, language: str) -> None:
        """Raise before the work if it can be seen that a translation into a language cannot be written."""
        if hasattr(self._imported, "check_writable"):
            self._imported.check_writable(language)

    def writes(self, conversion: str | None) -> bool:
        """Whether its walk writes the finished file. With no `conversion`, that is in this format."""
        return conversion is None or conversion in self.exports.split()

    def has(self, trait: str) -> bool:
        return trait in self.traits.split()

    @property
    def _imported(self) -> ModuleType:
        return importlib.import_module(f"dragoman.documents.{self.module}")


_OFFICE, _OPEN = "application/vnd.openxmlformats-officedocument", "application/vnd.oasis.opendocument"
FORMATS = {
    each.name: each
    for each in (
        Format("txt", "txt", "text/plain", "text"),
        Format("md", "markdown.blocks", "text/markdown", "markdown mdown mkd mdx"),
        Format("rst", "rst", "text/x-rst", "rest"),
        Format("tex", "latex", "text/x-tex", "latex ltx"),
        Format("html", "html", "text/html", "htm xhtml"),
        Format("epub", "office.epub", "application/epub+zip", traits="binary"),
        Format("docx", "office.docx", f"{_OFFICE}.wordprocessingml.document", "docm dotx dotm", "binary"),
        Format("pptx", "office.pptx", f"{_OFFICE}.presentationml.presentation", "pptm potx ppsx", "binary"),
        Format("xlsx", "office.xlsx", f"{_OFFICE}.spreadsheetml.sheet", "xlsm xltx", "binary table"),
        Format("odt", "office.odf", f"{_OPEN}.text", "ott", "binary"),
        Format("odp", "office.odf", f"{_OPEN}.presentation", "otp", "binary"),
        Format("ods", "office.odf", f"{_OPEN}.spreadsheet", "ots", "binary table"),
        Format("idml", "office.idml", "application/vnd.adobe.indesign-idml-package", traits="binary"),
        Format("dita", "xml_rules.dita", "application/dita+xml", "ditamap bookmap", "rules"),
        Format("docbook", "xml_rules.docbook", "application/docbook+xml", "dbk", "rules"),
        Format("xml", "xml_rules.generic", "text/xml", traits="rules"),
        Format("rtf", "office.rtf", "application/rtf", traits="binary"),
        Format("pdf", "pdf.translation", "application/pdf", traits="binary isolated", exports="docx"),
        Format("srt", "subtitles.srt", "application/x-subrip; charset=utf-8", traits="subtitles"),
        Format("vtt", "subtitles.vtt", "text/vtt", traits="subtitles"),
        Format("ass", "subtitles.ass", "text/x-ssa", "ssa", "subtitles"),
        Format("ttml", "subtitles.ttml", "application/ttml+xml", "dfxp itt", "subtitles"),
        Format("xliff", "bilingual.xliff", "application/xliff+xml", "xlf sdlxliff mqxliff", "bilingual"),
        Format("tmx", "bilingual.tmx", "application/x-tmx+xml", traits="bilingual"),
        Format("po", "bilingual.po", "text/x-gettext-translation", "pot", "bilingual"),
        Format("json", "strings.json", "application/json", "arb jsonc jsonl ndjson", "strings"),
        Format("yaml", "strings.yaml", "application/yaml", "yml", "strings"),
        Format("csv", "tables.csv", "text/csv", traits="table"),
        Format("tsv", "tables.csv", "text/tab-separated-values", "tab", "table"),
        Format("properties", "strings.properties", "text/x-java-properties", traits="strings"),
        Format("android", "strings.android", "application/xml", traits="strings"),
        Format("resx", "strings.resx", "application/xml", "resw", "strings"),
        Format("strings", "strings.apple.strings", "text/x-apple-strings", traits="strings"),
        Format("stringsdict", "strings.apple.stringsdict", "application/x-plist", traits="strings"),
        Format("xcstrings", "bilingual.xcstrings", "application/x-xcstrings", traits="bilingual catalog"),
        Format("ts", "bilingual.qt.ts", "application/x-linguist", traits="bilingual"),
        Format("ftl", "strings.fluent.resource", "text/x-fluent", traits="strings"),
    )
}
TEXT = FORMATS["txt"]
BY_EXTENSION = {extension: each for each in FORMATS.values() for extension in each.extensions}


def named(name: str) -> Format:
    if found := BY_EXTENSION.get(name.lower().removeprefix(".")):
        return found
    raise InputError(f"unknown format {name[:32]!r}{suggestion(name, FORMATS, 0.8)}")
