"""Networks, disks and processes that fail."""

import errno
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from huggingface_hub import constants

from dragoman.errors import ModelError
from dragoman.models import Need
from tests.models import samples

EN_DE = Need.translator("en", "de")
OPUS = "Helsinki-NLP/opus-mt-en-de"

CHILD = """
import sys
from pathlib import Path
from dragoman.models import Library, Need
from dragoman.settings import ModelSettings

library = Library(Path(sys.argv[1]), ModelSettings(mirror="none"), lambda label, *_: print(label, flush=True))
library.get(Need.translator("en", "de"))
"""


@pytest.fixture(autouse=True)
def _published(hub):
    hub.repositories = {OPUS: samples.marian(), "google-t5/t5-small": samples.t5()}


@pytest.fixture
def start(folder):
    children = []

    def start():
        children.append(
            subprocess.Popen([sys.executable, "-c", CHILD, folder], stdout=subprocess.PIPE, text=True)
        )
        return children[-1]

    yield start
    for child in children:
        with child:
            child.kill()


def assert_works(library, folder):
    model = library().get(EN_DE)
    assert (model.name, samples.translate(model, samples.ENGLISH)) == (OPUS, samples.GERMAN)
    assert not list(folder.glob("staging/*"))


def test_no_network_on_first_use(hub, library):
    hub.stop()
    with pytest.raises(ModelError, match=rf"^cannot download {OPUS}.*connect.*`dragoman models import`$"):
        library().get(EN_DE)
    assert library().get(Need.voice("de")).family == "espeak"


def test_no_network_after_one_download(hub, library, folder):
    library().get(EN_DE)
    hub.stop()
    assert_works(library, folder)


@pytest.mark.parametrize("by_variable", [False, True])
def test_offline_mode_asks_nothing(hub, library, monkeypatch, by_variable):
    if by_variable:
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(ModelError, match="offline mode is on"):
        library(offline=not by_variable).get(EN_DE)
    assert hub.requests == []


def test_files_in_the_hubs_cache_are_used_and_left(hub, library):
    cache = Path(constants.HF_HUB_CACHE) / f"models--{OPUS.replace('/', '--')}"
    snapshot = samples.write(cache / "snapshots" / ("a" * 40), samples.marian("zip"))
    samples.write(cache, {"refs/main": b"a" * 40})
    assert library().get(EN_DE).name == OPUS
    assert hub.requests == []
    assert samples.read(snapshot) == samples.marian("zip")


def test_the_hub_is_told_the_token_and_nothing_about_this_machine(hub, library, monkeypatch, capfd):
    monkeypatch.setenv("HF_TOKEN", "made-up")
    library().get(EN_DE)
    assert {(sent["User-Agent"], sent["Authorization"]) for sent in hub.headers} == {
        ("dragoman", "Bearer made-up")
    }
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("fault", "cause"), [("cut", "was lost"), ("corrupt", "damaged"), ("portal", "sign-in")]
)
def test_a_bad_transfer_keeps_nothing_and_causes_no_fallback(hub, library, folder, fault, cause):
    hub.fault = fault
    with pytest.raises(ModelError, match=cause):
        library().get(EN_DE)
    assert library().installed() == []
    hub.fault = None
    assert_works(library, folder)


def test_a_process_killed_midway_leaves_nothing_broken(hub, library, folder, start):
    hub.fault = "stall"
    child = start()
    assert hub.stalled.wait(60)
    child.kill()
    child.wait()
    assert list(folder.glob("staging/*"))
    assert library().installed() == []

    hub.fault = None
    library().get(Need.translator("en", "fr"))
    assert not list(folder.glob("staging/*")), "any later download clears up"
    assert_works(library, folder)


def test_two_processes_download_once(hub, library, folder, start):
    hub.fault = "stall"
    first = start()
    assert hub.stalled.wait(60)
    second = start()
    assert second.stdout.readline() == f"Waiting for {OPUS}\n"
    hub.resume.set()
    for child in (first, second):
        child.communicate()
        assert child.returncode == 0
    assert hub.downloads() == [OPUS]
    assert_works(library, folder)


def test_two_threads_download_once_and_do_not_hold_up_other_models(hub, library):
    hub.fault = "stall"
    waiting = threading.Event()
    shared = library(progress=lambda label, *_: label.startswith("Waiting") and waiting.set())
    with ThreadPoolExecutor() as pool:
        futures = [pool.submit(shared.get, EN_DE) for _ in range(2)]
        try:
            assert hub.stalled.wait(60)
            assert waiting.wait(60)
            hub.fault = None
            assert shared.get(Need.translator("en", "fr")).family == "t5"
        finally:
            hub.resume.set()
    assert futures[0].result() == futures[1].result()
    assert hub.downloads().count(OPUS) == 1


def test_progress_rises_to_its_total(library):
    reports = {}
    library(progress=lambda label, *numbers: reports.setdefault(label, []).append(numbers)).get(EN_DE)
    assert list(reports) == [f"Downloading {OPUS}", f"Converting {OPUS}"]
    for numbers in reports.values():
        assert numbers == sorted(numbers)
        assert numbers[-1][0] == numbers[-1][1] > 0


@pytest.mark.parametrize("during", ["Downloading", "Converting"])
@pytest.mark.parametrize("kind", [ValueError, BrokenPipeError, ModelError, KeyboardInterrupt])
def test_an_exception_from_the_progress_callback_cancels(library, folder, during, kind):
    reason = kind("enough")

    def progress(label, done, total):
        if label.startswith(during):
            raise reason

    with pytest.raises(kind) as raised:
        library(progress=progress).get(EN_DE)
    assert raised.value is reason
    assert not list(folder.glob("staging/*"))
    assert library().installed() == []


def test_a_full_disk_is_no_reason_to_fall_back(hub, library, folder, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(ModelError, match=r"No space left on device.*DRAGOMAN_MODELS"):
            library().get(EN_DE)
    assert hub.downloads() == [OPUS]
    assert_works(library, folder)


def test_a_folder_that_cannot_be_written(library, folder):
    folder.write_text("a file is in the way")
    with pytest.raises(ModelError, match=r"cannot store models in .*DRAGOMAN_MODELS"):
        library().get(EN_DE)
