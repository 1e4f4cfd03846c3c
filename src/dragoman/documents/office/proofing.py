"""A language as office programs name it. Their spell checkers want a country, and one of three scripts."""

from functools import lru_cache
from typing import Literal, NamedTuple

import regex
from babel.core import get_global

# Plain `pt` is Portugal's here, since Brazil's has a code of its own.
_USUAL = {"pt": "pt-PT", "no": "nb-NO", "tl": "fil-PH", "ar": "ar-SA"}
_ASIAN = {"Hans", "Hant", "Jpan", "Kore"}
_COMPLEX = {
    *["Arab", "Beng", "Deva", "Gujr", "Guru", "Hebr", "Khmr", "Knda", "Laoo", "Mlym"],
    *["Mymr", "Orya", "Sinh", "Syrc", "Taml", "Telu", "Thaa", "Thai", "Tibt"],
}
_COMPLEX_LETTER = regex.compile("[" + "".join(rf"\p{{Script={script}}}" for script in sorted(_COMPLEX)) + "]")


class Locale(NamedTuple):
    language: str
    country: str
    script: Literal["western", "asian", "complex"]

    @property
    def tag(self) -> str:
        return f"{self.language}-{self.country}".rstrip("-")


@lru_cache(256)
def locale(code: str) -> Locale:
    language, *subtags = _USUAL.get(code, code).split("-")
    variant = subtags[-1] if subtags else ""
    likely = get_global("likely_subtags")
    _, script, country = (likely.get(f"{language}_{variant}") or likely.get(language) or "__").split("_")
    country = "MX" if variant == "419" else country  # Office programs have no spelling for Latin America.
    country = variant if len(variant) == 2 else country if country.isalpha() else ""
    return Locale(
        language, country, "asian" if script in _ASIAN else "complex" if script in _COMPLEX else "western"
    )


def is_complex(text: str) -> bool:
    """Whether a text opens mostly in the scripts that office programs call complex."""
    sample = text[:10_000]
    return 2 * len(_COMPLEX_LETTER.findall(sample)) > sum(map(str.isalpha, sample))
