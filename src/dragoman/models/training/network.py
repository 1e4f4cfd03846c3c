"""Every family's Transformer in PyTorch, built from the weights that our decoder runs.

The base's matrices stay as they are, and each learns a change of low rank (LoRA: Hu and others, 2021). That
needs a quarter of the memory, and makes a checkpoint small. A change is measured against the size of its own
matrix, so that one rate suits layers whose weights differ a hundredfold.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dragoman.models.decoder.weights import (
    LONGEST,
    Activation,
    CrossAttention,
    FeedForward,
    Floats,
    Matrix,
    Norm,
    SelfAttention,
    Ssru,
    Stack,
    Sublayer,
    Transformer,
)

_RANK = 64
PADDING = -1

_ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "relu": functional.relu,
    "swish": functional.silu,
    "gelu": functional.gelu,
    "gelu_tanh": partial(functional.gelu, approximate="tanh"),
}
# A new token's row must travel from its likeness to a place of its own, in few steps.
_NEW_ROW_PACE = 3.0


def _floats(values: Tensor) -> Floats:
    return values.detach().float().cpu().numpy()


def _size(weights: Tensor) -> float:
    return float(weights.square().mean().sqrt())


def _rounded(values: Floats) -> Any:
    """Round at random. The base lies on the grid, so rounding to the nearest would undo small changes."""
    noise = np.random.default_rng(len(values)).random(values.shape, np.float32)
    return np.clip(np.floor(values + noise), -127, 127).astype(np.int8)


class _Change(nn.Module):
    """A vector of the base's, and what is added to it."""

    base: Tensor

    def __init__(self, base: Floats | Tensor, pace: float = 1.0) -> None:
        super().__init__()
        self.register_buffer("base", torch.as_tensor(np.array(base, np.float32)), persistent=False)
        self.change = nn.Parameter(torch.zeros_like(self.base))
        self._step = pace * _size(self.base) if self.base.numel() else 0.0

    def forward(self) -> Tensor:
        return self.base + self._step * self.change


class _Linear(nn.Module):
    weight: Tensor

    def __init__(self, matrix: Matrix, numbers: torch.dtype) -> None:
        super().__init__()
        self._matrix = matrix
        weight = torch.from_numpy(matrix.values * matrix.scale[:, None])
        self.register_buffer("weight", weight.to(numbers), persistent=False)
        outputs, inputs = weight.shape
        rank = min(_RANK, outputs, inputs)
        self.down = nn.Parameter(torch.randn(rank, inputs))
        self.up = nn.Parameter(torch.zeros(outputs, rank))
        self.bias = None if matrix.bias is None else _Change(matrix.bias)
        # Queries, keys and values lie in one matrix, and are not of one size.
        sizes = weight.square().mean(dim=1, keepdim=True).sqrt() / rank**0.5
        self.sizes = nn.Buffer(sizes, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        numbers = self.weight.dtype
        if step := self._matrix.input_step:
            x = x.clamp(-255 * step, 255 * step) if x.min() >= 0 else x.clamp(-127 * step, 127 * step)
        rows = x.flatten(0, -2).to(numbers)
        y = functional.linear(rows, self.weight, self.bias().to(numbers) if self.bias else None)
        y = torch.addmm(y, rows @ self.down.to(numbers).T, (self.up * self.sizes).to(numbers).T)
        return y.view(*x.shape[:-1], -1)

    def learnt(self) -> Matrix:
        """A row keeps its grid unless it has outgrown it."""
        old = self._matrix
        values = old.values + _floats((self.up * self.sizes) @ self.down) / old.scale[:, None]
        growth = np.maximum(np.abs(values).max(axis=1) / np.float32(127), 1)
        bias = _floats(self.bias()) if self.bias else None
        return replace(old, values=_rounded(values / growth[:, None]), scale=old.scale * growth, bias=bias)


class _Norm(nn.Module):
    def __init__(self, norm: Norm) -> None:
        super().__init__()
        self._epsilon = norm.epsilon
        self.scale = _Change(norm.scale)
        self.bias = None if norm.bias is None else _Change(norm.bias)

    def forward(self, x: Tensor) -> Tensor:
        if self.bias is None:
            return functional.rms_norm(x, x.shape[-1:], self.scale(), self._epsilon)
        return functional.layer_norm(x, x.shape[-1:], self.scale(), self.bias(), self._epsilon)

    def learnt(self) -> Norm:
        return Norm(_floats(self.scale()), _floats(self.bias()) if self.bias else None, self._epsilon)


class _Table(nn.Module):
    """A row for each token, in the steps of its grid. Only the last `added` rows learn."""

    def __init__(self, matrix: Matrix, added: int) -> None:
        super().__init__()
        self._known = matrix.values[: len(matrix.values) - added]
        self.known = nn.Buffer(torch.tensor(self._known), persistent=False)
        self.change = _Change(matrix.values[len(self._known) :].astype(np.float32), _NEW_ROW_PACE)

    def forward(self, tokens: Tensor) -> Tensor:
        count = len(self.known)
        rows = self.known[tokens.clamp(0, count - 1)].float()
        if len(added := self.added()):
            rows = torch.where((tokens >= count)[..., None], added[(tokens - count).clamp(min=0)], rows)
        return rows

    def added(self) -> Tensor:
        return cast(Tensor, self.change()).clamp(-127, 127)

    def learnt(self) -> Any:
        return np.concatenate([self._known, _floats(self.added()).round().astype(np.int8)])


class _Sublayer(nn.Module):
    """One of the four kinds. Its matrices have the names that they have in `weights.py`."""

    def __init__(self, sublayer: Sublayer, stack: Stack, numbers: torch.dtype) -> None:
        super().__init__()
        self._base, self._heads, self._query_scale = sublayer, stack.heads, stack.query_scale
        parts = {name: getattr(sublayer, name) for name in sublayer.__slots__}
        self.matrices = nn.ModuleDict(
            {name: _Linear(part, numbers) for name, part in parts.items() if isinstance(part, Matrix)}
        )
        self.norm = _Norm(sublayer.norm)

    def forward(self, x: Tensor, own_bias: Tensor, source: Tensor, source_bias: Tensor) -> Tensor:
        matrices = self.matrices
        match self._base:
            case SelfAttention():
                mixed = self._attend(*matrices["query_key_value"](x).chunk(3, dim=-1), bias=own_bias)
                return cast(Tensor, matrices["output"](mixed))
            case CrossAttention():
                keys, values = matrices["key_value"](source).chunk(2, dim=-1)
                mixed = self._attend(matrices["query"](x), keys, values, bias=source_bias)
                return cast(Tensor, matrices["output"](mixed))
            case FeedForward(activation=activation):
                inner = _ACTIVATIONS[activation](matrices["inner"](x))
                if "linear" in matrices:
                    inner = inner * matrices["linear"](x)
                return cast(Tensor, matrices["outer"](inner))
            case Ssru():
                return _recur(matrices["cell"](x).float(), matrices["forget"](x).float().sigmoid())

    def learnt(self) -> Sublayer:
        matrices: dict[str, Any] = {
            name: cast(_Linear, each).learnt() for name, each in self.matrices.items()
        }
        return replace(self._base, norm=self.norm.learnt(), **matrices)

    def _attend(self, *parts: Tensor, bias: Tensor) -> Tensor:
        queries, keys, values = (
            torch.unflatten(each, -1, (self._heads, -1)).transpose(1, 2).float() for each in parts
        )
        mixed = functional.scaled_dot_product_attention(queries, keys, values, bias, scale=self._query_scale)
        return mixed.transpose(1, 2).flatten(2)


def _recur(fresh: Tensor, kept: Tensor) -> Tensor:
    cell, cells = torch.zeros_like(fresh[:, 0]), []
    for new, share in zip(fresh.unbind(1), kept.unbind(1), strict=True):
        cells.append(cell := torch.lerp(new, cell, share))
    return torch.stack(cells, dim=1).relu()


def _buffer(values: Floats | None) -> Any:
    return None if values is None else nn.Buffer(torch.tensor(values), persistent=False)


class _Stack(nn.Module):
    def __init__(self, stack: Stack, table: _Table, numbers: torch.dtype) -> None:
        super().__init__()
        self._base, self.table = stack, table
        self.scale = _buffer(stack.embeddings.scale)
        self.positions, self.distances = _buffer(stack.positions), _buffer(stack.distances)
        self.sublayers = nn.ModuleList(_Sublayer(each, stack, numbers) for each in stack.sublayers)
        self.last_norm = _Norm(stack.last_norm) if stack.last_norm else None

    def forward(self, tokens: Tensor, hidden: Tensor, source: Tensor, source_bias: Tensor) -> Tensor:
        """Padding is a vector of zeros. Self-attention does not see the keys that `hidden` marks."""
        x = self.table(tokens) * (self.scale[tokens] * (tokens != PADDING))[..., None]
        places = torch.arange(tokens.shape[1], device=tokens.device)
        if self.positions is not None:
            x = x + self.positions[places]
        bias = hidden
        if self.distances is not None:
            bias = bias + self.distances[places - places[:, None] + LONGEST].permute(2, 0, 1)
        for sublayer in self.sublayers:
            norm = cast(_Sublayer, sublayer).norm
            x = x + sublayer(norm(x) if self.last_norm else x, bias, source, source_bias)
            x = x if self.last_norm else norm(x)
        return cast(Tensor, self.last_norm(x) if self.last_norm else x)

    def learnt(self, table: Any) -> Stack:
        return replace(
            self._base,
            embeddings=replace(self._base.embeddings, values=table),
            sublayers=[cast(_Sublayer, each).learnt() for each in self.sublayers],
            last_norm=self.last_norm.learnt() if self.last_norm else None,
        )


class TrainedNetwork(nn.Module):
    """`added` counts the new tokens at the end of the source's vocabulary and of the target's.

    Products are taken in the type `numbers`, and all else in 32 bits.
    """

    def __init__(self, base: Transformer, added: tuple[int, int], numbers: torch.dtype) -> None:
        super().__init__()
        self._base = base
        tables: dict[int, _Table] = {}

        def table(matrix: Matrix, count: int) -> _Table:
            """Tied matrices stay tied."""
            if id(matrix.values) not in tables:
                tables[id(matrix.values)] = _Table(matrix, count)
            return tables[id(matrix.values)]

        self.encoder = _Stack(base.encoder, table(base.encoder.embeddings, added[0]), numbers)
        self.decoder = _Stack(base.decoder, table(base.decoder.embeddings, added[1]), numbers)
        self.output = table(base.output, added[1])
        known = len(self.output.known)
        scale = torch.tensor(base.output.scale)[:, None]
        self.known_output = nn.Buffer((self.output.known * scale[:known]).to(numbers), persistent=False)
        self.added_scale, self.bias = nn.Buffer(scale[known:], persistent=False), _buffer(base.output.bias)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """The scores for each place of `target` that is not padding, given the tokens before it."""
        padding = torch.where(source == PADDING, -torch.inf, 0)[:, None, None]
        encoded = self.encoder(source, padding, None, None)
        start = PADDING if self._base.start is None else self._base.start
        before = functional.pad(target[:, :-1], (1, 0), value=start)
        future = torch.full((target.shape[1],) * 2, -torch.inf, device=target.device).triu(1)
        states = self.decoder(before, future, encoded, padding)[target != PADDING]
        known = functional.linear(states.to(self.known_output.dtype), self.known_output)
        scores = torch.cat([known, functional.linear(states, self.output.added() * self.added_scale)], dim=1)
        return scores if self.bias is None else scores + self.bias

    def scale_changes(self, part: float) -> None:
        """Keep this part of what it has learnt. A new token has no base to go back to, and stays."""
        with torch.no_grad():
            for module in self.modules():
                if isinstance(module, _Linear):
                    module.up.mul_(part)
                elif isinstance(module, _Change) and module.base.ndim == 1:
                    module.change.mul_(part)

    def learnt(self) -> Transformer:
        """The base with all its changes, in 8 bits again."""
        values = {table: table.learnt() for table in {self.encoder.table, self.decoder.table, self.output}}
        return replace(
            self._base,
            encoder=self.encoder.learnt(values[self.encoder.table]),
            decoder=self.decoder.learnt(values[self.decoder.table]),
            output=replace(self._base.output, values=values[self.output]),
        )
