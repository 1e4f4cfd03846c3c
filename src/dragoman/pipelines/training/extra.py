"""The extra `train`, which only a training's own process imports."""

import asyncio
import importlib.util
import logging
import os
import sys
from contextlib import suppress
from importlib import metadata

import psutil

from dragoman.errors import DragomanError
from dragoman.settings import ModelSettings

log = logging.getLogger("dragoman.training")

# `scripts/run` names in this the clone whose environment it keeps. Any other installation is left alone.
_CLONE = "DRAGOMAN_CLONE"


class NoTrainer(DragomanError):
    code = "training_unavailable"

    def __init__(self, where: str = "here") -> None:
        super().__init__(
            f"training needs PyTorch, which is not installed {where}; install Dragoman's extra `train`"
        )


def is_installed() -> bool:
    """An installation that was cut off has left PyTorch's folder, but not its metadata."""
    importlib.invalidate_caches()
    return importlib.util.find_spec("torch") is not None and any(metadata.distributions(name="torch"))


def can_be_had(settings: ModelSettings) -> bool:
    return is_installed() or (_CLONE in os.environ and not settings.offline)


async def install() -> None:
    clone = os.environ[_CLONE]
    log.info("Training needs PyTorch. Installing it now, once; with its GPU libraries that is some gigabytes")
    command = sys.executable, f"{clone}/scripts/make_venv.py", clone, "train"
    process = await asyncio.create_subprocess_exec(*command, stdin=asyncio.subprocess.DEVNULL, stdout=2)
    try:
        failed = await process.wait()
    except asyncio.CancelledError:
        _end(process.pid)
        await process.wait()
        raise
    if failed or not is_installed():
        raise DragomanError("PyTorch could not be installed; check the network and the disk, and train again")


def _end(pid: int) -> None:
    """With the pip that it has started."""
    with suppress(psutil.Error):
        installer = psutil.Process(pid)
        for each in (installer, *installer.children(recursive=True)):
            with suppress(psutil.Error):
                each.terminate()
