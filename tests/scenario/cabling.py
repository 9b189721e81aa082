"""A server whose interfaces port0 and port1 are cabled to wire0 and wire1 of a neighbour.

Each of the two is a network namespace. It takes real root, as XDP does.
"""

from __future__ import annotations

import ctypes
import json
import os
import re
import socket
from typing import Any

from network import Host
from packets import ETHERTYPE

CLONE_NEWNET = 0x40000000
SO_RCVBUFFORCE = 33


def shell(where: Host, script: str) -> str:
    return where.run("sh", "-ec", script)


def join(descriptor: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(descriptor, CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "setns")


def cpu_mask() -> str:
    bits = sum(1 << cpu for cpu in os.sched_getaffinity(0))
    words = range((bits.bit_length() - 1) // 32, -1, -1)
    return ",".join(f"{bits >> 32 * word & 0xFFFFFFFF:x}" for word in words)


class Cabling:
    def __init__(self) -> None:
        self.server = Host()
        self.neighbour = Host()
        self.sockets: list[socket.socket] = []

    def plug(self, queues: int = 1) -> None:
        """portN gets the address 10.0.N.1, and wireN 10.0.N.2."""
        shape = f"numrxqueues {queues} numtxqueues {queues}"
        far = f"{shape} netns {self.neighbour.holder.pid}"
        pair = f"ip link add port$n {shape} type veth peer name wire$n {far}"
        near_end = "ip address add 10.0.$n.1/24 dev port$n; ip link set port$n up"
        far_end = "ip address add 10.0.$n.2/24 dev wire$n; ip link set wire$n up"
        shell(self.server, f"for n in 0 1; do {pair}; {near_end}; done")
        shell(self.neighbour, f"for n in 0 1; do {far_end}; done")

    def open(self, where: Host, family: int, kind: int) -> socket.socket:
        with (
            open("/proc/thread-self/ns/net", "rb") as home,
            open(f"/proc/{where.holder.pid}/ns/net", "rb") as there,
        ):
            join(there.fileno())
            try:
                made = socket.socket(family, kind)
            finally:
                join(home.fileno())
        made.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 24)
        made.settimeout(10)
        self.sockets.append(made)
        return made

    def raw(self, device: str, ethertype: int = ETHERTYPE) -> socket.socket:
        where = self.server if device.startswith("port") else self.neighbour
        made = self.open(where, socket.AF_PACKET, socket.SOCK_RAW)
        made.bind((device, ethertype))
        return made

    def ping(self) -> None:
        shell(self.neighbour, "ping -c 1 -W 10 10.0.0.1")

    def link(self, device: str = "port0") -> dict[str, Any]:
        details: dict[str, Any] = json.loads(shell(self.server, f"ip -d -j link show {device}"))[0]
        return details

    def steer(self, queue: int) -> None:
        """Has all that wire0 sends arrive on one receive queue of port0."""
        queues = "/sys/class/net/wire0/queues"
        script = (
            f"mount -t sysfs sysfs /sys; for q in {queues}/tx-*; do echo 0 > $q/xps_cpus; done;"
            f" echo {cpu_mask()} > {queues}/tx-{queue}/xps_cpus"
        )
        shell(self.neighbour, f"unshare --mount sh -ec '{script}'")

    def redirected(self) -> list[int]:
        """By receive queue, the frames that XDP took from port0."""
        counters = shell(self.server, "ethtool -S port0")
        return [int(count) for count in re.findall(r"rx_queue_\d+_xdp_redirect: (\d+)", counters)]

    def close(self) -> None:
        for made in self.sockets:
            made.close()
        for host in (self.server, self.neighbour):
            host.holder.communicate()
