"""Translating on our own decoder: sentences into requests with their guides, and hypotheses into answers."""

import statistics
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from dragoman.flow.stepping import Stepping
from dragoman.models.backends.guides import Banned, Masks, Prefix
from dragoman.models.backends.vocabulary import END, UNKNOWN
from dragoman.models.decoder.beam import Guide, Hypothesis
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
# The characters that may join at one step, since encoding them holds up the others.
_JOINING = 1000


class GuidedTranslator:
    """The loaded model: a function from a list to a list, whose batches may also be run step by step."""

    def __init__(self, model: "Seq2SeqModel", hardware: Hardware) -> None:
        self.model = model
        self.shortlist = cache(model.shortlist)
        self.decoder = Decoder(model.transformer(), hardware.threads)
        self.decoder.layer(self.shortlist(model.pair[1]))
        release_memory()

    @staticmethod
    def sizing(model: "Seq2SeqModel", hardware: Hardware, *, bulk: bool) -> Sizing[Sentence]:
        shape = Shape.of(model.transformer().decoder)
        memory = _ROWS * 96 * (shape.source + shape.target) * shape.heads * shape.depth * 4
        limit = max(_ROWS // model.beam, 8)
        return Sizing(
            hardware.spread(16),
            memory,
            4 * limit,
            4 * limit * 200,
            lambda each: len(each.text),
            Stepping(limit, _JOINING),
        )

    def running_batch(self) -> "GuidedBatch":
        return GuidedBatch(self)

    def __call__(self, sentences: list[Sentence]) -> list[Answer]:
        """The longest go first, so that the batch is full for as long as it can be."""
        batch, limit = self.running_batch(), max(_ROWS // self.model.beam, 8)
        waiting = sorted(range(len(sentences)), key=lambda index: len(sentences[index].text))
        answers: dict[Hashable, Answer] = {}
        while len(answers) < len(sentences):
            while waiting and len(sentences) - len(waiting) - len(answers) < limit:
                batch.add(index := waiting.pop(), sentences[index])
            answers.update(batch.step())
        return [answers[index] for index in range(len(sentences))]


class GuidedBatch:
    def __init__(self, translator: GuidedTranslator) -> None:
        self._translator = translator
        self._model = translator.model
        self._vocabulary = translator.model.vocabulary
        self._search = Search(translator.decoder)
        self._asked: dict[Hashable, tuple[Sentence, list[int]]] = {}
        self._too_long: list[Hashable] = []

    def add(self, key: Hashable, sentence: Sentence) -> None:
        model = self._model
        tokens = [
            *model.prompt(sentence.source, sentence.target),
            *self._vocabulary.encode(sentence.text),
            END,
        ]
        if len(tokens) > self._translator.decoder.network.longest:
            self._too_long.append(key)
            return
        source = [self._vocabulary.source.numbers[token] for token in tokens]
        shortlist = None if sentence.thorough else self._translator.shortlist(sentence.target)
        limit = model.longest_output(len(source)) + len(sentence.prefix)
        guides = list(self._guides(sentence))
        self._search.add(key, Request(source, limit, model.beam_for(sentence), shortlist, guides))
        self._asked[key] = sentence, source

    def discard(self, key: Hashable) -> None:
        self._search.discard(key)
        self._asked.pop(key, None)

    def step(self) -> list[tuple[Hashable, Answer]]:
        answers = [(key, UNFINISHED) for key in self._too_long]
        self._too_long.clear()
        for key, hypotheses in self._search.step() if self._asked else ():
            sentence, source = self._asked.pop(key)
            wanted = hypotheses if sentence.alternatives else hypotheses[:1]
            best, *others = (self._answer(source, hypothesis) for hypothesis in wanted)
            answers.append((key, replace(best, alternatives=tuple(others)) if others else best))
        return answers

    def _guides(self, sentence: Sentence) -> Iterator[Guide]:
        target = self._vocabulary.target
        if sentence.prefix:
            yield Prefix([target.numbers[token] for token in target.split(sentence.prefix)])
        if sentence.masks:
            yield Masks(sentence.masks, target)
        if sentence.thorough and UNKNOWN in target.numbers:
            yield Banned([target.numbers[UNKNOWN]])

    def _answer(self, source: list[int], hypothesis: Hypothesis) -> Answer:
        read, written = self._vocabulary.source, self._vocabulary.target
        finished = hypothesis.tokens[-1:] == (written.numbers[END],)
        numbers = hypothesis.tokens[:-1] if finished else hypothesis.tokens
        tokens = [written.tokens[number] for number in numbers]
        answer = self._model.answer(tokens, statistics.fmean(hypothesis.scores or [0]), finished=finished)
        if not hypothesis.links:
            return answer
        links = Links(read.texts(source[:-1]), written.texts(numbers), hypothesis.links[: len(numbers)])
        return replace(answer, links=links)
