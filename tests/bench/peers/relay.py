"""zfab as a switch between a replay and a null port.

The real manager routes between externals. It leaves Access Key validation off, so each run turns
that on, and proves it: with the frames' key taken out of an interface's mask, they are dropped.
A rate counts only if every packet that came in left in a frame of its own, and none was dropped.
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator, Sequence

from . import captures
from .captures import MANY_CIDS, SINK_CID, SOURCE_CID, Capture, Source, null_port
from .node import Json, Node, started
from .rig import Invalid, Rig, Sample, wait_until
from .window import Prober, Window, counts_of, watch

# From the map in docs/control-space.md, and control/layout/tables/interface.def.
INTERFACES, INTERFACE_STRIDE = 0x1000, 0x200
I_CONTROL, AKEY_VALIDATION_BIT = 12, 7
INGRESS_MASK, EGRESS_MASK = 160, 168
LPRT, LPRT_ROW = 0x300000, 16

OUR_KEY, ANOTHER_KEY = 1 << 0, 1 << 1
REWRITES_A_SECOND = 1000


def topology(inputs: Sequence[Json], outputs: Sequence[Json], sink_cid: int = SINK_CID) -> Json:
    """Input N is on sw0.(1 + N), and the outputs follow. Output N has the CID sink_cid + N."""
    ports = {f"in{n}": port for n, port in enumerate(inputs)}
    ports |= {f"out{n}": port for n, port in enumerate(outputs)}
    cids = [SOURCE_CID - n for n in range(len(inputs))]
    cids += [sink_cid + n for n in range(len(outputs))]
    externals = {
        f"{port}-end": {"kind": "external", "port": port, "cid": cid}
        for port, cid in zip(ports, cids)
    }
    own = {"host0": {"kind": "bridge", "manager": "primary"}, "sw0": {"kind": "switch"}}
    links = [[f"sw0.{n}", f"{name}.0"] for n, name in enumerate(["host0", *externals])]
    return {"fabric": "bench", "ports": ports, "components": own | externals, "links": links}


def wait_for_refusals(node: Node) -> None:
    before = counts_of(node, "drops")["drop bad-akey"]
    wait_until(
        lambda: counts_of(node, "drops")["drop bad-akey"] > before, "a wrong Access Key is refused"
    )


def set_mask(node: Node, interface: int, mask: int, keys: int) -> None:
    address = INTERFACES + INTERFACE_STRIDE * interface + mask
    node.control_write("sw0", address, keys.to_bytes(8, "little"))


def validate_keys(node: Node, interfaces: int, prove: bool = True) -> None:
    """The proof needs sound packets to be arriving at sw0.1."""
    for interface in range(1, 1 + interfaces):
        set_mask(node, interface, INGRESS_MASK, OUR_KEY)
        set_mask(node, interface, EGRESS_MASK, OUR_KEY)
        control = INTERFACES + INTERFACE_STRIDE * interface + I_CONTROL
        node.set_bit("sw0", control, AKEY_VALIDATION_BIT)
    if prove:
        set_mask(node, 1, INGRESS_MASK, ANOTHER_KEY)
        wait_for_refusals(node)
        set_mask(node, 1, INGRESS_MASK, OUR_KEY)


@contextlib.contextmanager
def switching(
    rig: Rig, capture: Capture, outputs: int = 1, sink_cid: int = SINK_CID, prove: bool = True
) -> Iterator[Node]:
    nulls = [{"vdev": null_port(n)} for n in range(outputs)]
    with started(rig, topology([{"vdev": capture.replay()}], nulls, sink_cid)) as node:
        validate_keys(node, 1 + outputs, prove)
        yield node


def route_to(node: Node, cid: int) -> bytes:
    return node.control_read("sw0", LPRT + LPRT_ROW * cid, LPRT_ROW)


def relayed(window: Window, capture: Capture, outputs: int = 1) -> float:
    sent = [f"sw0.{2 + n} tx_packets" for n in range(outputs)]
    frames = [f"out{n} tx_frames" for n in range(outputs)]
    window.expect_no_drops()
    window.expect_equal("in0 rx_frames", *sent, times=capture.packets_per_frame)
    window.expect_equal("in0 rx_frames", *frames, times=capture.packets_per_frame)
    return window.rate(*sent)


def plain(source: Source, rig: Rig, sink_cid: int = SINK_CID) -> Sample:
    capture = source(rig)
    with switching(rig, capture, sink_cid=sink_cid) as node:
        return Sample(relayed(watch(node), capture))


def routed_widely(source: Source, rig: Rig) -> Sample:
    capture = source(rig)
    with switching(rig, capture) as node:
        rows = route_to(node, SINK_CID) * len(MANY_CIDS)
        node.control_write("sw0", LPRT + LPRT_ROW * MANY_CIDS[0], rows)
        return Sample(relayed(watch(node), capture))


def probed(rig: Rig) -> Sample:
    capture = captures.small(rig)
    with switching(rig, capture) as node:
        prober = Prober(node, "sw0")
        return Sample(relayed(watch(node, prober), capture), prober.figures())


def flooded(rig: Rig) -> Sample:
    drops = ("drop bad-pcrc", "drop bad-ecrc")
    with switching(rig, captures.bad_crcs(rig), prove=False) as node:
        prober = Prober(node, "sw0")
        window = watch(node, prober)
    window.expect_no_drops(*drops)
    window.expect_equal("in0 rx_frames", *drops)
    if window.most["out0 tx_frames"]:
        raise Invalid("packets with a bad CRC got through")
    return Sample(window.rate("node dropped"), prober.figures())


def undisturbed(rig: Rig) -> Sample:
    """What rewritten() is compared with: the same ports, and no writes."""
    capture = captures.small(rig)
    with switching(rig, capture, outputs=2) as node:
        return Sample(relayed(watch(node), capture, outputs=2))


def rewritten(rig: Rig) -> Sample:
    """Each write moves the route in use to the other of two null ports."""
    capture = captures.small(rig)
    written = 0

    def rewrite(duration: float) -> None:
        nonlocal written
        start = time.monotonic()
        while (elapsed := time.monotonic() - start) < duration:
            if (early := written / REWRITES_A_SECOND - elapsed) > 0:
                time.sleep(early)
            node.control_write("sw0", LPRT + LPRT_ROW * SINK_CID, routes[written % 2])
            written += 1

    with switching(rig, capture, outputs=2) as node:
        routes = [route_to(node, SINK_CID + 1), route_to(node, SINK_CID)]
        window = watch(node, rewrite)
    if not window.most["out1 tx_frames"]:
        raise Invalid("the rewritten route was never used")
    pace = written / rig.duration
    sample = Sample(relayed(window, capture, outputs=2), {"rewrites a second": pace})
    if pace < 0.98 * REWRITES_A_SECOND:
        sample.shortfall = "the rewrites did not keep their pace"
    return sample


def two_workers(rig: Rig) -> Sample:
    replays = [captures.small(rig, sink_cid=SINK_CID + n) for n in range(2)]
    inputs = [{"vdev": capture.replay(n)} for n, capture in enumerate(replays)]
    outputs = [{"vdev": null_port(n)} for n in range(2)]
    with started(rig, topology(inputs, outputs), workers=2) as node:
        validate_keys(node, 4)
        window = watch(node)
    window.expect_no_drops()
    for n in range(2):
        window.expect_equal(f"in{n} rx_frames", f"out{n} tx_frames")
        window.expect_equal(f"in{n} rx_frames", f"worker {n} sent")
    return Sample(window.rate("sw0.3 tx_packets", "sw0.4 tx_packets"))
