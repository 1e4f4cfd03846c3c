import json
import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.server.running import Server, eventually
from tests.server.web.talking import settled, share
from tests.server.web.using import PHONE, choose, saved
from tests.support.speech import HELLO, pcm, silence

MARKUP = "<img src=x onerror=alert(1)>"


def test_it_asks_for_a_key_translates_and_speaks_by_keyboard(visit, server):
    page = visit(key=None)
    expect(page.locator("#key")).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(page.locator("#key-problem")).to_have_text("This key is not known.")
    page.keyboard.type(f"{server.ann}\n")
    expect(page.get_by_label("Profile")).to_be_visible()
    page.get_by_label("Text to translate").press_sequentially("The book is new.")
    expect(page.locator("#translation")).to_have_text("Das Buch ist neu.")
    expect(page.locator("#translation")).to_have_attribute("lang", "de")
    expect(page.locator("#detected")).to_have_text("Detected: English")
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#say")).to_have_text("Stop")
    page.reload()
    page.get_by_role("link", name="Services").press("Enter")
    expect(page.get_by_role("heading", name="Services")).to_be_focused()
    expect(page.locator("#models")).to_contain_text("t5-small")
    expect(page.locator("#figures")).to_contain_text("Models' memory, estimated")


def test_markup_is_text_and_right_to_left_is_right(visit):
    page = visit()
    page.get_by_label("Profile").select_option("any")
    for text, direction in ((MARKUP, "ltr"), ("مرحبا بالعالم!", "rtl")):
        page.locator("#text").fill(text)
        expect(page.locator("#translation")).to_have_text(text)
        expect(page.locator("#translation")).to_have_css("direction", direction)


def test_a_lost_connection_is_said_and_the_page_recovers(visit, relay):
    page = visit(url=(way := relay()).url)
    expect(page.get_by_label("Profile")).to_be_visible()
    way.cut()
    page.locator("#text").fill("The door is red.")
    expect(page.locator("#text-problem")).to_contain_text("cannot be reached")
    way.open = True
    expect(page.locator("#translation")).to_have_text("Die Tür ist rot.")
    expect(page.locator("#text-problem")).to_be_empty()


def test_a_download_of_a_model_is_explained(visit):
    page, held = visit(), []
    loading = [{"label": "Downloading t5-small", "done": 60_000_000, "total": 240_000_000}]
    page.route("**/v1/services", lambda route: route.fulfill(json={"loading": loading}))
    page.route("**/v1/translate", held.append)
    page.locator("#text").fill("The book is new.")
    expect(page.locator("#loading")).to_contain_text("Downloading t5-small: 25% of 240 MB")
    held[-1].continue_()
    expect(page.locator("#loading")).to_be_empty()


def test_files_are_followed_refused_and_found_again(visit, tenant):
    page = visit(key=tenant.key)
    expect(page.get_by_label("Profile")).to_be_visible()
    choose(page, "a.pdf", b"%PDF-1.4")
    expect(page.locator("#uploads .bad")).to_contain_text("a.pdf: it is a damaged PDF")
    drop = page.evaluate_handle(
        "(name) => { const data = new DataTransfer(); "
        "data.items.add(new File(['# The book is new.'], name)); return data }",
        f"{MARKUP}.md",
    )
    page.locator("#drop").dispatch_event("drop", {"dataTransfer": drop})
    expect(page.get_by_role("button", name="Download")).to_be_visible()
    page.reload()
    expect(page.locator("#uploads strong")).to_have_text(f"{MARKUP}.md → de")
    assert saved(page, page.get_by_role("button", name="Download"))[1] == "# Das Buch ist neu."
    page.get_by_role("button", name="Remove").click()
    page.get_by_role("button", name="Remove it").press("Enter")
    expect(page.locator("#uploads li:not([inert])")).to_have_count(0)
    page.locator("#files").set_input_files(HELLO)
    name, subtitles = saved(page, page.get_by_role("button", name="Download"))
    assert (name, "-->" in subtitles, "Stimme" in subtitles) == ("hello.de.srt", True, True)


def test_jobs_are_charted_paused_moved_cancelled_and_retried(visit, server):
    def submit(reference, text, profile, queue):
        return server.http.post(
            "/v1/jobs", json={"text": text, "profile": profile, "queue": queue, "reference": reference}
        ).json()["id"]

    long = submit("long", ["Words."] * 5000, "slow", MARKUP)
    failing = submit("failing", "fail now", "model", "other")
    page = visit("#queues")
    card = page.locator("article", has_text=MARKUP)
    expect(card.locator("strong").last).to_have_text(re.compile("^[1-9]"))
    expect(card.locator("polyline").first).to_have_attribute("points", re.compile(r"\S+ \S+"))
    row = page.locator("tr", has_text="long")
    expect(row).to_contain_text(re.compile(r"about \d+\s\w+ left"))
    card.get_by_role("button", name="Pause").click()
    expect(card).to_contain_text("Paused")
    row.get_by_role("button", name="Move").click()
    page.get_by_label("Queue", exact=True).fill("urgent")
    page.get_by_label("Priority").fill("99")
    page.keyboard.press("Enter")
    expect(page.locator("#queues-problem")).to_have_text("long: This key's highest priority is 10.")
    row.get_by_role("button", name="Move").click()
    page.get_by_label("Queue", exact=True).fill("urgent")
    page.keyboard.press("Enter")
    expect(row).to_contain_text("urgent")
    row.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Cancel it").click()
    expect(row).to_contain_text("Cancelled")
    assert server.http.get(f"/v1/jobs/{long}").json()["state"] == "cancelled"
    page.get_by_role("button", name="Retry failing").click()
    eventually(lambda: server.batches.count(["fail now"]) > 1)
    page.mouse.move(0, 0)
    server.http.delete(f"/v1/jobs/{failing}")
    expect(page.locator("tr", has_text="failing")).to_have_count(0)


def test_a_speaker_is_captioned_and_a_listener_with_no_key_picks_a_language(visit):
    speaker = visit("#live")
    speaker.get_by_label("Hear it (use").check()
    listener = visit(share(speaker), key=None, **PHONE)
    listener.get_by_label("My language").select_option("French")
    expect(listener.locator("#talk-state")).to_have_text("The talk has not begun")
    expect(speaker.locator("#listeners")).to_contain_text("1 listener.")
    speaker.evaluate(
        """() => {
            const start = AudioBufferSourceNode.prototype.start;
            AudioBufferSourceNode.prototype.start = function (when) {
                window.played = this.buffer.duration;
                start.call(this, when);
            };
        }"""
    )
    speaker.get_by_role("button", name="Start speaking").click()
    expect(speaker.locator(".final", has_text="Zimmer")).to_be_visible()
    expect(listener.locator(".final[lang=fr]", has_text="voix")).to_be_visible()
    eventually(lambda: speaker.evaluate("window.played > 0.3"))
    speaker.get_by_role("button", name="Stop").click()
    expect(listener.locator("#talk-state")).to_have_text("The speaker has stopped")
    expect(speaker.locator("#live-state")).to_have_text("Not listening")
    expect(speaker.locator(".draft")).to_have_count(0)
    for page, code, word in ((speaker, "de", "Stimme"), (listener, "fr", "voix")):
        name, subtitles = saved(page, page.get_by_role("button", name="Download subtitles"))
        assert (name, word in subtitles) == (f"talk.{code}.srt", True)
    listener.get_by_label("My language").select_option("German")
    expect(listener.locator(".final[lang=de]", has_text="Zimmer")).to_be_visible()
    assert (settled(listener, "last"), listener.locator("nav").is_hidden()) == (
        settled(speaker, "last"),
        True,
    )


def test_both_sides_lose_their_connection_in_mid_talk_and_no_word_is_lost_or_doubled(visit, relay):
    way = relay()
    speaker = visit("#live", way.url)
    listener = visit(share(speaker), way.url, key=None)
    listener.get_by_label("My language").select_option("German")
    expect(listener.locator("#talk-state")).to_have_text("The talk has not begun")
    speaker.get_by_role("button", name="Start speaking").click()
    expect(listener.locator(".caption").first).to_be_visible()
    way.cut()
    for page in (speaker, listener):
        expect(page.locator(".state:visible")).to_contain_text("The connection was lost")
    speaker.wait_for_timeout(4000)
    way.open = True
    expect(listener.locator(".final", has_text="Zimmer")).to_be_visible()
    heard = settled(listener, "first").lower()
    assert [heard.count(word) for word in ("welcome", "computer", "voice", "room")] == [1] * 4, heard


def test_a_microphone_that_is_denied_and_then_allowed(whole_browser, visit):
    page = visit("#live", browser=whole_browser, permissions=())
    page.get_by_role("button", name="Start speaking").click()
    expect(page.locator("#live-problem")).to_contain_text("The microphone was not allowed")
    page.context.grant_permissions(["microphone"])
    page.get_by_role("button", name="Start speaking").click()
    expect(page.locator("#live-state")).to_have_text("Listening")
    expect(page.locator("#live-problem")).to_be_empty()


def test_another_machine_needs_https_for_its_microphone(visit, server, tmp_path):
    page = visit("#live", server.url.replace("127.0.0.1", "lan.test"))
    expect(page.locator("#live-problem")).to_contain_text("only to localhost or to HTTPS")
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=lan.test -keyout key.pem -out chain.pem"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    secure = Server(tmp_path, '[server]\nauth = "none"')
    refused = secure.run("serve", "--certificate", tmp_path / "chain.pem")
    assert (refused.returncode, "private key must be PEM" in refused.stderr) == (2, True)
    with secure.running("--certificate", tmp_path / "chain.pem", "--private-key", tmp_path / "key.pem"):
        page = visit("#live", secure.url.replace("127.0.0.1", "lan.test"), ignore_https_errors=True)
        assert share(page)
        page.get_by_role("button", name="Start speaking").click()
        expect(page.locator("#live-state")).to_have_text("Listening")
        page.close()


def test_a_language_that_cannot_be_had_leaves_the_transcript(visit, server):
    talk = server.http.post("/v1/talks", json={"source": "en"}).json()["id"]
    with server.live(f"talk={talk}", server.ann) as speaker:
        speaker.send(pcm(HELLO) + silence(1))
        page = visit(f"#talk={talk}", key=None)
        expect(page.locator("#talk-state")).to_have_text("Live")
        page.evaluate("document.querySelector('#talk-target').add(new Option('Zulu', 'zu'))")
        page.get_by_label("My language").select_option("zu")
        expect(page.locator("#talk-problem")).to_contain_text("Zulu")
        expect(page.locator(".final", has_text="welcome")).to_be_visible()


def test_the_page_works_under_a_prefix_and_a_short_word_is_not_guessed_at(visit, tmp_path):
    with Server(tmp_path, '[server]\npublic_url = "https://example.org/mt"').running() as behind:
        page = visit("mt", behind.url)
        page.locator("#text").fill("Hi")
        expect(page.locator("#detected")).to_have_text("Taken for English")
        page.close()
    assert "refused until there is a key" in behind.log


@pytest.mark.parametrize(
    "place", ["#translate", "#live", "#search", "#memories", "#engines", "#queues", "#services", "docs"]
)
def test_a_view_fits_a_phone_in_the_dark_and_its_controls_have_names(visit, place):
    page = visit(place, color_scheme="dark", **PHONE)
    page.wait_for_load_state("networkidle")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 23, 24)")
    tree = page.context.new_cdp_session(page).send("Accessibility.getFullAXTree")["nodes"]
    controls = [
        each
        for each in tree
        if each.get("role", {}).get("value") in ("button", "combobox", "textbox", "checkbox", "link")
    ]
    assert (len(controls) > 1, [json.dumps(each) for each in controls if not each["name"]["value"]]) == (
        True,
        [],
    )


def test_the_page_has_a_strict_policy_and_needs_no_key(server):
    for path in ("/", "/docs"):
        policy = server.http.get(path, headers={"Authorization": ""}).headers["content-security-policy"]
        assert ("default-src 'none'" in policy, "unsafe" in policy) == (True, False)
    assert server.http.get("/web/page.py").status_code == 404
