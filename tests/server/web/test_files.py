"""The Translate view's files."""

import re
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.audio.signals import wav_bytes
from tests.documents.pdf import pdfs
from tests.documents.xml_rules.kit import rules, translate
from tests.server.web.using import PHONE, another_tab, choose, press, saved, until
from tests.support.speech import HELLO
from tests.support.videos import video

MIXED = b"A good one.\n\nA bad one.\n"


@pytest.fixture
def broken(server):
    """While this file is there, the profile `fragile` fails on the word "bad"."""
    (file := server.home / "broken").touch()
    yield file
    file.unlink(missing_ok=True)


@pytest.fixture
def page(visit, tenant):
    page = visit(key=tenant.key)
    page.get_by_label("Profile").select_option("fragile")
    return page


def names(page):
    return page.locator("#uploads li:not([inert]) strong")


def look_again(page):
    """As when the user comes back to the window, which spares the wait for the next look."""
    page.evaluate("dispatchEvent(new Event('focus'))")


@pytest.mark.parametrize("view", ["Translate", "Queues"])
def test_a_files_warnings_are_shown(page, view):
    choose(page, "old.txt", "Le café est très bon, n'est-ce pas, chère amie?".encode("cp1252"))
    page.get_by_role("link", name=view).click()
    expect(page.locator("section:visible")).to_contain_text("Done, with 1 warning")
    expect(page.locator(".notes:visible")).to_contain_text("old.txt is not UTF-8")


def test_a_warning_that_comes_only_with_the_download_is_shown(page):
    page.get_by_label("Profile").select_option("backwards")
    choose(page, "a.json", b'{"a": "Move %s to %d now"}')
    assert "Move %s to %d now" in saved(page, page.get_by_role("button", name="Download"))[1]
    expect(page.locator("#uploads .faint")).to_have_text("Done, with 1 warning")
    expect(page.locator(".notes")).to_contain_text("A string was left as it was")


def test_a_pdf_is_saved_as_a_word_file_too(page):
    choose(page, "a.pdf", pdfs.LEAFLET)
    with page.expect_download() as download:
        press(page, "As DOCX")
    assert download.value.suggested_filename == "a.de.docx"
    with zipfile.ZipFile(download.value.path()) as archive:
        assert b"THE LIGHTHOUSE" in archive.read("word/document.xml")


def test_xml_of_an_unknown_kind_is_given_elements_and_rules(page):
    choose(page, "a.xml", b'<shop><name>A car</name><note>A bus</note><img alt="A cat"/></shop>')
    expect(page.locator("#uploads")).to_contain_text("Say what to translate")
    page.get_by_label("Elements").fill("title")
    page.get_by_label("Elements").press("Enter")
    expect(page.locator("#uploads")).to_contain_text("choose from name, note")
    page.get_by_label("Elements").fill("name, img@alt")
    given = {"name": "a.its", "mimeType": "text/xml", "buffer": rules(translate("//note", "yes")).encode()}
    page.get_by_label("ITS rules").set_input_files(given)
    press(page, "Translate")
    assert saved(page, page.get_by_role("button", name="Download")) == (
        "a.de.xml",
        '<shop><name>A CAR</name><note>A BUS</note><img alt="A CAT"/></shop>',
    )
    expect(page.get_by_label("Elements")).to_be_hidden()


def test_a_file_is_not_called_done_while_its_warnings_cannot_be_read(page):
    page.route("**/problems", lambda route: route.abort())
    choose(page, "a.txt", b"A book.")
    expect(page.locator(".notes")).to_contain_text("Its warnings cannot be read")
    expect(page.locator("#uploads")).not_to_contain_text("Done")
    page.unroute("**/problems")
    look_again(page)
    expect(page.locator("#uploads .faint")).to_have_text("Done")


@pytest.mark.usefixtures("broken")
@pytest.mark.parametrize("view", ["Translate", "Queues"])
def test_a_file_with_failed_items_is_downloaded_and_has_its_causes(page, view):
    choose(page, "a.md", MIXED)
    page.get_by_role("link", name=view).click()
    expect(page.locator("section:visible")).to_contain_text("1 of 2 parts failed")
    expect(page.locator(".notes:visible .bad")).to_contain_text("ValueError")
    assert saved(page, page.get_by_role("button", name="Download")) == (
        "a.de.md",
        "A GOOD ONE.\n\nA bad one.\n",
    )


def test_the_list_is_right_after_a_reload_in_a_new_tab_and_after_changes_elsewhere(page, tenant, broken):
    choose(page, "here.md", MIXED)
    expect(page.locator("#uploads")).to_contain_text("1 of 2 parts failed")
    [here] = tenant.jobs()
    elsewhere = tenant.upload("elsewhere.txt")
    tenant.submit("No file.")
    page.reload()
    tabs = [page, another_tab(page)]
    for tab in tabs:
        expect(names(tab)).to_have_text(["elsewhere.txt → de", "here.md → de"])
        expect(tab.locator(".notes .bad")).to_be_visible()
    broken.unlink()
    tenant.post(f"/v1/jobs/{here['id']}/retry")
    tenant.delete(f"/v1/jobs/{elsewhere}")
    for tab in tabs:
        expect(tab.locator("#uploads .faint")).to_have_text(["Done"])
        expect(tab.locator(".notes")).to_be_empty()
    assert saved(page, page.get_by_role("button", name="Download"))[1] == MIXED.decode().upper()


def test_older_files_are_shown_on_request(page, tenant):
    for number in range(11):
        tenant.upload(f"{number}.txt", wait=False)
    look_again(page)
    press(page, "Show more")
    expect(names(page)).to_have_count(11)


@pytest.mark.parametrize("verb", ["Remove", "Cancel"])
def test_remove_and_cancel_ask_first_and_a_double_click_deletes_one_file(page, tenant, verb):
    if verb == "Cancel":
        tenant.post("/v1/queues/default/pause")
    for number in range(6):
        tenant.upload(f"{number}.txt", wait=verb == "Remove")
    look_again(page)
    button = page.get_by_role("button", name=f"{verb} 4.txt")
    button.dblclick()
    expect(page.get_by_role("alertdialog")).to_contain_text(f"{verb} 4.txt?")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alertdialog")).to_be_hidden()
    assert len(tenant.jobs()) == 6
    button.click()
    page.get_by_role("button", name=f"{verb} it").dblclick()
    expect(names(page)).to_have_count(5)
    expect(page.get_by_role("alertdialog")).to_be_hidden()
    assert [job["file"][0] for job in tenant.jobs()] == list("53210")


@pytest.mark.usefixtures("broken")
@pytest.mark.parametrize("screen", [{}, PHONE, {"viewport": {"width": 1280, "height": 1600}}])
@pytest.mark.parametrize("view", ["translate", "queues"])
def test_a_button_stays_under_the_pointer_whatever_the_list_does(visit, tenant, view, screen):
    tenant.post("/v1/queues/held/pause")
    tenant.upload("mine.md", MIXED, wait=False, queue="held")
    above = tenant.upload("above.md", MIXED)
    page = visit(f"#{view}", key=tenant.key, **screen)
    shown = page.locator(f"#{view}")
    expect(shown.locator(".notes .bad")).to_have_count(1)
    page.get_by_role("button", name="Cancel mine.md").hover()
    buttons = shown.locator(".actions", has=page.locator("[aria-label$='mine.md']")).locator("button")

    def places():
        return [each.evaluate("(it) => it.getBoundingClientRect().toJSON()") for each in buttons.all()]

    def expect_still(locator, count):
        look_again(page)
        expect(locator).to_have_count(count)
        assert places() == [pytest.approx(each, abs=1) for each in before]

    before = places()
    tenant.delete(f"/v1/jobs/{above}")
    expect_still(shown.locator("[inert]:has-text('above.md')"), 1)
    tenant.upload("new.md", MIXED, queue="another")
    expect_still(shown.locator(".notes .bad"), 2)
    tenant.post("/v1/queues/held/resume")
    expect_still(shown.locator(".notes .bad"), 3)
    page.mouse.move(0, 0)
    look_again(page)
    expect(shown.locator("[inert]")).to_have_count(0)


def cancel(page):
    press(page, "Cancel a.")
    press(page, "Cancel it")
    expect(names(page)).to_have_count(0)


def test_an_upload_that_is_cancelled_while_it_is_sent_leaves_no_job(page, tenant):
    slowly = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 50_000}
    page.context.new_cdp_session(page).send("Network.emulateNetworkConditions", slowly)
    choose(page, "a.txt", b"A book.\n\n" * 1_000_000)
    expect(page.locator("#uploads")).to_contain_text("Sending")
    with page.expect_event("requestfailed"):
        cancel(page)
    assert tenant.jobs() == []


def test_an_upload_that_is_cancelled_while_the_server_reads_it_leaves_no_job(page, server, tenant):
    tenant.post("/v1/queues/default/pause")
    choose(page, "a.md", b"A book.\n\n" * 200_000)
    expect(page.locator("#uploads")).to_contain_text(re.compile("Reading|paused"))
    cancel(page)
    until(page, lambda: re.search(rf"{tenant.name} (POST /v1/jobs 499|DELETE /v1/jobs)", server.log))
    assert tenant.jobs() == []


@pytest.mark.parametrize("stored", ["before the cancel", "after the cancel", "after a reload"])
def test_an_upload_that_is_cancelled_after_its_last_byte_leaves_no_job(page, tenant, stored):
    """A proxy has all of it, and hands it on although its sender has gone."""
    held, lists = [], re.compile(r"/v1/jobs\?")
    page.route("**/v1/jobs", lambda route: held.append(route.request))
    page.route(lists, lambda route: route.fulfill(json={"jobs": [], "next": None}))
    choose(page, "a.txt", b"A book.")
    [request] = until(page, lambda: held)
    reference = request.headers["idempotency-key"]
    if stored == "before the cancel":
        tenant.upload("a.txt", reference=reference)
    cancel(page)
    if stored == "after a reload":
        page.reload()
    if stored != "before the cancel":
        tenant.upload("a.txt", reference=reference)
    page.unroute(lists)
    look_again(page)
    until(page, lambda: tenant.jobs() == [])
    expect(names(page)).to_have_count(0)


def test_an_upload_that_becomes_a_job_while_the_question_stands_is_deleted(page, tenant):
    held = []
    page.route("**/v1/jobs", lambda route: held.append(route))
    choose(page, "a.txt", b"A book.")
    press(page, "Cancel a.txt")
    until(page, lambda: held)[0].continue_()
    expect(page.locator("#uploads")).to_contain_text("Done")
    assert tenant.jobs()[0]["reference"] == held[0].request.headers["idempotency-key"]
    press(page, "Cancel it")
    expect(names(page)).to_have_count(0)
    assert tenant.jobs() == []


def test_an_upload_that_did_not_get_through_is_sent_again(page, tenant):
    page.route("**/v1/jobs", lambda route: route.abort(), times=1)
    choose(page, "a.txt", b"A book.")
    expect(page.locator("#uploads")).to_contain_text("cannot be reached")
    press(page, "Retry")
    expect(page.locator("#uploads .faint")).to_have_text(["Done"])
    assert len(tenant.jobs()) == 1


def test_errors_about_files_appear_in_view(visit, tenant):
    for number in range(8):
        tenant.upload(f"{number}.txt")
    page = visit(key=tenant.key, **PHONE)
    page.route("**/file?*", lambda route: route.abort())
    press(page, "Download 0.txt")
    expect(page.get_by_text("0.txt: The server cannot be reached.")).to_be_in_viewport(ratio=1)
    press(page, "Dismiss")
    expect(page.locator("#files-problem")).to_be_empty()
    choose(page, "a.pdf", b"%PDF-1.4")
    expect(page.get_by_text("a.pdf: it is a damaged PDF").last).to_be_attached()
    expect(page.locator("#uploads .faint.bad, #files-problem:not(:empty)").last).to_be_in_viewport()
    held = []
    page.route("**/v1/jobs", lambda route: held.append(route))
    choose(page, "b.pdf", b"%PDF-1.4")
    page.get_by_role("link", name="Services").click()
    expect(page.locator("#services")).to_be_visible()
    until(page, lambda: held)[0].continue_()
    expect(page.locator("#files-problem", has_text="b.pdf: it is a damaged PDF")).to_be_in_viewport(ratio=1)


def test_a_recording_can_ask_for_its_speakers(page):
    """It is silent, so that no model is needed."""
    page.get_by_label("Label its speakers").check()
    with page.expect_response(lambda each: each.request.method == "POST" and "v1/jobs" in each.url) as sent:
        page.locator("#files").set_input_files(
            {"name": "a.wav", "mimeType": "audio/wav", "buffer": wav_bytes(np.zeros(16_000))}
        )
    assert sent.value.json()["output"] == "vtt"


def test_a_video_is_dubbed_and_played_with_its_subtitles(page, tmp_path):
    page.get_by_label("Profile").select_option("slow")
    page.get_by_label("A recording becomes").select_option("dub")
    page.locator("#files").set_input_files(video(tmp_path / "talk.mp4", sound=("-i", HELLO)))
    page.get_by_role("button", name="Play talk.mp4").click()
    playing = "video => video.currentTime > 0 && video.webkitAudioDecodedByteCount > 0 && video.videoWidth"
    until(page, lambda: page.locator("video").evaluate(playing) == 64)
    cues = "video => [...video.textTracks[0].cues].map((cue) => cue.text).join()"
    until(page, lambda: "computer" in page.locator("video").evaluate(cues))
    page.get_by_role("button", name="Close talk.mp4").click()
    expect(page.locator("video")).to_have_count(0)
