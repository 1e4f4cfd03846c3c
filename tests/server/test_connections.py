from contextlib import ExitStack

import pytest

from dragoman.errors import LimitError
from dragoman.server.connections import ClientSocket, Connections


def test_a_crowd_of_strangers_loses_its_own_oldest():
    connections, dropped = Connections(256 + 40), []
    for name in ("quiet", *range(20)):
        address = "10.0.0.1" if name == "quiet" else "10.0.0.2"
        connections.add(ClientSocket(address, lambda name=name: dropped.append(name)))
    assert (dropped, connections.strangers) == ([*range(11)], 10)


def test_listeners_leave_room_for_their_own_tenant_and_for_others():
    connections = Connections(256 + 40)
    with ExitStack() as stack:

        def claim(tenant, guest):
            connections.add(connection := ClientSocket("10.0.0.1", lambda: None))
            stack.enter_context(connections.claimed(connection, tenant, guest=guest))

        for _ in range(15):
            claim("ann", True)
        with pytest.raises(LimitError, match="listeners"):
            claim("ann", True)
        claim("ann", False)
        claim("bob", False)
        assert connections.strangers == 1
