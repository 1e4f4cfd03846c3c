"""The other end of `builds.Proxy`: makes one object, then calls and times its methods until its input ends.

It runs in any build's Python, so it imports only the standard library.
"""

import os
import pickle
import pkgutil
import sys
import time
import traceback
from collections.abc import Iterator
from io import BufferedReader
from types import SimpleNamespace
from typing import Any, BinaryIO


class PortablePickler(pickle.Pickler):
    """Writes Dragoman's objects as their public attributes, since another build has other classes."""

    def reducer_override(self, value: Any) -> Any:
        if type(value).__module__.partition(".")[0] != "dragoman":
            return NotImplemented
        public = {name: getattr(value, name) for name in dir(value) if not name.startswith("_")}
        return SimpleNamespace, (), {name: each for name, each in public.items() if not callable(each)}


def serve(requests: BufferedReader, answers: BinaryIO) -> None:
    """The first request names the object's factory. Each later one names a method."""
    hosted = None
    while requests.peek(1):
        name, arguments, options = pickle.load(requests)
        failure, answer, start = None, None, time.perf_counter()
        try:
            if hosted is None:
                hosted = pkgutil.resolve_name(name)(*arguments, **options)
            else:
                answer = getattr(hosted, name)(*arguments, **options)
            if isinstance(answer, Iterator):
                answer = list(answer)
        except Exception:
            failure, answer = traceback.format_exc(), None
        PortablePickler(answers).dump((failure, time.perf_counter() - start, answer))
        answers.flush()
    if hasattr(hosted, "close"):
        hosted.close()


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "wb") as pipe:
        os.dup2(2, 1)  # Whatever a library prints must not land among the answers.
        serve(sys.stdin.buffer, pipe)
