"""Large reads, and copies from memory to memory."""

import json
import os
import subprocess

from lab import MIB, PATIENCE, SOURCE, eventually
from wireshark import INFO, reader

FABRIC = """\
fabric: moves
components:
  host0: {kind: bridge, manager: primary}
  host1: {kind: bridge}
  sw0:   {kind: switch}
  sw1:   {kind: switch, subnet: 1}
  mem0:  {kind: memory, size: 1GiB}
  mem1:  {kind: memory, size: 1GiB, subnet: 1}
  mem2:  {kind: memory, size: 1GiB}
links: [[host0.0, sw0.0], [host1.0, sw0.1], [sw0.2, mem0.0], [sw0.3, sw1.0], [sw1.1, mem1.0],
        [sw0.4, mem2.0]]
regions:
  one:  {memory: mem0, size: 16MiB, read-write: [host0], read-only: [host1]}
  two:  {memory: mem1, size: 16MiB, read-write: [host0], read-only: [host1]}
  own:  {memory: mem2, size: 16MiB, read-write: [host1]}
  wide: {memory: [mem0, mem1], size: 16MiB, read-write: [host0]}
"""

TWO_NODES = """\
fabric: apart
keepalive: 400ms
ports:
  pa: {node: a, device: eth0}
  pb: {node: b, device: eth0}
components:
  host0: {kind: bridge, node: a, manager: primary}
  sw0:   {kind: switch, node: a}
  mem0:  {kind: memory, node: a, size: 1GiB}
  mem1:  {kind: memory, node: b, size: 1GiB}
links:
  - [host0.0, sw0.0]
  - [mem0.0, sw0.1]
  - {ends: [sw0.2, mem1.0], loss: 2%, duplicate: 1%, delay: 100us, jitter: 100us}
regions:
  one: {memory: mem0, size: 16MiB, read-write: [host0]}
  two: {memory: mem1, size: 16MiB, read-write: [host0]}
"""


def carried(lab, where):
    row = next(row for row in lab.show("counters") if row.get("where") == where)
    return row["rx_bytes"] + row["tx_bytes"]


def refusal(lab, *words):
    return lab.zfab("copy", *words, status=1).err


def test_copies_cross_subnets_stripes_and_a_lossy_link_and_spare_the_host(lab):
    data = os.urandom(MIB + 3)
    lab.start(FABRIC, "--workers", 2)
    lab.zfab("write", "one", 5, stdin=data)
    lab.zfab("link", "set", "sw0.3", "--loss", "5%", "--duplicate", "5%")
    before = carried(lab, "host0.0")
    lab.zfab("copy", "one", 5, "two", 4001, len(data))
    lab.zfab("copy", "two", 4001, "wide", 77, len(data), "--put")
    lab.zfab("copy", "wide", 77, "wide", "8MiB", len(data))
    assert carried(lab, "host0.0") - before < len(data)
    assert lab.read("wide", 8 * MIB - 1, len(data) + 2, "--large") == b"\0" + data + b"\0"

    # Only host1 has both, though host0 comes first for the source.
    lab.zfab("copy", "two", 4001, "own", 0, 1000)
    assert lab.read("own", 0, 1000) == data[:1000]


def test_what_cannot_be_copied_changes_nothing(lab):
    lab.start(FABRIC)
    lab.zfab("write", "one", 0, stdin=b"secret")
    for way in [], ["--put"]:
        assert "is read-only" in refusal(lab, "one", 0, "two", 0, 6, "--as", "host1", *way)
    assert "no bridge on this node is granted both" in refusal(lab, "own", 0, "wide", 0, 6)
    assert "past the end of region 'two'" in refusal(lab, "one", 0, "two", 1, "16MiB")
    assert "overlap" in lab.zfab("copy", "one", 0, "one", 5, 6, status=2).err
    assert lab.read("two", 0, 7) + lab.read("one", 0, 11) == bytes(7) + b"secret" + bytes(5)

    narrow = "opcode_sets:\n  plain: {components: [mem2], peers: [host1], opcodes: [write]}\n"
    lab.zfab("apply", lab.file(FABRIC + narrow))
    for way in [], ["--put"]:
        assert "OpCode Set" in refusal(lab, "one", 0, "own", 0, 6, *way)
    assert "UnsupportedReq" in lab.zfab("read", "own", 0, 4096, "--large", status=1).err


def test_a_copy_meets_poison_and_outlasts_a_kill(lab):
    text = FABRIC.replace("size: 1GiB, subnet: 1", "size: 1GiB, subnet: 1, file: two.media")
    data = os.urandom(20000)
    node = lab.start(text)
    lab.zfab("write", "one", 9, stdin=data)
    for way in [], ["--put"]:
        lab.zfab("poison", "two", 8192, 512)
        assert "Poison" in refusal(lab, "two", 0, "own", 0, len(data), *way)
        assert len(lab.zfab("read", "two", 0, len(data), "--large", status=1).bytes) == 8192
        lab.zfab("copy", "one", 9, "two", 0, len(data), *way)
    lab.kill(node)
    lab.start(text)
    assert lab.read("two", 0, len(data), "--large") == data


def test_a_copy_outlasts_new_keys_and_a_flapping_link(lab):
    data = os.urandom(MIB)
    lab.start(FABRIC)
    lab.zfab("write", "one", 0, stdin=data)
    lab.zfab("link", "set", "sw0.2", "--rate", "16Mbit/s")
    copy = lab.spawn("copy", "one", 0, "two", 0, MIB)
    eventually(lambda: any(lab.read("two", 70000, 16)), "the copy is under way")
    lab.zfab("rotate", "region", "one")
    lab.zfab("rotate", "region", "two")
    lab.zfab("link", "down", "sw0.2")
    lab.zfab("link", "up", "sw0.2")
    assert copy.wait(PATIENCE) == 0
    assert lab.read("two", 0, MIB) == data


def test_memories_talk_only_within_a_partition(lab):
    text = (SOURCE / "config/three-tenants.yaml").read_text()
    text = text.replace("[green-host, green-mem]", "[green-host, green-mem, red-host]")
    lab.start(text.replace("read-write: [green-host]", "read-write: [green-host, red-host]"))
    lab.zfab("write", "red-data", 0, stdin=b"scarlet")
    lab.zfab("rotate", "partition", "red")
    lab.zfab("copy", "red-data", 0, "red-spill", 0, 7)
    assert lab.read("red-spill", 0, 7) == b"scarlet"
    assert "share no partition" in refusal(lab, "red-data", 0, "green-data", 0, 7)
    lab.zfab("verify")
    lab.zfab("revoke", "grant", "red-spill", "red-host")
    refusal(lab, "red-data", 0, "red-spill", 0, 7, "--as", "red-host")


def test_a_router_carries_neither(lab):
    lab.start((SOURCE / "config/router.yaml").read_text())
    assert "no buffer moves" in refusal(lab, "window", 0, "window", 4096, 100)
    assert lab.zfab("read", "window", 0, 4096, "--large", status=1).bytes == b""


def test_the_packets_are_decoded_as_project_defined(lab):
    lab.detach(FABRIC, "--capture", "all.pcapng")
    lab.zfab("wait")
    lab.zfab("copy", "one", 0, "two", 0, 300)
    lab.zfab("copy", "one", 0, "two", 0, 300, "--put")
    lab.read("one", 0, 1000, "--large")
    lab.zfab("stop")
    capture = (lab.directory / "all.pcapng").read_bytes()
    lines = lab.zfab("decode", "all.pcapng", "--json").out.splitlines()
    packets = [packet for packet in map(json.loads, lines) if packet.get("project_defined")]
    assert not any(packet.get("problem") for packet in packets)
    assert {packet["fields"].get("piece") for packet in packets} == {None, 0, 1, 2, 3}
    sizes = {(p["fields"]["opcode"], p["fields"].get("size")) for p in packets}
    assert sizes == {(0, None), (4, 1000)} | {(op, size) for op in (5, 6) for size in (300, 256, 44)}

    seen = reader().fields(capture, INFO, "repeats", options=["-Y", "genz.project_defined"])
    assert any("Buffer Get 300 bytes" in info for info, _ in seen)
    assert any("232 bytes, piece 3" in info for info, _ in seen)
    assert not any(repeats for info, repeats in seen if "piece" in info)


def test_the_library(lab, libzfab):
    program = libzfab.compile(SOURCE / "tests/programs/copy_user.c")
    lab.start(FABRIC)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    user = subprocess.Popen([program], env=lab.environment, **pipes)
    lab.processes.append(user)
    assert user.stdout.readline() == b"ready\n"
    lab.zfab("apply", lab.file(FABRIC.replace("one: ", "new: ")))
    user.communicate(b"\n", timeout=PATIENCE)
    assert user.returncode == 0


def test_between_two_nodes(two_servers):
    two_servers.start_all(TWO_NODES, order="ba")
    data = os.urandom(MIB)
    two_servers.zfab("a", "write", "one", 0, stdin=data)
    two_servers.zfab("a", "copy", "one", 0, "two", 1, MIB)
    two_servers.zfab("a", "copy", "two", 1, "one", "2MiB", MIB, "--put")
    for place in ("one", "2MiB"), ("two", 1):
        assert two_servers.zfab("a", "read", *place, MIB, "--large").bytes == data
