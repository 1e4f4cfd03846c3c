"""Characters that no reader sees. To a model, they cut a word into pieces that it has never met."""

import regex

# Marks of direction. They were set for the original's script, and may turn a translation around.
DIRECTIONAL = r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"

# Soft hyphens and other hints on where to break a line. Joiners are part of the spelling in Persian, Indian
# scripts and emoji, but in European scripts they only steer ligatures.
_HINTS = regex.compile(
    r"[\xad\u034f\u200b\u2060-\u2064\ufeff]+|(?<=[\p{Latin}\p{Greek}\p{Cyrillic} ])[\u200c\u200d]+"
)
_DIRECTIONAL = regex.compile(rf"[{DIRECTIONAL}]+")


def without_hints(text: str) -> str:
    return text if text.isascii() else _HINTS.sub("", text)


def without_direction(text: str) -> str:
    return text if text.isascii() else _DIRECTIONAL.sub("", text)


def removed(text: str) -> str:
    """A text as it reads."""
    return without_direction(without_hints(text))
