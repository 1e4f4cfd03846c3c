"""Conversion between Simplified and Traditional Chinese, by OpenCC's dictionaries. It needs no download."""

from collections.abc import Callable
from pathlib import Path

from dragoman.models.failures import Unusable
from dragoman.models.hardware import Hardware
from dragoman.models.model import InPlace
from dragoman.models.routes import differ_in_script
from dragoman.models.tasks import Sentence, TranslationModel
from dragoman.text import chinese
from dragoman.text.protection.protect import Answer


class Hanzi(TranslationModel):
    """It has no files, so its `path` means nothing."""

    family = "hanzi"
    protected = False
    weights = 0

    @classmethod
    def by_name(cls, name: str) -> InPlace | None:
        return InPlace(name, cls.family, Path()) if name == "opencc" else None

    def check(self) -> None:
        if not differ_in_script(*self.pair):
            raise Unusable("it only converts between Simplified and Traditional Chinese")

    def load(self, hardware: Hardware) -> Callable[[list[Sentence]], list[Answer]]:
        return lambda sentences: [Answer(chinese.converted(each.text, each.target)) for each in sentences]
