"""Real servers follow a stream on loopback. The recogniser is a stand-in."""

import json
import time
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest
from standardwebhooks import Webhook

from dragoman import BlockingClient, InputError
from tests.server.hardening.world import Bare
from tests.server.running import eventually
from tests.support.speech import STORY, pcm, silence
from tests.support.station import encoded, playlist

SEGMENT = silence(0.5) + pcm(STORY)[: 2 * 32_000] + silence(1.5)
SETTINGS = """
[live]
stall = 1
[queues]
lease = 3

[channels.news]
url = "{url}/live.m3u8?token=hush"
tenant = "ann"
source = "en"
target = "de"
keywords = ["second"]
on_keyword = "{hooks}/words?token=hush"
on_failure = "{hooks}/trouble"

[channels.closed]
url = "{url}/closed?token=hush"
tenant = "bob"
keywords = ["bobs word"]
on_keyword = "{hooks}/bob"
"""


class Studio:
    """A live playlist of segments of four seconds, each with one utterance. Its own times are a while ago."""

    def __init__(self, station):
        self.began, self._station = int(time.time()) - 200, station
        station.serving(encoded(SEGMENT, "mpegts", "aac"), "/a.ts")

    def publish(self, first, stop, **options):
        dated = f"#EXT-X-PROGRAM-DATE-TIME:{datetime.fromtimestamp(self.began + 4 * first, UTC).isoformat()}"
        names = [f"a.ts?{number}" for number in range(first, stop)]
        self._station.serving(playlist([dated, *names], first, 4, **options), "/live.m3u8")

    def segment_at(self, moment):
        return int((datetime.fromisoformat(moment).timestamp() - self.began) / 4 + 0.1)


def test_a_channel_is_followed_by_one_server_at_a_time_through_a_kill_and_a_drain(
    tmp_path, postgres, station, hooks
):
    def heard(client):
        return [studio.segment_at(line.time) for line in client.transcript_lines("channel", "news")]

    def told(path):
        secret = Webhook((bob if path == "/bob" else ann).notification_secret())
        events = {
            each.headers["webhook-id"]: secret.verify(each.body, each.headers) for each in hooks.at(path)
        }
        return [{"type": event["type"], **event["data"]} for _, event in sorted(events.items())]

    studio, servers, url = Studio(station), [], postgres.new_database()
    studio.publish(0, 2)
    hooks.answers["/words?token=hush"] = 500, {}
    for name in ("first", "second", "third"):
        (tmp_path / name).mkdir()
        address = station.url.replace("//", "//studio:hush@")
        servers.append(Bare(tmp_path / name, SETTINGS.format(url=address, hooks=hooks.url), url))
    first, second, third = servers
    keys = [first.key("ann"), first.key("bob"), first.key("boss", admin=True)]

    with ExitStack() as stack:
        stack.enter_context(first.running())
        eventually(lambda: first.metric('channel_keyword_lines_total{channel="news"', keys[0]) == 2)
        stack.enter_context(second.running())
        ann, bob, boss = (stack.enter_context(BlockingClient(second.url, key)) for key in keys)
        first.process.kill()
        studio.publish(0, 4)
        eventually(lambda: heard(ann)[3:])
        assert eventually(lambda: boss.channels()[0]["server"]).endswith(f":{second.process.pid}")

        stack.enter_context(third.running())
        ann, bob, boss = (stack.enter_context(BlockingClient(third.url, key)) for key in keys)
        second.process.terminate()
        assert second.process.wait(60) == 0
        studio.publish(9, 10)
        eventually(lambda: heard(ann)[4:])
        studio.publish(9, 10, ended=True)
        eventually(lambda: "channel.ended" in [each["type"] for each in told("/trouble")])

        assert heard(ann) == [0, 1, 2, 3, 9]
        [gap] = ann.channel_gaps("news")
        [news] = eventually(lambda: [each for each in told("/trouble") if each["type"] == "channel.gap"])
        assert (studio.segment_at(gap["start"]), studio.segment_at(gap["end"])) == (4, 9)
        assert news == {"type": "channel.gap", "channel": "news", "gaps": 1, **gap}
        match = eventually(lambda: told("/words?token=hush"))[0]
        assert (match["channel"], match["keywords"]) == ("news", ["second"])
        assert match["time"] in [line.time for line in ann.transcript_lines("channel", "news")]
        assert match["translations"] == {"de": match["text"]}
        [stall] = eventually(lambda: told("/bob"))
        assert (stall["type"], stall["channel"]) == ("channel.stalled", "closed")

        assert [[each["name"] for each in client.channels()] for client in (ann, bob)] == [
            ["news"],
            ["closed"],
        ]
        assert [(each["tenant"], each["keywords"]) for each in boss.channels()] == [
            ("ann", None),
            ("bob", None),
        ]
        eventually(lambda: [ann.channel("news")[key] for key in ("state", "server")] == ["ended", None])
        with pytest.raises(InputError, match="no such channel"):
            boss.channel("news")
        paths = "/v1/channels", "/v1/notifications", "/metrics"
        shown = "".join(third.ask(key, "GET", path).text for key in keys for path in paths)
        assert "channel.keyword" in shown
        assert "closed" not in third.ask(keys[0], "GET", "/metrics").text

        third.env |= {"DRAGOMAN_CLIENT__URL": third.url, "DRAGOMAN_CLIENT__KEY": keys[0]}
        assert third.run("channels").stdout.split("\n")[1].split()[:2] == ["ann", "news"]
        since = datetime.fromtimestamp(studio.began + 11, UTC).isoformat()
        rows = third.run("channels", "transcript", "news", "--since", since).stdout.splitlines()
        assert [row.split()[2] for row in rows] == ["[en]", "[de]", "--", "[en]", "[de]"]
        third.check_log()

    everything = shown + json.dumps([each.body.decode() for each in hooks.received])
    assert "hush" not in everything + "".join(server.log for server in servers)
