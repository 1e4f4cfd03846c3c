"""A model on our own decoder: its size in memory, and its batches."""

from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from dragoman.flow.stepping import room_to_join
from dragoman.models.backends.guided_batch import GuidedBatch
from dragoman.models.decoder.graph import Threading
from dragoman.models.decoder.network import Shape
from dragoman.models.decoder.search import Decoder
from dragoman.models.hardware import Hardware, release_memory
from dragoman.models.model import MEGABYTE, Sizing
from dragoman.models.tasks import Sentence
from dragoman.text.protection.protect import Answer

if TYPE_CHECKING:
    from dragoman.models.backends.seq2seq import Seq2SeqModel

# A running batch's sentences, in bytes of text for each hypothesis, and the least that one counts for. That
# makes at most 80 rows, beyond which a product is hardly quicker for each. Live batches have half as many.
_CAPACITY, _LEAST = 7680, 96
# The tokens that a batch's rows have room for together, for each byte of its capacity.
_TOKENS = 0.65
# So many masks and terms in a sentence mostly come out right at the first search.
_FEW_DEMANDS = 4
# A step is too short for more threads than the first. More workers would wait for Python's lock.
_TEAM, _MOST_WORKERS = 4, 16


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
        in_child = bulk and hardware.shared
        team = 0 if in_child or hardware.threads == 1 else min(hardware.threads, _TEAM)
        hardware = replace(hardware.spread(_MOST_WORKERS), team=team)
        # ONNX Runtime packs a copy of what the tokens' table has too, and a team has its own of the decoder.
        memory = capacity * per_byte + model.weights * (0.8 if team else 0.3) / hardware.workers
        size = partial(_cost if in_child else _size, model)
        # A child process is handed a few running batches' worth at a time, so that few steps are half empty.
        return Sizing(hardware, memory, 3 * capacity // _LEAST, 3 * capacity, size, capacity)

    def running_batch(self) -> GuidedBatch:
        return GuidedBatch(self.model, self.decoder, self.shortlist, _TOKENS * self.capacity)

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


def _cost(model: "Seq2SeqModel", sentence: Sentence) -> int:
    """Its size, with the further and wider searches that many masks or terms bring.

    A child's batch runs to its end, even if it is cancelled, and other tenants' bulk work waits for it.
    """
    demands = len(sentence.masks) + len(sentence.terms)
    return _size(model, sentence) * (1 + max(demands - _FEW_DEMANDS, 0))


def _capacity(model: "Seq2SeqModel", shape: Shape) -> tuple[int, float]:
    """That of a running batch, and the memory for each byte of it. A large model has fewer rows."""
    planes = 0.7 * shape.source * np.dtype(shape.source_type).itemsize + shape.target * 4
    per_byte = _TOKENS * planes * shape.heads * shape.depth
    return min(_CAPACITY, int(max(150 * MEGABYTE, 1.2 * model.weights) / per_byte)), per_byte
