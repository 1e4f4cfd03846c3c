"""Translating on our own decoder: sentences into requests with their guides, and hypotheses into answers."""

import statistics
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dragoman.flow.stepping import room_to_join
from dragoman.models.backends.guides import Banned, Masks, Prefix, lost
from dragoman.models.backends.match_guide import NearMatches
from dragoman.models.backends.term_guide import Terms, is_substitution, with_terms
from dragoman.models.backends.vocabulary import END, UNKNOWN
from dragoman.models.decoder.beam import Guide, Hypothesis
from dragoman.models.decoder.graph import Threading
from dragoman.models.decoder.network import Shape
from dragoman.models.decoder.search import Decoder, Request, Search
from dragoman.models.hardware import Hardware, release_memory
from dragoman.models.model import MEGABYTE, Sizing
from dragoman.models.tasks import Sentence
from dragoman.text.alignment.links import Links
from dragoman.text.protection.protect import UNFINISHED, Answer
from dragoman.text.terms import missing

if TYPE_CHECKING:
    from dragoman.models.backends.seq2seq import Seq2SeqModel

# A running batch's sentences, in bytes of text for each hypothesis, and the least that one counts for. That
# makes at most 80 rows, beyond which a product is hardly quicker for each. Live batches have half as many.
_CAPACITY, _LEAST = 7680, 96
# The tokens that a batch's rows have room for together, for each byte of its capacity.
_TOKENS = 0.65
# A step is too short for more threads than the first. More workers would wait for Python's lock.
_TEAM, _MOST_WORKERS = 4, 16
_BEAM_TO_INSIST = 4
# In tokens. A beam would cost a longer sentence too much, and mostly puts a term in the wrong place there.
_SHORT = 24
# Longer sources are searched apart. Each row has room for the longest, so they would crowd others out.
_LONG = 128


class GuidedTranslator:
    """The loaded model: a function from a list to a list, whose batches may also be run step by step."""

    def __init__(self, model: "Seq2SeqModel", hardware: Hardware) -> None:
        self.model = model
        self.shortlist = cache(model.shortlist)
        self.decoder = Decoder(model.transformer(), Threading(hardware.threads, hardware.team))
        self.decoder.layer(self.shortlist(model.pair[1]))
        self.capacity, _ = _capacity(model, self.decoder.network.shape)
        self._spare: list[GuidedBatch] = []
        release_memory()

    @staticmethod
    def sizing(model: "Seq2SeqModel", hardware: Hardware, *, bulk: bool) -> Sizing[Sentence]:
        capacity, per_byte = _capacity(model, Shape.of(model.transformer()))
        if hardware.shared and not bulk:
            capacity //= 2
        team = 0 if (bulk and hardware.shared) or hardware.threads == 1 else min(hardware.threads, _TEAM)
        hardware = replace(hardware.spread(_MOST_WORKERS), team=team)
        # ONNX Runtime packs a copy of what the tokens' table has too, and a team has its own of the decoder.
        memory = capacity * per_byte + model.weights * (0.8 if team else 0.3) / hardware.workers
        # A child process is handed a few running batches' worth at a time, so that few steps are half empty.
        return Sizing(hardware, memory, 3 * capacity // _LEAST, 3 * capacity, partial(_size, model), capacity)

    def running_batch(self) -> "GuidedBatch":
        return GuidedBatch(self)

    def __call__(self, sentences: list[Sentence]) -> list[Answer]:
        """The longest go first, so that the batch is full for as long as it can be."""
        try:
            batch = self._spare.pop()
        except IndexError:
            batch = self.running_batch()
        sizes = [_size(self.model, sentence) for sentence in sentences]
        waiting, free = sorted(range(len(sentences)), key=sizes.__getitem__), self.capacity
        answers: dict[Any, Answer] = {}
        while len(answers) < len(sentences):
            room = room_to_join(self.capacity, free, bulk=True)
            while waiting and room > 0:
                batch.add(index := waiting.pop(), sentences[index])
                room, free = room - sizes[index], free - sizes[index]
            for index, answer in batch.step():
                answers[index], free = answer, free + sizes[index]
        self._spare.append(batch)
        return [answers[index] for index in range(len(sentences))]


def _size(model: "Seq2SeqModel", sentence: Sentence) -> int:
    return model.beam_for(sentence) * max(len(sentence.text.encode(errors="replace")), _LEAST)


def _capacity(model: "Seq2SeqModel", shape: Shape) -> tuple[int, float]:
    """That of a running batch, and the memory for each byte of it. A large model has fewer rows."""
    planes = 0.7 * shape.source * np.dtype(shape.source_type).itemsize + shape.target * 4
    per_byte = _TOKENS * planes * shape.heads * shape.depth
    return min(_CAPACITY, int(max(150 * MEGABYTE, 1.2 * model.weights) / per_byte)), per_byte


class _Asked(NamedTuple):
    """A sentence under way. One that has lost a mask is searched again, and then `insists` on them.

    So is one that has only repeated a match, with some tokens `doubted`, and then no longer `guided`.
    So is one that lacks a term: with a beam, for the answer that is closest to its `own_wording`, and then
    `reworded`, with the term in the original.
    """

    sentence: Sentence
    source: list[int]
    insists: bool = False
    doubted: Sequence[int] = ()
    guided: bool = True
    near: NearMatches | None = None
    terms: Terms | None = None
    own_wording: str = ""
    reworded: bool = False


class GuidedBatch:
    def __init__(self, translator: GuidedTranslator) -> None:
        self._translator = translator
        self._model = translator.model
        self._read, self._written = translator.model.vocabulary.source, translator.model.vocabulary.target
        self._searches = [Search(translator.decoder, _TOKENS * translator.capacity) for _ in range(2)]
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

    def _outcome(self, asked: _Asked, hypotheses: list[Hypothesis]) -> Answer | _Asked:
        """A search's answer, or else how to search again."""
        sentence = asked.sentence
        if asked.own_wording and not (hypotheses := self._substitutions(asked, hypotheses)):
            return self._reworded(asked, asked.own_wording)
        wanted = hypotheses if sentence.alternatives else hypotheses[:1]
        best, *others = (self._answer(asked, hypothesis) for hypothesis in wanted)
        if asked.near and (suspects := asked.near.suspects(hypotheses[0], best.text)):
            return asked._replace(doubted=suspects, guided=not asked.doubted)
        # Terms or masks forced into an invented sentence would only hide that it is one.
        if not (asked.reworded or best.doubtful) and missing(sentence.terms, self._text(hypotheses[0])):
            if len(asked.source) <= _SHORT and best.text:
                return asked._replace(own_wording=self._text(hypotheses[0]))
            return self._reworded(asked, self._text(hypotheses[0]))
        if not (asked.insists or best.doubtful) and lost(sentence.masks, best.text):
            return asked._replace(insists=True, own_wording="")
        return replace(best, alternatives=tuple(others)) if others else best

    def _substitutions(self, asked: _Asked, hypotheses: list[Hypothesis]) -> list[Hypothesis]:
        """They are ranked by the model alone. With the terms' bonuses, the shortest would win."""
        terms, before = asked.sentence.terms, asked.own_wording
        fitting = (each for each in hypotheses if is_substitution(before, self._text(each), terms))
        return sorted(fitting, key=lambda each: -sum(each.scores))

    def _reworded(self, asked: _Asked, translation: str) -> _Asked:
        sentence = asked.sentence
        text = with_terms(sentence.text, missing(sentence.terms, translation))
        source = self._source(sentence, text) or asked.source
        return asked._replace(source=source, own_wording="", reworded=True, guided=False)

    def _source(self, sentence: Sentence, text: str) -> list[int] | None:
        """None if it is too long for the model."""
        tokens = [*self._model.prompt(sentence.source, sentence.target), *self._read.split(text), END]
        fits = len(tokens) <= self._translator.decoder.network.longest
        return [self._read.numbers[token] for token in tokens] if fits else None

    def _text(self, hypothesis: Hypothesis) -> str:
        return self._written.text(hypothesis.tokens)

    def _begin(self, key: Hashable, asked: _Asked) -> None:
        sentence, numbers = asked.sentence, self._written.numbers
        guides: list[Guide] = []
        beam, limit = self._model.beam_for(sentence), self._model.longest_output(len(asked.source))
        if sentence.prefix:
            guides.append(Prefix(self._written.numbered(sentence.prefix)))
            limit += len(guides[-1].tokens)
        if asked.insists:
            guides.append(Masks(sentence.masks, sentence.text, self._written))
            beam = max(beam, _BEAM_TO_INSIST)
        elif sentence.masks and sentence.matches:  # The matches' masks have other numbers.
            guides.append(Masks(sentence.masks, sentence.text, self._written, insists=False))
        terms = None
        if sentence.terms:
            guides.append(terms := Terms(sentence.terms, self._written, insists=bool(asked.own_wording)))
            beam = max(beam, _BEAM_TO_INSIST) if asked.own_wording else beam
        near = None
        if sentence.matches and asked.guided:
            guides.append(near := NearMatches(sentence, self._written, asked.doubted))
        if sentence.thorough and UNKNOWN in numbers:
            guides.append(Banned([numbers[UNKNOWN]]))
        shortlist = None if sentence.thorough else self._translator.shortlist(sentence.target)
        self._searches[len(asked.source) > _LONG].add(
            key, Request(asked.source, limit, beam, shortlist, guides)
        )
        self._asked[key] = asked._replace(near=near, terms=terms)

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
