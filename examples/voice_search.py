"""Index recordings by what is said in them, and find a phrase with its time.

python voice_search.py index news.db monday.mp3 tuesday.mp3
python voice_search.py find news.db "interest rates"
"""

import argparse
import asyncio
import sqlite3
import sys
from contextlib import closing

from dragoman import Closed, Dragoman, DragomanError, Graph, Message, Node

LISTEN = Graph(Node("hear", "recognizer"))


async def index(database: sqlite3.Connection, recordings: list[str]) -> list[str]:
    """All are heard at once, so they share the recogniser's batches. Returns what went wrong."""
    problems = []

    async def add(recording: str) -> None:
        rows = []

        def handle(event: Message[str] | Closed) -> None:
            if isinstance(event, Message):
                rows.extend((each.text, recording, each.start) for each in event.meta["passages"])
            elif event.error:
                raise event.error

        try:
            await dragoman.run(LISTEN, recording, handle)
        except DragomanError as error:
            problems.append(f"{recording}: {error}")
            return
        with database:
            database.execute("DELETE FROM said WHERE recording = ?", [recording])
            database.executemany("INSERT INTO said VALUES (?, ?, ?)", rows)

    async with Dragoman() as dragoman:
        await asyncio.gather(*map(add, recordings))
    return problems


def find(database: sqlite3.Connection, phrase: str) -> list[str]:
    quoted = '"' + phrase.replace('"', '""') + '"'  # Otherwise FTS5 would read it as a query.
    rows = database.execute("SELECT * FROM said WHERE said MATCH ? ORDER BY recording, start", [quoted])
    return [f"{recording} {start // 60:.0f}:{start % 60:04.1f} {text}" for text, recording, start in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["index", "find"])
    parser.add_argument("database")
    parser.add_argument("what", nargs="+", help="recordings to index, or the phrase to find")
    arguments = parser.parse_args()
    with closing(sqlite3.connect(arguments.database)) as database:
        columns = "text, recording UNINDEXED, start UNINDEXED"
        database.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS said USING fts5({columns})")
        if arguments.action == "index":
            sys.exit("\n".join(asyncio.run(index(database, arguments.what))) or None)
        print("\n".join(find(database, " ".join(arguments.what))) or "Nobody says that")


if __name__ == "__main__":
    main()
