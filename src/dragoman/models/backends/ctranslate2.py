"""Models that run on CTranslate2: converted from Transformers' weights, or published in its own format."""

import ctypes
import logging
import os
from abc import abstractmethod
from functools import partial
from pathlib import Path
from typing import Any

import ctranslate2

from dragoman.errors import SettingsError
from dragoman.models.backends import conversion
from dragoman.models.checkpoints import Checkpoint
from dragoman.models.failures import Unusable
from dragoman.models.hardware import Hardware
from dragoman.models.model import In, InPlace, Model, Out
from dragoman.models.storage.files import Files, LocalFiles, read_table
from dragoman.models.storage.folder import StagingFolder

log = logging.getLogger(__name__)

_CUBLAS = "cublas64_12.dll" if os.name == "nt" else "libcublas.so.12"


class CTranslate2Model(Model[In, Out]):
    """The family's name is the `model_type` in its Transformers configuration."""

    @classmethod
    @abstractmethod
    def specification(cls, config: dict[str, Any], files: Files, checkpoint: Checkpoint) -> conversion.Spec:
        """CTranslate2's description of a Transformers model, filled with its weights."""

    @classmethod
    @abstractmethod
    def converted_files(cls, config: dict[str, Any], files: Files) -> list[Path]:
        """What a converted model needs beside its configuration and weights. Empty for another family's."""

    @classmethod
    def recognises(cls, files: Files) -> bool:
        if not (file := files.find("config.json")):
            return False
        if "model_type" in (config := read_table(file)):
            return bool(config["model_type"] == cls.family)
        return bool(config and cls.converted_files(config, files))

    @classmethod
    def in_place(cls, path: Path) -> InPlace | None:
        files = LocalFiles(path)
        if files.find("model.bin") and cls.converted_files(read_table(files.required("config.json")), files):
            return InPlace(path.name, cls.family, path)
        return None

    @classmethod
    def install(cls, files: Files, stage: StagingFolder) -> None:
        config_file = files.required("config.json")
        config = read_table(config_file)
        if "model_type" not in config:  # It is converted already.
            for file in (config_file, *cls.converted_files(config, files), files.required("model.bin")):
                files.place(file, stage.model)
            return
        conversion.check_counts(config)
        checkpoint = Checkpoint(files, partial(stage.progress, f"Converting {stage.name}"))
        try:
            spec = cls.specification(config, files, checkpoint)
            spec.validate()
            spec.optimize()  # Stores tied weights once.
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            detail = " ".join(f"{type(error).__name__}: {error}".split())
            raise Unusable(f"its files do not make a {cls.family} model ({detail})") from None
        spec.save(str(stage.model))
        checkpoint.finish()

    @property
    def weights(self) -> int:
        return (self.path / "model.bin").stat().st_size


def options(hardware: Hardware) -> dict[str, Any]:
    common = {"device": hardware.device, "compute_type": "auto", "intra_threads": hardware.threads}
    if hardware.device == "cuda":
        return common | {"device_index": list(range(hardware.workers)), "inter_threads": 1}
    return common | {"inter_threads": hardware.workers}


def all_hardware(wanted: str, threads: int) -> Hardware:
    """What there is to run on, given the setting `models.device`: the processors, or every visible GPU."""
    device = choose_device(wanted)
    return Hardware(device, ctranslate2.get_cuda_device_count() if device == "cuda" else 1, threads)


def choose_device(wanted: str) -> str:
    """The device to run on, given the setting `models.device`."""
    if wanted == "cpu" or not ctranslate2.get_cuda_device_count():
        if wanted == "cuda":
            raise SettingsError('models.device is "cuda", but no CUDA device was found; use "auto" or "cpu"')
        return "cpu"
    try:
        # CTranslate2 finds a GPU by its driver alone, and would fail at the first multiplication.
        ctypes.CDLL(_CUBLAS, winmode=0)
    except OSError:
        missing = f"CUDA's cuBLAS 12 library ({_CUBLAS}) is not installed"
        if wanted == "cuda":
            raise SettingsError(f'models.device is "cuda", but {missing}; install it, or use "cpu"') from None
        log.warning("Using the CPU: there is a GPU, but %s", missing)
        return "cpu"
    return "cuda"
