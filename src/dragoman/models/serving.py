"""Setting a model up for one need, or finding that it cannot serve it."""

import re
from pathlib import Path

from dragoman.models import argos, catalogue
from dragoman.models.failures import Unusable
from dragoman.models.need import Family, Model, ModelTask, Need
from dragoman.models.tokens import read_tokens

_FAMILIES: dict[ModelTask, set[Family]] = {
    "recognize": {"whisper"},
    "translate": {"t5", "marian", "argos"},
    "speak": {"piper", "espeak"},
}


def serve(need: Need, name: str, family: Family, path: Path | None) -> Model:
    if family not in _FAMILIES[need.task]:
        raise Unusable(f"a {family} model cannot {need.task}")
    if path is None:
        return Model(name, family, None, voice=catalogue.espeak_voice(need) or str(need.target))
    match family:
        case "piper" if path.is_dir():
            voice = next(path.glob("*.onnx"), None)
            if voice is None:
                raise Unusable("it has no .onnx file")
            return Model(name, family, voice)
        case "t5":
            return Model(name, family, path, prefix=_t5_prefix(need))
        case "marian":
            return Model(name, family, path, prefix=_marian_prefix(need, path))
        case "argos":
            pair = argos.Package.parse(argos.beside(path, argos.METADATA).read_bytes()).need
            if pair not in need.widened():
                raise Unusable(f"it is a package for {pair}")
    return Model(name, family, path)


def _t5_prefix(need: Need) -> str:
    plain = need.widened()[-1]
    source, target = (catalogue.english_name(str(code)) for code in (plain.source, plain.target))
    return f"translate {source} to {target}: "


def _marian_prefix(need: Need, folder: Path) -> str:
    """Ask the vocabulary, so that a user's own multilingual model needs no more settings than its name."""
    offered = {token for token in read_tokens(folder, "source") if re.fullmatch(r">>\w+<<", token)}
    if not offered:
        return ""
    for wider in need.widened():
        for label in catalogue.marian_labels(str(wider.target)):
            if f">>{label}<<" in offered:
                return f">>{label}<<"
    raise Unusable(f"it has no >>token<< for {need.target}")
