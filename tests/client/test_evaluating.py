"""`Client.evaluate`, and the command with and without a server."""

import asyncio
import json

import pytest

from dragoman import BlockingClient, InputError, LimitError
from dragoman.client import evaluating
from dragoman.evaluation.report import from_json
from tests.pipelines.test_evaluating import TEST, warnings_of, write_table

ASKED = "--from", "en", "--to", "de", "--profile", "shout", "--profile", "loud"


def test_the_command_gives_the_same_report_here_and_on_a_server(server, tmp_path):
    test = write_table(tmp_path / "test.csv", TEST)
    memory = write_table(tmp_path / "memory.csv", dict(list(TEST.items())[:3]))
    glossary = write_table(tmp_path / "terms.csv", {"hatch": "Luke"})
    command = "evaluate", str(test), *ASKED, "--memory", str(memory), "--glossary", str(glossary)
    here = server.run(*command, "--json")
    there = server.run(*command, "--json", "--server", server.url)
    assert (here.returncode, there.returncode) == (0, 0), here.stderr + there.stderr
    assert json.loads(here.stdout) == json.loads(there.stdout)
    assert from_json(here.stdout.encode()).bands[0].pairs == 3
    assert server.http.get("/v1/memories").json()["memories"] == []

    shown = server.run(*command, "-o", str(tmp_path / "report.html"))
    lines = shown.stdout.splitlines()
    assert lines[0].split() == ["SYSTEM", "CHRF", "BLEU", "TER", "F-MEASURE", "TERMS", "ENGINE"]
    assert lines[5].split() == ["100%", "3", "100.0", "100.0"]
    assert lines[-1].startswith("Against shout, loud is better by ")
    assert "Warning: the memory has 3 of the test's 20 sources" in shown.stderr
    assert "By memory match" in (tmp_path / "report.html").read_text(encoding="utf-8")

    refused = server.run(*command, "--server", server.url, "-o", str(memory))
    assert refused.returncode == 2
    assert "is the input" in refused.stderr


def test_requests_shrink_to_the_servers_limits(start, tmp_path):
    server = start("[limits]\ntexts = 6\ncharacters = 200")
    test = write_table(tmp_path / "test.csv", {"The door is here. " * 20: "Die Tür ist hier."} | TEST)
    told = []
    with BlockingClient(server.url) as client:
        client.put_memory("kept", TEST)
        asked = {"source": "en", "profiles": ["shout", "loud"], "memory": "kept"}
        report = client.evaluate(test, "de", progress=lambda *step: told.append(step), **asked)
        assert (report.bands[0].pairs, report.bands[0].chrf) == (20, (100, 100))
        assert "the first is pair 1 (too_large)" in warnings_of(report)["sentences_failed"]
        assert told[-1] == ("Translating", 42, 42)

        with pytest.raises(InputError, match="unknown profile"):
            client.evaluate(test, "de", source="en", profiles=["model", "nope"])
    assert sum(map(len, server.batches)) == 1


async def test_a_busy_server_is_waited_for_but_not_for_ever(monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    async def busy(texts):
        raise LimitError("too many requests", retry_after=3)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    with pytest.raises(LimitError):
        await evaluating._patiently(busy, ["text"])
    assert waits == [3] * 9
