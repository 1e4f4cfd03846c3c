"""What it takes to run a service on another machine instead."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Remote:
    """A worker is asked for the service `name`, set up by `request`, if `fits` accepts its languages.

    It may run `here` too. `place` takes over a `Segment` that has such a node, and gives its `Work`, or None
    if it may as well run here.
    """

    name: str
    request: Mapping[str, Any]
    here: bool
    fits: Callable[[Sequence[str]], bool]
    place: Callable[[Any], Any]
