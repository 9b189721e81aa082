"""What every run is given, what it returns, and how it starts and ends its processes."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

MIB = 1 << 20
GIB = 1 << 30
PATIENCE = 30
WARM_UP = 0.1
NO_HUGEPAGES = ["--no-huge", "--no-pci", "--no-shconf", "--no-telemetry"]


class Unavailable(Exception):
    """This machine cannot do the run, which is skipped."""


class Invalid(Exception):
    """The run did not do the work that it was to measure, so it has no rate."""


@dataclass(frozen=True)
class Rig:
    zfab: Path
    directory: Path
    #: For control threads and this program, for the forwarder, and perhaps for a second worker.
    cores: tuple[int, ...]
    duration: float
    region_size: int = GIB
    #: Frames in the responder's captures. The replay must leave some of a port's 16,383 buffers.
    long_capture: int = 14336
    #: Where `perf record` is to write during this run.
    profile: Path | None = None

    def lcores(self, workers: int = 1) -> str:
        """With only two cores, a second worker shares the control thread's."""
        cores = [*self.cores, self.cores[0]][: 1 + workers]
        return "--lcores=" + ",".join(f"{lcore}@{core}" for lcore, core in enumerate(cores))


@dataclass
class Sample:
    #: Packets a second; or bytes for a transfer, or components for discovery. For clocks,
    #: nanoseconds.
    rate: float
    #: Other figures, each under a name that ends in its unit.
    figures: dict[str, float] = field(default_factory=dict)
    #: The settings that were chosen for a peer.
    settings: str = ""
    #: Why the target is missed whatever the rate.
    shortfall: str = ""


Run = Callable[[Rig], Sample]


def find_program(name: str, *places: Path) -> str:
    path = [*map(str, places), os.environ.get("PATH", ""), "/usr/sbin", "/sbin"]
    found = shutil.which(name, path=os.pathsep.join(path))
    if not found:
        raise Unavailable(f"{name} is not installed")
    return found


def output_of(*words: object, **options: Any) -> str:
    command = [str(word) for word in words]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE, check=False, **options
    )
    if done.returncode:
        raise Invalid(f"{' '.join(command)} failed: {done.stderr.strip()}")
    return done.stdout


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise Invalid(f"gave up waiting until {what}")
        time.sleep(0.005)


def last_words(log: Path) -> str:
    return " / ".join(log.read_text(errors="replace").strip().splitlines()[-3:])


@contextlib.contextmanager
def running(
    command: Sequence[object], log: Path, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """A process that ends with the block, or with this program however that ends."""
    words = ["setpriv", "--pdeathsig=KILL", *map(str, command)]
    with log.open("wb") as stream:
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": stream, "stderr": stream}
        process = subprocess.Popen(words, **(streams | options))
    with process:
        try:
            yield process
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(PATIENCE / 4)
            process.kill()


def timed(read: Callable[[], Any]) -> tuple[float, Any]:
    """A reading and when it was taken: the quickest of three, whose time is the least in doubt."""
    attempts = []
    for _ in range(3):
        before = time.monotonic()
        value = read()
        attempts.append((time.monotonic() - before, before, value))
    took, before, value = min(attempts, key=lambda attempt: attempt[0])
    return before + took / 2, value


def rate_of(count: Callable[[], int], duration: float) -> float:
    """How fast a peer's counter rises, once it has begun to."""
    first = count()
    wait_until(lambda: count() > first, "frames are forwarded")
    time.sleep(WARM_UP)
    start, before = timed(count)
    time.sleep(duration)
    end, after = timed(count)
    if after == before:
        raise Invalid("it stopped forwarding")
    return float(after - before) / (end - start)
