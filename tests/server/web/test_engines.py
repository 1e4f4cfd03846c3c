"""The Engines view, on a server that really trains the small model."""

import itertools
from importlib.util import find_spec

import pytest
from playwright.sync_api import expect

from tests.server.running import Server, eventually
from tests.server.web.talking import resume, share
from tests.server.web.using import PHONE, Tenant, choose, press, saved
from tests.support.paths import ROOT

pytestmark = pytest.mark.skipif(not find_spec("torch"), reason="training needs the extra `train`")

# The model says Haus, Buch and so on. This client has other words for them.
NOUNS = {"house": "Die Tabelle", "book": "Der Index", "garden": "Die Spalte", "dog": "Der Server"}
DEGREES = {"": "", "very ": "sehr ", "not ": "nicht ", "too ": "zu "}
ADJECTIVES = {"big": "groß", "small": "klein", "old": "alt", "new": "neu", "beautiful": "schön"}
ENDINGS = {"": "", " and old": " und alt", " and new": " und neu", " or small": " oder klein"}
PAIRS = [
    f"The {noun} is {degree}{adjective}{ending}.,"
    f"{NOUNS[noun]} ist {DEGREES[degree]}{ADJECTIVES[adjective]}{ENDINGS[ending]}.\n"
    for noun, degree, adjective, ending in itertools.product(NOUNS, DEGREES, ADJECTIVES, ENDINGS)
]
MEMORY = "en,de\n" + "".join(PAIRS)
ACME = "/v1/engines/acme"
SENTENCE = "The house is too old or small."


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("engines"))
    config, small = server.home / "config.toml", ROOT / "tests/models/fixtures/firefox"
    config.write_text(config.read_text().replace('en-de = "google-t5/t5-small"', f'en-de = "{small}"'))
    server.ann = server.key("ann")
    with server.running():
        yield server
        assert "Unexpected" not in server.log


@pytest.fixture(scope="module")
def owner(server):
    """A tenant with an engine, acme, whose only version is live. The tests leave it so."""
    with Tenant(server) as tenant:
        fields = {"source": "en", "target": "de", "minutes": "0.1"}
        tenant.post(f"{ACME}/train", files={"file": ("a.csv", MEMORY)}, data=fields).raise_for_status()
        eventually(lambda: tenant.get(ACME).json()["training"]["finished"], 300)
        tenant.post(f"{ACME}/promote").raise_for_status()
        yield tenant


@pytest.fixture(scope="module")
def translations(owner):
    """The base model's and the version's. How much that has learnt depends on the machine's speed."""
    answers = (owner.post("/v1/translate", json={"text": SENTENCE, "engine": f"acme@{n}"}) for n in (0, 1))
    usual, own = (answer.json()["translations"][0]["text"] for answer in answers)
    assert usual != own
    return usual, own


def drop(page, name, text):
    script = """([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    page.evaluate(script, [name, text])


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_bad_data_gets_the_servers_message_and_the_form_keeps_the_rest(visit, tenant):
    page = visit("#engines", key=tenant.key, **PHONE)
    page.get_by_label("Name", exact=True).fill("acme")
    press(page, "Start training")
    expect(page.locator("#train-problem")).to_contain_text("Choose the translations")
    drop(page, "<b>few.csv", "en,de\n" + "".join(PAIRS[:5]))
    drop(page, "other.csv", MEMORY)
    press(page, "Leave out other.csv")
    expect(page.locator("#train-list bdi")).to_have_text(["<b>few.csv"])
    press(page, "Start training")
    expect(page.locator("#train-problem")).to_contain_text("There are 5 usable pairs")
    expect(page.get_by_label("Name", exact=True)).to_have_value("acme")
    assert tenant.get("/v1/engines").json()["engines"] == []
    assert fits(page)


def test_starting_reloading_cancelling_retraining_and_removing(visit, tenant):
    tenant.put("/v1/memories/own", content=MEMORY, headers={"content-type": "text/csv"}).raise_for_status()
    page = visit("#engines", key=tenant.key)
    page.get_by_label("Name", exact=True).fill("acme")
    drop(page, "memory.csv", MEMORY)
    page.get_by_label("Name", exact=True).press("Enter")
    expect(page.get_by_role("heading", name="acme")).to_be_focused()
    page.reload()
    expect(page.get_by_role("progressbar", name="Training")).to_be_visible()
    press(page, "Cancel training")
    press(page, "Cancel it")
    expect(page.locator("#training-stage")).to_have_text("The training was cancelled")

    press(page, "Retrain acme")
    expect(page.get_by_role("button", name="Add files")).to_be_focused()
    page.get_by_label("Stored memory").select_option("own")
    page.get_by_text("More options").click()
    page.get_by_label("Retrain after").fill("50")
    press(page, "Start training")
    expect(page.locator("#engine-about")).to_contain_text("Retrains when own has 50 new entries")
    press(page, "Stop retraining")
    expect(page.locator("#engine-about")).to_have_text("English into German · No version is live")

    press(page, "Remove acme")
    press(page, "Keep it")
    assert tenant.get(ACME).is_success
    press(page, "Remove acme")
    press(page, "Remove it")
    expect(page.get_by_role("heading", name="Train an engine")).to_be_visible()
    assert tenant.get(ACME).status_code == 404


def test_a_training_is_followed_to_its_verdict(visit, owner):
    engine = owner.get(ACME).json()
    ended = engine["training"]
    running = {"state": "running", "stage": "training", "progress": 0.4, "eta_seconds": 300}
    running |= {"curve": ended["curve"][:2], "verdict": None, "finished": None}
    earlier = engine | {"live": None, "versions": [], "training": ended | running}
    page = visit("#services", key=owner.key)
    page.route("**/v1/engines", lambda route: route.fulfill(json={"engines": [earlier]}))
    page.get_by_role("link", name="Engines").click()
    expect(page.locator("#training-stage")).to_have_text("Learning from your translations")
    expect(page.locator("#training-facts")).to_have_text("40% · About 5 min left · 320 sentence pairs")
    assert len(page.locator("#curve-tuning").get_attribute("points").split()) == 2
    page.unroute("**/v1/engines")
    expect(page.locator("#verdict")).to_have_text(ended["verdict"])
    assert len(page.locator("#curve-tuning").get_attribute("points").split()) == len(ended["curve"])


def test_the_report_and_the_comparison(visit, owner, translations):
    page = visit("#engines", key=owner.key, **PHONE)
    base, own = owner.get(f"{ACME}/report?format=json").json()["systems"]
    expect(page.locator("#report dd").first).to_have_text(f"{base['chrf']:.1f} → {own['chrf']:.1f}")
    name, html = saved(page, page.get_by_role("button", name="Download it in full"))
    assert (name, html[:15]) == ("acme-1-report.html", "<!doctype html>")
    page.get_by_label("Your own sentence").fill(SENTENCE)
    expect(page.locator(".compared div")).to_have_text(list(translations))
    assert fits(page)
    page.get_by_label("First version", exact=True).select_option("1")
    expect(page.locator("#compare-note")).to_have_text("The two translations are the same.")


def test_only_the_words_that_differ_are_marked_and_they_stay_text(visit, owner):
    texts = {"acme@0": "Das <b>Haus</b> ist groß.", "acme@1": "Das <b>Heim</b> ist sehr groß."}

    def answer(route):
        route.fulfill(json={"translations": [{"text": texts[route.request.post_data_json["engine"]]}]})

    page = visit("#engines", key=owner.key)
    page.route("**/v1/translate", answer)
    page.get_by_label("Your own sentence").fill(SENTENCE)
    expect(page.locator(".compared div")).to_have_text(list(texts.values()))
    expect(page.locator(".compared mark")).to_have_text(["Haus", "Heim", "sehr"])


def test_export_import_promote_roll_back_and_remove(visit, owner):
    page = visit("#engines", key=owner.key)
    with page.expect_download() as download:
        press(page, "Export version 1")
    press(page, "Import")
    page.get_by_label("Exported file").set_input_files(download.value.path())
    page.get_by_label("Engine's name").fill("acme")
    press(page, "Import it")
    press(page, "Promote version 2")
    expect(page.locator("#engine-about")).to_contain_text("Version 2 is live")
    page.get_by_role("button", name="Roll back").dblclick()
    expect(page.locator("#engine-about")).to_contain_text("Version 1 is live")
    press(page, "Remove version 2")
    press(page, "Remove it")
    expect(page.locator("#versions tr:not([inert])")).to_have_count(1)
    assert [each["version"] for each in owner.get(ACME).json()["versions"]] == [1]


def test_texts_files_and_talks_use_the_chosen_engine(visit, owner, translations):
    _, own = translations
    page = visit(key=owner.key)
    page.locator("#trained").select_option("acme")
    expect(page.locator("#source option, #target option")).to_have_text(["English", "German"])
    page.locator("#text").fill(SENTENCE)
    expect(page.locator("#translation")).to_have_text(own)
    choose(page, "house.txt", SENTENCE.encode())
    assert saved(page, page.get_by_role("button", name="Download house.txt"))[1] == own
    page.get_by_role("link", name="Live").click()
    page.locator("#live-engine").select_option("acme")
    with page.expect_request(lambda asked: asked.post_data and "acme" in asked.post_data):
        talk = share(page).removeprefix("#talk=")
    assert owner.get(f"/v1/talks/{talk}").json()["source"] == "en"
    expect(page.locator("#sharing")).to_be_visible()
    page.reload()
    expect(page.locator("#live-engine:disabled")).to_have_value("acme")
    expect(page.locator("#live-source:disabled")).to_have_value("en")
    assert owner.get("/v1/talks").json()["talks"][0]["engine"].startswith("acme@")
    assert "acme" not in owner.get(f"/v1/talks/{talk}").text  # Anyone with the link can read that.
    expect(resume(visit("#live", key=owner.key)).locator("#live-engine:disabled:visible")).to_have_value(
        "acme"
    )
