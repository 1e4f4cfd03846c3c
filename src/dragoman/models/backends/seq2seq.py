"""Encoder-decoder translators on CTranslate2."""

import math
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import ctranslate2

from dragoman.models.backends.ctranslate2 import options
from dragoman.models.backends.vocabulary import Shortlist, Vocabulary
from dragoman.models.hardware import Hardware
from dragoman.models.model import MEGABYTE, Sizing
from dragoman.models.storage.files import read_table
from dragoman.models.tasks import Sentence, TranslationModel
from dragoman.text.protection.protect import Answer

# In tokens. Models commonly have 512 positions.
_LONGEST = 500
_END = "</s>"
_TOO_FEW_TO_JUDGE = 10
# Tokens that show that a shortlist is read right.
_PROOF = 10
_UNFINISHED = Answer("", finished=False)


class Seq2SeqModel(TranslationModel):
    """A translator in a CTranslate2 folder. Its family names the tokenizers, and may add a prompt."""

    doubtful_below = -math.inf
    """The mean log probability under which a translation is likely to be invented, if that was measured."""

    @property
    @abstractmethod
    def tokenizers(self) -> tuple[Path, Path]:
        """The files that split the source's and the target's text."""

    def prompt(self, source: str, target: str) -> list[str]:
        """The tokens that tell a model of several pairs which one is wanted."""
        return []

    @cached_property
    def end(self) -> Sequence[str]:
        """The tokens after a sentence. Some converters leave those to CTranslate2."""
        return [] if read_table(self.path / "config.json").get("add_source_eos") else [_END]

    @property
    def beam(self) -> int:
        return self.settings.beam or 2

    def shortlist(self) -> Shortlist | None:
        return None

    @cached_property
    def vocabulary(self) -> Vocabulary:
        with self.loading():
            return Vocabulary(self.path, *self.tokenizers)

    def encode(self, sentence: Sentence) -> list[str]:
        """The whole input for `ctranslate2.Translator`."""
        prompt = self.prompt(sentence.source, sentence.target)
        return [*prompt, *self.vocabulary.encode(sentence.text), *self.end]

    def reads(self, text: str) -> bool:
        return self.vocabulary.reads(text)

    def writes(self, character: str) -> bool:
        return self.vocabulary.writes(character)

    def load(self, hardware: Hardware) -> "Seq2Seq":
        return Seq2Seq(self, hardware)

    def sizing(self, hardware: Hardware, *, bulk: bool) -> Sizing[Sentence]:
        self.encode(Sentence("", *self.pair))  # The tokenizer is loaded now, and not on the event loop.
        limit = hardware.batch(cpu=32, gpu=128)
        memory = limit * max(self.beam, 2) * (MEGABYTE + self.weights / 60)
        budget = limit * 96  # Live work is not sorted by length, so its batches have more padding.
        if bulk:
            # A decoding step has a fixed cost, which bulk work spreads over as many rows as a beam of 2 has.
            rows = limit * 2 if self.beam == 1 else limit
            # Beyond this many tokens, a batch outgrows the processor's caches and the allocator's heaps.
            limit, budget = 2 * rows, 48 * rows
        return Sizing(hardware.spread(16), memory, limit, budget, lambda each: len(self.encode(each)))


class Seq2Seq:
    """The loaded model, as a function from a list to a list."""

    def __init__(self, model: Seq2SeqModel, hardware: Hardware) -> None:
        self._model = model
        self._shortlist = model.shortlist() if hardware.device == "cpu" else None
        files = self._shortlist.files() if self._shortlist else None
        self._translator = ctranslate2.Translator(str(model.path), files=files, **options(hardware))
        # How a shortlist numbers its tokens is not documented. So nothing is handed over early until a batch
        # has shown that it reads right.
        self._readable = False

    def __call__(self, sentences: list[Sentence]) -> list[Answer]:
        return self.eagerly(sentences, None)

    def eagerly(
        self, sentences: list[Sentence], deliver: Callable[[int, Answer], None] | None
    ) -> list[Answer]:
        """Greedy search knows when a sentence is finished, so its caller need not wait for the longest."""
        inputs = [self._model.encode(sentence) for sentence in sentences]
        fitting = [index for index, tokens in enumerate(inputs) if len(tokens) <= _LONGEST]
        answers: dict[int, Answer] = {}
        for thorough in (False, True):
            chosen = [index for index in fitting if sentences[index].thorough == thorough]
            if batch := [inputs[index] for index in chosen]:
                if deliver and self._model.beam == 1 and not thorough and len(batch) > 1:
                    found = self._follow(batch, chosen, deliver)
                else:
                    found = self._search(batch, thorough, None)
                answers.update(zip(chosen, found, strict=True))
        return [answers.get(index, _UNFINISHED) for index in range(len(sentences))]

    def _shortlist_for(self, batch: list[list[str]]) -> Shortlist | None:
        return self._shortlist if self._shortlist and self._shortlist.covers(batch) else None

    def _follow(
        self, batch: list[list[str]], indexes: list[int], deliver: Callable[[int, Answer], None]
    ) -> list[Answer]:
        spell = own.spelling(batch) if (own := self._shortlist_for(batch)) else None
        model, readable = self._model, self._readable or not spell
        steps: defaultdict[int, list[Any]] = defaultdict(list)
        early: dict[int, Answer] = {}

        # CTranslate2 lets go of this on one of its own threads, so it must not hold the translator (`self`).
        def on_step(step: Any) -> bool:
            so_far = steps[row := step.batch_id]
            so_far.append(step)
            if step.is_last:
                *tokens, last = (spell(each.token_id) if spell else each.token for each in so_far)
                if last == _END:
                    score = sum(each.log_prob for each in so_far) / len(so_far)
                    early[row] = _answer(model, tokens, True, score)
                    if readable:
                        deliver(indexes[row], early[row])
            return False

        found = self._search(batch, False, on_step)
        if spell and sum(len(steps[row]) - 1 for row in early) >= _PROOF:
            self._readable = all(answer.text == found[row].text for row, answer in early.items())
        return found

    def _search(
        self, batch: list[list[str]], thorough: bool, on_step: Callable[[Any], bool] | None
    ) -> list[Answer]:
        # This stops a loop early. CTranslate2 cuts in silence, so an output this long counts as cut.
        limit = min(3 * max(map(len, batch)) + 12, _LONGEST)
        try:
            results = self._translator.translate_batch(
                batch,
                beam_size=max(self._model.beam, 4) if thorough else self._model.beam,
                disable_unk=thorough,
                use_vmap=not thorough and self._shortlist_for(batch) is not None,
                max_input_length=0,
                max_decoding_length=limit,
                return_scores=True,
                callback=on_step,
            )
        except RuntimeError as error:
            # A model does not tell how many positions it has until one sentence needs more.
            if len(batch) == 1 and "position encodings" in str(error):
                return [_UNFINISHED]
            raise
        best = [(result.hypotheses[0], result.scores[0]) for result in results]
        return [_answer(self._model, tokens, len(tokens) < limit, score) for tokens, score in best]


def _answer(model: Seq2SeqModel, tokens: list[str], finished: bool, score: float) -> Answer:
    doubtful = len(tokens) > _TOO_FEW_TO_JUDGE and score < model.doubtful_below
    return Answer(model.vocabulary.decode(tokens), finished, doubtful)
