"""Signs that a model's output is not a translation of its input."""

import unicodedata
from collections import Counter

import regex

_TOKEN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|\w+|[^\w\s]")
_IDEOGRAPH = regex.compile(r"\p{Han}")
_SYLLABLE = regex.compile(r"[\p{Hangul}\p{Hiragana}\p{Katakana}]")
# A good translation may turn 5 p.m. into 17 Uhr, the 1980s into die 80er, and the 3rd into a word.
_REWRITABLE = regex.compile(
    r"(?i)(?<!\d)(?:\d++(?:[.:]\d\d)? ?(?:[ap]\.?m\b|uhr\b|h\b)|\d++:\d\d"
    r"|\d++(?:,\d{3}){0,3}(?:st|nd|rd|th|'?s|er)\b)"
)
# Thousands (in India, also hundreds) and a fraction. A date or a list such as 3.4.2020 is several numbers.
_NUMBER = regex.compile(
    r"(?<!\d[.,])(?:\d{1,3}(?:(?:,\d\d){0,6}(?:[.,'’٬\s]\d{3}(?!\d)){1,8})|\d++)(?:[.,٫]\d++)?+(?![.,]\d)|\d++"
)
# 1.5 million may become 1,500,000 or 150万, and 3 billion 3.000 millones.
_SCALE = regex.compile(
    r"(?i)[\s-]?(?:[百千万萬亿億兆천만억조]|(?:[mb]il+[ijoóhae]|tril+[ijoó]|thousand|tausend|тыс|мил+и|мл[нр])"
    r"|(?:k|m|bn?|mil|mio|mrd|mln|mld|lakh|crore)\b)"
)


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


def is_short(source: str, output: str) -> bool:
    """Whether the output is much too short to say the same. The model has probably left out a clause."""
    return weight(output) < 0.7 * weight(source) - 12


def is_copy(source: str, output: str) -> bool:
    """Whether ordinary words came back untranslated. Names and titles may rightly be unchanged."""
    words = regex.findall(r"\p{L}+", source)
    return sum(word.islower() for word in words) > 2 and words == regex.findall(r"\p{L}+", output)


def lost_numbers(source: str, output: str) -> set[str]:
    """The source's numbers that the output lacks. They are compared by digits, since separators differ."""
    wanted = list(_NUMBER.finditer(source := _REWRITABLE.sub(";", source)))
    if not wanted:
        return set()
    given = list(_NUMBER.finditer(output))
    values = {_value(match[0]) for match in wanted}
    present = {form for match in given for form in _forms(match[0])}
    # Two numbers may come to stand side by side, and look like one: "le 5 300 personnes".
    present.update(*(parts for match in given if (parts := _parts(match[0])) <= values))
    figures = {_figures(match[0]) for match in given}
    scaled = {_figures(match[0]) for match in given if _SCALE.match(output, match.end())}
    # A year may be written out: "los años 80" are the 1980s.
    years = {year[1] for match in given if (year := regex.fullmatch(r"(?:19|20)(\d\d)", match[0]))}

    def is_kept(match: regex.Match[str]) -> bool:
        return (
            bool(_forms(match[0]) & present)
            or _parts(match[0]) <= present
            or _figures(match[0]) in (figures if _SCALE.match(source, match.end()) else scaled)
            or match[0] in years
        )

    return {match[0] for match in wanted if not is_kept(match)}


def digits(number: str) -> str:
    """A number's digits in ASCII, without separators."""
    return "".join(str(unicodedata.decimal(digit)) for digit in number if digit.isdecimal())


def _value(number: str) -> str:
    """A number's digits without an integer's leading zeros: 05 is 5, but 0.5 is not."""
    return digits(number).lstrip("0") if number.isdecimal() else digits(number)


def _forms(number: str) -> set[str]:
    """The equal spellings of a number: 3.50 is also 3.5. Three decimals may be thousands, and keep zeros."""
    if price := regex.fullmatch(r"(.+)[.,](\d{1,2})", number):
        return {_value(number), digits(price[1]) + digits(price[2]).rstrip("0")}
    return {_value(number)}


def _parts(number: str) -> set[str]:
    return {_value(part) for part in regex.findall(r"\d+", number)}


def _figures(number: str) -> str:
    return digits(number).strip("0")
