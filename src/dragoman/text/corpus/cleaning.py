"""Leaving out the pairs that would teach a model something wrong, and refusing data that is all wrong."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from dragoman.text.corpus import flaws, misalignment
from dragoman.text.corpus.language_check import LanguageCheck
from dragoman.text.corpus.pairs import Dropped, SentencePair

_EXAMPLES, _EXAMPLE_LENGTH = 5, 200
# In the order of the report.
_REASONS = {
    "empty": "one side is empty",
    "too_long": f"a side has more than {flaws.LONGEST:,} characters",
    "garbled": "it has control characters, or was saved in the wrong encoding",
    "not_words": "it is mostly numbers, placeholders or signs",
    "copied": "the translation is a copy of the source",
    "misaligned": "it is in a stretch whose sources and translations do not belong together",
    "length": "one side is far longer than the other",
    "placeholders": "the two sides have different placeholders",
    "numbers": "the two sides have different numbers",
    "language": "a side is in another language",
    "duplicate": "the same pair comes again",
    "superseded": "the same source has another translation later",
}


@dataclass(frozen=True, slots=True)
class Cleaned:
    """The `pairs` that are left of those that were `read`, in their order."""

    pairs: list[SentencePair]
    read: int
    dropped: tuple[Dropped, ...]


def clean(pairs: Sequence[SentencePair], source: str, target: str) -> Cleaned:
    """Drop each pair for the first reason that fits. Raise if the languages or the alignment are wrong."""
    tidy = [SentencePair(pair.source.strip(), pair.target.strip()) for pair in pairs]
    language_check = LanguageCheck(tidy, source, target)
    misaligned = misalignment.check(tidy)
    reasons: dict[SentencePair, str | None] = {}
    # The latest translation of each source. Going backwards lets a sound pair outlast a later flawed one.
    latest: dict[str, SentencePair] = {}
    dropped: defaultdict[str, list[SentencePair]] = defaultdict(list)
    for index, pair in reversed(list(enumerate(tidy))):
        if pair not in reasons:
            flaw = flaws.first(pair, (source, target))
            reasons[pair] = flaw or ("language" if language_check.is_foreign(pair) else None)
        if reason := "misaligned" if index in misaligned else reasons[pair]:
            dropped[reason].append(pair)
        elif later := latest.get(key := _spaced(pair.source)):
            is_same = _spaced(later.target) == _spaced(pair.target)
            dropped["duplicate" if is_same else "superseded"].append(pair)
        else:
            latest[key] = pair
    report = tuple(_report(reason, dropped[reason][::-1]) for reason in _REASONS if reason in dropped)
    return Cleaned(list(reversed(latest.values())), len(pairs), report)


def _spaced(text: str) -> str:
    return " ".join(text.split())


def _report(reason: str, pairs: list[SentencePair]) -> Dropped:
    examples = [SentencePair(*map(_shortened, pair)) for pair in list(dict.fromkeys(pairs))[:_EXAMPLES]]
    return Dropped(reason, _REASONS[reason], len(pairs), tuple(examples))


def _shortened(text: str) -> str:
    """An example is stored and printed, so it has no character that a database or a terminal would act on."""
    text = text if len(text) <= _EXAMPLE_LENGTH else f"{text[: _EXAMPLE_LENGTH - 1]}…"
    return flaws.CONTROL.sub("\ufffd", text)
