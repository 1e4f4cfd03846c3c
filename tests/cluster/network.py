"""Separate hosts on one machine: network namespaces on a bridge, with no route out."""

import os
import secrets
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass


def ip(*words, stdin=None):
    return subprocess.run(["ip", *words], check=True, capture_output=True, text=True, input=stdin).stdout


@dataclass(frozen=True)
class Host:
    namespace: str
    address: str

    @property
    def within(self):
        return "ip", "netns", "exec", self.namespace

    def run(self, *command, stdin=None):
        return ip(*self.within[1:], *command, stdin=stdin)

    def filter(self, hook, rule):
        kind = "nat" if hook == "postrouting" else "filter"
        self.run(
            "nft",
            "-f",
            "-",
            stdin=f"table ip test {{\nchain {hook} {{\ntype {kind} hook {hook} priority 0\n{rule}\n}}\n}}\n",
        )

    def cut_off_from(self, other):
        """Packets are dropped as they leave, since an interface counts those that its host then drops."""
        for sender, receiver in ((self, other), (other, self)):
            sender.filter("output", f"ip daddr {receiver.address} drop")

    def unplug(self):
        """Nothing is told: packets just vanish."""
        for hook in ("input", "output"):
            self.filter(hook, "drop")

    def plug_in(self):
        self.run("nft", "flush", "ruleset")


class Network:
    def __init__(self):
        self._prefix, self._namespaces = f"dragoman-{secrets.token_hex(3)}", []

    def __enter__(self):
        self._switch = self._namespace()
        ip("-n", self._switch, "link", "add", "lan", "up", "type", "bridge", "mcast_snooping", "0")
        return self

    def __exit__(self, *_):
        """Only what was started in them can be in them."""
        for namespace in self._namespaces:
            for pid in ip("netns", "pids", namespace).split():
                with suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)
            ip("netns", "delete", namespace)

    def host(self):
        number = len(self._namespaces)
        host = Host(self._namespace(), f"10.77.0.{number}")
        self._cable(host.namespace, host.address, self._switch, f"port{number}")
        ip("-n", self._switch, "link", "set", f"port{number}", "master", "lan")
        return host

    def behind_nat(self):
        """It can dial the other hosts, and none can dial it."""
        router, host = self.host(), Host(self._namespace(), "192.168.77.2")
        self._cable(host.namespace, host.address, router.namespace, "inside")
        ip("-n", router.namespace, "address", "add", "192.168.77.1/24", "dev", "inside")
        ip("-n", host.namespace, "route", "add", "10.77.0.0/24", "via", "192.168.77.1")
        router.run("sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_forward")
        router.filter("postrouting", "oifname eth0 masquerade")
        return host

    def _namespace(self):
        name = f"{self._prefix}-{len(self._namespaces)}"
        ip("netns", "add", name)
        self._namespaces.append(name)
        ip("-n", name, "link", "set", "lo", "up")
        return name

    def _cable(self, namespace, address, other, port):
        ip("-n", namespace, "link", "add", "eth0", "type", "veth", "peer", "name", port, "netns", other)
        ip("-n", namespace, "address", "add", f"{address}/24", "dev", "eth0")
        ip("-n", namespace, "link", "set", "eth0", "up")
        ip("-n", other, "link", "set", port, "up")
