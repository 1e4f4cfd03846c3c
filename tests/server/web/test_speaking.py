"""A speaker's page."""

import wave

import pytest
from playwright.sync_api import expect

from tests.server.web.talking import Script, new_talk, resume, share, speak, stop_clock, with_clock
from tests.server.web.using import press, until

# Lets a test add to what the microphone hears.
TAP = """() => {
    window.AudioWorkletNode = class extends AudioWorkletNode {
        constructor(...given) {
            super(...given);
            window.hear = (seconds) => this.port.onmessage({ data: new Int16Array(16000 * seconds) });
        }
    };
}"""


def finals(tenant, talk):
    return [each for each in tenant.get(f"/v1/talks/{talk}/transcript").json()["events"] if each["text"]]


def expect_the_whole_recording_once(tenant, talk):
    spoken = finals(tenant, talk)
    assert 4 < spoken[-1]["end"] - spoken[0]["start"] < 8, spoken


def saved_seconds(page):
    with page.expect_download() as download:
        press(page, "Save the sound")
    with wave.open(str(download.value.path())) as sound:
        return len(sound.readframes(sound.getnframes())) / 2 / sound.getframerate()


def start(page):
    press(page, "Start speaking")
    expect(page.locator("#live-state")).to_contain_text("Listening")


def test_a_stall_is_told_and_no_sound_is_lost_even_if_the_speaker_stops_waiting(visit, tenant, relay):
    talk, way = new_talk(tenant), relay()
    page = resume(with_clock(visit, "#live", way.url, key=tenant.key))
    start(page)
    way.stall()
    stop_clock(page)
    page.clock.fast_forward(10_000)
    expect(page.locator("#live-state")).to_contain_text("The connection was lost. Keep speaking")
    page.clock.resume()
    until(page, lambda: int(page.locator("#waiting").inner_text()[:2] or 0) > 7)
    press(page, "Stop")
    expect(page.locator("#live-state")).to_contain_text("Keep this tab open")
    press(page, "Stop waiting")
    assert saved_seconds(page) > 7
    way.restore()
    press(page, "Send it")
    expect(page.locator("#live-state")).to_have_text("Not listening")
    expect(page.locator("#kept")).to_be_hidden()
    expect_the_whole_recording_once(tenant, talk)


def test_an_hour_of_sound_is_kept_and_any_more_is_told(visit, tenant, relay):
    new_talk(tenant)
    page = resume(visit("#live", (way := relay()).url, key=tenant.key))
    page.evaluate(TAP)
    start(page)
    way.cut()
    expect(page.locator("#live-state")).to_contain_text("The connection was lost")
    page.evaluate("hear(3000)")
    expect(page.locator("#dropped")).to_be_hidden()
    page.evaluate("hear(1200)")
    expect(page.locator("#dropped")).to_contain_text("the oldest 10 min had to be dropped")


def speaking_to_a_script(visit, tenant):
    """A page that has connected and waits for `ready`, with its clock stopped."""
    new_talk(tenant)
    script = Script("/v1/live")
    page = resume(with_clock(visit, "#live", key=tenant.key, before=script.attach))
    page.evaluate(TAP)
    stop_clock(page)
    press(page, "Start speaking")
    until(page, lambda: script.sockets)
    return page, script


@pytest.mark.parametrize(("warnings", "kept"), [([], 40), ([{"code": "not_stored"}], 100)])
def test_sound_is_kept_until_its_words_are_stored_and_outlasts_a_refusal(visit, tenant, warnings, kept):
    page, script = speaking_to_a_script(visit, tenant)
    script.send(type="ready", start=500)
    expect(page.locator("#live-state")).to_contain_text("Listening")
    page.evaluate("hear(100)")
    script.say(0, "A minute of words.", end=560, warnings=warnings)
    script.send(type="error", code="conflict", message="another has taken over", fatal=True)
    expect(page.locator("#live-problem")).to_have_text("Another has taken over.")
    assert kept <= saved_seconds(page) < kept + 30


def test_a_speaker_is_told_until_the_captions_have_caught_up(visit, tenant):
    page, script = speaking_to_a_script(visit, tenant)
    page.evaluate("hear(25)")
    script.send(type="ready", start=500)

    def expect_after_heartbeat(state, received):
        script.send(type="heartbeat", received=received)
        script.send(type="error", message=f"mark {received}")  # It shows that the heartbeat has been read.
        expect(page.locator("#live-problem")).to_contain_text(f"Mark {received}")
        assert page.locator("#live-state").inner_text() == state

    script.say(0, "The first words.", end=504, warnings=[])
    expect_after_heartbeat("Listening, and catching up…", 25)
    script.say(1, "The latest", final=False, end=1000)
    expect_after_heartbeat("Listening", 500)


def test_pressing_stop_again_neither_loses_the_last_sentence_nor_starts_again(visit, tenant):
    talk = new_talk(tenant)
    page = resume(with_clock(visit, "#live", key=tenant.key))
    page.locator("#microphone").dblclick()
    expect(page.locator("#live-state")).to_contain_text("Listening")
    expect(page.locator(".caption").first).to_be_visible()
    expect(page.locator("#microphone")).to_be_enabled()
    stop_clock(page)
    page.locator("#microphone").dblclick()
    page.keyboard.press("Enter")
    page.clock.run_for(500)
    expect(page.locator("#live-state")).to_have_text("Not listening")
    page.keyboard.press("Enter")
    assert page.locator("#live-state").inner_text() == "Not listening"
    assert (tenant.get(f"/v1/talks/{talk}").json()["state"], bool(finals(tenant, talk))) == ("ended", True)
    expect(page.locator(".draft")).to_have_count(0)


def test_a_new_tab_finds_resumes_and_deletes_talks(visit, server, tenant):
    speak(server, tenant, older := new_talk(tenant), 2)
    new_talk(tenant)
    page = visit("#live", key=tenant.key)
    page.locator("#talk-list li", has_text="Not begun").get_by_role("button", name="Delete").click()
    press(page, "Delete it")
    expect(page.locator("#talks-count")).to_have_text("1")
    page.locator("#talk-list li", has_text="Stopped").get_by_role("button", name="Resume").click()
    expect(page.locator(".final[lang=de]")).to_have_count(2)
    assert share(page) == f"#talk={older}"
    page.get_by_text("Projector or OBS").click()
    page.locator("#projector-language-choice").select_option("French")
    page.get_by_label("Lines").select_option("8")
    link = page.get_by_label("The projector's link").input_value()
    projector = visit(link[link.index("#") :], key=None)
    expect(projector.get_by_text("fr: Sentence 1.")).to_be_in_viewport()
    with server.live(f"talk={older}", tenant.key):
        until(page, lambda: tenant.get(f"/v1/talks/{older}").json()["state"] == "live")
        press(page, "Start speaking")
        press(page, "Take over")
        expect(page.locator("#live-state")).to_contain_text("Listening")
    press(page, "Delete talk")
    press(page, "Delete it")
    expect(projector.locator("#projector-state")).to_contain_text("There is no talk")
    expect(page.locator("#live-state")).to_have_text("Not listening")
    expect(page.locator(".caption, #kept:visible, #live-problem:not(:empty)")).to_have_count(0)
    until(page, lambda: tenant.get("/v1/talks").json() == {"talks": []})


def test_a_speaker_is_offered_only_the_languages_that_a_talk_can_have(visit, tenant):
    page = visit("#live", key=tenant.key)
    expect(page.locator("#live-target")).to_have_value("de")
    offered = page.locator("#live-target option").all_text_contents()
    possible = [each["name"] for each in tenant.post("/v1/talks", json={}).json()["languages"]]
    assert offered == ["As spoken", *sorted(possible)]
    assert len(possible) < len(tenant.get("/v1/languages").json()["languages"])
