"""Where spoken sentences and clauses end, by the marks that a recogniser writes and the words beside them."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

import regex

from dragoman.flow.meta import Passage
from dragoman.languages import base
from dragoman.models.tasks import Stop, Word, text_of
from dragoman.text import sentences
from dragoman.text.punctuation import is_wide

_CLOSERS = r"[\"'”’»)」』]*"
_SENTENCE_END = regex.compile(rf"(?<!\.\.)\p{{Sentence_Terminal}}{_CLOSERS}$")
_CLAUSE_END = regex.compile(rf"[\p{{Terminal_Punctuation}}–—…]{_CLOSERS}$")
_ONLY_MARKS = regex.compile(rf"[\p{{Terminal_Punctuation}}…]+{_CLOSERS}")
# These mark no sentence's end.
_UNMARKED = {"lo", "th"}

# Words that begin a clause, and others that cannot end one either.
_CONJUNCTIONS = {
    "de": "und oder aber denn weil dass wenn obwohl während sondern",
    "en": "and or but because which whereas although while where if when unless",
    "es": "y o pero porque que cuando aunque mientras donde",
    "fr": "et ou mais car que qui quand lorsque puisque dont où",
    "it": "e o ma perché che quando mentre dove",
    "nl": "en of maar want omdat terwijl als hoewel",
    "pt": "e ou mas porque que quando enquanto onde",
}
_LEADING_ON = {
    "de": "der die den dem des eine einen einem einer im am zum zur vom für von bei äh ähm",
    "en": "the a an of my our your their its than into uh um",
    "es": "el la los las un una de del al a en con por para mi su",
    "fr": "le la les un une de du des au aux à dans pour par sur euh",
    "it": "il lo la i gli le un una di del della a in con per",
    "nl": "de een te van naar",
    "pt": "a os as um uma de do da em no na com por para",
}


# Probabilities that a sentence ends.
_POSSIBLE, _LIKELY, _PROBABLE, _SURE = 0.04, 0.2, 0.5, 0.8
# In seconds. A clause may be a sentence if it is so long, and its speaker is hurried or breaks off after it.
_LONG_CLAUSE, BREAK = 3.5, 0.3
# Two passes' times for one word differ by less than this.
SAME_TIME = 0.4

Finish = Literal["sure", "likely", "no"]


class Suspicion(NamedTuple):
    """A draft's word that may end a sentence. If that is beyond doubt, the sentence ends with this `mark`."""

    time: float
    mark: str = ""


def sentences_of(words: Sequence[Word], language: str) -> list[Passage]:
    text = text_of(words)
    word_ends = list(accumulate(len(word) for _, _, word in words))
    starts = {bisect_right(word_ends, start) for start, _ in list(sentences.find(text, language))[1:]}
    passages = []
    for first, stop in pairwise(sorted({0, *starts, len(words)})):
        own = words[first:stop]
        passages.append(Passage(own[0][0], own[-1][1], text_of(own).strip(), own))
    return passages


def leading_mark(words: Sequence[Word]) -> str:
    """The mark, if any, that comes first because it belongs to the word before these."""
    first = words[0][2].strip() if words else ""
    return first if _ONLY_MARKS.fullmatch(first) else ""


def ends(words: Sequence[Word], stops: Sequence[Stop], language: str, *, hurried: bool) -> list[int]:
    """The places of the words that begin another sentence. A `hurried` speaker gets commas for full stops."""
    written, places = _written_ends(words, language), [0]
    for place in range(1, len(words)):
        may_be = _is_possible(words, places[-1], place, stops, hurried=hurried)
        if place in written or (may_be and _CLAUSE_END.search(words[place - 1][2])):
            places.append(place)
    return places[1:]


def suspicions(
    words: Sequence[Word], stable: int, stops: Sequence[Stop], language: str, *, hurried: bool
) -> Iterator[Suspicion]:
    """The ends that a draft may have, of whose words so many are `stable`."""
    written = _written_ends(words, language)
    for place in range(1, len(words)):
        (_, time, text), stop = words[place - 1], _stop_after(words, place, stops)
        is_clause = _CLAUSE_END.search(text) or _is_conjunction(words[place], language)
        if place in written:
            mark = _SENTENCE_END.search(text)
            is_sure = place <= stable or (stop >= _PROBABLE and place + 2 < len(words))
            yield Suspicion(time, mark[0] if mark and is_sure else "")
        elif (hurried and stop >= _LIKELY) or (
            is_clause and _is_possible(words, 0, place, stops, hurried=hurried)
        ):
            yield Suspicion(time)


def with_end(words: list[Word], cuts: list[int], suspicion: Suspicion) -> tuple[list[Word], list[int]]:
    """With the end that drafts were sure of, if a word ends there. Any one pass may miss it."""
    distances = {abs(end - suspicion.time): at for at, (_, end, _) in enumerate(words[:-1])}
    if min(distances, default=SAME_TIME) >= SAME_TIME:
        return words, cuts
    at = distances[min(distances)]
    if any(abs(cut - at - 1) <= 1 for cut in cuts):
        return words, cuts
    start, end, text = words[at]
    marked = start, end, _CLAUSE_END.sub("", text) + suspicion.mark
    return [*words[:at], marked, *words[at + 1 :]], sorted([*cuts, at + 1])


def with_full_stop(words: Sequence[Word], language: str) -> list[Word]:
    """As a sentence, unless it ends with a mark already."""
    start, end, text = words[-1]
    full_stop = "。" if is_wide(language) else "."
    mark = "" if base(language) in _UNMARKED or _CLAUSE_END.search(text) else full_stop
    return [*words[:-1], (start, end, text + mark)]


def finish(words: Sequence[Word], stops: Sequence[Stop], language: str) -> Finish:
    """Whether a speaker who pauses here has finished. A recogniser puts a full stop after almost anything."""
    last, code = words[-1][2], base(language)
    if code in _UNMARKED:
        return "sure"
    leading_on = f"{_CONJUNCTIONS.get(code, '')} {_LEADING_ON.get(code, '')}".split()
    if not _SENTENCE_END.search(last) or last.strip(" .") in leading_on:
        return "no"
    return "likely" if _POSSIBLE < _stop_after(words, len(words), stops) < _SURE else "sure"


def _stop_after(words: Sequence[Word], count: int, stops: Sequence[Stop]) -> float:
    start, end = words[count - 1][0], words[count][0] if count < len(words) else math.inf
    return max((chance for time, chance in stops if start < time <= end), default=0.0)


def _written_ends(words: Sequence[Word], language: str) -> set[int]:
    return set(accumulate(len(each.words) for each in sentences_of(words, language)))


def _is_possible(
    words: Sequence[Word], first: int, place: int, stops: Sequence[Stop], *, hurried: bool
) -> bool:
    """A dot that the splitter of sentences has passed over is that of a short form, such as "Dr."."""
    _, end, text = words[place - 1]
    is_long = end - words[first][0] >= _LONG_CLAUSE
    is_break = (hurried or words[place][0] - end >= BREAK) and not text.endswith(".")
    return is_long and is_break and _stop_after(words, place, stops) >= _POSSIBLE


def _is_conjunction(word: Word, language: str) -> bool:
    return word[2].strip().lower() in _CONJUNCTIONS.get(base(language), "").split()


def best_clause_end(words: Sequence[Word], language: str) -> int:
    """How many of a long sentence's words to cut off. The last is never among them, unless it is alone.

    The cut is at the last mark, or else before the last conjunction, or else at the longest pause.
    """
    places = range(max(len(words) // 3, 1), len(words))
    marked = [place for place in places if _CLAUSE_END.search(words[place - 1][2])]
    joined = [place for place in places if _is_conjunction(words[place], language)]
    paused = sorted(places[:-1], key=lambda place: round(words[place][0] - words[place - 1][1], 1))
    return (marked or joined or paused or [len(words)])[-1]
