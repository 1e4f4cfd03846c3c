"""Marian, which is what OPUS-MT's models are."""

import re
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import langcodes
import numpy as np

from dragoman.models.backends import conversion
from dragoman.models.backends.ctranslate2 import CTranslate2Model
from dragoman.models.backends.ctranslate2_specs import TransformerSpec
from dragoman.models.backends.seq2seq import Seq2SeqModel
from dragoman.models.backends.vocabulary import read_tokens, token_files
from dragoman.models.checkpoints import Array, Checkpoint
from dragoman.models.failures import Unusable
from dragoman.models.need import Need
from dragoman.models.storage.files import Files, read_table
from dragoman.models.tasks import Sentence
from dragoman.text.protection.protect import Answer

_SHARED = "model.shared.weight"
_SOURCE = "model.encoder.embed_tokens.weight"
_TARGET = "model.decoder.embed_tokens.weight"
_OUTPUT = "lm_head.weight"

# A multilingual model's >>label<< for a language, best first, where that is not simply its ISO 639 code.
_LABELS = {
    "ar": "ara arb ar",
    "et": "est ekk et",
    "fa": "pes fas fa",
    "lv": "lav lvs lv",
    "ms": "zsm_Latn zlm_Latn msa ms",
    "no": "nob nor nb no",
    "pt-BR": "pob pt_BR pt_br",
    "sq": "sqi als sq",
    "sr": "srp_Cyrl srp sr",
    "sw": "swh swa sw",
    "tl": "tgl tgl_Latn tl",
    "zh": "cmn_Hans zho_Hans cmn zho zh_CN zh_cn zh",
    "zh-Hant": "cmn_Hant zho_Hant zh_TW zh_tw",
}


class Marian(CTranslate2Model[Sentence, Answer], Seq2SeqModel):
    family = "marian"
    known_by = "config.json, source.spm and target.spm"
    guided = True
    learning_rate = 0.003

    def check(self) -> None:
        self.prompt(*self.pair)

    @property
    def tokenizers(self) -> tuple[Path, Path]:
        return self.path / "source.spm", self.path / "target.spm"

    def prompt(self, source: str, target: str) -> list[str]:
        """The vocabulary is asked, so that a user's multilingual model needs no setting but its name."""
        if not self._labels:
            return []
        for wider in Need.translator(source, target).widened():
            for label in _labels_for(str(wider.target)):
                if f">>{label}<<" in self._labels:
                    return [f">>{label}<<"]
        raise Unusable(f"it has no >>token<< for {target}")

    @cached_property
    def _labels(self) -> set[str]:
        return {token for token in read_tokens(self.path, "source") if re.fullmatch(r">>\w+<<", token)}

    @classmethod
    def converted_files(cls, config: dict[str, Any], files: Files) -> list[Path]:
        source = files.find("source.spm")
        return [source, files.required("target.spm"), *token_files(files)] if source else []

    @classmethod
    def specification(cls, config: dict[str, Any], files: Files, checkpoint: Checkpoint) -> conversion.Spec:
        spec = TransformerSpec.from_config(
            (config["encoder_layers"], config["decoder_layers"]),
            config["encoder_attention_heads"],
            pre_norm=False,
            activation=conversion.activation(config["activation_function"]),
        )
        shared = config.get("share_encoder_decoder_embeddings", True)
        source = _tokens(files.required("vocab.json"))
        target = source if shared else _tokens(files.required("target_vocab.json"))
        spec.register_source_vocabulary(source)
        spec.register_target_vocabulary(target)
        for name in ("source.spm", "target.spm"):
            spec.register_file(str(files.required(name)))
        # Marian starts from a vector of zeros, so the start token's name is never looked at.
        spec.decoder.start_from_zero_embedding = True
        spec.config.decoder_start_token = "</s>"

        positions = _sinusoids(config["max_position_embeddings"], config["d_model"])
        for stack, name in ((spec.encoder, "model.encoder"), (spec.decoder, "model.decoder")):
            stack.scale_embeddings = config["d_model"] ** 0.5 if config.get("scale_embedding") else 1.0
            stack.position_encodings.encodings = positions
            conversion.bart_layers(stack, checkpoint, name)

        tied = (_SHARED, _SOURCE, _TARGET, _OUTPUT) if shared else ()
        bias = None
        if "final_logits_bias" in checkpoint:
            bias = checkpoint.load("final_logits_bias").ravel()[: len(target)]
        conversion.matrix(spec.encoder.embeddings[0], checkpoint.load(_SOURCE, *tied)[: len(source)])
        conversion.matrix(spec.decoder.embeddings, checkpoint.load(_TARGET, *tied, _OUTPUT)[: len(target)])
        # Some published files with tied embeddings also hold an output matrix that was never trained.
        output = (_TARGET, *tied, _OUTPUT) if config.get("tie_word_embeddings", True) else (_OUTPUT,)
        conversion.matrix(spec.decoder.projection, checkpoint.load(*output)[: len(target)], bias)
        return spec


@cache
def _labels_for(language: str) -> list[str]:
    if language in _LABELS:
        return _LABELS[language].split()
    try:
        three = langcodes.Language.get(language, normalize=False).to_alpha3()
    except (LookupError, ValueError):
        return [language]
    return [three, language, f"{three}_Latn"]


def _tokens(file: Path) -> list[str]:
    """Transformers appends <pad> only to have a row of zeros to start from. It must not be generated."""
    by_id = {number: token for token, number in read_table(file).items()}
    if not by_id or max(by_id) >= conversion.MOST_TOKENS:
        raise Unusable(f"its {file.name} is damaged")
    # A token that the original listed twice leaves a gap, whose row still has to be accounted for.
    tokens = [by_id.get(number, f"<extra_id_{number}>") for number in range(max(by_id) + 1)]
    return tokens[:-1] if tokens[-1] == "<pad>" else tokens


def _sinusoids(length: int, depth: int) -> Array:
    """All the sines and then all the cosines, where the original Transformer interleaves them."""
    angles = np.arange(length)[:, None] / 10_000 ** (np.arange(0, depth, 2) / depth)
    return np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)
