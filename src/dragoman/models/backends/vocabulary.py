"""A model's SentencePiece tokens: from text, and back to text."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import Literal

from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer

from dragoman.models.failures import Unusable
from dragoman.models.storage.files import Files
from dragoman.text.scripts import script_of

Side = Literal["source", "target"]
Splitter = Callable[[str], list[str]]

END, UNKNOWN = "</s>", "<unk>"
_SPECIAL = re.compile(r"<(/?s|pad|unk|blank|extra_id_\d+)>|>>\w+<<")
_BYTE = re.compile(r"<0x([0-9A-F]{2})>")
_TOKENS_OF_A_SCRIPT = 200


class Tokens:
    """One side's tokens, in the order of their numbers."""

    def __init__(self, tokens: list[str], splitter: Splitter) -> None:
        self.tokens = tokens
        self.numbers = {token: number for number, token in enumerate(tokens)}
        self._splitter = splitter
        self.matching = cache(self._matching)

    def split(self, text: str) -> list[str]:
        tokens: list[str] = []
        # Both libraries raise on a lone surrogate, which JSON can carry.
        for piece in self._splitter(re.sub("[\ud800-\udfff]", "\ufffd", text)):
            # Text that happens to read "</s>" is text, and must not end the sentence.
            if piece[:1] in "<>" and _SPECIAL.fullmatch(piece):
                tokens += piece
            else:
                tokens.append(piece)
        return [token if token in self.numbers else UNKNOWN for token in tokens]

    def numbered(self, text: str) -> list[int]:
        return [self.numbers[token] for token in self.split(text)]

    def texts(self, numbers: Iterable[int]) -> tuple[str, ...]:
        """What each token spells. One that is only a part of a character spells nothing."""
        return tuple(map(self.spellings.__getitem__, numbers))

    def text(self, numbers: Iterable[int]) -> str:
        return b"".join(map(self._bytes.__getitem__, numbers)).decode(errors="replace")

    @cached_property
    def _bytes(self) -> list[bytes]:
        return list(map(_spelling, self.tokens))

    @cached_property
    def spellings(self) -> list[str]:
        return [each.decode(errors="ignore") for each in self._bytes]

    @cached_property
    def scripts(self) -> set[str]:
        """Those that it has words in, and not just a few stray letters."""
        counts = Counter(script_of(token[-1]) for token in self.tokens if token[-1:].isalpha())
        return {script for script, count in counts.items() if count >= _TOKENS_OF_A_SCRIPT}

    def _matching(self, pattern: str) -> dict[int, str]:
        """The tokens whose spellings fit a pattern, with those."""
        fits = re.compile(pattern).fullmatch
        return {number: text for number, text in enumerate(self.spellings) if text and fits(text)}


class Vocabulary:
    """A model's tokens on both sides, with the tokenizer's file for each. Safe to share between threads."""

    def __init__(
        self, source: Path, target: Path, source_tokens: list[str], target_tokens: list[str]
    ) -> None:
        self.source = Tokens(source_tokens, _splitter(source))
        is_shared = (source, source_tokens) == (target, target_tokens)
        self.target = self.source if is_shared else Tokens(target_tokens, _splitter(target))
        self._reads_character = lru_cache(maxsize=1 << 16)(self._reads)
        self.writes = lru_cache(maxsize=1 << 16)(self._writes)

    def encode(self, text: str) -> list[str]:
        return self.source.split(text)

    def decode(self, tokens: Iterable[str]) -> str:
        """An unknown token becomes U+FFFD, and other special tokens vanish."""
        # Joined here because the target's SentencePiece model garbles pieces that only the source's has,
        # and a model with one vocabulary for both does copy those.
        return b"".join(map(_spelling, tokens)).decode(errors="replace").strip(" ")

    def copied(self, source: Sequence[int]) -> list[int]:
        """The target's tokens that spell the same as these of the source."""
        if self.target is self.source:
            return list(source)
        text = self.decode(self.source.tokens[number] for number in source)
        # A language that is written without spaces has none before a name either.
        tokens = [*self.target.split(text), *self.target.split(text.replace(" ", "."))]
        return [self.target.numbers[token] for token in tokens]

    def reads(self, text: str) -> bool:
        return self._reads_character(text) if len(text) == 1 else self._reads(text)

    def _reads(self, text: str) -> bool:
        """Bytes can spell anything, but a model has learnt them only as its own scripts' rare letters."""
        tokens = self.encode(text)
        seen, in_bytes = self.decode(tokens), self.decode(filter(_BYTE.fullmatch, tokens))
        is_familiar = all(script_of(character) in self.source.scripts for character in in_bytes)
        return text.isspace() or (bool(seen) and "\ufffd" not in seen and is_familiar)

    def _writes(self, character: str) -> bool:
        written = self.decode(self.target.split(character))
        return character == " " or written == character != "\ufffd"


def _spelling(token: str) -> bytes:
    if token == UNKNOWN:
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


def read_tokens(folder: Path, side: Side) -> list[str]:
    """The tokens that a CTranslate2 model knows, from whichever file its converter wrote."""
    for stem in (f"{side}_vocabulary", "shared_vocabulary"):
        try:
            if (file := folder / f"{stem}.json").is_file():
                return [str(token) for token in json.loads(file.read_bytes())]
            if (file := folder / f"{stem}.txt").is_file():
                return file.read_text(encoding="utf-8").removesuffix("\n").split("\n")
        except (ValueError, TypeError):
            raise Unusable(f"its {file.name} is damaged") from None
    raise Unusable(f"it has no {side} vocabulary")


def read_pieces(file: Path) -> SentencePieceProcessor:
    if not (proto := file.read_bytes()):  # SentencePiece would take it, and fail at each use.
        raise Unusable(f"its {file.name} is empty")
    return SentencePieceProcessor(model_proto=proto)


def _splitter(file: Path) -> Splitter:
    if file.suffix != ".json":
        return partial(read_pieces(file).encode, out_type=str)
    tokenizer = Tokenizer.from_file(str(file))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True
    return lambda text: tokenizer.encode(text, add_special_tokens=False).tokens
