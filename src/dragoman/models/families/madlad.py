"""MADLAD-400: a T5 for over 400 languages, which is told its target by a token such as <2de>."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from dragoman import languages
from dragoman.models.backends import conversion
from dragoman.models.backends.vocabulary import token_files
from dragoman.models.checkpoints import Checkpoint
from dragoman.models.failures import Unusable
from dragoman.models.families.t5 import T5
from dragoman.models.hardware import Hardware
from dragoman.models.model import Sizing
from dragoman.models.storage.files import Files, read_table
from dragoman.models.tasks import Sentence

# Its decoder starts from this token, where other T5 models start from <pad>. That is how it is known.
_START = "<unk>"
_CODES = {"tl": "fil", "zh-Hant": "zh_Hant"}  # Where its codes differ from ours.


class Madlad(T5):
    family = "madlad"
    known_by = "the files of a t5"
    doubtful_below = -math.inf
    guided = False  # Its smallest size is 3 GB, and our decoder needs twice a model's size to load it.
    learning_rate = None

    def check(self) -> None:
        self.prompt(*self.pair)

    def prompt(self, source: str, target: str) -> list[str]:
        label = f"<2{_CODES.get(target) or languages.base(target)}>"
        if label not in (tokens := self.vocabulary.encode(label)):
            raise Unusable(f"it has no {label} token for {languages.name(target)}")
        return tokens

    def sizing(self, hardware: Hardware, *, bulk: bool) -> Sizing[Sentence]:
        # A batch takes gigabytes, so there is no room for a worker on each core.
        return replace(super().sizing(hardware, bulk=bulk), hardware=hardware)

    @classmethod
    def recognises(cls, files: Files) -> bool:
        config = read_table(file) if (file := files.find("config.json")) else {}
        if "model_type" not in config:
            return bool(cls.converted_files(config, files))
        start, padding = config.get("decoder_start_token_id"), config.get("pad_token_id")
        return bool(config["model_type"] == T5.family and (start, padding) == (0, 1))

    @classmethod
    def converted_files(cls, config: dict[str, Any], files: Files) -> list[Path]:
        if config.get("decoder_start_token") != _START:
            return []
        return [files.required("spiece.model", "tokenizer.json"), *token_files(files)]

    @classmethod
    def specification(cls, config: dict[str, Any], files: Files, checkpoint: Checkpoint) -> conversion.Spec:
        spec = super().specification(config, files, checkpoint)
        spec.config.decoder_start_token = _START
        return spec
