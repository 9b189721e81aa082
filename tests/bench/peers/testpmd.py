"""dpdk-testpmd in `mac` forwarding, on the same ports, frames and core as zfab.

Short trials first choose its best burst size and mbuf cache for each capture. Its rate is the rise
of the output port's TX-packets.
"""

from __future__ import annotations

import contextlib
import os
import re
import select
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .captures import Capture, Source, null_port
from .rig import NO_HUGEPAGES, PATIENCE, Invalid, Rig, Sample
from .rig import find_program, last_words, rate_of, running

TRIAL = 0.3


@dataclass(frozen=True)
class Tuning:
    burst: int
    cache: int

    def __str__(self) -> str:
        return f"--burst={self.burst} --mbcache={self.cache}"


TUNINGS = [Tuning(burst, cache) for burst in (32, 64) for cache in (256, 512)]
chosen: dict[Path, Tuning] = {}


def ask_sent(process: subprocess.Popen[bytes], log: Path) -> int:
    assert process.stdin and process.stdout
    answer = b""
    with contextlib.suppress(BrokenPipeError):
        os.write(process.stdin.fileno(), b"show port stats 1\n")
    while not (found := re.search(rb"TX-packets: (\d+) ", answer)):
        readable = select.select([process.stdout], [], [], PATIENCE)[0]
        if not readable or not (more := os.read(process.stdout.fileno(), 1 << 16)):
            raise Invalid(f"testpmd does not answer: {last_words(log)}")
        answer += more
    return int(found[1])


@contextlib.contextmanager
def forwarding(
    rig: Rig,
    ports: Sequence[str],
    tuning: Tuning = TUNINGS[0],
    prefix: Sequence[str] = (),
    name: str = "testpmd",
    mode: str = "mac",
) -> Iterator[Callable[[], int]]:
    """Yields a function that reads how many frames the second port has sent."""
    eal = [rig.lcores(), *NO_HUGEPAGES, "-m512", *(f"--vdev={port}" for port in ports)]
    options = ["-i", "--auto-start", f"--forward-mode={mode}", "--no-flush-rx", "--no-mlockall"]
    options += ["--disable-link-check", "--total-num-mbufs=16383", *str(tuning).split()]
    command = [*prefix, "stdbuf", "-oL", find_program("dpdk-testpmd"), *eal, "--", *options]
    log = rig.directory / f"{name}.log"
    # So that neither the EAL nor libxdp leaves anything outside the rig's directory.
    tidy = {"RUNTIME_DIRECTORY": str(rig.directory), "LIBXDP_SKIP_DISPATCHER": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with running(command, log, env=os.environ | tidy, **pipes) as process:
        ask_sent(process, log)
        yield lambda: ask_sent(process, log)
        process.kill()  # an orderly exit takes longer than a run


def replay_rate(rig: Rig, capture: Capture, tuning: Tuning, duration: float) -> float:
    with forwarding(rig, [capture.replay(), null_port()], tuning) as sent:
        return rate_of(sent, duration)


def replaying(source: Source, rig: Rig) -> Sample:
    capture = source(rig)
    if capture.path not in chosen:
        trial = min(TRIAL, rig.duration)
        chosen[capture.path] = max(TUNINGS, key=lambda t: replay_rate(rig, capture, t, trial))
    tuning = chosen[capture.path]
    return Sample(replay_rate(rig, capture, tuning, rig.duration), settings=str(tuning))
