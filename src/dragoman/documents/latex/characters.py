"""Characters as TeX spells them, and back."""

import re
import unicodedata

from dragoman.documents.filling import breakable

_ACCENTS = dict(
    zip(
        "`'^~=u.\"rHvdckb",
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327\u0328\u0331",
        strict=True,
    )
)
_NAMED = {
    "ss": "ß",
    "ae": "æ",
    "AE": "Æ",
    "oe": "œ",
    "OE": "Œ",
    "aa": "å",
    "AA": "Å",
    "o": "ø",
    "O": "Ø",
    "l": "ł",
    "L": "Ł",
    "i": "ı",
    "S": "§",
    "pounds": "£",
    "euro": "€",
    "texteuro": "€",
    "dots": "…",
    "ldots": "…",
    "textellipsis": "…",
    "textendash": "–",
    "textemdash": "—",
    "textquotedblleft": "“",
    "textquotedblright": "”",
    "textquoteleft": "‘",
    "textquoteright": "’",
    "glqq": "„",
    "grqq": "“",
    "og": "«",
    "fg": "»",
    "guillemotleft": "«",
    "guillemotright": "»",
    "textless": "<",
    "textgreater": ">",
    "textbar": "|",
    "textbackslash": "\\",
    "slash": "/",
    "textasciitilde": "~",
    "textasciicircum": "^",
    "textunderscore": "_",
    "textdegree": "°",
}
_SHORT = {
    **{f"\\{sign}": sign for sign in "%&$#_{} "},
    "\\\n": " ",
    "\\\r": " ",
    "\\-": "",
    "\\/": "",
    "\\@": "",
    "\\,": "\u202f",
    "~": "\xa0",
    "---": "—",
    "--": "–",
    "``": "“",
    "''": "”",
    "`": "‘",
    ",,": "„",
    "!`": "¡",
    "?`": "¿",
}
# What babel's German makes of a double quote.
_GERMAN = {'"`': "„", "\"'": "“", '"s': "ß", '"=': "-", '"~': "-", '"-': "", '"|': "", '""': ""}
_GERMAN |= {f'"{vowel}': umlaut for vowel, umlaut in zip("aouAOU", "äöüÄÖÜ", strict=True)}
_LETTER = r"(?:\\[ij](?![A-Za-z]) ?|[A-Za-z])"
_SPELT = re.compile(
    rf"""(?P<brace>\{{)?\\(?:
        (?P<accent>[`'^~=."]|[urHvdckb](?![A-Za-z]))[ ]?(?:\{{(?P<letter>{_LETTER})\}}|(?P<bare>{_LETTER}))
      | (?P<name>{"|".join(_NAMED)})(?![A-Za-z@])(?:\{{\}}|(?P<space>[ ]))?)(?(brace)\}})
    | {"|".join(map(re.escape, _SHORT))}""",
    re.VERBOSE,
)
_MATH = {
    "≤": "leq",
    "≥": "geq",
    "≠": "neq",
    "≈": "approx",
    "∞": "infty",
    "α": "alpha",
    "β": "beta",
    "γ": "gamma",
    "δ": "delta",
    "ε": "varepsilon",
    "λ": "lambda",
    "μ": "mu",
    "π": "pi",
    "σ": "sigma",
    "Δ": "Delta",
    "Ω": "Omega",
}
_WRITTEN = {
    "−": "\\ensuremath{-}",
    **{sign: f"\\{sign}" for sign in "%&$#_{}"},
    **{_NAMED[name]: f"\\{name}{{}}" for name in _NAMED if _NAMED[name] in "<>|\\~^"},
    "\xa0": "~",
    "\u202f": "\\,",
    "\u2009": "\\,",
    "\u2011": "\\mbox{-}",
    "\u200b": "",
    "…": "\\dots{}",
    "—": "---",
    "–": "--",
    "“": "``",
    "”": "''",
    "‘": "`",
    "’": "'",
    "„": ",,",
    "‚": ",",
    "`": "`",
}
# Each of these would join the one before it into another character.
_LIGATURE = re.compile(r"(?<=[-–—])(?=[-–—])|(?<=[!?‘“`])(?=[‘“`])|(?<=[’”'])(?=[’”'])|(?<=[,„‚])(?=[,„‚])")
_GREEK_WORD = re.compile("[\u0370-\u03ff]{2}")


def character_at(text: str, place: int, *, is_german: bool) -> tuple[str, int] | None:
    """What is spelt at a place, and where its spelling ends."""
    if is_german and (pair := text[place : place + 2]) in _GERMAN:
        return _GERMAN[pair], place + 2
    if not (found := _SPELT.match(text, place)):
        return None
    if found["accent"]:
        letter = (found["letter"] or found["bare"]).strip("\\ ")
        return unicodedata.normalize("NFC", letter + _ACCENTS[found["accent"]]), found.end()
    if found["name"]:  # TeX drops the space after a name, but only a letter's was meant to go.
        character = _NAMED[found["name"]]
        return character + (found["space"] or "") * (character in "…–—”»"), found.end()
    if found[0] == "\\," and not text[place - 1 : place].isalnum() and text[place - 1 : place] != ".":
        return "", found.end()  # It only parts two signs.
    return _SHORT[found[0]], found.end()


def with_paired_quotes(text: str, before: str) -> str:
    """The text with no straight double quote, which TeX sets as a closing one and babel redefines."""
    return re.sub(r'(?<=[\s(\[])"', "“", (before or " ") + text)[1:].replace('"', "”")


def escaped(text: str, *, has_guillemets: bool) -> str:
    """Text as source, with `SOFT` where it may be wrapped."""
    text = unicodedata.normalize("NFC", text)
    if not has_guillemets:
        text = re.sub(r"«\s?([^«»]*?)\s?»|»([^«»]*+)«", r"“\1\2”", text)
        text = re.sub(r"\s?[»›]", "”", re.sub(r"[«‹]\s?", "“", text))
    is_greek = _GREEK_WORD.search(text)

    def spelt(character: str) -> str:
        if character in _MATH and not is_greek:
            return f"\\ensuremath{{\\{_MATH[character]}}}"
        return _WRITTEN.get(character, character)

    return breakable("{}".join("".join(map(spelt, part)) for part in _LIGATURE.split(text)))
