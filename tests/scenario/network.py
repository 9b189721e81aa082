"""Servers for a lab: network namespaces, joined by a Linux bridge or through a router."""

from __future__ import annotations

import os
import subprocess

from lab import eventually

PATH = os.environ.get("PATH", "") + ":/usr/sbin:/sbin"


class Host:
    """A network namespace that lives until its holder's standard input closes."""

    def __init__(self) -> None:
        self.holder = subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE)
        ours = os.readlink("/proc/self/ns/net")
        eventually(lambda: os.readlink(f"/proc/{self.holder.pid}/ns/net") != ours, "it is made", 0.002)
        #: Put before a command to run it inside.
        self.enter = ["nsenter", f"--target={self.holder.pid}", "--net"]

    def run(self, *words: object, script: str = "") -> str:
        command = [*self.enter, *map(str, words)]
        done = subprocess.run(
            command, input=script, text=True, env={"PATH": PATH}, check=True, stdout=subprocess.PIPE
        )
        return done.stdout

    def ip(self, *lines: str) -> None:
        self.run("ip", "-batch", "-", script="\n".join(lines))


class Network:
    """Each host has an `eth0`, whose other end in `core` is named after the host."""

    def __init__(self) -> None:
        self.core = Host()
        self.hosts: dict[str, Host] = {}
        self.core.ip("link add br0 type bridge", "link set br0 up")

    def plug(self, name: str) -> Host:
        host = self.hosts[name] = Host()
        self.core.ip(
            f"link add name to-{name} type veth peer name eth0 netns {host.holder.pid}",
            f"link set to-{name} up",
        )
        host.ip("link set eth0 up")
        return host

    def bridged(self, *names: str) -> None:
        for name in names:
            self.plug(name)
            self.core.ip(f"link set to-{name} master br0")

    def routed(self, name: str, subnet: int, kernel_has_address: bool = True) -> None:
        """The host is 10.0.SUBNET.2, and the router 10.0.SUBNET.1."""
        host = self.plug(name)
        self.core.run("sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_forward")
        self.core.ip(f"address add 10.0.{subnet}.1/24 dev to-{name}")
        if kernel_has_address:
            host.ip(f"address add 10.0.{subnet}.2/24 dev eth0", f"route add default via 10.0.{subnet}.1")

    def close(self) -> None:
        for host in [self.core, *self.hosts.values()]:
            host.holder.communicate()
