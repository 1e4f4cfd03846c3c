"""Installing PyTorch when it is first needed, from a clone whose installer is a stand-in."""

import asyncio
from contextlib import suppress

import psutil
import pytest

from dragoman.errors import DragomanError
from dragoman.pipelines.training import extra
from dragoman.settings import ModelSettings


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """PyTorch counts as installed once the clone has a file `train`."""
    (tmp_path / "scripts").mkdir()
    monkeypatch.setenv("DRAGOMAN_CLONE", str(tmp_path))
    monkeypatch.setattr(extra, "is_installed", (tmp_path / "train").exists)
    return tmp_path


def installer(clone, code):
    (clone / "scripts/make_venv.py").write_text(f"import pathlib, subprocess, sys\n{code}\n")


def test_only_a_clone_that_is_online_can_get_it(clone, monkeypatch):
    assert extra.can_be_had(ModelSettings())
    assert not extra.can_be_had(ModelSettings(offline=True))
    monkeypatch.delenv("DRAGOMAN_CLONE")
    assert not extra.can_be_had(ModelSettings())


async def test_it_is_installed_aloud_and_off_the_standard_output(clone, caplog, capfd):
    installer(clone, "print('Setting up'); pathlib.Path(*sys.argv[1:]).touch()")
    with caplog.at_level("INFO"):
        await extra.install()
    assert "Installing it now" in caplog.text
    assert (extra.is_installed(), *capfd.readouterr()) == (True, "", "Setting up\n")


@pytest.mark.parametrize("code", ["sys.exit(1)", "pass"])
async def test_a_failure_has_a_remedy(clone, code):
    installer(clone, code)
    with pytest.raises(DragomanError, match="check the network"):
        await extra.install()


async def test_cancelling_ends_the_installer_and_its_pip(clone):
    installer(
        clone,
        "pip = subprocess.Popen(['sleep', '600'])\n"
        "pathlib.Path(sys.argv[1], f'{pip.pid}.pid').touch()\n"
        "pip.wait()",
    )
    installing = asyncio.create_task(extra.install())
    async with asyncio.timeout(120):
        while not (found := list(clone.glob("*.pid"))):
            await asyncio.sleep(0.02)
        pip = psutil.Process(int(found[0].stem))
        installing.cancel()
        with pytest.raises(asyncio.CancelledError):
            await installing
        with suppress(psutil.NoSuchProcess):
            while pip.status() != psutil.STATUS_ZOMBIE:
                await asyncio.sleep(0.02)
