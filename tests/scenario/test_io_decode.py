"""IO messages in `zfab decode` and Wireshark: of a real connection, and made from the manual."""

import ipaddress
import json
import random
import re
import struct

import pytest

from captures import Running
from packets import Packet, frame, pcap
from wireshark import INFO, reader

CONTROL, CTXID = 0x01, 0x15
UNRELIABLE_WRITE_MSG, WRITE_MSG = 0x1E, 0x1F
PORT = ipaddress.IPv6Address("fe80::a").packed
TARGET = "fe80::b/0x0002c90300000001/block/0"

TWINS = """\
fabric: twins
components:
  host0: {kind: bridge, manager: primary}
  host1: {kind: bridge}
  a: {kind: switch}
  b: {kind: switch}
  shelf:
    kind: io
    port_guids: ["fe80::a", "fe80::b"]
    controllers:
      disks: {guid: 0x2c90300000001, services: [block], units: [disk.img]}
links: [[host0.0, a.0], [host0.1, b.0], [host1.0, a.1], [host1.1, b.1],
  [shelf.0, a.2], [shelf.1, b.2]]
"""

STEPS = [
    (1, "Get PathRecord"),
    (1, "PathRecord"),
    (2, "Get IOUnitInfo"),
    (2, "IOUnitInfo"),
    (2, "Get IOControllerProfile"),
    (2, "IOControllerProfile"),
    (3, "Get ServiceEntries"),
    (3, "ServiceEntries"),
    (4, "Connect Request"),
    (4, "Connect Reply"),
    (4, "Ready To Use"),
    (5, "Parameters"),
    (5, "Parameters Reply"),
]


def write_msg(ocl, opcode, payload, context=0):
    padding = -len(payload) % 4
    body = struct.pack("<III", context, padding << 30, 7) + bytes(4 if ocl == CONTROL else 0)
    packet = Packet(2, 1, opcode, flags=1 << 21, body=body + payload + bytes(padding), ocl=ocl)
    return frame(packet.encode())


def paths(kind, status=0, records=(), count=None):
    count = len(records) if count is None else count
    head = b"ZFPR" + struct.pack("<4BI16sHHI", 1, kind, status, 0, 0, PORT, 0, 0, count)
    rest = (struct.pack("<16sQHHHBBHH4x", PORT, 9, 5, 0, u, 0, 1, h, 2) for h, u in records)
    return write_msg(CONTROL, UNRELIABLE_WRITE_MSG, head + b"".join(rest))


def message(kind, body=b"", status=0, context=0):
    head = struct.pack("<4BIQQ", 1, kind, status, 0, 3, 4, 5)
    return write_msg(CTXID, WRITE_MSG, head + body, context)


def services(*names):
    entries = b"".join(struct.pack("<40sQ", name, 0x10 + i) for i, name in enumerate(names))
    return struct.pack("<3B5x", 1, 0, len(names)) + entries.ljust(4 * 48, b"\0")


MESSAGES = [
    (paths(1), "step 1: Get PathRecord for fe80::a"),
    (
        paths(0x81, records=[(0, 1), (2, 3)]),
        "step 1: PathRecord for fe80::a, primary from interface 0 to 1, "
        "alternate from interface 2 to 3",
    ),
    (paths(0x81, status=2), "step 1: PathRecord for fe80::a: no path"),
    (paths(2), "Get Ports"),
    (paths(0x82, records=[(0, 0)]), "Ports fe80::a"),
    (message(1), "step 2: Get IOUnitInfo"),
    (message(2, struct.pack("<II", 1, 5)), "step 2: IOUnitInfo, slots 0x5"),
    (message(3, b"\2"), "step 2: Get IOControllerProfile of slot 2"),
    (
        message(4, struct.pack("<BBH4xQ63s", 2, 1, 1, 0xAB, b"disks")),
        "step 2: IOControllerProfile of slot 2, 0x00000000000000ab disks",
    ),
    (message(5, b"\1\0"), "step 3: Get ServiceEntries of slot 1"),
    (
        message(6, services(b"x" * 40, b'a"\n\xff')),
        f'step 3: ServiceEntries of slot 1, {"x" * 40}, a"??',
    ),
    (
        message(7, struct.pack("<QQ16sQI4B24x", 0x10, 0xAB, PORT, 8, 2, 1, 2, 0, 0)),
        "step 4: Connect Request to service 0x10, generation 2, from interface 0 to 1",
    ),
    (message(8, bytes(12)), "step 4: Connect Reply"),
    (message(9, status=4), "step 4: Connect Reject: no such service"),
    (message(10), "step 4: Ready To Use"),
    (message(11, struct.pack("<II", 8, 512)), "step 5: Parameters, depth 8, 512 bytes a command"),
    (
        message(12, struct.pack("<III", 4, 256, 1)),
        "step 5: Parameters Reply, depth 4, 256 bytes a command",
    ),
    (
        message(13, struct.pack("<BBHIQQ", 3, 1, 2, 512, 4096, 0)),
        "Command Write unit 2, 512 bytes at 4096, durable, tag 0x5",
    ),
    (
        message(14, struct.pack("<BBH4xQ", 2, 0, 2, 0), status=10),
        "Response Read unit 2, tag 0x5: out of range",
    ),
    (message(15), "Ping"),
    (message(16), "Pong"),
    (message(17), "Disconnect Request"),
    (message(18), "Disconnect Reply"),
]


def decoded(lab, capture):
    lines = lab.zfab("decode", lab.file(capture, "in.pcap"), "--json").out.splitlines()
    return [json.loads(line) for line in lines]


def test_both_name_every_message(lab):
    capture = pcap(each for each, _ in MESSAGES)
    wanted = [f"IO {text}" for _, text in MESSAGES]

    lines = lab.zfab("decode", lab.file(capture, "in.pcap")).out.splitlines()
    assert [re.findall(r"IO .*(?= \(project-defined\)$)", line) for line in lines] == [
        [text] for text in wanted
    ]
    found = [each["io"] for each in decoded(lab, capture)]
    assert [(r["host_iface"], r["unit_iface"]) for r in found[1]["records"]] == [(0, 1), (2, 3)]
    assert found[10]["records"][1] == {"service_name": 'a"??', "service_id": "0x11"}

    rows = reader().fields(capture, INFO, "project_defined", ".io.service_id", ".io.port")
    assert [row[0].partition(" [")[0] for row in rows] == [f"1 → 2 {text}" for text in wanted]
    assert ["[Refused]" in row[0] for row in rows] == [each["status"] != 0 for each in found]
    assert all(row[1] in ("1", "True") for row in rows)
    assert [int(each, 16) for each in rows[10][2].split(",")] == [0x10, 0x11]
    assert rows[11][3] == "fe80::a"


def test_other_payloads_are_left_alone_and_none_harms_either(lab):
    others = [
        message(1, context=9),
        message(99),
        message(7, bytes(8)),
        paths(0x81, records=[(0, 0)], count=2),
        paths(0x81, count=1 << 31),
    ]
    noise = random.Random(11)
    noisy = [
        message(kind, noise.randbytes(232), status=noise.randrange(256))
        for kind in range(20)
        for _ in range(5)
    ]
    capture = pcap(others + noisy)
    found = [each.get("io", {}).get("message", "") for each in decoded(lab, capture)]

    assert not any(found[: len(others)]) and len(set(found)) > 17
    lab.zfab("decode", "-v", "in.pcap")
    assert [row[0] for row in reader().fields(capture, "io")] == found


@pytest.mark.parametrize("bridge", ["host0", "host1"])
def test_a_capture_of_a_connection_has_the_five_steps_in_order(lab, bridge):
    lab.file(bytes(8192), "disk.img")
    lab.start(TWINS)
    capture = Running(lab)
    lab.zfab("io", "write", TARGET, 512, "--as", bridge, stdin=b"hello")
    capture.interrupt()
    data = capture.path.read_bytes()

    lines = reader().info(data, "-Y", "genz.io && !genz.same_as")
    seen = [re.search(r"IO step (\d): (.*?)(?: for| of| to|,| \[|$)", line) for line in lines]
    assert list(dict.fromkeys((int(each[1]), each[2]) for each in seen if each)) == STEPS
    assert any("primary from interface 1 to 1, alternate from interface 0 to 0" in s for s in lines)
    assert any("IO Command Write unit 0, 5 bytes at 512" in line for line in lines)

    packets = [each for each in decoded(lab, data) if each["packet"].startswith(("core64", "ctxid"))]
    assert {each["interface"] for each in packets} == {f"{bridge}.1", "b.2", "shelf.1"} | {
        "b.0" if bridge == "host0" else "b.1"
    }, "a connection keeps to its primary path"
