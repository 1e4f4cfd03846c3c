from tests.server.conftest import locked, server, start

__all__ = ["locked", "server", "start"]
