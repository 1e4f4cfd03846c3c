"""A listener's page, and the projector's."""

import re

import pytest
from playwright.sync_api import expect

from tests.server.running import Server
from tests.server.web.talking import SENTENCE, Script, new_talk, speak, stop_clock, with_clock
from tests.server.web.using import PHONE, press, saved, until

LONG = 230  # More than one request brings.
TOP = """(segment) => Math.round(
    document.querySelector(`#talk-captions [data-segment="${segment}"]`).getBoundingClientRect().top)"""


def scripted(visit, place, **options):
    script = Script()
    page = with_clock(visit, place, key=None, before=script.attach, **options)
    until(page, lambda: script.sockets)
    stop_clock(page)  # A script sends no heartbeats.
    script.begin()
    return page, script


def test_a_long_talk_is_read_whole_and_the_readers_place_is_kept(visit, server, tenant):
    speak(server, tenant, talk := new_talk(tenant), LONG)
    page = visit(f"#talk={talk}", key=None, **PHONE)
    expect(page.locator(".caption")).to_have_count(LONG)
    page.get_by_label("My language").select_option("German")
    expect(page.get_by_text(f"de: Sentence {LONG - 1}.")).to_be_in_viewport()
    page.get_by_role("region", name="Captions").press("Home")
    expect(page.get_by_text("de: Sentence 0.")).to_be_in_viewport()
    page.evaluate("document.querySelector('[data-segment=\"20\"]').scrollIntoView()")
    expect(page.get_by_text("de: Sentence 20.")).to_be_in_viewport()
    top = page.evaluate(TOP, 20) - page.locator("#talk-captions").bounding_box()["y"]

    def expect_same_place(language):
        for segment in (19, 20):
            expect(page.get_by_text(f"{language}: Sentence {segment}.")).to_be_visible()
        assert page.evaluate(TOP, 20) - page.locator("#talk-captions").bounding_box()["y"] == pytest.approx(
            top, abs=2
        )

    page.get_by_label("My language").select_option("French")
    expect_same_place("fr")
    page.reload()
    expect_same_place("fr")
    assert (server.home / "translated").read_text().count("fr") < LONG / 4
    expect(page.locator("#talk-said")).to_be_empty()
    with server.live(f"talk={talk}", tenant.key) as speaker:
        expect(page.locator("#talk-state")).to_have_text("Live")
        speaker.send(SENTENCE * 2)
        expect(page.locator("#talk-said p")).to_have_count(2)
    expect_same_place("fr")
    press(page, "Latest captions")
    for width, height in ((1200, 900), (360, 740)):
        page.set_viewport_size({"width": width, "height": height})
        expect(page.locator(".caption").last).to_be_in_viewport()
    expect(page.locator("#talk-present")).to_be_hidden()


def test_a_stall_is_told_and_what_was_missed_comes_once(visit, server, tenant, relay):
    speak(server, tenant, talk := new_talk(tenant), 1)
    way = relay()
    page = with_clock(visit, f"#talk={talk}", way.url, key=None)
    page.get_by_label("My language").select_option("German")
    with server.live(f"talk={talk}", tenant.key):
        expect(page.locator("#talk-state")).to_have_text("Live")
        expect(page.locator(".final[lang=de]")).to_have_count(1)
        way.stall()
        speak(server, tenant, talk, 2)
    stop_clock(page)
    page.clock.fast_forward(10_000)
    expect(page.locator("#talk-state")).to_contain_text("The connection was lost")
    assert saved(page, page.get_by_role("button", name="Save text")) == (
        "talk.de.txt",
        "00:00:00\nSentence 0.\nde: Sentence 0.\n",
    )
    way.restore()
    page.clock.resume()
    expect(page.locator(".final[lang=de]")).to_have_count(3)
    expect(page.locator("#talk-state")).to_have_text("The speaker has stopped")


def test_a_dead_link_says_so_and_is_not_tried_again(visit):
    page, asked = with_clock(visit, "#talk=none", key=None), []
    expect(page.locator("#talk-state")).to_contain_text("There is no talk at this link")
    page.on("request", lambda request: asked.append(request.url))
    page.clock.run_for(10_000)
    assert (page.get_by_label("My language").is_visible(), asked) == (False, [])


def test_a_deleted_talks_words_can_still_be_saved(visit, server, tenant):
    speak(server, tenant, talk := new_talk(tenant), 1)
    page = visit(f"#talk={talk}", key=None)
    expect(page.locator(".caption")).to_have_count(1)
    tenant.delete(f"/v1/talks/{talk}")
    expect(page.locator("#talk-state")).to_contain_text("This talk has been deleted")
    assert "Sentence 0" in saved(page, page.get_by_role("button", name="Save text"))[1]


def test_a_full_talk_says_so_and_waits_to_be_asked(visit, tmp_path):
    with Server(tmp_path, '[server]\nauth = "none"\n[limits]\nlisteners = 1').running() as small:
        talk = small.http.post("/v1/talks", json={"profile": "shout"}).json()["id"]
        first = visit(f"#talk={talk}", small.url, key=None)
        expect(first.locator("#talk-state")).to_have_text("The talk has not begun")
        page, sockets = with_clock(visit, f"#talk={talk}", small.url, key=None), []
        expect(page.locator("#talk-state")).to_contain_text("This talk is full")
        page.on("websocket", lambda socket: sockets.append(socket))
        page.clock.run_for(10_000)
        first.close()
        until(page, lambda: small.http.get(f"/v1/talks/{talk}").json()["listeners"] == 0)
        assert sockets == []
        press(page, "Try again")
        expect(page.locator("#talk-state")).to_have_text("The talk has not begun")
        page.close()


def test_a_voice_that_is_far_behind_is_told_and_jumps_to_the_present(visit, server, tenant):
    page = visit(f"#talk={(talk := new_talk(tenant, 'loud'))}", key=None)  # Two minutes for each sentence.
    page.get_by_label("My language").select_option("German")
    page.get_by_label("Hear it", exact=True).check()
    expect(page.locator("#talk-state")).to_have_text("The talk has not begun")
    with server.live(f"talk={talk}", tenant.key) as speaker:
        for count in (1, 2):
            expect(page.locator("#talk-behind")).to_be_hidden()
            with page.expect_event("console", lambda said: said.text == "played"):
                page.evaluate(
                    """() => {
                        window.start ??= AudioBufferSourceNode.prototype.start;
                        AudioBufferSourceNode.prototype.start = function (when) {
                            window.wait = when - this.context.currentTime;
                            start.call(this, when);
                            console.log("played");
                        };
                    }"""
                )
                speaker.send(SENTENCE)
            expect(page.locator(".caption")).to_have_count(count)
    expect(page.locator("#talk-behind")).to_contain_text(re.compile(r"The voice is \d+\s\w+ behind"))
    press(page, "Jump to the present")
    expect(page.locator("#talk-behind")).to_be_hidden()
    assert page.evaluate("wait") < 1


def test_a_sentence_in_the_listeners_language_is_shown_once_and_a_draft_settles(visit, tenant):
    page, script = scripted(visit, f"#talk={new_talk(tenant, 'any')}")
    expect(page.get_by_label("My language")).to_have_value("en")
    script.say(0, "Good <b>morning", final=False, stable="Good")
    expect(page.locator(".caption p")).to_have_text(["Good <b>morning"])
    expect(page.locator(".unsettled")).to_have_text("<b>morning")
    for segment, text, source in ((0, "Good morning.", "en"), (1, "Guten Tag.", "de")):
        script.say(segment, text, source=source)
        script.send(type="translation", segment=segment, text="Good morning.", final=True, target="en")
    expect(page.locator(".caption p")).to_have_text(["Good morning.", "Guten Tag.", "Good morning."])


def test_words_that_a_dead_server_never_stored_give_way_to_the_stored_ones(visit, server, tenant):
    page, script = scripted(visit, f"#talk={(talk := new_talk(tenant))}")
    for segment in range(3):
        script.say(segment, "Never stored.")
    script.say(3, "A draft", final=False)
    expect(page.locator(".caption")).to_have_count(4)
    script.say(3, "", final=False)
    expect(page.locator(".caption")).to_have_count(3)
    speak(server, tenant, talk, 2)
    script.send(type="ready", segment=1)
    expect(page.locator(".caption")).to_contain_text(["Sentence 0", "Sentence 1"])
    expect(page.locator(".caption")).to_have_count(2)


def test_the_projector_rolls_up_and_never_back(visit, tenant):
    place = f"#projector={new_talk(tenant)}&lines=2&size=5&background=transparent"
    page, script = scripted(visit, place, reduced_motion="reduce")
    frame = page.locator("#projector-lines")

    def top_after(text, **more):
        script.say(20, text, final=False, **more)
        expect(frame.locator("p").last).to_have_text(text)
        return frame.locator("p").last.bounding_box()["y"]

    for segment in range(20):
        script.say(segment, f"Sentence {segment}.")
    short, long = top_after("Many"), top_after("Many" + " words" * 6)
    assert (short - long, top_after("Many more")) == (frame.bounding_box()["height"] / 2, long)
    script.say(20, "Many more.")
    script.say(21, "مرحبا بالعالم!", source="ar")
    expect(frame.locator("[lang=ar]")).to_have_css("direction", "rtl")
    assert frame.locator("p").nth(-2).bounding_box()["y"] == long
    assert page.locator("body :is(a, button, select):visible").count() == 0
    for behind in ("html", "body", "#projector"):
        expect(page.locator(behind)).to_have_css("background-color", "rgba(0, 0, 0, 0)")
    script.sockets[-1].close()
    expect(page.locator("#projector-state")).to_contain_text("The connection was lost")
    page.clock.run_for(5000)
    until(page, lambda: len(script.sockets) > 1)
    script.begin()
    expect(page.locator("#projector-state")).to_be_empty()
