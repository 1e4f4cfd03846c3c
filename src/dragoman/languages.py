"""One canonical code for each language, however people and other products spell it.

A canonical code is the lower-case ISO 639-1 code, or the ISO 639-3 code of a language that has none. Regions
and scripts are dropped, except for the two variants that have models of their own: `pt-BR` and `zh-Hant`.

A target keeps its region, as a *locale* such as `de-CH`. That names files, labels results and chooses among a
memory's entries. Models, voices and services know only canonical codes, which `normalize` makes of locales.

Codes are parsed by `langcodes`. Names come from `languages.tsv`, because the libraries that know them take
30 MB or more to say what a few kilobytes say here.
"""

import difflib
import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING

from dragoman.errors import LanguageError

if TYPE_CHECKING:
    import langcodes

_ACCEPTED = "use a code such as de, deu or pt-BR, or a name such as German"
_LONGEST_NAME = 64

# A BCP 47 tag or a POSIX locale, whose encoding and modifier (`.UTF-8`, `@euro`) say nothing of the language.
_TAG = re.compile(r"([a-z]{2,3}(?:[-_][a-z0-9]{1,8})*)(?:\.[\w-]+)?(?:@\w+)?", re.ASCII | re.IGNORECASE)
# ISO 639 also has codes for "uncoded", "several", "undetermined", "no language" and private use.
_NOT_A_LANGUAGE = re.compile(r"mis|mul|und|zxx|q[a-t][a-z]")
_LIBRETRANSLATE_CODES = {"pb": "pt-BR", "zt": "zh-Hant"}
# Where the models' publishers and the Unicode locale data disagree, the models win.
_MODELS_CODES = {"fil": "tl", "nb": "no"}
# The regions that are no country: Latin America, Europe and the world.
_AREAS = ("419", "150", "001")


def normalize(name: str) -> str:
    """The canonical code for a language's code, locale, English name or own name.

    A near miss is only ever suggested: text in the wrong language is worse than an error.
    """
    spelling = name.strip()
    if len(spelling) <= _LONGEST_NAME and (code := _find(spelling)):
        return code
    raise LanguageError(_explain(spelling))


def locale(name: str) -> str:
    """As `normalize`, but with the region if one is given: `de-CH` for `de_ch`."""
    code = normalize(name)
    return _regional(name.strip()) or code


def codes() -> Collection[str]:
    """Those of all the languages that have a name here."""
    return _names().keys()


def normalize_all(names: str | Sequence[str]) -> list[str]:
    return list(dict.fromkeys(map(normalize, locales(names))))


def locales(names: str | Sequence[str]) -> list[str]:
    """The locales of one language or several (a list, or commas), each once, in the order given."""
    listed = names if isinstance(names, str) else ",".join(names)
    codes = [locale(spelling) for spelling in listed.split(",") if spelling.strip()]
    if not codes:
        raise LanguageError(_explain(""))
    return list(dict.fromkeys(codes))


def nearest(wanted: str, among: Collection[str | None]) -> str | None:
    """The same locale if it is among these, or else the first of its language."""
    if wanted in among:
        return wanted
    return next((each for each in among if each and normalize(each) == normalize(wanted)), None)


def includes(wanted: str, held: str | None) -> bool:
    """Whether a locale is the `wanted` one. A language with no region includes all of its regions."""
    return held is not None and wanted in (held, normalize(held))


@cache
def regions(code: str) -> tuple[str, ...]:
    """A language's locales, wherever the Unicode locale data says it is spoken. The usual is first."""
    from babel.core import get_global

    own = [base(code), *(theirs for theirs, ours in _MODELS_CODES.items() if ours == code)]
    countries = [
        country
        for country, spoken in get_global("territory_languages").items()
        if any(each.partition("_")[0] in own for each in spoken)
    ]
    likely = "PT" if code == "pt" else get_global("likely_subtags").get(code.replace("-", "_"), "_")
    tags = [f"{each}-{region}" for region in (likely.split("_")[-1], *countries, *_AREAS) for each in own]
    return tuple(dict.fromkeys(tag for tag in tags if _parse(tag) == code and tag != code))


def pair(name: str) -> tuple[str, str] | None:
    """The two languages in a name such as `en-de` or `pt-BR-en`, if it is one."""
    match = re.fullmatch(r"(?i)(pt[-_]BR|zh[-_]Han[st]|[^-_]+)[-_]([^-_]+|pt[-_]BR|zh[-_]Han[st])", name)
    if match and len(name) <= _LONGEST_NAME and (source := _find(match[1])) and (target := _find(match[2])):
        return source, target
    return None


def base(code: str) -> str:
    """A canonical code without its variant: `pt` for `pt-BR`."""
    return code.partition("-")[0]


def name(code: str) -> str:
    """The English name for a canonical code or a locale, or the code for a language too rare to be listed."""
    if code not in _names() and "-" in code and (language := _find(code)) and language != code:
        return f"{name(language)} ({code.rpartition('-')[2]})"
    return _names().get(code, [code])[0]


@lru_cache(maxsize=1024)
def _find(spelling: str) -> str | None:
    if spelling.lower() in _names():
        return spelling.lower()
    if not spelling.isprintable():
        return None
    return _LIBRETRANSLATE_CODES.get(spelling.lower()) or _by_name().get(_fold(spelling)) or _parse(spelling)


@lru_cache(maxsize=1024)
def _regional(spelling: str) -> str | None:
    """A tag's language and region. Its script stays only if the region suggests another model."""
    is_plain = spelling.isalpha() or _fold(spelling) in _by_name()
    if is_plain or not (tag := _tag(spelling)) or not tag.territory:
        return None
    written = re.split("[-_]", spelling)[0].lower()  # The library would make `no` of `nb`, and `fil` of `tl`.
    language = written if written in (*_MODELS_CODES, *_MODELS_CODES.values()) else tag.language
    short = f"{language}-{tag.territory}"
    return short if _find(short) == _find(spelling) else f"{language}-{tag.script}-{tag.territory}"


def _tag(spelling: str) -> "langcodes.Language | None":
    if not (match := _TAG.fullmatch(spelling)):
        return None
    import langcodes  # Late, so that plain codes and names do not pay for its tables.

    try:
        # Without its extensions, which say nothing of the language: the library keeps every tag that it sees.
        tag = langcodes.Language.get(re.split("(?i)[-_][a-z][-_]", match[1])[0]).prefer_macrolanguage()
    except ValueError:
        return None
    if not tag.language or not tag.is_valid() or _NOT_A_LANGUAGE.fullmatch(tag.language):
        return None
    return tag


def _parse(spelling: str) -> str | None:
    if not (tag := _tag(spelling)) or not tag.language:
        return None
    if tag.language == "zh" and tag.maximize().script == "Hant":
        return "zh-Hant"
    if tag.language == "pt" and tag.territory == "BR":
        return "pt-BR"
    return _MODELS_CODES.get(tag.language, tag.language)


def _explain(spelling: str) -> str:
    if not spelling:
        return f"no language was given; {_ACCEPTED}"
    if spelling.lower() == "auto":
        return f"'auto' is not a language, and only a source can be detected; {_ACCEPTED}"
    shown = repr(spelling)
    if len(shown) > 32:
        shown = f"{shown[:28]}...{shown[0]}"
    if guess := _suggest(spelling[:_LONGEST_NAME]):
        return f"unknown language {shown} (did you mean {name(guess)}, {guess}?); {_ACCEPTED}"
    return f"unknown language {shown}; {_ACCEPTED}"


def _suggest(spelling: str) -> str | None:
    if re.fullmatch("[A-Za-z]{2}", spelling):
        return _language_of_country(spelling.upper())
    close = difflib.get_close_matches(_fold(spelling), _by_name(), n=1, cutoff=0.8)
    return _by_name()[close[0]] if close else None


def _language_of_country(country: str) -> str | None:
    """A country's main language. The commonest slip is to give the country's code: `jp`, `cn`, `dk`."""
    from langcodes.data_dicts import LIKELY_SUBTAGS

    likely = LIKELY_SUBTAGS.get(f"und-{country}")
    return _parse(likely) if likely else None


def _fold(spelling: str) -> str:
    """A name without case, accents, brackets or word order: `Chinese (Traditional)` is a listed name too."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", spelling.casefold()))
    return " ".join(sorted(re.sub("[-_()]", " ", bare).split()))


@cache
def _names() -> dict[str, list[str]]:
    lines = files(__package__).joinpath("languages.tsv").read_text(encoding="utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return {code: names for code, *names in rows}


@cache
def _by_name() -> dict[str, str]:
    return {_fold(spelling): code for code, names in _names().items() for spelling in names}


def serves(offered: Sequence[Sequence[str]], needed: Sequence[str | None]) -> bool:
    """Whether the `offered` languages and pairs cover the `needed` language or pair.

    An empty offer covers everything. A needed language of None is not known yet, and fits any.
    """

    def fits(code: str | None, entry: str) -> bool:
        return code is None or entry in (code, base(code))

    singles = [entry[0] for entry in offered if len(entry) == 1]
    as_singles = bool(singles) and all(any(fits(code, each) for each in singles) for code in needed)
    as_pair = any(len(entry) == len(needed) and all(map(fits, needed, entry)) for entry in offered)
    return not offered or not needed or as_singles or as_pair
