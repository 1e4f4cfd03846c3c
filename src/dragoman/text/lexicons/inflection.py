"""A word's lemma and its forms, in about 50 languages. In any other, a word has only itself.

simplemma's dictionaries lead from a form to its lemma. For the way back, the endings in `endings.tsv` are
tried, and the dictionary says which of the results are words.
"""

import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files

import regex

from dragoman.languages import base

# In these, a noun and its adjectives all take an s in the plural.
ROMANCE_IN_S = ("fr", "es", "pt", "ca", "gl")

_DICTIONARY_OF = {"no": "nb", "hr": "hbs", "sr": "hbs", "bs": "hbs"}
# In letters: a word that is looked up, and the head of a compound or the stem of an unknown word.
_LONGEST, _SHORTEST_PART = 40, 4
# So many of the commonest endings are assumed of a word that the dictionary lacks.
_GUESSES = 8
# The particles that come off a verb, as in "meldet sich an", and what they let in, as in "angemeldet".
_PARTICLES = {
    "de": "zusammen zurück weiter herunter hinzu heraus durch bereit fest fort frei hoch nach statt teil "
    "auf aus bei dar ein her hin los mit vor weg ab an um zu",
    "nl": "terug samen door voor weer aan bij mee toe uit vast vrij af in na om op",
}
# How a plural ends, the surest first.
_PLURALS = {
    "de": ("n", "s"),
    "nl": ("en", "s"),
    "it": ("i", "e"),
    "ro": ("uri", "e", "i"),
    **dict.fromkeys(("en", "es", "pt", "ca", "gl"), ("s",)),
    "fr": ("x", "s"),
}
# In these, only the last part of a word with hyphens changes.
_HEAD_LAST = ("en", "de", "nl", "sv", "da", "no")
_ACRONYMS = regex.compile(r"\p{Lu}{2,10}s")
_LAST_VOWEL = regex.compile(r"(?ri)a(?=u)|(?<![ae])[aou]")
_UMLAUTS = str.maketrans("aouAOU", "äöüÄÖÜ")
_INFIXES = ("ge", "zu")
_loading = threading.Lock()


def lemmas(word: str, language: str) -> tuple[str, ...]:
    """What a word may be an inflected form of."""
    if _ACRONYMS.fullmatch(word):
        return (word[:-1],)
    return _lemmas(word, _code(language)) if _can_inflect(word, language) else ()


def forms(word: str, language: str) -> tuple[str, ...]:
    """The word itself, and then the others that have its lemma. They begin with a capital if it does."""
    rest, head = _parted(word, language)
    if not _can_inflect(head, language):
        return (word,)
    return tuple(rest + each for each in _forms(head, _code(language)))


def has_paradigm(word: str, language: str) -> bool:
    """Whether its `forms` are the dictionary's, and no guesses."""
    head = _parted(word, language)[1]
    return _can_inflect(head, language) and bool(_paradigm(head, _code(language)))


def plural(noun: str, language: str) -> str | None:
    """A noun's plural as a subject has it, if the language's endings and its dictionary tell."""
    rest, head = _parted(noun, language)
    found = _plural(head, language) if base(language) in _PLURALS else None
    return found and rest + found


def _plural(noun: str, language: str) -> str | None:
    # The dictionary may have "sauvegardes" only as a verb's form. "Travails" is a word, but not the plural.
    if base(language) in ROMANCE_IN_S and noun[-1] not in "lsux" and is_known(f"{noun.lower()}s", language):
        return f"{noun}s"
    if not has_paradigm(noun, language) or lemmas(noun, language):
        return None
    others = sorted(forms(noun, language)[1:], key=len)
    if base(language) == "de" and (found := _german_plural(noun, others)):
        return found
    endings = _PLURALS[base(language)]
    return next((each for ending in endings for each in others if each.endswith(ending)), None)


def _german_plural(noun: str, others: Sequence[str]) -> str | None:
    """A dative adds an n to the plural, which thus stands out from "dem Kinde". Not so in "Regeln"."""
    if noun.endswith("en"):
        return next((each for each in others if len(each) == len(noun)), noun)
    if f"{noun}en" in others and f"{noun}e" not in others:
        return f"{noun}en"
    plurals = [each for each in others if f"{each}n" in others and each.endswith(("e", "er", "el"))]
    if not plurals and f"{noun}n" in others and f"{noun}s" in others:
        return noun
    return max(plurals, key=lambda each: (not each.startswith(noun), len(each)), default=None)


def possible_forms(lemma: str, language: str) -> list[str]:
    """The lemma with every ending that fits. Most are no words, but this needs no dictionary."""
    rules = _rules(_code(language))
    return [lemma[: len(lemma) - len(old)] + new for old, new in rules if lemma.endswith(old)]


def is_known(word: str, language: str) -> bool:
    """Whether the dictionary has a word with this very capital, or with none."""
    return _can_inflect(word, language) and word in _dictionary(_code(language))


def lemma_of(word: str, language: str) -> str | None:
    return _lemma(word, _code(language)) if _can_inflect(word, language) else None


def separated(verb: str, language: str) -> tuple[str, str] | None:
    """The particle and the rest of a verb that comes apart."""
    for particle in _PARTICLES.get(base(language), "").split():
        rest = verb.removeprefix(particle)
        if rest != verb and rest.endswith("n") and len(rest) > 3 and _lemma(rest, base(language)) == rest:
            return particle, rest
    return None


def _code(language: str) -> str:
    return _DICTIONARY_OF.get(base(language), base(language))


def _parted(word: str, language: str) -> tuple[str, str]:
    rest, hyphen, head = word.rpartition("-")
    return (rest + hyphen, head) if head and base(language) in _HEAD_LAST else ("", word)


def _can_inflect(word: str, language: str) -> bool:
    return (
        1 < len(word) <= _LONGEST
        and _code(language) in _table()
        and bool(regex.fullmatch(r"[\p{L}\p{M}]+", word))
    )


@lru_cache(maxsize=20_000)
def _lemmas(word: str, code: str) -> tuple[str, ...]:
    if lemma := _lemma(word, code):
        return (lemma,) if lemma.lower() != word.lower() else ()
    fitting = [(old, new) for old, new in _rules(code)[:_GUESSES] if new and word.endswith(new)]
    return tuple(
        word.removesuffix(new) + old for old, new in fitting if len(word) - len(new) >= _SHORTEST_PART
    )


@lru_cache(maxsize=5_000)
def _forms(word: str, code: str) -> tuple[str, ...]:
    whole = (
        _paradigm(word, code)
        or [each for each in possible_forms(word, code) if len(each) >= len(word)][:_GUESSES]
    )
    if word[0].isupper():
        whole = [each[0].upper() + each[1:] for each in whole]
    return tuple(dict.fromkeys([word, *whole]))


@lru_cache(maxsize=5_000)
def _paradigm(word: str, code: str) -> list[str]:
    """What the dictionary has. A compound that it lacks changes as its head does."""
    for start in (0, *range(3, len(word) - _SHORTEST_PART + 1)):
        head = word[start:].capitalize() if start and word[0].isupper() else word[start:]
        if (lemma := _lemma(head, code)) and (found := list(_attested(lemma, code))):
            return [word[:start] + each.lower() for each in (lemma, *found)]
        if lemma and not start and code not in _PARTICLES:
            return [word]
    return []


def _attested(lemma: str, code: str) -> Iterator[str]:
    dictionary, candidates = _dictionary(code), possible_forms(lemma, code)
    if code == "de":
        umlauted = _LAST_VOWEL.sub(lambda vowel: vowel[0].translate(_UMLAUTS), lemma, count=1)
        candidates += [umlauted + ending for ending in ("", "n", "e", "en", "er", "ern")]
        candidates.append(lemma.removesuffix("o") + "en")
    is_verb = code in _PARTICLES and lemma.islower() and lemma.endswith("n")
    if is_verb:
        particle, rest = separated(lemma, code) or ("", lemma)
        candidates += [
            particle + infix + each for infix in _INFIXES for each in (rest, *possible_forms(rest, code))
        ]
    for each in dict.fromkeys(candidates):
        # The dictionary has one lemma for a form, and that of a participle is often the participle itself.
        if each != lemma and (
            (own := dictionary.get(each)) == lemma or (is_verb and own == each and each[-1] == "t")
        ):
            yield each


def _lemma(word: str, code: str) -> str | None:
    dictionary = _dictionary(code)
    return dictionary.get(word) or dictionary.get(word.lower()) or dictionary.get(word.capitalize())


def _dictionary(code: str) -> Mapping[str, str]:
    with _loading:
        return _load(code)


@lru_cache(maxsize=12)
def _load(code: str) -> Mapping[str, str]:
    """This kind of dictionary stays packed, and takes a tenth of the memory."""
    from simplemma.strategies.dictionaries.stream_dictionary_factory import StreamDictionaryFactory

    return StreamDictionaryFactory().get_dictionary(code)


@cache
def _rules(code: str) -> list[tuple[str, str]]:
    return [(old, new) for rule in _table().get(code, "").split() for old, _, new in [rule.partition(">")]]


@cache
def _table() -> dict[str, str]:
    lines = files(__package__).joinpath("endings.tsv").read_text(encoding="utf-8").splitlines()
    return dict(line.split("\t") for line in lines if not line.startswith("#"))
