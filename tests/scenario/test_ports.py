"""Frames from outside: a replayed capture, and scripts on raw sockets."""

import dataclasses
import random

import pytest

from accounts import drops, expect_balance, socket_of
from lab import eventually
from packets import (
    ACK,
    INV_ACC_PERM,
    NO_ERROR,
    PACKETS_OFFSET,
    READ_RESPONSE,
    External,
    Packet,
    Target,
    frame,
    pcap,
    seal,
)

LEFT, RIGHT = 100, 200

REPLAY = """\
fabric: replay
ports:
  p0: {vdev: "net_pcap0,rx_pcap=in.pcap,tx_pcap=out.pcap"}
components:
  host0: {kind: bridge, manager: primary}
  sw0:   {kind: switch}
  left:  {kind: external, port: p0, cid: 100}
links: [[host0.0, sw0.0], [sw0.1, left.0]]
"""

SWITCH = """\
fabric: switch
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
  shared: {memory: mem0, size: 64KiB, read-write: [host0, left], read-only: [right]}
"""

GOOD = Target(RIGHT, 0x1000).read(LEFT, 64).encode()


def flipped(data, byte, mask):
    return data[:byte] + bytes([data[byte] ^ mask]) + data[byte + 1 :]


def replay(lab, frames):
    lab.file(pcap(frames), "in.pcap")
    lab.start(REPLAY)
    eventually(lambda: lab.show("ports")[0]["rx_frames"] == len(frames), "all frames are in")


def test_the_packet_helper_makes_a_known_packet():
    known = bytes.fromhex("c3000063 06051000 00000020 00000000 00100000 0078dfc9")
    assert Target(3, 0x1000).read(scid=1, size=64, tag=5).encode() == known
    assert Packet.decode(known).encode() == known


def test_malformed_frames_are_counted_by_reason(lab):
    frames = {
        "not-genz": frame(GOOD, ethertype=0x0800),
        "short-frame": frame(GOOD)[:17],
        "bad-link-header": frame(GOOD, version=9),
        "wrong-fabric": frame(GOOD, fabric_id=1),
        "unknown-link": frame(GOOD, link_id=77),
        "bad-length": frame(GOOD)[: PACKETS_OFFSET + 20],
        "bad-pcrc": frame(seal(flipped(GOOD, 3, 0x80))),
        "bad-ecrc": frame(flipped(GOOD, 17, 1)),
    }
    expected = {reason: count for count, reason in enumerate(frames, start=1)}
    replay(lab, [frames[reason] for reason, count in expected.items() for _ in range(count)])
    assert {reason: count for (_, reason), count in drops(lab).items()} == expected


def test_mangled_frames_never_crash_the_node(lab):
    chance = random.Random(1)
    packets = [
        dataclasses.replace(
            Packet.decode(GOOD),
            dcid=chance.randrange(4),
            ocl=chance.randrange(3),
            opcode=chance.randrange(32),
            flags=chance.getrandbits(16) << 16,
            body=chance.randbytes(4 * chance.randrange(12)),
        ).encode()
        for _ in range(500)
    ]
    frames = [frame(packet) for packet in packets]
    frames += [flipped(whole, chance.randrange(14, 60), chance.randrange(256)) for whole in frames]
    replay(lab, frames)
    expect_balance(socket_of(lab))


@pytest.fixture
def externals(namespace, lab):
    lab.start(SWITCH, prefix=namespace.enter)
    return External(namespace.wires[0], LEFT), External(namespace.wires[1], RIGHT)


def test_two_externals_are_relayed(externals, lab):
    left, right = externals
    request = Target(RIGHT, 0x1000).write(LEFT, bytes(range(256)), tag=7)
    left.send(request, dataclasses.replace(request, deadline=5))
    assert right.receive() == request
    assert right.receive() == dataclasses.replace(request, deadline=4)

    left.send(dataclasses.replace(request, deadline=1), dataclasses.replace(request, dcid=999))
    answer = Packet(dcid=LEFT, scid=RIGHT, opcode=ACK, tag=7)
    right.send(answer)
    assert left.receive() == answer
    dropped = {("sw0.1", "deadline-expired"): 1, ("sw0.1", "no-route"): 1}
    eventually(lambda: drops(lab) == dropped, "both drops are counted")

    port = lab.by_name("ports")["p0"]
    assert (port["driver"], port["rx_frames"], port["tx_frames"]) == ("af_packet", 2, 1)


def test_externals_use_a_region_by_its_keys(externals, lab):
    left, right = externals
    region = lab.by_name("regions")["shared"]
    writable, readable = (
        Target(region["cid"], int(region["address"], 16) + 3, int(region[key], 16))
        for key in ("rw_rkey", "ro_rkey")
    )
    assert left.ask(writable.write(LEFT, b"hello", tag=1)).reason == NO_ERROR
    assert right.ask(readable.write(RIGHT, b"HELLO", tag=2)).reason == INV_ACC_PERM
    response = right.ask(readable.read(RIGHT, 5, tag=3))
    assert (response.opcode, response.tag, response.payload) == (READ_RESPONSE, 3, b"hello")
    assert lab.read("shared", 3, 5) == b"hello"
