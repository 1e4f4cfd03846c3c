"""A text's words, and the stems by which each is found. Two words match if they have a stem in common.

In a script with no spaces each character counts as a word, so that any run of them is found as a phrase and
no dictionary is needed. Cutting a text into words is the same in every language, since a query's is unknown.
"""

import threading
import unicodedata
from functools import cache, lru_cache
from typing import Any

import regex
import Stemmer

from dragoman.text import chinese
from dragoman.text.scripts import ADJOINING, UNSPACED, lower
from dragoman.text.search import clitics

# No word is longer. The rest of such a run of letters or digits counts as further words.
_LONGEST = 64
_WORD = regex.compile(
    rf"""(?V1x)
    (?: ['’][sS]\b | \b(?i:[cdjlmnst]|qu|un|[dn]ell|d?all|sull)['’](?=\p{{L}}) ) (*SKIP)(*FAIL)  # 's and l'
    | [\p{{L}}--[{ADJOINING}]] [[\p{{L}}\p{{M}}\u00ad\u200d]--[{ADJOINING}]]{{0,{_LONGEST}}}
    | \d{{1,{_LONGEST}}} (?: [.,٫٬]\d{{1,{_LONGEST}}} | [\u00a0\u202f]\d{{3}}(?!\d) ){{0,8}}
    | [[{ADJOINING}]&&[\p{{L}}\p{{Nl}}]] [\p{{M}}ﾞﾟ]{{0,4}}
    # What parts two such characters counts as a word too, so that no match runs across it.
    | (?<=[{UNSPACED}]) \p{{P}}{{1,4}} (?=[{UNSPACED}])
    | (?<=\p{{Hangul}}) [\s\p{{P}}]{{1,4}} (?=\p{{Hangul}})
    """
)
_HANGUL = regex.compile(r"\p{Hangul}")
_THOUSANDS = regex.compile(r"(?<!^0)\D(?=\d{3}(?!\d))")
_INVISIBLE = regex.compile(r"[\u00ad\u200d\u0640\p{Variation_Selector}]")
# In other scripts a mark is a vowel or a tone, without which the word is another.
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Cyrillic}\p{Arabic}\p{Hebrew}])\p{M}+")
_PLAIN_LETTERS = str.maketrans(
    {"æ": "ae", "œ": "oe", **dict(zip("ıøłđðħٱىیةک", "iolddhاييهك", strict=True))},
)
# Snowball often gives a word and its plural, or a German name and its genitive, different stems: mujer and
# mujeres, étranger and étrangers, Europa and Europas. So a word also matches with and without these endings.
_ENDINGS = {"es": ("s", "es"), "fr": ("s",), "de": ("s",)}
_SHORTEST_BASE = 4
_stemming = threading.Lock()


def words(text: str) -> list[str]:
    if not text.isascii() and _HANGUL.search(text):
        return _WORD.findall(text)
    # Anywhere else a space ends a word, and most words need no pattern, which is ten times slower.
    found = []
    for run in text.split(" "):
        if run.isascii() and run.isalpha() and len(run) <= _LONGEST:
            found.append(run)
        else:
            found += _WORD.findall(run)
    return found


def places(text: str) -> list[tuple[int, int]]:
    """Where each of its `words` starts and ends."""
    return [found.span() for found in _WORD.finditer(text)]


@lru_cache(maxsize=1 << 16)
def stems(word: str, language: str, in_query: bool = False) -> frozenset[str]:
    """`language` has no region or variant. In one that has no stemmer, only case and accents are ignored."""
    if word[0].isdecimal():
        return frozenset([_number(word)])
    if word[0].isspace() or unicodedata.category(word[0]).startswith("P"):
        return frozenset(" ")
    if not word.isascii():
        word = _INVISIBLE.sub("", unicodedata.normalize("NFKC", word)) or word
    word = lower(word, language)
    plain = _plain(word)
    if language == "ar":
        return frozenset(clitics.arabic_stems(plain, in_query=in_query))
    if language == "he":
        return frozenset(clitics.hebrew_stems(plain, in_query=in_query))
    if language == "zh":
        return frozenset([chinese.converted(plain, chinese.SIMPLIFIED)])
    if stemmer := _stemmer(language):
        # A stemmer needs the accents, but a query may lack them.
        with _stemming:
            found = stemmer.stemWords([word] if word == plain else [word, plain])
        return frozenset(_plain(stem) or plain for stem in found)
    return frozenset([plain])


def other_forms(word: str, language: str) -> list[str]:
    """A query's word with an ending that its stemmer may mistake, or without the one that it has."""
    plain, endings = _plain(word.lower()), _ENDINGS.get(language, ())
    if not plain.isalpha():
        return []
    if bases := [plain.removesuffix(ending) for ending in endings if plain.endswith(ending)]:
        return [base for base in bases if len(base) >= _SHORTEST_BASE]
    return [plain + ending for ending in endings if len(plain) >= _SHORTEST_BASE]


@lru_cache(maxsize=1 << 16)
def match_keys(word: str, language: str, in_query: bool = False) -> frozenset[str]:
    """A text's word matches a query's if they share one of these.

    Its other forms match only as they are spelt, since commissions has the same stem as comme.
    """
    if language not in _ENDINGS:
        return stems(word, language, in_query)
    spellings = other_forms(word, language) if in_query else [_plain(word.lower())]
    return stems(word, language, in_query) | {f"={each}" for each in spellings}


def _plain(word: str) -> str:
    if word.isascii():
        return word
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", word.casefold()))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def _number(word: str) -> str:
    """The same for 1,500.5 and 1.500,5 and ١٥٠٠٫٥."""
    return _THOUSANDS.sub("", "".join(str(unicodedata.decimal(sign, ".")) for sign in word))


@cache
def _stemmer(language: str) -> Any:
    try:
        return Stemmer.Stemmer(language, 0)
    except KeyError:
        return None
