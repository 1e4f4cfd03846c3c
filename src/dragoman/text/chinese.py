"""Simplified and Traditional Chinese: telling them apart, and converting between them with OpenCC."""

from functools import cache, lru_cache
from typing import Any

import regex

from dragoman.text import punctuation, spans

SIMPLIFIED, TRADITIONAL = SCRIPTS = "zh", "zh-Hant"

# Taiwan's forms of the characters. Words are left as they are, since which is meant depends on the subject.
_CONVERSIONS = {SIMPLIFIED: "tw2s", TRADITIONAL: "s2tw"}
# Each script's legacy character set, which has next to nothing of the other's.
_CHARACTER_SETS = {SIMPLIFIED: "gb2312", TRADITIONAL: "big5"}
_IDEOGRAPHS = regex.compile(r"\p{Han}+")


def script_of(text: str) -> str | None:
    """None if it is written alike in both."""
    own = list(map(_only_in, "".join(_IDEOGRAPHS.findall(text))))
    lead = own.count(SIMPLIFIED) - own.count(TRADITIONAL)
    if not lead:
        return None
    return SIMPLIFIED if lead > 0 else TRADITIONAL


def converted(text: str, script: str) -> str:
    """A text in one script. Its addresses and code stay as they are, and so does its length."""
    if not _IDEOGRAPHS.search(text):
        return text
    whole = _IDEOGRAPHS.sub(lambda run: _converter(script).convert(run[0]), text)
    whole = punctuation.with_quotes_of(whole, script)
    return spans.spliced(whole, ((start, end, text[start:end]) for start, end in spans.protected(text)))


def in_script(text: str, language: str) -> str:
    """A model's output, converted if it is Chinese in the other script."""
    if language in SCRIPTS and script_of(text) not in (None, language):
        return converted(text, language)
    return text


@lru_cache(maxsize=1 << 14)
def _only_in(ideograph: str) -> str | None:
    having = [script for script, codec in _CHARACTER_SETS.items() if ideograph.encode(codec, "ignore")]
    return having[0] if len(having) == 1 else None


@cache
def _converter(script: str) -> Any:
    import opencc

    return opencc.OpenCC(_CONVERSIONS[script])
