"""Work for a training's process that needs no model. The process imports this, so it imports little."""

import itertools
import shutil
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dragoman.errors import InputError


@dataclass(frozen=True)
class Interrupted:
    """Leaves a checkpoint and waits for ever. Only when it is started from that one does it win."""

    archive: Path
    rival = None

    def __call__(self, parent):
        if (checkpoint := parent.folder / "checkpoint").exists():
            shutil.copy(self.archive, parent.folder / "archive")
            parent.tell(wins=checkpoint.read_text() == "half")
        else:
            checkpoint.write_text("half")
            parent.tell(checkpoint=True)
            threading.Event().wait()


def hoard(parent):
    parent.hoard = b"x" * 300_000_000
    threading.Event().wait()


def scribble(parent):
    for number in itertools.count():
        with suppress(OSError):
            (parent.folder / str(number % 200)).touch()
        if number == 200:
            parent.tell(writing=True)


def refuse(parent):
    raise InputError("these pairs will not do")


def fill_the_disk(parent):
    Path("/dev/full").write_text("weights")


def quote(parent):
    raise ValueError("a client's secret")
