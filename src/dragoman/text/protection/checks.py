"""Signs that a model's output is not a translation of its input."""

from collections import Counter

import regex

from dragoman.languages import base

_TOKEN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|\w+|[^\w\s]")
_IDEOGRAPH = regex.compile(r"\p{Han}")
_SYLLABLE = regex.compile(r"[\p{Hangul}\p{Hiragana}\p{Katakana}]")
# Korean, Japanese and Chinese follow a foreign name with its own spelling, which a translation gives once.
_GLOSS = regex.compile(r"(?<=[\p{Hangul}\p{Katakana}\p{Han}]) ?[(（][A-Z][ -'*-~]{1,60}[)）]")
# How long a translation is beside its English, by `weight`. Other languages are within 4% of it.
# From NTREX's and FLORES's translations where there were any, and otherwise from Django's messages.
_LENGTHS = {
    "ar": 0.93,
    "he": 0.8,
    "ja": 0.95,
    "ko": 0.88,
    "zh": 0.95,
    **dict.fromkeys(["bg", "ca", "da", "hu", "id", "pl", "pt", "ro"], 1.06),
    **dict.fromkeys(["it", "ms", "nl", "ru", "sq", "tr"], 1.09),
    **dict.fromkeys(["de", "el", "es", "fr", "ga", "gd", "ml"], 1.16),
}
_LEAST_SHARE, _MOST_SHARE, _SLACK = 0.7, 1.8, 12


def weight(text: str) -> float:
    """Length in Latin letters, roughly, so that texts in different scripts can be compared."""
    if text.isascii():
        return len(text)
    return len(text) + 2.2 * len(_IDEOGRAPH.findall(text)) + len(_SYLLABLE.findall(text))


def repeats(text: str) -> int:
    """The most times that one word or phrase stands in a row."""
    tokens = _TOKEN.findall(text.casefold())
    most = 1
    # Only a phrase made of tokens that are all that frequent can beat the best so far.
    if max(Counter(tokens).values(), default=0) > 1:
        for period in range(1, min(len(tokens) // 2, 40) + 1):
            run = 0
            for one, other in zip(tokens, tokens[period:], strict=False):
                run = run + 1 if one == other else 0
                if run >= most * period:
                    most = run // period + 1
    return most


def loops(source: str, output: str) -> bool:
    if weight(output) > 2.5 * weight(source) + 30:
        return True
    times = repeats(output)
    return times > 3 and times > repeats(source) + 1


def is_short(source: str, output: str, languages: tuple[str, str]) -> bool:
    """Whether the output is much too short to say the same. The model has probably left out a clause."""
    source = source if source.isascii() else _GLOSS.sub("", source)
    before, after = (_LENGTHS.get(base(language), 1) for language in languages)
    return weight(output) / after < _LEAST_SHARE * weight(source) / before - _SLACK


def is_long(source: str, output: str, languages: tuple[str, str]) -> bool:
    """Whether the output is much longer than is needed to say the same."""
    before, after = (_LENGTHS.get(base(language), 1) for language in languages)
    return weight(output) / after > _MOST_SHARE * weight(source) / before + _SLACK


def is_copy(source: str, output: str) -> bool:
    """Whether ordinary words came back untranslated. Names and titles may rightly be unchanged."""
    words = regex.findall(r"\p{L}+", source)
    return sum(word.islower() for word in words) > 2 and words == regex.findall(r"\p{L}+", output)
