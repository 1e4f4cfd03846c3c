"""A text model (OPUS-MT, T5, Argos) on CTranslate2, as a function from a list to a list."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ctranslate2

from dragoman.engines.backends.shortlist import Shortlist, shortlist
from dragoman.engines.runtime.hardware import Hardware
from dragoman.models import Model

# OPUS-MT has 512 positions.
_LONGEST = 500
_END = "</s>"
# When T5 loses the thread it writes a fluent sentence about something else. On news, those have a mean log
# probability below -1.0 and real translations stay above -0.75. Other families have not been measured.
_DOUBTFUL = {"t5": -0.9}
_TOO_FEW_TO_JUDGE = 10
# Tokens that show that a shortlist is read right.
_PROOF = 10
# Models that were measured to do as well with greedy search and our checks as with a beam of 4 and none.
_GREEDY = {"google-t5/t5-small"}


@dataclass(frozen=True, slots=True)
class Sentence:
    tokens: list[str]
    thorough: bool = False

    def __len__(self) -> int:
        return len(self.tokens)


@dataclass(frozen=True, slots=True)
class Hypothesis:
    tokens: list[str]
    finished: bool
    doubtful: bool = False


_UNFINISHED = Hypothesis([], finished=False)


def beam_for(model: Model, wanted: int | None) -> int:
    return wanted or (1 if model.name in _GREEDY else 2)


class _Follower:
    """Watches a greedy search, and tells of each sentence that ends.

    It is let go of on one of the model's threads, so it must not be what keeps the model alive.
    """

    def __init__(
        self, spell: Callable[[int], str] | None, doubtful: float, tell: Callable[[int, Hypothesis], None]
    ) -> None:
        self._spell, self._doubtful, self._tell = spell, doubtful, tell
        self._steps: defaultdict[int, list[Any]] = defaultdict(list)

    def __call__(self, step: Any) -> bool:
        so_far = self._steps[step.batch_id]
        so_far.append(step)
        if step.is_last:
            *tokens, last = (self._spell(each.token_id) if self._spell else each.token for each in so_far)
            if last == _END:
                score = sum(each.log_prob for each in so_far) / len(so_far)
                self._tell(step.batch_id, _output(tokens, True, score, self._doubtful))
        return False


class Seq2Seq:
    def __init__(self, model: Model, hardware: Hardware, beam: int) -> None:
        self._shortlist = shortlist(model) if hardware.device == "cpu" else None
        files = self._shortlist.files() if self._shortlist else None
        self._model = ctranslate2.Translator(str(model.path), files=files, **hardware.ctranslate2)
        self._beam = beam
        self._doubtful = _DOUBTFUL.get(model.family, -math.inf)
        # How a shortlist numbers its tokens is not documented. So nothing is handed over early until a batch
        # has shown that it reads right.
        self._readable = False

    def __call__(self, sentences: list[Sentence]) -> list[Hypothesis]:
        return self.eagerly(sentences, None)

    def eagerly(
        self, sentences: list[Sentence], deliver: Callable[[int, Hypothesis], None] | None
    ) -> list[Hypothesis]:
        """Greedy search knows when a sentence is finished, so its caller need not wait for the longest."""
        outputs: dict[int, Hypothesis] = {}
        for thorough in (False, True):
            chosen = [i for i, s in enumerate(sentences) if s.thorough == thorough and len(s) <= _LONGEST]
            if batch := [sentences[index].tokens for index in chosen]:
                if deliver and self._beam == 1 and not thorough and len(batch) > 1:
                    found = self._follow(batch, chosen, deliver)
                else:
                    found = self._search(batch, thorough, None)
                outputs.update(zip(chosen, found, strict=True))
        return [outputs.get(index, _UNFINISHED) for index in range(len(sentences))]

    def _shortlist_for(self, batch: list[list[str]]) -> Shortlist | None:
        return self._shortlist if self._shortlist and self._shortlist.covers(batch) else None

    def _follow(
        self, batch: list[list[str]], indexes: list[int], deliver: Callable[[int, Hypothesis], None]
    ) -> list[Hypothesis]:
        early: dict[int, Hypothesis] = {}
        spell = own.spelling(batch) if (own := self._shortlist_for(batch)) else None
        readable = self._readable or not spell

        def tell(row: int, output: Hypothesis) -> None:
            early[row] = output
            if readable:
                deliver(indexes[row], output)

        found = self._search(batch, False, _Follower(spell, self._doubtful, tell))
        if spell and sum(len(output.tokens) for output in early.values()) >= _PROOF:
            self._readable = all(output.tokens == found[row].tokens for row, output in early.items())
        return found

    def _search(self, batch: list[list[str]], thorough: bool, follow: _Follower | None) -> list[Hypothesis]:
        # This stops a loop early. CTranslate2 cuts in silence, so an output this long counts as cut.
        limit = min(3 * max(map(len, batch)) + 12, _LONGEST)
        try:
            results = self._model.translate_batch(
                batch,
                beam_size=max(self._beam, 4) if thorough else self._beam,
                disable_unk=thorough,
                use_vmap=not thorough and self._shortlist_for(batch) is not None,
                max_input_length=0,
                max_decoding_length=limit,
                return_scores=True,
                callback=follow,
            )
        except RuntimeError as error:
            # A model does not tell how many positions it has until one sentence needs more.
            if len(batch) == 1 and "position encodings" in str(error):
                return [_UNFINISHED]
            raise
        return [
            _output(tokens, len(tokens) < limit, score, self._doubtful)
            for tokens, score in ((result.hypotheses[0], result.scores[0]) for result in results)
        ]


def _output(tokens: list[str], finished: bool, score: float, doubtful: float) -> Hypothesis:
    return Hypothesis(tokens, finished, len(tokens) > _TOO_FEW_TO_JUDGE and score < doubtful)
