"""A service for Dragoman's graphs, with nothing but Python's standard library. It shouts.

python xmlrpc_service.py 8703
dragoman run xmlrpc_service.toml --text "The book is new."
"""

import sys
from xmlrpc.client import ServerProxy
from xmlrpc.server import SimpleXMLRPCServer


class Shouter:
    def __init__(self) -> None:
        self.handlers: dict[str, str] = {}

    def open(self, stream: str, handler: str, options: dict) -> bool:
        self.handlers[stream] = handler
        return True

    def write(self, stream: str, message: dict) -> bool:
        """A slow service would queue the message, and call back from another thread."""
        result = {"content": message["content"].upper(), "meta": {"volume": 11}}
        with ServerProxy(self.handlers[stream]) as handler:
            handler.result(stream, result)
        return True

    def close(self, stream: str) -> bool:
        with ServerProxy(self.handlers.pop(stream)) as handler:
            handler.closed(stream, "")
        return True

    def cancel(self, stream: str) -> bool:
        self.handlers.pop(stream, None)
        return True


class Server(SimpleXMLRPCServer):
    request_queue_size = 128  # Many segments are opened at once.


if __name__ == "__main__":
    with Server(("127.0.0.1", int(sys.argv[1])), logRequests=False) as server:
        server.register_instance(Shouter())
        print("Listening on port", server.server_address[1], flush=True)
        server.serve_forever()
