"""Keeping a draft translation's beginning while its source grows."""

from dataclasses import dataclass, field

from dragoman.engines.drafts import agreed, words_in

# A translator rounds off an unfinished sentence, so its last words are never kept.
_LOOSE = 2


@dataclass(slots=True)
class Wording:
    """One leg's drafts of one sentence, as the model wrote them. The next must begin with the `prefix`."""

    prefix: str = ""
    _last: list[str] = field(default_factory=list)

    def note(self, translation: str, stable_share: float) -> None:
        """Words that two drafts agree on are kept, but no greater share of them than of their source."""
        words = words_in(translation)
        count = min(agreed(words, self._last), int(stable_share * len(words)), len(words) - _LOOSE)
        self.prefix = max(self.prefix, "".join(words[: max(count, 0)]), key=len)
        self._last = words
