"""Precision Time: how soon clocks lock, and how far from the truth they then are.

The true error is Master Time less CLOCK_REALTIME, which the grandmaster follows and every node here
shares. It is read at random moments, from the instant at which a component says that it is locked.
Nodes run as they do by default: unpinned, with workers that sleep when idle.
"""

from __future__ import annotations

import contextlib
import json
import math
import random
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean, median, pstdev

from . import linuxptp, transfer, veth
from .captures import SEED
from .discovery import on_every_core
from .node import Json, Node, connect, ready, socket_of
from .rig import MIB, PATIENCE, Invalid, Rig, Sample, last_words, running

#: A servo needs longer than a rate does, so a run is this many times `--duration`.
STRETCH = 10
#: Raw offsets count after this many times `--duration`, as ptp4l's estimate of the delay settles.
SETTLING = 2
READS_A_SECOND = 100
REGION_SIZE = 256 * MIB
#: Neighbours err in opposite directions, by as much as the target allows.
OSCILLATORS = [{"offset": "1s", "drift": "100ppm"}, {"offset": "-1s", "drift": "-100ppm"}]


def chain(rig: Rig, switches: int) -> Json:
    """The grandmaster is a bridge at one end, and a memory is at the other."""
    size = min(rig.region_size, REGION_SIZE)
    file = transfer.topology(size)
    names = ["host0", *(f"sw{number}" for number in range(switches)), "mem0"]
    file["components"] = {name: file["components"].get(name, {"kind": "switch"}) for name in names}
    file["links"] = [[f"{a}.{int(a != 'host0')}", f"{b}.0"] for a, b in zip(names, names[1:])]
    for number, name in enumerate(names[1:]):
        file["components"][name]["clock"] = OSCILLATORS[number % 2]
    file["time"] = {"lab": {"grandmaster": "host0"}}
    return file


def percentile(values: Sequence[float], percent: int) -> float:
    """Of their sizes."""
    return sorted(map(math.fabs, values))[math.ceil(len(values) * percent / 100) - 1]


def rms(values: Sequence[float]) -> float:
    return math.sqrt(fmean(value * value for value in values))


class Watch:
    """The errors of the named components, each from its first lock."""

    def __init__(self, node: Node, names: Sequence[str], start: float) -> None:
        self.node, self.names, self.start = node, names, start
        self.errors: dict[str, list[float]] = defaultdict(list)
        self.stamps: set[str] = set()
        self.lock_time = math.inf
        self.shortfall = ""
        self.random = random.Random(SEED)

    def read(self) -> None:
        time.sleep(self.random.uniform(0, 2 / READS_A_SECOND))
        for row in self.node.show("time"):
            name = row["component"]
            if name in self.names and (row["locked"] or name in self.errors):
                self.errors[name].append(row["error_ns"])
                self.stamps.add(row["timestamps"])
                if not row["locked"]:
                    self.shortfall = f"{name} lost its lock"

    def run(self, seconds: float, meanwhile: Callable[[], None]) -> None:
        """Until all have been locked for that long."""
        while time.monotonic() < self.start + self.lock_time + seconds:
            meanwhile()
            self.read()
            if len(self.errors) == len(self.names):
                self.lock_time = min(self.lock_time, time.monotonic() - self.start)
            elif time.monotonic() > self.start + PATIENCE:
                raise Invalid(f"{sorted(set(self.names) - self.errors.keys())} did not lock")

    def worst(self, measure: Callable[[Sequence[float]], float]) -> Sample:
        figures = {
            "largest error, ns": max(percentile(errors, 100) for errors in self.errors.values()),
            "readings of each": min(map(len, self.errors.values())),
        }
        stamps = f"{' and '.join(sorted(self.stamps))} timestamps"
        return Sample(max(map(measure, self.errors.values())), figures, stamps, self.shortfall)


class Load:
    """Reads and writes of the whole region, two at a time, so that both directions are full."""

    def __init__(self, node: Node, size: int, stack: contextlib.ExitStack) -> None:
        self.node, self.size, self.stack = node, size, stack
        self.clients: dict[str, subprocess.Popen[bytes]] = {}
        self.moved = 0
        self.start = time.monotonic()

    def keep_up(self) -> None:
        read = ["read", transfer.REGION, "0", str(self.size)]
        for words in (read, ["write", transfer.REGION, "0"]):
            client, log = self.clients.get(words[0]), self.node.rig.directory / f"{words[0]}.log"
            if client and client.poll() is None:
                continue
            if client and client.returncode:
                raise Invalid(f"zfab {words[0]} failed: {last_words(log)}")
            self.moved += self.size if client else 0
            command = [*on_every_core(self.node.rig), *self.node.command(*words)]
            with transfer.content(self.size).open("rb") as source:
                started = running(command, log, stdin=source, stdout=subprocess.DEVNULL)
                self.clients[words[0]] = self.stack.enter_context(started)

    def gigabytes_a_second(self) -> float:
        return self.moved / (time.monotonic() - self.start) / 1e9


@contextlib.contextmanager
def launched(
    rig: Rig, file: Json, *options: str, prefix: Sequence[str] = ()
) -> Iterator[contextlib.AbstractContextManager[Node]]:
    """Starts a node. Entering the result waits for its fabric, which may need another node."""
    path, log = rig.directory / "fabric.json", rig.directory / "zfab.log"
    path.write_text(json.dumps(file))
    command = [*prefix, *on_every_core(rig), rig.zfab, "run", path, "--socket", socket_of(rig)]
    with running([*command, *options], log) as process:
        connect(rig, process, log).close()
        yield ready(rig, process, log)


def five_hops(rig: Rig, loaded: bool) -> dict[str, Sample]:
    file = chain(rig, switches=4)
    size = file["components"]["mem0"]["size"]
    transfer.content(size)
    start = time.monotonic()
    with launched(rig, file) as coming, coming as node, contextlib.ExitStack() as stack:
        watch, load = Watch(node, list(file["components"])[1:], start), Load(node, size, stack)
        watch.run(STRETCH * rig.duration, load.keep_up if loaded else lambda: None)
        error = watch.worst(lambda errors: percentile(errors, 99))
        if loaded:
            error.figures["load, GB/s"] = load.gigabytes_a_second()
    return {"error": error, "lock": Sample(watch.lock_time * 1e9)}


def two_nodes(rig: Rig) -> Json:
    file = chain(rig, switches=0)
    file["components"]["host0"]["node"], file["components"]["mem0"]["node"] = "near", "far"
    file["ports"] = {
        "near": {"node": "near", "device": "port0"},
        "far": {"node": "far", "device": "wire0"},
    }
    return file


def noise(who: str, offsets: Sequence[float]) -> dict[str, Sample]:
    """Two measures, since one interrupted stamp can decide a standard deviation."""
    if len(offsets) < 2:
        raise Invalid("too few offsets came; give a longer --duration")
    middle = median(offsets)
    deviations = [offset - middle for offset in offsets]
    figures = {
        "mean, ns": fmean(offsets),
        "largest deviation, ns": percentile(deviations, 100),
        "samples": len(offsets),
    }
    return {
        f"{who}, SD": Sample(pstdev(offsets), figures),
        f"{who}, MAD": Sample(percentile(deviations, 50)),
    }


def raw_offsets(node: Node, since: int) -> list[float]:
    """Those that the servo rejected as well."""
    rows: list[Json] = []
    page: Json = {"next": 0, "more": True}
    while page["more"]:
        page = node.call("time-samples", component="mem0", **{"from": page["next"]})
        rows += page["rows"]
    return [r["offset_ns"] for r in rows if r["time_ns"] > since and r["offset_ns"] is not None]


def over_veth(rig: Rig) -> dict[str, Sample]:
    far = replace(rig, directory=rig.directory / "far")
    far.directory.mkdir(exist_ok=True)
    file = two_nodes(rig)
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context(veth.private_network()).enter
        ptp4l = stack.enter_context(
            linuxptp.following(rig, [*enter, *on_every_core(rig)], ["port0", "wire0"])
        )
        start = time.monotonic()
        stack.enter_context(launched(rig, file, "--node", "near", prefix=enter))
        coming = stack.enter_context(launched(far, file, "--node", "far", prefix=enter))
        node = stack.enter_context(coming)
        watch = Watch(node, ["mem0"], start)
        watch.run(SETTLING * rig.duration, lambda: None)
        since = time.time_ns()
        watch.run((SETTLING + STRETCH) * rig.duration, ptp4l.ask)
        error = watch.worst(rms)
        error.figures["seconds to lock"] = watch.lock_time
        ours, theirs = raw_offsets(node, since), ptp4l.offsets(since)
    return {"error": error, **noise("zfab", ours), **noise("ptp4l", theirs)}
