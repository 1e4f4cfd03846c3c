"""A tenant who costs a server all that it can. Each habit goes on until it is cancelled.

Run as a program, it prints `ready` once its habits are under way, and what they met when it is ended.
"""

import argparse
import asyncio
import io
import itertools
import json
import os
import resource
import signal
import sqlite3
import zipfile
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, closing, suppress
from typing import Any
from urllib.parse import urlsplit

import httpx2
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidStatus, WebSocketException

from dragoman.flow import together

LANGUAGES = (
    "af ar bg ca cs cy da de el es et eu fi fr he hi hu id is it ja lt lv mk nl no pl pt ro ru sk sl "
    "sq sv tr uk"
)


class Neighbour:
    """`met` counts the answers' statuses. `engines` are the fields that choose the source and the engines."""

    def __init__(self, url: str, key: str, engines: dict[str, str], database: str = "") -> None:
        self.met: Counter[str] = Counter()
        self.settling: set[str] = set()
        self._url, self._key, self._database = url, key, database
        self._engines, self._plan = engines, {**engines, "target": "de"}
        limits = httpx2.Limits(max_connections=200)
        headers = {"Authorization": f"Bearer {key}"}
        self.http = httpx2.AsyncClient(
            base_url=url, headers=headers, timeout=600, limits=limits, trust_env=False
        )

    async def addresses(self) -> None:
        """One line of 99,000 characters, into three languages"""
        for turn in itertools.count():
            line = " ".join(
                f"see https://example.org/{turn}/{n} or a{n}@example.org and" for n in range(2200)
            )
            body = {**self._engines, "target": "de,fr,ro", "text": line[:99_000]}
            await self._see_through(await self._ask("POST", "/v1/jobs", json=body), 15)

    async def inline(self) -> None:
        """100 requests at once, each with 5,000 terms"""
        terms = {f"term{n}": f"Begriff{n}" for n in range(5000)}
        body = json.dumps({**self._plan, "text": "The term7 is new.", "glossary": terms})
        while True:
            await together(self._ask("POST", "/v1/translate", content=body) for _ in range(100))

    async def nested(self) -> None:
        """Nested terms: 1,000, and the 250 that are allowed"""
        for count in itertools.cycle((1000, 250)):
            terms = {" ".join(["a"] * n): "b" for n in range(1, count + 1)}
            await self._ask(
                "POST", "/v1/translate", json={**self._plan, "text": "a " * 1024, "glossary": terms}
            )
            await asyncio.sleep(0.2)

    async def growth(self) -> None:
        """A translation of 900,000 characters, or of 500, used 1,000 times"""
        for length in itertools.cycle((900_000, 500)):
            body = {**self._plan, "text": "a " * 1000, "glossary": {"a": "b" * length}}
            await self._ask("POST", "/v1/translate", json=body)
            await asyncio.sleep(0.2)

    async def tables(self) -> None:
        """A Markdown table of 6 MiB, and two of 460 KiB"""

        async def upload(size: int) -> None:
            table = b"|a|b|c|d|\n|-|-|-|-|\n" + b"|a|b|c|d|\n" * (size // 10)
            while True:
                answer = await self._ask("POST", "/v1/jobs", data=self._plan, files={"file": ("t.md", table)})
                await self._see_through(answer, 1)

        await together(map(upload, (6 << 20, 460 << 10, 460 << 10)))

    async def cleanup(self) -> None:
        """10,000 jobs whose inline glossaries are an hour old"""
        self.settling.add("cleanup")
        body = {**self._plan, "text": "A book.", "glossary": {"book": "Buch"}}
        job = (await self._ask("POST", "/v1/jobs", json=body)).json()["id"]
        await self._ask("POST", f"/v1/jobs/{job}/cancel")
        await asyncio.to_thread(_multiply, self._database, job)
        self.settling.discard("cleanup")
        while True:
            await asyncio.to_thread(_age, self._database)
            await asyncio.sleep(6)

    async def memories(self) -> None:
        """Memories of 30 MB, used once and deleted"""
        rows = "".join(
            f"This is sentence {n} of the handbook.\tDas ist Satz {n} des Handbuchs.\n"
            for n in range(400_000)
        )
        for turn in itertools.count():
            path = f"/v1/memories/m{turn}"
            await self._ask("PUT", path, content=f"en\tde\n{rows}")
            await self._ask(
                "POST", "/v1/translate", json={**self._plan, "text": "A book.", "memory": f"m{turn}"}
            )
            await self._ask("DELETE", path)

    async def disk(self) -> None:
        """EPUBs that unpack 300-fold, for a paused queue, until refused"""
        await self._ask("POST", "/v1/queues/paused/pause")
        book = {"file": ("book.epub", _epub())}
        while True:
            await self._ask("POST", "/v1/jobs", data={**self._plan, "queue": "paused"}, files=book)
            await asyncio.sleep(0.5)

    async def streams(self) -> None:
        """64 silent streams"""
        query = "&".join(f"{name}={value}" for name, value in self._plan.items())
        async with AsyncExitStack() as stack:
            opened = [await self._socket(stack, f"/v1/live?{query}", self._key) for _ in range(64)]
            began = asyncio.get_running_loop().time()
            for tick in itertools.count(1):
                for stream in filter(None, opened):
                    await stream.send(bytes(3200))
                await asyncio.sleep(began + tick / 10 - asyncio.get_running_loop().time())

    async def choices(self) -> None:
        """Keyless listeners in four languages, and subtitles in 36"""
        talk = await self._talk()
        async with AsyncExitStack() as stack:
            for target in itertools.cycle(LANGUAGES.split()):
                if target in ("de", "fr", "ro", "es"):
                    await self._socket(stack, f"/v1/talks/{talk}/listen?target={target}&speak={target}")
                await self._ask("GET", f"/v1/talks/{talk}/subtitles?target={target}")
                await asyncio.sleep(0.1)

    async def crowd(self) -> None:
        """1,005 listeners, and 1,000 silent connections at a time"""
        self.settling.add("crowd")
        talk, address = await self._talk(), urlsplit(self._url)

        async def be_silent(delay: float) -> None:
            await asyncio.sleep(delay)
            while True:
                reader, writer = await asyncio.open_connection(address.hostname, address.port)
                with closing(writer), suppress(OSError):
                    await reader.read()
                self.met["closed"] += 1

        async with AsyncExitStack() as stack:
            for _ in range(1005):
                await self._socket(stack, f"/v1/talks/{talk}/listen")
            self.settling.discard("crowd")
            await together(be_silent(n / 100) for n in range(1000))

    async def _ask(self, method: str, path: str, **request: Any) -> httpx2.Response:
        answer = await self.http.request(method, path, **request)
        self.met[str(answer.status_code)] += 1
        return answer

    async def _socket(self, stack: AsyncExitStack, path: str, key: str = "") -> ClientConnection | None:
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        try:
            socket = await connect(f"ws{self._url[4:]}{path}", additional_headers=headers, proxy=None)
        except InvalidStatus as refusal:
            self.met[str(refusal.response.status_code)] += 1
            return None
        stack.callback(socket.transport.abort)
        self.met["101"] += 1
        return socket

    async def _talk(self) -> str:
        return (await self._ask("POST", "/v1/talks", json=self._engines)).json()["id"]

    async def _see_through(self, submitted: httpx2.Response, seconds: float) -> None:
        """Let a job run for a while, and delete it."""
        try:
            await asyncio.sleep(seconds)
        finally:
            if submitted.is_success:
                await self._ask("DELETE", f"/v1/jobs/{submitted.json()['id']}")


HABITS: dict[str, Callable[[Neighbour], Awaitable[None]]] = {
    name: habit for name, habit in vars(Neighbour).items() if not name.startswith("_")
}
# What ends a habit when its server is killed.
CUT_OFF = (httpx2.TransportError, WebSocketException, OSError)


def allow_open_files() -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def _epub() -> bytes:
    page = (
        "<html xmlns='http://www.w3.org/1999/xhtml'><body>" + f"<p>{'All work and no play. ' * 2000}</p>" * 20
    )
    names = [f"{number}.xhtml" for number in range(70)]
    items = "".join(
        f"<item id='c{name}' href='{name}' media-type='application/xhtml+xml'/>" for name in names
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("mimetype", "application/epub+zip", zipfile.ZIP_STORED)
        book.writestr(
            "META-INF/container.xml",
            "<container xmlns='urn:oasis:names:tc:opendocument:xmlns:container'><rootfiles>"
            "<rootfile full-path='book.opf'/></rootfiles></container>",
        )
        book.writestr(
            "book.opf",
            f"<package xmlns='http://www.idpf.org/2007/opf'><manifest>{items}</manifest></package>",
        )
        for name in names:
            book.writestr(name, f"{page}</body></html>")
    return file.getvalue()


def _multiply(database: str, job: str) -> None:
    """Copy a job and its glossary in the database, since submitting 10,000 would take minutes."""
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        connection.row_factory = sqlite3.Row
        row = dict(connection.execute("SELECT * FROM jobs WHERE id = ?", [job]).fetchone())
        [[_, pin]] = json.loads(row["task"])["lexicons"]
        glossary = dict(connection.execute("SELECT * FROM lexicons WHERE id = ?", [pin]).fetchone())
        for number in range(10_000):
            own = f"{job}-{number}"
            copies = {
                "jobs": row | {"number": None, "id": own, "task": row["task"].replace(pin, own), "stored": 0},
                "lexicons": glossary | {"id": own},
            }
            for table, copy in copies.items():
                connection.execute(
                    f"INSERT INTO {table} VALUES ({','.join('?' * len(copy))})", [*copy.values()]
                )


def _age(database: str) -> None:
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        connection.execute("UPDATE lexicons SET review = 0 WHERE id LIKE 'job%'")


async def _misbehave(arguments: argparse.Namespace) -> None:
    neighbour = Neighbour(arguments.url, os.environ["NEIGHBOUR_KEY"], {"source": "en"}, arguments.database)
    ended = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, ended.set)
    async with neighbour.http, asyncio.TaskGroup() as tasks:
        running = [tasks.create_task(HABITS[name](neighbour)) for name in arguments.habits]
        await asyncio.sleep(2)
        while neighbour.settling:
            await asyncio.sleep(0.2)
        print("ready", flush=True)
        await ended.wait()
        for task in running:
            task.cancel()
    print(json.dumps(neighbour.met), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("database", help="the server's SQLite file")
    parser.add_argument("habits", nargs="+", choices=HABITS)
    allow_open_files()
    os.nice(10)  # A real one would be on another machine.
    asyncio.run(_misbehave(parser.parse_args()))
