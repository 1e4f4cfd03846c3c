"""Ray calls out by default, so it is only ever started in namespaces that have no route out."""

import json
import os
import secrets
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from tests.server.running import COMMAND, eventually

PLACED = """
[services.steady]
python = "tests.cluster.services:lazy"
where = "workers"
replicas = { min = 1, max = 2, idle = 4 }

[services.rare]
use = "echo"
where = "workers"
replicas = { min = 0, max = 1, idle = 4 }
cpus = 0
gpus = 1

[profiles]
steady = { source = "en", target = "de", translator = "steady" }
rare = { source = "en", target = "de", translator = "rare" }

[server]
auth = "none"
"""


@pytest.fixture
def ray(network, fleet):
    """Two nodes, of which the second claims to have a GPU, and the variables for joining them."""
    hosts = network.host(), network.host()
    # Its sockets' paths must be short.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        quiet = {
            "HOME": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "RAY_TMPDIR": home,
        }
        address = f"{hosts[0].address}:6379"
        roles = (
            ["--head", "--port=6379", "--include-dashboard=false"],
            [f"--address={address}", "--num-gpus=1"],
        )
        for host, role in zip(hosts, roles, strict=True):
            assert "default" not in host.run("ip", "route")
            small = "--num-cpus=1", "--object-store-memory=80000000", "--disable-usage-stats"
            command = [
                *host.within,
                COMMAND.with_name("ray"),
                "start",
                *role,
                f"--node-ip-address={host.address}",
                *small,
            ]
            env = fleet.env(HOLD="0.2", WORKER=host.address, **quiet)
            with (fleet.home / "ray log").open("a") as log:
                subprocess.run(command, env=env, stdout=log, stderr=log, check=True, timeout=120)
        yield hosts, {**quiet, "RAY_ADDRESS": address}


def test_ray_places_restarts_and_scales_workers(ray, fleet, secured):
    (head, other), variables = ray
    settings = secured + PLACED

    def run(*arguments):
        done = fleet.run(*arguments, settings=settings, on=head, **variables)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def ready(service):
        state = json.loads(run("cluster", "status", "--json"))
        return [
            r
            for its in state["services"]
            for r in its["replicas"]
            if its["name"] == service and r["state"] == "ready"
        ]

    def until(condition):
        """Each look is a command that joins Ray, and would take a core from what it waits for."""
        for _ in range(60):
            if result := condition():
                return result
            time.sleep(2)
        raise AssertionError("it never happened")

    def submit(profile, count):
        """The texts differ, or the cache would answer them."""
        (fleet.home / "in.ndjson").write_text("".join(f'"Hello {n}"\n' for n in range(count)))
        return run("jobs", "submit", fleet.home / "in.ndjson", "--profile", profile).strip()

    def so_far(job):
        return [json.loads(line)["text"] for line in run("jobs", "results", job).splitlines()]

    def results(job):
        run("jobs", "watch", job)
        return so_far(job)

    server = fleet.start("serve", "--host", "0.0.0.0", "--cluster-port", 8701, settings=settings, on=head)
    run("cluster", "up", "--join", f"{head.address}:8701")
    [first] = until(lambda: ready("steady"))
    assert not ready("rare")
    assert results(submit("rare", 1)) == ["Hello 0"]
    assert f"({other.address}:" in server.said(r"(Found a worker.*: rare)\n")

    # The second keeps up the backlog, however long a replica takes to start.
    job, backlog = submit("steady", 50), submit("steady", 5000)
    os.kill(first["pid"], signal.SIGKILL)
    until(lambda: {each["node"] for each in ready("steady")} == {head.address, other.address})
    assert len(results(job)) == 50
    until(lambda: set(so_far(backlog)) == {head.address, other.address})
    run("jobs", "cancel", backlog)
    until(lambda: len(ready("steady")) == 1 and not ready("rare"))

    run("cluster", "down")
    assert json.loads(run("cluster", "status", "--json"))["services"] == []
    eventually(lambda: json.loads(run("services", "--json"))["workers"] == [])
