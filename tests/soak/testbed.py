"""Three nodes, each in a network namespace of its own, joined by a Linux bridge in a fourth."""

from __future__ import annotations

import subprocess
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from accounts import call, rows
from lab import Lab, Row
from network import Network

from . import fabric

PATIENCE = 30
WORKERS = {"a": 1, "b": 1, "c": 2}

#: Short logs are soon full. Until they are, they look like a leak.
RETAIN = 64


class Stuck(Exception):
    """The fabric did not get to a state that it must, so the soak cannot go on."""


def patiently(objection: Callable[[], str], patience: float = PATIENCE) -> str:
    """Waits until there is no objection. If that is in vain, returns the most frequent one."""
    deadline, pause = time.monotonic() + patience, 0.01
    heard: Counter[str] = Counter()
    while text := objection():
        heard[text] += 1
        if time.monotonic() >= deadline:
            return heard.most_common(1)[0][0]
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return ""


def insist(objection: Callable[[], str]) -> None:
    if text := patiently(objection):
        raise Stuck(f"after {PATIENCE} s, {text}")


class Testbed:
    __test__ = False

    def __init__(self, lab: Lab, network: Network) -> None:
        self.lab = lab
        self.network = network
        self.nodes: dict[str, subprocess.Popen[bytes]] = {}
        # What malloc() caches for a thread counts as in use, and creeps up for a long time.
        lab.environment["GLIBC_TUNABLES"] = "glibc.malloc.tcache_count=0"
        network.bridged(*fabric.NODES)
        for node in reversed(fabric.NODES):
            self.start(node)

    def socket(self, node: str) -> Path:
        return self.lab.directory / f"{node}.sock"

    def start(self, node: str) -> None:
        options = ["--node", node, "--socket", self.socket(node), "--workers", WORKERS[node]]
        options += ["--retain", RETAIN]
        enter = self.network.hosts[node].enter
        self.nodes[node] = self.lab.start(fabric.topology(), *options, prefix=enter, wait=False)

    def call(self, node: str, name: str, **arguments: object) -> Any:
        return call(self.socket(node), name, **arguments)

    def show(self, node: str, topic: str) -> list[Row]:
        return rows(self.socket(node), topic)

    def apply(self, node: str, topology: str) -> None:
        directory = bytes(self.lab.directory).hex()
        self.call(node, "apply", data=topology.encode().hex(), directory=directory)

    def manager_state(self, bridge: str) -> str:
        """As its own node has it."""
        managers = self.show(fabric.node_of(bridge), "managers")
        return str(next(row["state"] for row in managers if row["component"] == bridge))

    def await_manager(self, bridge: str, state: str) -> None:
        insist(lambda: "" if self.manager_state(bridge) == state else f"{bridge} is not {state}")

    def unreadiness(self, node: str) -> str:
        verdict = self.call(node, "wait", timeout_ms=1000)
        whole = verdict["outcome"] == "ready" and not verdict["unreachable"]
        return "" if whole else f"node {node} is not ready: {verdict}"

    def links_down(self) -> str:
        links = (row for node in fabric.NODES for row in self.show(node, "links"))
        return "; ".join(f"{row['ends']}: {row['why']}" for row in links if row["state"] == "down")

    def await_whole(self) -> None:
        """Until the primary manages all of the fabric, and has nothing left to do."""
        insist(self.links_down)
        self.await_manager(fabric.PRIMARY, "active")
        self.await_manager(fabric.SECONDARY, "standby")
        insist(lambda: "; ".join(filter(None, map(self.unreadiness, fabric.NODES))))
