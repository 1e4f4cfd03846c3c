"""What a benchmark prints. It is Markdown, which `run.py` sets into the manual as it is."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import NoReturn

# The exit status of a benchmark that ran to its end, and missed a target.
MISSED = 3

# Every benchmark imports this module. Their figures are for the hub's models, which the release has too.
# It ignores this variable, where it would refuse the same setting in a file.
os.environ["DRAGOMAN_MODELS__MIRROR"] = "none"


def say(paragraph: str) -> None:
    print(paragraph, end="\n\n", flush=True)


def table(header: Sequence[str], rows: Sequence[Sequence[str]], caption: str = "") -> None:
    if caption:
        say(f"{caption}:")
    lines = (header, ["---"] + ["---:"] * (len(header) - 1), *rows)
    say("\n".join(f"| {' | '.join(line)} |" for line in lines))


def verdicts(targets: Mapping[str, bool]) -> NoReturn:
    for label, outcome in (("Reached:", True), ("**Missed:**", False)):
        if own := [target for target, reached in targets.items() if reached == outcome]:
            say(f"{label} {'; '.join(own)}.")
    sys.exit(0 if all(targets.values()) else MISSED)
