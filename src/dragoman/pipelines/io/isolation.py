"""Reading a file of an `isolated` format outside a server: there too in a child, whose memory is capped."""

import os
import pickle
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import IO, Any

from dragoman.documents import extraction
from dragoman.documents.document import Document, Walk, Walker
from dragoman.documents.formats import Format
from dragoman.errors import DragomanError
from dragoman.pipelines.io import forkserver, subprocesses
from dragoman.pipelines.io.forkserver import LENGTH, FileOrder, packed


@dataclass(frozen=True, slots=True)
class _Elsewhere(Format):
    walker: Walker = field(kw_only=True)

    @property
    def walk(self) -> Walker:
        return self.walker


class IsolatedReader:
    """A child that holds one document, and walks it as often as it is asked to. Closing it ends a step."""

    def __init__(self, found: Format, document: Document) -> None:
        self._found, self._document = found, document
        with ExitStack() as cleanup:
            self._original, self._output = (cleanup.enter_context(tempfile.TemporaryFile()) for _ in range(2))
            self._channel, theirs = map(cleanup.enter_context, socket.socketpair())
            self._answers = cleanup.enter_context(self._channel.makefile("rb"))
            descriptors = [theirs.fileno(), self._output.fileno(), self._original.fileno()]
            process = cleanup.enter_context(
                subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, *map(str, descriptors)],
                    stdin=subprocess.DEVNULL,
                    pass_fds=descriptors,
                    env=subprocesses.environment(),
                    start_new_session=True,  # So that Ctrl-C reaches only this process, which then ends it.
                )
            )
            cleanup.callback(process.kill)
            theirs.close()
            self._cleanup = cleanup.pop_all()

    def start(self) -> Format:
        """The format, with a walk that runs in the child. This blocks while scans are read."""
        document = self._document
        document.check_size(document.file.seek(0, os.SEEK_END))
        document.file.seek(0)
        shutil.copyfileobj(document.file, self._original)
        self._original.flush()
        self._receive()
        work = partial(_walks, self._found, _sendable(document))
        self._channel.sendall(packed(FileOrder(work, subprocesses.for_isolated(document.limits.reader))))
        while not self._ask(None):
            pass
        return _Elsewhere(**asdict(self._found), walker=self._walk)

    def close(self) -> None:
        self._cleanup.close()

    def _walk(self, document: Document) -> Walk[None]:
        answer = self._ask((_sendable(document), document.output is not None))
        while not isinstance(answer, list):
            answer = self._ask((yield answer))
        document.warnings += answer
        if document.output:
            self._output.seek(0)
            shutil.copyfileobj(self._output, document.output)

    def _ask(self, value: Any) -> Any:
        self._channel.sendall(packed(value))
        return self._receive()

    def _receive(self) -> Any:
        if len(head := self._answers.read(LENGTH.size)) < LENGTH.size:
            raise self._document.refusal(
                "the reader crashed on it, so it is damaged or too large (limits.reader)"
            )
        if isinstance(answer := pickle.loads(self._answers.read(*LENGTH.unpack(head))), DragomanError):
            raise answer
        return answer


def _sendable(document: Document) -> Document:
    return replace(document, file=None, output=None, warnings=[])  # type: ignore[arg-type]


def _walks(found: Format, document: Document, output: IO[bytes], file: IO[bytes]) -> Generator[Any, Any]:
    """Yield True once the file is ready. Then, for each document that is sent, its units and warnings."""
    yield from found.prepare(replace(document, file=file))
    document, is_written = yield True
    while True:
        output.truncate(output.seek(0))
        file.seek(0)
        document = replace(document, file=file, output=output if is_written else None)
        writer = extraction.Writer(found.walk, document)
        while writer.unit:
            writer.add((yield extraction.bare(writer.unit)))
        output.flush()
        document, is_written = yield document.warnings


if __name__ == "__main__":
    with socket.socket(fileno=int(sys.argv[1])) as _channel:
        try:
            forkserver.work(_channel, list(map(int, sys.argv[2:])))
        finally:
            os._exit(0)
