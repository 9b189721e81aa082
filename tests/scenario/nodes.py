"""One fabric on several servers, each a network namespace."""

from __future__ import annotations

import random
import subprocess
from pathlib import Path
from typing import Any

from accounts import call, counters, expect_balance, rows
from lab import MIB, Lab, Result, Row, eventually
from network import Network

LAB = """\
fabric: lab
keepalive: %(keepalive)s
ports:
  pa: {node: a, device: eth0 %(a)s}
  pb: {node: b, device: eth0 %(b)s}
  pc: {node: c, device: eth0 %(c)s}
components:
  host0: {kind: bridge, node: a, manager: primary}
  sw0:   {kind: switch, node: a}
  host1: {kind: bridge, node: b}
  sw1:   {kind: switch, node: b}
  sw2:   {kind: switch, node: c}
  mem0:  {kind: memory, node: c, size: 1GiB}
links:
  - [host0.0, sw0.0]
  - {ends: [sw0.1, sw1.0] %(faults)s}
  - [host1.0, sw1.1]
  - {ends: [sw1.2, sw2.0] %(faults)s}
  - [sw2.1, mem0.0]
regions:
  scratch: {memory: mem0, size: 512MiB, read-write: [host0, host1]}
  pinned: {memory: mem0, size: 256MiB, read-write: [host0], ro_rkey: 0x111, rw_rkey: 0x222}
"""

HOSTILE = ", loss: 2%, corrupt: 0.5%, duplicate: 1%, delay: 100us, jitter: 100us"


def topology(**parts: str) -> str:
    """The long `keepalive` is for a test machine that withholds the CPU from a node."""
    return LAB % {"a": "", "b": "", "c": "", "faults": "", "keepalive": "400ms", **parts}


class Servers:
    def __init__(self, lab: Lab, network: Network) -> None:
        self.lab = lab
        self.network = network
        self.nodes: dict[str, subprocess.Popen[bytes]] = {}
        self.logs: dict[str, Path] = {}

    def socket(self, name: str) -> Path:
        return self.lab.directory / f"{name}.sock"

    def start(self, name: str, text: str, *options: object) -> None:
        self.logs[name] = self.lab.directory / f"node{len(self.lab.processes)}.log"
        words = ["--node", name, "--socket", self.socket(name), *options]
        enter = self.network.hosts[name].enter
        self.nodes[name] = self.lab.start(text, *words, prefix=enter, wait=False)

    def start_all(self, text: str, *options: object, order: str = "cab") -> None:
        for name in order:
            self.start(name, text, *options)
        self.wait()

    def wait(self) -> None:
        for name in sorted(self.nodes):
            verdict = call(self.socket(name), "wait", timeout_ms=30_000)
            assert verdict["outcome"] == "ready", verdict

    def zfab(self, name: str, *words: object, **options: Any) -> Result:
        return self.lab.zfab(*words, "--socket", self.socket(name), **options)

    def show(self, name: str, topic: str) -> list[Row]:
        return rows(self.socket(name), topic)

    def peer(self, name: str, other: str) -> Row:
        return next(row for row in self.show(name, "peers") if row["node"] == other)

    def totals(self, name: str) -> Row:
        return counters(self.socket(name))

    def round_trip(self, size: int) -> None:
        data = random.Random(size).randbytes(min(size, MIB + 1)) * -(-size // (MIB + 1))
        self.zfab("a", "write", "scratch", 4097, stdin=data[:size])
        same = self.zfab("b", "read", "scratch", 4097, size).bytes == data[:size]
        assert same, "the data came back changed"

    def expect_balance(self) -> None:
        for name in self.nodes:
            expect_balance(self.socket(name))
            assert self.totals(name)["received"] > 0

    def expect_none_lost(self) -> None:
        assert not any("was lost" in log.read_text() for log in self.logs.values())

    def start_writing(self, region: str = "scratch") -> subprocess.Popen[bytes]:
        """Returns once an endless write from node a is under way."""
        call(self.socket("a"), "link", interface="host0.0", set={"rate": "50Mbps"})
        with open("/dev/zero", "rb") as zero:
            words = ["write", region, 0, "--socket", self.socket("a")]
            writer = self.lab.spawn(*words, stdin=zero, stderr=subprocess.PIPE)
        # It reads its input ahead, and then more only as earlier parts are acknowledged.
        eventually(lambda: bytes_read(writer) > 5 * MIB, "data flows")
        return writer


def bytes_read(process: subprocess.Popen[bytes]) -> int:
    return int(Path(f"/proc/{process.pid}/io").read_text().split()[1])
