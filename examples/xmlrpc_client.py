"""Calls a worker's services with nothing but Python's standard library, in Advocate's six steps.

dragoman worker --xmlrpc 8702
python xmlrpc_client.py http://127.0.0.1:8702 "The book is new." buch.wav

The translator forwards its result straight to the voice. This client only tells it to.
"""

import sys
import uuid
import wave
from xmlrpc.client import ServerProxy
from xmlrpc.server import SimpleXMLRPCServer


class ResultHandler:
    def __init__(self, worker: str, first: str) -> None:
        self.worker, self.first, self.second = worker, first, uuid.uuid4().hex
        self.open = {first}
        self.speech: list[dict] = []

    def result(self, stream: str, message: dict) -> bool:
        """Step 4: a service returns what it was asked to."""
        if stream == self.first:
            print(message["content"])
        else:
            self.speech.append(message["content"])
        return True

    def forward(self, stream: str, meta: dict) -> list[dict]:
        """Step 5: it asks where the result goes. In step 6 it opens that stream, and writes to it."""
        if stream != self.first:
            return []
        self.open.add(self.second)
        return [{"url": f"{self.worker}/voice", "stream": self.second, "options": {"returnContent": True}}]

    def closed(self, stream: str, error: dict | str) -> bool:
        self.open.discard(stream)
        if error:
            print(error["message"], file=sys.stderr)
            self.open.clear()
        return True


def main(worker: str, text: str, output: str) -> None:
    handler = ResultHandler(worker, uuid.uuid4().hex)
    with (
        SimpleXMLRPCServer(("127.0.0.1", 0), logRequests=False, use_builtin_types=True) as server,
        ServerProxy(f"{worker}/translator") as translator,
    ):
        server.register_instance(handler)
        options = {"source": "en", "target": "de", "returnContent": True}
        translator.open(handler.first, f"http://127.0.0.1:{server.server_address[1]}/", options)  # Step 1
        translator.write(handler.first, {"content": text})  # Step 2, which sets off step 3
        translator.close(handler.first)
        while handler.open:
            server.handle_request()
    if not handler.speech:
        sys.exit(1)
    with wave.open(output, "wb") as file:
        file.setparams((1, 2, handler.speech[0]["rate"], 0, "NONE", ""))
        file.writeframes(b"".join(part["pcm"] for part in handler.speech))


if __name__ == "__main__":
    main(*sys.argv[1:])
