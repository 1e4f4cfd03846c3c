"""The server's connections: a share for each tenant, and a bounded crowd of those that have shown no key."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dragoman.errors import LimitError
from dragoman.flow.tenancy import Shares

# Open files that are kept for the database, the models and the children, and the most that are used at all.
_SPARE_FILES, _MOST_FILES = 256, 16_000
# A request counts as one more connection for so many bytes of its head, which stay in memory.
_HEAD = 8 << 10
# Connections that may have a large head before they have shown a key.
_LARGE_HEADS = 16
# Whoever has shown no key has so many seconds, and one more for so many bytes.
GRACE, _SLOWEST = 10.0, 16 << 10


def keyless_deadline(began: float, received: int) -> float:
    return began + GRACE + received / _SLOWEST


class ClientSocket:
    """One client's socket. `drop` closes it at once, and `on_claim` is called when a tenant takes it on."""

    def __init__(self, address: str, drop: Callable[[], object]) -> None:
        self.address = address
        self.opened = time.monotonic()
        self.drop = drop
        self.on_claim: Callable[[], object] = lambda: None
        self.head = 0
        """The bytes of its latest request's line and headers."""
        self.holder: tuple[str, bool] | None = None
        """The tenant whose share it is in, and whether it is a guest of that tenant."""
        self.closed = False


class Connections:
    """Keeps the connections within the process's limit on open `files`.

    One that is not in a tenant's request is a stranger. When there are too many of those, the address that
    has the most loses its oldest. So a crowd of them cannot keep out a caller who sends a request at once.
    """

    def __init__(self, files: int) -> None:
        files = max(min(files - _SPARE_FILES, _MOST_FILES), 16)
        self.shares = Shares(files * 3 // 4)
        self._most_strangers = min(files // 4, 2000)
        self._strangers: dict[str, dict[ClientSocket, None]] = {}
        self.strangers = 0
        self._large_heads: set[ClientSocket] = set()

    def add(self, connection: ClientSocket) -> None:
        self._strangers.setdefault(connection.address, {})[connection] = None
        self.strangers += 1
        if self.strangers > self._most_strangers:
            crowd = max(self._strangers.values(), key=len)
            oldest = next(iter(crowd))
            self.close(oldest)
            oldest.drop()

    def close(self, connection: ClientSocket) -> None:
        connection.closed = True
        self._remove(connection)

    def allows_large_head(self, connection: ClientSocket) -> bool:
        """Take one of the few places for that, until the connection is claimed or has had its answer."""
        if len(self._large_heads) < _LARGE_HEADS:
            self._large_heads.add(connection)
        return connection in self._large_heads

    def answered(self, connection: ClientSocket) -> None:
        """It is the newest of the strangers again."""
        if not connection.holder and not connection.closed:
            self._remove(connection)
            self.add(connection)

    @contextmanager
    def claimed(self, connection: ClientSocket, tenant: str, *, guest: bool) -> Iterator[None]:
        """Count it in a tenant's share. A `guest`, such as a listener, is counted apart from its tenant."""
        holder, weight = (tenant, guest), 1 + connection.head // _HEAD
        if not self.shares.allows(holder, weight):
            who = "this tenant's listeners and links have their" if guest else "this tenant has its"
            raise LimitError(f"{who} share of the server's connections; try again later")
        self._remove(connection)
        connection.holder = holder
        connection.on_claim()
        try:
            with self.shares.holding(holder, weight):
                yield
        finally:
            connection.holder = None
            self.answered(connection)

    def _remove(self, connection: ClientSocket) -> None:
        self._large_heads.discard(connection)
        if connection in (own := self._strangers.get(connection.address, {})):
            del own[connection]
            self.strangers -= 1
            if not own:
                del self._strangers[connection.address]
