"""A way to the server that a test can cut, or stall."""

import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit


class Relay(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.behind, self.url = (
            ("127.0.0.1", urlsplit(url).port),
            f"http://127.0.0.1:{self.server_address[1]}",
        )
        self.open, self.is_stalled, self.sockets = True, False, []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def cut(self):
        self.open = False
        while self.sockets:
            with suppress(OSError):
                self.sockets.pop().shutdown(socket.SHUT_RDWR)

    def stall(self):
        """Nothing gets through any more, and no connection is closed."""
        self.is_stalled = True

    def restore(self):
        self.cut()
        self.open, self.is_stalled = True, False

    def __exit__(self, *exception):
        self.cut()
        self.shutdown()
        super().__exit__(*exception)


class _Handler(BaseRequestHandler):
    def handle(self):
        if self.server.open:
            with socket.create_connection(self.server.behind) as behind:
                self.server.sockets += [self.request, behind]
                (
                    back := threading.Thread(target=self._pump, args=(behind, self.request), daemon=True)
                ).start()
                self._pump(self.request, behind)
                back.join()

    def _pump(self, source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if not self.server.is_stalled:
                    sink.sendall(data)
        with suppress(OSError):
            if not self.server.is_stalled:
                sink.shutdown(socket.SHUT_RDWR)
