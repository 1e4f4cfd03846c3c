"""Mozilla's registry on loopback, laid out as its db/updater.py lays it out."""

import gzip
import hashlib
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INDEX = "db/models.json"
_ROLES = {
    "model": "model",
    "lex": "lexicalShortlist",
    "vocab": "vocab",
    "srcvocab": "srcVocab",
    "trgvocab": "trgVocab",
}


class FakeMirror(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/bucket"
        self.models = {}
        self.files = {}
        self.requests = []
        self.headers = []
        self.status = None
        """If set, the answer to every request. With "silence" there is none."""
        self.stopping = threading.Event()
        self._thread = threading.Thread(target=self.serve_forever, args=(0.01,))
        self._thread.start()

    def publish(self, pair, files, architecture="base-memory", status="Release"):
        """Add a model, and return its files' entries in the registry."""
        entries = {}
        for name, data in files.items():
            if role := _ROLES.get(name.partition(".")[0]):
                path = f"models/{pair}/{architecture}_Ab-C/exported/{name}.gz"
                self.files[path], entries[role] = gzip.compress(data, 1), {"path": path}
            if role == "model":
                digest = hashlib.sha256(data).hexdigest()
                entries[role] |= {"uncompressedSize": len(data), "uncompressedHash": digest}
        release = {"architecture": architecture, "releaseStatus": status, "files": entries}
        self.models.setdefault(pair, []).append(release)
        return entries

    def stop(self):
        self.stopping.set()
        self.shutdown()
        self.server_close()
        self._thread.join()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        mirror, path = self.server, self.path.removeprefix("/bucket/")
        mirror.requests.append(path)
        mirror.headers.append(self.headers)
        if mirror.status == "silence":
            mirror.stopping.wait()
            return
        # Nothing is served at this baseUrl.
        index = {"baseUrl": f"{mirror.url}/elsewhere", "models": mirror.models}
        body = ({INDEX: json.dumps(index).encode()} | mirror.files).get(path)
        self.send_response(mirror.status or (404 if body is None else 200))
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body or b"")

    def log_message(self, *_):
        pass
