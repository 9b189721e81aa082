"""zfab decode, on captures as people really make them."""

import json
import random
import select
import struct
import subprocess

import pytest

from lab import PATIENCE, SOURCE
from packets import ACK, ETHERTYPE, INV_ACC_PERM, Packet, Target, frame, pcap

PORT = 28789
MACS = bytes.fromhex("ffffffffffff 020000000001")
READ = Target(3, 0x1000).read(1, 64, tag=5).encode()
WRITE = Target(3, 0x2000, rkey=0xABC).write(1, bytes(range(41)), tag=6).encode()
REFUSAL = Packet(1, 3, ACK, tag=6, flags=INV_ACC_PERM << 26).encode()
BUNDLE = frame(READ, WRITE, REFUSAL)[14:]
NAMES = ["core64.read", "core64.write", "core64.standalone_ack"]


def typed(ethertype, payload):
    return struct.pack(">H", ethertype) + payload


def udp(payload, port=PORT):
    return struct.pack(">HHHH", 40000, port, 8 + len(payload), 0) + payload


def ipv4(payload, options=b"", fragment=0):
    size = 20 + len(options)
    fields = (0x40 | size // 4, size + len(payload), fragment, 64, 17)
    return struct.pack(">BxHxxHBB10x", *fields) + options + payload


def ipv6(payload, next_header=17):
    return struct.pack(">IHBB32x", 6 << 28, len(payload), next_header, 64) + payload


def classic(frames, link_type=1, order="<", magic=0xA1B2C3D4, snap=65535):
    records = (struct.pack(order + "4I", 1, 0, len(f[:snap]), len(f)) + f[:snap] for f in frames)
    return struct.pack(order + "IHH4I", magic, 2, 4, 0, 0, snap, link_type) + b"".join(records)


def padded(data):
    return data + bytes(-len(data) % 4)


def block(kind, body, options=(), order="<"):
    body = padded(body)
    for code, value in options:
        body += struct.pack(order + "HH", code, len(value)) + padded(value)
    size = struct.pack(order + "I", 12 + len(body))
    return struct.pack(order + "I", kind) + size + body + size


def section(order="<"):
    return block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1), (), order)


def interface(link_type=1, snap=65535, options=(), order="<"):
    return block(1, struct.pack(order + "HxxI", link_type, snap), options, order)


def record(data, index=0, options=(), order="<", time=0):
    header = struct.pack(order + "5I", index, 0, time, len(data), len(data))
    return block(6, header + data, options, order)


def pcapng(frames, link_type=1, order="<"):
    records = b"".join(record(data, order=order) for data in frames)
    return section(order) + interface(link_type, order=order) + records


def objects(result):
    return [json.loads(line) for line in result.out.splitlines()]


def decode(lab, capture, *words):
    return objects(lab.zfab("decode", "-", "--json", *words, stdin=capture))


@pytest.fixture
def vectors():
    path = SOURCE.parent / "shared" / "genz" / "vectors.jsonl"
    if not path.exists():
        pytest.skip(f"{path} is absent")
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_every_vector_gives_every_field(lab, vectors):
    capture = pcap(frame(bytes.fromhex(vector["bytes"])) for vector in vectors)
    assert decode(lab, capture) == [
        {"frame": number, "packet": vector["packet"], "crc_ok": True, "fields": vector["fields"]}
        for number, vector in enumerate(vectors, 1)
    ]


def flipped(packet, bit):
    return (int.from_bytes(packet, "little") ^ 1 << bit).to_bytes(len(packet), "little")


def test_a_flipped_bit_is_flagged_in_every_vector(lab, vectors):
    chance = random.Random(4)
    frames = [
        frame(flipped(packet, bit))
        for packet in (bytes.fromhex(vector["bytes"]) for vector in vectors)
        for bit in [*range(40), *chance.sample(range(40, 8 * len(packet)), 20)]
    ]
    assert [row["crc_ok"] for row in decode(lab, pcap(frames))] == [False] * len(frames)


def test_a_line_a_packet_and_fields_on_request(lab):
    path = lab.file(pcap([frame(READ, WRITE, REFUSAL), frame(flipped(READ, 150))]), "a.pcap")
    lines = [" ".join(line.split()) for line in lab.zfab("decode", path).out.splitlines()]
    assert lines[:3] == [
        "1 0.000000000 1 > 3 core64.read tag=5 addr=0x1000 rd_size=64",
        "1 0.000000000 1 > 3 core64.write tag=6 addr=0x2000 rkey=0xabc bytes=41",
        "1 0.000000000 3 > 1 core64.standalone_ack tag=6 InvAccPerm",
    ]
    assert "[bad ECRC" in lines[3]
    verbose = " ".join(lab.zfab("decode", "-v", path).out.split())
    assert "reason 7 Reason: InvAccPerm, access is not permitted" in verbose
    assert f"payload {bytes(range(41)).hex()} Payload" in verbose


def test_opclass_dr_has_the_control_layouts(lab):
    body = struct.pack("<II16x", 3, 0x1C0)
    request = Packet(2, 1, 0x1B, flags=8 << 24, body=body, ocl=0x14)
    capture = pcap([frame(request.encode(), request.read_response(b"ok").encode())])
    asked, answered = decode(lab, capture)
    assert (asked["packet"], asked["fields"]["addr"]) == ("dr.read", "0x1c0")
    assert (answered["packet"], answered["fields"]["payload"]) == ("dr.read_response", "6f6b")
    assert asked["project_defined"] and answered["project_defined"]
    assert asked["fields"]["body"] == body.hex()


def test_a_recall_is_told_from_a_release(lab):
    releases = (Packet(0, 0, 0x08, flags=un << 21, body=bytes(8), ocl=0x13) for un in (0, 1))
    capture = pcap(frame(release.encode()) for release in releases)
    lines = lab.zfab("decode", "-", stdin=capture).out.splitlines()
    assert ["un=1" in line for line in lines] == [False, True]


CARRIERS = {
    1: [
        MACS + typed(ETHERTYPE, BUNDLE),
        MACS + typed(0x8100, b"\0\7" + typed(ETHERTYPE, BUNDLE)),
        MACS + typed(0x88A8, b"\0\7" + typed(0x8100, b"\0\1" + typed(0x0800, ipv4(udp(BUNDLE))))),
        MACS + typed(0x0800, ipv4(udp(BUNDLE), options=bytes(8))) + b"FCS!",
        MACS + typed(0x86DD, ipv6(udp(BUNDLE))),
        MACS + typed(0x86DD, ipv6(b"\x11\1" + bytes(14) + udp(BUNDLE), next_header=0)),
    ],
    113: [bytes(14) + typed(ETHERTYPE, BUNDLE), bytes(14) + typed(0x0800, ipv4(udp(BUNDLE)))],
    276: [typed(ETHERTYPE, bytes(18) + BUNDLE), typed(0x86DD, bytes(18) + ipv6(udp(BUNDLE)))],
    101: [ipv4(udp(BUNDLE)), ipv6(udp(BUNDLE))],
    0: [struct.pack("<I", 2) + ipv4(udp(BUNDLE))],
}


@pytest.mark.parametrize("link_type", CARRIERS)
def test_every_carrier_in_every_format(lab, link_type):
    frames = CARRIERS[link_type]
    for capture in (
        classic(frames, link_type),
        classic(frames, link_type, ">", magic=0xA1B23C4D),
        pcapng(frames, link_type),
        pcapng(frames, link_type, ">"),
    ):
        rows = decode(lab, capture)
        assert [(row["packet"], row["crc_ok"]) for row in rows] == [
            (name, True) for name in NAMES * len(frames)
        ]


def test_other_traffic_is_passed_over_but_numbered(lab):
    others = [
        MACS + typed(0x0806, bytes(28)),
        MACS + typed(0x0800, ipv4(udp(BUNDLE, port=53))),
        MACS + typed(0x0800, ipv4(udp(BUNDLE), fragment=100)),
        frame(READ, ethertype=0x88B6),
        b"",
    ]
    assert [row["frame"] for row in decode(lab, pcap([*others, frame(READ)]))] == [6]
    assert "--ethertype" in lab.zfab("decode", "-", stdin=pcap(others)).err
    rows = decode(lab, pcap(others), "--ethertype", "0x88b6", "--udp-port", 53)
    assert [row["frame"] for row in rows] == [2, 2, 2, 4]
    assert "link type 105" in lab.zfab("decode", "-", stdin=classic(others, 105)).err


def test_pcapng_names_directions_comments_and_unlike_interfaces(lab):
    notes = [(2, struct.pack("<I", 1)), (1, b'dropped: "no-route"\x1b\xff')]
    capture = (
        section()
        + interface(options=[(2, "sw\u00e9.1".encode())])
        + record(frame(READ), options=notes)
        + interface(101, snap=1500)
        + record(ipv4(udp(frame(WRITE)[14:])), index=1, time=1500000)
        + section()
        + interface(options=[(2, b"mem0.0")])
        + record(frame(REFUSAL))
    )
    first, second, third = decode(lab, capture)
    assert (first["interface"], first["direction"]) == ("sw\u00e9.1", "in")
    assert first["comment"] == 'dropped: "no-route"??'
    assert set(second) == {"frame", "packet", "crc_ok", "fields"}
    assert third["interface"] == "mem0.0"
    lines = lab.zfab("decode", "-", stdin=capture).out.splitlines()
    assert lines[0].split()[2:4] == ["sw\u00e9.1", "in"] and "[dropped: " in lines[0]
    assert lines[1].split()[1] == "1.500000000"


def test_a_comment_that_is_cut_within_a_character_keeps_the_others(lab):
    notes = [(1, "\u00e9".encode() * 300)]
    (packet,) = decode(lab, section() + interface() + record(frame(READ), options=notes))
    assert packet["comment"] == "\u00e9" * 255 + "?"


def test_a_snap_length_is_no_bad_crc(lab):
    whole = MACS + typed(0x0800, ipv4(udp(BUNDLE)))
    cuts = range(len(whole))
    capture = classic([]) + b"".join(classic([whole], snap=cut)[24:] for cut in cuts)
    rows = decode(lab, capture)
    full = {row["packet"]: row["fields"] for row in decode(lab, pcap([whole]))}
    assert {row["crc_ok"] for row in rows} == {True, None}
    for row in rows:
        assert row["fields"].items() <= full.get(row["packet"], {}).items()
        assert (row["crc_ok"] is None) == ("cut short" in row.get("problem", ""))
    assert any(row["crc_ok"] is None and "addr" in row["fields"] for row in rows)
    text = lab.zfab("decode", "-", stdin=capture).out
    assert "bad" not in text and "malformed" not in text and "did not fit" in text


def test_a_frame_that_was_sent_short_is_malformed(lab):
    (row,) = decode(lab, pcap([frame(WRITE)[:-8]]))
    assert row["crc_ok"] is False and "malformed" in row["problem"]


@pytest.mark.parametrize("form", [classic, pcapng])
def test_a_file_that_ends_mid_packet(lab, form):
    capture = form([frame(READ)] * 3)
    for missing in (1, 30, 70):
        result = lab.zfab("decode", "-", "--json", stdin=capture[:-missing], status=1)
        assert len(objects(result)) == 2
        assert "cut short in the middle of a packet, after 2 whole frames" in result.err


def test_an_unknown_opcode_shows_its_common_header(lab):
    packet = Packet(dcid=9, scid=8, opcode=7, tag=6, ocl=0x10, body=b"abcd").encode()
    (row,) = decode(lab, pcap([frame(packet)]))
    assert (row["packet"], row["crc_ok"]) == ("unknown", True)
    assert row["fields"].items() >= dict(dcid=9, scid=8, opcode=7, tag=6, ocl=0x10).items()
    assert "ocl=16 opcode=7 tag=6" in lab.zfab("decode", packet.hex()).out


def test_a_control_read_of_size_0_asks_for_256_bytes(lab):
    control = Packet(dcid=2, scid=1, opcode=0x1B, ocl=1, body=bytes(24)).encode()
    capture = pcap([frame(control, Target(2, 0).read(1, 0).encode())])
    lines = lab.zfab("decode", "-", stdin=capture).out.splitlines()
    assert [line.split()[-1] for line in lines] == ["rd_size=256", "rd_size=0"]


def test_link_messages_are_text_only(lab):
    message = MACS + typed(ETHERTYPE, b"\x11\0\0\1\0\2" + struct.pack(">BHQQ", 1, 16, 3, 4))
    capture = pcap([message, message[:-1], frame(READ, version=2)])
    lines = lab.zfab("decode", "-", stdin=capture).out.splitlines()
    assert lines[0].endswith("link message session from=3 to=4")
    assert "malformed" in lines[1] and "version 2" in lines[2]
    assert decode(lab, capture) == []


def test_hex_as_people_paste_it(lab):
    whole = frame(READ)
    dump = "".join(f"\t0x{at:04x}:  {whole[at:at + 16].hex(' ', 2)}\n" for at in range(0, 60, 16))
    (expected,) = decode(lab, pcap([whole]))
    for words in (
        ["0x" + READ.hex().upper()],
        READ.hex(" ", 4).split(),
        [READ.hex(":")],
        [", ".join(map(hex, READ))],
        [whole.hex()],
        [whole[14:].hex()],
        [ipv4(udp(whole[14:])).hex()],
        [dump],
    ):
        assert objects(lab.zfab("decode", "--json", *words)) == [expected], words
    assert decode(lab, dump.encode()) == [expected]
    assert objects(lab.zfab("decode", "--json", flipped(READ, 5).hex()))[0]["crc_ok"] is False
    assert len(objects(lab.zfab("decode", "--json", (WRITE * 5).hex()))) == 5


def test_what_is_no_capture_is_refused(lab):
    for word, stdin, cause in (
        ("absent.pcap", b"", "No such file"),
        ("c30", b"", "odd number"),
        ("c3zz", b"", "'z', character 3"),
        ("/", b"", "Is a directory"),
        ("-", b"", "empty"),
        ("-", b"\x1f\x8b\0\0", "zcat"),
        ("-", bytes(99), "not pcap or pcapng"),
        ("-", pcap([])[:10], "ends before its first packet"),
    ):
        assert cause in lab.zfab("decode", word, stdin=stdin, status=2).err


def test_damaged_frames_and_files_do_no_harm(lab):
    chance = random.Random(5)

    def damaged(data, count):
        data = bytearray(data)
        for _ in range(count):
            data[chance.randrange(len(data))] = chance.randrange(256)
        return bytes(data)

    frames = [damaged(chance.choice(CARRIERS[1]), 6)[: chance.randrange(220)] for _ in range(5000)]
    assert len(decode(lab, pcap(frames))) > 1000
    lab.zfab("decode", "-v", "-", stdin=pcap(frames))
    noted = section() + interface(options=[(2, b"a.0")]) + record(frame(READ), 0, [(1, b"x")]) * 2
    for _ in range(10):
        assert lab.zfab("decode", "-", stdin=damaged(noted, 4), status=None).status in (0, 1, 2)


@pytest.mark.parametrize("form", [classic, pcapng])
def test_a_live_pipe_is_prompt_and_a_closed_one_quiet(lab, form):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = lab.spawn("decode", "-", bufsize=0, **pipes)
    capture = form([frame(READ)])
    process.stdin.write(capture)
    assert select.select([process.stdout], [], [], PATIENCE)[0]
    assert b"core64.read" in process.stdout.readline()
    process.stdout.close()
    process.stdin.write(capture[len(form([])) :])
    assert process.wait(PATIENCE) == 1
    assert process.stderr.read() == b""
    lab.processes.remove(process)
