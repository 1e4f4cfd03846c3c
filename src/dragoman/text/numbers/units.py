"""English measures in metric units. Translators convert them: 85 mph becomes 136 km/h."""

from collections.abc import Iterable, Iterator
from decimal import Decimal

import regex

# Each unit's size in the metric units that it is commonly given in.
_SIZES = {
    r"miles?|mph": [1.609],
    r"yards?": [0.9144],
    r"feet|foot|ft": [0.3048, 30.48],
    r"inch|inches": [2.54, 25.4],
    r"pounds?|lbs?": [0.4536],
    r"ounces?|oz": [28.35],
    r"gallons?": [3.785, 4.546],
    r"acres?": [0.4047],
    r"square miles?": [2.59],
    r"square f(?:ee|oo)t": [0.0929],
}
_UNITS = {regex.compile(rf"(?i)(?<!\p{{L}})(?:{name})\b"): sizes for name, sizes in _SIZES.items()}
_FAHRENHEIT = regex.compile(r"(?i)\bdegrees?\b|\bfahrenheit\b|°\s?F\b|℉")
# A converted measure is rounded, to a whole number or by this share.
_ROUNDING = 0.08


def is_converted(value: Decimal, others: Iterable[Decimal], text: str) -> bool:
    """Whether one of the `others` is the same measure, in or from a unit that the text names."""
    return any(
        abs(exact - metric) <= max(_ROUNDING * exact, min(0.9, exact / 4))
        for other in others
        for english, metric in ((float(value), float(other)), (float(other), float(value)))
        for exact in _in_metric(english, text)
    )


def rounded_conversions(value: Decimal, text: str) -> set[Decimal]:
    """The whole numbers that a measure may become, in a unit that the text names or from one."""
    sizes = [size for unit, each in _UNITS.items() if unit.search(text) for size in each]
    exact = [each for size in sizes for each in (float(value) * size, float(value) / size)]
    return {Decimal(round(each)) for each in exact if 0.75 < each < 100}


def _in_metric(value: float, text: str) -> Iterator[float]:
    for unit, sizes in _UNITS.items():
        if unit.search(text):
            yield from (value * size for size in sizes)
    if _FAHRENHEIT.search(text):
        yield abs(value - 32) / 1.8
        yield value / 1.8  # A difference of temperatures.
