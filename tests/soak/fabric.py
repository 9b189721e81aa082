"""The fabric that is soaked, and the traffic that crosses it.

Each node has a bridge, a switch and a memory. The switches form a triangle, and node c's memory
has a second link, to node a's switch.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

NODES = ("a", "b", "c")
PRIMARY, SECONDARY = "host0", "host1"
BRIDGES = ["host0", "host1", "host2"]

COMPONENTS: dict[str, dict[str, Any]] = {
    "host0": {"kind": "bridge", "node": "a", "manager": "primary"},
    "sw0": {"kind": "switch", "node": "a", "interfaces": 7},
    "mem0": {"kind": "memory", "node": "a", "size": "16MiB", "file": "mem0.media"},
    "host1": {"kind": "bridge", "node": "b", "manager": "secondary"},
    "sw1": {"kind": "switch", "node": "b", "interfaces": 6},
    "mem1": {"kind": "memory", "node": "b", "size": "16MiB", "file": "mem1.media"},
    "host2": {"kind": "bridge", "node": "c"},
    "sw2": {"kind": "switch", "node": "c", "interfaces": 6},
    "mem2": {"kind": "memory", "node": "c", "size": "16MiB"},
}

#: The fabric stays whole without any one of these.
REDUNDANT_LINKS = [
    ("sw0.1", "sw1.1"),
    ("sw0.2", "sw2.1"),
    ("sw1.2", "sw2.2"),
    ("sw0.6", "mem2.1"),
    ("sw2.3", "mem2.0"),
]
LINKS = [
    *REDUNDANT_LINKS,
    *((f"sw{number}.0", f"host{number}.0") for number in range(3)),
    *((f"sw{number}.3", f"mem{number}.0") for number in range(2)),
]

#: The memories of each region.
LASTING_REGIONS = {"volatile": ["mem2"], "stored": ["mem0"], "striped": ["mem1", "mem2"]}
REGIONS = LASTING_REGIONS | {"plugged": ["spare"], "added": ["mem2"]}


@dataclass(frozen=True)
class Route:
    """What one stream uses: it changes its lane as `writer`, and checks it as `reader`."""

    region: str
    lane: int
    writer: str
    reader: str

    def __str__(self) -> str:
        return f"{self.region}[{self.lane}]"

    def needs(self) -> set[str]:
        return {self.writer, self.reader, *REGIONS[self.region]}


ROUTES = [
    Route("volatile", 0, "host0", "host1"),
    Route("volatile", 1, "host1", "host2"),
    Route("volatile", 2, "host2", "host2"),
    Route("stored", 0, "host1", "host0"),
    Route("striped", 0, "host2", "host1"),
]
PLUGGED_ROUTES = [Route("plugged", 0, "guest", "host1"), Route("added", 0, "host1", "guest")]


@dataclass(frozen=True)
class Plug:
    """Where a spare memory and a guest bridge go: a node each, and a switch on any node."""

    spare_node: str
    spare_switch: str
    guest_node: str
    guest_switch: str


def node_of(name: str) -> str:
    """Of a lasting component, or of one of its interfaces."""
    return str(COMPONENTS[name.partition(".")[0]]["node"])


def components_on(node: str) -> set[str]:
    return {name for name in COMPONENTS if node_of(name) == node}


def region(name: str, users: list[str]) -> dict[str, object]:
    memories = REGIONS[name]
    memory = memories if len(memories) > 1 else memories[0]
    return {"memory": memory, "size": "1MiB", "read-write": users}


def topology(plug: Plug | None = None) -> str:
    components = {name: dict(settings) for name, settings in COMPONENTS.items()}
    links = list(LINKS)
    regions = {name: region(name, BRIDGES) for name in LASTING_REGIONS}
    for number, settings in enumerate(components.values()):
        settings["clock"] = {"offset": f"{number * 100 - 300}ms", "drift": f"{100 - number * 25}ppm"}
    if plug:
        components["spare"] = {"kind": "memory", "node": plug.spare_node, "size": "16MiB"}
        components["guest"] = {"kind": "bridge", "node": plug.guest_node}
        links += [(f"{plug.spare_switch}.4", "spare.0"), (f"{plug.guest_switch}.5", "guest.0")]
        regions |= {way.region: region(way.region, ["guest", "host1"]) for way in PLUGGED_ROUTES}
    ports = {f"p{node}": {"node": node, "device": "eth0"} for node in NODES}
    ports["pb"]["driver"] = "af_packet"
    return json.dumps(
        {
            "fabric": "soak",
            "keepalive": "400ms",  # for a machine that withholds the CPU from a node
            "ports": ports,
            "components": components,
            "links": links,
            "regions": regions,
            "time": {"soak": {"grandmaster": PRIMARY, "alternate": SECONDARY}},
        },
        indent=1,
    )
