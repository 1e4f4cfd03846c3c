"""Entries that are added, corrected and deleted, as two servers that share a database see them."""

import asyncio
import json
import random
from contextlib import AsyncExitStack, closing

import pytest
from sqlalchemy import func, select, update

from dragoman.errors import NotFound, StorageFull
from dragoman.pipelines.lexicons import editing
from dragoman.pipelines.lexicons.loading import Lexicons
from dragoman.pipelines.lexicons.stored import StoredLexicons
from dragoman.pipelines.runtime import Runtime
from dragoman.settings import Settings
from dragoman.store import Database, lexicons, schema, storage

one_database = pytest.mark.parametrize("url", ["sqlite"], indirect=True)


class Node(Runtime):
    """As much of a server as these need."""

    def __init__(self, database, **limits):
        super().__init__(Settings(limits=limits), serving=True)
        self.database, threads = database, self.engines.threads
        self.store = StoredLexicons(database, self.settings.limits, threads, None)
        self.lexicons = Lexicons(self.settings.limits, threads, self.store)
        self.plan = self.profiles.plan("de", "en", None, tenant="ann")

    async def add(self, *entries, kind="memory"):
        return await self.store.add("ann", kind, "own", [as_lists(entry) for entry in entries])

    async def delete(self, *entries, kind="memory"):
        return await self.store.delete("ann", kind, "own", [as_lists(entry) for entry in entries])

    async def listed(self, kind="memory"):
        stored = lexicons.find(self.database, "ann", kind, "own")
        entries = [json.loads(line) for line in await self.store.lines(stored.id) if line]
        assert stored.entries == len(entries)
        return [{key: "|".join(texts) for key, texts in entry.items()} for entry in entries]

    async def lexicon(self, kind="memory"):
        return (await self.lexicons.equip(self.plan, **{kind: "own"})).lexicon

    async def recall(self, text):
        return (await self.lexicon()).recall(text, "en", "de")

    async def folded(self):
        await asyncio.gather(*self.store._editor._folding.values())

    async def close(self):
        await self.store.close()
        await super().close()


def as_lists(entry):
    return {key: text.split("|") for key, text in entry.items()}


def check_accounts(database):
    parts = schema.lexicon_parts.c
    held = database.scalar(select(func.sum(func.length(parts.data) + func.length(parts.summary)))) or 0
    assert (
        storage.held(database)["ann"]
        == held
        == (database.scalar(select(func.sum(schema.lexicons.c.size))) or 0)
    )


@pytest.fixture
async def nodes(url):
    async with AsyncExitStack() as stack:
        databases = [stack.enter_context(closing(Database(url))) for _ in range(2)]
        yield [await stack.enter_async_context(Node(database)) for database in databases]


async def test_another_server_catches_up_with_the_index_and_the_base_that_it_has(nodes):
    one, other = nodes
    await one.add({"en": "Open", "de": "Offen"}, {"en": "Close", "de": "Schließen"})
    [index] = (await other.lexicon()).memories
    base = select(schema.lexicon_parts.c.data).where(schema.lexicon_parts.c.revision == 0)
    before = one.database.scalar(base)
    assert (await one.add({"en": "Open", "de": "Öffnen"}, {"en": "Save", "de": "Sichern"})).entries == 3
    assert [await other.recall(text) for text in ("Open", "Save")] == ["Öffnen", "Sichern"]
    assert ((await other.lexicon()).memories[0] is index, one.database.scalar(base)) == (True, before)
    await one.delete({"en": "Open"})
    assert [await other.recall(text) for text in ("Open", "Close")] == [None, "Schließen"]
    check_accounts(one.database)


async def test_a_memory_that_a_stream_holds_gets_corrections_unasked(nodes):
    one, other = nodes
    await one.add({"en": "Open", "de": "Offen"})
    held = await other.lexicon()
    await one.add({"en": "Open", "de": "Öffnen"})
    await other.lexicons.catch_up()
    await asyncio.gather(*other.lexicons._loading.values())
    assert held.recall("Open", "en", "de") == "Öffnen"


async def test_a_long_log_is_folded_and_only_a_server_far_behind_loads_it_again(nodes, monkeypatch):
    monkeypatch.setattr(editing, "_MOST_PARTS", 3)
    one, other = nodes
    await one.add({"en": "Open", "de": "0"})
    indexes = [(await node.lexicon()).memories[0] for node in nodes]
    for number in range(1, 11):
        await one.add({"en": "Open", "de": str(number)})
        await one.folded()
        assert await one.recall("Open") == str(number)
    assert await other.recall("Open") == "10"
    now = [(await node.lexicon()).memories[0] for node in nodes]
    assert [new is old for new, old in zip(now, indexes, strict=True)] == [True, False]
    revisions = one.database.rows(select(schema.lexicon_parts.c.revision))
    assert sorted(row[0] for row in revisions) == [0, 7, 8, 9, 10]
    check_accounts(one.database)


@pytest.mark.parametrize("kind", ["memory", "glossary"])
async def test_writers_on_two_servers_lose_nothing(nodes, kind, monkeypatch):
    monkeypatch.setattr(editing, "_MOST_PARTS", 5)
    await asyncio.gather(
        *(node.add({"en": f"word {n}", "de": f"Wort {n}"}, kind=kind) for n in range(12) for node in nodes)
    )
    await asyncio.gather(*(node.folded() for node in nodes))
    assert sorted(entry["en"] for entry in await nodes[0].listed(kind)) == sorted(
        f"word {n}" for n in range(12)
    )
    check_accounts(nodes[0].database)


@one_database
async def test_any_changes_leave_each_translations_latest(nodes, monkeypatch):
    monkeypatch.setattr(editing, "_MOST_PARTS", 7)
    chance, expected = random.Random(1), {}

    def translations(entries):
        return [
            ((entry["en"], entry.get("context"), target), entry[target])
            for entry in entries
            for target in ("de", "fr", "es")
            if target in entry
        ]

    for step in range(120):
        node, source = chance.choice(nodes), {"en": chance.choice(["Open", "Close", "Save"])}
        context = chance.choice([{}, {}, {"context": "menu"}])
        own = [key for key in expected if key[:2] == (source["en"], context.get("context"))]
        if own and chance.random() < 0.15:
            target = (key := chance.choice(own))[2]
            await node.delete(source | {target: expected.pop(key)} | context)
        else:
            chosen = chance.sample(["de", "fr", "es"], chance.randint(1, 3))
            cut = chance.randint(1, len(chosen))
            groups = filter(None, (chosen[:cut], chosen[cut:]))
            entries = [source | {each: f"{each} {step}" for each in group} | context for group in groups]
            await node.add(*entries)
            expected |= translations(entries)
        assert sorted(translations(await node.listed()), key=repr) == sorted(expected.items(), key=repr)
        if wanted := expected.get(("Open", None, "de")):
            assert ("Open", "menu", "de") in expected or await node.recall("Open") == wanted


@one_database
@pytest.mark.parametrize(
    ("old", "new", "left"),
    [
        ({"en": "A  b\xad", "de": "1"}, {"en": "A b", "de": "2"}, [{"en": "A b", "de": "2"}]),
        ({"en": "A", "de": "1", "fr": "1"}, {"en": "A", "de": "2"}, [{"en": "A", "de": "2", "fr": "1"}]),
        ({"source": "A", "de": "1"}, {"en": "A", "de": "2"}, [{"en": "A", "de": "2"}]),
        ({"en": "A", "de": "1"}, {"source": "A", "de": "2"}, [{"source": "A", "de": "2"}]),
        ({"en": "A", "de": "1"}, {"source": "A", "target": "2"}, [{"en": "A", "de": "2"}]),
        ({"en-US": "A", "de-DE": "1"}, {"en": "A", "de": "2"}, [{"en-US": "A", "de-DE": "2"}]),
        ({"en-GB": "A", "de": "1"}, {"en-US": "A", "de": "2"}, [{"en-US": "A", "de": "2"}]),
        ({"en": "A", "de-CH": "1"}, {"en": "A", "de": "2"}, None),
        ({"en": "A", "de-DE": "1"}, {"en": "A", "de-CH": "2"}, None),
        ({"en": "A", "de": "1"}, {"en": "a", "de": "2"}, None),
        ({"en": "A", "de": "1"}, {"en": "A", "de": "2", "context": "menu"}, None),
        ({"en": "A", "de": "1"}, {"en": "A", "fr": "2"}, None),
        ({"fr": "A", "de": "1"}, {"en": "A", "de": "2"}, None),
        ({"source": "A", "target": "1"}, {"en": "A", "de": "2"}, None),
    ],
)
async def test_what_a_correction_replaces(nodes, old, new, left):
    node = nodes[0]
    await node.add(old)
    if left:
        await node.lexicon()
    await node.add(new)
    assert await node.listed() == (left or [old, new])
    if left:
        assert await node.recall(next(iter(new.values()))) == "2"


@one_database
async def test_a_glossarys_correction_keeps_its_place_and_wins(nodes):
    one, other = nodes
    old = [{"en": "car|auto", "de": "Wagen"}, {"en": "cart", "de": "Wagen"}, {"de": "Bus", "en": "bus"}]
    await one.add(*old, kind="glossary")
    await other.lexicon("glossary")
    new = [{"en": "van", "de": "Laster"}, {"en": "bus", "de": "Omnibus"}, {"en": "car", "de": "Auto"}]
    await one.add(*new, kind="glossary")
    assert await other.listed("glossary") == [new[2], old[1], new[1], old[2], new[0]]
    terms = (await other.lexicon("glossary")).terms("car bus", "en", "de")
    assert [term.translation for *_, term in terms] == ["Auto", "Omnibus"]
    await one.add(
        {"de": "Karre", "en": "cart"}, kind="glossary"
    )  # As a program that sorts its keys sends it.
    assert (await other.lexicon("glossary")).terms("cart", "en", "de")[0][2].translation == "Karre"


async def test_a_job_follows_corrections_but_not_a_replacement(nodes):
    one, other = nodes
    await one.store.put("ann", "memory", "own", {"Open": "Offen"})
    pins = await one.lexicons.pins(one.plan, None, "own")

    async def in_job():
        return (await other.lexicons.pinned(other.plan, pins)).lexicon.recall("Open", "en", "de")

    assert await in_job() == "Offen"
    await one.add({"source": "Open", "target": "Öffnen"})
    assert await in_job() == "Öffnen"
    await one.store.put("ann", "memory", "own", {"Open": "Offen"})
    assert (await other.recall("Open"), await in_job()) == ("Offen", "Öffnen")
    lexicons.remove(one.database, "ann", "memory", "own")
    assert await in_job() == "Öffnen"
    one.database.change(update(schema.lexicons).values(review=0))
    list(lexicons.clean_up(one.database))
    assert not one.database.rows(select(schema.lexicon_parts))
    check_accounts(one.database)


@one_database
async def test_one_that_the_last_release_stored_takes_corrections(nodes):
    node = nodes[0]
    await node.add({"en": "Open", "de": "Offen"}, {"en": "Save", "de": "Sichern"})
    node.database.change(update(schema.lexicon_parts).values(summary=None))
    assert len(await node.listed()) == 2
    await node.add({"en": "Open", "de": "Öffnen"})
    assert [entry["de"] for entry in await node.listed()] == ["Sichern", "Öffnen"]


@one_database
async def test_a_full_share_refuses_entries_but_not_their_deletion(nodes):
    await nodes[0].add({"en": "Open", "de": "Offen"}, {"en": "Save", "de": "Sichern"})
    async with Node(nodes[0].database, storage=10) as full:
        with pytest.raises(StorageFull):
            await full.add({"en": "Open", "de": "Öffnen"})
        with pytest.raises(NotFound, match="no such entry"):
            await full.delete({"en": "Open", "de": "Öffnen"})
        await full.delete({"en": "Save"})
        assert await full.listed() == [{"en": "Open", "de": "Offen"}]
    check_accounts(nodes[0].database)
