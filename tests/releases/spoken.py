"""A talk, a channel, and the transcripts that are kept."""

import time
from contextlib import contextmanager
from datetime import UTC, datetime

from tests.releases.samples import GREETING
from tests.server.routes.test_live import END, events
from tests.server.running import eventually
from tests.support.speech import silence
from tests.support.station import broadcasting, encoded, playlist

_CHANNEL = """
[channels.news]
url = "{url}/live.m3u8"
tenant = "ann"
profile = "stored"
target = "de"
retention = "365000d"
"""
# The last is found only by its stem, in a correction.
_QUERIES = ("somebody", '"somebody spoke"', "Wahl")


@contextmanager
def channel():
    """Its settings, and its station."""
    with broadcasting() as station:
        yield _CHANNEL.format(url=station.url), station


def broadcast(user, station):
    """Two segments of three seconds, with a gap between them."""
    began = int(time.time()) - 60
    station.serving(encoded(silence(0.5) + GREETING + silence(1.75), "mpegts", "aac"), "/a.ts")
    for number, ended in (0, False), (5, True):
        dated = f"#EXT-X-PROGRAM-DATE-TIME:{datetime.fromtimestamp(began + 3 * number, UTC).isoformat()}"
        station.serving(playlist([dated, f"a.ts?{number}"], number, 3, ended=ended), "/live.m3u8")
        eventually(lambda: user.get("search", q="somebody", kind="channel")["hits"])
    eventually(lambda: user.get("channels/news")["state"] == "ended")
    assert user.get("channels/news/gaps")["gaps"]


def give_talk(user):
    user.ask("PUT", "glossaries/spoken", content=b"en,de,fr\nsomebody,Jemand,On\n")
    asked = {"profile": "stored", "target": "de,fr", "glossary": "spoken", "keep": True}
    talk = user.ask("POST", "talks", json=asked).json()["id"]
    _speak(user, talk)
    user.ask("GET", f"talks/{talk}/subtitles", params={"target": "de"})
    eventually(lambda: user.get("search", q="Jemand", kind="talk")["hits"])


def view(user):
    kept = {f"{each['kind']}/{each['name']}": each for each in user.get("transcripts")["transcripts"]}
    return {
        "talks": [_talk(user, talk) for talk in user.get("talks")["talks"]],
        "transcripts": {name: {**each, **user.get(f"transcripts/{name}")} for name, each in kept.items()},
        "gaps": user.get("channels/news/gaps")["gaps"] if "channel/news" in kept else [],
        "hits": {words: _hits(user, words) for words in _QUERIES},
    }


def carry_on(user):
    """Each talk's speaker comes back. Times are left out, since they are for a model to judge."""
    said = []
    for talk in user.get("talks")["talks"]:
        _speak(user, talk["id"])
        path = f"talks/{talk['id']}/transcript"
        said += [each["text"] for target in ("de", "fr") for each in user.get(path, target=target)["events"]]
    found = sorted((hit["kind"], hit["title"] or "", hit["text"]) for hit in _hits(user, "somebody"))
    return {"said": said, "found": list(map(list, found))}


def _talk(user, talk):
    return {
        **{name: talk[name] for name in ("id", "state", "source", "segment", "created", "engine")},
        "languages": [each["code"] for each in talk["languages"]],
        "said": user.get(f"talks/{talk['id']}/transcript", target="de")["events"],
    }


def _speak(user, talk):
    """One more sentence. It may be stored after the speaker has got it, if the database is slow."""

    def kept():
        return len(user.get(f"transcripts/talk/{talk}")["lines"])

    before = kept()
    with user.live(f"talk={talk}") as speaker:
        speaker.send(GREETING)
        speaker.send(END)
        assert events(speaker)[-1] == {"type": "done"}
    eventually(lambda: kept() > before)


def _hits(user, words):
    """On a busy machine, a search may answer with a short page."""
    hits, after = [], {}
    for _ in range(100):
        page = user.get("search", q=words, **after)
        hits += page["hits"]
        if not page["next"]:
            break
        after = {"after": page["next"]}
    return hits
