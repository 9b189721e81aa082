"""Open vSwitch with DPDK, on the same ports, frames and core as zfab.

One PMD thread runs one flow, which rewrites both MAC addresses. The daemons have a directory and a
network namespace of their own, so they meet no Open vSwitch that the machine may run. The rate is
the rise of the null port's count of sent packets.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import socket
from collections.abc import Iterator
from pathlib import Path

from . import captures
from .rig import NO_HUGEPAGES, PATIENCE, Invalid, Rig, Sample, Unavailable
from .rig import last_words, output_of, rate_of, running, wait_until
from .veth import private_network

#: Where `./dev bench` unpacks Debian's packages. Installing them would start their services.
UNPACKED = Path(__file__).resolve().parents[3] / "build/openvswitch"
SWITCH = "usr/lib/openvswitch-switch-dpdk/ovs-vswitchd-dpdk"
SCHEMA = "usr/share/openvswitch/vswitch.ovsschema"
FLOW = "in_port=1,actions=mod_dl_src:02:00:00:00:00:03,mod_dl_dst:02:00:00:00:00:04,output:2"


def installed(path: str) -> Path:
    for root in (UNPACKED, Path("/")):
        if (root / SWITCH).exists():
            return root / path
    raise Unavailable("Open vSwitch with DPDK is not installed")


class Daemons:
    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.directory = rig.directory / "ovs"
        self.directory.mkdir(exist_ok=True)
        places = ("OVS_RUNDIR", "OVS_LOGDIR", "OVS_DBDIR", "OVS_SYSCONFDIR", "RUNTIME_DIRECTORY")
        self.environment = os.environ | dict.fromkeys(places, str(self.directory))
        self.control = self.directory / "switch.ctl"

    def tool(self, name: str, *words: object) -> None:
        output_of(installed(f"usr/bin/{name}"), *words, env=self.environment)

    @contextlib.contextmanager
    def daemon(self, name: str, command: list[object], listens: Path) -> Iterator[None]:
        log = self.directory / f"{name}.log"
        listens.unlink(missing_ok=True)
        with running(command, log, env=self.environment) as process:
            wait_until(lambda: listens.exists() or process.poll() is not None, f"{name} starts")
            if process.poll() is not None:
                raise Invalid(f"{name} did not start: {last_words(log)}")
            yield

    def database(self) -> contextlib.AbstractContextManager[None]:
        file, listens = self.directory / "conf.db", self.directory / "db.sock"
        file.unlink(missing_ok=True)
        self.tool("ovsdb-tool", "create", file, installed(SCHEMA))
        command = [installed("usr/sbin/ovsdb-server"), file, f"--remote=punix:{listens}"]
        return self.daemon("ovsdb-server", [*command], listens)

    def configure_dpdk(self) -> None:
        control, forwarder = self.rig.cores[:2]
        settings = {
            "dpdk-init": "true",
            "dpdk-extra": " ".join([*NO_HUGEPAGES, "--legacy-mem", "-m", "512"]),
            "dpdk-lcore-mask": hex(1 << control),
            "pmd-cpu-mask": hex(1 << forwarder),
            "per-port-memory": "true",
        }
        pairs = (f'other_config:{key}="{value}"' for key, value in settings.items())
        self.tool("ovs-vsctl", "--no-wait", "init", "--", "set", "Open_vSwitch", ".", *pairs)

    def add_bridge(self, ports: dict[str, str]) -> None:
        words = "add-br br0 -- set bridge br0 datapath_type=netdev fail_mode=secure".split()
        for number, (name, device) in enumerate(ports.items(), 1):
            words += f"-- add-port br0 {name} -- set interface {name} type=dpdk".split()
            words += [f"ofport_request={number}", f'options:dpdk-devargs="{device}"']
        self.tool("ovs-vsctl", *words)
        self.tool("ovs-ofctl", "add-flow", "br0", FLOW)

    def sent(self) -> int:
        """Asks as ovs-appctl does, without the time that starting it would take."""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(PATIENCE)
            connection.connect(str(self.control))
            request = {"method": "dpctl/show", "params": ["-s"], "id": 0}
            connection.sendall(json.dumps(request).encode())
            reply = connection.recv(1 << 16).decode()
        if not (found := re.search(r": out0 .*?TX packets:(\d+) ", reply)):
            log = self.directory / "ovs-vswitchd.log"
            raise Invalid(f"Open vSwitch has no null port: {last_words(log)}")
        return int(found[1])


def replaying(rig: Rig) -> Sample:
    switch = installed(SWITCH)
    if not os.access("/dev/net/tun", os.R_OK | os.W_OK):
        raise Unavailable("it needs /dev/net/tun, which may need root")
    daemons = Daemons(rig)
    with private_network() as namespace, daemons.database():
        daemons.configure_dpdk()
        command: list[object] = [*namespace.enter, switch, f"--unixctl={daemons.control}"]
        with daemons.daemon("ovs-vswitchd", command, daemons.control):
            daemons.add_bridge({"in0": captures.small(rig).replay(), "out0": captures.null_port()})
            return Sample(rate_of(daemons.sent, rig.duration))
