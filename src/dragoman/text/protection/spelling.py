"""Letters that a model needs but cannot write.

A small model may have no Ä, Ö, À or œ, so "Öffnen" comes out as an unknown token and "ffnen". The rest of
the word nearly always says which letter it was, which is better than making the model choose another word.
"""

from collections.abc import Callable

import regex

UNKNOWN = "\ufffd"

# For each language, the places in which an unknown token (written _) is a certain letter. The first fit wins.
_PLACES = {
    "de": {
        "Ö": r"(?<!\p{L})_(?=ff|l(?!t)|ko|ster|stl|stro|rt|d[eil]|se|fen|hr|[A-Z])",
        "Ä": r"(?<!\p{L})_(?=[a-zß]{2})",
    },
    "fr": {
        "À": r"(?<!\S)_(?= \w)",
        "Ê": r"(?<!\p{L})_(?=t[re])",
        "Ç": r"(?<!\p{L})_(?=a\b)",
        "œ": r"_(?=u[rvfdx]|u\b|il|cum)",
        "ë": r"(?<=[ao])_(?=l\b)",
        "ï": r"(?<=[aouz])_(?=[a-z])",
    },
    "ro": {"Ș": r"(?<!\p{L})_(?=i\b|t|e[fd]|co|a[pns]|om)", "Ț": r"(?<!\p{L})_(?=ar|ăr|in)"},
}
_RULES = {
    language: {letter: regex.compile(place.replace("_", UNKNOWN)) for letter, place in places.items()}
    for language, places in _PLACES.items()
}


def repair(text: str, language: str, writes: Callable[[str], bool]) -> str:
    """Fill in the unknown tokens that can be. For a model that has the letter, they are something else."""
    if UNKNOWN in text:
        for letter, place in _RULES.get(language, {}).items():
            if not writes(letter):
                text = place.sub(letter, text)
    return text
