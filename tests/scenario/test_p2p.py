"""Memories on point-to-point links, from config/p2p.yaml."""

import json
import os
import random

import pytest

from accounts import expect_balance, socket_of
from captures import Running
from lab import MIB, eventually
from mounts import mounts  # noqa: F401
from nodes import HOSTILE
from packets import CONFIG
from redfish import walk
from users import ANN, be, open_up
from web import serve
from wireshark import INFO, reader

EXAMPLE = (CONFIG / "p2p.yaml").read_text()
BAD_LINK = "--loss 2% --duplicate 5% --corrupt 1% --delay 50us --jitter 50us"

STORED = """\
fabric: stored
components:
  host0: {kind: bridge, manager: primary}
  dimm0: {kind: memory, size: 16MiB, file: dimm0.media}
links: [{ends: [host0.0, dimm0.0], opclass: p2p64}]
regions:
  log: {memory: dimm0, size: 1MiB, read-write: [host0]}
"""

TENANTS = f"""\
fabric: tenants
audit: audit.jsonl
components:
  host0: {{kind: bridge, manager: primary}}
  host1: {{kind: bridge, users: [{ANN}]}}
  dimm0: {{kind: memory, size: 1MiB}}
  dimm1: {{kind: memory, size: 1MiB}}
links:
  - [host0.0, host1.0]
  - {{ends: [host0.1, dimm0.0], opclass: p2p64}}
  - {{ends: [dimm0.1, dimm1.0], opclass: p2p64}}
  - {{ends: [dimm1.1, host1.1], opclass: p2p64}}
partitions: {{all: [host0, host1, dimm0]}}
regions:
  news:   {{memory: dimm0, size: 4KiB, read-write: [host0], read-only: [host1]}}
  secret: {{memory: dimm0, size: 4KiB, read-write: [host0]}}
"""

SPREAD = f"""\
fabric: spread
keepalive: 400ms
ports: {{pa: {{node: a, device: eth0}}, pb: {{node: b, device: eth0}}}}
components:
  host0: {{kind: bridge, node: a, manager: primary}}
  dimm0: {{kind: memory, node: a, size: 1MiB}}
  dimm1: {{kind: memory, node: b, size: 1MiB}}
  dimm2: {{kind: memory, node: b, size: 512MiB}}
links:
  - {{ends: [host0.0, dimm0.0], opclass: p2p64}}
  - {{ends: [dimm0.1, dimm1.0], opclass: p2p64 {HOSTILE}}}
  - {{ends: [dimm1.1, dimm2.0], opclass: p2p64}}
regions:
  scratch: {{memory: dimm2, size: 512MiB, read-write: [host0]}}
"""


def test_the_last_memory_of_the_chain_is_read_and_written_over_bad_links(lab):
    web = serve(lab, EXAMPLE, "--workers", 2)
    data = random.Random(1).randbytes(MIB)
    for end in ("host0.1", "dimm1.1"):
        lab.zfab("link", "set", end, *BAD_LINK.split())
    lab.zfab("write", "far", 63 * MIB, stdin=data)
    assert lab.read("far", 63 * MIB, MIB) == data
    assert lab.read("near", 63 * MIB, 64) == bytes(64)
    assert lab.drops()["dimm2.0", "duplicate-request"] > 0
    lab.zfab("copy", "far", 63 * MIB, "pool", 1, 1000)
    assert lab.read("pool", 1, 1000) == data[:1000]
    expect_balance(socket_of(lab))

    regions = lab.by_name("regions")
    assert [regions[name]["protocol"] for name in ("pool", "far")] == ["Core64", "P2P-Core"]
    assert lab.by_name("components")["dimm2"]["cid"] is None
    dump = json.loads(lab.zfab("control", "dump", "dimm2", "--out-of-band", "--json").out)
    banks = {structure["name"]: structure for structure in dump["structures"]}["ResponderBank"]
    assert banks["fields"]["Responder"] == regions["far"]["responder"] == 2
    assert not dump["problems"]
    assert any(uri.endswith("/MemoryChunks/far") for uri in walk(web.json))
    assert "p2p64" in lab.zfab("show", "topology").out
    assert "memories on p2p64 links (3)" in lab.zfab("verify").out
    assert lab.zfab("graph").out.count("p2p64") == 3
    for words, cause in [
        (["atomic", "add", "far", 0, 1], "point-to-point protocol lacks the operation"),
        (["control", "dump", "dimm2"], "--out-of-band"),
        (["revoke", "grant", "far", "host0"], "only with the file and 'zfab apply'"),
        (["component", "quarantine", "dimm1"], "zfab link down"),
        (["trace", "dimm0", "host0"], "no routes to trace"),
        (["read", "far", 64 * MIB, 1], "past the end"),
    ]:
        refused = lab.zfab(*words, status=None)
        assert refused.status and cause in refused.err
    lab.zfab("component", "fail", "dimm1")
    named = [line.split(":")[0].strip() for line in lab.zfab("wait").err.splitlines()[1:]]
    assert named == ["dimm1 is C-Down", "dimm2 is cut off"]


def test_quarantine_says_that_it_leaves_a_bridge_its_chain(lab):
    lab.start(TENANTS)
    assert "'zfab link down host1.1'" in lab.zfab("component", "quarantine", "host1").err
    assert "host1 is in quarantine, but keeps region news" in lab.zfab("verify").out


def test_captures_name_the_responder_and_the_bank(lab):
    lab.start(EXAMPLE + "  last: {memory: dimm2, size: 4KiB, read-write: [host0]}\n")
    capture = Running(lab, "dimm2.0")
    lab.zfab("write", "last", 16, stdin=b"hello")
    lab.read("last", 16, 5)
    capture.interrupt()

    lines = lab.zfab("decode", capture.path).out.splitlines()
    assert "p2p64.write" in lines[0] and "responder=2 bank=1" in lines[0]
    assert all("(project-defined)" in line for line in lines)
    rows = reader().fields(capture.path.read_bytes(), "responder", "bank", INFO)
    assert {(row[0], row[1]) for row in rows} == {("2", "1")}
    assert list(dict.fromkeys(row[2].partition(", tag")[0] for row in rows)) == [
        "1 → memory 2 P2P64 Write 5 bytes at 0x10, bank 1",
        "memory 2 → 1 P2P64 Standalone Ack for 0x10, bank 1",
        "1 → memory 2 P2P64 Read 5 bytes at 0x10, bank 1",
        "memory 2 → 1 P2P64 Read Response 5 bytes at 0x10, bank 1",
    ]


def test_a_bank_is_a_file_of_the_mount(lab, mounts):  # noqa: F811
    lab.start(EXAMPLE)
    mount = mounts.start("--all-structures")
    assert sorted(os.listdir(mount.regions)) == ["far", "near", "pool"]
    with (mount.regions / "far").open("r+b", buffering=0) as file:
        os.pwrite(file.fileno(), b"mounted", 4093)
    assert lab.read("far", 4093, 7) == b"mounted"
    assert list(mount.path.glob("sys/bus/genz/components/host0/control/requester_p2p@*"))


def test_a_media_file_outlasts_its_node_and_a_careless_edit(lab):
    node = lab.start(STORED)
    lab.zfab("write", "log", 5, stdin=b"kept")
    lab.kill(node)
    renamed = STORED.replace("log:", "other:")
    assert "--discard log" in lab.zfab("run", lab.file(renamed), status=None).err
    lab.start(STORED)
    assert lab.read("log", 5, 4) == b"kept"
    emptied = lab.file(STORED.partition("regions")[0])
    assert "only with its memory" in lab.zfab("apply", emptied, status=None).err
    lab.zfab("stop")
    lab.start(renamed, "--discard", "log")
    assert lab.read("other", 5, 4) == bytes(4)


@pytest.mark.skipif(os.geteuid() != 0, reason="being another user takes root")
def test_an_account_has_what_its_bridge_is_granted_until_apply_takes_it(lab):
    open_up(lab).start(TENANTS)
    ann = {"prefix": be(ANN)}
    lab.zfab("write", "news", 0, stdin=b"hi")
    assert lab.zfab("read", "news", 0, 2, **ann).out == "hi"
    refused = lab.zfab("write", "news", 0, stdin=b"x", status=1, **ann)
    assert "may only read this bank" in refused.err
    assert "not granted" in lab.zfab("read", "secret", 0, 1, status=1, **ann).err
    assert "secret" not in lab.zfab("show", "regions", **ann).out
    assert lab.drops()["dimm0.1", "bank-denied"] == 1
    lab.zfab("apply", lab.file(TENANTS.replace(", read-only: [host1]", "")))
    assert "not granted" in lab.zfab("read", "news", 0, 2, status=1, **ann).err
    assert lab.read("news", 0, 2) == b"hi"
    log = lab.directory / "audit.jsonl"
    eventually(lambda: "bank-denied" in log.read_text(), "it is logged")
    entries = map(json.loads, log.read_text().splitlines())
    assert [entry["peer"] for entry in entries if entry["event"] == "bank-denied"] == ["host1"]
    words = ["--event", "region", "--component", "host1", "--region", "news", "--json"]
    kinds = [json.loads(line)["kind"] for line in lab.zfab("audit", *words).out.splitlines()]
    assert [kind for kind in kinds if kind != "refusal"] == ["grant", "revocation"]


def test_a_chain_crosses_nodes_and_a_restart_is_noticed(bridged):  # noqa: F811
    bridged.start("a", SPREAD)
    assert "dimm1.0 is down" in bridged.zfab("a", "wait", "--timeout", 0.3, status=1).err
    bridged.start("b", SPREAD)
    bridged.wait()
    data = random.Random(2).randbytes(MIB)
    bridged.zfab("a", "write", "scratch", 500 * MIB, stdin=data)
    assert bridged.zfab("a", "read", "scratch", 500 * MIB, MIB).bytes == data
    writer = bridged.start_writing()
    bridged.lab.kill(bridged.nodes["b"])
    bridged.start("b", SPREAD)
    assert "was reset" in writer.communicate(timeout=20)[1].decode()
    bridged.wait()
    assert bridged.zfab("a", "read", "scratch", 500 * MIB, 4).bytes == bytes(4)
