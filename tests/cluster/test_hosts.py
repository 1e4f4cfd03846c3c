"""Real separate hosts, with real mDNS and mutual TLS."""

import json
import subprocess

from tests.cluster.running import HOSTED
from tests.server.running import COMMAND, eventually
from tests.support.paths import EXAMPLES
from tests.support.speech import HELLO

EVERYWHERE = "--host", "0.0.0.0"


def on_workers(*names):
    return "".join(f'[services.{name}]\nwhere = "workers"\n' for name in names)


def received(host):
    return json.loads(host.run("ip", "-j", "-s", "link", "show", "eth0"))[0]["stats64"]["rx"]["bytes"]


def test_speech_to_speech_with_its_three_engines_on_three_hosts(network, fleet, secured, dragoman, tmp_path):
    dragoman.translate_file(HELLO, "de", output=tmp_path / "here.wav")  # The hosts cannot download.
    engines, caller = ("recognizer", "translator", "voice"), network.host()
    settings = secured + on_workers(*engines)
    for engine in engines:
        fleet.worker(engine, engine, *EVERYWHERE, settings=settings, on=network.host())
    figure = (
        EXAMPLES / "figure8.xml",
        "--from",
        "en",
        "--to",
        "de",
        "--input",
        HELLO,
        "-o",
        tmp_path / "de.wav",
    )
    done = fleet.run("run", *figure, "--json", settings=settings, on=caller, DRAGOMAN_MODELS=str(tmp_path))
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["results"][-1]["meta"]["engine"] == [
        "openai/whisper-base",
        "google-t5/t5-small",
        "espeak",
    ]
    assert "Computer" in dragoman.transcribe(tmp_path / "de.wav", source="de").transcript


def test_a_host_whose_plug_is_pulled_costs_no_segment_and_is_used_again_when_it_is_back(
    network, fleet, secured
):
    caller, hosts = network.host(), {name: network.host() for name in "ab"}
    for name, host in hosts.items():
        fleet.worker(name, "tag", *EVERYWHERE, settings=secured + HOSTED, on=host, HOLD="0.3")
    (fleet.home / "g.toml").write_text('split = "lines"\nwindow = 8\n[nodes.tag]')
    (fleet.home / "in.txt").write_text("".join(f"line {n}\n" for n in range(300)))
    command = [*caller.within, COMMAND, "run", "g.toml", "--input", "in.txt", "-o", "out.txt"]
    with subprocess.Popen(
        command, env=fleet.env(secured), cwd=fleet.home, stderr=subprocess.PIPE, text=True
    ) as run:
        eventually(lambda: len(fleet.lines("tagged")) > 40)
        hosts["a"].unplug()
        assert any("it has fallen silent" in line for line in run.stderr)
        hosts["a"].plug_in()
        run.communicate()
    lines = [line.rsplit(" ", 1) for line in fleet.lines("out.txt")]
    assert (run.returncode, [text for text, _ in lines]) == (0, [f"line {n}" for n in range(300)])
    assert {worker for _, worker in lines[-40:]} == {"a", "b"}


def test_a_worker_behind_nat_serves_through_the_server_that_it_joined(network, fleet, secured):
    server, open_host, hidden = network.host(), network.host(), network.behind_nat()
    graph = "".join(
        f'[nodes.n{n}]\nservice = "{its}"\nafter = {[f"n{n - 1}"][:n]}\n'
        for n, its in enumerate(["words", "tag", "total"])
    )
    (fleet.home / "g.toml").write_text(graph)
    profile = '[profiles.p]\nsource = "en"\ntarget = "de"\ngraph = "g.toml"\n[server]\nauth = "none"\n'
    started = fleet.start("serve", *EVERYWHERE, "--cluster-port", 8701, settings=secured + profile, on=server)
    fleet.worker("open", "words,total", *EVERYWHERE, settings=secured + HOSTED, on=open_host)
    joining = *EVERYWHERE, "--join", f"{server.address}:8701"
    fleet.worker("hidden", "tag", *joining, settings=secured + HOSTED, on=hidden)
    eventually(lambda: started.log.count("Found a worker") == 2)
    workers = json.loads(fleet.run("services", "--json", on=server).stdout)["workers"]
    assert {(each["found"], each["address"] and each["address"].split(":")[0]) for each in workers} == {
        *[("join", None), ("mdns", open_host.address)]
    }
    done = fleet.run("jobs", "submit", "--text", "One two", "--profile", "p", on=server)
    fleet.run("jobs", "watch", job := done.stdout.strip(), on=server)
    assert "n1:One hidden+n1:two hidden" in fleet.run("jobs", "results", job, on=server).stdout


def test_the_callers_host_gets_no_content_that_it_did_not_ask_for(network, fleet, secured):
    caller, first, second = network.host(), network.host(), network.host()
    for name, host in (("stamp", first), ("copy", second)):
        fleet.worker(name, name, *EVERYWHERE, settings=secured + HOSTED, on=host)
    (fleet.home / "g.toml").write_text(
        'split = "none"\n[nodes.stamp]\n[nodes.copy]\nafter = "stamp"\nreturns = "metadata"'
    )

    def run():
        before = received(caller), received(second)
        done = fleet.run(
            "run",
            fleet.home / "g.toml",
            "--input",
            "-",
            "--json",
            stdin="x" * 3_000_000,
            settings=secured,
            on=caller,
        )
        assert json.loads(done.stdout)["results"][0]["meta"]["length"] == 3_000_000, done.stderr
        return [
            round((received(host) - count) / 1e6)
            for host, count in zip((caller, second), before, strict=True)
        ]

    assert run() == [0, 3]
    first.cut_off_from(second)
    assert run() == [3, 3]


def test_without_credentials_a_member_is_on_loopback_alone_and_gets_no_stream(network, fleet, secured):
    caller, stranger = network.host(), network.host()
    plain = secured.replace('credentials = "cluster.pem"', "")
    fleet.worker("plain", "tag", "--xmlrpc", 0, settings=plain + HOSTED, on=stranger)
    fleet.start(
        "serve",
        *EVERYWHERE,
        "--cluster-port",
        0,
        settings=plain + '[server]\nauth = "none"',
        on=stranger,
    )
    listening = [line.split()[4] for line in stranger.run("ss", "-Hlntu").splitlines()]
    assert [each for each in listening if "127.0.0.1" not in each and "%lo" not in each] == ["0.0.0.0:8700"]

    fleet.run("cluster", "init", fleet.home / "other.pem")
    other = secured.replace("cluster.pem", "other.pem")
    fleet.worker("other", "tag", *EVERYWHERE, settings=other + HOSTED, on=stranger)
    (fleet.home / "g.toml").write_text('[nodes.tag]\nwhere = "workers"')
    done = fleet.run("run", fleet.home / "g.toml", "--text", "Secret.", settings=secured, on=caller)
    assert ("not have the same credentials" in done.stderr, "no worker offers tag" in done.stderr) == (
        True,
        True,
    )
    assert fleet.lines("tagged") == []


def test_xmlrpc_between_hosts_takes_the_credentials(network, fleet, secured):
    caller, host = network.host(), network.host()
    fleet.worker("far", "tag", *EVERYWHERE, "--xmlrpc", 8702, settings=secured + HOSTED, on=host)
    (fleet.home / "g.toml").write_text(f'[nodes.old]\nxmlrpc = "https://{host.address}:8702/tag"')
    fleet.run("cluster", "init", fleet.home / "other.pem")
    ours, theirs = (
        fleet.run("run", fleet.home / "g.toml", "--text", "Hello", settings=settings, on=caller)
        for settings in (secured, secured.replace("cluster.pem", "other.pem"))
    )
    assert (ours.stdout, theirs.returncode, fleet.lines("tagged")) == ("Hello far\n", 1, ["Hello"])
