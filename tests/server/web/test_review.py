"""The Review view."""

import json

import pytest
from playwright.sync_api import expect

from tests.server.web.using import PHONE, press, saved

NOTES = b"Wait 5 days.\n\nPress **Save** now.\n\nWait 7 days.\n\nWait 5 days.\n"


@pytest.fixture
def review(visit, tenant):
    def review(name="notes.md", content=NOTES, profile="any", **options):
        job = tenant.upload(name, content, profile=profile, source="en", target="de")
        page = visit(f"#review={job}", key=tenant.key, **options)
        expect(page.locator("#segments li").first).to_be_visible()
        return page

    return review


def field(page, number):
    return page.get_by_label(f"Translation of segment {number}", exact=True)


def download(page):
    return saved(page, page.locator("#review-download"))[1]


def test_by_keyboard_a_correction_reaches_the_file_similar_segments_and_the_next_text(visit, tenant):
    tenant.upload("notes.md", NOTES, profile="any", source="en", target="de")
    page = visit(key=tenant.key)
    page.get_by_role("button", name="Review notes.md").press("Enter")
    field(page, 1).fill("Warte 5 Tage.")
    page.keyboard.press("Enter")
    expect(field(page, 2)).to_be_focused()
    page.keyboard.press("Control+a")
    page.keyboard.type("Jetzt Sichern")
    page.keyboard.press("Control+Shift+ArrowLeft")
    page.keyboard.press("Control+,")
    expect(field(page, 2)).to_have_value("Jetzt <1>Sichern</1>")
    page.keyboard.press("Alt+ArrowDown")
    expect(page.get_by_role("button", name="From your corrections Warte 7 Tage.")).to_be_visible()
    page.keyboard.press("Alt+0")
    page.get_by_role("button", name="Apply to 1 identical").press("Enter")
    assert download(page) == "Warte 5 Tage.\n\nJetzt **Sichern**\n\nWarte 7 Tage.\n\nWarte 5 Tage.\n"
    expect(page.locator("#review-progress")).to_have_text("4 of 4 reviewed")

    page.get_by_role("link", name="Files").press("Enter")
    page.get_by_label("Profile").select_option("any")
    page.locator("#source").select_option("en")
    page.locator("#target").select_option("de")
    page.locator("#text").fill("Wait 9 days.")
    expect(page.locator("#translation")).to_have_text("Warte 9 Tage.")
    page.locator("#target").select_option("fr")  # The memory has no French, which is no error.
    expect(page.locator("#translation")).to_have_text("Wait 9 days.")


def test_an_edit_outlives_a_refusal_a_lost_connection_and_a_reload(review, relay):
    way = relay()
    page = review("a.json", b'["Hello {name}", "Bye"]', url=way.url)
    field(page, 1).fill("Hallo <img src=x>")
    page.keyboard.press("Enter")
    expect(page.locator("#segments li").first).to_contain_text("The placeholder {name} is missing")
    press(page, "Download")
    expect(page.locator("#review-problem")).to_contain_text("would lack an edit")
    page.reload()
    expect(field(page, 1)).to_have_value("Hallo <img src=x>")

    way.cut()
    field(page, 1).fill("Hallo {name}")
    page.keyboard.press("Enter")
    expect(page.locator("#segments li").first).to_contain_text("cannot be reached")
    way.open = True
    page.reload()
    expect(page.locator("#review-progress")).to_have_text("1 of 2 reviewed")
    assert json.loads(download(page)) == ["Hallo {name}", "Bye"]
    assert not page.evaluate("Object.keys(localStorage).some((name) => name.includes('draft'))")


def test_doubtful_segments_come_first_and_the_keys_cross_the_pages_of_a_long_file(review, server):
    (broken := server.home / "broken").touch()
    strings = [f"Line {number}" for number in range(100)] + ["A bad one"]
    page = review("a.json", json.dumps(strings).encode(), "fragile", **PHONE)
    broken.unlink()
    expect(page.locator("#segments > li")).to_have_count(40)
    expect(page.locator("#segments > li").first).to_contain_text("101Failed")
    page.get_by_label("Order").select_option("document")
    field(page, 40).press("Alt+ArrowDown")
    expect(field(page, 41)).to_be_focused()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_label("Find").fill("line 99")
    expect(page.locator("#segments .source")).to_have_text(["Line 99"])
