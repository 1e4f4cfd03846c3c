"""An entry of a glossary or a memory: its texts by language, and its notes."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from dragoman.languages import base, locale, normalize, regions

# A concept's terms, or a segment's texts, by language and with the preferred first. It may have notes too.
Entry = Mapping[str, Sequence[str]]

# What stands for the languages in a list that does not name them, and so serves any pair.
ANY_SOURCE, ANY_TARGET = "source", "target"

# The keys that are no language: where a segment is used, and that a term must not be inflected.
CONTEXT, EXACT = "context", "exact"
NOTES = (CONTEXT, EXACT)

OWN_REGION, NO_REGION, OTHER_REGION = range(3)

_KIN = {"pt": "pt-BR", "pt-BR": "pt"}


def languages_of(entry: Entry) -> list[str]:
    return [key for key in entry if key not in NOTES]


def in_context(entry: Entry, *contexts: str | None) -> Entry:
    """The entry with a note of where it is used, if any of these says so."""
    said = list(dict.fromkeys(filter(None, ((each or "").strip() for each in contexts))))
    return {**entry, CONTEXT: said} if said else entry


def marked_exact(entry: Entry, is_exact: bool) -> Entry:
    return {**entry, EXACT: ["true"]} if is_exact else entry


def key_for(name: str) -> str:
    """The key under which an entry has a language. A region where it is not spoken counts as none."""
    own, language = locale(name), normalize(name)
    return own if own == language or own in regions(language) else language


@lru_cache(maxsize=256)
def as_source(language: str) -> Sequence[str]:
    """The keys under which an entry may have a source language's terms, the best first."""
    kin = [base(language), *regions(base(language))] if language == "zh-Hant" else []
    return (*dict.fromkeys([*as_target(language)[:-1], *kin]), ANY_SOURCE)


@lru_cache(maxsize=256)
def as_target(target: str) -> Sequence[str]:
    """The same for a target: its own region, then none, and then any other."""
    language = normalize(target)
    kin = [_KIN[language], *regions(_KIN[language])] if language in _KIN else []
    return (*dict.fromkeys([target, language, *regions(language), *kin]), ANY_TARGET)


def distance(key: str, target: str) -> int:
    """How far one of a target's keys is from it. A language's usual region is as good as none for it."""
    language = normalize(target)
    if key == target or (target == language and key in (ANY_TARGET, *regions(language)[:1])):
        return OWN_REGION
    return NO_REGION if key in (language, ANY_TARGET) else OTHER_REGION
