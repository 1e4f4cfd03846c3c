from contextlib import closing

from playwright.sync_api import expect

from dragoman.store import Database
from tests.server.web.using import press
from tests.store.transcripts.keeping import keep, said
from tests.support.speech import HELLO

MARKUP = "😀 <img src=x onerror=alert(1)> The governments met."


def test_hits_are_marked_paged_and_put_in_context_and_transcripts_are_kept_and_forgotten(
    visit, server, tenant
):
    lines = [said(100 * n, f"Government {n}") for n in range(21)]
    lines += [said(4990, "Before it."), said(5000, "اجتمعت الحكومات", "ar", "S2", en=MARKUP)]
    with closing(Database(f"sqlite:///{server.home}/dragoman.db")) as database:
        keep(database, lines, tenant.name)
    tenant.upload("hello.wav", HELLO.read_bytes(), profile="shout")
    page = visit("#search", key=tenant.key)
    hits = page.locator("#hits > li")
    page.get_by_label("Words").fill("government")
    page.keyboard.press("Enter")
    expect(hits).to_have_count(20)
    expect(hits.first.locator("dd")).to_have_text(["اجتمعت الحكومات", MARKUP])
    expect(hits.first.locator("mark")).to_have_text("governments")
    expect(hits.first).to_contain_text("1:23:20 in · S2")
    hits.first.get_by_role("button", name="Context").click()
    expect(hits.first).to_contain_text("Before it.")
    press(page, "Show earlier ones")
    expect(page.locator("#search-state")).to_have_text("22 lines")

    page.get_by_label("Words").fill("second")
    page.keyboard.press("Enter")
    expect(page.locator("#search-state")).to_have_text("Nothing was found.")
    page.get_by_text("Transcripts (1 kept, 1 not)").click()
    press(page, "Keep hello.wav")
    expect(hits.first).to_contain_text("hello.wav")
    press(page, "Forget hello.wav")
    press(page, "Forget it")
    expect(hits).to_have_count(0)

    page.get_by_role("link", name="Translate").click()
    page.get_by_label("Profile").select_option("shout")
    page.get_by_label("Keep it for search").check()
    page.locator("#files").set_input_files(HELLO)
    expect(page.get_by_role("button", name="Download hello.wav")).to_have_count(2)
    page.get_by_role("link", name="Search").click()
    expect(page.locator("#transcripts-count")).to_have_text("2 kept, 1 not")
