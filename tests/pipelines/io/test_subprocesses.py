import asyncio
import os
import tempfile
import time
from contextlib import AsyncExitStack, closing

import psutil
import pytest
from lxml import etree

from dragoman.engines.runtime.threads import Threads
from dragoman.errors import InputError, TooLarge
from dragoman.flow.tenancy import TENANT
from dragoman.pipelines.io.subprocesses import FileProcesses
from tests.server.running import eventually

CAP = 200 << 20


@pytest.fixture(scope="module")
def readers():
    with closing(Threads(lambda: False)) as threads, closing(FileProcesses(CAP, threads)) as readers:
        yield readers


@pytest.fixture
def file():
    with tempfile.TemporaryFile() as file:
        file.write(b"hello")
        yield file


def _describe(file):
    said = yield os.getpid(), os.nice(0), file.read()
    yield said
    time.sleep(600)


def _crash(file):
    yield os._exit(1)


def _outgrow(file):
    yield [bytearray(1 << 20) for _ in range(1000)]


def _outgrow_in_c(file):
    try:
        yield len(etree.fromstring(b"<a>" + b"<b c='d'/>" * 1_000_000 + b"</a>"))
    except etree.XMLSyntaxError:
        raise InputError("it is damaged") from None


async def test_a_file_is_read_at_the_lowest_priority_in_a_child_that_ends_with_its_block(readers, file):
    async with readers.running("read", _describe, file) as step:
        pid, niceness, content = await step(None)
        assert (niceness, content, await step("again")) == (19, b"hello", "again")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(step(None), 0.05)
    eventually(lambda: not psutil.pid_exists(pid))


@pytest.mark.parametrize(
    ("work", "error", "cause"),
    [
        (_crash, InputError, "crashed on this file"),
        (_outgrow, TooLarge, r"limits\.reader"),
        (_outgrow_in_c, TooLarge, r"limits\.reader"),
    ],
)
async def test_a_file_that_ends_its_reader_is_refused(readers, file, work, error, cause):
    async with readers.running("read", work, file) as step:
        with pytest.raises(error, match=cause):
            await step(None)


async def test_a_large_file_waits_for_its_own_tenants_and_small_ones_pass_it(readers, file):
    async def read(tenant, given):
        TENANT.set(tenant)
        async with readers.running("read", _describe, given) as step:
            return bool(await step(None))

    async with AsyncExitStack() as stack:
        large = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        large.truncate(CAP // 50)
        TENANT.set("ann")
        async with readers.running("read", _describe, large):
            second = asyncio.create_task(read("ann", large))
            assert await asyncio.create_task(read("ann", file))
            assert await asyncio.create_task(read("bob", large))
            assert not second.done()
        assert await second


async def test_a_mix_waits_only_for_its_own_tenants_and_no_other_file_waits_for_any(readers, file):
    async def start(tenant, use):
        TENANT.set(tenant)
        await stack.enter_async_context(readers.running(use, _describe, file))

    async with AsyncExitStack() as stack, asyncio.timeout(30):
        await start("ann", "mix")
        second = asyncio.create_task(start("ann", "mix"))
        await start("bob", "mix")
        for _ in range(3):
            await start("ann", "read")
        assert second.cancel()
        await asyncio.wait([second])


async def test_the_fork_server_is_started_again(readers, file):
    async with readers.running("read", _describe, file) as step:
        parent = psutil.Process((await step(None))[0]).parent()
    parent.kill()
    eventually(lambda: parent.status() == psutil.STATUS_ZOMBIE)
    async with readers.running("read", _describe, file) as step:
        assert (await step(None))[2] == b"hello"


async def test_a_child_in_the_middle_of_a_step_ends_with_the_server(file):
    with closing(Threads(lambda: False)) as threads, closing(FileProcesses(CAP, threads)) as readers:
        async with readers.running("read", _describe, file) as step:
            await step(None)
            await step("again")
            sleeping = asyncio.ensure_future(step(None))
            await asyncio.sleep(0.05)
            readers._parent[1].close()  # As when the server is killed.
            with pytest.raises(InputError, match="crashed"):
                await asyncio.wait_for(sleeping, 30)
