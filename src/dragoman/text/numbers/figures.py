"""Finding the numbers that a text writes in digits, and what each is worth."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

import regex

from dragoman.text.numbers import locales

_GROUP = r"[.,，'’٬،\s]"
_DIGITS = regex.compile(
    # Thousands (in India, also hundreds), and a fraction after another sign than theirs.
    rf"(?<!\d[.,])(?<whole>(?!0)\d{{1,3}}(?:(?:,\d\d){{1,6}}(?=,))?(?<sign>{_GROUP})\d{{3}}"
    rf"(?:\g<sign>\d{{3}}){{0,7}}(?!\d))(?:(?!\g<sign>)[.,．٫](?<fraction>\d++))?(?![.,]\d)"
    r"|(?<!\d[.,])(?<whole>\d++)[.,．٫،](?<fraction>\d++)(?![.,]\d)"
    # A date or a list such as 3.4.2020 is several numbers.
    r"|(?<whole>\d++)"
)
# 1,250 and 1.250 are each a thousand times the other, by the language.
AMBIGUOUS = regex.compile(r"(?!0)\d{1,3}[.,]\d{3}")

# After one of these, a letter on a number is no unit: $5m is never five metres.
_CURRENCY = regex.compile(r"\p{Sc}")

# Chinese, Japanese and Korean count in myriads, and go on after a word of scale: 3万5000 is 35,000.
_MYRIADS = {
    **dict.fromkeys("百백", 2),
    **dict.fromkeys("千천", 3),
    **dict.fromkeys("万萬만", 4),
    **dict.fromkeys("亿億억", 8),
    **dict.fromkeys("兆조", 12),
}
_MYRIAD = regex.compile(rf"\s?[多余餘여]?([{''.join(_MYRIADS)}]{{1,3}})")
# These also begin other words, such as "kilometre" and "article".
_UNCERTAIN_MYRIADS = "百백千천兆조"


@dataclass(frozen=True, slots=True)
class Figure:
    """A number in digits, with any words of scale. The first of its `values` is the likeliest."""

    start: int
    end: int
    text: str
    values: tuple[Decimal, ...]
    scale: int = 0
    """The power of ten of its word of scale."""

    @property
    def value(self) -> Decimal:
        return self.values[0]

    @property
    def parts(self) -> list[Decimal]:
        """What it is worth if it is really several numbers, as in 10.30 or 0230 for a time."""
        if regex.fullmatch(r"\d{4}", self.text) and digits(self.text) < "2400":
            return [Decimal(self.text[:2]), Decimal(self.text[2:])]
        if not regex.fullmatch(r"(?!0\D)\d\d?[.,،]\d\d?|[\d\s]+", self.text):
            return [self.value]
        return [Decimal(part) for part in regex.findall(r"\d+", self.text)]


def find(text: str, language: str) -> Iterator[Figure]:
    place = 0
    while number := _DIGITS.search(text, place):
        figure = _in_myriads(text, number, language) or _scaled(text, number, language)
        place = figure.end
        yield figure


def digits(number: str) -> str:
    """A number's digits in ASCII, without separators."""
    return "".join(str(unicodedata.decimal(digit)) for digit in number if digit.isdecimal())


def _readings(number: regex.Match[str], language: str) -> tuple[Decimal, ...]:
    whole = digits(number["whole"])
    if not AMBIGUOUS.fullmatch(number[0]):
        return (Decimal(f"{whole}.{digits(number['fraction'] or '')}"),)
    thousands, fraction = Decimal(whole), Decimal(whole).scaleb(-3)
    if number["sign"] == locales.decimal_sign(language):
        return fraction, thousands
    return (thousands, fraction) if fraction % 1 else (thousands,)


def _scaled(text: str, number: regex.Match[str], language: str) -> Figure:
    readings = _readings(number, language)
    start, end = number.span()
    for scale in locales.scales(language):
        if word := scale.pattern.match(text, end):
            values = tuple(each.scaleb(scale.exponent) for each in readings)
            is_money = _CURRENCY.match(text, max(start - 1, 0)) and word[0][0].isalpha()
            if scale.certain or is_money:
                return Figure(start, word.end(), text[start : word.end()], values, scale.exponent)
            return Figure(start, end, number[0], readings + values, scale.exponent)
    return Figure(start, end, number[0], readings)


def _in_myriads(text: str, number: regex.Match[str], language: str) -> Figure | None:
    if not (first := _MYRIAD.match(text, number.end())):
        return None
    total = section = Decimal(0)
    part: regex.Match[str] | None = number
    end, exponent, ceiling = number.end(), 0, None
    while part:
        value = _readings(part, language)[0]
        signs = _MYRIAD.match(text, part.end())
        if ceiling and value.scaleb(_MYRIADS[signs[1][0]] if signs else 0) >= ceiling:
            break
        for sign in signs[1] if signs else "":
            if (exponent := _MYRIADS[sign]) >= _MYRIADS["万"]:
                value, section = value + section, Decimal(0)
            value = value.scaleb(exponent)
        if exponent >= _MYRIADS["万"]:
            total += value
        else:
            section += value
        if not signs:
            end = part.end()
            break
        end, ceiling, exponent = signs.end(), 10**exponent, 0
        # Korean has a space after each myriad.
        part = _DIGITS.match(text, end + (language == "ko" and text[end : end + 1] == " "))
    bare = _readings(number, language) if first[1] in _UNCERTAIN_MYRIADS and end == first.end() else ()
    scale = sum(_MYRIADS[sign] for sign in first[1])
    return Figure(number.start(), end, text[number.start() : end], (total + section, *bare), scale)
