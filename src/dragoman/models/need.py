"""What an engine asks the library for."""

from dataclasses import dataclass
from typing import Literal, get_args

ModelTask = Literal["recognize", "translate", "speak", "segment", "identify"]
Grade = Literal["usual", "better", "best"]
"""A higher grade takes more time and memory. The usual one keeps up with live speech on two cores."""

_PLAIN = {"zh-Hant": "zh", "pt-BR": "pt"}


@dataclass(frozen=True, slots=True)
class Need:
    """A job for one model. Languages are canonical codes."""

    task: ModelTask
    source: str | None = None
    target: str | None = None
    grade: Grade = "usual"

    @classmethod
    def recognizer(cls, language: str | None = None, grade: Grade = "usual") -> "Need":
        return cls("recognize", language, grade=grade)

    @classmethod
    def translator(cls, source: str, target: str) -> "Need":
        return cls("translate", source, target)

    @classmethod
    def voice(cls, language: str, grade: Grade = "usual") -> "Need":
        return cls("speak", target=language, grade=grade)

    @classmethod
    def segmentation(cls) -> "Need":
        return cls("segment")

    @classmethod
    def voiceprints(cls) -> "Need":
        return cls("identify")

    def widened(self) -> list["Need"]:
        """This need, then the plainer ones whose models would also do."""
        # Simplified characters are no answer to a request for Traditional ones, but they sound the same.
        exact = self.task == "translate" and self.target == "zh-Hant"
        targets = [self.target] if exact else _with_plain(self.target)
        grades = get_args(Grade)
        return [
            Need(self.task, source, target, grade)
            for grade in grades[grades.index(self.grade) :: -1]
            for source in _with_plain(self.source)
            for target in targets
        ]

    def __str__(self) -> str:
        grade = {"usual": "", "better": "better ", "best": "the best "}[self.grade]
        match self.task:
            case "recognize":
                return f"{grade}speech recognition" + (f" in {self.source}" if self.source else "")
            case "translate":
                return f"translation from {self.source} to {self.target}"
            case "speak":
                return f"{grade}speech in {self.target}"
            case "segment":
                return "changes of speaker"
            case "identify":
                return "voiceprints"


def _with_plain(language: str | None) -> list[str | None]:
    return [language, _PLAIN[language]] if language in _PLAIN else [language]
