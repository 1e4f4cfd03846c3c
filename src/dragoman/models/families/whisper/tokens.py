"""Whisper's tokens: the prompt for a clip, and the words of an answer."""

import math
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from faster_whisper.tokenizer import Tokenizer
from tokenizers import Tokenizer as Pieces

from dragoman import languages
from dragoman.errors import LanguageError
from dragoman.models.tasks import Clip, Word

# In tokens. The model has positions for twice the first.
_MOST_WRITTEN, _MOST_HINTED, _MOST_KNOWN = 224, 100, 140
_MOST_BEFORE, _MOST_BEFORE_A_DRAFT = 60, 24

# Whisper often takes accented speech for one of these, which few recordings are in.
_SCAPEGOATS = {"haw", "jv", "la", "mi", "nn", "sa"}

_STOPS = (".", "?", "!", " ?", " !", '."', "。", "؟")

Ranking = list[tuple[str, float]]


class WhisperPrompt(NamedTuple):
    """The decoder reads the `lead` and the `known` words, and then writes at most `limit` tokens."""

    tokenizer: Tokenizer
    lead: list[int]
    known: list[int]
    guess: list[int]
    limit: int

    def text(self, tokens: Sequence[int]) -> str:
        return str(self.tokenizer.decode(list(tokens))).replace("\ufffd", "").strip()

    def words(self, tokens: Sequence[int], starts: Sequence[float]) -> list[Word]:
        """`starts` has the time of each token, and then the end of the last."""
        words, first = [], 0
        for word, pieces in zip(*self.tokenizer.split_to_word_tokens(list(tokens)), strict=True):
            words.append((starts[first], starts[first + len(pieces)], word.replace("\ufffd", "")))
            first += len(pieces)
        return words


class Prompter:
    """`among` limits the languages that may be detected."""

    def __init__(self, folder: Path, among: Collection[str], *, multilingual: bool) -> None:
        self._pieces = Pieces.from_file(str(folder / "tokenizer.json"))
        self._among = {languages.base(code) for code in among}
        self._multilingual = multilingual

    def number_of(self, token: str) -> int:
        if (number := self._pieces.token_to_id(token)) is None:
            raise LookupError(f"its tokenizer has no {token}")
        return number

    def name_of(self, number: int) -> str:
        return self._pieces.id_to_token(number) or ""

    def stops(self) -> list[int]:
        """The tokens that end a sentence."""
        spellings = (self._pieces.encode(mark, add_special_tokens=False).ids for mark in _STOPS)
        return [tokens[0] for tokens in spellings if len(tokens) == 1]

    def given(self, clip: Clip) -> Ranking | None:
        """None if the clip's language has to be detected."""
        return [(clip.language or "en", 1.0)] if clip.language or not self._multilingual else None

    def likeliest(self, tokens: Iterable[tuple[str, float]]) -> Ranking:
        """From the probabilities of the languages' tokens."""
        ranking = [(languages.normalize(token.strip("<|>")), probability) for token, probability in tokens]
        ranking = [(code, p / 10 if code in _SCAPEGOATS else p) for code, p in ranking]
        ranking = [entry for entry in ranking if not self._among or entry[0] in self._among]
        if not ranking:
            raise LanguageError("the recogniser knows none of the languages in models.languages")
        return sorted(ranking, key=lambda entry: -entry[1])[:3]

    def prompt(self, clip: Clip, language: str) -> WhisperPrompt:
        """Hints are taken as if they had been said before. A context in another language would mislead."""
        tokenizer, context = self._tokenizer(language, clip.into_english), clip.context

        def encoded(text: str) -> list[int]:
            return [token for token in tokenizer.encode(text) if token < tokenizer.eot]

        before = encoded(f" {', '.join(clip.hints)}.")[-_MOST_HINTED:] if clip.hints else []
        known, guess = [], []
        if context.language == language:
            before += encoded(context.before)[-(_MOST_BEFORE if clip.beam > 1 else _MOST_BEFORE_A_DRAFT) :]
            known, guess = encoded(context.known)[-_MOST_KNOWN:], encoded(context.guess)
        lead = [*([tokenizer.sot_prev, *before] if before else ()), *tokenizer.sot_sequence]
        lead.append(tokenizer.no_timestamps)
        # More than anyone could say in the time. Many languages are spelt a letter or a byte at a time.
        a_second = 10 if language == "en" or clip.into_english else 30
        limit = 12 + math.ceil((clip.audio.seconds - context.known_seconds) * a_second)
        limit = min(limit, _MOST_WRITTEN - len(known))
        return WhisperPrompt(tokenizer, lead, known, guess[:limit], limit)

    def _tokenizer(self, language: str, into_english: bool) -> Tokenizer:
        code = {"jv": "jw"}.get(language, languages.base(language))
        if not (self._pieces.token_to_id(f"<|{code}|>") if self._multilingual else code == "en"):
            name = languages.name(language)
            raise LanguageError(f"the recogniser does not know {name}; see models.recognizer")
        return Tokenizer(
            self._pieces, self._multilingual, "translate" if into_english else "transcribe", code
        )
