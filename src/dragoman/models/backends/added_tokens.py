"""Giving a model tokens for characters that it lacks: rows in its tables, and pieces in its tokenizers."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from sentencepiece import sentencepiece_model_pb2

from dragoman.models.backends.vocabulary import Side
from dragoman.models.decoder.weights import Matrix, Transformer
from dragoman.models.storage.files import read_table

# The start of a block that no normaliser touches.
_PRIVATE = 0xF0000


@dataclass(frozen=True, slots=True)
class AddedTokens:
    """Each side's new characters, with the number of the old token that each starts as a copy of.

    Sides that share a vocabulary have the same.
    """

    source: Mapping[str, int] = field(default_factory=dict)
    target: Mapping[str, int] = field(default_factory=dict)

    def of(self, side: Side) -> list[str]:
        return list(self.source if side == "source" else self.target)

    def extended(self, weights: Transformer) -> Transformer:
        """The weights with a row for each."""
        tied: dict[int, Matrix] = {}

        def longer(matrix: Matrix, added: Mapping[str, int]) -> Matrix:
            rows = matrix.rows(np.array([*range(len(matrix.values)), *added.values()]))
            return replace(rows, values=tied.setdefault(id(matrix.values), rows).values)

        encoder, decoder = weights.encoder, weights.decoder
        return replace(
            weights,
            encoder=replace(encoder, embeddings=longer(encoder.embeddings, self.source)),
            decoder=replace(decoder, embeddings=longer(decoder.embeddings, self.target)),
            output=longer(weights.output, self.target),
        )


def with_pieces(tokenizer: Path, characters: Sequence[str]) -> bytes:
    """A tokenizer's file, in which these are pieces of their own and are not normalised."""
    if not characters:
        return tokenizer.read_bytes()
    if tokenizer.suffix == ".json":
        return _table_with_pieces(tokenizer, characters)
    model = sentencepiece_model_pb2.ModelProto.FromString(tokenizer.read_bytes())  # type: ignore[attr-defined]
    known = {each.piece for each in model.pieces}
    for character in characters:
        if character not in known:
            model.pieces.add(piece=character, type="USER_DEFINED")
    return bytes(model.SerializeToString())


def _table_with_pieces(tokenizer: Path, characters: Sequence[str]) -> bytes:
    """The characters pass the normaliser in disguise, and only a plain space ends a word."""

    def replacing(old: str, new: str) -> dict[str, object]:
        return {"type": "Replace", "pattern": {"String": old}, "content": new}

    table = read_table(tokenizer)
    pieces = table["model"]["vocab"]
    least = min(score for _, score in pieces)
    pieces += [[character, least] for character in characters]
    disguises = [(character, chr(number)) for number, character in enumerate(characters, _PRIVATE)]
    steps = [
        *(replacing(character, disguise) for character, disguise in disguises),
        *filter(None, [table.get("normalizer")]),
        *(replacing(disguise, character) for character, disguise in disguises),
    ]
    table["normalizer"] = {"type": "Sequence", "normalizers": steps}
    for step in (table.get("pre_tokenizer") or {}).get("pretokenizers", ()):
        if step["type"] == "WhitespaceSplit":
            step |= {"type": "Split", "pattern": {"String": " "}, "behavior": "Removed", "invert": False}
    return json.dumps(table).encode()
