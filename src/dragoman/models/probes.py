"""The simple sentence that a new model is tried on, and what shows that the model is broken."""

import tomllib
from functools import cache
from importlib.resources import files

import fastchrf

from dragoman import languages
from dragoman.text.protection import checks

# Plain translations score over 30. Common words at random, or an unrelated language, score under 20.
_LEAST_CHRF = 20


def sentence(language: str | None) -> str:
    """English stands in for a language that has none."""
    return (_wordings(language or "en") or _wordings("en"))[0]


def fault(asked: str, answer: str, *, finished: bool) -> str | None:
    if not finished or checks.loops(asked, answer):
        return "loops on a simple sentence"
    return None if any(map(str.isalpha, answer)) else "answers nothing to a simple sentence"


def mistranslation(answer: str, source: str, target: str) -> str | None:
    """What is wrong with a translation of the `sentence`, as far as its wordings can tell."""
    references = _wordings(target)
    if _letters(answer) == _letters(sentence(source)) and _letters(answer) not in map(_letters, references):
        return "copies a simple sentence instead of translating it"
    if references and _wordings(source) and chrf(answer, references) < _LEAST_CHRF:
        return f"does not put a simple sentence into {languages.name(target)}"
    return None


def chrf(answer: str, references: list[str]) -> float:
    """The best score against any reference. Chinese, Japanese and Korean are compared in shorter runs."""
    order = 2 if checks.weight(references[0]) > 1.5 * len(references[0]) else 6
    scores = fastchrf.pairwise_chrf([[_letters(answer)]], [list(map(_letters, references))], char_order=order)
    return float(max(scores[0][0]))


def _letters(text: str) -> str:
    return text.casefold().strip(" .!。।۔")


def _wordings(language: str) -> list[str]:
    return _sentences().get(languages.base(language), [])


@cache
def _sentences() -> dict[str, list[str]]:
    return tomllib.loads(files(__package__).joinpath("probes.toml").read_text("utf-8"))
