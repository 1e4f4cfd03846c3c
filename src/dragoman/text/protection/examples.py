"""A person's translation as a model would be asked for it, and as the model should answer."""

import unicodedata

import regex

from dragoman.text import invisible, sentences, spans
from dragoman.text.protection import masks, spelling
from dragoman.text.protection.protect import LONGEST


def as_seen(
    text: str, translation: str, reads: spelling.Reads, pair: tuple[str, str]
) -> list[tuple[str, str]]:
    """Each sentence with its masks, and its translation with the same. One that has no such form is left out.

    Sentences stay together if the translator has joined or split them.
    """
    asked = sentences.split(text, pair[0]).sentences
    answered = sentences.split(translation, pair[1]).sentences
    if len(asked) != len(answered):
        asked, answered = [text], [translation]
    seen = (_masked(*each, reads, pair) for each in zip(asked, answered, strict=True))
    return [each for each in seen if each]


def _masked(
    text: str, translation: str, reads: spelling.Reads, pair: tuple[str, str]
) -> tuple[str, str] | None:
    if not spans.has_prose(text):
        return None
    masked = masks.mask(spelling.as_read(text), reads, source=pair[0], target=pair[1])
    # Capitals are shown in small letters, and which of the translation's would stay cannot be known.
    if masked.all_capitals or masked.unread or len(masked.text) > LONGEST:
        return None
    answer = unicodedata.normalize("NFC", invisible.removed(spelling.as_read(translation)))
    if masked.kept:
        answer = _with_masks(answer, masked)
    return (masked.text, answer) if masked.restore(answer) else None


def _with_masks(translation: str, masked: masks.Masked) -> str:
    """Equal pieces take their masks in order. As in a source, a space keeps a mask apart from a letter."""
    waiting = list(zip(masked.kept, masked.masks, strict=True))

    def mask(found: regex.Match[str]) -> str:
        own = next((each for each in waiting if each[0] == found[0]), None)
        if own is None:
            return found[0]
        waiting.remove(own)
        before, after = translation[: found.start()][-1:], translation[found.end() :][:1]
        return f"{' ' * before.isalpha()}{own[1]}{' ' * after.isalpha()}"

    return regex.sub(r"\L<kept>", mask, translation, kept=masked.kept)
