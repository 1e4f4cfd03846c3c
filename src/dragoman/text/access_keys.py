"""A label's access key: the letter after the sign in `&File` or `_File`. A doubled sign stands for itself.

A key is given as its sign and its letter, such as `&F`.
"""

import regex

# The ampersand of `&File` and `E&xit`, but not that of `R&D` or of an entity. GTK's are `_File` and
# `E_xit`. Further into a word, an underscore is more likely part of an identifier.
KEY_SIGN = regex.compile(
    r"(?<!&)(?:(?<!\p{Lu})&(?=\p{L})|&(?=\p{Ll}))(?!\w++[;=])|(?<!\S)_(?=\p{L}[^_]*+$)"
    r"|_(?<=^(?:[^_]{0,200}\s)?\p{Lu}\p{Ll}{0,2}_)(?=\p{Ll}++\b[^_]*+$)"
)

_NOT_PROSE = r"(?:\{[^{}]*+\}|<[^<>]*+>|%\(\w++\)\w|[%$][\w#]++|&#?\w++;|\w++://\S++)(*SKIP)(*FAIL)"
# Scripts that are not typed letter by letter show the key after the label.
_APPENDED = r" ?[(（](?P<sign>{signs})(?P<letter>\w)[)）]"
# With a memory's entry to bear it out, `E_xit` is no identifier.
_IN_ORIGINAL = regex.compile(
    rf"{_NOT_PROSE}|{_APPENDED.format(signs='[&_]')}"
    r"|(?P<sign>(?<!&)(?:(?<!\p{Lu})&|&(?=\p{Ll}))(?!\w++[;=])|(?<!\w|[./\\-])_(?![^\W_]*+_)"
    r"|(?<=(?<!\w)\p{Lu}\p{Ll}{0,30})_(?=\p{Ll}++\b))(?=(?P<letter>\p{L}))"
)
_IN_TRANSLATION = {
    sign: regex.compile(
        rf"{_NOT_PROSE}|{_APPENDED.format(signs=sign)}"
        rf"|(?<!{sign})(?P<sign>{sign})(?!\w++[;=])(?=(?P<letter>[^\W_]))"
    )
    for sign in "&_"
}


def split(text: str, sign: str | None = None) -> tuple[str, str]:
    """A label as it reads, and its key if it has just one. The `sign` is known if it is a translation."""
    if not (found := _only_key(text, sign)):
        return text, ""
    bare = text[: found.start()] + text[found.end() :]
    return bare.replace(2 * found["sign"], found["sign"]), found["sign"] + found["letter"]


def with_key(text: str, key: str, *, at_word: bool = False) -> str:
    """A text with the key on the same letter, or else on the first. `at_word` prefers a word's first."""
    sign, letter = key[0], key[1]
    text = _doubled(text, sign)
    own = [rf"(?<!\S){letter}", letter] if at_word else [letter]
    for wanted in (*own, r"[\p{Latin}\p{Cyrillic}\p{Greek}]"):
        if found := regex.search(rf"(?i){_NOT_PROSE}|&\w+(*SKIP)(*FAIL)|{wanted}", text):
            return f"{text[: found.start()]}{sign}{text[found.start() :]}"
    stem = text.rstrip(".…:： ")
    return f"{stem}({sign}{letter.upper()}){text[len(stem) :]}"


def carried(translation: str, original_key: str, wanted_key: str) -> str:
    """A person's translation of a label, for one with another key or none. Their own letter stays."""
    if not (key := original_key or wanted_key):
        return translation
    if not wanted_key:
        return split(translation, key[0])[0]
    old, new = key[0], wanted_key[0]
    if not (found := _only_key(translation, old)):
        return translation if original_key == wanted_key else with_key(translation, wanted_key)
    sides = translation[: found.start("sign")], translation[found.end("sign") :]
    return new.join(sides if old == new else (_doubled(side.replace(2 * old, old), new) for side in sides))


def _only_key(text: str, sign: str | None) -> regex.Match[str] | None:
    if "&" not in text and "_" not in text:
        return None
    found = (_IN_TRANSLATION[sign] if sign else _IN_ORIGINAL).finditer(text)
    first = next(found, None)
    return None if next(found, None) else first


def _doubled(text: str, sign: str) -> str:
    return regex.sub(rf"{_NOT_PROSE}|{sign}", 2 * sign, text)
