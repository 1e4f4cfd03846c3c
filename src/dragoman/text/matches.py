"""A translation memory's near matches, as they go with a text to its translator."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import regex

from dragoman.text.scripts import UNSPACED, folded

WORD = regex.compile(rf"[{UNSPACED}]|(?:(?![{UNSPACED}])[\p{{L}}\p{{M}}])+")
_ASCII_WORD = regex.compile(r"[a-z]+")
# Words of negation. Their languages need not be told apart, since a false find only costs a match.
_NEGATION = regex.compile(
    r"""(?i)n['’]t\b | \bn['’] | [不没沒無无未非勿別别않없못] | ない | ません | ไม่
    | \b(?:not|no|never|cannot|none|nothing|nobody|neither|nor|without|unable
    | nicht|nichts|nie|niemals|kein\w*|ohne|niet|geen|nooit|zonder|ikke|inte|ekki|ingen|aldrig|ei|älä
    | ne|pas|jamais|aucune?|sans|non|mai|nessun\w*|senza|nunca|ningun\w*|ningún|sin|não|nenhum\w*|sem|nu|fără
    | nelze|není|nem|bez|не|нет|нельзя|ні|немає|без|δεν|μην|değil|yok|tidak|bukan|jangan|không|chưa
    | لا|لم|لن|ليس|לא|אין|नहीं|मत)\b""",
    regex.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class NearMatch:
    """An entry whose source is like the text. `similarity` is from 0 to 100, which only the same text has.

    The `stale` words of its target, without case, translate words that the text does not have. Of the
    `unproven` ones, the memory does not show what they translate.
    """

    source: str
    target: str
    similarity: int
    stale: tuple[str, ...] = ()
    unproven: tuple[str, ...] = ()


def words(text: str) -> list[str]:
    """Its runs of letters, without case. In a script with no spaces, each character is one."""
    return _ASCII_WORD.findall(text.lower()) if text.isascii() else WORD.findall(folded(text))


def negations(text: str) -> int:
    """A match with another number of these may say the opposite, in nearly the same words."""
    return len(_NEGATION.findall(text))


def repeated(text: str, translation: str, matches: Sequence[NearMatch]) -> NearMatch | None:
    """The match whose words a translation has, though the text has other words than its source.

    That is how "Disable" comes out as the translation of "Enable", or a "not" is lost or gained. Where the
    memory knows little of the match's words, fewer new words than the text has exchanged are enough.
    """
    asked, written = set(words(text)), set(words(translation))
    for match in matches:
        source, target = set(words(match.source)), set(words(match.target))
        if asked == source:
            return None
        exchanged = min(sum(len(word) > 3 for word in each) for each in (asked - source, source - asked))
        is_unproven = 2 * len(match.unproven) > len(target)
        lacks_words = (is_unproven and len(written - target) < exchanged) or (
            asked - source and written <= target
        )
        if lacks_words or (source - asked and written >= target):
            return match
    return None


def place_of_difference(text: str, match: NearMatch) -> float:
    """How far through the match's source its first other word is, from 0 to 1."""
    asked, source = words(text), words(match.source)
    same = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(asked, source, strict=False))))
    return (same + 0.5) / (len(source) + 0.5)
