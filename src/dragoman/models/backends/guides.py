"""The guides that steer our decoder."""

from collections.abc import Mapping, Sequence

from dragoman.models.backends.vocabulary import Tokens
from dragoman.models.decoder.beam import FORBIDDEN, FORCED


class Prefix:
    """The translation begins with these tokens."""

    def __init__(self, tokens: Sequence[int]) -> None:
        self.tokens = tokens

    def bonuses(self, written: Sequence[int]) -> Mapping[int, float]:
        return {self.tokens[len(written)]: FORCED} if len(written) < len(self.tokens) else {}


class Banned:
    """The translation has none of these tokens."""

    tokens = ()

    def __init__(self, banned: Sequence[int]) -> None:
        self._bonuses = dict.fromkeys(banned, FORBIDDEN)

    def bonuses(self, written: Sequence[int]) -> Mapping[int, float]:
        return self._bonuses


class Masks:
    tokens = ()

    def __init__(self, masks: Sequence[str], vocabulary: Tokens) -> None:
        pass

    def bonuses(self, written: Sequence[int]) -> Mapping[int, float]:
        return {}
