"""The training loop, on a CPU or a GPU."""

import copy
import math
import random
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from dragoman.errors import SettingsError
from dragoman.models.backends.seq2seq import Example
from dragoman.models.decoder.weights import Transformer
from dragoman.models.training import schedule
from dragoman.models.training.network import PADDING, TrainedNetwork
from dragoman.models.training.schedule import Check, Course

# What stands for a loss that is not a number.
_HOPELESS = 99.0
# In a general sentence, the model is held to the base's probabilities for so many of its likeliest tokens.
_LIKELIEST = 16
# The Kullback-Leibler divergence from the base, for each token of general text, that is allowed.
_MOST_DRIFT = 0.02
_PARTS = (1.0, 0.9, 0.85, 0.8, 0.75, 0.7, 0.6)

# What a token of general text counts for, beside one of a person's translation.
_GENERAL_WEIGHT = 4


def prepare(wanted: str, threads: int) -> str:
    """Set PyTorch up, and say which device the setting `models.device` stands for."""
    # The gradients of unlikely tokens are denormal numbers, with which a step takes twice as long.
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads)
    if wanted != "cpu" and torch.cuda.is_available():
        return "cuda"
    if wanted == "cuda":
        raise SettingsError('models.device is "cuda", but PyTorch finds no CUDA device; use "auto" or "cpu"')
    return "cpu"


class Tuning:
    """One training. Its caller takes the steps, keeps the `course`'s budget and time, and asks for checks."""

    def __init__(
        self,
        base: Transformer,
        added: tuple[int, int],
        rate: float,
        device: str,
        *,
        training: Sequence[Example],
        tuning: Sequence[Example],
        general: Sequence[Example],
        unrehearsed: Sequence[Example],
    ) -> None:
        torch.manual_seed(0)
        self.course = Course(math.inf)
        self._device, self._rate = device, rate
        self._network = TrainedNetwork(base, added, _numbers(device)).to(device)
        self._batches = schedule.passes(training, general)
        self._tuning = schedule.batches(tuning, random.Random(0))
        self._expected = dict(self._expectations([*general, *unrehearsed]))
        self._unrehearsed = schedule.batches(unrehearsed, random.Random(0))
        self._general_loss_of_base = self._general_loss()
        self._best = copy.deepcopy(self._network.state_dict())
        self._losses: list[float] = []
        self._restart()

    def step(self) -> None:
        course = self.course
        passes, batch = next(self._batches)
        self._optimiser.param_groups[0]["lr"] = self._rate * course.pace
        losses, drift = self._losses_of(batch)
        ((losses.sum() + _GENERAL_WEIGHT * drift.sum()) / (len(losses) + len(drift))).backward()  # type: ignore[no-untyped-call]
        if torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0).isfinite():
            self._optimiser.step()
            self._losses += losses.tolist()
        self._optimiser.zero_grad()
        course.step, course.passes = course.step + 1, passes

    def check(self) -> None:
        """Score the tuning set, and keep the best weights. After a bad turn, go on from those more slowly."""
        course = self.course
        with torch.no_grad():
            loss = torch.cat([self._losses_of(batch)[0] for batch in self._tuning]).mean().item()
        trained = statistics.fmean(self._losses) if self._losses else None
        loss = loss if math.isfinite(loss) else _HOPELESS
        course.checks.append(Check(course.step, course.seconds, course.passes, trained, loss))
        self._losses.clear()
        if course.best is course.checks[-1]:
            self._best = copy.deepcopy(self._network.state_dict())
        elif course.has_diverged:
            course.caution /= 3
            self._network.load_state_dict(self._best)
            self._restart()

    def learnt(self) -> tuple[Transformer, float]:
        """The weights that did best on the tuning set, and the part of their change that was kept.

        They are moved back towards the base until general text that was not rehearsed has drifted little
        (Wortsman and others, 2022). The last fifth of a change costs far more there than it gains elsewhere.
        """
        for part in _PARTS:
            self._network.load_state_dict(self._best)
            self._network.scale_changes(part)
            if self._general_loss() - self._general_loss_of_base <= _MOST_DRIFT:
                break
        return self._network.learnt(), part

    def save(self, file: Path, base: str) -> None:
        """A checkpoint. The optimiser's averages would double its size, and a few steps make them anew."""
        states = {"now": self._network.state_dict(), "best": self._best}
        halves = {name: {key: each.half() for key, each in state.items()} for name, state in states.items()}
        with file.open("wb") as opened:
            torch.save({"base": base, "course": asdict(self.course), **halves}, opened)

    def resume(self, file: Path, base: str) -> bool:
        """Go on from a checkpoint, unless it is of another `base` or has other tokens."""
        saved = torch.load(file, map_location=self._device, weights_only=True)
        shapes = [{key: each.shape for key, each in state.items()} for state in (saved["now"], self._best)]
        if saved["base"] != base or shapes[0] != shapes[1]:
            return False
        checks = [Check(**each) for each in saved["course"].pop("checks")]
        self.course = Course(**saved["course"], checks=checks)
        self._network.load_state_dict(saved["now"])
        self._best = saved["best"]
        self._batches = islice(self._batches, self.course.step, None)
        self._restart()
        return True

    def _restart(self) -> None:
        self._optimiser = torch.optim.Adam(self._network.parameters(), betas=(0.9, 0.98), fused=True)
        self.course.restarted = self.course.step

    def _general_loss(self) -> float:
        with torch.no_grad():
            losses = [loss for batch in self._unrehearsed for loss in self._losses_of(batch)[1].tolist()]
        return statistics.fmean(losses or [0])

    def _expectations(self, general: Sequence[Example]) -> Iterator[tuple[int, tuple[Tensor, Tensor]]]:
        """By each example's identity, the base's likeliest tokens at each place, and their probabilities."""
        for batch in schedule.batches(general, random.Random(0)):
            with torch.no_grad():
                logs, tokens = self._predictions(batch).topk(_LIKELIEST)
            lengths = [len(each.target) for each in batch]
            yield from zip(
                map(id, batch),
                zip(torch.split(tokens, lengths), torch.split(logs.softmax(1), lengths), strict=True),
                strict=True,
            )

    def _losses_of(self, batch: Sequence[Example]) -> tuple[Tensor, Tensor]:
        """The cross-entropy of each token: in people's translations, and then in the general sentences."""
        own = [each for each in batch if id(each) not in self._expected]
        general = [each for each in batch if id(each) in self._expected]
        written = torch.tensor(
            [token for each in own for token in each.target], dtype=torch.long, device=self._device
        )
        rows = [
            (
                written[:, None].expand(-1, _LIKELIEST),
                torch.full((len(written), _LIKELIEST), 1 / _LIKELIEST, device=self._device),
            )
        ]
        rows += (self._expected[id(each)] for each in general)
        tokens, shares = (torch.cat(part) for part in zip(*rows, strict=True))
        losses = -(self._predictions([*own, *general]).gather(1, tokens) * shares).sum(1)
        return losses[: len(written)], losses[len(written) :]

    def _predictions(self, batch: Sequence[Example]) -> Tensor:
        source, target = (
            pad_sequence(list(map(torch.tensor, side)), True, PADDING).to(self._device)
            for side in zip(*batch, strict=True)
        )
        return functional.log_softmax(self._network(source, target), dim=1)


def _numbers(device: str) -> torch.dtype:
    """Half-size numbers are several times quicker, but only where the hardware has them."""
    if device == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if is_native else torch.float32
