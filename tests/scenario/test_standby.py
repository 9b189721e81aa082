"""A primary and a secondary manager, as a user meets them."""

import random
import signal
import threading

from lab import MIB, eventually, freeze

TRIANGLE = """\
fabric: lab
keepalive: 400ms
ports:
  pa: {node: a, device: eth0}
  pb: {node: b, device: eth0}
  pc: {node: c, device: eth0}
components:
  host0: {kind: bridge, node: a, manager: primary}
  sw0:   {kind: switch, node: a}
  host1: {kind: bridge, node: b, manager: secondary}
  sw1:   {kind: switch, node: b}
  sw2:   {kind: switch, node: c}
  mem0:  {kind: memory, node: c, size: 64MiB}
links:
  - [host0.0, sw0.0]
  - [host1.0, sw1.0]
  - [mem0.0, sw2.0]
  - [sw0.1, sw1.1]
  - [sw0.2, sw2.1]
  - [sw1.2, sw2.2]
regions:
  scratch: {memory: mem0, size: 64MiB, read-write: [host0, host1]}
"""


RACK = """\
fabric: rack
components:
  host0: {kind: bridge, manager: primary}
  sw0:   {kind: switch}
  sw1:   {kind: switch}
  mem0:  {kind: memory, size: 1MiB}
  host1: {kind: bridge, manager: secondary}
links: [[host0.0, sw0.0], [sw0.1, sw1.0], [sw1.1, mem0.0], [sw1.2, host1.0]]
regions:
  scratch: {memory: mem0, size: 1MiB, read-write: [host0, host1]}
"""


def active(rows):
    return [row["component"] for row in rows if row["active"]]


def owner(zfab, component):
    """The CID that a component names as its PFM, read in band."""
    word = int.from_bytes(zfab("control", "read", component, 176, 8).bytes, "little")
    return word >> 24 & 0xFFF


def expect_active(servers, node, manager, components):
    servers.zfab(node, "wait")
    cids = {row["name"]: row["cid"] for row in servers.show(node, "components")}
    for component in components:
        assert owner(lambda *words: servers.zfab(node, *words), component) == cids[manager]
    for name in servers.nodes:
        assert active(servers.show(name, "managers")) == [manager]


class Transfers(threading.Thread):
    """Writes and reads back from node b until it is stopped."""

    def __init__(self, servers):
        super().__init__()
        self.servers, self.rounds, self.failure, self.stopping = servers, 0, None, False

    def run(self):
        try:
            while not self.stopping:
                data = random.Random(self.rounds).randbytes(4 * MIB)
                self.servers.zfab("b", "write", "scratch", 0, stdin=data)
                same = self.servers.zfab("b", "read", "scratch", 0, len(data)).bytes == data
                assert same, "the data came back changed"
                self.rounds += 1
        except AssertionError as failure:
            self.failure = failure

    def carry_on(self):
        goal = self.rounds + 1
        eventually(lambda: self.rounds >= goal or self.failure, "data has flowed")
        assert not self.failure


def test_killing_the_primarys_node_loses_no_byte_and_it_takes_the_fabric_back(bridged):
    bridged.start_all(TRIANGLE)
    regions = bridged.show("a", "regions")
    assert "on node 'a'" in bridged.zfab("b", "control", "read", "mem0", 0, 4, status=1).err

    transfers = Transfers(bridged)
    transfers.start()
    try:
        transfers.carry_on()
        bridged.lab.kill(bridged.nodes.pop("a"))
        expect_active(bridged, "b", "host1", ["host1", "sw1", "sw2", "mem0"])
        assert "host0 is C-Down: the primary manager's node" in bridged.zfab("b", "wait").err
        assert "on node 'b'" in bridged.zfab("c", "control", "read", "mem0", 0, 4, status=1).err
        assert bridged.show("b", "regions") == regions
        transfers.carry_on()

        bridged.start("a", TRIANGLE)
        expect_active(bridged, "a", "host0", ["host0", "sw0", "host1", "sw1", "sw2", "mem0"])
        bridged.zfab("a", "verify")
        transfers.carry_on()
    finally:
        transfers.stopping = True
        transfers.join()
    assert not transfers.failure
    assert bridged.show("a", "regions") == regions
    assert [row["state"] for row in bridged.show("b", "managers")] == ["active", "standby"]
    events = [row["event"] for row in bridged.show("b", "events") if row["component"] == "host1"]
    assert events.index("takeover") < events.index("standby")


def test_a_primary_that_was_frozen_finds_itself_replaced(bridged):
    bridged.start_all(TRIANGLE)
    freeze(bridged.nodes["a"])
    try:
        bridged.zfab("b", "wait")
        assert active(bridged.show("b", "managers")) == ["host1"]
    finally:
        bridged.nodes["a"].send_signal(signal.SIGCONT)
    eventually(lambda: active(bridged.show("b", "managers")) == ["host0"], "host1 stands by")
    expect_active(bridged, "a", "host0", ["host0", "sw0", "host1", "sw1", "sw2", "mem0"])
    bridged.round_trip(MIB)


def test_on_one_node_a_failed_bridge_and_a_partition_each_end_with_the_primary(lab):
    lab.start(RACK)
    assert [(row["component"], row["role"], row["active"]) for row in lab.show("managers")] == [
        ("host0", "primary", True),
        ("host1", "secondary", False),
    ]
    lab.round_trip(b"kept")
    for fault, repair, managers in (
        ("component fail host0", "component restore host0", ["host1"]),
        ("link down sw0.1", "link up sw0.1", ["host0", "host1"]),
    ):
        lab.zfab(*fault.split())
        lab.zfab("wait")
        assert active(lab.show("managers")) == managers
        assert owner(lab.zfab, "mem0") == 2
        assert lab.read("scratch", 4097, 4, "--as", "host1") == b"kept"

        lab.zfab(*repair.split())
        assert lab.zfab("wait").err == ""
        assert active(lab.show("managers")) == ["host0"]
        assert owner(lab.zfab, "mem0") == 1
        assert lab.read("scratch", 4097, 4, "--as", "host0") == b"kept"


def test_a_lone_manager_is_listed(rack):
    assert active(rack.show("managers")) == ["host0"]
