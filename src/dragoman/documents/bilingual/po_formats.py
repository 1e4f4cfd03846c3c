"""The directives of a message that is flagged `c-format` or the like, which `msgfmt --check` compares."""

import re
from collections import Counter
from collections.abc import Collection

from dragoman.documents.bilingual.targets import translation_of
from dragoman.documents.document import Document, Walk

_PRINTF = re.compile(
    r"%%|%(?:\d+\$|\([^()%]*\))?[-+#0' I]{0,8}(?:\d+|\*(?:\d+\$)?)?(?:\.(?:\d*|\*(?:\d+\$)?))?"
    r"(?:<PRI\w+>|(?:hh?|ll?|[LZjqtz])?[A-Za-z@])|%"
)
_BRACES = re.compile(r"\{\{|\}\}|\{(?:[^{}]|\{[^{}]*\})*\}|[{}]")
_SYNTAX = {
    _PRINTF: re.compile(
        r"(?:possible-)?(?:awk|boost|c|elisp|gcc-internal|go|java-printf|javascript|lua|objc|perl|php|python"
        r"|ruby|tcl)-format"
    ),
    _BRACES: re.compile(r"(?:possible-)?(?:c\+\+|csharp|python-brace|rust)-format"),
}
_LITERAL = ("%%", "{{", "}}")
_NAMED = re.compile(r"%\(|%\d+\$|\{\w")
# Directives that only C has, and which would not be taken for one placeholder.
_RARE = re.compile(r"%(?![( ]).*(?:<|[IZjqt][diouxX]|\*\d)")
_BROKEN = "some messages were left untranslated, since their translations broke their format directives"


def translated(document: Document, text: str, name: str | None, flags: Collection[str]) -> Walk[str | None]:
    """A translation with the text's directives, or None."""
    patterns = _patterns(flags)
    rare: dict[str, str] = {}

    def hidden(found: re.Match[str]) -> str:
        if _PRINTF not in patterns or not _RARE.match(found[0]):
            return found[0]
        rare[stand_in := f"%[{len(rare) + 1}]s"] = found[0]
        return stand_in

    source = _PRINTF.sub(hidden, text)
    translation = yield from translation_of(document, source, name, java="java-format" in flags)
    if translation is None:
        return None
    translation = re.sub(r"%\[\d+\]s", lambda found: rare.get(found[0], found[0]), translation)
    for pattern in patterns:
        translation = _escaped(translation, pattern, set(pattern.findall(text)))
    if all(_arguments(translation, pattern) == _arguments(text, pattern) for pattern in patterns):
        return translation
    document.warn("message_kept", _BROKEN)
    return None


def may_stand_for(singular: str, plural: str, flags: Collection[str], *, shared: bool) -> bool:
    """Whether the singular passes for a form of the plural. It may lack the number unless `shared`."""
    for pattern in _patterns(flags) or [_PRINTF, _BRACES]:
        (own, own_named), (wanted, named) = _arguments(singular, pattern), _arguments(plural, pattern)
        if (own, own_named.keys()) == (wanted, named.keys()):
            continue
        if shared:
            return False
        # Python fails on a tuple that is too long, and C on a gap in the numbers.
        fits = own == (wanted if "python-format" in flags else wanted[: len(own)])
        numbered = sorted(each for each in named if "$" in each)
        whole = {each for each in own_named if "$" in each} <= set(numbered[: len(own_named)])
        if _patterns(flags) and not (fits and whole and own_named.keys() <= named.keys()):
            return False
    return True


def _patterns(flags: Collection[str]) -> list[re.Pattern[str]]:
    return [pattern for pattern, flag in _SYNTAX.items() if any(map(flag.fullmatch, flags))]


def _arguments(text: str, pattern: re.Pattern[str]) -> tuple[list[str], Counter[str]]:
    """A text's directives: those that are filled in turn, and those that name their value."""
    found = [each for each in pattern.findall(text) if each not in _LITERAL]
    return [each for each in found if not _NAMED.match(each)], Counter(filter(_NAMED.match, found))


def _escaped(text: str, pattern: re.Pattern[str], known: Collection[str]) -> str:
    """Double each sign that the translator added, so that it stands for itself."""

    def escaped(found: re.Match[str]) -> str:
        if found[0] in known or found[0] in _LITERAL:
            return found[0]
        return re.sub("%" if pattern is _PRINTF else "[{}]", r"\g<0>\g<0>", found[0])

    return pattern.sub(escaped, text)
