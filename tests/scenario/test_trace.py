"""zfab trace, held against what real traffic then does."""

import json
import shlex
import subprocess

import pytest

from lab import RACK, SOURCE, UNMANAGED, eventually
from packets import External, Packet, Target

ROW_BYTES = 16
VALID, EGRESS_SHIFT = 1 << 8, 20
# Bits of an Interface structure.
CONTROL_ONLY, AKEY_VALIDATION = 169, 103
AKEY_MASKS = 0xA0

CHAIN = """\
fabric: chain
components:
  host0: {kind: bridge, manager: primary}
  sw0:   {kind: switch}
  sw1:   {kind: switch}
  mem0:  {kind: memory, size: 1MiB}
links: [[host0.0, sw0.0], [sw0.1, sw1.0], [sw1.1, mem0.0]]
regions:
  scratch: {memory: mem0, size: 1MiB, read-write: [host0]}
"""

EXTERNALS = """\
fabric: externals
ports:
  p0: {device: port0, driver: af_packet}
  p1: {device: port1, driver: af_packet}
components:
  host0: {kind: bridge, manager: primary}
  sw0:   {kind: switch}
  mem0:  {kind: memory, size: 1MiB}
  left:  {kind: external, port: p0, cid: 100}
  right: {kind: external, port: p1, cid: 200}
links: [[host0.0, sw0.0], [sw0.1, left.0], [sw0.2, right.0], [sw0.3, mem0.0]]
regions:
  shared: {memory: mem0, size: 64KiB, read-write: [left], read-only: [right]}
"""

TWO_NODES = """\
fabric: pair
ports:
  pa: {node: a, device: port0, driver: af_packet}
  pb: {node: b, device: wire0, driver: af_packet}
components:
  host0: {kind: bridge, node: a, manager: primary}
  sw0:   {kind: switch, node: a}
  sw'1:  {kind: switch, node: b}
  mem0:  {kind: memory, node: b, size: 1MiB}
links: [[host0.0, sw0.0], [sw0.1, sw'1.0], [sw'1.1, mem0.0]]
regions:
  scratch: {memory: mem0, size: 1MiB, read-only: [host0]}
"""


def trace(lab, *words, status=0):
    return json.loads(lab.zfab("trace", *words, "--json", status=status).out)


def exits(result):
    hops = result["hops"]
    return [f"{hop['component']}.{hop['egress']}" for hop in hops if hop["egress"] is not None]


def poke(lab, component, address, data):
    lab.zfab("control", "write", component, address, "--out-of-band", stdin=data)


def row_of(lab, component, destination, table):
    routes = lab.show("routes", component)
    return next(r["address"] for r in routes if (r["destination"], r["table"]) == (destination, table))


def interface_of(lab, component, number):
    dump = json.loads(lab.zfab("control", "dump", component, "--out-of-band", "--json").out)
    (found,) = (s for s in dump["structures"] if s.get("fields", {}).get("InterfaceID") == number)
    return found["address"]


def set_bit(lab, component, base, bit):
    address = base + bit // 8
    (byte,) = lab.zfab("control", "read", component, address, 1, "--out-of-band").bytes
    poke(lab, component, address, bytes([byte | 1 << bit % 8]))


def drops(lab):
    """Without those of the manager's repeats, which a busy machine causes."""
    return {key for key in lab.drops() if not key[1].startswith(("stale-", "duplicate-"))}


def dies_as_real_traffic_does(lab, where, reason):
    """Traces host0's read of scratch, which must leave no mark, and then makes it."""
    result = trace(lab, "host0", "scratch", status=1)
    assert (result["where"], result["reason"]) == (where, reason)
    assert not drops(lab)
    lab.spawn("read", "scratch", 0, 1, "--as", "host0", stderr=subprocess.DEVNULL)
    eventually(lambda: drops(lab), "a packet is dropped")
    assert drops(lab) == {(where, reason)}
    return result


def test_hops_entries_and_the_way_back(rack):
    cid = rack.by_name("components")["mem0"]["cid"]
    for destination in ("mem0", cid, "scratch"):
        result = trace(rack, "host1", destination)
        assert result["verdict"] == "delivered"
        assert exits(result) == ["host1.0", "sw0.2", "mem0.0", "sw0.1"]
    assert [hop["table"] for hop in result["hops"]] == [
        *("ZMMU", "SSDT", "LPRT", "ZMMU"),
        *("SSDT", "LPRT", None),
    ]
    text = " ".join(rack.zfab("trace", "host1", "mem0").out.split())
    assert f"sw0.1 out of sw0.2 LPRT[{cid}]: interface 2, VCAT[1][0]: VC 1" in text
    assert exits(trace(rack, "host0", "sw0")) == ["host0.0", "sw0.0"]
    assert exits(trace(rack, "host0", "host1")) == ["host0.0", "sw0.1", "host1.0", "sw0.0"]
    assert exits(trace(rack, "mem0", "host1")) == ["mem0.0", "sw0.1"]
    assert exits(trace(rack, "host1", "mem0", "--at", "sw0.1"))[0] == "sw0.2"
    assert trace(rack, "host0", 999, status=1)["reason"] == "no-route"


def test_among_equal_routes_it_picks_the_one_that_traffic_takes(lab):
    lab.start((SOURCE / "config" / "leaf-spine.yaml").read_text())

    def sent():
        return {row["where"]: row.get("tx_packets") or 0 for row in lab.show("counters")}

    for host, region in (("host0", "shared"), ("host1", "shared"), ("host1", "dataset")):
        result, before = trace(lab, host, region), sent()
        lab.read(region, 0, 1 << 14, "--as", host)  # the first lot of tags
        busy = {where for where, count in sent().items() if count - before[where] >= 64}
        assert busy == set(exits(result))
    hop = trace(lab, "host0", "mem0")["hops"][1]
    assert (hop["component"], len(hop["alternatives"])) == ("leaf0", 3)


@pytest.mark.parametrize(
    "component, destination, table, where",
    [
        ("host0", "mem0", "SSDT", "host0.0"),
        ("sw1", "mem0", "LPRT", "sw1.0"),
        ("mem0", "host0", "SSDT", "mem0.0"),
        ("sw0", "host0", "LPRT", "sw0.1"),
    ],
)
def test_a_cleared_row(lab, component, destination, table, where):
    lab.start(CHAIN)
    poke(lab, component, row_of(lab, component, destination, table), bytes(ROW_BYTES))
    last = dies_as_real_traffic_does(lab, where, "no-route")["hops"][-1]
    assert (last["component"], last["table"]) == (component, table)
    assert f"dropped at {where}: no-route" in lab.zfab("trace", "host0", "mem0", status=1).err


def test_a_loop(lab):
    lab.start(CHAIN)
    poke(lab, "sw1", row_of(lab, "sw1", "mem0", "LPRT"), VALID.to_bytes(ROW_BYTES, "little"))
    where = trace(lab, "host0", "scratch", status=1)["where"]
    result = dies_as_real_traffic_does(lab, where, "deadline-expired")
    assert result["loop"] and exits(result) == ["host0.0", "sw0.1", "sw1.0", "sw0.1"]
    assert trace(lab, "host0", "mem0", "--at", "sw0.0", status=1)["reason"] == "forwarding-loop"


def test_a_route_to_a_link_that_is_down(rack):
    unplugged = (VALID | 5 << EGRESS_SHIFT).to_bytes(ROW_BYTES, "little")
    poke(rack, "sw0", row_of(rack, "sw0", "mem0", "LPRT"), unplugged)
    result = dies_as_real_traffic_does(rack, "sw0.0", "egress-down")
    assert "interface 5, but its link is down" in result["hops"][-1]["entry"]


def test_a_link_that_was_taken_down_or_loses_everything(rack):
    rack.zfab("link", "down", "host1.0")
    assert "link is down" in trace(rack, "host1", "mem0", status=1)["hops"][-1]["entry"]
    rack.zfab("link", "set", "sw0.2", "--loss", "100%")
    result = trace(rack, "host0", "mem0", status=1)
    rack.spawn("read", "scratch", 0, 1, "--as", "host0", stderr=subprocess.DEVNULL)
    eventually(lambda: (result["where"], result["reason"]) in rack.drops(), "a packet is lost")


@pytest.mark.parametrize("number", [0, 2], ids=["ingress", "egress"])
@pytest.mark.parametrize(
    "bit, reason", [(CONTROL_ONLY, "opclass-filtered"), (AKEY_VALIDATION, "bad-akey")]
)
def test_filters(rack, number, bit, reason):
    base = interface_of(rack, "sw0", number)
    poke(rack, "sw0", base + AKEY_MASKS, bytes(16))
    set_bit(rack, "sw0", base, bit)
    dies_as_real_traffic_does(rack, "sw0.0", reason)


def test_regions_are_checked_at_both_ends(lab):
    lab.start(RACK + "  own: {memory: mem0, size: 4KiB, read-write: [host0]}\n")
    assert trace(lab, "host1", "own", status=1)["reason"] == "not-granted"
    trace(lab, "host0", "scratch", "--op", "write", "--offset", "63MiB")
    result = trace(lab, "host1", "scratch", "--op", "write", status=1)
    assert (result["verdict"], exits(result)[-1]) == ("refused", "sw0.1")
    assert "InvAccPerm" in lab.zfab("write", "scratch", 0, "--as", "host1", stdin=b"x", status=1).err
    assert drops(lab) == {(result["where"], result["reason"])} == {("mem0.0", "bad-rkey")}


def test_from_an_external(namespace, lab):
    lab.start(EXTERNALS, prefix=namespace.enter)
    assert exits(trace(lab, "left", "right")) == ["left.0", "sw0.2", "right.0", "sw0.1"]
    assert exits(trace(lab, "right", "shared")) == ["right.0", "sw0.3", "mem0.0", "sw0.2"]
    result = trace(lab, "right", "shared", "--op", "write", status=1)
    External(namespace.wires[1], 200).ask(Packet.decode(bytes.fromhex(result["packet"])))
    eventually(lambda: (result["where"], result["reason"]) in lab.drops(), "it is refused")


def test_across_nodes_it_says_how_to_go_on(namespace, lab):
    def on(node):
        return ["--socket", lab.directory / f"{node}.sock"]

    for node in "ba":
        lab.start(TWO_NODES, "--node", node, *on(node), prefix=namespace.enter, wait=False)
    lab.zfab("wait", *on("a"))
    assert "on node 'b'" in lab.zfab("trace", "host0", "mem0", *on("a")).out
    assert "on node 'a'" in lab.zfab("trace", "host0", "mem0", *on("b"), status=1).err
    assert "node 'a'" in lab.zfab("show", "discovery", *on("b")).err
    for operation, refusals in (("read", [None] * 3), ("write", [None, "bad-rkey", None])):
        parts = [trace(lab, "host0", "scratch", "--op", operation, *on("a"))]
        while onward := parts[-1]["continue"]:
            words = shlex.split(onward["command"])[2:]
            parts.append(trace(lab, *words, *on(onward["node"]), status=None))
        assert list(map(exits, parts)) == [
            ["host0.0", "sw0.1"],
            ["sw'1.1", "mem0.0", "sw'1.0"],
            ["sw0.0"],
        ]
        assert [part["reason"] for part in parts] == refusals


def test_wrong_questions(rack):
    damaged = Target(3, 0).read(1, 4).encode()[:-1].hex() + "00"
    for words, cause in (
        (["host0", "scrach"], "did you mean 'scratch'?"),
        (["host9", "mem0"], "host9"),
        (["host0", 4096], "at most 4095"),
        (["sw0", "mem0"], "--at"),
        (["host0", "scratch", "--offset", "64MiB"], "past the end"),
        (["host0", "mem0", "--op", "erase"], "'read' or 'write'"),
        (["host0", "mem0", "--at", "sw0.8"], "sw0"),
        (["host0", "mem0", "--at", "sw0.0", "--packet", damaged], "good CRCs"),
    ):
        assert cause in rack.zfab("trace", *words, status=2).err


def test_a_fabric_in_reset(lab):
    lab.start(UNMANAGED, wait=False)
    assert trace(lab, "host0", 5, status=1)["reason"] == "component-disabled"
    assert "no CID" in lab.zfab("trace", "host0", "sw0", status=1).err
    assert [row["step"] for row in lab.show("discovery")] == [None, None]
