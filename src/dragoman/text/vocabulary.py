"""A vocabulary: the names and rare words that a speaker may say."""

from collections.abc import Iterable

import regex

from dragoman.errors import InputError, TooLarge

MOST_ENTRIES, LONGEST_ENTRY = 1000, 100

# In characters, and in words.
_LONGEST_PROMPT, _LONGEST_LISTED = 10_000, 3
_NAME = regex.compile(r"(?<= )\w*\p{Lu}[\w-]*(?: \p{Lu}[\w-]*){0,3}")


def checked(entries: Iterable[str]) -> tuple[str, ...]:
    """Each entry once, without the blank ones."""
    own = tuple(dict.fromkeys(filter(None, (" ".join(each.split()) for each in entries))))
    if len(own) > MOST_ENTRIES:
        raise TooLarge(f"a vocabulary may have at most {MOST_ENTRIES:,} entries, and this has {len(own):,}")
    if any(len(each) > LONGEST_ENTRY or not each.isprintable() for each in own):
        raise InputError(
            f"a vocabulary has a name or a term of up to {LONGEST_ENTRY} characters in each entry"
        )
    return own


def in_prompt(prompt: str) -> tuple[str, ...]:
    """The entries in a list with commas, or the names in some sentences."""
    entries: list[str] = []
    for piece in regex.split(r"[,;:\n]|[.!?](?!\w)", prompt[-_LONGEST_PROMPT:]):
        entries += [piece] if len(piece.split()) <= _LONGEST_LISTED else _NAME.findall(piece.strip())
    return checked(
        each for each in entries[-MOST_ENTRIES:] if len(each) <= LONGEST_ENTRY and each.isprintable()
    )
