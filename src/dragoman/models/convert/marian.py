"""Marian, which is what OPUS-MT's models are."""

from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import TransformerSpec

from dragoman.models.convert import layers
from dragoman.models.convert.checkpoint import Checkpoint
from dragoman.models.convert.tensor import Array
from dragoman.models.failures import Unusable
from dragoman.models.files import Files, read_table

_SHARED = "model.shared.weight"
_SOURCE = "model.encoder.embed_tokens.weight"
_TARGET = "model.decoder.embed_tokens.weight"
_OUTPUT = "lm_head.weight"


def build(config: dict[str, Any], files: Files, checkpoint: Checkpoint) -> layers.Spec:
    spec = TransformerSpec.from_config(
        (config["encoder_layers"], config["decoder_layers"]),
        config["encoder_attention_heads"],
        pre_norm=False,
        activation=layers.activation(config["activation_function"]),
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
        layers.bart_layers(stack, checkpoint, name)

    tied = (_SHARED, _SOURCE, _TARGET, _OUTPUT) if shared else ()
    bias = (
        checkpoint.load("final_logits_bias").ravel()[: len(target)]
        if "final_logits_bias" in checkpoint
        else None
    )
    layers.matrix(spec.encoder.embeddings[0], checkpoint.load(_SOURCE, *tied)[: len(source)])
    layers.matrix(spec.decoder.embeddings, checkpoint.load(_TARGET, *tied, _OUTPUT)[: len(target)])
    layers.matrix(spec.decoder.projection, checkpoint.load(_OUTPUT, _TARGET, *tied)[: len(target)], bias)
    return spec


def _tokens(file: Path) -> list[str]:
    """Transformers appends <pad> only to have a row of zeros to start from. It must not be generated."""
    by_id = {number: token for token, number in read_table(file).items()}
    if not by_id or max(by_id) >= layers.MOST_TOKENS:
        raise Unusable(f"its {file.name} is damaged")
    # A token that the original listed twice leaves a gap, whose row still has to be accounted for.
    tokens = [by_id.get(number, f"<extra_id_{number}>") for number in range(max(by_id) + 1)]
    return tokens[:-1] if tokens[-1] == "<pad>" else tokens


def _sinusoids(length: int, depth: int) -> Array:
    """All the sines and then all the cosines, where the original Transformer interleaves them."""
    angles = np.arange(length)[:, None] / 10_000 ** (np.arange(0, depth, 2) / depth)
    return np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)
