"""The machine and the versions that the figures belong to."""

from __future__ import annotations

import datetime
import os
import platform
import re
from collections.abc import Callable
from pathlib import Path

from . import linuxptp, opensm, ovs
from .captures import SEED
from .node import Json
from .rig import Invalid, Rig, Unavailable, output_of


def cpu_model() -> str:
    found = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else platform.machine()


def first_line(*command: object) -> str:
    try:
        return output_of(*command).partition("\n")[0]
    except (Invalid, OSError):
        return "unknown"


def ovs_version() -> str:
    try:
        return first_line(ovs.installed(ovs.SWITCH), "--version").split()[-1]
    except Unavailable:
        return "none"


def version_of(version: Callable[[], str]) -> str:
    try:
        return version()
    except (Unavailable, Invalid, OSError):
        return "none"


def describe(rig: Rig, repeats: int) -> Json:
    git = ["git", "-C", Path(__file__).parent]
    return {
        "date": datetime.date.today().isoformat(),
        "cpu": cpu_model(),
        "cores": list(rig.cores),
        "load before": round(os.getloadavg()[0], 2),
        "linux": platform.release(),
        "zfab": first_line(rig.zfab, "--version").removeprefix("zfab "),
        "checkout": first_line(*git, "describe", "--always", "--dirty"),
        "dpdk": first_line("pkg-config", "--modversion", "libdpdk"),
        "open vswitch": ovs_version(),
        "opensm": version_of(opensm.version),
        "linuxptp": version_of(linuxptp.version),
        "seconds a run": rig.duration,
        "repeats": repeats,
        "seed": SEED,
    }
