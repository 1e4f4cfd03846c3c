"""A CTranslate2 model's SentencePiece tokens: from text, back to text, and in shortlists."""

import base64
import json
import re
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from itertools import compress, pairwise
from pathlib import Path
from typing import Literal

import numpy as np
from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer

from dragoman.models.failures import Unusable
from dragoman.models.storage.files import Files

Splitter = Callable[[str], list[str]]

_UNKNOWN = "<unk>"
_ALWAYS_LISTED = ("<pad>", "</s>", _UNKNOWN)
_SPECIAL = re.compile(r"<(/?s|pad|unk|blank|extra_id_\d+)>|>>\w+<<")
_BYTE = re.compile(r"<0x([0-9A-F]{2})>")


class Vocabulary:
    """A model's tokens on both sides, with the tokenizer's file for each. Safe to share between threads."""

    def __init__(self, folder: Path, source: Path, target: Path) -> None:
        splitters = {file: _splitter(file) for file in {source, target}}
        self._source = splitters[source], frozenset(read_tokens(folder, "source"))
        self._target = splitters[target], frozenset(read_tokens(folder, "target"))
        self._reads_character = lru_cache(maxsize=1 << 16)(self._reads)
        self.writes = lru_cache(maxsize=1 << 16)(self._writes)

    def encode(self, text: str) -> list[str]:
        return _tokens(text, *self._source)

    def decode(self, tokens: Iterable[str]) -> str:
        """An unknown token becomes U+FFFD, and other special tokens vanish."""
        # Joined here because the target's SentencePiece model garbles pieces that only the source's has,
        # and a model with one vocabulary for both does copy those.
        return b"".join(map(_spelling, tokens)).decode(errors="replace").strip(" ")

    def reads(self, text: str) -> bool:
        return self._reads_character(text) if len(text) == 1 else self._reads(text)

    def _reads(self, text: str) -> bool:
        seen = self.decode(self.encode(text))
        return text.isspace() or (bool(seen) and "\ufffd" not in seen)

    def _writes(self, character: str) -> bool:
        written = self.decode(_tokens(character, *self._target))
        return character == " " or written == character != "\ufffd"


def _tokens(text: str, split: Splitter, known: frozenset[str]) -> list[str]:
    tokens: list[str] = []
    # Both libraries raise on a lone surrogate, which JSON can carry.
    for piece in split(re.sub("[\ud800-\udfff]", "\ufffd", text)):
        # Text that happens to read "</s>" is text, and must not end the sentence.
        parts = list(piece) if _SPECIAL.fullmatch(piece) else [piece]
        tokens += (part if part in known else _UNKNOWN for part in parts)
    return tokens


def _spelling(token: str) -> bytes:
    if token == _UNKNOWN:
        return "\ufffd".encode()
    if byte := _BYTE.fullmatch(token):
        return bytes.fromhex(byte[1])
    return b"" if _SPECIAL.fullmatch(token) else token.replace("▁", " ").encode()


def token_files(files: Files) -> list[Path]:
    """The files that `read_tokens` reads."""
    if shared := files.find("shared_vocabulary.json", "shared_vocabulary.txt"):
        return [shared]
    sides = ("source", "target")
    return [files.required(f"{side}_vocabulary.json", f"{side}_vocabulary.txt") for side in sides]


def read_tokens(folder: Path, side: Literal["source", "target"]) -> list[str]:
    """The tokens that a CTranslate2 model knows, from whichever file its converter wrote."""
    for stem in (f"{side}_vocabulary", "shared_vocabulary"):
        try:
            if (file := folder / f"{stem}.json").is_file():
                return [str(token) for token in json.loads(file.read_bytes())]
            if (file := folder / f"{stem}.txt").is_file():
                return file.read_text(encoding="utf-8").split("\n")
        except (ValueError, TypeError):
            raise Unusable(f"its {file.name} is damaged") from None
    raise Unusable(f"it has no {side} vocabulary")


def _splitter(file: Path) -> Splitter:
    if file.suffix != ".json":
        processor = SentencePieceProcessor(model_proto=file.read_bytes())
        return partial(processor.encode, out_type=str)
    tokenizer = Tokenizer.from_file(str(file))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True
    return lambda text: tokenizer.encode(text, add_special_tokens=False).tokens


class Shortlist:
    """The tokens that each target language needs, so that a search scores only those.

    Scoring the whole vocabulary is two fifths of a small decoder's arithmetic. `scripts/make_shortlists.py`
    makes the `lists`, for the models and targets on which they were measured to cost no quality. Each is a
    bit for each token, under the two tokens that name its target, which are at `cue` in an input.
    """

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
        allowed[[self._ids[token] for token in (*_ALWAYS_LISTED, *copies) if token in self._ids]] = 1
        numbers = np.flatnonzero(allowed)
        return lambda place: self._tokens[int(numbers.take(place, mode="clip"))]


def _copies(token: str) -> tuple[str, ...]:
    """Any word of the source may be copied, and may become a noun. A form that the model lacks is <unk>."""
    return (token, token.title()) if token.startswith("▁") else ()
