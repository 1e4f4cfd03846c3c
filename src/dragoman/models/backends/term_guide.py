"""Having a search write a glossary's terms, each in the form that the model finds best.

In a long sentence a gentle lean is enough for most. A short one gets none, since it would begin with the term
and drop the rest. If that lacks a term, it is searched again with a beam and a strong lean, which lets the
article change too. Failing all that, the term is put into the original.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

import regex
from rapidfuzz.distance import Levenshtein

from dragoman.models.backends.vocabulary import Tokens
from dragoman.text.matches import words
from dragoman.text.scripts import with_capital
from dragoman.text.terms import Term, has_as_wanted, missing

# In log probability: the leans towards a term's first token, and that towards each token after it.
GENTLE, STRONG = 3.0, 6.0
_GOING_ON = 6.0
# A first token of fewer letters could begin many other words, and gets less.
_TELLING = 5
# The words that may change with a term, itself among them.
_AGREEING = 3

# For some tokens of a term, those that may come next. Each has the share of its bonus that it gets.
_Trie = dict[tuple[int, ...], dict[int, float]]


class Terms:
    """It favours the first tokens of the terms that are still missing, and then their next ones.

    It never forbids the end. A model that may not end says the sentence its own way, and invents another.
    """

    steady = None

    def __init__(self, terms: Sequence[Term], vocabulary: Tokens, lean: float) -> None:
        self._terms, self._vocabulary = terms, vocabulary
        self._lean = lean
        self._tries = {id(term): _trie(term.wanted, term.language, vocabulary) for term in terms}
        self.tokens = {token for trie in self._tries.values() for each in trie.values() for token in each}
        self.tokens.update(*(vocabulary.numbered(term.particle) for term in terms if term.particle))
        self._depth = max(len(path) for trie in self._tries.values() for path in trie)

    def bonuses(self, written: Sequence[int]) -> Mapping[int, float]:
        bonuses: dict[int, float] = {}
        text = self._vocabulary.text(written)
        for term in missing(self._terms, text):
            if term.particle and not set(term.stem).isdisjoint(text.lower().split()):
                bonuses |= dict.fromkeys(
                    self._vocabulary.numbered(term.particle)[:1], max(self._lean, GENTLE)
                )
                continue
            trie = self._tries[id(term)]
            for token, share in trie[()].items():
                bonuses.setdefault(token, self._lean * share)
            for length in range(1, min(self._depth, len(written)) + 1):
                if following := trie.get(tuple(written[-length:])):
                    bonuses |= {token: _GOING_ON * share for token, share in following.items()}
        return bonuses


def is_substitution(before: str, after: str, terms: Sequence[Term]) -> bool:
    """Whether a translation has gained its missing terms in place of other words, and changed little else."""
    gained, old, new = missing(terms, before), words(before), words(after)
    if missing(terms, after) or not all(has_as_wanted(term, after) for term in gained):
        return False
    had, has = (Counter(word for word in each if len(word) > 3) for each in (old, new))
    lost, added = (had - has).total(), has - had
    # A beam also finds the term said twice, or said in place of two words.
    is_exchange = (
        len(gained) <= lost <= max(added.total(), len(gained)) and max(added.values(), default=1) == 1
    )
    is_close = abs(len(new) - len(old)) <= len(gained) and Levenshtein.distance(old, new) <= _AGREEING * len(
        gained
    )
    return is_exchange and is_close


def with_terms(text: str, terms: Sequence[Term]) -> str:
    """An original with these terms' translations in it. A model copies them, and builds the rest around.

    A verb with an ending stays, since the tense would be lost with it.
    """
    for term in terms:
        said = regex.search(rf"(?i)(?<!\p{{LC}}){regex.escape(term.said)}(?!\p{{LC}})", text)
        if said and not (term.verb and term.uninflected):
            written = (
                term.translation
                if said.start() or term.exact
                else with_capital(term.translation, term.language)
            )
            text = text[: said.start()] + written + text[said.end() :]
    return text


@lru_cache(maxsize=256)
def _trie(phrases: Sequence[str], language: str, vocabulary: Tokens) -> _Trie:
    """A form gains nothing by having more tokens than the first, or a beam would prefer it."""
    spellings = dict.fromkeys(each for phrase in phrases for each in (phrase, with_capital(phrase, language)))
    paths = list(map(vocabulary.numbered, spellings))
    favoured, telling = len(paths[0]), min(_TELLING, len(phrases[0]))
    trie: _Trie = {(): {}}
    for path in filter(None, paths):
        trie[()][path[0]] = min(len(vocabulary.spellings[path[0]].strip()) / telling, 1)
        for place in range(1, len(path)):
            trie.setdefault(tuple(path[:place]), {})[path[place]] = float(place < favoured)
    return trie
