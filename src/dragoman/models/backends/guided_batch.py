"""A running batch: sentences into requests with their guides, and hypotheses into answers."""

import statistics
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from dragoman.models.backends.guides import Banned, Masks, Prefix, lost
from dragoman.models.backends.match_checks import CrossCheck, in_repetition, to_check
from dragoman.models.backends.match_guide import NearMatches
from dragoman.models.backends.term_guide import GENTLE, STRONG, Terms, is_substitution, with_terms
from dragoman.models.backends.vocabulary import END, UNKNOWN
from dragoman.models.decoder.beam import Guide, Hypothesis
from dragoman.models.decoder.search import Decoder, Request, Search, Shortlist
from dragoman.models.tasks import Sentence
from dragoman.text.alignment.links import Links
from dragoman.text.protection.protect import UNFINISHED, Answer
from dragoman.text.terms import missing

if TYPE_CHECKING:
    from dragoman.models.backends.seq2seq import Seq2SeqModel

_BEAM_TO_INSIST = 4
# In tokens. A beam would cost a longer sentence too much, and mostly puts a term in the wrong place there.
_SHORT = 24
# Longer sources are searched apart. Each row has room for the longest, so they would crowd others out.
_LONG = 128
# After so many searches that a match has led astray, the next has no matches.
_MOST_DOUBTS = 3


class _Asked(NamedTuple):
    """A sentence under way, with the guides of its search. It may need further ones:

    - While a `check` runs, what was `found` waits. If a match has misled it, some tokens are `doubted`.
    - If it lacks a term, a beam looks for what is closest to its `own_wording`. Then it is `reworded`.
    - If it has lost a mask, it `insists` on them.
    """

    sentence: Sentence
    source: list[int]
    near: NearMatches | None = None
    terms: Terms | None = None
    check: CrossCheck | None = None
    found: Sequence[Hypothesis] = ()
    doubted: Sequence[int] = ()
    doubts: int = 0
    own_wording: str = ""
    reworded: bool = False
    insists: bool = False

    def doubting(self, tokens: Sequence[int], weight: int = 1) -> "_Asked":
        return self._replace(doubted=(*self.doubted, *tokens), doubts=self.doubts + weight, check=None)


class GuidedBatch:
    def __init__(
        self,
        model: "Seq2SeqModel",
        decoder: Decoder,
        shortlist: Callable[[str], Shortlist | None],
        room: float,
    ) -> None:
        self._model, self._shortlist, self._longest = model, shortlist, decoder.network.longest
        self._read, self._written = model.vocabulary.source, model.vocabulary.target
        self._searches = [Search(decoder, room) for _ in range(2)]
        self._asked: dict[Hashable, _Asked] = {}
        self._too_long: list[Hashable] = []

    def add(self, key: Hashable, sentence: Sentence) -> None:
        if source := self._source(sentence, sentence.text):
            self._begin(key, _Asked(sentence, source))
        else:
            self._too_long.append(key)

    def discard(self, key: Hashable) -> None:
        for search in self._searches:
            search.discard(key)
        self._asked.pop(key, None)

    def shrink(self) -> None:
        for search in self._searches:
            search.shrink()

    def step(self, *, alone: bool = False) -> list[tuple[Any, Answer]]:
        answers = [(key, UNFINISHED) for key in self._too_long]
        self._too_long.clear()
        ended = [each for search in self._searches if search for each in search.step(alone=alone)]
        for key, hypotheses in ended:
            outcome = self._outcome(self._asked.pop(key), hypotheses)
            if isinstance(outcome, Answer):
                answers.append((key, outcome))
            else:
                self._begin(key, outcome)
        return answers

    def _outcome(self, asked: _Asked, hypotheses: Sequence[Hypothesis]) -> Answer | _Asked:
        """A search's answer, or else how to search again."""
        sentence, check = asked.sentence, asked.check
        if check:
            if suspects := check.suspects(hypotheses[0], self._written):
                return asked.doubting(suspects)
            if (asked := asked._replace(check=check.following())).check:
                return asked
            hypotheses = asked.found
        if asked.own_wording and not (hypotheses := self._substitutions(asked, hypotheses)):
            return self._reworded(asked, asked.own_wording)
        text = self._text(hypotheses[0])
        if asked.near and not check:
            if suspects := in_repetition(sentence.text, hypotheses[0], text, asked.near.matches):
                return asked.doubting(suspects, weight=2)
            if check := to_check(sentence.text, hypotheses[0], asked.near.matches, self._written):
                return asked._replace(check=check, found=hypotheses)
        wanted = hypotheses if sentence.alternatives else hypotheses[:1]
        best, *others = (self._answer(asked, hypothesis) for hypothesis in wanted)
        # Terms or masks forced into an invented sentence would only hide that it is one.
        if not (asked.reworded or best.doubtful) and missing(sentence.terms, text):
            is_short = len(asked.source) <= _SHORT and not sentence.alternatives
            return asked._replace(own_wording=text) if is_short and text else self._reworded(asked, text)
        if not (asked.insists or best.doubtful) and lost(sentence.masks, best.text):
            return asked._replace(insists=True, own_wording="")
        return replace(best, alternatives=tuple(others)) if others else best

    def _substitutions(self, asked: _Asked, hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
        """They are ranked by the model alone. With the terms' bonuses, the shortest would win."""
        terms, before = asked.sentence.terms, asked.own_wording
        fitting = (each for each in hypotheses if is_substitution(before, self._text(each), terms))
        return sorted(fitting, key=lambda each: -sum(each.scores))

    def _reworded(self, asked: _Asked, translation: str) -> _Asked:
        sentence = asked.sentence
        text = with_terms(sentence.text, missing(sentence.terms, translation))
        source = self._source(sentence, text) or asked.source
        return asked._replace(source=source, own_wording="", reworded=True, doubts=_MOST_DOUBTS)

    def _source(self, sentence: Sentence, text: str) -> list[int] | None:
        """None if it is too long for the model."""
        tokens = [*self._model.prompt(sentence.source, sentence.target), *self._read.split(text), END]
        fits = len(tokens) <= self._longest
        return [self._read.numbers[token] for token in tokens] if fits else None

    def _text(self, hypothesis: Hypothesis) -> str:
        return self._written.text(hypothesis.tokens)

    def _begin(self, key: Hashable, asked: _Asked) -> None:
        if asked.check:
            request = self._checking(asked, asked.check)
        else:
            asked = self._with_guides(asked)
            request = self._translating(asked)
        self._searches[len(request.source) > _LONG].add(key, request)
        self._asked[key] = asked

    def _checking(self, asked: _Asked, check: CrossCheck) -> Request:
        source = self._source(asked.sentence, check.source) or asked.source
        limit = len(check.forced) or self._model.longest_output(len(source))
        return Request(source, limit, 1, self._shortlist(asked.sentence.target), [Prefix(check.forced)])

    def _with_guides(self, asked: _Asked) -> _Asked:
        sentence, near, terms = asked.sentence, None, None
        if sentence.matches and asked.doubts < _MOST_DOUBTS:
            near = NearMatches(sentence, self._written, asked.doubted)
        if sentence.terms:
            lean = GENTLE if len(asked.source) > _SHORT else 0
            terms = Terms(sentence.terms, self._written, STRONG if asked.own_wording else lean)
        return asked._replace(near=near, terms=terms)

    def _translating(self, asked: _Asked) -> Request:
        sentence, numbers = asked.sentence, self._written.numbers
        guides: list[Guide] = []
        beam, limit = self._model.beam_for(sentence), self._model.longest_output(len(asked.source))
        if sentence.prefix:
            guides.append(Prefix(self._written.numbered(sentence.prefix)))
            limit += len(guides[-1].tokens)
        if asked.insists or (sentence.masks and asked.near):  # The matches' masks have other numbers.
            guides.append(Masks(sentence.masks, sentence.text, self._written, insists=asked.insists))
        if asked.insists or asked.own_wording:
            beam = max(beam, _BEAM_TO_INSIST)
        guides += filter(None, (asked.terms, asked.near))
        if sentence.thorough and UNKNOWN in numbers:
            guides.append(Banned([numbers[UNKNOWN]]))
        shortlist = None if sentence.thorough else self._shortlist(sentence.target)
        return Request(asked.source, limit, beam, shortlist, guides)

    def _answer(self, asked: _Asked, hypothesis: Hypothesis) -> Answer:
        read, written, source = self._read, self._written, asked.source
        scores = asked.near.supported(hypothesis) if asked.near else hypothesis.scores
        if asked.terms:  # However unlikely the model finds a term, that is no reason for doubt.
            scored = zip(hypothesis.tokens, scores, strict=True)
            scores = [score for token, score in scored if token not in asked.terms.tokens]
        finished = hypothesis.tokens[-1:] == (written.numbers[END],)
        numbers = hypothesis.tokens[:-1] if finished else hypothesis.tokens
        tokens = [written.tokens[number] for number in numbers]
        answer = self._model.answer(tokens, statistics.fmean(scores or [0]), finished=finished)
        if not hypothesis.links:
            return answer
        links = Links(read.texts(source[:-1]), written.texts(numbers), hypothesis.links[: len(numbers)])
        return replace(answer, links=links)
