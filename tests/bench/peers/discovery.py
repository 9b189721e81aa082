"""A generated leaf-spine, and how long zfab takes from its start until the fabric is up."""

from __future__ import annotations

import re
import time
from pathlib import Path

from . import node
from .rig import Invalid, Rig, Sample, output_of, running


def leaf_spine(rig: Rig, components: int) -> Path:
    file = rig.directory / f"leaf-spine-{components}.yaml"
    if not file.exists():
        output_of(rig.zfab, "generate", "leaf-spine", "--components", components, "--output", file)
    return file


def on_every_core(rig: Rig) -> list[str]:
    return ["taskset", "--cpu-list", ",".join(map(str, rig.cores))]


def peak_mib(pid: int) -> float:
    found = re.search(r"^VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)
    if not found:
        raise Invalid(f"process {pid} has gone")
    return int(found[1]) / 1024


def sample(components: int, seconds: float, mib: float, packets: int) -> Sample:
    figures = {"ms": 1000 * seconds, "peak MiB": mib, "control packets sent": float(packets)}
    return Sample(components / seconds, figures)


def bringing_up(components: int, rig: Rig) -> Sample:
    file, log = leaf_spine(rig, components), rig.directory / "zfab.log"
    command = [*on_every_core(rig), rig.zfab, "run", file, "--socket", node.socket_of(rig)]
    start = time.monotonic()
    with running(command, log) as process, node.ready(rig, process, log) as zfab:
        seconds = time.monotonic() - start
        mib, sent = peak_mib(process.pid), zfab.call("status")["manager"]["sent"]
        ready = sum(row["step"] == "ready" for row in zfab.show("discovery"))
    if ready != components:
        raise Invalid(f"{ready} of {components} components are ready")
    return sample(components, seconds, mib, sent)
