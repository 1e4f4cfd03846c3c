"""The terms that a translation should have, and whether it has them."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import regex

from dragoman.text.corpus.pairs import SentencePair
from dragoman.text.scripts import ADJOINING, UNSPACED, folded

# A word of four letters or more. Where there are no spaces: two ideographs, or a word in katakana.
_CANDIDATE = regex.compile(
    rf"(?<![^\W{UNSPACED}])(?:(?![{ADJOINING}])[\p{{L}}\p{{M}}]){{4,40}}(?![^\W{UNSPACED}])"
    r"|\p{Han}{2}|(?<![\p{Katakana}ー])[\p{Katakana}ー]{3,20}+|(?<!\p{Hangul})\p{Hangul}{2,8}+"
)
_JOINS = regex.compile(rf"[^\W{ADJOINING}]")
_ENDING = regex.compile(rf"[^\W{ADJOINING}]{{0,4}}")
# A term of so many characters may take an ending of so many.
_SHORTEST_INFLECTED, _LONGEST_ENDING = 4, 3

# Terms are mined from at most so many pairs, of at most so many characters.
_SAMPLE, _LONGEST_PAIR = 30_000, 1000
# Two words are a term if they meet so often, and with so high a Dice coefficient.
_FEWEST_MEETINGS, _LOWEST_DICE = 3, 0.6
# A word in a larger share of the pairs is taken for grammar.
_COMMONEST = 0.1


def has_term(text: str, term: str) -> bool:
    """Whether the term starts a word of the text, in any case, and with at most a short ending."""
    text, term = _plain(text), _plain(term)
    allowed = _LONGEST_ENDING if len(term) >= _SHORTEST_INFLECTED else 0
    start = text.find(term)
    while start >= 0:
        ending = _ENDING.match(text, start + len(term)) if _JOINS.match(term[-1:]) else None
        is_inside = start > 0 and _JOINS.match(term) and _JOINS.match(text[start - 1])
        if not is_inside and (not ending or len(ending[0]) <= allowed):
            return True
        start = text.find(term, start + 1)
    return False


def mined_terms(pairs: Sequence[SentencePair], memory: Sequence[SentencePair]) -> list[list[str]]:
    """For each pair, the memory's steady translations of its source's words, if its reference has them."""
    sources = [_candidates(pair.source) for pair in pairs]
    translations = _steady_translations({word for words in sources for word in words}, memory)
    terms = []
    for source, pair in zip(sources, pairs, strict=True):
        reference = _candidates(pair.target)
        called_for = dict.fromkeys(translations[word] for word in source if word in translations)
        terms.append([reference[word] for word in called_for if word in reference and word not in source])
    return terms


def _steady_translations(wanted: set[str], memory: Sequence[SentencePair]) -> dict[str, str]:
    sample = [
        pair
        for pair in memory[:: len(memory) // _SAMPLE + 1]
        if len(pair.source) + len(pair.target) <= _LONGEST_PAIR
    ]
    targets = [list(_candidates(pair.target)) for pair in sample]
    target_counts = Counter(word for target in targets for word in target)
    places: defaultdict[str, list[int]] = defaultdict(list)
    for place, pair in enumerate(sample):
        for word in wanted.intersection(_candidates(pair.source)):
            places[word].append(place)
    translations = {}
    for word, found in places.items():
        if len(found) > max(_COMMONEST * len(sample), _FEWEST_MEETINGS):
            continue
        meetings = Counter(other for place in found for other in targets[place])
        scored = [
            (2 * count / (len(found) + target_counts[other]), other)
            for other, count in meetings.items()
            if count >= _FEWEST_MEETINGS
        ]
        dice, best = max(scored, default=(0, ""))
        if dice >= _LOWEST_DICE:
            translations[word] = best
    return translations


def _candidates(text: str) -> dict[str, str]:
    """The words that might be terms, as they are written, by their folded forms."""
    return {folded(word): word for word in _CANDIDATE.findall(text, overlapped=True)}


def _plain(text: str) -> str:
    return folded(" ".join(text.split())).replace("’", "'")
