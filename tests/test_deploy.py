"""The files in `deploy` against the product that they run."""

import configparser
import json
import os
import re
import shlex
import subprocess
import sys
import tomllib

import pytest
import yaml

from dragoman import settings
from tests.server.running import Server, eventually
from tests.support import forking
from tests.support.paths import ROOT

DEPLOY = ROOT / "deploy"
HOW_TO = (ROOT / "docs/how-to/service.md").read_text()
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
CONTAINER = (DEPLOY / "Containerfile").read_text().replace("\\\n", "")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
DEFAULTS = settings.Settings().server


def instructions(name):
    return re.findall(rf"(?m)^{name} (.*)", CONTAINER)


def variables():
    return dict(word.split("=") for line in instructions("ENV") for word in line.split())


@pytest.fixture(scope="module")
def unit():
    parser = configparser.ConfigParser(interpolation=None)
    parser.read(DEPLOY / "dragoman.service")
    return parser["Service"]


def test_every_stop_timeout_outlasts_the_drain(unit):
    waits = [unit["TimeoutStopSec"], COMPOSE["server"]["stop_grace_period"].removesuffix("s")]
    waits += re.search(r"--stop-timeout (\d+)", HOW_TO).groups()
    assert min(map(int, waits)) > DEFAULTS.drain + 5
    assert f"These files wait {waits[0]} s, for the default of {DEFAULTS.drain:g}." in HOW_TO


def test_bulk_children_stay_with_the_server_and_may_lower_their_priority(unit):
    assert (unit["KillMode"], unit["OOMPolicy"]) == ("mixed", "continue")
    assert not [key for key in ("Nice", "CPUSchedulingPolicy", "Delegate", "ProcSubset") if key in unit]
    assert unit["SystemCallFilter"] == "@system-service"


def test_every_variable_names_a_setting_and_the_ports_agree(monkeypatch):
    """An unknown variable would be ignored."""
    given = variables() | COMPOSE["server"]["environment"]
    for name in given.keys() - {"PATH"}:
        monkeypatch.setenv(name, given[name])
    loaded = settings.load()
    for name in (name for name in given if "__" in name):
        section, key = name.lower().removeprefix("dragoman_").split("__")
        assert str(getattr(getattr(loaded, section), key)) == given[name]
    assert (loaded.server.auth, loaded.server.port) == ("keys", DEFAULTS.port)
    assert instructions("EXPOSE") == [str(DEFAULTS.port)]
    assert COMPOSE["server"]["ports"] == [f"127.0.0.1:{DEFAULTS.port}:{DEFAULTS.port}"]
    [volume] = instructions("VOLUME")
    assert settings.home_folder().is_relative_to(volume)
    assert settings.models_folder().is_relative_to(volume)
    assert COMPOSE["server"]["volumes"] == [f"data:{volume}"]


def test_the_server_is_given_the_database_that_compose_makes():
    ours, theirs = (COMPOSE[name]["environment"] for name in ("server", "database"))
    assert ours["DRAGOMAN_SERVER__DATABASE"] == "postgresql://{POSTGRES_USER}@database/{POSTGRES_DB}".format(
        **theirs
    )
    assert ours["PGPASSWORD"] == theirs["POSTGRES_PASSWORD"]


def test_the_image_is_given_what_a_build_needs():
    copied = {name for line in instructions("COPY") if "--from" not in line for name in line.split()[:-1]}
    assert copied == {
        "pyproject.toml",
        "constraints.txt",
        "src",
        PROJECT["readme"],
        *PROJECT["license-files"],
    }
    assert copied == set(re.findall(r"(?m)^!(.*)", (DEPLOY / "Containerfile.dockerignore").read_text()))
    assert set(re.findall(r'"\.\[(\w+)\]"', CONTAINER + HOW_TO)) <= PROJECT["optional-dependencies"].keys()
    python = PROJECT["requires-python"].removeprefix(">=")
    assert all(line.startswith(f"python:{python}-") for line in instructions("FROM"))


def test_the_units_command_serves_and_its_exit_statuses_are_as_it_expects(unit, tmp_path):
    program, *arguments = shlex.split(unit["ExecStart"].replace("/etc/", f"{tmp_path}/"))
    assert f"{program} --config /etc/dragoman.toml keys create" in HOW_TO
    env, log = {**os.environ, "DRAGOMAN_HOME": str(tmp_path)}, tmp_path / "log"
    (tmp_path / "dragoman.toml").write_text("[server]\nmisspelt = 1")
    assert forking.run(arguments, env).returncode == int(unit["RestartPreventExitStatus"])
    (tmp_path / "dragoman.toml").write_text('[server]\nauth = "keys"\nport = 0\n[cluster]\ndiscovery = false')
    with forking.start(arguments, env, log) as server:
        try:
            eventually(lambda: "with keys" in log.read_text() or server.poll() is not None, 300)
        finally:
            server.terminate()
    assert server.returncode == 0, log.read_text()


def test_the_images_health_check_tells_whether_its_command_serves(tmp_path):
    assert [*map(json.loads, instructions("ENTRYPOINT") + instructions("CMD"))] == [["dragoman"], ["serve"]]
    _, *check = json.loads(instructions("HEALTHCHECK")[0].partition(" CMD ")[2])
    with Server(tmp_path, '[server]\nauth = "keys"').running() as server:
        env = {"DRAGOMAN_SERVER__PORT": server.url.rpartition(":")[2]}
        eventually(lambda: subprocess.run([sys.executable, *check], env=env).returncode == 0)
        elsewhere = [word.replace("/ready", "/v1/key") for word in check]
        assert subprocess.run([sys.executable, *elsewhere], env=env).returncode == 1
