"""The running batch: sentences join it at any step, and leave when they end."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dragoman.models.decoder.beam import FORBIDDEN, FORCED, Beam, Choice, Guide, Hypothesis, usual_length
from dragoman.models.decoder.cache import RowCache
from dragoman.models.decoder.graph import ZERO_POINT, Threading
from dragoman.models.decoder.network import Network, Source, token_table
from dragoman.models.decoder.output import Candidates, OutputLayer, TokenIds
from dragoman.models.decoder.weights import Floats, Transformer

# In tokens: the padding that costs as much as reading the weights again, and a group that gains no more.
_PADDING, _ENCODED = 12, 256


@dataclass(frozen=True, slots=True, eq=False)
class Shortlist:
    """The tokens that a search scores: the `common` ones, and those that its source gives as its `own`."""

    common: TokenIds
    own: Callable[[Sequence[int]], TokenIds]


@dataclass(frozen=True, slots=True)
class Request:
    """A source to translate into at most `limit` tokens."""

    source: Sequence[int]
    limit: int
    beam: int = 1
    shortlist: Shortlist | None = None
    guides: Sequence[Guide] = ()


class Decoder:
    """A loaded model, which any number of searches share."""

    def __init__(self, model: Transformer, threads: Threading) -> None:
        self.network = Network(model, threads)
        self._threads = threads
        is_tied = model.output.values is model.decoder.embeddings.values
        self._table = self.network.table if is_tied else token_table(model.output)
        self._output = replace(model.output, values=np.empty((0, 0), np.int8))
        self._layers: dict[Shortlist | None, OutputLayer] = {}
        self._building = threading.Lock()

    def layer(self, shortlist: Shortlist | None) -> OutputLayer:
        """Each is built when it is first needed, since many a model only ever uses one."""
        with self._building:
            if shortlist not in self._layers:
                matrix = replace(self._output, values=(self._table[:-1] ^ ZERO_POINT).view(np.int8))
                listed = (shortlist.common, self._table) if shortlist else ()
                self._layers[shortlist] = OutputLayer(matrix, self._threads, *listed)
            return self._layers[shortlist]


@dataclass(eq=False)
class _Sentence:
    request: Request
    candidates: Candidates
    beam: Beam
    choices: list[Choice] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.steady = [
            (
                self.candidates.columns(np.array(each.tokens, np.intp)),
                np.array(each.bonuses, np.float32),
                np.array(each.starts),
            )
            for guide in self.request.guides
            if (each := guide.steady)
        ]


_Row = tuple[_Sentence, Hypothesis]


class Search:
    """One thread's batch. Each sentence has a key of its caller's.

    Every row needs room for as many tokens as the longest. A sentence waits if that would come to more than
    `room` in all, which bounds the memory.
    """

    def __init__(self, decoder: Decoder, room: float = math.inf) -> None:
        self._decoder = decoder
        self._network = decoder.network
        self._room = room
        self._cache = RowCache(decoder.network)
        self._waiting: dict[Hashable, _Sentence] = {}
        self._sentences: dict[Hashable, _Sentence] = {}
        self._feeds: dict[OutputLayer, tuple[list[Candidates], dict[str, Any]]] = {}

    def __len__(self) -> int:
        return len(self._waiting) + len(self._sentences)

    def add(self, key: Hashable, request: Request) -> None:
        """It joins at the next step that has room. Its source must fit the model's positions."""
        own: TokenIds = np.array([token for guide in request.guides for token in guide.tokens], np.intp)
        if request.shortlist:
            own = np.concatenate([own, request.shortlist.own(request.source)])
        candidates = self._decoder.layer(request.shortlist).candidates(own)
        beam = Beam(
            request.beam,
            self._network.end,
            min(request.limit, self._network.longest),
            usual_length(len(request.source)),
        )
        self._waiting[key] = _Sentence(request, candidates, beam)

    def discard(self, key: Hashable) -> None:
        self._waiting.pop(key, None)
        self._sentences.pop(key, None)

    def shrink(self) -> None:
        """Give back the memory of a large batch, once it has ended. Touching it afresh takes time."""
        self._cache.shrink()
        self._feeds.clear()

    def step(self, *, alone: bool = False) -> list[tuple[Hashable, list[Hypothesis]]]:
        """Add a token to every hypothesis. Returns the sentences that ended, with their `Beam.results`.

        It is `alone` if no other search of this decoder is running.
        """
        rows = self._arranged()
        start = self._network.start
        last = [each.tokens[-1] if each.tokens else start for _, each in rows]
        hidden, links = self._cache.step(last, alone=alone)
        by_layer: defaultdict[OutputLayer, list[_Row]] = defaultdict(list)
        for row in rows:
            by_layer[row[0].candidates.layer].append(row)
        for layer, own in by_layer.items():
            states = hidden if len(by_layer) == 1 else hidden[[each.row for _, each in own]]
            _choose(own, layer.scores(states, self._feed(layer, own), alone=alone), links)
        ended = []
        for key, sentence in self._sentences.items():
            sentence.beam.advance(sentence.choices)
            sentence.choices = []
            if not sentence.beam.open:
                ended.append((key, sentence.beam.results()))
        for key, _ in ended:
            self.discard(key)
        return ended

    def _admit(self) -> list[_Sentence]:
        """Those that join now, in the order that they came."""
        joining: list[_Sentence] = []
        rows = sum(each.beam.width for each in self._sentences.values())
        longest = max((len(each.request.source) for each in self._sentences.values()), default=0)
        for key, sentence in list(self._waiting.items()):
            rows, longest = rows + sentence.beam.width, max(longest, len(sentence.request.source))
            if self._sentences and rows * usual_length(longest) > self._room:
                break
            self._sentences[key] = self._waiting.pop(key)
            joining.append(sentence)
        return joining

    def _arranged(self) -> list[_Row]:
        """Every open hypothesis, in the order of the cache's rows."""
        sources: dict[_Sentence, Source] = {}
        for group in _of_like_lengths(self._admit() if self._waiting else []):
            sources |= zip(group, self._network.encode([each.request.source for each in group]), strict=True)
        rows = [(sentence, each) for sentence in self._sentences.values() for each in sentence.beam.open]
        wanted = [sources.get(sentence, each.row) for sentence, each in rows]
        placed = [
            (sentence, each if each.row == row else each._replace(row=row))
            for (sentence, each), row in zip(rows, self._cache.arrange(wanted), strict=True)
        ]
        return sorted(placed, key=lambda row: row[1].row)

    def _feed(self, layer: OutputLayer, rows: Sequence[_Row]) -> dict[str, Any]:
        candidates = [sentence.candidates for sentence, _ in rows]
        if layer not in self._feeds or self._feeds[layer][0] != candidates:
            self._feeds[layer] = candidates, layer.feed(candidates)
        return self._feeds[layer][1]


def _of_like_lengths(sentences: Sequence[_Sentence]) -> list[list[_Sentence]]:
    """Groups to encode. A product of more rows is quicker for each, but padding is wasted."""
    groups: list[list[_Sentence]] = []
    for sentence in sorted(sentences, key=lambda each: -len(each.request.source)):
        longest = len(groups[-1][0].request.source) if groups else 0
        if (
            groups
            and longest - len(sentence.request.source) <= _PADDING
            and longest * len(groups[-1]) < _ENCODED
        ):
            groups[-1].append(sentence)
        else:
            groups.append([sentence])
    return groups


def _choose(rows: Sequence[_Row], scores: Floats, links: Sequence[int] | None) -> None:
    """Offer each sentence its hypotheses' best next tokens. For so few, `argmax` again beats any sorting."""
    guided = [index for index, (sentence, _) in enumerate(rows) if sentence.request.guides]
    own = scores.copy() if guided else scores
    for index in guided:
        _steer(*rows[index], scores[index])
    every = np.arange(len(rows))
    for rank in range(max(sentence.beam.width for sentence, _ in rows)):
        columns = scores.argmax(axis=1)
        found = zip(
            rows, columns.tolist(), own[every, columns].tolist(), scores[every, columns].tolist(), strict=True
        )
        for (sentence, hypothesis), column, score, steered in found:
            token = sentence.candidates.token(column)
            if rank < sentence.beam.width and token is not None and steered > FORBIDDEN:
                link = links[hypothesis.row] if links else None
                sentence.choices.append(Choice(hypothesis, token, score, steered, link))
        scores[every, columns] = FORBIDDEN


def _steer(sentence: _Sentence, hypothesis: Hypothesis, scores: Floats) -> None:
    """Change a row's scores as its guides say. Forcing outranks all else."""
    column_of = sentence.candidates.column
    given = [guide.bonuses(hypothesis.tokens) for guide in sentence.request.guides]
    if forcing := next((bonuses for bonuses in given if FORCED in bonuses.values()), None):
        columns = np.array([column_of(token) for token, bonus in forcing.items() if bonus == FORCED])
        own = scores[columns]
        scores[:] = FORBIDDEN
        # What had no alternative costs nothing. Else a beam would prefer long translations, to dilute it.
        scores[columns] = own if len(columns) > 1 else 0
        return
    for columns, amounts, starts in sentence.steady:
        scores[columns] += amounts * (starts <= len(hypothesis.tokens))
    for bonuses in given:
        for token, bonus in bonuses.items():
            if (column := column_of(token)) is not None:
                scores[column] += bonus
