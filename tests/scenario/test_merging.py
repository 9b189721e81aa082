"""Local managers and their enclosures, as a user meets them."""

import json
import random

import pytest

from captures import Running
from lab import eventually
from packets import CONFIG
from wireshark import INFO, reader

EXAMPLE = (CONFIG / "enclosure.yaml").read_text()
BOUNDARY = "  - [sw0.2, esw.3]\n"
LISTS = "visible: [esw, pool], hidden: [dram]"

TWO_NODES = """\
fabric: lab
keepalive: 400ms
ports:
  pa: {node: a, device: eth0}
  pb: {node: b, device: eth0}
components:
  host0: {kind: bridge, node: a, manager: primary}
  sw0:   {kind: switch, node: a}
  cpu:   {kind: bridge, node: b, manager: local, hidden: [dram]}
  esw:   {kind: switch, node: b}
  pool:  {kind: memory, node: b, size: 1MiB}
  dram:  {kind: memory, node: b, size: 1MiB}
links: [[host0.0, sw0.0], [sw0.2, esw.3], [cpu.0, esw.0], [esw.1, pool.0], [esw.2, dram.0]]
regions:
  shared:  {memory: pool, size: 1MiB, read-write: [cpu, host0]}
  private: {memory: dram, size: 1MiB, read-write: [cpu]}
"""

DATA = {name: random.Random(name).randbytes(70_000) for name in ("shared", "private")}


def fill(zfab):
    for region, data in DATA.items():
        zfab("write", region, 5, "--as", "cpu", stdin=data)


def holds(zfab, bridge, *regions):
    return all(
        zfab("read", region, 5, len(DATA[region]), "--as", bridge).bytes == DATA[region]
        for region in regions
    )


def audited(lab):
    entries = map(json.loads, lab.zfab("audit", "--json").out.splitlines())
    return [(entry["kind"], entry["event"]) for entry in entries]


def local(rows):
    (row,) = [row for row in rows if row["role"] == "local"]
    return row


def test_an_enclosure_is_refused_then_admitted_and_the_packets_show_it(lab):
    lab.start(EXAMPLE.replace(BOUNDARY, "").replace(LISTS, LISTS + ", admit: false"))
    before = lab.by_name("components")
    assert before["cpu"]["cid"] == before["host0"]["cid"] and before["esw"]["manager"] == "cpu"
    fill(lab.zfab)
    for words in (("trace", "host0", "pool"), ("read", "central", 0, 4, "--as", "cpu")):
        assert "until the enclosure of cpu has joined" in lab.zfab(*words, status=1).err

    lab.zfab("apply", lab.file(EXAMPLE.replace(LISTS, LISTS + ", admit: false")))
    assert "does not admit" in lab.zfab("wait", status=1).err
    assert "does not admit" in lab.show("discovery", "cpu")[0]["error"]
    assert "merge-refused" in [row["event"] for row in lab.show("events")]
    assert ("refusal", "merge") in audited(lab)
    assert holds(lab.zfab, "cpu", *DATA)

    lab.zfab("link", "down", "esw.3")
    lab.zfab("apply", lab.file(EXAMPLE))
    capture = Running(lab, "sw0.2", "cpu.0", "host0.0")
    lab.zfab("link", "up", "esw.3")
    lab.zfab("wait")
    capture.interrupt()
    after = lab.by_name("components")
    assert len({row["cid"] for row in after.values()}) == len(after)
    assert [after[name]["manager"] for name in ("pool", "dram")] == ["host0", "cpu"]
    assert local(lab.show("managers"))["state"] == "joined"
    assert holds(lab.zfab, "cpu", *DATA) and holds(lab.zfab, "host0", "shared")
    assert {("ownership", "hand-over"), ("ownership", "merge")} <= set(audited(lab))
    assert "warning" not in lab.zfab("verify").out
    assert "no-route" in lab.zfab("trace", "host0", "dram", status=1).out
    assert "dram" not in lab.zfab("show", "topology").out

    lab.zfab("link", "down", "host0.0")
    assert "unplugged" not in lab.zfab("wait").err
    assert holds(lab.zfab, "cpu", *DATA)
    lab.zfab("link", "up", "host0.0")
    lab.zfab("wait")

    rows = map(json.loads, lab.zfab("decode", capture.path, "--json").out.splitlines())
    rows = [row for row in rows if "merge" in row]
    ways = {(row["packet"], row["merge"]["type"]) for row in rows}
    for said in ("hello", "request", "offer", "joined"):
        assert ("control.unrel_write_msg", said) in ways
    assert ("multicast.unrel_write_msg", "request") in ways
    assert all(row["fields"].get("dr") or row["fields"]["mgid"] == 0 for row in rows)
    offer = next(row["merge"] for row in rows if row["merge"]["type"] == "offer")
    assert offer["mgr_uuid"] == lab.show("managers")[0]["mgr_uuid"]
    assert sorted(offer["cids"]) == [after[name]["cid"] for name in ("cpu", "esw", "pool", "dram")]
    assert "merge offer cids=" in lab.zfab("decode", capture.path).out

    fields = reader().fields(capture.path.read_bytes(), ".merge.mgr_uuid", ".merge.cid", INFO)
    seen = next(row for row in fields if row[2].endswith("merge offer"))
    assert seen[:2] == [offer["mgr_uuid"], ",".join(map(str, offer["cids"]))]


def test_an_enclosure_on_its_own_node_works_alone_and_then_joins(bridged):
    def on(node):
        return lambda *words, **options: bridged.zfab(node, *words, **options)

    bridged.start("b", TWO_NODES)
    bridged.wait()
    fill(on("b"))
    assert local(bridged.show("b", "managers"))["state"] == "alone"
    assert "agree with every grant (2)" in on("b")("verify").out
    assert "PrimaryMgrRole" in on("b")("control", "dump", "cpu").out

    bridged.start("a", TWO_NODES)
    bridged.wait()
    assert holds(on("a"), "host0", "shared") and holds(on("b"), "cpu", *DATA)
    assert local(bridged.show("a", "managers"))["state"] == "joined"
    for topic in ("components", "discovery", "regions"):
        assert "dram" not in str(bridged.show("a", topic))
        assert "dram" in str(bridged.show("b", topic))
    assert "is hidden" in on("a")("control", "read", "dram", 0, 4, status=1).err
    assert "hidden in the enclosure of cpu was not read" in on("a")("verify").out

    on("b")("component", "reset", "dram")
    bridged.wait()
    assert holds(on("b"), "cpu", *DATA)


def test_contents_outlast_resets_a_takeover_and_a_second_merge_among_tenants(lab):
    def settles_with_contents():
        lab.zfab("wait")
        assert local(lab.show("managers"))["state"] == "joined"
        assert holds(lab.zfab, "cpu", *DATA) and holds(lab.zfab, "host1", "shared")

    lab.start(
        EXAMPLE.replace("  sw0: ", "  host1: {kind: bridge, manager: secondary}\n  sw0: ")
        .replace(BOUNDARY, BOUNDARY + "  - [host1.0, sw0.3]\n")
        .replace("[cpu, host0]", "[cpu, host1]")
        + "partitions: {a: [cpu, dram, pool, mem0], b: [host0, host1, pool, mem0]}\n"
    )
    fill(lab.zfab)
    for member in ("pool", "dram"):
        lab.zfab("component", "reset", member)
        lab.zfab("wait")
    lab.zfab("component", "fail", "host0")
    settles_with_contents()

    lab.zfab("link", "down", "esw.3")
    eventually(lambda: local(lab.show("managers"))["state"] == "alone", "the take-back")
    lab.zfab("link", "up", "esw.3")
    settles_with_contents()
    assert lab.by_name("components")["pool"]["manager"] == "host1"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("read-write: [cpu]}", "read-write: [cpu, host0]}", "'dram' is hidden"),
        ("[esw, pool]", "[esw, pool, dram]", "listed twice"),
        ("[esw, pool]", "[esw, host0]", "another manager"),
        ("manager: local", "cid: 9", "has no 'manager: local'"),
        (LISTS, LISTS + ", joins: rack", "not a UUID"),
        ("pool:  {kind", "pool:  {subnet: 2, kind", "in one subnet"),
        ("pool:  {kind", "pool:  {cid: 0, kind", "take CID 0 for none"),
        ("manager: primary", "cid: 9", "add 'manager: primary'"),
    ],
)
def test_check_refuses_an_enclosure_that_cannot_be(lab, old, new, words):
    assert words in lab.zfab("check", lab.file(EXAMPLE.replace(old, new)), status=2).err
