"""What the tests of talks in the page do again and again."""

import json
import re

from playwright.sync_api import expect

from tests.server.web.using import press
from tests.support.speech import HELLO, pcm, silence

SENTENCE = pcm(HELLO)[:20_000] + silence(0.6)


def new_talk(tenant, profile="counted"):
    return tenant.post("/v1/talks", json={"profile": profile}).raise_for_status().json()["id"]


def speak(server, tenant, talk, sentences):
    with server.live(f"talk={talk}", tenant.key) as speaker:
        for _ in range(sentences):
            speaker.send(SENTENCE)
        speaker.send('{"type": "end"}')
        assert json.loads(list(speaker)[-1]) == {"type": "done"}


def resume(page):
    press(page, "Resume")
    expect(page.locator("#delete-talk")).to_be_enabled()
    return page


def share(page):
    """Gives the place of the talk's link."""
    press(page, "Share")
    expect(page.locator("#link")).to_have_value(re.compile("#talk="))
    expect(page.locator("#qr")).to_have_js_property("complete", True)
    return "#" + page.locator("#link").input_value().partition("#")[2]


def settled(page, side):
    return " ".join(page.locator(f".caption .final:{side}-child").all_text_contents())


def with_clock(visit, place, *given, before=lambda page: None, **options):
    """A page with a clock that `page.clock` can put forward. `before` gets it before it has the place."""
    page = visit("health", *given, **options)
    before(page)
    page.clock.install()
    page.goto(page.url.removesuffix("health") + place)
    return page


def stop_clock(page):
    now = page.evaluate("Date.now()") // 1000 + 1
    page.clock.set_fixed_time(now)  # Or the moment might have passed before it is paused at.
    page.clock.pause_at(now)


class Script:
    """Takes the place of a socket, for events that no server can be made to send at will."""

    def __init__(self, path="/listen"):
        self.path, self.sockets = path, []

    def attach(self, page):
        page.route_web_socket(re.compile(self.path), lambda socket: self.sockets.append(socket))

    def begin(self):
        self.send(type="ready", segment=-1)
        self.send(type="speaker", state="live")

    def send(self, **event):
        self.sockets[-1].send(json.dumps(event))

    def say(self, segment, text, *, final=True, source="en", **more):
        self.send(type="transcript", segment=segment, text=text, final=final, start=0, source=source, **more)
