"""A tab keeps its own key, shows whose it is, and keeps nothing when that changes."""

import pytest
from playwright.sync_api import expect

from tests.server.web.using import Tenant, another_tab, choose, give_key, press


@pytest.fixture
def other(server):
    with Tenant(server) as other:
        yield other


def test_a_key_that_is_remembered_in_one_tab_does_not_reach_another(visit, tenant, other):
    first = visit(key=None)
    give_key(first, tenant)
    second = another_tab(first)
    give_key(second, other, remember=True)
    for number in (1, 2):
        first.get_by_label("Profile").select_option("fragile")
        choose(first, f"secret{number}.txt", b"A secret.")
        expect(first.get_by_role("button", name="Download")).to_have_count(number)
        first.reload()
        expect(first.locator("#key-button")).to_have_text(f"Key: {tenant.name}")
    assert (len(tenant.jobs()), other.jobs()) == (2, [])
    expect(another_tab(first).locator("#key-button")).to_have_text(f"Key: {other.name}")


def test_a_tab_that_began_with_the_remembered_key_keeps_it(visit, tenant, other):
    first = visit(key=None)
    give_key(first, tenant, remember=True)
    second = another_tab(first)
    expect(second.locator("#key-button")).to_have_text(f"Key: {tenant.name}")
    press(first, "Key:")
    give_key(first, other, remember=True)
    second.reload()
    expect(second.locator("#key-button")).to_have_text(f"Key: {tenant.name}")


def fill(page, tenant):
    """Give the tab a text, a file and a talk."""
    tenant.upload("secret.txt")
    give_key(page, tenant, remember=True)
    page.get_by_label("Profile").select_option("any")
    page.locator("#text").fill("A secret.")
    expect(page.locator("#translation")).to_have_text("A secret.")
    expect(page.locator("#uploads")).to_contain_text("secret.txt")
    page.get_by_role("link", name="Live").click()
    press(page, "Start speaking")
    expect(page.get_by_role("button", name="Delete talk")).to_be_enabled()
    expect(page.locator("#microphone")).to_have_text("Stop")
    page.get_by_role("link", name="Translate").click()


def expect_nothing(page):
    expect(page.locator("#text")).to_have_value("")
    assert "secret" not in page.content()
    assert (page.locator("#link").input_value(), page.evaluate("sessionStorage['dragoman.talk']")) == (
        "",
        None,
    )


def test_another_key_clears_the_tab(visit, tenant, other):
    fill(page := visit(key=None), tenant)
    press(page, "Key:")
    give_key(page, other)
    expect_nothing(page)
    page.go_back()
    expect_nothing(page)
    expect(another_tab(page).locator("#key-title")).to_have_text("This server needs a key")


def test_going_without_clears_the_tab_and_forgets_the_key(visit, tenant):
    fill(page := visit(key=None), tenant)
    press(page, "Key:")
    with page.expect_event("load"):
        press(page, "Go without")
    expect(page.get_by_role("heading", name="This server needs a key")).to_be_visible()
    expect_nothing(page)
    assert tenant.key not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_a_wrong_key_changes_nothing(visit, tenant):
    page = visit(key=tenant.key)
    page.locator("#text").fill("12")
    press(page, "Key:")
    page.get_by_label("Key", exact=True).fill("wrong")
    press(page, "Use this key")
    expect(page.locator("#key-problem")).to_have_text("This key is not known.")
    page.keyboard.press("Escape")
    expect(page.locator("#text")).to_have_value("12")
    expect(page.locator("#key-button")).to_have_text(f"Key: {tenant.name}")


def test_what_a_revoked_key_began_is_not_sent_with_the_next(visit, server, tenant, other):
    page = visit(key=None)
    give_key(page, tenant)
    page.get_by_label("Profile").select_option("fragile")
    server.run("keys", "revoke", tenant.key)
    choose(page, "secret.txt", b"A secret.")
    expect(page.locator("#key-problem")).to_have_text("This key has been revoked.")
    give_key(page, other)
    expect_nothing(page)
    assert other.jobs() == []


def test_a_browser_that_refuses_storage_still_takes_a_key(visit, tenant, other):
    page = visit(key=None)
    for area in ("localStorage", "sessionStorage"):
        page.add_init_script(f"Object.defineProperty(window, '{area}', {{ get() {{ throw new Error() }} }})")
    page.reload()
    give_key(page, tenant)
    press(page, "Key:")
    give_key(page, other)
    assert page.evaluate("history.state") is None
