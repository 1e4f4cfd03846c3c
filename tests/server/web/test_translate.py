"""The Translate view's text."""

import pytest
from playwright.sync_api import expect

from tests.server.web.using import PHONE, press, until


def answer(route):
    """A translation that says what it is of."""
    asked = route.request.post_data_json
    result = {
        "source": asked.get("source", "en"),
        "target": asked["target"],
        "engine": "none",
        "warnings": [],
    }
    route.fulfill(json={"translations": [result | {"text": f"{asked['target']}({asked['text']})"}]})


@pytest.fixture
def page(visit):
    page = visit()
    page.route("**/v1/translate", answer)
    page.get_by_label("From").select_option("en")
    page.get_by_label("Into").select_option("de")
    page.locator("#text").fill("My own words")
    expect(page.locator("#translation")).to_have_text("de(My own words)")
    return page


def state(page):
    return [page.locator(f"#{name}").input_value() for name in ("source", "target", "text")]


@pytest.mark.parametrize("source", ["en", ""])
def test_swapping_twice_gives_back_what_was_typed(page, source):
    page.get_by_label("From").select_option(source)
    for _ in range(2):
        expect(page.locator("#translation:not([aria-busy])")).to_have_text("de(My own words)")
        press(page, "Swap")
        expect(page.locator("#translation")).to_have_text("en(de(My own words))")
        assert state(page) == ["de", "en", "de(My own words)"]
        press(page, "Swap")
        assert state(page) == [source, "de", "My own words"]


def test_a_double_click_on_swap_changes_nothing(page):
    page.route("**/v1/translate", lambda _: None)
    page.get_by_role("button", name="Swap").dblclick()
    assert state(page) == ["en", "de", "My own words"]


@pytest.mark.parametrize("changed", ["text", "target"])
def test_swapping_before_the_result_has_come_keeps_the_text(page, changed):
    held = []
    page.route("**/v1/translate", lambda route: held.append(route))
    text, target = ("More of my words", "de") if changed == "text" else ("My own words", "fr")
    page.locator("#text").fill(text)
    page.get_by_label("Into").select_option(target)
    press(page, "Swap")
    assert state(page) == [target, "en", text]
    until(page, lambda: held and held[-1].request.post_data_json["target"] == "en")
    answer(held[-1])
    expect(page.locator("#translation")).to_have_text(f"en({text})")
    press(page, "Swap")
    assert state(page) == ["en", target, text]


def test_what_is_typed_after_a_swap_is_kept_in_its_turn(page):
    press(page, "Swap")
    page.locator("#text").fill("Meine Worte")
    expect(page.locator("#translation")).to_have_text("en(Meine Worte)")
    press(page, "Swap")
    assert state(page) == ["en", "de", "en(Meine Worte)"]
    press(page, "Swap")
    assert state(page) == ["de", "en", "Meine Worte"]


def test_languages_that_cannot_be_swapped_are_not(page):
    page.get_by_label("Profile").select_option("slow")
    expect(page.get_by_role("button", name="Swap")).to_be_disabled()


@pytest.mark.parametrize("screen", [{}, PHONE])
def test_an_error_about_a_long_text_appears_in_view(visit, screen):
    page = visit(**screen)
    page.get_by_label("Profile").select_option("any")
    page.locator("#text").fill(f"{'word ' * 100}\n" * 201)
    for place in (0, 3000, 1_000_000):
        page.evaluate(f"scrollTo(0, {place})")
        expect(page.locator("#text-problem", has_text="limits.characters")).to_be_in_viewport(ratio=1)


def test_an_unsure_translation_is_noted_and_an_alternative_can_take_its_place(page):
    def unsure(route):
        asked = route.request.post_data_json
        counts.append(asked.get("alternatives"))
        result = {"source": "en", "target": "de", "engine": "none", "warnings": [], "text": "Erste"}
        result["confidence"] = 0.3 if asked["text"] == "Hard" else 0.9
        if "alternatives" in asked:
            result["alternatives"] = ["<b>Zweite</b>", "Dritte"] if asked["text"] == "Hard" else []
        route.fulfill(json={"translations": [result]})

    counts, group = [], page.get_by_role("group", name="Alternatives")
    page.route("**/v1/translate", unsure)
    page.locator("#text").fill("Hard")
    expect(page.locator("#text-warnings")).to_contain_text("unsure")
    press(page, "Alternatives")
    group.get_by_role("button", name="<b>Zweite</b>").press("Enter")
    expect(page.locator("#translation")).to_have_text("<b>Zweite</b>")
    expect(group.get_by_role("button")).to_have_text(["Erste", "Dritte"])
    expect(group.get_by_role("button", name="Erste")).to_be_focused()
    page.locator("#text").fill("Easy")
    expect(group).to_be_hidden()
    expect(page.locator("#text-warnings")).to_be_empty()
    press(page, "Alternatives")
    expect(group).to_contain_text("no alternatives")
    assert counts == [None, 3, None, 3]
