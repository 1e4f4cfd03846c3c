"""On both databases, a search gives just what reading every line would."""

import random

import pytest

from dragoman.store.transcripts import candidates, deletion, search
from dragoman.store.transcripts.search import SearchFilter
from dragoman.text.search.query import SearchQuery
from tests.store.transcripts.keeping import NOON, keep, said
from tests.text.test_search import CASES

WORDS = "the of a in to cat cats dog running runs house Häuser die 中 国 الحكومة وحكومته 7"


def every(database, words, tenant="ann", limit=7, patience=60, **only):
    found, after = [], None
    for _ in range(5000):
        asked = SearchQuery.parse(words), SearchFilter(**only), limit, after, patience
        page, after = search.find(database, tenant, *asked)
        found += page
        if after is None:
            return found
    pytest.fail("the pages never ended")


def test_the_index_misses_nothing_in_any_language(database):
    given = [said(index, text, language) for index, (language, text, *_) in enumerate(CASES)]
    keep(database, given)
    for line, (_, _, query, marked) in zip(given, CASES, strict=True):
        assert (line in [each.line for each in every(database, query)]) == bool(marked), query


def test_random_searches_give_what_a_scan_gives(database, monkeypatch):
    # So few that periods are taken in parts, and even the shortest has too many.
    monkeypatch.setattr(candidates, "_MOST", 8)
    monkeypatch.setattr(candidates, "_FIRST_BATCH", 2)
    chance, kept = random.Random(0), []

    def text(most):
        return " ".join(chance.choices(WORDS.split(), k=chance.randint(1, most)))

    times = [chance.choice([50, 10**4, 10**6, 10**8]) * chance.random() for _ in range(240)]
    for kind, name in (("channel", "news"), ("channel", "sport"), ("talk", "news")):
        own = [
            said(
                round(times.pop(), 3),
                text(9),
                chance.choice(["en", "ar"]),
                chance.choice(["S1", "S2"]),
                de=text(4),
            )
            for _ in range(80)
        ]
        keep(database, own, "ann", name, kind)
        keep(database, own, "bob", name, kind)
        kept += [(kind, name, line) for line in own]
    kept.sort(key=lambda each: -each[2].time)
    filters = [
        {},
        {"kind": "talk"},
        {"kind": "channel", "name": "news"},
        {"speaker": "S2"},
        {"language": "de"},
    ]
    filters.append({"since": NOON + 20, "until": NOON + 500_000})
    for only in filters * 4:
        words = chance.choice([text(2), f'"{text(2)}"'])
        expected = [
            line.start
            for kind, name, line in kept
            if (only.get("kind", kind), only.get("name", name)) == (kind, name)
            and only.get("speaker", line.speaker) == line.speaker
            and only.get("since", 0) <= line.time < only.get("until", 2 * NOON)
            and any(
                SearchQuery.parse(words).marks(own, language) and only.get("language", language) == language
                for language, own in line.versions()
            )
        ]
        found = every(database, words, patience=chance.choice([0, 60, 60]), **only)
        assert [each.line.start for each in found] == expected, (words, only)


def test_all_the_words_must_be_in_one_language_and_each_is_stemmed_as_its_own(database):
    keep(database, [said(0, "Die Häuser", "de", en="The houses"), said(1, "He is dying")])
    assert [each.marks for each in every(database, "haus")] == [{"de": [(4, 10)]}]
    assert [each.marks for each in every(database, "house")] == [{"en": [(4, 10)]}]
    assert [each.line.text for each in every(database, "dying")] == ["He is dying"]
    assert every(database, "Haus houses") == []


def test_the_index_offers_nothing_of_another_tenant(database, monkeypatch):
    keep(database, [said(n, "secret plan") for n in range(50)], "bob")
    keep(database, [said(0, "open plan"), said(60, "open door")])
    offered, matching = [], search._matching
    monkeypatch.setattr(search, "_matching", lambda *given: offered.extend(given[1]) or matching(*given))
    assert [len(every(database, words)) for words in ("secret", "plan")] == [0, 1]
    assert (len(offered), every(database, "plan", "cy")) == (1, [])


def test_what_is_forgotten_is_not_found_even_before_it_is_purged(database):
    keep(database, [said(0, "a plan")], name="sport")
    deletion.forget(database, keep(database, [said(0, "the plan")]))
    assert [each.name for each in every(database, "plan")] == ["sport"]
