"""A gettext catalogue: its entries, the lines that they lie on, and its header with the rule for plurals.

The libraries write a whole catalogue in their own layout, which buries new translations in its history.
"""

import gettext
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from babel.messages.plurals import DEFAULT_PLURAL, PLURALS

from dragoman import languages
from dragoman.documents.document import Document, language_in, locale_in
from dragoman.text import encoding

# Their translations are to be the names of the translators.
CREDITS = ("translator-credits", "translator_credits", "NAME OF TRANSLATORS", "EMAIL OF TRANSLATORS")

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

_RULE = re.compile(r"\s*nplurals\s*=\s*(\d{1,2})\s*;\s*plural\s*=([^;]+);?\s*")
_LOCALES = {"zh-Hant": "zh_TW"}
_RULE_NAMES = {"pt": "pt_PT", "tl": "fil"}
# What a template has in the fields that are for its translator to fill in.
_PLACEHOLDER = re.compile(r"PACKAGE VERSION|YEAR-MO-DA.*|FULL NAME.*|LANGUAGE <.*|ENCODING")


@dataclass(slots=True)
class PoEntry:
    """An entry of a catalogue: its `strings` by keyword, its flags, and the indexes of its lines."""

    strings: dict[str, str] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    flags_at: int | None = None
    first: int | None = None
    """That of its first comment, if it has any."""
    start: int | None = None
    """Past the comments that come before flags."""
    translation_at: int = 0
    end: int = 0

    @property
    def translations(self) -> list[str]:
        return [text for keyword, text in self.strings.items() if keyword.startswith("msgstr")]


class Catalogue:
    """A catalogue's entries and lines. An edit makes a line several or none, so the indexes stay true."""

    def __init__(self, document: Document) -> None:
        text = encoding.as_declared(document.data(), _CHARSET.search) or document.text()
        self.lines: list[str] = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text) or [""]
        self.entries = list(_entries(document, self.lines))
        self._end = found[0] if (found := re.search(r"\r\n?|\n", self.lines[0])) else "\n"

    def prepend(self, index: int, lines: Sequence[str]) -> None:
        self.lines[index] = "".join(line + self._end for line in lines) + self.lines[index]

    def translate(self, entry: PoEntry, translations: Sequence[str]) -> None:
        plural = "msgid_plural" in entry.strings
        keywords = [f"msgstr[{form}]" if plural else "msgstr" for form in range(len(translations))]
        written = (line for each in zip(keywords, translations, strict=True) for line in spelt(*each))
        last = self.lines[entry.end - 1]
        self.lines[entry.translation_at : entry.end] = [""] * (entry.end - entry.translation_at)
        self.lines[entry.end - 1] = self._end.join(written) + last[len(last.rstrip("\r\n")) :]

    def is_outdated(self, entry: PoEntry) -> bool:
        """Whether its translation is only `msgmerge`'s guess, from a message that says something else."""
        if "fuzzy" not in entry.flags:
            return False
        previous = commented(self.lines[entry.first : entry.translation_at], "#|")
        return "msgid" in previous and any(
            previous.get(keyword) != entry.strings.get(keyword) for keyword in ("msgid", "msgid_plural")
        )

    def forget_previous(self, entry: PoEntry) -> None:
        for index in range(entry.first or 0, entry.translation_at):
            if self.lines[index].lstrip().startswith("#|"):
                self.lines[index] = ""

    def unflag(self, entry: PoEntry) -> None:
        for index in range(entry.first or 0, entry.translation_at):
            if (line := self.lines[index]).lstrip().startswith("#,"):
                rest = re.sub(r",\s*fuzzy(?![\w-])", "", line)
                self.lines[index] = "" if rest.strip() == "#" else rest

    def flag(self, entry: PoEntry) -> None:
        if entry.flags_at is None:
            self.prepend(entry.start or 0, ["#, fuzzy"])
        elif "fuzzy" not in entry.flags:
            self.lines[entry.flags_at] = re.sub("#, ?", "#, fuzzy, ", self.lines[entry.flags_at], count=1)


def _entries(document: Document, lines: Sequence[str]) -> Iterator[PoEntry]:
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
        if entry.first is None and not line.startswith("#~"):
            entry.first = index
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


def commented(lines: Iterable[str], sign: str) -> dict[str, str]:
    """The strings, by keyword, on lines that begin with a `sign`: `#|` if previous, and `#~` if obsolete."""
    parts: dict[str, list[str]] = {}
    keyword = ""
    for line in map(str.strip, lines):
        if line.startswith(sign) and (statement := _STATEMENT.fullmatch(line[2:].strip())):
            keyword = statement[1] or keyword
            parts.setdefault(keyword, []).extend(_STRING.findall(statement[3]))
    return {name: _unescaped("".join(strings)) for name, strings in parts.items()}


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


@dataclass(frozen=True, slots=True)
class Plurals:
    """A rule's `count` of forms. `one` is the form for n = 1, `shared` if other numbers select it too.

    `many` is the form that most numbers select. `one_needs_number` if its form also serves some above 1.
    """

    count: int
    one: int
    shared: bool
    many: int
    one_needs_number: bool = False
    in_use: int = 2
    """How many forms the numbers up to 1,000 select."""


@lru_cache(maxsize=64)
def plurals_of(rule: str) -> Plurals | None:
    """Parse a value of `Plural-Forms`. None if it is not valid."""
    if not (found := _RULE.fullmatch(rule)):
        return None
    try:
        forms = list(map(gettext.c2py(found[2]), range(1001)))
    except (ValueError, ArithmeticError, SyntaxError):
        return None
    if not 0 <= min(forms) <= max(forms) < (count := int(found[1])):
        return None
    one, many = forms[1], max(range(count), key=forms.count)
    return Plurals(count, one, forms.count(one) > 1, many, one in forms[2:], len(set(forms)))


def header_field(header: str, name: str) -> str:
    found = re.search(rf"(?im)^{name}:(.*)", header)
    return found[1].strip() if found else ""


def rule_for(header: str, language: str, translated: bool, counts: Collection[int]) -> str:
    """The `Plural-Forms` to write; a template's is not trusted. `counts` are those of translated plurals."""
    own, code = header_field(header, "Plural-Forms"), languages.normalize(language)
    if plurals_of(own) and (translated or language_in(header_field(header, "Language")) == code):
        return own
    count, choice = PLURALS.get(_RULE_NAMES.get(code, languages.base(code)), DEFAULT_PLURAL)
    if count != 2 and set(counts) == {2}:
        count, choice = DEFAULT_PLURAL  # This is what gettext applies where there is no rule.
    return f"nplurals={count}; plural={choice};"


def header_for(header: str, language: str, rule: str) -> str:
    """A header for a language. The placeholders are filled in as `msginit` does when it has no translator."""
    defaults = {
        "Project-Id-Version": "",
        "PO-Revision-Date": _PLACEHOLDER.sub("", header_field(header, "POT-Creation-Date")),
        "Last-Translator": "Automatically generated",
        "Language-Team": "none",
        "MIME-Version": "1.0",
        "Content-Transfer-Encoding": "8bit",
    }
    changes = {
        name: value
        for name, value in defaults.items()
        if not header or _PLACEHOLDER.fullmatch(header_field(header, name))
    }
    if not languages.includes(language, locale_in(header_field(header, "Language"))):
        changes["Language"] = _LOCALES.get(language, language.replace("-", "_"))
    if not header_field(header, "Content-Type").lower().endswith("charset=utf-8"):
        changes["Content-Type"] = "text/plain; charset=UTF-8"
    if rule != header_field(header, "Plural-Forms"):
        changes["Plural-Forms"] = rule
    for name, value in changes.items():
        header, found = re.subn(rf"(?im)^{name}:.*", f"{name}: {value}".replace("\\", r"\\"), header)
        if not found:
            header = f"{header.removesuffix(chr(10))}\n{name}: {value}\n".lstrip("\n")
    return header
