from types import SimpleNamespace

import pytest

from dragoman.models import hardware
from dragoman.models.backends import ctranslate2
from dragoman.models.hardware import Hardware


def test_threads_are_spread_over_workers_only_on_a_cpu():
    assert Hardware("cpu", 1, 2).spread(4) == Hardware("cpu", 2, 1)
    assert Hardware("cpu", 1, 16).spread(4) == Hardware("cpu", 4, 4)
    assert Hardware("cuda", 1, 16).spread(4) == Hardware("cuda", 1, 16)


def test_every_gpu_gets_a_worker(monkeypatch):
    monkeypatch.setattr("ctranslate2.get_cuda_device_count", lambda: 3)
    monkeypatch.setattr(ctranslate2, "ctypes", SimpleNamespace(CDLL=lambda *_, **__: None))
    found = ctranslate2.all_hardware("auto", 8)
    assert found == found.spread(16) == Hardware("cuda", 3, 8)
    options = ctranslate2.options(found)
    assert (options["device_index"], options["inter_threads"]) == ([0, 1, 2], 1)
    assert ctranslate2.all_hardware("cpu", 8) == Hardware("cpu", 1, 8)


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    """A host of 64 cores, on which this process is in the groups that the test writes."""
    monkeypatch.setattr(hardware, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(hardware, "_CGROUPS", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64))

    def write(own, files):
        for name, text in {"own": own, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return write


def version_1(group, quota):
    return {f"cpu,cpuacct/{group}cpu.cfs_quota_us": quota, f"cpu,cpuacct/{group}cpu.cfs_period_us": 100000}


@pytest.mark.parametrize(
    ("own", "files", "cores"),
    [
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/system.slice/a.service", {"system.slice/a.service/cpu.max": "250000 100000"}, 3),
        ("0::/a/b", {"a/b/cpu.max": "800000 100000", "a/cpu.max": "200000 100000"}, 2),
        ("5:cpuset:/\n4:cpu,cpuacct:/a/b", version_1("a/b/", -1) | version_1("a/", 400000), 4),
        ("4:cpu,cpuacct:/docker/unseen", version_1("", 100000), 1),
        ("4:cpu,cpuacct:/", version_1("", -1), 64),
    ],
    ids=[
        "container",
        "no quota",
        "systemd",
        "parent",
        "version 1",
        "version 1 container",
        "version 1 no quota",
    ],
)
def test_a_quota_on_any_group_above_the_process_limits_the_cores(cgroups, own, files, cores):
    cgroups(own, files)
    assert hardware.cores() == cores


@pytest.mark.parametrize(
    ("own", "folder", "name"),
    [("0::/a/b", "", "memory.max"), ("7:memory:/a/b", "memory/", "memory.limit_in_bytes")],
)
def test_a_limit_on_any_group_above_the_process_bounds_the_models(cgroups, own, folder, name):
    cgroups(own, {f"{folder}a/b/{name}": "max", f"{folder}a/{name}": 1_000_000_000})
    assert hardware.memory_budget() == 500_000_000
