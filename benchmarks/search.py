"""Searching 10,000 hours of transcript through a server, on both databases.

The lines are made up by `search_archive.py`. Loading them takes most of the time, so if the variable
SEARCH_BENCHMARK_FOLDER names a folder, the databases stay there and a later run only measures.
"""

import argparse
import os
import random
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import queueing
import search_archive
import serving
from queueing import postgres
from report import say, table, verdicts
from search_archive import BEGINNING, LARGE, SMALL, Vocabulary
from sqlalchemy import func, select

from dragoman.store import Database, Keys
from dragoman.store.schema import kept_sources
from dragoman.store.transcripts import lines, sources
from dragoman.timestamps import rfc3339

EACH = 40
# By a word's rank in its language.
BANDS = {"very common": (0, 30), "middling": (300, 3000), "rare": (30_000, 300_000)}


def queries(database: Database, english: Vocabulary, seed: int) -> Iterator[tuple[str, str, dict]]:
    """Each query's kind, tenant and fields. Several words and phrases come from lines that are there."""
    chance = random.Random(seed)
    channels = sources.page(database, LARGE, "channel", None, 100)
    newest = max(each.last for each in channels)

    def word(band: str) -> str:
        return english.words[chance.randrange(*BANDS[band])]

    def line() -> list[str]:
        [found] = lines.between(
            database, chance.choice(channels), chance.uniform(BEGINNING, newest - 99), limit=1
        )
        return found.text.rstrip(".").split()

    def phrase(length: int) -> str:
        start = chance.randrange(len(words := line()) - length + 1)
        return f'"{" ".join(words[start : start + length])}"'

    for _ in range(EACH):
        day, channel = chance.uniform(BEGINNING, newest), chance.choice(channels).name
        asked = {
            **{f"One {band} word": {"q": word(band)} for band in BANDS},
            "A word that nobody says": {"q": f"{word('rare')}qx"},
            "A story's name, common for one day": {"q": english.story(day)},
            "Three words of a line": {"q": " ".join(chance.sample(line(), 3))},
            "Two middling words at random": {"q": f"{word('middling')} {word('middling')}"},
            "A phrase of two words": {"q": phrase(2)},
            "A phrase of four words": {"q": phrase(4)},
            "A phrase of three very common words": {"q": f'"{" ".join(word("very common") for _ in "abc")}"'},
            "A word in one channel, by one speaker": {
                "q": word("middling"),
                "channel": channel,
                "speaker": "S2",
            },
            "A very common word, on one day": {
                "q": word("very common"),
                "since": rfc3339(day - 86_400),
                "until": rfc3339(day),
            },
        }
        yield from ((kind, LARGE, fields) for kind, fields in asked.items())
        yield "A very common word, for a tenant with ten hours", SMALL, {"q": word("very common")}


def measure(url: str, asked: list[tuple[str, str, dict]]) -> tuple[dict[str, list[float]], list[list[dict]]]:
    """The milliseconds to each query's first 20 hits, by its kind, and those hits."""
    with closing(Database(url)) as database:
        keys = {tenant: Keys(database).create(tenant)[1] for tenant in (LARGE, SMALL)}
    times, answers = defaultdict(list), []
    with (
        serving.server(queueing.settings(url), "--consumers", "0") as server,
        httpx2.Client(base_url=server.url, trust_env=False, timeout=60) as http,
    ):
        for kind, tenant, fields in asked:
            began, hits, following = time.perf_counter(), [], {}
            while following is not None and len(hits) < 20:
                headers = {"Authorization": f"Bearer {keys[tenant]}"}
                page = (
                    http.get("/v1/search", params=fields | following, headers=headers)
                    .raise_for_status()
                    .json()
                )
                hits += page["hits"]
                following = page["next"] and {"after": page["next"]}
            times[kind].append(1000 * (time.perf_counter() - began))
            answers.append(hits[:20])
    return times, answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--hours", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1, help="of the queries")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(os.environ.get("SEARCH_BENCHMARK_FOLDER") or stack.enter_context(TemporaryDirectory()))
        folder.mkdir(exist_ok=True)
        server = postgres.Postgres(folder)
        server.start()
        stack.callback(server.stop)
        is_loaded = (folder / "loaded").exists()
        urls = {
            "SQLite": f"sqlite:///{folder}/kept.db",
            "PostgreSQL": server.url_of("test0") if is_loaded else server.new_database(),
        }
        if not is_loaded:
            words = search_archive.load(*urls.values(), arguments.data, arguments.hours)
            (folder / "loaded").write_text(f"{arguments.hours:,} hours, {words / 1e6:.0f} million words")
        with closing(Database(urls["SQLite"])) as database:
            asked = list(queries(database, Vocabulary(arguments.data, "en"), arguments.seed))
            count, charged = database.rows(select(*map(func.sum, kept_sources.c["lines", "stored"])))[0]
        with closing(Database(urls["PostgreSQL"])) as database:
            sizes = (
                (folder / "kept.db").stat().st_size,
                database.scalar(select(func.pg_database_size("test0"))),
            )
        (sqlite, answers), (postgresql, theirs) = (measure(url, asked) for url in urls.values())
        say(
            f"{(folder / 'loaded').read_text()} in {count:,} lines. "
            f"They take {sizes[0] / 2**30:.1f} GB on SQLite and {sizes[1] / 2**30:.1f} GB on PostgreSQL, "
            f"and are charged as {charged / 2**30:.1f} GB."
        )
    for times in (sqlite, postgresql):
        times["All"] = [each for own in times.values() for each in own]
    rows = [
        [
            kind,
            *(
                f"{serving.percentile(times[kind], at):.0f}"
                for times in (sqlite, postgresql)
                for at in (50, 95)
            ),
        ]
        for kind in sqlite
    ]
    header = ["Query", "SQLite, median", "p95", "PostgreSQL, median", "p95"]
    table(header, rows, f"Milliseconds to the first 20 hits, for {EACH} queries of each kind")
    there = [
        hits for (kind, *_), hits in zip(asked, answers, strict=True) if "line" in kind or "four" in kind
    ]
    verdicts(
        {
            "100 ms at the median on SQLite": serving.percentile(sqlite["All"], 50) <= 100,
            "100 ms at the median on PostgreSQL": serving.percentile(postgresql["All"], 50) <= 100,
            "the same hits on both": answers == theirs,
            "words from a line are always found": all(there),
        }
    )


if __name__ == "__main__":
    main()
