"""Turning Transformers checkpoints into int8 CTranslate2 models, with NumPy alone.

To add an architecture, write a module with a `build` function and give it a row in `_BUILDERS`.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from dragoman.models.convert import marian, t5, whisper
from dragoman.models.convert.checkpoint import Checkpoint
from dragoman.models.convert.layers import Spec, check_counts
from dragoman.models.failures import Unusable
from dragoman.models.files import Files, read_table
from dragoman.models.need import Family

_BUILDERS: dict[Family, Callable[[dict[str, Any], Files, Checkpoint], Spec]] = {
    "marian": marian.build,
    "t5": t5.build,
    "whisper": whisper.build,
}


def convert(files: Files, folder: Path, progress: Callable[[int, int], None]) -> Family:
    """Write the model and its tokenizer into an empty folder."""
    config = read_table(files.required("config.json"))
    family: Family = config.get("model_type", "nameless")
    if not isinstance(family, str) or family not in _BUILDERS:
        raise Unusable(f"it is a {family} model, and Dragoman converts only {', '.join(_BUILDERS)}")
    check_counts(config)
    checkpoint = Checkpoint(files, progress)
    try:
        spec = _BUILDERS[family](config, files, checkpoint)
        spec.validate()
        spec.optimize()  # Stores tied weights once.
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        detail = " ".join(f"{type(error).__name__}: {error}".split())
        raise Unusable(f"its files do not make a {family} model ({detail})") from None
    spec.save(str(folder))
    checkpoint.finish()
    return family
