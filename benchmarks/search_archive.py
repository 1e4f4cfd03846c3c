"""A made-up archive of broadcasts, loaded in bulk into the product's own tables and index.

Words are drawn one by one by Zipf's law: first those of the news in DIR/text, and then invented ones with
endings, to half a million in each language. Each day also has a story, whose name is in one line of twenty.
"""

import gc
import random
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from sqlalchemy import Connection, update

from dragoman.store import Database, full_text
from dragoman.store.schema import kept_lines, kept_sources
from dragoman.store.transcripts import lines, numbering, sources, terms
from dragoman.store.transcripts.lines import LineRow, SpokenLine
from dragoman.store.transcripts.sources import KeptSource

LARGE, SMALL = "large", "small"
BEGINNING = 1_767_225_600.0
# The languages of the large tenant's channels. It also keeps a recording of an hour, each hour.
CHANNELS = ["en"] * 7 + ["de", "es"]
LINES_AN_HOUR, WORDS = 500, 500_000
ENDINGS = {"en": ["", "s", "ed", "ing"], "de": ["", "en", "e", "ung"], "es": ["o", "os", "a", "ado"]}


class Vocabulary:
    def __init__(self, data: Path, language: str) -> None:
        text = (data / f"text/news.{language}").read_text(encoding="utf-8").lower()
        words = dict.fromkeys(word for word, _ in Counter(re.findall(r"[^\W\d_]+", text)).most_common())
        chance, syllables = (
            random.Random(language),
            [one + two for one in "bdfgklmnprstvz" for two in "aeiou"],
        )
        while len(words) < WORDS:
            stem = "".join(chance.choices(syllables, k=3)) + chance.choice("klmnrt")
            words |= dict.fromkeys(stem + ending for ending in chance.sample(ENDINGS[language], 2))
        self.words = list(words)
        # As in large corpora, frequency falls faster after the first several thousand words.
        ranks = np.arange(1, len(words) + 1)
        weights = 1 / (ranks + 0.5) / np.sqrt(1 + ranks / 8000)
        self._shares = np.cumsum(weights) / weights.sum()

    def hour(self, began: float, chance: np.random.Generator) -> Iterator[list[str]]:
        """Its lines, of 18 words on average."""
        lengths = chance.integers(6, 31, LINES_AN_HOUR)
        ranks = np.searchsorted(self._shares[:-1], chance.random(lengths.sum()))
        drawn, end = [self.words[rank] for rank in ranks.tolist()], 0
        for index, length in enumerate(lengths.tolist()):
            if index % 20 == 0:
                drawn[end + 1] = self.story(began)
            yield drawn[end : (end := end + length)]

    def story(self, moment: float) -> str:
        return self.words[-1 - 2 * int((moment - BEGINNING) // 86_400)]


def load(sqlite_url: str, postgres_url: str, data: Path, hours: int) -> int:
    """Fill both with the same rows, and give the number of words. The index is built last."""
    with closing(Database(sqlite_url)) as sqlite, closing(Database(postgres_url)) as postgres:
        with sqlite.writing() as connection:
            for made in ("TRIGGER kept_line_added", "TRIGGER kept_line_deleted", "TABLE kept_index"):
                connection.exec_driver_sql(f"DROP {made}")
        with postgres.writing() as connection:
            connection.exec_driver_sql("DROP INDEX kept_index")
        gc.disable()  # Loading makes many objects, and no garbage.
        words = _fill(sqlite, postgres, data, hours)
        gc.enable()
        _report("Indexing on SQLite")
        with sqlite.writing() as connection:
            full_text.create(connection)
            connection.exec_driver_sql("INSERT INTO kept_index (kept_index) VALUES ('rebuild')")
        _report("Indexing on PostgreSQL")
        with postgres.reading() as connection:
            connection.exec_driver_sql("SET maintenance_work_mem = '256MB'")
            full_text.create(connection)
            connection.exec_driver_sql("VACUUM ANALYZE")
        _report("Loaded")
    return words


def _fill(sqlite: Database, postgres: Database, data: Path, hours: int) -> int:
    vocabularies = {language: Vocabulary(data, language) for language in ENDINGS}
    chance, words = np.random.default_rng(0), 0
    for hour in range(hours // (len(CHANNELS) + 1)):
        began = BEGINNING + 3600 * hour
        on_air = [(LARGE, "channel", f"channel-{n}", language) for n, language in enumerate(CHANNELS)]
        on_air += [(LARGE, "recording", f"job_{hour}", "en")] + [(SMALL, "channel", "own", "en")] * (
            hour < 10
        )
        rows: dict[int, LineRow] = {}
        with sqlite.writing() as first, postgres.writing() as second:
            for offset, (tenant, kind, name, language) in enumerate(on_air):
                for database, connection in ((sqlite, first), (postgres, second)):
                    source = sources.ensure(database, connection, tenant, kind, name)
                    scopes = terms.scopes(connection, tenant, [terms.LABELS, language])
                own = []
                for index, said in enumerate(vocabularies[language].hour(began, chance)):
                    start, speaker = 7.2 * index + offset / 2, f"S{index // 5 % 4 + 1}"
                    line = SpokenLine(
                        began + start, start, start + 7, language, " ".join(said) + ".", speaker
                    )
                    own.append(lines.row_of(line, source, scopes, with_periods=True))
                    words += len(said)
                for connection in (first, second):
                    _count(connection, source, own)
                rows |= {row.number: row for row in own}
            in_order = [rows[number] for number in sorted(rows)]
            postgres.backend.load(second, kept_lines, in_order)
            periods = len(numbering.PERIODS)
            plain = ((*row[:-2], row.terms.rsplit(" ", periods)[0], row.size) for row in in_order)
            sqlite.backend.load(first, kept_lines, plain)
        if hour % 100 == 0:
            _report(f"{words:,} words")
    return words


def _count(connection: Connection, source: KeptSource, rows: list[LineRow]) -> None:
    counts = {"lines": source.lines + len(rows), "stored": source.stored + sum(row.size for row in rows)}
    times = {
        "first": source.first or numbering.time_of(rows[0].number),
        "last": numbering.time_of(rows[-1].number),
    }
    connection.execute(
        update(kept_sources).where(kept_sources.c.number == source.number).values(counts | times)
    )


def _report(step: str) -> None:
    print(time.strftime("%X"), step, file=sys.stderr, flush=True)
