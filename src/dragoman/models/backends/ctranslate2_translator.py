"""Translating on CTranslate2, whose search takes whole batches and cannot be guided."""

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

import ctranslate2

from dragoman.models.backends.ctranslate2 import options
from dragoman.models.hardware import Hardware
from dragoman.models.model import MEGABYTE, Sizing
from dragoman.models.tasks import Sentence
from dragoman.text.protection.protect import UNFINISHED, Answer

if TYPE_CHECKING:
    from dragoman.models.backends.seq2seq import Seq2SeqModel

# In tokens. Models commonly have 512 positions.
_LONGEST = 500


class CTranslate2Translator:
    """The loaded model, as a function from a list to a list."""

    def __init__(self, model: "Seq2SeqModel", hardware: Hardware) -> None:
        self._model = model
        chosen = options(hardware)
        if model.overflows_float16:
            chosen["compute_type"] = _with_full_range(hardware.device)
        self._translator = ctranslate2.Translator(str(model.path), **chosen)

    @staticmethod
    def sizing(model: "Seq2SeqModel", hardware: Hardware, *, bulk: bool) -> Sizing[Sentence]:
        limit = hardware.batch(cpu=32, gpu=128)
        memory = limit * max(model.beam, 2) * (MEGABYTE + model.weights / 60)
        budget = limit * 96  # Live work is not sorted by length, so its batches have more padding.
        if bulk:
            # A decoding step has a fixed cost, which bulk work spreads over as many rows as a beam of 2 has.
            rows = limit * 2 if model.beam == 1 else limit
            # Beyond this many tokens, a batch outgrows the processor's caches and the allocator's heaps.
            limit, budget = 2 * rows, 48 * rows
        return Sizing(hardware.spread(16), memory, limit, budget, lambda each: len(model.encode(each)))

    def __call__(self, sentences: list[Sentence]) -> list[Answer]:
        inputs = [self._model.encode(sentence) for sentence in sentences]
        alike: defaultdict[tuple[bool, int], list[int]] = defaultdict(list)
        for index, sentence in enumerate(sentences):
            if len(inputs[index]) <= _LONGEST:
                alike[sentence.thorough, sentence.alternatives].append(index)
        answers: dict[int, Answer] = {}
        for chosen in alike.values():
            found = self._search([inputs[index] for index in chosen], sentences[chosen[0]])
            answers.update(zip(chosen, found, strict=True))
        return [answers.get(index, UNFINISHED) for index in range(len(sentences))]

    def _search(self, batch: list[list[str]], first: Sentence) -> list[Answer]:
        # CTranslate2 cuts in silence, so an output this long counts as cut.
        limit = min(self._model.longest_output(max(map(len, batch))), _LONGEST)
        beam = self._model.beam_for(first)
        try:
            results = self._translator.translate_batch(
                batch,
                beam_size=beam,
                num_hypotheses=beam if first.alternatives else 1,
                disable_unk=first.thorough,
                max_input_length=0,
                max_decoding_length=limit,
                return_scores=True,
            )
        except RuntimeError as error:
            # A model does not tell how many positions it has until one sentence needs more.
            if len(batch) == 1 and "position encodings" in str(error):
                return [UNFINISHED]
            raise
        answers = []
        for result in results:
            best, *others = (
                self._model.answer(tokens, score, finished=len(tokens) < limit)
                for tokens, score in zip(result.hypotheses, result.scores, strict=True)
            )
            answers.append(replace(best, alternatives=tuple(others)))
        return answers


def _with_full_range(device: str) -> str:
    """The quickest type on a device whose activations have float32's range."""
    supported = ctranslate2.get_supported_compute_types(device)
    return next((kind for kind in ("int8_bfloat16", "int8_float32") if kind in supported), "float32")
