"""The training loop, on a CPU or a GPU."""

import copy
import math
import random
import statistics
from collections.abc import Sequence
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
    """One training. Its caller takes the steps, keeps the `course`'s time, and asks for checks."""

    def __init__(
        self,
        base: Transformer,
        added: tuple[int, int],
        rate: float,
        device: str,
        budget: float,
        *,
        training: Sequence[Example],
        tuning: Sequence[Example],
        general: Sequence[Example],
    ) -> None:
        torch.manual_seed(0)
        self.course = Course(budget)
        self._device, self._rate = device, rate
        self._network = TrainedNetwork(base, added, _numbers(device)).to(device)
        self._batches = schedule.passes(training, general)
        self._tuning = schedule.batches(tuning, random.Random(0))
        self._best = copy.deepcopy(self._network.state_dict())
        self._losses: list[float] = []
        self._restart()

    def step(self) -> None:
        course = self.course
        passes, batch = next(self._batches)
        self._optimiser.param_groups[0]["lr"] = self._rate * course.pace
        losses = self._losses_of(batch)
        losses.mean().backward()  # type: ignore[no-untyped-call]
        if torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0).isfinite():
            self._optimiser.step()
            self._losses.append(losses.mean().item())
        self._optimiser.zero_grad()
        course.step, course.passes = course.step + 1, passes

    def check(self) -> None:
        """Score the tuning set, and keep the best weights. After a bad turn, go on from those more slowly."""
        course = self.course
        with torch.no_grad():
            loss = torch.cat([self._losses_of(batch) for batch in self._tuning]).mean().item()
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

    def learnt(self) -> Transformer:
        """The weights that did best on the tuning set."""
        self._network.load_state_dict(self._best)
        return self._network.learnt()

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

    def _losses_of(self, batch: Sequence[Example]) -> Tensor:
        source, target = (
            pad_sequence(list(map(torch.tensor, side)), True, PADDING).to(self._device)
            for side in zip(*batch, strict=True)
        )
        return functional.cross_entropy(
            self._network(source, target), target[target != PADDING], reduction="none"
        )


def _numbers(device: str) -> torch.dtype:
    """Half-size numbers are several times quicker, but only where the hardware has them."""
    if device == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if is_native else torch.float32
