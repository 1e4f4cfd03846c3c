"""Putting right the separators of numbers that a model has copied, or converted when it should not."""

from decimal import Decimal

import regex

from dragoman.languages import base
from dragoman.text.numbers import figures, locales

# In some of their countries 1,250 is over a thousand, and in others a little more than one.
_DIVIDED = {"ar", "es"}
# A number that names something, as in Python 3.11, section 2.100 and 10.0.0.1, is spelt alike everywhere.
_LABEL = regex.compile(
    r"(?<=(?i:\b(?:v|vers\w*|release|build|sec\w*|cha?pt?\w*|fig\w*|table|clause|rule|art\w*"
    r"|paragraph)|§)\.?\s?"
    r"|\S\s(?!\p{Lu}{3}\s)\p{L}*\p{Lu}\p{L}*\s(?!\d+\.\d{3}\b))\d+(?:\.\d+)+(?!\s?%|,\d)"
    r"|(?<![\d.,])(?!\d{1,3}(?:\.\d{3})+\b(?!\.\d))\d+(?:\.\d+){2,}"
)
# Several under one name, as in sections 2.1 and 2.3, or 14 CFR 91.213(d), 121.628. An "and" ends the list.
_LISTED = r"(?P<label>\d++(?:\.\d++)*+)(?!\s?%|,\d)(?:\(\w+\))*+"
_LISTED_LABELS = regex.compile(
    r"(?:(?i:\b(?:versions|sections|chapters|tables|clauses|rules|articles|paragraphs))"
    r"|§§|\bC\.?F\.?R\b\.?)\s?"
    rf"{_LISTED}(?:,\s{_LISTED})*+(?:(?:,?\s(?:and|or|to)\s|[–-]){_LISTED})?"
)
_WHOLE = regex.compile(r"(?<!\d)\d++(?:[.,]\d++)++")
_LOOSE = regex.compile(r"(?<!\d)\d++(?:[.,] ?\d++)++")
_SPACED = regex.compile(r"(?<!\d)\d++(?:[.,] \d++)++")
_SEPARATED = regex.compile(r"\d[.,]\s?\d")


def corrected(translation: str, original: str, languages: tuple[str, str]) -> str:
    """A translation in which 1,250 is still worth what it was, and version 2.1 is still 2.1."""
    if not _SEPARATED.search(translation):
        return translation
    source, target = languages
    translation = _closed_up(translation, original)
    meant: set[Decimal] = set()
    for figure in figures.find(original, source):
        is_fraction = figure.value < 1000
        meant.update(figure.values if base(source) in _DIVIDED and is_fraction else figure.values[:1])
    for figure in reversed(list(figures.find(translation, target))):
        number = figures.AMBIGUOUS.match(figure.text)
        if not number or regex.match(r"[\d.,]", figure.text[number.end() :]):
            continue
        if figure.value not in meant and meant.intersection(figure.values[1:2]):
            place = figure.start + number.end() - 4
            translation = (
                translation[:place] + _other_sign(translation[place], target) + translation[place + 1 :]
            )
    for label in _labels(original):
        if label not in translation:
            spelling = r"[.,]\s?".join(label.split("."))
            translation = regex.sub(rf"(?<![\d.,]){spelling}(?![.,]?\d)", label, translation, count=1)
    return translation


def _labels(text: str) -> list[str]:
    listed = [label for found in _LISTED_LABELS.finditer(text) for label in found.captures("label")]
    return [*_LABEL.findall(text), *listed]


def _closed_up(translation: str, original: str) -> str:
    """Without the space that a model may put after a separator, which makes two numbers of 15.75."""
    if not _SPACED.search(translation):
        return translation
    whole, spaced = (
        {tuple(regex.findall(r"\d+", each)) for each in pattern.findall(original)}
        for pattern in (_WHOLE, _SPACED)
    )

    def closed(number: regex.Match[str]) -> str:
        is_one = tuple(regex.findall(r"\d+", number[0])) in whole - spaced
        return number[0].replace(" ", "") if is_one else number[0]

    return _LOOSE.sub(closed, translation)


def _other_sign(sign: str, language: str) -> str:
    if sign != locales.decimal_sign(language):
        return locales.decimal_sign(language)
    return "\u202f" if base(language) in _DIVIDED else locales.group_sign(language)
