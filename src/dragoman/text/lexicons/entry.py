"""An entry of a glossary or a memory: its texts by language, and its notes."""

from collections.abc import Mapping, Sequence

from dragoman.languages import base

# A concept's terms, or a segment's texts, by language and with the preferred first. It may have notes too.
Entry = Mapping[str, Sequence[str]]

# What stands for the languages in a list that does not name them, and so serves any pair.
ANY_SOURCE, ANY_TARGET = "source", "target"

# The keys that are no language: where a segment is used, and that a term must not be inflected.
CONTEXT, EXACT = "context", "exact"
NOTES = (CONTEXT, EXACT)

_KIN = {"pt": "pt-BR", "pt-BR": "pt"}


def languages_of(entry: Entry) -> list[str]:
    return [key for key in entry if key not in NOTES]


def in_context(entry: Entry, *contexts: str | None) -> Entry:
    """The entry with a note of where it is used, if any of these says so."""
    said = list(dict.fromkeys(filter(None, ((each or "").strip() for each in contexts))))
    return {**entry, CONTEXT: said} if said else entry


def as_source(language: str) -> list[str]:
    """The keys under which an entry may have a source language's terms, the best first."""
    kin = _KIN.get(language, base(language))
    return [*dict.fromkeys([language, kin]), ANY_SOURCE]


def as_target(language: str) -> list[str]:
    return [language, *filter(None, [_KIN.get(language)]), ANY_TARGET]
