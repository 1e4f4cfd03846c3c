"""The Memories view."""

import json

from playwright.sync_api import expect

from tests.server.web.using import PHONE, press, saved

HOSTILE = '<img src=x onerror="alert(1)">'


def stored(tenant, path):
    lines = tenant.get(f"/v1/{path}/entries").text.splitlines()
    return [" | ".join(text for texts in json.loads(line).values() for text in texts) for line in lines]


def table(name, *rows):
    return {"name": name, "mimeType": "text/csv", "buffer": "\n".join(["en,de", *rows]).encode()}


def test_a_memory_is_made_merged_searched_paged_exported_and_deleted(visit, tenant):
    page = visit("#memories", key=tenant.key)
    rows = page.locator("#entry-list li")
    press(page, "New memory")
    page.get_by_label("What to call it").fill("Büro 1")
    page.get_by_label("Files to begin").set_input_files(
        table("a.csv", *(f"Room {n},Raum {n}" for n in range(60)))
    )
    press(page, "Create it")
    expect(rows).to_have_count(50)
    press(page, "Next")
    expect(page.locator("#entry-range")).to_have_text("51 to 60")
    expect(page.get_by_role("button", name="Previous")).to_be_focused()
    page.locator("#lexicon-files").set_input_files(table("b.csv", "Room 7,Zimmer 7", f"Picture,{HOSTILE}"))
    expect(page.locator("#lexicon-about")).to_have_text("Memory · 61 entries · en, de")
    expect(rows.last).to_contain_text(HOSTILE)
    page.locator("#lexicon-files").set_input_files(table("empty.csv"))
    expect(page.locator("#lexicons-problem")).to_contain_text("nothing in it is in two languages")
    page.reload()
    page.get_by_label("Search the entries").fill("zimmer")
    expect(rows).to_contain_text(["Zimmer 7"])
    expect(rows).to_have_count(1)
    name, content = saved(page, page.get_by_role("button", name="Export TMX"))
    assert (name, content.count("<tu>")) == ("Büro 1.tmx", 61)
    press(page, "Delete Büro 1")
    press(page, "Delete it")
    expect(page.locator("#no-lexicons")).to_be_visible()
    assert tenant.get("/v1/memories").json() == {"memories": []}


def test_entries_are_added_corrected_and_deleted_by_keyboard(visit, tenant):
    page = visit("#memories", key=tenant.key)
    rows, keys = page.locator("#entry-list li"), page.keyboard
    page.get_by_role("button", name="New glossary").press("Enter")
    keys.type("terms\n")
    expect(page.locator("#entry-range")).to_have_text("It has no entries yet.")
    page.get_by_label("Source text").focus()
    for count, (term, translation) in enumerate([("car", "Wagen"), ("bus", "Bus")], 1):
        keys.type(term)
        keys.press("Tab")
        keys.type(f"{translation}\n")
        expect(rows).to_have_count(count)
    page.get_by_role("button", name="Edit car").press("Enter")
    keys.type("s")
    keys.press("Escape")
    keys.press("Enter")
    keys.press("Control+A")
    keys.type("Auto")
    keys.press("Shift+Tab")
    keys.press("Space")
    keys.press("Shift+Tab")
    keys.press("End")
    keys.type("s\n")
    expect(page.get_by_role("button", name="Edit cars")).to_be_focused()
    assert stored(tenant, "glossaries/terms") == ["bus | Bus", "cars | Auto | true"]
    keys.press("Tab")
    keys.press("Enter")
    page.get_by_role("button", name="Delete it").press("Enter")
    expect(page.get_by_role("button", name="Edit bus")).to_be_focused()
    assert stored(tenant, "glossaries/terms") == ["bus | Bus"]


def test_a_correction_on_a_phone_keeps_the_rest_of_its_entry(visit, tenant):
    entry = {"en": "Open  " + "w" * 80, "de-CH": "Offen", "fr": "Ouvrir", "context": ["menu", "file.open"]}
    tenant.post("/v1/memories/own/entries", json=entry)
    page = visit("#memories", key=tenant.key, **PHONE)
    press(page, "Edit Open")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_label("English", exact=True).fill(source := "Open " + "w" * 80)
    press(page, "Save")
    expect(page.locator("#lexicon-done")).to_contain_text("Saved")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert stored(tenant, "memories/own") == [f"{source} | Offen | Ouvrir | menu | file.open"]
