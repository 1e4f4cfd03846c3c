"""A blocking function from a list to a list, with what a batcher should know of it."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from dragoman.errors import GraphError


@dataclass(frozen=True, slots=True)
class Model:
    call: Callable[..., Any]
    takes: type | None = None
    gives: type | None = None
    batch: int = 16
    workers: int = 1

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.call(*arguments, **options)

    def build(self, **options: Any) -> Callable[[list[Any]], Sequence[Any]]:
        built: Any = self.call(**options) if inspect.isclass(self.call) else partial(self.call, **options)
        return cast(Callable[[list[Any]], Sequence[Any]], built)


def model(
    *, takes: type | None = None, gives: type | None = None, batch: int = 16, workers: int = 1
) -> Callable[[Callable[..., Any]], Model]:
    """Declare a blocking function from a list to a list to be a model. Further parameters are its options.

    It gets up to `batch` items from any callers at a time, on up to `workers` threads. A class is made once,
    with the options, and its instance is the function.
    """
    if batch < 1 or workers < 1:
        raise GraphError("a model's batch and workers must be at least 1")
    return lambda call: Model(call, takes, gives, batch, workers)
