"""The plural forms that a language has, by the Unicode CLDR."""

from collections.abc import Collection
from functools import lru_cache

from babel import Locale, UnknownLocaleError

from dragoman import languages

CATEGORIES = ("zero", "one", "two", "few", "many", "other")


def categories(language: str, *, ordinal: bool = False) -> list[str]:
    """A language's plural forms in CLDR's order, which ends with `other`. An unknown one has only that."""
    return [each for each in CATEGORIES if each == "other" or each in _tags(language, ordinal)]


def missing(language: str, present: Collection[str], *, ordinal: bool = False) -> list[str]:
    """The forms that a message needs in a language, and that are to be made from its `other`."""
    return [each for each in categories(language, ordinal=ordinal) if each not in present]


def missing_keys(language: str, key: str, keys: Collection[str]) -> list[str]:
    """The keys to add to a mapping with the value of `key`: `few` for `other`, `cat_few` for `cat_other`."""
    stem = key.removesuffix("other")
    if (
        stem == key
        or stem[-1:] not in ("", "_")
        or (not stem and any(each not in CATEGORIES for each in keys))
    ):
        return []
    present = [each for each in CATEGORIES if stem + each in keys]
    ordinal = stem.endswith("_ordinal_")
    return [stem + each for each in missing(language, present, ordinal=ordinal)] if "one" in present else []


@lru_cache(maxsize=512)
def _tags(language: str, ordinal: bool) -> frozenset[str]:
    try:
        locale = Locale.parse(languages.base(language))
    except (UnknownLocaleError, ValueError):
        return frozenset()
    return (locale.ordinal_form if ordinal else locale.plural_form).tags
