"""Whisper, of any size: on our own network on a CPU, and on CTranslate2 on a GPU."""

import math
from collections import Counter
from collections.abc import Container
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import regex

from dragoman.audio.stretch import Stretch
from dragoman.flow.meta import Context
from dragoman.models.backends import conversion
from dragoman.models.backends.ctranslate2 import CTranslate2Model
from dragoman.models.backends.ctranslate2_file import ModelFile, Unsupported
from dragoman.models.backends.ctranslate2_specs import specs
from dragoman.models.checkpoints import Checkpoint
from dragoman.models.families.whisper import listening
from dragoman.models.families.whisper.batched import BatchedWhisper
from dragoman.models.families.whisper.sound import FULL_WINDOW
from dragoman.models.families.whisper.stepped import SteppedWhisper
from dragoman.models.hardware import Hardware
from dragoman.models.model import MEGABYTE, Sizing
from dragoman.models.storage.files import Files, read_table
from dragoman.models.tasks import Clip, Heard, Listen, Recognised, RecognitionModel

_SIZES = regex.compile(r"(tiny|base|small|medium)(\.en)?|large(-v2|-v3|-v3-turbo)?")
_EMBEDDINGS = ("model.decoder.embed_tokens.weight", "proj_out.weight")
# A worker that is alone has up to so many threads. That takes a second copy of weights up to this size.
_TEAM, _SMALL = 8, 500 * MEGABYTE


class Whisper(CTranslate2Model[Clip, Heard], RecognitionModel):
    family = "whisper"
    known_by = "config.json and tokenizer.json"
    takes_hints = True

    @cached_property
    def translates(self) -> bool:
        """Turbo and the distilled models had their decoders cut down, and then learnt only to transcribe."""
        layers = {tuple(name.split("/")[:2]) for name in ModelFile(self.path).variables if "/layer_" in name}
        depths = Counter(stack for stack, _ in layers)
        return depths["decoder"] >= depths["encoder"]

    def load(self, hardware: Hardware) -> SteppedWhisper | BatchedWhisper:
        loaded = SteppedWhisper if self._is_stepped(hardware) else BatchedWhisper
        return loaded(self.path, hardware, self.settings.languages)

    def sizing(self, hardware: Hardware, *, bulk: bool) -> Sizing[Clip]:
        # What a decoder holds for each clip grows with the model's width and depth.
        memory = 150 * MEGABYTE + 2.5 * self.weights**0.75 * (75 * MEGABYTE) ** 0.25
        if not self._is_stepped(hardware):
            return Sizing(
                hardware.spread(4),
                memory,
                hardware.batch(cpu=4, gpu=16),
                size=lambda clip: FULL_WINDOW if clip.thorough else math.ceil(clip.audio.seconds),
            )
        spread = hardware.spread(4 if self.weights < _SMALL or bulk else math.ceil(hardware.threads / _TEAM))
        if spread.workers > 1 and self.weights < _SMALL and not (bulk and hardware.shared):
            spread = replace(spread, team=min(hardware.threads, _TEAM))
        copies = (self.weights if spread.team else 0) / spread.workers
        return Sizing(spread, memory / 2 + copies, limit=1, capacity=1)

    def _is_stepped(self, hardware: Hardware) -> bool:
        """CTranslate2 also has kinds of numbers that our network does not read."""
        if hardware.device != "cpu":
            return False
        try:
            ModelFile(self.path)["decoder/projection/weight"]
        except Unsupported:
            return False
        return True

    async def recognise(
        self, stretch: Stretch, listen: Listen, language: str | None, *, into_english: bool = False
    ) -> Recognised:
        return await listening.on_its_own(stretch, listen, language, into_english=into_english)

    async def screen(
        self, stretch: Stretch, listen: Listen, language: str | None, *, passed_on: Container[str]
    ) -> Recognised:
        return await listening.on_its_own(stretch, listen, language, passed_on=passed_on)

    async def follow(
        self, stretch: Stretch, listen: Listen, language: str | None, *, context: Context
    ) -> Recognised:
        return await listening.in_context(stretch, listen, language, context)

    async def draft(
        self, stretch: Stretch, listen: Listen, language: str | None, context: Context | None = None
    ) -> Recognised:
        return await listening.once(stretch, listen, language, context or Context())

    @classmethod
    def by_name(cls, name: str) -> str | None:
        return f"openai/whisper-{name}" if _SIZES.fullmatch(name) else None

    @classmethod
    def converted_files(cls, config: dict[str, Any], files: Files) -> list[Path]:
        if "suppress_ids" not in config:
            return []
        needed = [files.required("tokenizer.json"), files.required("vocabulary.json", "vocabulary.txt")]
        return [*needed, *filter(None, [files.optional("preprocessor_config.json")])]

    @classmethod
    def specification(cls, config: dict[str, Any], files: Files, checkpoint: Checkpoint) -> conversion.Spec:
        spec = specs.WhisperSpec(
            config["encoder_layers"],
            config["encoder_attention_heads"],
            config["decoder_layers"],
            config["decoder_attention_heads"],
        )
        tokenizer = files.required("tokenizer.json")
        tokens = _tokens(read_table(tokenizer), config["vocab_size"])
        spec.register_vocabulary(tokens)
        spec.register_file(str(tokenizer))
        # faster-whisper reads the number of mel bands from this file.
        if preprocessor := files.optional("preprocessor_config.json"):
            spec.register_file(str(preprocessor))
        generation = files.optional("generation_config.json")
        _configure(spec.config, config | (read_table(generation) if generation else {}), tokens)

        for stack, name in ((spec.encoder, "model.encoder"), (spec.decoder, "model.decoder")):
            stack.position_encodings.encodings = checkpoint.load(f"{name}.embed_positions.weight")
            conversion.bart_layers(stack, checkpoint, name)
            conversion.norm(stack.layer_norm, checkpoint, f"{name}.layer_norm")
        conversion.linear(spec.encoder.conv1, checkpoint, "model.encoder.conv1")
        conversion.linear(spec.encoder.conv2, checkpoint, "model.encoder.conv2")
        conversion.matrix(spec.decoder.embeddings, checkpoint.load(*_EMBEDDINGS))
        conversion.matrix(spec.decoder.projection, checkpoint.load(*reversed(_EMBEDDINGS)))
        return spec


def _tokens(tokenizer: dict[str, Any], size: int) -> list[str]:
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    by_id |= {added["id"]: added["content"] for added in tokenizer["added_tokens"]}
    named = [by_id[number] for number in range(min(len(by_id), size))]
    # Older tokenizers leave out the timestamps, which end the vocabulary at 50 to a second.
    return named + [f"<|{step / 50:.2f}|>" for step in range(size - len(named))]


def _configure(target: conversion.Spec, config: dict[str, Any], tokens: list[str]) -> None:
    target.suppress_ids = config.get("suppress_tokens") or []
    target.suppress_ids_begin = config.get("begin_suppress_tokens") or []
    target.lang_ids = [
        number for number, token in enumerate(tokens) if regex.fullmatch(r"<\|[a-z]{2,3}\|>", token)
    ]
    depth, heads = config["decoder_layers"], config["decoder_attention_heads"]
    upper_half = [[layer, head] for layer in range(depth // 2, depth) for head in range(heads)]
    # A distilled model may inherit its teacher's list, with layers that it no longer has.
    listed = [[layer, head] for layer, head in config.get("alignment_heads") or [] if layer < depth]
    target.alignment_heads = listed or upper_half
