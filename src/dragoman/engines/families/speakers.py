"""The kinds of voice. Each is imported only when it is wanted."""

from collections.abc import Callable

from dragoman.engines.runtime.hardware import Hardware
from dragoman.flow import Audio
from dragoman.models import Model


def speaker(model: Model, hardware: Hardware) -> Callable[[list[str]], list[Audio]]:
    if model.path is None:
        from dragoman.engines.families.espeak import Espeak

        return Espeak(model.voice)
    from dragoman.engines.families.piper import Piper

    return Piper(model.path, hardware)
