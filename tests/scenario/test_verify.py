"""`zfab verify` and `zfab show topology`. The unit tests go through every kind of register."""

import json
import struct
import subprocess

import pytest

from lab import PATIENCE, RACK, UNMANAGED, eventually

DIAMOND = """\
fabric: diamond
components:
  host0: {kind: bridge, manager: primary}
  host1: {kind: bridge, cid: 77}
  sw0: {kind: switch, interfaces: 5}
  sw1: {kind: switch, interfaces: 3}
  sw2: {kind: switch, interfaces: 3, lprt: per-interface}
  sw3: {kind: switch}
  mem0: {kind: memory, size: 64MiB}
links:
  - [host0.0, sw0.0]
  - [host1.0, sw0.1]
  - [sw0.2, sw1.0]
  - [sw0.3, sw2.0]
  - {ends: [sw1.1, sw3.0], delay: 10us}
  - [sw2.1, sw3.1]
  - [sw3.2, mem0.0]
regions:
  scratch: {memory: mem0, size: 3MiB, read-write: [host0], read-only: [host1]}
  pinned: {memory: mem0, size: 4KiB, read-write: [host1], ro_rkey: 0x1001, rw_rkey: 0x1002}
"""

LPRT = 0x300000
PTES = 0x300000


def verify(lab, *words, status=0):
    return json.loads(lab.zfab("verify", "--json", *words, status=status).out)


def said(findings, kind):
    return "\n".join(finding["why"] for finding in findings if finding["kind"] == kind)


def route(egress):
    return struct.pack("<I", 1 << 8 | egress << 20)


def write(lab, component, address, data, *words):
    lab.zfab("control", "write", component, hex(address), *words, stdin=data)


def checked(lab, text):
    return json.loads(lab.zfab("check", "-", "--json", stdin=text.encode()).out)


def test_a_broken_row_is_named_until_it_is_mended(rack):
    assert "Every permitted pair (4) is reachable" in rack.zfab("verify").out
    row = LPRT + 16 * rack.by_name("components")["host1"]["cid"]
    saved = rack.zfab("control", "read", "sw0", hex(row), 16).bytes
    write(rack, "sw0", row, bytes(16))
    result = rack.zfab("verify", status=1)
    assert f"the LPRT row of sw0 for host1 (CID 2, at {row:#x}) has no valid route" in result.out
    assert "2 of 4 permitted pairs are unreachable" in result.err
    assert "kept changing" not in result.err, "its own lost reads raise events, but change nothing"
    write(rack, "sw0", row, saved)
    assert verify(rack)["errors"] == []


def test_faults_that_no_transfer_would_show(lab):
    lab.start(DIAMOND)
    write(lab, "sw1", LPRT + 16 * 77 + 12, route(1))
    for switch, egress in (("sw0", 2), ("sw1", 0)):
        write(lab, switch, LPRT + 16 * 4000, route(egress))
    write(lab, "host1", PTES + 2 * 16, bytes(16))
    report = verify(lab, status=1)
    loops = [error for error in report["errors"] if error["kind"] == "loop"]
    assert [sorted(loop["path"]) for loop in loops] == [["sw1.1", "sw3.0"], ["sw0.2", "sw1.0"]]
    assert [loop["to"] for loop in loops] == ["host1", None]
    assert "region scratch: the PTE of host1 at 0x300020" in said(report["errors"], "region")


def test_links_that_go_down(lab):
    lab.start(DIAMOND)
    lab.zfab("link", "set", "sw0.3", "--loss", "5%")
    lab.zfab("link", "down", "sw1.1")
    lab.zfab("wait")
    result = lab.zfab("verify")
    assert "warning: missing-link: the link from sw1.1 to sw3.0 is down" in result.out
    assert len(checked(lab, lab.zfab("show", "topology").out)["links"]) == 6

    lab.zfab("link", "down", "sw3.2")
    lab.zfab("wait", status=None)
    why = said(verify(lab, status=1)["errors"], "cut-off")
    assert why == "mem0 is cut off: the link from sw3.2 to mem0.0 is down or missing"
    shown = lab.zfab("show", "topology")
    left = checked(lab, shown.out)
    assert "mem0" not in left["components"] and not left["regions"]
    assert "6 of its 7 components" in shown.err


NAMED_EVERYWHERE = """\
components:
  host0: {kind: bridge, manager: primary}
  host1: {kind: bridge}
  gone: {kind: bridge}
  sw0: {kind: switch}
  mem0: {kind: memory, size: 1MiB}
  mem1: {kind: memory, size: 1MiB}
links: [[host0.0, sw0.0], [host1.0, sw0.1], [mem0.0, sw0.2]]
multicast: {news: [host0, gone]}
time:
  led: {grandmaster: gone, alternate: host1, members: [mem0, mem1]}
  backed: {grandmaster: host0, alternate: mem1}
control:
  shared: {components: [mem0, mem1], groups: [media], read-only: [host1, gone]}
  unheld: {components: [mem0], groups: [statistics], read-write: [gone]}
opcode_sets: {unused: {components: [mem0], peers: [gone], opcodes: [read]}}
services: {store: {components: [mem1], uuid: 6f1c2a7e-0b54-4d83-9a17-c3e5d2f08b46}}
vendor: {board: {components: [mem0, mem1], data: 1}}
contexts:
  jobs: {receivers: [host1], senders: [host0, gone]}
  alone: {receivers: [host1, gone], senders: [host1, gone]}
"""


def test_no_section_of_the_shown_file_names_what_was_not_found(lab):
    lab.start(NAMED_EVERYWHERE)
    shown = lab.zfab("show", "topology").out
    assert "gone" not in shown and "mem1" not in shown
    left = checked(lab, shown)
    assert left["multicast"]["news"]["members"] == ["host0"]
    assert [domain["grandmaster"] for domain in left["time"].values()] == ["host1", "host0"]
    rules = ("control", "opcode_sets", "services", "vendor", "contexts")
    assert [name for title in rules for name in left.get(title, ())] == ["shared", "board", "jobs"]

    lab.zfab("component", "fail", "host1")
    lab.zfab("wait")
    assert list(checked(lab, lab.zfab("show", "topology").out)["time"]) == ["backed"]


def test_against_another_file(lab):
    lab.start(DIAMOND)

    def against(edits, status=1):
        text = DIAMOND
        for old, new in edits.items():
            assert old in text
            text = text.replace(old, new)
        return verify(lab, lab.file(text, "plan.yaml"), status=status)

    swapped = against({"sw0.2, sw1": "sw0.3, sw1", "sw0.3, sw2": "sw0.2, sw2"})
    why = said(swapped["errors"], "swapped-link")
    assert "sw0.2 is linked to sw1.0, but the file has it linked to sw2.0" in why
    assert swapped["unreachable_pairs"] == 0
    extra = against({"  - [sw2.1, sw3.1]\n": ""})
    assert [error["why"] for error in extra["errors"]] == [
        "sw2.1 is linked to sw3.1, but the file has no such link"
    ]
    missing = against({"links:\n": "links:\n  - [sw1.2, sw2.2]\n"}, status=0)
    assert "sw1.2 to sw2.2" in said(missing["warnings"], "missing-link")
    grants = said(against({", read-only: [host1]": "", "0x1002": "0x1003"})["errors"], "region")
    assert "host1 lists region scratch, which the file does not grant" in grants
    assert "opens a page of mem0" in grants and "R-Keys that the file pins" in grants
    assert "the file pins 78" in said(against({"cid: 77": "cid: 78"})["errors"], "register")
    lab.zfab("verify", "absent.yaml", status=2)


def test_with_no_manager_only_loops_count(lab):
    text = UNMANAGED.replace("links: [", "  sw1: {kind: switch}\nlinks: [[sw0.1, sw1.0], ")
    lab.start(text, wait=False)
    assert "The tables have no loop" in lab.zfab("verify").out
    assert checked(lab, lab.zfab("show", "topology").out) == checked(lab, text)
    write(lab, "sw0", LPRT + 0x10000 + 16 * 9, route(1), "--out-of-band")
    assert verify(lab)["managed"] is False
    write(lab, "sw1", LPRT + 16 * 9, route(0), "--out-of-band")
    assert "for CID 9" in said(verify(lab, status=1)["errors"], "loop")


@pytest.mark.parametrize("shape", ["leaf-spine", "fat-tree", "torus", "ring", "random"])
def test_each_shape_passes_and_is_shown_as_it_was_written(lab, shape):
    text = lab.zfab("generate", shape, "--components", 40, "--regions", 3).out
    lab.start(text)
    report = verify(lab)
    assert report["components"] == 40 and report["grants"] == 12
    assert {warning["kind"] for warning in report["warnings"]} <= {"dependency-cycle"}
    if shape == "ring":
        assert [len(cycle["path"]) for cycle in report["warnings"]] == [10, 10]
    assert checked(lab, lab.zfab("show", "topology").out) == checked(lab, text)


def test_the_shown_file_runs_and_has_only_pinned_keys(lab):
    lab.start(DIAMOND)
    shown = lab.zfab("show", "topology")
    assert shown.err == ""
    assert json.loads(lab.zfab("show", "topology", "--json").out) == checked(lab, DIAMOND)
    assert shown.out.count("rkey") == 2 and shown.out.count("cid") == 1
    lab.zfab("show", "topology", "sw0", status=2)
    lab.zfab("stop")
    lab.start(shown.out)
    lab.round_trip(b"again")


def test_only_deep_sleep_keeps_data_out(rack):
    rack.zfab("component", "power", "mem0", "low")
    assert verify(rack)["ok"]
    rack.zfab("component", "power", "mem0", "deep")
    assert said(verify(rack, status=1)["errors"], "register") == "mem0 is C-DLP"


def test_a_fabric_that_changes_meanwhile(lab):
    lab.start(DIAMOND)
    lab.zfab("link", "set", "sw3.2", "--delay", "5ms")

    def delayed():
        return {row["where"]: row for row in lab.show("counters")}["sw3.2"]["tx_packets"]

    before = delayed()
    verifying = lab.spawn("verify", "--json", stdout=subprocess.PIPE)
    eventually(lambda: delayed() > before or verifying.poll() is not None, "it reads mem0")
    lab.zfab("link", "down", "sw1.1")
    report = json.loads(verifying.communicate(timeout=PATIENCE)[0])
    assert report["ok"] and report["steady"], report


def test_after_a_takeover(lab):
    lab.start(RACK.replace("host1: {kind: bridge}", "host1: {kind: bridge, manager: secondary}"))
    assert verify(lab)["pairs"] == 6
    lab.zfab("component", "fail", "host0")
    lab.zfab("wait")
    assert [error["component"] for error in verify(lab, status=1)["errors"]] == ["host0"]
    left = checked(lab, lab.zfab("show", "topology").out)
    assert left["components"]["host1"]["manager"] == "primary"
