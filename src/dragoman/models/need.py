"""What an engine asks the library for."""

from dataclasses import dataclass
from typing import Literal

ModelTask = Literal["recognize", "translate", "speak"]

_PLAIN = {"zh-Hant": "zh", "pt-BR": "pt"}


@dataclass(frozen=True, slots=True)
class Need:
    """A job for one model. Languages are canonical codes."""

    task: ModelTask
    source: str | None = None
    target: str | None = None

    @classmethod
    def recognizer(cls) -> "Need":
        return cls("recognize")

    @classmethod
    def translator(cls, source: str, target: str) -> "Need":
        return cls("translate", source, target)

    @classmethod
    def voice(cls, language: str) -> "Need":
        return cls("speak", target=language)

    def widened(self) -> list["Need"]:
        """This need, then the plainer ones whose models would also do."""
        # Simplified characters are no answer to a request for Traditional ones, but they sound the same.
        exact = self.task == "translate" and self.target == "zh-Hant"
        targets = [self.target] if exact else _with_plain(self.target)
        return [Need(self.task, source, target) for source in _with_plain(self.source) for target in targets]

    def __str__(self) -> str:
        match self.task:
            case "recognize":
                return "speech recognition"
            case "translate":
                return f"translation from {self.source} to {self.target}"
            case "speak":
                return f"speech in {self.target}"


def _with_plain(language: str | None) -> list[str | None]:
    return [language, _PLAIN[language]] if language in _PLAIN else [language]
