"""`zfab verify` and `zfab show topology` across nodes, and beside other people's components."""

import pytest

import memories
from lab import eventually
from nodes import topology
from test_outside import SCRIPTED, serving
from test_verify import checked, said, verify

EXTERNALS = """\
fabric: externals
ports:
  p0: {device: port0}
  p1: {device: port1, vlan: 7}
components:
  host0: {kind: bridge, manager: primary}
  sw0:   {kind: switch}
  mem0:  {kind: memory, size: 1MiB, cid: 9}
  left:  {kind: external, port: p0, cid: 100}
  right: {kind: external, port: p1, cid: 200, interfaces: 3}
links: [[host0.0, sw0.0], [sw0.1, left.0], [sw0.2, right.2], [sw0.3, mem0.0]]
regions:
  near: {memory: mem0, size: 64KiB, read-write: [left], ro_rkey: 0x11, rw_rkey: 0x22}
  far: {memory: right, size: 64KiB, read-write: [host0, left]}
"""


def test_a_lab_is_read_from_the_managers_node(bridged, lab):
    text = topology(faults=", loss: 2%")
    text += "vendor: {board: {components: [mem0], data: 1}}\n"
    text += "control: {all: {components: [mem0], groups: [media], read-only: [host1]}}\n"
    bridged.start_all(text)
    here = ["--socket", bridged.socket("a")]
    assert verify(lab, *here)["components"] == 6
    assert checked(lab, lab.zfab("show", "topology", *here).out) == checked(lab, text)
    for words in (["verify"], ["show", "topology"]):
        assert "on node 'a'" in bridged.zfab("b", *words, status=1).err
    for topic in ("control", "services"):
        assert {row["component"] for row in lab.show(topic, "mem0", *here)} == {"mem0"}
        assert "on node 'a'" in bridged.zfab("b", "show", topic, "mem0").err

    bridged.zfab("c", "stop")
    eventually(lambda: "mem0" not in lab.zfab("show", "topology", *here).out, "node c is missed")
    assert set(checked(lab, lab.zfab("show", "topology", *here).out)["ports"]) == {"pa", "pb"}
    why = said(verify(lab, *here, status=1)["errors"], "cut-off")
    assert "mem0 is cut off: it lies behind sw2, and the link from sw1.2 to sw2.0 is down" in why


def test_externals_are_routed_to_but_not_read(namespace, lab):
    lab.start(EXTERNALS, prefix=namespace.enter)
    report = verify(lab)
    assert (report["components"], report["pairs"], report["warnings"]) == (3, 6, [])
    assert checked(lab, lab.zfab("show", "topology").out) == checked(lab, EXTERNALS)
    lab.zfab("control", "write", "sw0", hex(0x300000 + 16 * 100), stdin=bytes(16))
    assert "row of sw0 for left" in said(verify(lab, status=1)["errors"], "route")


@pytest.mark.parametrize("style", [memories.Strict, memories.SmallTables, memories.StuckDown])
def test_a_managed_external_needs_only_what_the_manager_does(namespace, lab, style):
    with serving(style(), namespace):
        lab.start(SCRIPTED, prefix=namespace.enter)
        report = verify(lab, status=None)
        assert (report["errors"], report["warnings"], report["components"]) == ([], [], 3)
