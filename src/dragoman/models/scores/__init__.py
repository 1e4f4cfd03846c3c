"""How well the catalogue's translators do, by their publishers' measurements. The facts are in scores.tsv."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from dragoman.models.need import Need


@dataclass(frozen=True, slots=True)
class PublishedScore:
    """A model's scores on FLORES for one pair, from 0 to 100. None is a score that was not published."""

    bleu: float | None = None
    comet: float | None = None


def of_model(name: str) -> dict[str, PublishedScore]:
    """By pair, such as `en>de`. It is empty for a model that has none."""
    return _table().get(name, {})


def best_first(names: Sequence[str], need: Need) -> list[str]:
    """Models by BLEU, or by COMET where one has nothing else. Those with no score go last, in their order."""
    pair = f"{need.source}>{need.target}"
    scores = {name: of_model(name).get(pair, PublishedScore()) for name in names}
    by_comet = any(score.comet and not score.bleu for score in scores.values())
    measured = {name: score.comet if by_comet else score.bleu for name, score in scores.items()}
    return sorted(names, key=lambda name: -(measured[name] or 0))


@cache
def _table() -> dict[str, dict[str, PublishedScore]]:
    table: defaultdict[str, dict[str, PublishedScore]] = defaultdict(dict)
    for line in files(__package__).joinpath("scores.tsv").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            name, pair, *numbers = line.split("\t")
            table[name][pair] = PublishedScore(*(None if each == "-" else float(each) for each in numbers))
    return dict(table)
