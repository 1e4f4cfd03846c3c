"""Giving words to speakers, by their times and the turns. Pure logic.

Both kinds of time are a little off. So the speakers are the cheapest path through the words, on which a
change costs little between sentences and much within a clause.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, groupby

import regex
from rapidfuzz.distance import Levenshtein

from dragoman.flow.meta import Passage, Turn
from dragoman.models.tasks import Word, split_words, text_of

# What a change of speaker costs, as seconds of words that are given to the wrong one.
_AFTER_SENTENCE, _AFTER_CLAUSE, _AFTER_WORD = 0.01, 0.35, 0.7
_PAUSE = 0.25
_SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}\W*$")
_CLAUSE_END = regex.compile(r"[\p{Terminal_Punctuation}–—…-]\W*$")
# In seconds. A word counts as at least so long, since some have no length.
_SHORTEST_WORD = 0.1
# A word in nobody's turn leans to the nearest: by so much for each second's distance, up to one.
_DISTANCE_COST = 0.05


def attributed(passages: Sequence[Passage], turns: Sequence[Turn]) -> list[Passage]:
    """The passages with their speakers. One in which the speaker changes is cut there."""
    words = [list(each.words) or _spread(each) for each in passages]
    if not (turns and any(words)):
        return list(passages)
    speakers, done = iter(_cheapest_speakers(words, turns)), []
    for passage, own in zip(passages, words, strict=True):
        runs = [(speaker, list(run)) for speaker, run in groupby(own, lambda _: next(speakers))]
        if len(runs) == 1:
            done.append(replace(passage, speaker=runs[0][0]))
            continue
        for speaker, run in runs:
            done.append(
                Passage(run[0][0], run[-1][1], text_of(run).strip(), run if passage.words else (), speaker)
            )
    return done


def shared_out(text: str, passages: Sequence[Passage], space: str) -> list[Passage]:
    """The passages with an edited `text` of them all, so that each speaker keeps their own words.

    `space` is what the language has between words.
    """

    def words_of(written: str) -> list[str]:
        return written.split() if space else list(written)

    old, new = [words_of(each.text) for each in passages], words_of(text)
    owners = [number for number, words in enumerate(old) for _ in words]
    own: list[list[str]] = [[] for _ in passages]
    for edit in Levenshtein.opcodes([_bare(word) for words in old for word in words], list(map(_bare, new))):
        for step, at in enumerate(range(edit.dest_start, edit.dest_end)):
            place = edit.src_start + step
            if edit.tag == "insert":  # It goes on from the word before, unless that ends a sentence.
                before = edit.dest_start and not _SENTENCE_END.search(new[edit.dest_start - 1])
                place = max(edit.src_start - 1, 0) if before else edit.src_start
            own[owners[min(place, len(owners) - 1)]].append(new[at])
    return [replace(each, text=space.join(words)) for each, words in zip(passages, own, strict=True) if words]


def _bare(word: str) -> str:
    return "".join(filter(str.isalnum, word.casefold())) or word


def _cheapest_speakers(sentences: Sequence[Sequence[Word]], turns: Sequence[Turn]) -> list[str]:
    spoken: dict[str, list[tuple[float, float]]] = {}
    for start, end, speaker in turns:
        spoken.setdefault(speaker, []).append((start, end))
    costs = dict.fromkeys(spoken, 0.0)
    came_from: list[dict[str, str]] = []
    for word, change in _with_costs_of_change(sentences):
        best = min(costs, key=costs.__getitem__)
        came_from.append({each: each if costs[each] <= costs[best] + change else best for each in costs})
        costs = {each: min(costs[each], costs[best] + change) + _misfit(word, spoken[each]) for each in costs}
    path = [min(costs, key=costs.__getitem__)]
    for step in reversed(came_from[1:]):
        path.append(step[path[-1]])
    return path[::-1]


def _with_costs_of_change(sentences: Sequence[Sequence[Word]]) -> Iterator[tuple[Word, float]]:
    for words in sentences:
        for place, word in enumerate(words):
            _, end, text = words[place - 1]
            is_break = word[0] - end >= _PAUSE or _CLAUSE_END.search(text)
            yield word, _AFTER_SENTENCE if not place else _AFTER_CLAUSE if is_break else _AFTER_WORD


def _misfit(word: Word, spoken: Sequence[tuple[float, float]]) -> float:
    """The seconds of a word in which a speaker is silent, and a little more if they speak far from it."""
    start, end = word[0], max(word[1], word[0] + _SHORTEST_WORD)
    shared = [min(end, last) - max(start, first) for first, last in spoken]
    distance = min(max(-max(shared), 0.0), 1.0)
    return end - start - sum(each for each in shared if each > 0) + _DISTANCE_COST * distance


def _spread(passage: Passage) -> list[Word]:
    """Times for the words of a recogniser that gives none, by their letters."""
    words = split_words(passage.text)
    pace = (passage.end - passage.start) / max(sum(map(len, words)), 1)
    return [
        (passage.start + (end - len(word)) * pace, passage.start + end * pace, word)
        for word, end in zip(words, accumulate(map(len, words)), strict=True)
    ]
