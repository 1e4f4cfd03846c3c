"""The Queues view's jobs."""

from playwright.sync_api import expect

from tests.server.web.using import press


def names(page):
    return page.locator("#jobs tr:not([inert]) td:first-child bdi")


def test_jobs_are_filtered_by_the_server(visit, tenant):
    tenant.post("/v1/queues/held/pause")
    tenant.upload("file.txt")
    tenant.submit("fail now", profile="model", reference="failing")
    tenant.submit("Words.", wait=False, queue="held", reference="waiting")
    tenant.post(f"/v1/jobs/{tenant.submit('Words.', wait=False, queue='held', reference='dropped')}/cancel")
    for _ in range(25):  # The others are beyond the first page.
        tenant.submit("Words.", queue="many")
    page = visit("#queues", key=tenant.key)
    expect(names(page)).to_have_count(25)
    for state, name in (("Unfinished", "waiting"), ("With failures", "failing"), ("Cancelled", "dropped")):
        page.get_by_label("State").select_option(state)
        expect(names(page)).to_have_text([name])
    page.get_by_label("State").select_option("All")
    page.get_by_label("In queue").select_option("held")
    expect(names(page)).to_have_text(["dropped", "waiting"])
    page.get_by_label("Only files").check()
    expect(page.locator("#no-jobs")).to_have_text("No job matches.")
    page.get_by_label("In queue").select_option("All")
    expect(names(page)).to_have_text(["file.txt"])
    page.get_by_label("Only files").uncheck()
    page.get_by_label("Reference").fill("failing")
    page.keyboard.press("Enter")
    expect(names(page)).to_have_text(["failing"])


def test_cancel_asks_first(visit, tenant):
    tenant.post("/v1/queues/default/pause")
    tenant.submit("Words.", wait=False, reference="mine")
    page = visit("#queues", key=tenant.key)
    page.get_by_role("button", name="Cancel mine").dblclick()
    press(page, "Keep it")
    assert tenant.jobs()[0]["state"] == "queued"
    press(page, "Cancel mine")
    press(page, "Cancel it")
    expect(page.locator("#jobs")).to_contain_text("Cancelled")


def test_an_error_about_a_job_far_down_appears_in_view(visit, tenant):
    tenant.post("/v1/queues/default/pause")
    for number in range(25):
        tenant.submit("Words.", wait=False, reference=f"job {number:02}")
    page = visit("#queues", key=tenant.key)
    press(page, "Move job 10")
    page.get_by_label("Priority").fill("99")
    page.keyboard.press("Enter")
    expect(page.get_by_text("job 10: This key's highest priority is 10.")).to_be_in_viewport(ratio=1)
