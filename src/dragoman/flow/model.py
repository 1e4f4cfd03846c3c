"""A blocking function from a list to a list, with what a batcher should know of it."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast, overload

from dragoman.errors import GraphError


@dataclass(frozen=True, slots=True)
class DeclaredModel:
    """What `@model` makes of a function or class."""

    call: Callable[..., Any]
    takes: type | None = None
    gives: type | None = None
    batch: int = 16
    workers: int = 1
    megabytes: int = 0

    def __post_init__(self) -> None:
        if self.batch < 1 or self.workers < 1:
            raise GraphError("a model's batch and workers must be at least 1")

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.call(*arguments, **options)

    def build(self, **options: Any) -> Callable[[list[Any]], Sequence[Any]]:
        """The function for a batcher, with these options."""
        built: Any = self.call(**options) if inspect.isclass(self.call) else partial(self.call, **options)
        return cast(Callable[[list[Any]], Sequence[Any]], built)


@overload
def model(call: Callable[..., Any], /) -> DeclaredModel: ...
@overload
def model(
    *,
    takes: type | None = None,
    gives: type | None = None,
    batch: int = 16,
    workers: int = 1,
    megabytes: int = 0,
) -> Callable[[Callable[..., Any]], DeclaredModel]: ...
def model(call: Callable[..., Any] | None = None, /, **declared: Any) -> Any:
    """Declare a blocking function from a list to a list to be a model. Further parameters are its options.

    It gets up to `batch` items from any callers at a time, on up to `workers` threads. A class is made once,
    with the options, and its instance is the function. `megabytes` is its share of `models.memory`.
    """
    return DeclaredModel(call) if call else partial(DeclaredModel, **declared)
