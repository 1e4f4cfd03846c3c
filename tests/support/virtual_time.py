"""An event loop whose clock jumps to the next timer, so that tests of timing are exact and instant."""

import asyncio
import functools
import selectors


class _Clock(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "deadlock: every task is waiting, and no timer is set"
        self.now += timeout
        return super().select(0)


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.clock = _Clock()
        super().__init__(self.clock)

    def time(self):
        return self.clock.now


def now():
    return asyncio.get_running_loop().time()


def virtual(test):
    """Run an async test in virtual time. It fails on a deadlock, and on a task that is left behind."""

    async def checked(*args, **kwargs):
        await test(*args, **kwargs)
        assert asyncio.all_tasks() == {asyncio.current_task()}

    @functools.wraps(test)
    def run(*args, **kwargs):
        with asyncio.Runner(loop_factory=_Loop) as runner:
            runner.run(checked(*args, **kwargs))

    return run
