"""One way to give any asynchronous class a form for programs that have no event loop."""

import asyncio
import functools
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Generator
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any, Concatenate, ParamSpec, Protocol, Self, TypeVar

from dragoman.errors import DragomanError

P = ParamSpec("P")
T = TypeVar("T")


class _Closeable(Protocol):
    async def close(self) -> None: ...


class Blocking:
    """Drives `inner` on an event loop of its own. Any number of threads may call at once."""

    def __init__(self, inner: _Closeable) -> None:
        self._inner = inner
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._serve, name="dragoman", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Cancel the calls that are under way, and let go of everything."""
        if not self._loop.is_closed():
            self._refuse_own_thread()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _wait(self, start: Callable[[], Awaitable[T]]) -> T:
        async def work() -> T:
            return await start()

        if self._loop.is_closed():
            raise DragomanError("Dragoman was closed")
        self._refuse_own_thread()
        future = asyncio.run_coroutine_threadsafe(work(), self._loop)
        try:
            return future.result()
        except CancelledError:
            raise DragomanError("Dragoman was closed") from None
        finally:
            future.cancel()  # Ctrl-C stops the work, not just the wait for it.

    def _refuse_own_thread(self) -> None:
        if threading.current_thread() is self._thread:
            raise DragomanError(f"a callback cannot call {type(self).__name__}: it would wait for itself")

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.get_loop().run_forever()
            for task in asyncio.all_tasks(self._loop):
                task.cancel()
            runner.run(self._inner.close())


def blocking(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Any, P], T]:
    """Make a method of a `Blocking` from a coroutine method of its inner object."""

    @functools.wraps(method)
    def call(self: Blocking, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._wait(lambda: method(self._inner, *args, **kwargs))

    return call


def iterating(
    method: Callable[Concatenate[Any, P], AsyncGenerator[T]],
) -> Callable[Concatenate[Any, P], Generator[T]]:
    """Like `blocking`, for an asynchronous generator."""

    @functools.wraps(method)
    def call(self: Blocking, /, *args: P.args, **kwargs: P.kwargs) -> Generator[T]:
        items = method(self._inner, *args, **kwargs)
        try:
            while True:
                yield self._wait(items.__anext__)
        except StopAsyncIteration:
            return
        finally:
            # After Ctrl-C it is still being cancelled, which closes it too.
            with suppress(DragomanError, RuntimeError):
                self._wait(items.aclose)

    return call
