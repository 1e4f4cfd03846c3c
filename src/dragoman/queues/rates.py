"""An engine's speed, as one consumer finds it."""

from dataclasses import dataclass

# Seconds for a unit of size, where an engine has not been measured.
GUESS = 5e-4
# In seconds: the least that is worth measuring, and after how much more a measurement counts for half.
_ENOUGH, _HALF_LIFE = 0.05, 8.0


@dataclass(slots=True)
class Gauge:
    """A moving average of an engine's rate. `size` and `seconds` add up until the next reading.

    It goes by the engine and not by the claim, since a claim may spend its time waiting for another.
    """

    size: float = 0.0
    seconds: float = 0.0
    _sizes: float = 0.0
    _times: float = 0.0

    def read(self) -> float | None:
        """Seconds for a unit of size, if there is news of that."""
        if self.seconds < _ENOUGH or not self.size:
            return None
        kept: float = 0.5 ** (self.seconds / _HALF_LIFE)
        self._sizes, self._times = kept * self._sizes + self.size, kept * self._times + self.seconds
        self.discard()
        return self._times / self._sizes

    def discard(self) -> None:
        self.size = self.seconds = 0.0
