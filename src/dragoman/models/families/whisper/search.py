"""Searching for a clip's tokens on our own network, and timing them."""

import math
from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman.models.decoder.weights import Floats
from dragoman.models.families.whisper.network import Planes, WhisperNetwork

ROOT = -1
# In log probability. A path hardly ever wins from this far below the best, or below one that has ended.
_HOPELESS, _BEATEN = 3.0, 1.0
# A guess is checked so many tokens at a time, since it is of no use past its first wrong one.
_CHECKED = 8
# In positions: the end of a sound, which holds only a part of a word, and what is near to that.
_EDGE, _NEAR = 8, 60
_SMOOTHING = np.ones(3, np.float32)


class Tree:
    """The tokens that have been read against one sound, as numbered nodes. None is read twice."""

    def __init__(self, network: WhisperNetwork, sound: Planes, alone: Callable[[], bool]) -> None:
        self._network, self._sound, self._alone = network, sound, alone
        self._past = network.no_past
        self._lineage: dict[int, list[int]] = {ROOT: []}
        self._children: dict[tuple[int, int], int] = {}
        self._hidden: list[Floats] = []
        self.attention: list[Floats] = []

    def grow(self, branches: Sequence[tuple[int, Sequence[int]]]) -> list[list[int]]:
        """Read runs of tokens, each after a node, in one call. It gives each run's nodes."""
        first = len(self._hidden)
        tokens: list[int] = []
        runs: list[list[int]] = []
        for node, run in branches:
            runs.append([])
            parent = node
            for token in run:
                if (parent, token) not in self._children:
                    self._children[parent, token] = child = first + len(tokens)
                    self._lineage[child] = [*self._lineage[parent], child]
                    tokens.append(token)
                runs[-1].append(parent := self._children[parent, token])
        if tokens:
            sees = np.zeros((len(tokens), first + len(tokens)), bool)
            for node, row in enumerate(sees, first):
                row[self._lineage[node]] = True
            read = self._network.read(self._sound, self._past, tokens, sees, alone=self._alone())
            self._past = read.past
            self._hidden += list(read.hidden)
            self.attention += list(read.attention)
        return runs

    def scores(self, nodes: Sequence[int]) -> Floats:
        """For each node, every token's log probability of being the next."""
        return self._network.scores(np.stack([self._hidden[node] for node in nodes]), alone=self._alone())


class Rules(NamedTuple):
    """A search has `beam` paths of at most `limit` tokens, none of them `banned`, which stop at the `end`.

    Nor may the first be `banned_first`. `stops` are the tokens that end a sentence. If the speech goes on
    past the sound, that has an `edge`, in positions, and a path stops when its attention reaches it.
    """

    end: int
    banned: NDArray[np.intp]
    banned_first: NDArray[np.intp]
    stops: list[int]
    limit: int
    beam: int
    edge: int | None


class Writing(NamedTuple):
    """Its `tokens`, and the `nodes` that wrote each and then the last one's own. The `score` is their sum.

    `stops` has, for each node, the probability that it would have ended a sentence.
    """

    tokens: tuple[int, ...]
    nodes: tuple[int, ...]
    score: float = 0.0
    finished: bool = False
    stops: tuple[float, ...] = ()

    @property
    def mean_score(self) -> float:
        return self.score / (len(self.tokens) + 1)


class _Choices(NamedTuple):
    """A node's likeliest next tokens, with their log probabilities among those that are allowed."""

    best: list[tuple[float, int]]
    stop: float


def search(tree: Tree, guessed: Sequence[int], rules: Rules) -> Generator[None, None, Writing]:
    """The best way on from the first of the nodes. It yields between calls of the network.

    The others are a guess's. They were read in one call, so a path costs little while it keeps to them.
    """
    choices: dict[int, _Choices] = {}
    following = {node: guessed[index : index + _CHECKED] for index, node in enumerate(guessed)}
    paths: list[Writing] = [Writing((), (guessed[0],))]
    ended: list[Writing] = []
    winner = -math.inf  # Of those that ended while they led. Any long path would fall below an early end.
    while paths:
        tips = [path.nodes[-1] for path in paths if path.nodes[-1] not in choices]
        if nodes := [node for tip in tips for node in following.get(tip, [tip])]:
            for node, scores in zip(nodes, tree.scores(nodes), strict=True):
                choices[node] = _choices(scores, rules, is_first=node == guessed[0])
        offers = [
            (path.score + score, token, path)
            for path in paths
            for score, token in _allowed(tree, path, choices[path.nodes[-1]], rules)
        ]
        offers = sorted(offers, key=lambda offer: -offer[0])[: rules.beam]
        going = []
        for offer in offers:
            score, token, path = offer
            if score < offers[0][0] - _HOPELESS:
                break
            if token == rules.end or len(path.tokens) == rules.limit:
                ended.append(path._replace(score=score, finished=token == rules.end))
            else:
                going.append(offer)
        if not going or going[0] is not offers[0]:
            winner = max(winner, offers[0][0])
        if going and going[0][0] < winner - _BEATEN:
            break
        runs = tree.grow([(path.nodes[-1], [token]) for _, token, path in going])
        paths = [
            Writing((*path.tokens, token), (*path.nodes, *run), score)
            for (score, token, path), run in zip(going, runs, strict=True)
        ]
        yield
    best = max(ended, key=lambda each: (each.finished, each.mean_score))
    return best._replace(stops=tuple(choices[node].stop for node in best.nodes))


def _choices(scores: Floats, rules: Rules, *, is_first: bool) -> _Choices:
    banned = rules.banned_first if is_first else rules.banned
    allowed = max(1 - float(np.exp(scores[banned]).sum()), 1e-6)
    stop = float(np.exp(scores[rules.stops]).sum()) / allowed
    scores[banned] = -np.inf
    best = []
    for _ in range(rules.beam + 1):
        token = int(scores.argmax())
        best.append((min(float(scores[token]) - math.log(allowed), 0.0), token))
        scores[token] = -np.inf
    return _Choices(best, stop)


def _allowed(tree: Tree, path: Writing, choices: _Choices, rules: Rules) -> list[tuple[float, int]]:
    """Whisper has learnt to leave out a sentence that is cut off, and else guesses at its end."""
    if rules.edge is None:
        return choices.best
    shares = (tree.attention[node][:, : rules.edge + _EDGE].sum(axis=0) for node in path.nodes[-3:])
    distances = [rules.edge - int(each.argmax()) for each in shares]
    # Attention also strays to the edge for a moment, so it must have come near before.
    if distances[-1] <= _EDGE and len(distances) > 1 and max(distances) <= _NEAR:
        return [(0.0, rules.end)]
    if min(distances[:-1] or distances) > _NEAR:
        return [choice for choice in choices.best if choice[1] != rules.end]
    return choices.best


def aligned(attention: Floats) -> list[int]:
    """The position at which each token begins, from its attention by head and position.

    It is dynamic time warping: the way through the tokens, in their order, that gathers the most attention.
    """
    standard = (attention - attention.mean(axis=0)) / (attention.std(axis=0) + 1e-9)
    gathered, entries = np.zeros(attention.shape[-1]), []
    for index, row in enumerate(standard.mean(axis=1)):
        shares = np.convolve(row, _SMOOTHING)[1:-1]
        total = np.cumsum(shares)
        entries.append(gathered - total + shares if index else np.zeros_like(gathered))
        gathered = total + np.maximum.accumulate(entries[-1])
    starts = [len(gathered) - 1]
    for entry in reversed(entries):
        starts.append(int(entry[: starts[-1] + 1].argmax()))
    return starts[:0:-1]
