"""Turning a Transformers checkpoint into an int8 CTranslate2 model, layer by layer, with NumPy alone."""

from typing import Any

import numpy as np

from dragoman.models.backends.ctranslate2_specs import Activation
from dragoman.models.checkpoints import Array, Checkpoint
from dragoman.models.failures import Unusable

Spec = Any
"""One of CTranslate2's layer specifications, which have no type annotations."""

_ACTIVATIONS = {
    "relu": Activation.RELU,
    "gelu": Activation.GELU,
    "gelu_new": Activation.GELUTanh,
    "silu": Activation.SWISH,
    "swish": Activation.SWISH,
}

# Far more than any model has. What a file counts is made before there are weights to check it against.
MOST_TOKENS = 1 << 21
_MOST = {
    **dict.fromkeys(("encoder_layers", "decoder_layers", "num_layers", "num_decoder_layers"), 256),
    **dict.fromkeys(("encoder_attention_heads", "decoder_attention_heads", "num_heads"), 256),
    **dict.fromkeys(("d_model", "max_position_embeddings"), 8192),
    "vocab_size": MOST_TOKENS,
}


def check_counts(config: dict[str, Any]) -> None:
    for key, most in _MOST.items():
        if (count := config.get(key)) is not None and not (type(count) is int and 0 < count <= most):
            raise Unusable(f"its {key} in config.json is not a whole number from 1 to {most:,}")


def activation(name: str) -> Activation:
    if name not in _ACTIVATIONS:
        raise Unusable(f"its activation function, {name}, is not supported")
    return _ACTIVATIONS[name]


def matrix(spec: Spec, weight: Array, bias: Array | None = None) -> None:
    """Fill a layer and quantise it at once, so that the whole model is never in memory as float32.

    This overwrites `weight`.
    """
    if not np.isfinite(weight).all():
        raise Unusable("its weights are not all finite numbers")
    spec.weight = weight
    if bias is not None:
        spec.bias = bias
    spec.validate()
    spec.optimize("int8")


def linear(spec: Spec, checkpoint: Checkpoint, *names: str) -> None:
    """Fill a layer from one projection, or from several that CTranslate2 fuses."""
    weights = [checkpoint.load(f"{name}.weight") for name in names]
    bias = None
    if any(f"{name}.bias" in checkpoint for name in names):
        # The keys may have no bias, though the queries and values do.
        zeros = np.zeros(len(weights[0]), np.float32)
        keys = [f"{name}.bias" for name in names]
        bias = np.concatenate([checkpoint.load(key) if key in checkpoint else zeros for key in keys])
    matrix(spec, np.concatenate(weights), bias)


def attention(spec: Spec, checkpoint: Checkpoint, query: str, key: str, value: str, output: str) -> None:
    # Self-attention projects one input three ways. Cross-attention's keys and values have another input.
    inputs = [(query, key, value)] if len(spec.linear) == 2 else [(query,), (key, value)]
    for layer, names in zip(spec.linear, [*inputs, (output,)], strict=True):
        linear(layer, checkpoint, *names)


def norm(spec: Spec, checkpoint: Checkpoint, name: str) -> None:
    spec.gamma = checkpoint.load(f"{name}.weight")
    if hasattr(spec, "beta"):
        spec.beta = checkpoint.load(f"{name}.bias")


def bart_layers(stack: Spec, checkpoint: Checkpoint, name: str) -> None:
    """Fill the repeated layers of an encoder or a decoder whose weights are named as BART's are."""
    for number, layer in enumerate(stack.layer):
        at = f"{name}.layers.{number}"
        for ours, theirs in (("self_attention", "self_attn"), ("attention", "encoder_attn")):
            if block := getattr(layer, ours, None):
                projections = [f"{at}.{theirs}.{part}_proj" for part in ("q", "k", "v", "out")]
                attention(block, checkpoint, *projections)
                norm(block.layer_norm, checkpoint, f"{at}.{theirs}_layer_norm")
        linear(layer.ffn.linear_0, checkpoint, f"{at}.fc1")
        linear(layer.ffn.linear_1, checkpoint, f"{at}.fc2")
        norm(layer.ffn.layer_norm, checkpoint, f"{at}.final_layer_norm")
