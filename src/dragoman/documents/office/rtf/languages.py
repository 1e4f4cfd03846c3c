"""Giving a file the language tags and the direction of its translation."""

import locale as locales
import re
from functools import cache

from dragoman.documents.office import proofing
from dragoman.text import direction

_TAGS = {
    "western": ("deflang", "lang", "langnp"),
    "asian": ("deflangfe", "langfe", "langfenp"),
    "complex": ("adeflang", "alang"),
}
_NO_LANGUAGE = ("255", "1024")
_WORD = re.compile(
    r"\\bin(?P<length>\d{1,10}) ?|\\(?P<word>[a-zA-Z]{1,32})(?P<number>-?\d{1,10})?|\\[^a-zA-Z]"
)
# Alignment is by the page's sides. `\lin` and `\rin` are the indents by the text's direction.
_MIRRORED = {"ql": "\\qr", "qr": "\\ql"}
_TO_RIGHT = {
    **_MIRRORED,
    **{f"ltr{part}": f"\\rtl{part}" for part in ("par", "row", "sect", "doc")},
    "pard": "\\pard\\rtlpar\\qr",
    "trowd": "\\trowd\\rtlrow",
    "sectd": "\\sectd\\rtlsect",
}
_TO_LEFT = {f"rtl{part}": f"\\ltr{part}" for part in ("par", "row", "sect", "doc")} | {"qr": "\\ql"}


def relabelled(text: str, language: str, *, was_right_to_left: bool) -> str:
    locale = proofing.locale(language)
    identifier, tags = _identifier(locale.language, locale.country), _TAGS[locale.script]
    is_right_to_left = direction.is_right_to_left(language)
    turned = {} if is_right_to_left == was_right_to_left else _TO_RIGHT if is_right_to_left else _TO_LEFT
    parts, done, place = [], 0, 0
    while found := _WORD.search(text, place):
        place, word = found.end() + int(found["length"] or 0), found["word"]
        if word in tags and found["number"] not in _NO_LANGUAGE:
            new = f"\\{word}{identifier}"
        elif word in turned:
            new = turned[word]
        elif word in ("li", "ri") and turned is _TO_RIGHT:
            new = f"{found[0]}\\{word}n{found['number'] or 0}"
        else:
            continue
        parts += [text[done : found.start()], new]
        done = place
    return "".join(parts) + text[done:]


@cache
def _identifier(language: str, country: str) -> int:
    """Windows' number for a locale, or for another of its language, or else the one for no language."""
    own = {number: name for number, name in locales.windows_locale.items() if name.split("_")[0] == language}
    exact = [number for number, name in own.items() if name == f"{language}_{country}"]
    return min(exact or own, default=1024)
