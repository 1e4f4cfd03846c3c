"""Encoder-decoder translators with SentencePiece tokens, and the choice of a back end for them."""

import json
import math
import shutil
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from dragoman.models.backends.added_tokens import AddedTokens, with_pieces
from dragoman.models.backends.ctranslate2_file import Unsupported, read_transformer, write_transformer
from dragoman.models.backends.ctranslate2_translator import CTranslate2Translator
from dragoman.models.backends.guided_translator import GuidedTranslator
from dragoman.models.backends.vocabulary import END, UNKNOWN, Side, Vocabulary, read_tokens
from dragoman.models.decoder.search import Shortlist
from dragoman.models.decoder.weights import Transformer
from dragoman.models.failures import Unusable
from dragoman.models.hardware import Hardware
from dragoman.models.model import Sizing
from dragoman.models.storage.files import read_table
from dragoman.models.tasks import Sentence, TranslationModel
from dragoman.text.protection.protect import Answer

_TOO_FEW_TO_JUDGE = 10

_SIDES: tuple[Side, Side] = "source", "target"


class Example(NamedTuple):
    """A sentence to train on: the numbers of the model's whole input, and of its whole output."""

    source: Sequence[int]
    target: Sequence[int]


class Seq2SeqModel(TranslationModel):
    """A translator in a CTranslate2 folder. Its family names the tokenizers, and may add a prompt."""

    doubtful_below = -math.inf
    """The mean log probability under which a translation is likely to be invented, if that was measured."""
    guided = False
    """Whether our decoder runs it on a CPU. CTranslate2 does if it has a part that ours lacks."""
    overflows_float16 = False
    learning_rate: float | None = None
    """How fast it is fine-tuned, as a part of its weights' own size. With none, it cannot be."""

    @property
    @abstractmethod
    def tokenizers(self) -> tuple[Path, Path]:
        """The files that split the source's and the target's text."""

    def tokens(self, side: Side) -> list[str]:
        return read_tokens(self.path, side)

    def prompt(self, source: str, target: str) -> list[str]:
        """The tokens that tell a model of several pairs which one is wanted."""
        return []

    @cached_property
    def end(self) -> Sequence[str]:
        """The tokens after a sentence. Some converters leave those to CTranslate2."""
        return [] if read_table(self.path / "config.json").get("add_source_eos") else [END]

    @property
    def beam(self) -> int:
        return self.settings.beam or 2

    def shortlist(self, target: str) -> Shortlist | None:
        """For our decoder, which asks once for each target."""
        return None

    def longest_output(self, source_tokens: int) -> int:
        """This stops a loop early."""
        return 3 * source_tokens + 12

    def transformer(self) -> Transformer:
        """The weights for our decoder. It raises `Unsupported` if they have a part that it lacks."""
        config, numbers = read_table(self.path / "config.json"), self.vocabulary.target.numbers
        start = config.get("decoder_start_token")
        if config.get("add_source_bos") or config.get("eos_token", END) != END or start not in numbers:
            raise Unsupported("config.json")
        if not all(
            each in side for each in (END, UNKNOWN) for side in (numbers, self.vocabulary.source.numbers)
        ):
            raise Unsupported("vocabulary")
        epsilon = config.get("layer_norm_epsilon") or 1e-5
        return self.matched(read_transformer(self.path, numbers[start], numbers[END], epsilon))

    def save(self, folder: Path, weights: Transformer, added: AddedTokens) -> None:
        """Write it into an empty folder in its family's format, with other weights and more tokens."""
        write_transformer(self.path, weights, folder)
        shutil.copyfile(self.path / "config.json", folder / "config.json")
        self.save_tokenizers(folder, added)
        tokens = {side: [*self.tokens(side), *added.of(side)] for side in _SIDES}
        files = {"shared": tokens["source"]} if tokens["source"] == tokens["target"] else tokens
        for name, own in files.items():
            (folder / f"{name}_vocabulary.json").write_text(json.dumps(own), encoding="utf-8")

    def save_tokenizers(self, folder: Path, added: AddedTokens) -> None:
        for file, side in zip(self.tokenizers, _SIDES, strict=True):
            (folder / file.name).write_bytes(with_pieces(file, added.of(side)))

    def save_shortlist(self, folder: Path, examples: Sequence[Example]) -> None:
        """Write its shortlist, if it has one, with room for every token that these examples need."""

    @cached_property
    def positions(self) -> int:
        return self.transformer().longest

    def matched(self, weights: Transformer) -> Transformer:
        """The same weights, if they have a row for each of our tokens."""
        rows = [len(stack.embeddings.values) for stack in (weights.encoder, weights.decoder)]
        if rows != [len(side.tokens) for side in (self.vocabulary.source, self.vocabulary.target)]:
            raise Unusable("its vocabulary is another model's")
        return weights

    @cached_property
    def vocabulary(self) -> Vocabulary:
        with self.loading():
            return Vocabulary(*self.tokenizers, self.tokens("source"), self.tokens("target"))

    def encode(self, sentence: Sentence) -> list[str]:
        """The whole input for `ctranslate2.Translator`."""
        prompt = self.prompt(sentence.source, sentence.target)
        return [*prompt, *self.vocabulary.encode(sentence.text), *self.end]

    def beam_for(self, sentence: Sentence) -> int:
        # Some hypotheses differ only in how they are cut into tokens, so alternatives need a few to spare.
        spare = sentence.alternatives + 2 if sentence.alternatives else 1
        return max(self.beam, 4 if sentence.thorough else 1, spare)

    def answer(self, tokens: Sequence[str], score: float, *, finished: bool) -> Answer:
        """`score` is the mean log probability of the tokens."""
        doubtful = len(tokens) > _TOO_FEW_TO_JUDGE and score < self.doubtful_below
        return Answer(self.vocabulary.decode(tokens), finished, doubtful, confidence=math.exp(score))

    def reads(self, text: str) -> bool:
        return self.vocabulary.reads(text)

    def writes(self, character: str) -> bool:
        return self.vocabulary.writes(character)

    def load(self, hardware: Hardware) -> Callable[[list[Sentence]], Sequence[Answer]]:
        return self._back_end(hardware)(self, hardware)

    def sizing(self, hardware: Hardware, *, bulk: bool) -> Sizing[Sentence]:
        return self._back_end(hardware).sizing(self, hardware, bulk=bulk)

    def takes_terms(self, device: str) -> bool:
        return self.guided and device == "cpu"

    def _back_end(self, hardware: Hardware) -> type[GuidedTranslator] | type[CTranslate2Translator]:
        if self.guided and hardware.device == "cpu":
            with suppress(Unsupported):
                self.transformer()
                return GuidedTranslator
        return CTranslate2Translator
