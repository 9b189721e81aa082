"""OpenSM on ibsim, with the graph that zfab is given: a switch for a switch, else an adapter.

The simulator has loaded the graph before the clock starts, which stops when OpenSM logs that the
subnet is up. The two meet on sockets named after this run, and OpenSM is told the simulated port's
GUID, so it touches no adapter or other simulator that the machine may have.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from .discovery import leaf_spine, on_every_core, peak_mib, sample
from .node import Json
from .rig import Invalid, Rig, Sample, Unavailable, last_words, output_of, running, wait_until

#: Where `./dev bench` unpacks Debian's packages. Installing them would start their services.
UNPACKED = Path(__file__).resolve().parents[3] / "build/opensm"
MANAGER, SIMULATOR = "usr/sbin/opensm", "usr/bin/ibsim"
LIBRARIES = f"usr/lib/{sysconfig.get_config_var('MULTIARCH')}"
SHIM = f"{LIBRARIES}/umad2sim/libumad2sim.so"
#: What ibsim gives to the first port of the first adapter.
MANAGER_GUID = "0x100001"


def root() -> Path:
    for place in (UNPACKED, Path("/")):
        if all((place / file).exists() for file in (MANAGER, SIMULATOR, SHIM)):
            return place
    raise Unavailable("OpenSM and ibsim are not installed")


def version() -> str:
    environment = os.environ | {"LD_LIBRARY_PATH": str(root() / LIBRARIES)}
    found = re.search(r"OpenSM (\S+)", output_of(root() / MANAGER, "--version", env=environment))
    return found[1] if found else "unknown"


def network(topology: Json) -> str:
    """In ibsim's format, whose ports count from 1, and whose first node runs the manager."""
    components: dict[str, Json] = topology["components"]
    cables: dict[str, list[str]] = {name: [] for name in components}
    for link in topology["links"]:
        ends = [end.rsplit(".", 1) for end in link["ends"]]
        for (name, port), (peer, peer_port) in (ends, ends[::-1]):
            cables[name].append(f'[{int(port) + 1}]\t"{peer}"[{int(peer_port) + 1}]\n')
    records = []
    for name in sorted(components, key=lambda name: components[name].get("manager") != "primary"):
        kind = "Switch" if components[name]["kind"] == "switch" else "Hca"
        heading = f'{kind}\t{components[name]["interfaces"]} "{name}"\n'
        records.append(heading + "".join(cables[name]))
    return "\n".join(records)


def await_words(process: subprocess.Popen[bytes], log: Path, pattern: str) -> re.Match[str]:
    def search() -> re.Match[str] | None:
        return re.search(pattern, log.read_text(errors="replace")) if log.exists() else None

    wait_until(lambda: search() or process.poll() is not None, f"{log.name} has '{pattern}'")
    if found := search():
        return found
    raise Invalid(f"{log.stem} ended early: {last_words(log)}")


@contextlib.contextmanager
def simulating(rig: Rig, topology: Json, place: Path, environment: dict[str, str]) -> Iterator[int]:
    file, log = place / "network", place / "ibsim.log"
    file.write_text(network(topology))
    nodes = topology["components"].values()
    switches = sum(node["kind"] == "switch" for node in nodes)
    ports = sum(node["interfaces"] + 1 for node in nodes)
    limits = ["-N", len(nodes) + 1, "-S", switches + 1, "-P", ports + 1]
    command = [*on_every_core(rig), root() / SIMULATOR, "-s", "-n", *limits, file]
    with running(["stdbuf", "-oL", *command], log, env=environment) as process:
        await_words(process, log, "Network simulator ready")
        yield process.pid


def bringing_up(components: int, rig: Rig) -> Sample:
    topology = json.loads(output_of(rig.zfab, "check", leaf_spine(rig, components), "--json"))
    place = Path(tempfile.mkdtemp(prefix="opensm-", dir=rig.directory))
    log, console = place / "opensm.log", place / "console.log"
    environment = os.environ | dict.fromkeys(["OSM_TMP_DIR", "OSM_CACHE_DIR"], str(place))
    environment |= {"LD_LIBRARY_PATH": str(root() / LIBRARIES)}
    environment |= {"IBSIM_SOCKNAME": f"zfab-bench-{os.getpid()}"}
    environment.pop("IBSIM_SERVER_NAME", None)
    command = [*on_every_core(rig), "env", f"LD_PRELOAD={root() / SHIM}", root() / MANAGER]
    command += ["--config", os.devnull, "--guid", MANAGER_GUID, "--console", "local"]
    command += ["--log_file", log, "-d2"]  # which flushes each line

    with simulating(rig, topology, place, environment) as simulator:
        start = time.monotonic()
        with running(command, console, env=environment, cwd=place, stdin=subprocess.PIPE) as opensm:
            await_words(opensm, log, "SUBNET UP")
            seconds = time.monotonic() - start
            mib = peak_mib(opensm.pid) + peak_mib(simulator)
            assert opensm.stdin
            opensm.stdin.write(b"status\n")
            opensm.stdin.flush()
            sent = int(await_words(opensm, console, r"QP0 MADs sent\s*: (\d+)\n")[1])
    addressed = len(re.findall(r"^0x", (place / "guid2lid").read_text(), re.MULTILINE))
    if addressed != components:
        raise Invalid(f"OpenSM gave an address to {addressed} of {components} nodes")
    return sample(components, seconds, mib, sent)
