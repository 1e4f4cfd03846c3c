"""Which of the encodings from before Unicode some bytes are in."""

import regex

# Given every codec that Python has, charset-normalizer often picks one that nobody has saved a file in.
_CODE_PAGES = [
    *["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"],
    *["koi8_r", "cp866", "cp932", "euc_jp", "iso2022_jp", "gb18030", "big5", "cp949"],
]

# A word with a letter beyond ASCII, or with a symbol inside it that may be another code page's letter.
_ACCENTED_WORD = regex.compile(
    r"""
    (?<![\p{L}¹³]) (?![a-zA-Z]++(?![^\x00-\x7f]))
    [\p{L}¹³]+ (?:[^\x00-\x7f\p{L}\s’‘´–—…·\xad]+ \p{L}+)*
    """,
    regex.VERBOSE,
)
# How each language uses its accents. Text read in the wrong code page mixes or misplaces them: in
# Windows-1252, Czech `město` becomes `mìsto` and Polish `łąka` becomes `³¹ka`.
_WESTERN = regex.compile(
    r"""
      (?!.*ç[b-df-hj-np-tv-z]) (?:                   # a cedilla softens c only before a vowel
      [a-zàâçéèêëîïôùûü]+ | [a-zéè]*œ[uiïd][a-zéè]*  # French, Dutch
    | [a-záéíóúüñ]+ | [a-zàçéèíïóòúü]+ | [a-z]*ì     # Spanish, Catalan, Italian
    | (?:[a-záàâãçéêíóôú]|õe)+                       # Portuguese
    | [a-zäöüßé]+ | [a-zåäöé]+ | [a-zæøåé]+          # German, Swedish and Finnish, Danish and Norwegian
    | [šž][a-z]+                                     # names such as Škoda
    | [a-z]*[ºª²³¹] | µ[a-z]*                        # ordinals and units
    )
    """,
    regex.VERBOSE,
)
# The accented letters of each language that a code page was made for.
_CENTRAL = ["ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíĺľňóôŕšťúýž", "áéíóöőúüű", "čćđšž", "ăâîşţ"]
_ALPHABETS = {
    "Windows-1252": ["áæðéíóöúýþ"],  # Icelandic, apart because Turkish and Czech words can pass for it.
    "Windows-1250": _CENTRAL,
    "ISO-8859-2": _CENTRAL,
    "Windows-1254": ["âçğıöşü\u0307"],
    "Windows-1257": ["ąčęėįšųūž", "āčēģīķļņšūž", "äõöüšž"],
}
# Code pages for the Latin alphabet differ in too few bytes for statistics. The likeliest comes first.
_SPELLINGS = [
    ("Windows-1252", _WESTERN),
    *((page, regex.compile(f"[a-z{letters}]+")) for page in _ALPHABETS for letters in _ALPHABETS[page]),
    ("Macintosh", _WESTERN),
    ("IBM850", _WESTERN),
]
# Another script, read as Latin, is nothing but accented letters in any mixture of cases.
_JUMBLE = regex.compile(r"[^\x00-\x7f]{5}|^[^\x00-\x7f]{3,}$|\p{Ll}(?![A-Z])\p{Lu}")
_ODD_SYMBOL = regex.compile(r"[\x80-\x9f¤¦¨¯¸ˆˇ˘-˝\u2200-\u25ff\p{Private_Use}]|[¡-©®-±¶¼-¿×]{3}")
# Any text may have the odd foreign name.
_MOST_MISSPELT = 0.1


def by_spelling(sample: bytes, bytes_used: bytes) -> str | None:
    """From lines beyond ASCII. In a long file the first of them are enough."""
    candidates = [
        (encoding, _misspelt_share(sample[:20_000].decode(encoding, "replace"), spelling))
        for encoding, spelling in _SPELLINGS
        if "\ufffd" not in bytes_used.decode(encoding, "replace")
    ]
    encoding, share = min(candidates, key=lambda candidate: candidate[1])
    return encoding if share <= _MOST_MISSPELT else None


def by_statistics(sample: bytes) -> str | None:
    import charset_normalizer  # Late, because few files get this far.

    guess = charset_normalizer.from_bytes(sample, cp_isolation=_CODE_PAGES).best()
    return guess.encoding if guess else None


def is_western(text: str) -> bool:
    return _misspelt_share(text, _WESTERN) == 0


def _misspelt_share(text: str, spelling: regex.Pattern[str]) -> float:
    words = [word for word in _ACCENTED_WORD.findall(text) if not word.isascii()]
    misspelt = sum(bool(_JUMBLE.search(word)) or not spelling.fullmatch(word.lower()) for word in words)
    # Symbols count too, or a code page that reads every letter as one would have nothing to misspell.
    odd_symbols = len(_ODD_SYMBOL.findall(text))
    return (misspelt + odd_symbols) / max(1, len(words) + odd_symbols)
