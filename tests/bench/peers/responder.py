"""A memory that answers replayed 64-byte Reads, each checked against its ZMMU and R-Key.

The replay and a null port are linked straight to the memory, so no relay is in the rate. The
requests name the external behind the null port as their source. `zfab write` first fills the
region. Access Key checking is turned on and proved, as for a switch. A rate counts only if every
request was answered, and the answers' sizes show 64 bytes of data, or none for a wrong R-Key.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from . import captures, relay, transfer
from .captures import MEMORY_CID, READ_SIZE, RO_RKEY, RW_RKEY, SHORT_CAPTURE, SINK_CID, SOURCE_CID
from .captures import WRONG_RKEY, Capture, null_port
from .node import Json, Node, started
from .rig import MIB, Rig, Sample
from .window import Prober, Window, watch

# From the map in docs/control-space.md, and control/layout/tables/access.def.
PA_CONTROL, AKEY_ENABLE_BIT = 0x202008, 0
SINK_AKEY = 0x210000 + 4 * SINK_CID + 1

EMPTY_RESPONSE = 16
FLOODED_REGION = 4 * MIB
ANSWERS = "mem0.2 tx_packets"


def topology(capture: Capture, size: int) -> Json:
    grants = {"read-write": ["host0"], "read-only": ["sink"]}
    keys = {"ro_rkey": RO_RKEY, "rw_rkey": RW_RKEY}
    return {
        "fabric": "bench",
        "ports": {"in0": {"vdev": capture.replay()}, "out0": {"vdev": null_port()}},
        "components": {
            "host0": {"kind": "bridge", "manager": "primary"},
            "mem0": {"kind": "memory", "size": size, "cid": MEMORY_CID},
            "source": {"kind": "external", "port": "in0", "cid": SOURCE_CID},
            "sink": {"kind": "external", "port": "out0", "cid": SINK_CID},
        },
        "links": [["host0.0", "mem0.0"], ["mem0.1", "source.0"], ["mem0.2", "sink.0"]],
        "regions": {transfer.REGION: {"memory": "mem0", "size": size, **grants, **keys}},
    }


def validate_keys(node: Node) -> None:
    node.set_bit("mem0", PA_CONTROL, AKEY_ENABLE_BIT)
    (right,) = node.control_read("mem0", SINK_AKEY, 1)
    node.control_write("mem0", SINK_AKEY, bytes([right ^ 1]))
    relay.wait_for_refusals(node)
    node.control_write("mem0", SINK_AKEY, bytes([right]))


@contextlib.contextmanager
def serving(rig: Rig, capture: Capture) -> Iterator[Node]:
    with started(rig, topology(capture, rig.region_size)) as node:
        transfer.fill(node)
        validate_keys(node)
        yield node


def answered(window: Window, capture: Capture, payload: int) -> float:
    for counter in (ANSWERS, "out0 tx_frames"):
        window.expect_equal("in0 rx_frames", counter, times=capture.packets_per_frame)
    window.expect_equal(ANSWERS, "mem0.2 tx_bytes", times=EMPTY_RESPONSE + payload)
    return window.rate(ANSWERS)


def random_reads(rig: Rig, bundled: bool) -> Sample:
    capture = captures.reads(rig, rig.long_capture, bundled)
    with serving(rig, capture) as node:
        window = watch(node)
    window.expect_no_drops()
    touched = rig.long_capture * capture.packets_per_frame * READ_SIZE
    return Sample(answered(window, capture, READ_SIZE), {"distinct data, MiB": touched / MIB})


def relayed_reads(rig: Rig, bundled: bool) -> Sample:
    """The very frames of random_reads(), through a switch to the null port."""
    capture = captures.reads(rig, rig.long_capture, bundled)
    return relay.plain(lambda _: capture, rig, sink_cid=MEMORY_CID)


def probed(rig: Rig, wrong_key: bool) -> Sample:
    """So few addresses that good requests stay in the cache, and are at their fastest."""
    rig = replace(rig, region_size=FLOODED_REGION)
    capture = captures.reads(rig, SHORT_CAPTURE, rkey=WRONG_RKEY if wrong_key else RO_RKEY)
    with serving(rig, capture) as node:
        prober = Prober(node, "mem0")
        window = watch(node, prober)
    if wrong_key:
        window.expect_no_drops("drop bad-rkey")
        window.expect_equal("in0 rx_frames", "drop bad-rkey")
    else:
        window.expect_no_drops()
    return Sample(answered(window, capture, 0 if wrong_key else READ_SIZE), prober.figures())
