#!/usr/bin/python3
"""Measures the stall after a link is cut: usage: cut.py [COMPONENTS ...].

host0 moves verified data across a generated leaf-spine at 200 Mb/s, while links between the
memory's leaf and a spine are cut in turn. The stall is the longest silence between responses, in a
capture at host0, within 50 ms of a cut. The same for moments with no cut shows the machine's noise.
"""

from __future__ import annotations

import json
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scenario"))

from accounts import call, counters, socket_of  # noqa: E402
from failover import verified_traffic  # noqa: E402
from lab import MIB, Lab, eventually  # noqa: E402
from pcapng import Capture  # noqa: E402

CUTS = 8
WINDOW_NS = 50_000_000


def spine_links(lab: Lab) -> list[str]:
    """The spines' ends: there a worker has no other route, so the manager has to act."""
    memory = lab.by_name("regions")["scratch"]["memory"]
    links = [row["ends"] for row in lab.show("links")]
    leaf = next(ends[1] for ends in links if ends[0] == f"{memory}.0").split(".")[0]
    return [ends[1] for ends in links if re.match(rf"{leaf}\.", ends[0]) and "spine" in ends[1]]


def busiest(lab: Lab, ends: list[str]) -> str:
    def sent() -> list[int]:
        rows = {row["where"]: row for row in lab.show("counters")}
        return [rows[end]["tx_bytes"] for end in ends]

    before = sent()
    time.sleep(0.1)
    return max(zip((now - then for now, then in zip(sent(), before)), ends))[1]


def longest_silence_ms(lab: Lab, end: str, cut: bool) -> float | None:
    """None if the window met the pause between two commands."""
    file = lab.directory / "cut.pcapng"
    file.unlink(missing_ok=True)
    capture = lab.spawn("capture", "-w", file, "host0.0", stderr=subprocess.DEVNULL)
    eventually(lambda: file.exists() and file.stat().st_size > MIB / 4, "the capture runs")
    start = time.time_ns()
    call(socket_of(lab), "link", interface=end, disabled=cut)
    time.sleep(2 * WINDOW_NS / 1e9)
    capture.send_signal(signal.SIGINT)
    capture.wait()
    call(socket_of(lab), "link", interface=end, disabled=False)
    lab.zfab("wait")
    arrivals = Capture(file.read_bytes()).on("host0.0", inbound=True)
    times = [record.time for record in arrivals if record.packet.ocl == 0]
    gaps = [b - a for a, b in zip(times, times[1:]) if b > start and a < start + WINDOW_NS]
    return max(gaps) / 1e6 if gaps else None


def measure(lab: Lab, components: int) -> dict[str, object]:
    text = lab.zfab("generate", "leaf-spine", "--components", components).out
    lab.start(text)
    lab.zfab("link", "set", "host0.0", "--rate", "200Mbps")
    ends = spine_links(lab)
    stalls: dict[bool, list[float]] = {True: [], False: []}
    with verified_traffic(lab, "scratch", 64 * MIB):
        for _ in range(CUTS):
            end = busiest(lab, ends)
            for cut, samples in stalls.items():
                samples += filter(None, [longest_silence_ms(lab, end, cut)])
        lab.zfab("link", "set", "host0.0", "--clear")
    return {
        "components": components,
        "stall_ms": sorted(round(stall, 1) for stall in stalls[True]),
        "median_ms": round(statistics.median(stalls[True]), 1),
        "median_uncut_ms": round(statistics.median(stalls[False]), 1),
        "retransmitted": counters(socket_of(lab))["retransmitted"],
    }


def main() -> None:
    for components in map(int, sys.argv[1:] or ["16", "400", "4000"]):
        with tempfile.TemporaryDirectory(prefix="zfab-bench-") as directory:
            lab = Lab(Path(directory))
            try:
                print(json.dumps(measure(lab, components)), flush=True)
            finally:
                lab.finish()


if __name__ == "__main__":
    main()
