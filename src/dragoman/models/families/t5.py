"""T5, and version 1.1, which FLAN-T5 is: a gated feed-forward layer and an output matrix of its own."""

import base64
import json
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor

from dragoman import languages
from dragoman.models.backends import conversion
from dragoman.models.backends.ctranslate2 import CTranslate2Model
from dragoman.models.backends.ctranslate2_specs import TransformerSpec
from dragoman.models.backends.seq2seq import Example, Seq2SeqModel
from dragoman.models.backends.vocabulary import UNKNOWN, token_files
from dragoman.models.checkpoints import Checkpoint
from dragoman.models.decoder.search import Shortlist
from dragoman.models.failures import Unusable
from dragoman.models.storage.files import Files, LocalFiles, read_table
from dragoman.models.tasks import Sentence
from dragoman.text.protection.protect import Answer

_EMBEDDINGS = ("shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight")
# Models that were measured to do as well with greedy search and our checks as with a beam of 4 and none.
_GREEDY = {"google-t5/t5-small"}
_SHORTLIST = "shortlist.json"


class T5(CTranslate2Model[Sentence, Answer], Seq2SeqModel):
    family = "t5"
    known_by = "config.json and spiece.model or tokenizer.json"
    # When it loses the thread it writes a fluent sentence about something else. On news, those have a mean
    # log probability below -1.0, and real translations stay above -0.75.
    doubtful_below = -0.9
    guided = True
    overflows_float16 = True
    learning_rate: float | None = 0.006

    @property
    def tokenizers(self) -> tuple[Path, Path]:
        both = LocalFiles(self.path).required("spiece.model", "tokenizer.json")
        return both, both

    def prompt(self, source: str, target: str) -> list[str]:
        source, target = (languages.name(languages.base(code)) for code in (source, target))
        return self.vocabulary.encode(f"translate {source} to {target}:")

    @property
    def beam(self) -> int:
        return self.settings.beam or (1 if self.name in _GREEDY else 2)

    def shortlist(self, target: str) -> Shortlist | None:
        if (common := self._common_tokens(target)) is None:
            return None
        tokens, numbers = self.vocabulary.target.tokens, self.vocabulary.target.numbers

        def copies(source: Sequence[int]) -> NDArray[np.intp]:
            """Any token of the source may be copied, and a word may become a noun."""
            nouns = (numbers.get(tokens[each].title(), each) for each in source)
            return np.array([*source, *nouns, numbers[UNKNOWN]])

        return Shortlist(common, copies)

    def save_shortlist(self, folder: Path, examples: Sequence[Example]) -> None:
        if (common := self._common_tokens(self.pair[1])) is not None:
            tokens = set(common.tolist()).union(*(each.target for each in examples))
            (folder / _SHORTLIST).write_text(json.dumps({self.pair[1]: sorted(tokens)}))

    def _common_tokens(self, target: str) -> NDArray[np.intp] | None:
        """`scripts/make_shortlists.py` makes the lists, a bit for each token, where they cost no quality.

        A model that was trained here has its own.
        """
        if (own := self.path / _SHORTLIST).is_file():
            tokens = read_table(own).get(target)
            return np.array(tokens, np.intp) if tokens else None
        lists = json.loads(resources.files(__package__).joinpath("t5_shortlists.json").read_bytes())
        bits = lists.get(self.name, {}).get(target)
        return (
            np.flatnonzero(np.unpackbits(np.frombuffer(base64.b64decode(bits), np.uint8))) if bits else None
        )

    @classmethod
    def converted_files(cls, config: dict[str, Any], files: Files) -> list[Path]:
        if config.get("decoder_start_token") != "<pad>":
            return []
        return [files.required("spiece.model", "tokenizer.json"), *token_files(files)]

    @classmethod
    def specification(cls, config: dict[str, Any], files: Files, checkpoint: Checkpoint) -> conversion.Spec:
        feed_forward = config.get("feed_forward_proj", "relu")
        # For historical reasons "gated-gelu" means the tanh approximation.
        function = "gelu_new" if feed_forward == "gated-gelu" else feed_forward.removeprefix("gated-")
        spec = TransformerSpec.from_config(
            (config["num_layers"], config.get("num_decoder_layers") or config["num_layers"]),
            config["num_heads"],
            activation=conversion.activation(config.get("dense_act_fn", function)),
            ffn_glu=feed_forward.startswith("gated-"),
            relative_attention_bias=True,
            rms_norm=True,
        )
        tokenizer = files.required("spiece.model", "tokenizer.json")
        tokens = _tokens(tokenizer, config["vocab_size"])
        spec.register_source_vocabulary(tokens)
        spec.register_target_vocabulary(tokens)
        spec.register_file(str(tokenizer))
        spec.config.bos_token = spec.config.decoder_start_token = "<pad>"
        spec.config.layer_norm_epsilon = config.get("layer_norm_epsilon", 1e-6)

        distance = config.get("relative_attention_max_distance", 128)
        _stack(spec.encoder, checkpoint, "encoder", distance)
        _stack(spec.decoder, checkpoint, "decoder", distance)
        for embeddings in (spec.encoder.embeddings[0], spec.decoder.embeddings):
            conversion.matrix(embeddings, checkpoint.load(*_EMBEDDINGS))
        tied = config.get("tie_word_embeddings", True)
        conversion.matrix(
            spec.decoder.projection, checkpoint.load("lm_head.weight", *(_EMBEDDINGS if tied else ()))
        )
        # Transformers 5 writes this key; before it, tying the weights implied the scaling.
        if config.get("scale_decoder_outputs", tied):
            spec.decoder.scale_outputs = config["d_model"] ** -0.5
        return spec


def _tokens(tokenizer: Path, size: int) -> list[str]:
    if tokenizer.suffix == ".json":
        pieces = [piece for piece, _score in read_table(tokenizer)["model"]["vocab"]]
    else:
        try:
            processor = SentencePieceProcessor(model_proto=tokenizer.read_bytes())
        except RuntimeError:
            raise Unusable(f"its {tokenizer.name} is damaged") from None
        pieces = processor.id_to_piece(list(range(len(processor))))
    # The other rows are sentinels and padding. They need only distinct names that decoding drops.
    return pieces + [f"<extra_id_{number}>" for number in range(len(pieces), size)]


def _stack(stack: conversion.Spec, checkpoint: Checkpoint, name: str, distance: int) -> None:
    stack.scale_embeddings = False
    conversion.norm(stack.layer_norm, checkpoint, f"{name}.final_layer_norm")
    # Only the first layer has a table of position biases; the others borrow it.
    biases = checkpoint.load(f"{name}.block.0.layer.0.SelfAttention.relative_attention_bias.weight")
    for number, layer in enumerate(stack.layer):
        at = f"{name}.block.{number}.layer"
        layer.self_attention.relative_attention_bias = biases
        layer.self_attention.relative_attention_max_distance = np.int32(distance)
        _attention(layer.self_attention, checkpoint, f"{at}.0", "SelfAttention")
        if name == "decoder":
            _attention(layer.attention, checkpoint, f"{at}.1", "EncDecAttention")
        _feed_forward(layer.ffn, checkpoint, f"{at}.{2 if name == 'decoder' else 1}")


def _attention(block: conversion.Spec, checkpoint: Checkpoint, at: str, kind: str) -> None:
    block.queries_scale = 1.0  # T5 does not divide by the root of the head size.
    conversion.attention(block, checkpoint, *(f"{at}.{kind}.{part}" for part in "qkvo"))
    conversion.norm(block.layer_norm, checkpoint, f"{at}.layer_norm")


def _feed_forward(block: conversion.Spec, checkpoint: Checkpoint, at: str) -> None:
    gated = hasattr(block, "linear_0_noact")
    inputs = {"linear_0": "wi_0", "linear_0_noact": "wi_1"} if gated else {"linear_0": "wi"}
    for ours, theirs in (inputs | {"linear_1": "wo"}).items():
        conversion.linear(getattr(block, ours), checkpoint, f"{at}.DenseReluDense.{theirs}")
    conversion.norm(block.layer_norm, checkpoint, f"{at}.layer_norm")
