"""ptp4l with software timestamps at both ends of a veth pair, and its raw offsets.

Both run free, and without the capability to set a clock. A free-running ptp4l logs one offset a
second at most, so they are asked of it with pmc.
"""

from __future__ import annotations

import contextlib
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from .rig import Invalid, Rig, find_program, last_words, output_of, running, wait_until

#: Where `./dev bench` unpacks Debian's package. Installing it would add its services.
UNPACKED = Path(__file__).resolve().parents[3] / "build/linuxptp/usr/sbin"
#: Eight exchanges a second, as zfab's default has.
LOG_INTERVAL = -3
SETTINGS = {
    "free_running": 1,
    "logSyncInterval": LOG_INTERVAL,
    "logMinDelayReqInterval": LOG_INTERVAL,
    "logAnnounceInterval": LOG_INTERVAL,
    "summary_interval": LOG_INTERVAL,
    "announceReceiptTimeout": 16,
    "tx_timestamp_timeout": 100,
}
#: Put before a command, so that it cannot set a clock even as root.
WITHOUT_SYS_TIME = ["setpriv", "--bounding-set=-sys_time", "--inh-caps=-sys_time"]
STATUS = re.compile(r"master_offset\s+(-?\d+)\s+ingress_time\s+(\d+)")


def version() -> str:
    return output_of(find_program("ptp4l", UNPACKED), "-v").strip()


class Follower:
    def __init__(self, pmc: subprocess.Popen[bytes], answers: Path) -> None:
        self.pmc = pmc
        self.answers = answers

    def ask(self) -> None:
        """More often than it takes samples, so that none is missed."""
        assert self.pmc.stdin
        self.pmc.stdin.write(b"GET TIME_STATUS_NP\n")
        self.pmc.stdin.flush()

    def offsets(self, since: int = 0) -> list[float]:
        """One for each Sync that came after `since`, by CLOCK_REALTIME, in nanoseconds."""
        answers = STATUS.findall(self.answers.read_text())
        found = {int(when): float(offset) for offset, when in answers}
        return [offset for when, offset in found.items() if when > since]


@contextlib.contextmanager
def following(rig: Rig, enter: Sequence[str], ends: Sequence[str]) -> Iterator[Follower]:
    """The first of `ends` is the master's interface."""
    ptp4l, pmc = (find_program(name, UNPACKED) for name in ("ptp4l", "pmc"))
    harmless = [*enter, *WITHOUT_SYS_TIME]
    options = [f"--{name}={value}" for name, value in SETTINGS.items()]
    with contextlib.ExitStack() as stack:
        for end, role in zip(ends, ("masterOnly", "slaveOnly")):
            address, log = rig.directory / role, rig.directory / f"{role}.log"
            own = ["-i", end, f"--{role}=1", f"--uds_address={address}"]
            command = [*harmless, ptp4l, "-2", "-S", "-m", "-q", *options, *own]
            process = stack.enter_context(running(command, log))
        wait_until(
            lambda: process.poll() is not None or "master offset" in log.read_text(),
            "ptp4l follows",
        )
        if process.poll() is not None:
            raise Invalid(f"ptp4l did not start: {last_words(log)}")
        answers = rig.directory / "pmc.log"
        command = [*harmless, pmc, "-u", "-b", "0", "-s", str(address), "-i", f"{address}.pmc"]
        asker = stack.enter_context(running(command, answers, stdin=subprocess.PIPE))
        yield Follower(asker, answers)
