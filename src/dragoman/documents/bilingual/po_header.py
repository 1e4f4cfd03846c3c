"""The header of a gettext catalogue, and the rule for plurals in it."""

import gettext
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache

from babel.messages.plurals import DEFAULT_PLURAL, PLURALS

from dragoman import languages
from dragoman.documents.document import language_in

_RULE = re.compile(r"\s*nplurals\s*=\s*(\d{1,2})\s*;\s*plural\s*=([^;]+);?\s*")
_LOCALES = {"zh-Hant": "zh_TW", "pt-BR": "pt_BR"}
_RULE_NAMES = {"pt": "pt_PT", "tl": "fil"}
# What a template has in the fields that are for its translator to fill in.
_PLACEHOLDER = re.compile(r"PACKAGE VERSION|YEAR-MO-DA.*|FULL NAME.*|LANGUAGE <.*|ENCODING")


@dataclass(frozen=True, slots=True)
class Plurals:
    """A rule's `count` of forms. `one` is the form for n = 1, `shared` if other numbers select it too."""

    count: int
    one: int
    shared: bool


@lru_cache(maxsize=64)
def plurals(rule: str) -> Plurals | None:
    """Parse a value of `Plural-Forms`. None if it is not valid."""
    if not (found := _RULE.fullmatch(rule)):
        return None
    try:
        forms = list(map(gettext.c2py(found[2]), range(1001)))
    except (ValueError, ArithmeticError, SyntaxError):
        return None
    count = int(found[1])
    return (
        Plurals(count, forms[1], forms.count(forms[1]) > 1) if 0 <= min(forms) <= max(forms) < count else None
    )


def field(header: str, name: str) -> str:
    found = re.search(rf"(?im)^{name}:(.*)", header)
    return found[1].strip() if found else ""


def rule_for(header: str, language: str, translated: bool, counts: Collection[int]) -> str:
    """The `Plural-Forms` to write; a template's is not trusted. `counts` are those of translated plurals."""
    own = field(header, "Plural-Forms")
    if plurals(own) and (translated or language_in(field(header, "Language")) == language):
        return own
    count, choice = PLURALS.get(_RULE_NAMES.get(language, languages.base(language)), DEFAULT_PLURAL)
    if count != 2 and set(counts) == {2}:
        count, choice = DEFAULT_PLURAL  # This is what gettext applies where there is no rule.
    return f"nplurals={count}; plural={choice};"


def rewritten(header: str, language: str, rule: str) -> str:
    """A header for a language. The placeholders are filled in as `msginit` does when it has no translator."""
    defaults = {
        "Project-Id-Version": "",
        "PO-Revision-Date": _PLACEHOLDER.sub("", field(header, "POT-Creation-Date")),
        "Last-Translator": "Automatically generated",
        "Language-Team": "none",
        "MIME-Version": "1.0",
        "Content-Transfer-Encoding": "8bit",
    }
    changes = {
        name: value
        for name, value in defaults.items()
        if not header or _PLACEHOLDER.fullmatch(field(header, name))
    }
    if language_in(field(header, "Language")) != language:
        changes["Language"] = _LOCALES.get(language, language)
    if not field(header, "Content-Type").lower().endswith("charset=utf-8"):
        changes["Content-Type"] = "text/plain; charset=UTF-8"
    if rule != field(header, "Plural-Forms"):
        changes["Plural-Forms"] = rule
    return _changed(header, changes.items())


def _changed(header: str, changes: Iterable[tuple[str, str]]) -> str:
    for name, value in changes:
        header, found = re.subn(rf"(?im)^{name}:.*", f"{name}: {value}".replace("\\", r"\\"), header)
        if not found:
            header = f"{header.removesuffix(chr(10))}\n{name}: {value}\n".lstrip("\n")
    return header
