"""zfab and testpmd over af_xdp, and the Linux bridge, between veth pairs in a network namespace.

    generator -> wire0 = port0 -> forwarder -> port1 = wire1

One generator serves all three: testpmd replaying the capture through af_packet, on the control
core. The rate is what wire1 receives, by the kernel's count. The kernel is the limit here, so
frames may overflow a queue. The bridge has no thread: it works on the generator's core.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from namespace import Namespace, NoNamespaces

from . import captures, relay, testpmd
from .node import started
from .rig import Invalid, Rig, Sample, Unavailable, find_program, output_of, rate_of
from .window import watch

OVERFLOWS = ("drop nic-overflow", "drop egress-queue-full")


@contextlib.contextmanager
def private_network() -> Iterator[Namespace]:
    try:
        namespace = Namespace(pairs=2)
    except NoNamespaces as cause:
        raise Unavailable(f"network namespaces cannot be made here: {cause}") from cause
    try:
        for listener in namespace.wires:
            listener.close()
        yield namespace
    finally:
        namespace.close()


def received(namespace: Namespace, interface: str) -> int:
    lines = Path(f"/proc/{namespace.holder.pid}/net/dev").read_text().splitlines()
    return next(int(line.split()[2]) for line in lines if line.split()[0] == f"{interface}:")


@contextlib.contextmanager
def wired() -> Iterator[Namespace]:
    if os.geteuid() != 0:
        raise Unavailable("it needs root")
    find_program("dpdk-testpmd")
    with private_network() as namespace:
        # Otherwise the kernel's own neighbour discovery would be forwarded and counted.
        if Path("/proc/sys/net/ipv6").exists():
            for interfaces in ("all", "default"):
                setting = f"/proc/sys/net/ipv6/conf/{interfaces}/disable_ipv6"
                output_of(*namespace.enter, "tee", setting, input="1")
        yield namespace


@contextlib.contextmanager
def generating(rig: Rig, namespace: Namespace) -> Iterator[None]:
    ports = [captures.small(rig).replay(), "net_af_packet0,iface=wire0"]
    aside = replace(rig, cores=(rig.cores[0], rig.cores[0]))
    with testpmd.forwarding(aside, ports, prefix=namespace.enter, name="generator", mode="io"):
        yield


def delivered(rig: Rig, namespace: Namespace) -> Sample:
    return Sample(rate_of(lambda: received(namespace, "wire1"), rig.duration))


def through_zfab(rig: Rig) -> Sample:
    into, out = ({"device": f"port{n}", "driver": "af_xdp"} for n in range(2))
    samples = []
    with (
        wired() as namespace,
        started(rig, relay.topology([into], [out]), prefix=namespace.enter) as node,
        generating(rig, namespace),
    ):
        if (drivers := {port["driver"] for port in node.show("ports")}) != {"af_xdp"}:
            raise Invalid(f"the ports use {drivers}")
        relay.validate_keys(node, 2)
        window = watch(node, lambda _: samples.append(delivered(rig, namespace)))
    window.expect_no_drops(*OVERFLOWS)
    window.expect_equal("in0 rx_frames", "out0 tx_frames", "drop egress-queue-full")
    return samples[0]


def through_testpmd(rig: Rig) -> Sample:
    ports = [f"net_af_xdp{n},iface=port{n}" for n in range(2)]
    with (
        wired() as namespace,
        testpmd.forwarding(rig, ports, prefix=namespace.enter),
        generating(rig, namespace),
    ):
        return delivered(rig, namespace)


def through_bridge(rig: Rig) -> Sample:
    with wired() as namespace:
        ip, bridge = ([*namespace.enter, find_program(name)] for name in ("ip", "bridge"))
        try:
            output_of(*ip, "link", "add", "br0", "up", "type", "bridge", "mcast_snooping", 0)
        except Invalid as cause:
            raise Unavailable("this kernel has no bridge") from cause
        for port in ("port0", "port1"):
            output_of(*ip, "link", "set", port, "master", "br0")
        output_of(*bridge, "fdb", "add", captures.SINK_MAC, "dev", "port1", "master", "static")
        with generating(rig, namespace):
            return delivered(rig, namespace)
