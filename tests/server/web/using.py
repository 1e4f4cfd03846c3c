"""What the page's tests do again and again."""

import secrets

import httpx2
from playwright.sync_api import expect

from tests.server.running import bearer, eventually

PHONE = {"viewport": {"width": 360, "height": 740}}


class Tenant(httpx2.Client):
    """A new tenant, and a client with its key, for what happens elsewhere than on the page."""

    def __init__(self, server):
        self.name = f"tenant-{secrets.token_hex(3)}"
        self.key = server.key(self.name)
        super().__init__(base_url=server.url, headers=bearer(self.key), timeout=600, trust_env=False)

    def upload(self, name, content=b"A book.", wait=True, **fields):
        return self._job(wait, files={"file": (name, content)}, data={"profile": "fragile", **fields})

    def submit(self, text, wait=True, **fields):
        return self._job(wait, json={"text": text, "profile": "fragile", **fields})

    def jobs(self):
        return self.get("/v1/jobs").json()["jobs"]

    def _job(self, wait, **request):
        job = self.post("/v1/jobs", **request).raise_for_status().json()["id"]
        eventually(lambda: not wait or self.get(f"/v1/jobs/{job}").json()["finished"])
        return job


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.suggested_filename, download.value.path().read_text()


def choose(page, name, content):
    page.locator("#files").set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})


def press(page, name):
    page.get_by_role("button", name=name).click()


def another_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url)
    return tab


def give_key(page, tenant, *, remember=False):
    page.get_by_label("Key", exact=True).fill(tenant.key)
    page.get_by_label("Remember").set_checked(remember)
    press(page, "Use this key")
    expect(page.get_by_role("button", name=f"Key: {tenant.name}")).to_be_visible()


def until(page, condition):
    """As `eventually`, but the browser's events are handled meanwhile."""
    return eventually(lambda: page.wait_for_timeout(1) or condition())
