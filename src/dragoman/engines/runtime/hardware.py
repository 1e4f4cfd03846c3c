"""How a model is laid out on this machine's processors."""

import ctypes
import logging
import math
import os
import platform
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from dragoman.errors import SettingsError
from dragoman.settings import ModelSettings

if TYPE_CHECKING:
    import onnxruntime

log = logging.getLogger(__name__)

_CUBLAS = "cublas64_12.dll" if os.name == "nt" else "libcublas.so.12"


@dataclass(frozen=True, slots=True)
class Hardware:
    """`workers` batches run at once, each on `threads` threads. Workers share one copy of the weights."""

    device: str = "cpu"
    workers: int = 1
    threads: int = 1

    @classmethod
    def of(cls, settings: ModelSettings) -> Self:
        """One worker with every thread, which finishes a single item soonest."""
        import ctranslate2

        found = settings.device != "cpu" and ctranslate2.get_cuda_device_count() > 0
        if settings.device == "cuda" and not found:
            raise SettingsError('models.device is "cuda", but no CUDA device was found; use "auto" or "cpu"')
        if found and not _has_cublas():
            missing = f"CUDA's cuBLAS 12 library ({_CUBLAS}) is not installed"
            if settings.device == "cuda":
                raise SettingsError(f'models.device is "cuda", but {missing}; install it, or use "cpu"')
            log.warning("Using the CPU: there is a GPU, but %s", missing)
            found = False
        return cls("cuda" if found else "cpu", 1, settings.threads or cores())

    def spread(self, most: int) -> Self:
        """The same threads as up to `most` workers, which finish many items soonest."""
        if self.device == "cuda":
            return self
        threads = math.ceil(self.threads / most)
        return type(self)(self.device, self.threads // threads, threads)

    def narrowed(self, most: int) -> Self:
        """At most `most` threads: beyond a few, a small model's threads only wait for each other."""
        return type(self)(self.device, self.workers, min(self.threads, most))

    @property
    def ctranslate2(self) -> dict[str, Any]:
        return {
            "device": self.device,
            "compute_type": "auto",
            "inter_threads": self.workers,
            "intra_threads": self.threads,
        }


def _has_cublas() -> bool:
    """CTranslate2 finds a GPU by its driver alone, and would fail at the first multiplication."""
    try:
        ctypes.CDLL(_CUBLAS, winmode=0)
    except OSError:
        return False
    return True


def onnx_session(path: Path, threads: int) -> "onnxruntime.InferenceSession":
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # In case the program loaded it before Dragoman.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # A thread that spins while it waits takes a core from the next model in the graph.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


def release_memory() -> None:
    """Hand freed memory back. glibc keeps it, in pieces, and a process then grows with every large batch."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def cores(quota: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """The processors that this process may use. A container sees all of its host's, but has only a quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        allowed, period = map(int, quota.read_text().split())
    except (OSError, ValueError):
        return count
    return min(count, math.ceil(allowed / period))
