"""What it takes to run a service on another machine instead."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Remote:
    """How workers are asked for a service: by `name`, set up by `request`, if `fits` takes their languages.

    With `here`, it may run in this process too. `place` takes the `SegmentState` of a graph that has such a
    node, and gives the `SegmentWork` that runs it on the cluster, or None to run it all here.
    """

    name: str
    request: Mapping[str, Any]
    here: bool
    fits: Callable[[Sequence[str]], bool]
    place: Callable[[Any], Any]
