"""The entries of a gettext catalogue, and the lines that they lie on.

The libraries write a whole catalogue in their own layout, which buries new translations in its history.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from dragoman.documents.document import Document
from dragoman.text import encoding

_CHARSET = re.compile(rb'(?im)^(?:msgstr)?[ \t]*"(?:.{0,2000}\\n)?Content-Type:[^\n]{0,60}?charset=([\w.-]+)')
_STRING = re.compile(r'"([^"\\]*(?:\\.[^"\\]*)*)"')
_STATEMENT = re.compile(
    r"(?:(msgctxt|msgid_plural|msgid|msgstr|domain)\s*(?:\[\s*(\d+)\s*\]\s*)?)?"
    rf"((?:{_STRING.pattern}\s*)*)(?:#.*)?"
)
_ESCAPE = re.compile(r"((?:\\[0-7]{1,3}|\\x[0-9a-fA-F]{1,2})+)|\\(.)")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_ESCAPED = str.maketrans({"\\": "\\\\", '"': '\\"', **{it: f"\\{name}" for name, it in _CONTROLS.items()}})
# The keywords that each keyword may come after.
_AFTER = {
    "msgctxt": ("",),
    "msgid": ("", "msgctxt"),
    "msgid_plural": ("msgid",),
    "msgstr": ("msgid",),
    "msgstr[0]": ("msgid_plural",),
}


@dataclass(slots=True)
class PoEntry:
    """An entry of a catalogue: its `strings` by keyword, its flags, and the indexes of its lines."""

    strings: dict[str, str] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    flags_at: int | None = None
    start: int | None = None
    """Past the comments that come before flags."""
    translation_at: int = 0
    end: int = 0

    @property
    def translations(self) -> list[str]:
        return [text for keyword, text in self.strings.items() if keyword.startswith("msgstr")]


def lines_of(document: Document) -> list[str]:
    """A catalogue's lines, with their ends. A declared charset is believed, unless it is valid UTF-8."""
    text = encoding.as_declared(document.data(), _CHARSET.search) or document.text()
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def entries(document: Document, lines: Sequence[str]) -> Iterator[PoEntry]:
    """Parse a catalogue's lines. Obsolete entries are comments, and are passed over."""
    entry, last = PoEntry(), ""
    parts: dict[str, list[str]] = {}
    for index, line in enumerate([*map(str.strip, lines), "#"]):
        if not line:
            continue
        statement = _STATEMENT.fullmatch(line)
        if not statement:
            raise document.refusal("not valid PO: a keyword and a quoted string were expected", index + 1)
        keyword = f"{statement[1]}[{statement[2]}]" if statement[2] else statement[1]
        if last.startswith("msgstr") and (line[0] == "#" or keyword in ("msgctxt", "msgid", "domain")):
            entry.strings = {name: _unescaped("".join(strings)) for name, strings in parts.items()}
            yield entry
            entry, last, parts = PoEntry(), "", {}
        if line.startswith("#~") and not last:
            entry = PoEntry()
        elif line.startswith("#,"):
            entry.flags += line[2:].replace(",", " ").split()
            entry.flags_at = index
        if entry.start is None and line.startswith(("#|", "msg")):
            entry.start = index
        if line[0] == "#" or (keyword == "domain" and not last):
            continue
        if not (_may_follow(keyword, last) if keyword else last):
            raise document.refusal(f"not valid PO: this {statement[1] or 'string'} is misplaced", index + 1)
        if keyword in ("msgstr", "msgstr[0]"):
            entry.translation_at = index
        last, entry.end = keyword or last, index + 1
        parts.setdefault(last, []).extend(_STRING.findall(statement[3]))
    if last:
        raise document.refusal("not valid PO: it ends before its last entry's msgstr", entry.end)


def _may_follow(keyword: str, last: str) -> bool:
    if last.startswith("msgstr["):
        return keyword == f"msgstr[{int(last[7:-1]) + 1}]"
    return last in _AFTER.get(keyword, ())


def _unescaped(text: str) -> str:
    def meant(escape: re.Match[str]) -> str:
        if escape[2]:
            return _CONTROLS.get(escape[2], escape[2] if escape[2] in "\\\"'?" else escape[0])
        codes = escape[1].split("\\")[1:]
        data = bytes((int(code[1:], 16) if code[0] == "x" else int(code, 8)) % 256 for code in codes)
        with suppress(UnicodeError):
            return data.decode()
        return data.decode("cp1252", "replace")

    return _ESCAPE.sub(meant, text)


def spelt(keyword: str, text: str) -> list[str]:
    """A statement's lines, without their ends. Like gettext, it starts a new string after each newline."""
    strings = [f'"{line.translate(_ESCAPED)}"' for line in re.findall(r"[^\n]*\n|[^\n]+", text)] or ['""']
    return [f"{keyword} {strings[0]}"] if len(strings) == 1 else [f'{keyword} ""', *strings]
