"""Arabic and Hebrew, which write "and", "the", "in" and "their" as part of a word.

This is light stemming, which leaves a word's root and pattern alone. Without vowels, a first letter may be a
particle or the word's own, so a word has a stem for each reading. Words come with no vowel marks.
"""

from collections.abc import Iterable

# The fewest letters that cutting may leave. The article is surer than the rest, and may leave one less.
_SHORTEST = 3

_ARABIC_ARTICLES = ("ال", "لل")
_ARABIC_ENDINGS = (
    ("هما", "هم", "هن", "ها", "كم", "نا"),  # Pronouns.
    ("تان", "تين", "ات", "ان", "ون", "ين", "وا", "ته", "ه", "ت", "ا"),  # Number, gender and case.
    ("ي",),  # What makes an adjective of a noun.
)
_HEBREW_ENDINGS = ("ים", "ות", "ה", "ת")


def arabic_stems(word: str, *, in_query: bool) -> set[str]:
    """People seldom type a preposition in a query, so there only one before the article is cut."""
    readings = _also_without({word}, "و" if in_query else "وف")
    for reading in _also_without(readings, "بكل") - readings:
        if not in_query or (reading.startswith("ال") and len(reading) > _SHORTEST + 1):
            readings.add(reading)
    stems = set()
    for stem in readings:
        if stem.startswith(_ARABIC_ARTICLES) and len(stem) > _SHORTEST:
            stem = stem[2:]
        for endings in _ARABIC_ENDINGS:
            stem = _without_ending(stem, endings)
        stems.add(stem)
    return stems


def hebrew_stems(word: str, *, in_query: bool) -> set[str]:
    readings = {word}
    for particles in ("ה",) if in_query else ("ו", "ש", "בכלמ", "ה"):
        readings = _also_without(readings, particles)
    return {_without_ending(reading, _HEBREW_ENDINGS) for reading in readings}


def _also_without(readings: set[str], particles: str) -> set[str]:
    return readings | {word[1:] for word in readings if len(word) > _SHORTEST and word[0] in particles}


def _without_ending(word: str, endings: Iterable[str]) -> str:
    for ending in endings:
        if word.endswith(ending) and len(word) - len(ending) >= _SHORTEST:
            return word.removesuffix(ending)
    return word
