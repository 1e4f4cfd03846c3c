"""The counts that `translate --update` and `--check` print."""

from collections import Counter
from collections.abc import Sequence

from dragoman.cli.display.terminal import Terminal, one_line
from dragoman.errors import DragomanError
from dragoman.pipelines.results import Update


def show(terminal: Terminal, updates: Sequence[Update]) -> None:
    targets = Counter(each.output for each in updates)
    for each in updates:
        moved = f"{each.moved:,} moved, " if each.moved else ""
        is_shared = targets[each.output] > 1
        name = one_line(f"{each.output} ({each.target})" if is_shared else each.output)
        terminal.result(
            f"{name}: {each.new:,} new, {each.changed:,} changed, {moved}"
            f"{each.removed:,} removed, {each.kept:,} kept"
        )


def require_no_work(updates: Sequence[Update]) -> None:
    if behind := list(dict.fromkeys(each.output for each in updates if each.has_work)):
        which = f"{behind[0]} is" if len(behind) == 1 else f"{len(behind):,} files are"
        raise DragomanError(f"{which} not up to date; run this with --update and without --check")
