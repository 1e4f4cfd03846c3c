"""Translating on our own decoder: sentences into requests with their guides, and hypotheses into answers."""

import statistics
from collections.abc import Hashable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from dragoman.flow.stepping import Stepping
from dragoman.models.backends.guides import Banned, Masks, Prefix, lost
from dragoman.models.backends.vocabulary import END, UNKNOWN
from dragoman.models.decoder.beam import Guide, Hypothesis
from dragoman.models.decoder.graph import Threading
from dragoman.models.decoder.network import Shape
from dragoman.models.decoder.search import Decoder, Request, Search
from dragoman.models.hardware import Hardware, release_memory
from dragoman.models.model import Sizing
from dragoman.models.tasks import Sentence
from dragoman.text.alignment.links import Links
from dragoman.text.protection.protect import UNFINISHED, Answer

if TYPE_CHECKING:
    from dragoman.models.backends.seq2seq import Seq2SeqModel

# The hypotheses in a running batch. More would share the reading of the weights further, but their own
# state would no longer fit the processor's caches.
_ROWS = 32
# The room that a row commonly has for each side's tokens.
_TOKENS = 128
# A step is too short for more threads than the first. More workers would wait for Python's lock.
_TEAM, _MOST_WORKERS = 4, 16
# The characters that may join at one step, since encoding them holds up the others.
_JOINING = 1000
_BEAM_FOR_MASKS = 4


class GuidedTranslator:
    """The loaded model: a function from a list to a list, whose batches may also be run step by step."""

    def __init__(self, model: "Seq2SeqModel", hardware: Hardware) -> None:
        self.model = model
        self.shortlist = cache(model.shortlist)
        self.decoder = Decoder(model.transformer(), Threading(hardware.threads, hardware.team))
        self.decoder.layer(self.shortlist(model.pair[1]))
        self._spare: list[GuidedBatch] = []
        release_memory()

    @staticmethod
    def sizing(model: "Seq2SeqModel", hardware: Hardware, *, bulk: bool) -> Sizing[Sentence]:
        shape, limit = Shape.of(model.transformer().decoder), _limit(model)
        memory = _ROWS * _TOKENS * (shape.source + shape.target) * shape.heads * shape.depth * 4
        team = 0 if bulk and hardware.shared else min(hardware.threads, _TEAM)
        hardware = replace(hardware.spread(_MOST_WORKERS), team=team)
        # ONNX Runtime packs a copy of what the tokens' table has too, and a team has its own of the decoder.
        memory += model.weights * (0.8 if team > 1 else 0.3) / hardware.workers
        return Sizing(
            hardware, memory, 4 * limit, 800 * limit, lambda each: len(each.text), Stepping(limit, _JOINING)
        )

    def running_batch(self) -> "GuidedBatch":
        return GuidedBatch(self)

    def __call__(self, sentences: list[Sentence]) -> list[Answer]:
        """The longest go first, so that the batch is full for as long as it can be."""
        try:
            batch = self._spare.pop()
        except IndexError:
            batch = self.running_batch()
        limit = _limit(self.model)
        waiting = sorted(range(len(sentences)), key=lambda index: len(sentences[index].text))
        answers: dict[Hashable, Answer] = {}
        while len(answers) < len(sentences):
            while waiting and len(sentences) - len(waiting) - len(answers) < limit:
                batch.add(index := waiting.pop(), sentences[index])
            answers.update(batch.step())
        self._spare.append(batch)
        return [answers[index] for index in range(len(sentences))]


def _limit(model: "Seq2SeqModel") -> int:
    return max(_ROWS // model.beam, 8)


class _Asked(NamedTuple):
    """A sentence under way. One that has lost a mask is searched again, and then `insists` on them."""

    sentence: Sentence
    source: list[int]
    insists: bool = False


class GuidedBatch:
    def __init__(self, translator: GuidedTranslator) -> None:
        self._translator = translator
        self._model = translator.model
        self._read, self._written = translator.model.vocabulary.source, translator.model.vocabulary.target
        self._search = Search(translator.decoder)
        self._asked: dict[Hashable, _Asked] = {}
        self._too_long: list[Hashable] = []

    def add(self, key: Hashable, sentence: Sentence) -> None:
        tokens = [
            *self._model.prompt(sentence.source, sentence.target),
            *self._read.split(sentence.text),
            END,
        ]
        if len(tokens) > self._translator.decoder.network.longest:
            self._too_long.append(key)
        else:
            self._begin(key, _Asked(sentence, [self._read.numbers[token] for token in tokens]))

    def discard(self, key: Hashable) -> None:
        self._search.discard(key)
        self._asked.pop(key, None)

    def shrink(self) -> None:
        self._search.shrink()

    def step(self, *, alone: bool = False) -> list[tuple[Hashable, Answer]]:
        answers = [(key, UNFINISHED) for key in self._too_long]
        self._too_long.clear()
        for key, hypotheses in self._search.step(alone=alone) if self._asked else ():
            sentence, source, insisted = asked = self._asked.pop(key)
            wanted = hypotheses if sentence.alternatives else hypotheses[:1]
            best, *others = (self._answer(source, hypothesis) for hypothesis in wanted)
            # Masks forced into an invented sentence would only hide that it is one.
            if not (insisted or best.doubtful) and lost(sentence.masks, best.text):
                self._begin(key, asked._replace(insists=True))
            else:
                answers.append((key, replace(best, alternatives=tuple(others)) if others else best))
        return answers

    def _begin(self, key: Hashable, asked: _Asked) -> None:
        sentence, numbers = asked.sentence, self._written.numbers
        guides: list[Guide] = []
        beam, limit = self._model.beam_for(sentence), self._model.longest_output(len(asked.source))
        if sentence.prefix:
            guides.append(Prefix([numbers[token] for token in self._written.split(sentence.prefix)]))
            limit += len(guides[-1].tokens)
        if asked.insists:
            guides.append(Masks(sentence.masks, sentence.text, self._written))
            beam = max(beam, _BEAM_FOR_MASKS)
        if sentence.thorough and UNKNOWN in numbers:
            guides.append(Banned([numbers[UNKNOWN]]))
        shortlist = None if sentence.thorough else self._translator.shortlist(sentence.target)
        self._search.add(key, Request(asked.source, limit, beam, shortlist, guides))
        self._asked[key] = asked

    def _answer(self, source: list[int], hypothesis: Hypothesis) -> Answer:
        read, written = self._read, self._written
        finished = hypothesis.tokens[-1:] == (written.numbers[END],)
        numbers = hypothesis.tokens[:-1] if finished else hypothesis.tokens
        tokens = [written.tokens[number] for number in numbers]
        answer = self._model.answer(tokens, statistics.fmean(hypothesis.scores or [0]), finished=finished)
        if not hypothesis.links:
            return answer
        links = Links(read.texts(source[:-1]), written.texts(numbers), hypothesis.links[: len(numbers)])
        return replace(answer, links=links)
