"""General text for a model to rehearse, so that it does not forget how to translate it.

`general.txt` has everyday and news-like sentences, written by a language model. So few would soon be learnt
by heart, so they serve as frames into which words from all over the model's vocabulary are put.
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from itertools import chain

from dragoman.models.backends.seq2seq import Example, Seq2SeqModel
from dragoman.models.hardware import Hardware
from dragoman.models.tasks import Sentence
from dragoman.models.training.examples import example

# The commonest tokens carry the grammar, and stay. This part of the others is replaced.
_KEPT, _REPLACED = 60, 0.25
# The chance that a sentence goes on with another, since general text has long ones.
_JOINED = 0.35


def english() -> list[str]:
    return resources.files(__package__).joinpath("general.txt").read_text("utf-8").splitlines()


def varied(model: Seq2SeqModel, sentences: Sequence[str], count: int) -> list[str]:
    """So many sentences: these first, and then variations of them."""
    chance, source = random.Random(0), model.vocabulary.source
    frames = [source.split(each) for each in sentences]
    kept = {token for token, _ in Counter(token for frame in frames for token in frame).most_common(_KEPT)}
    # A word's beginning gives way to a beginning, and one with a capital to one with a capital.
    words: dict[tuple[bool, bool], list[str]] = {}
    for token in source.tokens:
        if kind := _kind(token):
            words.setdefault(kind, []).append(token)

    def variation() -> Iterator[str]:
        frame = chance.choice(frames)
        if chance.random() < _JOINED and "," in source.numbers:
            frame = [*frame[:-1], ",", *chance.choice(frames)]
        for token in frame:
            kind = None if token in kept or chance.random() > _REPLACED else _kind(token)
            yield chance.choice(words[kind]) if kind else token

    more = (model.vocabulary.decode(variation()) for _ in range(count - len(sentences) if frames else 0))
    return [*sentences, *more]


class Teacher:
    """Gives sentences the base's own translations. One that it cannot finish is left out."""

    def __init__(self, model: Seq2SeqModel, threads: int) -> None:
        self._model, self._threads = model, threads
        self._translate = model.load(Hardware(workers=threads))

    def __call__(self, sentences: Sequence[str]) -> list[Example]:
        asked = [Sentence(each, *self._model.pair) for each in sentences]
        shares = [asked[first :: self._threads] for first in range(self._threads)]
        with ThreadPoolExecutor(self._threads) as pool:
            answered = zip(chain(*shares), chain(*pool.map(self._translate, shares)), strict=True)
            examples = [
                example(self._model, each.text, answer.text) for each, answer in answered if answer.finished
            ]
        return [each for each in examples if each]


def _kind(token: str) -> tuple[bool, bool] | None:
    letters = token.removeprefix("▁")
    return (letters != token, letters[0].isupper()) if letters.isalpha() else None
