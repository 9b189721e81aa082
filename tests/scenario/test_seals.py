"""Nodes that share a key file."""

import hashlib
import json
import signal
import subprocess
import sys

from lab import MIB, RACK, eventually
from nodes import Servers
from pcapng import Capture
from wireshark import INFO, reader

LAB = """\
fabric: lab
keepalive: 2s
%(key)s
ports:
  pa: {node: a, device: eth0 %(a)s}
  pb: {node: b, device: eth0, driver: af_packet %(b)s}
components:
  host0: {kind: bridge, node: a, manager: primary}
  host1: {kind: bridge, node: b}
  sw0:   {kind: switch, node: b}
  mem0:  {kind: memory, node: b, size: 4MiB}
links: [[host0.0, sw0.0], [host1.0, sw0.1], [sw0.2, mem0.0]]
regions:
  scratch: {memory: mem0, size: 4MiB, read-write: [host0, host1]}
"""

SEND = """\
import socket, sys, time
wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
wire.bind(("to-b", 0))
for line in sys.stdin:
    wire.send(bytes.fromhex(line))
    time.sleep(0.0002)
"""

SEAL_AT, SEAL_SIZE, SEALED = 14, 32, 0x12


def topology(key="key_file: lab.key", a="", b=""):
    return LAB % {"key": key, "a": a, "b": b}


def dropped(servers, reason):
    return sum(row["count"] for row in servers.show("b", "drops") if row["reason"] == reason)


def expect_dropped(servers, frames, reason):
    wanted = dropped(servers, reason) + len(frames)
    script = "\n".join(frame.hex() for frame in frames)
    servers.network.core.run(sys.executable, "-c", SEND, script=script)
    eventually(lambda: dropped(servers, reason) >= wanted, f"{len(frames)} count as {reason}")
    assert dropped(servers, reason) == wanted


def record_a_write(servers):
    """All that reached node b, from node a's first greeting on."""
    file = servers.lab.directory / "b.pcapng"
    servers.start("b", topology(), "--workers", 2)
    words = ["capture", "-w", file, "--port", "pb", "--socket", servers.socket("b")]
    capture = servers.lab.spawn(*words, stderr=subprocess.PIPE)
    eventually(lambda: file.exists() and file.stat().st_size, "the capture starts")
    servers.start("a", topology())
    servers.wait()
    servers.zfab("a", "write", "scratch", 0, stdin=b"old")
    capture.send_signal(signal.SIGINT)
    assert capture.wait() == 0
    return file, [r.frame for r in Capture(file.read_bytes()).records if r.inbound]


def expect_the_documented_tag(lab, greeting):
    key = bytes.fromhex((lab.directory / "lab.key").read_text().split()[1])
    derived = hashlib.blake2b(b"zfab greeting\0", key=key, digest_size=32).digest()
    seal = greeting[SEAL_AT:]
    assert seal[6:22] == hashlib.blake2b(seal[22:], key=derived, digest_size=16).digest()


def test_forged_altered_and_replayed_frames_are_dropped_and_counted(network, lab):
    network.bridged("a", "b")
    servers = Servers(lab, network)
    lab.zfab("key", "link", "lab.key")
    file, frames = record_a_write(servers)
    assert {frame[SEAL_AT] for frame in frames} == {SEALED}
    assert dropped(servers, "bad-seal") == 0
    expect_the_documented_tag(lab, frames[0])

    servers.zfab("b", "write", "scratch", 0, stdin=b"new")
    (write,) = [frame for frame in frames if b"old\0" in frame]
    expect_dropped(servers, frames, "replayed-frame")
    covered = [15, *range(16, 18), *range(20, len(write))]
    altered = [write[:at] + bytes([write[at] ^ 1]) + write[at + 1 :] for at in covered]
    expect_dropped(servers, [*altered, write[:-1], write[:30]], "bad-seal")
    bare = [frame[:SEAL_AT] + frame[SEAL_AT + SEAL_SIZE :] for frame in (frames[0], write)]
    expect_dropped(servers, bare, "unsealed-frame")
    assert servers.zfab("a", "read", "scratch", 0, 3).bytes == b"new"
    servers.expect_none_lost()
    log = [json.loads(line) for line in servers.zfab("b", "audit", "--json").out.splitlines()]
    for reason in ("replayed-frame", "bad-seal", "unsealed-frame"):
        at_port = [e["count"] for e in log if (e["event"], e["component"]) == (reason, "port pb")]
        assert sum(at_port) == dropped(servers, reason)

    servers.zfab("b", "stop")
    servers.start("b", topology())
    eventually(lambda: servers.peer("b", "a")["state"] == "up", "the path is back")
    expect_dropped(servers, [write], "bad-seal")
    servers.expect_balance()

    packets = [json.loads(line)["packet"] for line in lab.zfab("decode", file, "--json").out.splitlines()]
    assert packets.count("core64.write") >= 1
    rows = reader().fields(file.read_bytes(), INFO, ".seal.counter")
    assert all(counter for _, counter in rows) and any("Write" in info for info, _ in rows)


def test_nodes_say_why_keys_do_not_match_and_work_over_udp_once_they_do(network, lab):
    network.routed("a", 1)
    network.routed("b", 2)
    network.core.ip("link set to-b mtu 576")
    servers = Servers(lab, network)
    ports = {"a": ", address: 10.0.1.2/24", "b": ", address: 10.0.2.2/24, mtu: 576"}
    for name in ("lab.key", "other.key"):
        lab.zfab("key", "link", name)
    servers.start("a", topology(**ports))

    for key, at_a, at_b in [
        ("", "have no seal", "are sealed; give this node's file"),
        ("key_file: other.key", "another key", "another key"),
    ]:
        servers.start("b", topology(key, **ports))
        eventually(lambda: at_a in servers.peer("a", "b")["problem"], "node a says why")
        eventually(lambda: at_b in servers.peer("b", "a")["problem"], "node b says why")
        servers.zfab("b", "stop")

    servers.start("b", topology(**ports))
    servers.wait()
    servers.round_trip(MIB // 4)
    servers.zfab("a", "apply", lab.file(topology(**ports)))
    for key in ("", "key_file: other.key"):
        refusal = servers.zfab("a", "apply", lab.file(topology(key, **ports)), status=1)
        assert "restart every node" in refusal.err


def test_a_key_file_is_private_never_replaced_and_checked(lab):
    key, fabric = lab.directory / "lab.key", lab.file(RACK + "key_file: lab.key\n")
    assert "zfab key link" in lab.zfab("run", fabric, status=1).err
    lab.zfab("key", "link", key)
    line = key.read_text()
    assert key.stat().st_mode & 0o777 == 0o600
    assert "exists" in lab.zfab("key", "link", key, status=1).err and key.read_text() == line

    for text, mode, complaint in [
        (line, 0o644, "chmod 600"),
        (line[:-9], 0o600, "damaged"),
        ("zfab-link-key-1\n", 0o600, "damaged"),
        ("zfab-link-key-", 0o600, "no link-key"),
        (line.replace("key-1", "key-2"), 0o600, "newer zfab"),
        ("hunter2\n", 0o600, "no link-key"),
    ]:
        key.write_text(text)
        key.chmod(mode)
        error = lab.zfab("run", fabric, status=1).err
        assert complaint in error and line.split()[1][:16] not in error
