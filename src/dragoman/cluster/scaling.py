"""How many replicas a service should have. Pure logic: it is told the time and the backlog."""

from dataclasses import dataclass

from dragoman.settings.services import Replicas

# Seconds of work for each replica that count as a backlog, and how long one must last.
_BACKLOG, _LASTING = 2.0, 3.0


@dataclass(slots=True)
class Scaler:
    """An autoscaler. It adds or removes one replica at a time, since each changes the backlog of the rest."""

    replicas: Replicas
    _crowded_since: float | None = None
    _needed_at: float | None = None

    def wanted(self, now: float, backlog: float, present: int, starting: int) -> int:
        """The replicas for a `backlog` of so many seconds. Those `present` include those `starting`."""
        if starting or self._needed_at is None or backlog > _BACKLOG / 2 * (present - 1):
            self._needed_at = now
        if starting or backlog <= _BACKLOG * present:
            self._crowded_since = None
        elif self._crowded_since is None:
            self._crowded_since = now
        wanted = present
        if self._crowded_since is not None and (not present or now - self._crowded_since >= _LASTING):
            wanted += 1
        elif now - self._needed_at >= self.replicas.idle:
            wanted, self._needed_at = present - 1, now
        return max(self.replicas.min, min(wanted, self.replicas.max))
