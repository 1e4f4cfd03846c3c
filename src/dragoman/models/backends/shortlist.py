"""Choosing each token among those that the target language needs, instead of among all that the model has.

Scoring the whole vocabulary is two fifths of a small decoder's arithmetic. `scripts/make_shortlists.py` makes
the lists, for the models and targets on which they were measured to cost no quality. Each is a bit for each
token, under the tokens of the model's prefix that name its target.
"""

import base64
from collections.abc import Callable
from itertools import compress, pairwise
from pathlib import Path

import numpy as np

from dragoman.models.backends.vocabulary import read_tokens

_ALWAYS = ("<pad>", "</s>", "<unk>")


class Shortlist:
    """The `lists` of the model in a folder. `cue` is where two tokens of an input name its target."""

    def __init__(self, folder: Path, lists: dict[str, str], cue: slice) -> None:
        self._folder, self._cue = folder, cue
        self._tokens = read_tokens(folder, "target")
        self._ids = {token: number for number, token in enumerate(self._tokens)}
        self._lists = {
            cue: np.unpackbits(np.frombuffer(base64.b64decode(bits), np.uint8)) for cue, bits in lists.items()
        }

    def files(self) -> dict[str, bytes]:
        """The model's files with a vocabulary map among them, as CTranslate2 takes them."""
        rules = [(cue, compress(self._tokens, bits.tolist())) for cue, bits in self._lists.items()]
        lines = [f"{cue}\t{' '.join(allowed)}\n" for cue, allowed in rules]
        lines += (f"{token}\t{' '.join(own)}\n" for token in self._tokens if (own := _copies(token)))
        found = {path.name: path.read_bytes() for path in self._folder.iterdir() if path.is_file()}
        return {**found, "vmap.txt": "".join(lines).encode()}

    def covers(self, batch: list[list[str]]) -> bool:
        return all(" ".join(source[self._cue]) in self._lists for source in batch)

    def spelling(self, batch: list[list[str]]) -> Callable[[int], str]:
        """While it searches, CTranslate2 numbers a token by its place among those that its batch allows."""
        allowed = np.zeros(len(self._tokens), np.uint8)
        for cue in {" ".join(pair) for source in batch for pair in pairwise(source)} & self._lists.keys():
            allowed |= self._lists[cue][: len(allowed)]
        copies = (copy for source in batch for token in source for copy in _copies(token))
        allowed[[self._ids[token] for token in (*_ALWAYS, *copies) if token in self._ids]] = 1
        numbers = np.flatnonzero(allowed)
        return lambda place: self._tokens[int(numbers.take(place, mode="clip"))]


def _copies(token: str) -> tuple[str, ...]:
    """Any word of the source may be copied, and may become a noun. A form that the model lacks is <unk>."""
    return (token, token.title()) if token.startswith("▁") else ()
