"""Reading Mozilla's registry, and downloading what it lists."""

import gzip
import subprocess
import sys

import pytest

from dragoman.models.failures import HubUnreachable, Unusable
from dragoman.models.storage import mozilla
from dragoman.models.storage.folder import StagingFolder
from dragoman.settings import sections
from tests.models import samples
from tests.models.fake_mirror import INDEX

SHARED = {
    "model.ende.intgemm.alphas.bin": b"weights" * 100_000,
    "vocab.ende.spm": b"pieces",
    "lex.50.50.ende.s2t.bin": b"shortlist",
}


@pytest.fixture
def download(mirror, tmp_path):
    def download(pair="en-de", *, url=mirror.url, offline=False, progress=lambda *_: None):
        stage = StagingFolder("sample", tmp_path, tmp_path, progress, offline, url)
        return samples.read(mozilla.download(pair, stage))

    return download


def test_files_come_from_the_mirror_whatever_its_base_url_says(mirror, download, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "secret")
    entries, reports = mirror.publish("en-de", SHARED), []
    found = download(url=f"{mirror.url}/", progress=lambda *report: reports.append(report))
    assert found == dict(
        zip(["model.en-de.bin", "vocab.en-de.spm", "lex.en-de.bin"], SHARED.values(), strict=True)
    )
    size = len(mirror.files[entries["model"]["path"]])
    assert reports[-1] == ("Downloading sample", size, size)
    assert not any("authorization" in headers for headers in mirror.headers)


def test_split_vocabularies_and_no_shortlist(mirror, download):
    mirror.publish("en-zh_hant", {"model.x.bin": b"w", "srcvocab.x.spm": b"s", "trgvocab.x.spm": b"t"})
    assert download("en-zh_hant") == {
        "model.en-zh_hant.bin": b"w",
        "srcvocab.en-zh_hant.spm": b"s",
        "trgvocab.en-zh_hant.spm": b"t",
    }


def test_a_server_may_unpack_the_files_itself(mirror, download):
    mirror.publish("en-de", SHARED)
    mirror.files = {path: gzip.decompress(data) for path, data in mirror.files.items()}
    assert sorted(download().values()) == sorted(SHARED.values())


@pytest.mark.parametrize(
    ("statuses", "taken"),
    [
        ({"base": "Release Desktop", "base-memory": "Release Android", "tiny": None}, "base-memory"),
        ({"tiny": "Release", "base": "Release Desktop"}, "base"),
        ({"base": None, "base-memory": "Nightly", "tiny": "Release"}, "tiny"),
    ],
)
def test_the_best_released_architecture_is_taken(mirror, download, statuses, taken):
    for architecture, status in statuses.items():
        mirror.publish("en-de", {"model.x.bin": architecture.encode()}, architecture, status)
    mirror.publish("en-fr", SHARED)["model"].clear()
    assert download()["model.en-de.bin"] == taken.encode()


@pytest.mark.parametrize("status", [None, "Nightly"])
def test_a_model_that_is_not_released_is_not_downloaded(mirror, download, status):
    mirror.publish("en-de", SHARED, status=status)
    with pytest.raises(Unusable, match="no released model for en-de"):
        download()
    assert mirror.requests == [INDEX]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"uncompressedHash": "0" * 64}, "SHA-256"),
        ({"uncompressedHash": None}, "no valid files.model.uncompressedHash"),
        ({"uncompressedSize": 700_001}, "size and SHA-256"),
        ({"uncompressedSize": 1000}, "unpacks to over 1,000 bytes"),
        ({"uncompressedSize": 1 << 40}, "no valid files.model.uncompressedSize"),
        ({"path": "models/absent.gz"}, "HTTP 404 for absent.gz"),
        *(({"path": path}, "no valid files.model.path") for path in ("a/../../b.gz", "/b.gz", "a?b", "a:b")),
    ],
)
def test_weights_that_are_not_as_promised_are_refused(mirror, download, change, cause):
    mirror.publish("en-de", SHARED)["model"].update(change)
    with pytest.raises(Unusable, match=cause):
        download()


@pytest.mark.parametrize("pack", [gzip.compress, bytes])
def test_a_file_with_no_promised_size_is_bounded_too(mirror, download, monkeypatch, tmp_path, pack):
    monkeypatch.setattr(mozilla, "_LARGEST_OTHER", 10_000)
    mirror.files[mirror.publish("en-de", SHARED)["vocab"]["path"]] = pack(bytes(5_000_000))
    with pytest.raises(Unusable, match=r"vocab\.ende\.spm\.gz .*over 10,000 bytes"):
        download()
    assert max(file.stat().st_size for file in tmp_path.rglob("*")) < 1_000_000


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-8] + bytes(8)])
def test_a_damaged_transfer_is_no_verdict_on_the_model(mirror, download, damage):
    path = mirror.publish("en-de", SHARED)["vocab"]["path"]
    mirror.files[path] = damage(mirror.files[path])
    with pytest.raises(HubUnreachable, match="arrived damaged"):
        download()


@pytest.mark.parametrize(
    "answer",
    [403, 404, 503, b"<h1>Sign in</h1>", b'{"models": []}', b"[" * 100_000],
    ids=lambda each: str(each)[:20],
)
def test_a_registry_that_cannot_be_read_is_an_outage(mirror, download, answer):
    if isinstance(answer, int):
        mirror.status = answer
    else:
        mirror.files[INDEX] = answer
    with pytest.raises(HubUnreachable, match=r"127\.0\.0\.1 answered"):
        download()


def test_nothing_is_asked_offline_or_without_a_mirror(mirror, download):
    with pytest.raises(HubUnreachable, match="offline mode"):
        download(offline=True)
    with pytest.raises(Unusable, match=r'models\.mirror is "none"'):
        download(url="none")
    assert mirror.requests == []


def test_the_suite_fails_a_test_that_would_reach_the_default_host(mirror, download, monkeypatch):
    monkeypatch.setattr(sections, "MOZILLA", mirror.url)
    with pytest.raises(pytest.fail.Exception, match="would download"):
        download()
    assert mirror.requests == []
    with pytest.raises(pytest.fail.Exception, match="could download"):
        subprocess.run([sys.executable, "-m", "dragoman", "--version"], env={})
