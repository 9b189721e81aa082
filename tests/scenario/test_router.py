"""The transparent router of config/router.yaml."""

import json
import random
import shlex
import subprocess

from captures import Running
from lab import MIB, PATIENCE, eventually
from packets import CONFIG, INV_ACC_PERM, NO_ERROR, External, Target
from wireshark import INFO, reader

EXAMPLE = (CONFIG / "router.yaml").read_text()
LEFT = 100
BAD_LINK = "--loss 2% --duplicate 5% --delay 50us --jitter 50us"

SPREAD = """\
fabric: spread
keepalive: 400ms
ports: {pa: {node: a, device: eth0}, pb: {node: b, device: eth0}, pc: {node: c, device: eth0}}
components:
  host0: {kind: bridge, node: a, manager: primary}
  gate:  {kind: router, node: b, far_side: far}
  far:   {kind: router, node: b, subnet: 2}
  mem2:  {kind: memory, node: c, subnet: 2, size: 1GiB}
links: [[host0.0, gate.0], [gate.1, far.1], [far.0, mem2.0]]
regions:
  pool:    {memory: mem2, size: 512MiB, read-write: [far]}
  scratch: {memory: gate, size: 512MiB, presents: pool, read-write: [host0]}
"""


def structures(lab, name):
    dump = json.loads(lab.zfab("control", "dump", name, "--out-of-band", "--json").out)
    assert not dump["problems"]
    return {structure["name"]: structure for structure in dump["structures"]}


def test_the_example_translates_refuses_and_explains(lab):
    lab.start(EXAMPLE, "--workers", 2)
    lab.zfab("write", "window", 5, "--as", "host1", stdin=b"hello")
    assert lab.read("pool", 5, 5, "--as", "host2") == b"hello"
    assert lab.read("window", 5, 5, "--as", "host0") == b"hello"
    refused = lab.zfab("write", "window", 5, "--as", "host0", stdin=b"no", status=1)
    assert "gate (CID 4) refused the write from host0 with Reason InvAccPerm" in refused.err
    assert lab.drops()["gate.0", "bad-rkey"] == 1
    assert lab.by_name("regions")["window"]["presents"] == "pool"
    assert structures(lab, "gate-far")["ComponentTR"]["fields"]["InnerIface"] == 1
    lab.zfab("verify")

    hops = json.loads(lab.zfab("trace", "host1", "window", "--json").out)["hops"]
    way = list(dict.fromkeys(hop["component"] for hop in hops))
    assert way == ["host1", "sw1", "gate", "gate-far", "sw2", "mem2"]
    assert (hops[-1]["component"], hops[-1]["verdict"]) == ("host1", "delivered")

    across = "only a router joins 'host1' and 'host2'"
    assert across in lab.zfab("multicast", "create", "g", "host1", "host2", status=1).err
    lab.zfab("multicast", "create", "g", "host1")
    assert across in lab.zfab("multicast", "join", "g", "host0", "host2", status=1).err
    assert lab.by_name("multicast")["g"]["members"] == ["host1"]

    lab.zfab("revoke", "grant", "pool", "gate-far")
    lab.zfab("wait")
    assert "UnsupServAddrRes" in lab.zfab("read", "window", 5, 5, status=1).err
    lab.zfab("verify")
    lab.zfab("reinstate", "pool", "gate-far")
    lab.zfab("rotate", "region", "window")
    assert lab.read("window", 5, 5) == b"hello"

    # The memory's own refusal, once its page is taken away behind the manager's back.
    ptes = structures(lab, "mem2")["PTEs"]["address"]
    lab.zfab("control", "write", "mem2", ptes, "--out-of-band", stdin=bytes(4))
    refused = lab.zfab("read", "window", 0, 4, "--as", "host1", status=1)
    assert "gate (CID 4) refused the read from host1 with Reason UnsupServAddrRes" in refused.err
    assert "mem2.0: bad-address" in lab.zfab("trace", "host1", "window", status=1).err


def test_transfers_survive_bad_links_and_resets_never_go_unnoticed(lab):
    lab.start(EXAMPLE, "--workers", 2)
    data = random.Random(1).randbytes(MIB)
    for end in ("gate.0", "gate-far.0"):
        lab.zfab("link", "set", end, *BAD_LINK.split())
    lab.zfab("write", "window", 1, "--as", "host1", stdin=data)
    assert lab.read("pool", 1, MIB, "--as", "host2") == data
    assert lab.drops()["mem2.0", "duplicate-request"] > 0
    for end in ("gate.0", "gate-far.0"):
        lab.zfab("link", "set", end, "--clear")

    for victim, status in (("gate-far", 0), ("mem2", 1), ("gate", 1)):
        first = random.Random(victim).randbytes(5 * MIB)
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
        writer = lab.spawn("write", "window", 0, "--as", "host1", **pipes)
        writer.stdin.write(first)
        writer.stdin.flush()
        eventually(lambda: lab.read("pool", 0, 8, "--as", "host2") == first[:8], "it has begun")
        lab.zfab("component", "reset", victim)
        lab.zfab("wait")
        error = writer.communicate(data, PATIENCE)[1].decode()
        assert writer.returncode == status, error
        if status:
            assert "the router, or the memory beyond it, was reset" in error
        else:
            assert lab.read("window", 0, 6 * MIB, "--as", "host1") == first + data
        lab.processes.remove(writer)


def test_an_external_that_knows_one_subnet_and_what_wireshark_sees(lab, namespace):
    topology = EXAMPLE + "ports: {p0: {device: port0, driver: af_packet}}\n"
    for old, new in {
        "components:": f"components:\n  left: {{kind: external, subnet: 1, port: p0, cid: {LEFT}}}",
        "links:": "links:\n  - [sw1.3, left.0]",
        "read-write: [host1]": "read-write: [host1, left]",
        "router, subnet: 2": "router, subnet: 2, cid: 70",
        "size: 1GiB": "size: 1GiB, cid: 80",
    }.items():
        topology = topology.replace(old, new)
    lab.start(topology, prefix=namespace.enter)
    left = External(namespace.wires[0], LEFT)
    window, pool = (lab.by_name("regions")[name] for name in ("window", "pool"))
    near_key, far_key = int(window["rw_rkey"], 16), int(pool["rw_rkey"], 16)
    gate, address = window["cid"], int(window["address"], 16) + 64

    capture = Running(lab, "gate.0", "gate-far.0")
    answer = left.ask(Target(gate, address, near_key).write(LEFT, b"near", tag=9))
    assert (answer.scid, answer.tag, answer.reason) == (gate, 9, NO_ERROR)
    assert left.ask(Target(gate, address, far_key).write(LEFT, b"evil")).reason == INV_ACC_PERM
    lab.zfab("component", "reset", "gate-far")
    lab.zfab("wait")
    capture.interrupt()
    assert lab.read("pool", 64, 4, "--as", "host2") == b"near"

    lines = lab.zfab("decode", capture.path, "--json").out.splitlines()
    data = [row for row in map(json.loads, lines) if row["packet"].startswith("core64.")]
    expected = [(LEFT, gate), (70, 80), (80, 70), (gate, LEFT), (LEFT, gate), (gate, LEFT)]
    assert [(row["fields"]["scid"], row["fields"]["dcid"]) for row in data] == expected
    assert not any(row["fields"]["gc"] for row in data)

    rows = reader().fields(capture.path.read_bytes(), "ocl", "scid", "dcid", "rkey", INFO)
    seen = [row for row in rows if row[0] and int(row[0], 0) == 0]
    assert [(int(row[1]), int(row[2])) for row in seen] == expected
    assert [int(row[3], 0) for row in seen if row[3]] == [near_key, far_key, far_key]
    assert "InvAccPerm" in seen[-1][-1]
    assert any("Write ComponentTR.TRControl.TREnb = 1" in row[-1] for row in rows)


def test_a_router_on_a_node_of_its_own_is_traced_and_its_restart_loses_no_data(bridged):
    bridged.start_all(SPREAD)
    node, words, visited = "a", ["trace", "host0", "scratch"], []
    while node:
        visited.append(node)
        result = json.loads(bridged.zfab(node, *words, "--json").out)
        onward = result["continue"] or {"node": None, "command": ""}
        node, words = onward["node"], shlex.split(onward["command"])[1:]
    assert (visited, result["verdict"]) == (list("abcba"), "delivered")

    bridged.zfab("a", "write", "scratch", 500 * MIB, stdin=b"kept")
    writer = bridged.start_writing()
    bridged.lab.kill(bridged.nodes["b"])
    bridged.start("b", SPREAD)
    assert "was reset" in writer.communicate(timeout=20)[1].decode()
    bridged.wait()
    assert bridged.zfab("a", "read", "scratch", 500 * MIB, 4).bytes == b"kept"
