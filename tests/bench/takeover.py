#!/usr/bin/python3
"""Times a takeover: usage: takeover.py [COMPONENTS ...]. Needs root, for network namespaces.

A generated leaf-spine runs on node b with the secondary manager, and the primary's bridge alone on
node a. Node a gets SIGKILL while a third bridge reads a region, and is then started again.
"""

from __future__ import annotations

import json
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scenario"))

from accounts import call, counters, rows  # noqa: E402
from lab import MIB, Lab, eventually  # noqa: E402
from network import Network  # noqa: E402

ROUNDS = 3
PORTS = "ports:\n  pa: {node: a, device: eth0}\n  pb: {node: b, device: eth0}\n"


def topology(lab: Lab, components: int) -> str:
    text = lab.zfab("generate", "leaf-spine", "--components", components).out
    text = re.sub(r"\{kind:", "{node: b, kind:", text)
    text = text.replace("host0: {node: b", "host0: {node: a")
    text = re.sub(r"read-write: \[[^]]*\]", "read-write: [host2]", text)
    return text.replace("host1: {", "host1: {manager: secondary, ") + PORTS


class Reader(threading.Thread):
    """Reads the region again and again, and compares it with what was written."""

    def __init__(self, lab: Lab, socket: Path) -> None:
        super().__init__()
        self.lab = lab
        self.words = ["--as", "host2", "--socket", socket]
        self.data = bytes(range(251)) * (4 * MIB // 251)
        self.stopping = False
        self.failures = 0
        lab.zfab("write", "scratch", 0, *self.words, stdin=self.data)

    def run(self) -> None:
        while not self.stopping:
            result = self.lab.zfab("read", "scratch", 0, len(self.data), *self.words, status=None)
            self.failures += result.status != 0 or result.bytes != self.data


def seconds_until(condition: Callable[[], object], start: float) -> float:
    eventually(condition, "the fabric has changed hands", 0.005)
    return time.monotonic() - start


def is_ready(socket: Path) -> bool:
    return bool(call(socket, "wait", timeout_ms=30_000)["outcome"] == "ready")


def measure(lab: Lab, network: Network, components: int) -> dict[str, object]:
    text = topology(lab, components)
    a, b = (lab.directory / f"{name}.sock" for name in "ab")

    def start(name: str, socket: Path) -> subprocess.Popen[bytes]:
        enter = network.hosts[name].enter
        return lab.start(text, "--node", name, "--socket", socket, prefix=enter, wait=False)

    start("b", b)
    primary = start("a", a)
    eventually(lambda: is_ready(a) and is_ready(b), "the fabric is up")
    call(b, "link", interface="host2.0", set={"rate": "400Mbps"})
    reader = Reader(lab, b)
    reader.start()
    samples: dict[str, list[float]] = {"active_s": [], "settled_s": [], "back_s": []}
    for _ in range(ROUNDS):
        killed = time.monotonic()
        lab.kill(primary)
        samples["active_s"].append(seconds_until(lambda: rows(b, "managers")[1]["active"], killed))
        samples["settled_s"].append(seconds_until(lambda: is_ready(b), killed))
        primary = start("a", a)
        samples["back_s"].append(seconds_until(lambda: is_ready(a), time.monotonic()))
    reader.stopping = True
    reader.join()
    return {
        "components": len(rows(b, "components")),
        **{key: round(statistics.median(values), 3) for key, values in samples.items()},
        "takeovers": rows(b, "managers")[1]["takeovers"],
        "failed_reads": reader.failures,
        "retransmitted": counters(b)["retransmitted"],
        "drops": sorted({row["reason"] for row in rows(b, "drops")}),
    }


def main() -> None:
    for components in map(int, sys.argv[1:] or ["12", "400"]):
        with tempfile.TemporaryDirectory(prefix="zfab-bench-") as directory:
            lab, network = Lab(Path(directory)), Network()
            try:
                network.bridged("a", "b")
                print(json.dumps(measure(lab, network, components)), flush=True)
            finally:
                lab.finish()
                network.close()


if __name__ == "__main__":
    main()
