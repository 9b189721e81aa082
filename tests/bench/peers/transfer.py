"""`zfab write` and `zfab read` of a whole region, from a bridge through a switch to a memory.

The time is the command's, from its start to its exit. The write takes a file in memory and fills
media that were never touched; the read goes to /dev/null. Afterwards, off the clock, another read
is compared with the file. Peak memory is VmHWM, for the node without the region's own bytes.
"""

from __future__ import annotations

import contextlib
import functools
import os
import random
import re
import select
import subprocess
import time
from pathlib import Path
from typing import Any

from .captures import SEED
from .node import Json, Node, started
from .rig import MIB, PATIENCE, Invalid, Rig, Sample, last_words, output_of, running

REGION = "heap"
#: What counts as bounded, for the client and for the node: a quarter of the usual transfer.
MEMORY_BOUND = 256 * MIB


@functools.cache
def content(size: int) -> Path:
    """A file in memory, in which every mebibyte is a different slice of some random bytes."""
    descriptor = os.memfd_create("content")
    pool = memoryview(random.Random(SEED).randbytes(2 * MIB))
    with open(descriptor, "wb", closefd=False) as file:
        for start in random.Random(SEED).sample(range(MIB), size // MIB):
            file.write(pool[start : start + MIB])
    return Path(f"/proc/{os.getpid()}/fd/{descriptor}")


def topology(size: int) -> Json:
    return {
        "fabric": "bench",
        "components": {
            "host0": {"kind": "bridge", "manager": "primary"},
            "sw0": {"kind": "switch"},
            "mem0": {"kind": "memory", "size": size},
        },
        "links": [["host0.0", "sw0.0"], ["sw0.1", "mem0.0"]],
        "regions": {REGION: {"memory": "mem0", "size": size, "read-write": ["host0"]}},
    }


def peak_memory(pid: int) -> int:
    """0 once the process has exited."""
    found = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(found[1]) if found else 0


def run_client(node: Node, *words: object, **streams: Any) -> tuple[float, int]:
    """Returns the seconds that it took, and its peak memory."""
    log, peak, start = node.rig.directory / "client.log", 0, time.monotonic()
    with running(node.command(*words), log, **streams) as client, contextlib.ExitStack() as stack:
        exited = os.pidfd_open(client.pid)
        stack.callback(os.close, exited)
        while not select.select([exited], [], [], 0.005)[0]:
            peak = max(peak, peak_memory(client.pid))
            if time.monotonic() > start + 5 * PATIENCE:
                raise Invalid(f"zfab {words[0]} did not finish")
        seconds = time.monotonic() - start
        if client.wait():
            raise Invalid(f"zfab {words[0]} failed: {last_words(log)}")
    return seconds, peak


def fill(node: Node) -> tuple[float, int]:
    with content(node.rig.region_size).open("rb") as source:
        return run_client(node, "write", REGION, 0, stdin=source)


def verify(node: Node) -> None:
    size = node.rig.region_size
    command = node.command("read", REGION, 0, size)
    with running(command, node.rig.directory / "client.log", stdout=subprocess.PIPE) as client:
        try:
            output_of("cmp", "-", content(size), stdin=client.stdout)
        except Invalid as cause:
            raise Invalid("the data did not come back as they were written") from cause


def conclude(node: Node, seconds: float, client_peak: int) -> Sample:
    size = node.rig.region_size
    peaks = {"client": client_peak, "node": peak_memory(node.pid) - size}
    verify(node)
    figures = {f"{whose}'s peak, MiB": peak / MIB for whose, peak in peaks.items()}
    sample = Sample(size / seconds, figures)
    if max(peaks.values()) > MEMORY_BOUND:
        sample.shortfall = f"memory passed {MEMORY_BOUND // MIB} MiB"
    return sample


def writing(rig: Rig) -> Sample:
    content(rig.region_size)
    with started(rig, topology(rig.region_size)) as node:
        with node.profiled():
            measured = fill(node)
        return conclude(node, *measured)


def reading(rig: Rig) -> Sample:
    with started(rig, topology(rig.region_size)) as node:
        fill(node)
        with node.profiled():
            words = ("read", REGION, 0, rig.region_size)
            measured = run_client(node, *words, stdout=subprocess.DEVNULL)
        return conclude(node, *measured)
