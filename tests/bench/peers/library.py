"""64-byte reads by a program that links libzfab, from a bridge through a switch to a memory."""

from __future__ import annotations

import json

from .node import socket_of, started
from .rig import MIB, Invalid, Rig, Sample, Unavailable, output_of
from .transfer import REGION, topology

SPAN = 64 * MIB


def reading(rig: Rig) -> dict[str, Sample]:
    program = rig.zfab.parent / "tests/programs/library_speed"
    if not program.is_file():
        raise Unavailable(f"there is no {program}")
    with started(rig, topology(min(SPAN, rig.region_size))) as node:
        found = json.loads(output_of(program, socket_of(rig), REGION, rig.duration))
        packets = node.show("counters")[0]["consumed"]
    if packets < 2 * found["rate"] * rig.duration:
        raise Invalid(f"{packets} packets are too few for a request and a response to each read")
    return {
        "queued": Sample(found["rate"]),
        "round trip": Sample(found["median"], {"99th percentile, ns": found["p99"]}),
    }
