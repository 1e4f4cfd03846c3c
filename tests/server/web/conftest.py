import shutil
import wave
from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.server.running import Server
from tests.server.web.relay import Relay
from tests.server.web.using import Tenant
from tests.support.speech import HELLO, pcm, silence

SETTINGS = """
[profiles.slow]
source = "en"
target = "de"
translator = "slow"
[profiles.any]
translator = "echo"
[profiles.fragile]
source = "en"
target = "de"
translator = "fragile"
[profiles.backwards]
source = "en"
target = "de"
translator = "backwards"
[profiles.counted]
source = "en"
target = "de,fr"
recognizer = "counting_ear"
translator = "wordy"
[services.counting_ear]
python = "tests.server.web.talk_services:counting_ear"
[services.wordy]
python = "tests.server.web.talk_services:wordy"
cache = false
[services.backwards]
python = "tests.server.services:backwards"
[services.fragile]
python = "tests.server.services:fragile"
cache = false
[services.slow]
use = "echo"
seconds = 0.05
[queues]
attempts = 1
"""
# No name leads anywhere but to this machine, and the browser does not count that one as localhost.
NAMES = "--host-resolver-rules=MAP lan.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
# This replaces Playwright's own list. The first are parts of the window, which are slow to open.
FEATURES_OFF = """
InitialWebUI PreloadTopChromeWebUI SpareRendererForSitePerProcess WebUIOmniboxAimPopup WebUIOmniboxFullPopup
WebUIOmniboxPopup WebUIReloadButton
AvoidUnnecessaryBeforeUnloadCheckSync DestroyProfileOnBrowserClose DialMediaRouteProvider GlobalMediaControls
HttpsUpgrades LensOverlay MediaRouter OptimizationHints PaintHolding ThirdPartyStoragePartitioning Translate
"""

expect.set_options(timeout=120_000)


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("page"), SETTINGS)
    server.ann = server.key("ann")
    with server.running():
        server.http.headers["Authorization"] = f"Bearer {server.ann}"
        yield server
        assert "Unexpected" not in server.log


@pytest.fixture(scope="package")  # Playwright holds the thread's event loop, which other folders' tests need.
def launch(tmp_path_factory):
    with wave.open(str(microphone := tmp_path_factory.mktemp("sound") / "microphone.wav"), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(silence(1) + pcm(HELLO) + silence(1))
    fakes = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={microphone}%noloop"]
    options = [*fakes, NAMES, "--no-proxy-server", f"--disable-features={','.join(FEATURES_OFF.split())}"]
    with sync_playwright() as playwright:
        yield lambda program, *more: playwright.chromium.launch(
            executable_path=shutil.which(program) or program, args=[*options, *more]
        )


@pytest.fixture(scope="package")
def browser(launch):
    """Chromium without its window opens a page for a third of the work. It gives any page the microphone."""
    return launch("chromium-headless-shell", "--use-fake-ui-for-media-stream")


@pytest.fixture
def whole_browser(launch):
    """For a test of what a page is permitted."""
    with closing(launch("chromium")) as browser:
        yield browser


@pytest.fixture
def visit(browser, server):
    """A new browser's page. A script's error, a breach of policy or a request elsewhere is a failure."""
    faults = []
    with ExitStack() as stack:

        def visit(place="", url=None, key=server.ann, browser=browser, **options):
            url = url or server.url
            if key:
                remembered = [{"name": "dragoman.key", "value": key}]
                options["storage_state"] = {"origins": [{"origin": url, "localStorage": remembered}]}
            context = stack.enter_context(browser.new_context(locale="en-GB", **options))
            context.set_default_timeout(120_000)
            context.on("weberror", lambda raised: faults.append(raised.error))
            context.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
            context.on("request", lambda asked: url in asked.url or faults.append(asked.url))
            page = context.new_page()
            page.goto(f"{url}/{place}")
            return page

        yield visit
    assert faults == []


@pytest.fixture
def tenant(server):
    """One that has nothing yet."""
    with Tenant(server) as tenant:
        yield tenant


@pytest.fixture
def relay(server):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(Relay(server.url))
