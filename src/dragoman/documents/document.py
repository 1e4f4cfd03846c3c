"""What a format is: one generator, which goes through a file and writes it again.

It yields each unit of text, and is sent that unit's translation, or None to leave it as it is. It is run once
to list the units, and once more for each target. So it must yield the same units in every run, whatever it is
sent and whichever language it writes. A job's file is made that way too, maybe days later. If a release has
changed the units by then, the stored results are matched to them by checksum.
"""

import codecs
from collections.abc import Callable, Container, Generator
from dataclasses import dataclass, field, replace
from typing import IO, Any, TypeVar

from dragoman import languages
from dragoman.errors import InputError, Problem, TooLarge
from dragoman.settings import LimitSettings
from dragoman.text import encoding
from dragoman.text.lexicons.entry import key_for
from dragoman.text.markup import Marked, marked

T = TypeVar("T")

Unit = Marked[Any]
Walk = Generator[Unit, Unit | None, T]
Answers = list[tuple[Unit, Unit | None]]

# One text may always have so many tags. A limit that is lowered must not cost an accepted job its file.
_MOST_TAGS = 100_000

ENTITIES = "it declares XML entities, which are not expanded; write them out and remove the declarations"


@dataclass(frozen=True, slots=True)
class Attributed(Marked[Any]):
    """A unit with which someone begins to speak. In a file's bare text, the speaker's `label` precedes it."""

    label: str = ""


@dataclass(kw_only=True)
class Document:
    """A file, with the options and the warnings of one run over it. It is seekable and at its start.

    `targets` are all the locales that were asked for, and `language` is the one that is being written to
    `output`. There is no output while the units are only listed. `source` is None unless the caller gave it.
    """

    file: IO[bytes]
    name: str
    limits: LimitSettings
    source: str | None = None
    targets: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    id_column: str | None = None
    its: str | None = None
    """The text of a caller's ITS rules."""
    elements: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    """Those by which a Sphinx project refers to this page's titles."""
    language: str = ""
    output: IO[bytes] | None = None
    into: str | None = None
    """The format that is written, if the walk can write another than its own."""
    codec: str | None = None
    """The encoding of a text format, if that is settled."""
    declared: str | None = None
    """The language that the file says its units are in. Set it before the first."""
    warnings: list[Problem] = field(default_factory=list)
    only: Container[int | None] | None = None
    """In an update, the places of the entries that are to be translated."""
    place: int | None = None
    """That of the entry whose units are being yielded."""

    def wants(self, place: int) -> bool:
        """Whether to translate an entry of a strings or bilingual file. Its `index` gives the same place."""
        self.place = place
        return self.only is None or place in self.only

    def data(self) -> bytes:
        self.check_size(self.file.seek(0, 2))
        self.file.seek(0)
        return self.file.read()

    def text(self) -> str:
        """The whole file as text, with its line ends as they were. A guessed encoding is a warning."""
        return encoding.decode(self.data(), self.name, self.warnings, self.codec)

    def mark(self) -> str:
        """The byte order mark that a UTF-8 file begins with, if any."""
        self.file.seek(0)
        return "\ufeff" if self.file.read(3) == codecs.BOM_UTF8 else ""

    def write(self, content: str | bytes) -> None:
        """Append to the output, if there is one. Text is written as UTF-8."""
        if self.output:
            self.output.write(content.encode(errors="replace") if isinstance(content, str) else content)

    def warn(self, code: str, message: str) -> None:
        if Problem(code, message) not in self.warnings:
            self.warnings.append(Problem(code, message))

    def refusal(self, cause: str, line: int | None = None) -> InputError:
        """An error that names the file. `cause` must not quote its text, since it may be logged."""
        return InputError(f"{self.name}{f', line {line}' if line else ''}: {cause}")

    def check_size(self, size: int) -> None:
        """Raise `TooLarge` if so many bytes may not be held in memory at once."""
        if size > self.limits.document:
            most = f"{self.limits.document:,} bytes (limits.document)"
            raise TooLarge(f"{self.name}: what is read in one piece may have at most {most}; split the file")

    def check_tags(self, count: int) -> None:
        """Raise `TooLarge` for a text with too many tags, before they take hundreds of bytes each."""
        if count > (most := max(self.limits.characters, _MOST_TAGS)):
            raise TooLarge(
                f"{self.name}: a text in it has more than {most:,} pieces of markup (limits.characters)"
            )

    def check_depth(self, depth: int) -> None:
        if depth > self.limits.depth:
            raise TooLarge(
                f"{self.name}: markup may be at most {self.limits.depth} levels deep (limits.depth)"
            )


Walker = Callable[[Document], Walk[None]]


def ask(unit: Unit) -> Walk[Unit | None]:
    """A unit's translation. None if it has none, or has no words to translate."""
    return (yield unit) if unit.has_words else None


def ask_text(text: str, name: str | None = None) -> Walk[str]:
    """A plain text's translation, or else the text."""
    translation = yield from ask(marked([("text", text)], name))
    return translation.text if translation else text


def recorded(walk: Walk[T], name: str | None) -> Walk[tuple[T, Answers]]:
    """Run a walk, and return its result with each unit and its answer. `name` becomes the units' id."""
    return (yield from noted(walk, id=name))


def noted(walk: Walk[T], **traits: Any) -> Walk[tuple[T, Answers]]:
    """As `recorded`, and the units get these fields."""
    answers: Answers = []
    while True:
        try:
            unit = walk.send(answers[-1][1] if answers else None)
        except StopIteration as end:
            return end.value, answers
        answers.append((unit, (yield replace(unit, **traits) if traits else unit)))


def language_in(label: str | None) -> str | None:
    """The canonical code for a language as a file names it, if it is one."""
    return _read(languages.normalize, label)


def locale_in(label: str | None) -> str | None:
    """The same with its region."""
    return _read(languages.locale, label)


def key_in(label: str | None) -> str | None:
    """The same as a key of a glossary's or a memory's entry."""
    return _read(key_for, label)


def _read(code_for: Callable[[str], str], label: str | None) -> str | None:
    try:
        return code_for(label) if label else None
    except InputError:
        return None
