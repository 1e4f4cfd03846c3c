"""The ways from one language to another, given the pairs that have a translator."""

from collections.abc import Callable

from dragoman import languages

PIVOT = "en"

LanguagePair = tuple[str, str]


def routes(source: str, target: str, is_served: Callable[[str, str], bool]) -> list[list[LanguagePair]]:
    """Best first: no translation at all, one pair, or two through English. Empty if there is no way."""
    if source == target:
        return [[]]
    if differ_in_script(source, target):
        return [[(source, target)]]
    found = []
    if is_served(source, target):
        found.append([(source, target)])
    if are_interchangeable(source, target):
        found.append([])
    elif PIVOT not in (source, target) and is_served(source, PIVOT) and is_served(PIVOT, target):
        found.append([(source, PIVOT), (PIVOT, target)])
    return found


def differ_in_script(source: str, target: str) -> bool:
    """Whether one is Simplified Chinese and the other Traditional. Conversion always serves that pair."""
    return source != target and languages.base(source) == languages.base(target) == "zh"


def are_interchangeable(source: str, target: str) -> bool:
    """Whether readers of one can do with the other, as with the two kinds of Portuguese."""
    return source == target or languages.base(source) == languages.base(target) == "pt"
