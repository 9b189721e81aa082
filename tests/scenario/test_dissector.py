"""The Wireshark plugin, installed as a user would install it and run by the real tshark."""

import dataclasses
import random
import re
import struct
from pathlib import Path

import pytest

from packets import ACK, INV_ACC_PERM, READ_RESPONSE, Packet, Target, frame, pcap
from pcapng import Capture
from test_decode import CARRIERS, MACS, NAMES, PORT, vectors  # noqa: F401
from test_decode import classic, flipped, interface, ipv4, record, section, typed, udp
from wireshark import INFO, User, reader

CONTROL, DR, OP_WRITE, OP_WRITE_PARTIAL, OP_READ = 0x01, 0x14, 0x04, 0x13, 0x1B
HAS_NEXT_HEADER, DIRECTED = 1 << 18, 1 << 23
INBOUND, OUTBOUND = 1, 2
WARNING = 0x600000  # a severity of expert information
GENZ_UUID = bytes.fromhex("4813ea5f074e4be2a355a354145c9927")


@pytest.fixture
def user():
    return reader()


def frames_of(*packets):
    return pcap(frame(packet.encode()) for packet in packets)


def answer(request, data=None, reason=0):
    reply = Packet(request.scid, request.dcid, ACK, request.tag, reason << 26, ocl=request.ocl)
    if data is None:
        return reply
    padding = -len(data) % 4
    body = data + bytes(padding)
    return dataclasses.replace(reply, opcode=READ_RESPONSE, flags=padding << 24, body=body)


def control(dcid, address, what, tag=0, via=None, mask=None, ocl=CONTROL):
    """From CID 1: a read of `what` bytes, or a write of the whole words `what`."""
    flags = 0 if via is None else DIRECTED
    target = struct.pack("<II", via or 0, address)
    if isinstance(what, int):
        return Packet(dcid, 1, OP_READ, tag, flags | what % 256 << 24, target + bytes(16), ocl=ocl)
    opcode = OP_WRITE if mask is None else OP_WRITE_PARTIAL
    target += b"" if mask is None else struct.pack("<Q", mask)
    return Packet(dcid, 1, opcode, tag, flags, target + what + bytes(16), ocl=ocl)


def control_space(interface_at=0x200):
    """The least that a managed external needs: Core, and one Interface."""
    space = bytearray(0x1000)
    struct.pack_into("<HH", space, 0, 0x1000, 0x20)
    space[0x08] = 1  # CState
    struct.pack_into("<H", space, 0x1A, 1)  # MaxInterface
    struct.pack_into("<I", space, 0x7C, interface_at // 16)
    space[0x1D0:0x1E0] = GENZ_UUID
    struct.pack_into("<HHII", space, interface_at, 0x1002, 9, 0, 2)
    return space


def reading(space, dcid, address, size, **how):
    request = control(dcid, address, size, **how)
    return [request, answer(request, bytes(space[address : address + size]))]


def hops(*sightings):
    """A pcapng file of (interface, direction, packet), a microsecond apart; then perhaps a comment."""
    records = (
        record(
            frame(packet.encode()),
            index,
            [(2, struct.pack("<I", direction)), *((1, text.encode()) for text in comment)],
            time=number,
        )
        for number, (index, direction, packet, *comment) in enumerate(sightings)
    )
    return section() + 4 * interface() + b"".join(records)


def test_installing_keeps_the_users_changes():
    user = User()
    profile = user.home / ".config" / "wireshark" / "profiles" / "Gen-Z"
    user.run("mkdir", "-p", profile)
    (profile / "preferences").write_text("# mine\n")
    said = user.install()
    extcap = Path(re.search(r"extcap: +(.*)", said)[1])
    assert extcap.resolve() == user.home.resolve() / "build" / "pcap-dissector" / "zfab-extcap"
    assert "kept:" in said
    assert (profile / "preferences").read_text() == "# mine\n"
    assert (profile / "colorfilters").exists()
    user.install("absent", status=1)
    assert "install libwireshark-dev" in user.err


def test_every_vector_gives_every_field(user, vectors):
    names = sorted({name for vector in vectors for name in vector["fields"]})
    capture = pcap(frame(bytes.fromhex(vector["bytes"])) for vector in vectors)
    rows = user.fields(capture, "packet", ".pcrc.status", ".ecrc.status", "malformed", *names)
    assert len(rows) == len(vectors)
    for vector, (kind, pcrc, ecrc, malformed, *values) in zip(vectors, rows):
        # Wireshark pads hexadecimal numbers with zeros.
        shown = {n: hex(int(v, 16)) if v[:2] == "0x" else v for n, v in zip(names, values) if v}
        assert shown == {n: str(v) for n, v in vector["fields"].items() if v != ""}
        assert (kind, pcrc, ecrc, malformed) == (vector["packet"], "1", "1", "")


def test_an_atomic_is_marked_as_project_defined_and_paired_with_its_result(user):
    add = Packet(3, 1, 0x04, 5, 2 << 23, ocl=0x02, body=struct.pack("<IIQ", 0, 0x1000, 7))
    result = Packet(1, 3, 0x01, 5, 0, ocl=0x02, body=struct.pack("<Q", 9))
    capture = frames_of(add, result, Target(3, 0).read(1, 8))
    rows = user.fields(capture, "packet", "project_defined", "request_in", "operand", "old")
    assert [row[:3] for row in rows] == [
        ["atomic1.add", "1", ""],
        ["atomic1.atomic_results_response", "1", "1"],
        ["core64.read", "", ""],
    ]
    assert (int(rows[0][3], 16), int(rows[1][4], 16)) == (7, 9)


def test_a_flipped_bit_is_flagged_in_every_vector(user, vectors):
    chance = random.Random(4)
    frames = [
        frame(flipped(packet, bit))
        for packet in (bytes.fromhex(vector["bytes"]) for vector in vectors)
        for bit in [*range(32), *chance.sample(range(32, 8 * len(packet)), 8)]
    ]
    flagged = user.info(pcap(frames), "-Y", "genz.pcrc.bad || genz.ecrc.bad")
    assert len(flagged) == len(frames)
    assert all("[Bad " in line for line in flagged)


def test_bundles_in_every_carrier(user):
    interfaces = b"".join(interface(link_type, order=">") for link_type in CARRIERS)
    records = [record(f, i, order=">") for i, frames in enumerate(CARRIERS.values()) for f in frames]
    capture = section(">") + interfaces + b"".join(records)
    rows = user.fields(capture, "packet", ".ecrc.status", "_ws.malformed")
    assert rows == [[",".join(NAMES), "1,1,1", ""]] * len(records)


def test_a_packet_on_two_interfaces_of_any_is_no_retransmission(user):
    ours = typed(0x88B5, frame(Target(3, 0).read(1, 8).encode())[14:])
    places = [(5, 4), (6, 4), (6, 0), (5, 4)]  # interface, and whether outgoing
    cooked = [ours[:2] + struct.pack(">2xIHBB8x", i, 1, way, 6) + ours[2:] for i, way in places]
    assert user.fields(classic(cooked, 276), "repeats") == [[""], [""], [""], ["1"]]


def test_the_ethertype_and_port_are_preferences(user):
    bundle = frame(Target(3, 0).read(1, 8).encode())[14:]
    datagrams = [udp(bundle, 5001), udp(bundle), udp(b"another program's", PORT)]
    frames = [typed(0x88B6, bundle), typed(0x88B5, bundle), *(typed(0x0800, ipv4(d)) for d in datagrams)]
    capture = pcap(MACS + data for data in frames)
    chosen = ["-ogenz.ethertype:0x88b6", "-ogenz.udp.port:5001"]
    for options, ours in (([], ["2", "4"]), (chosen, ["1", "3"])):
        assert user.fields(capture, "frame.number", options=["-Ygenz", *options]) == [[n] for n in ours]


def test_a_snap_length_is_no_fault(user):
    write = frame(Target(3, 0x2000).write(1, bytes(100), tag=6).encode())
    cut = [classic([write], snap=snap)[24:] for snap in range(15, len(write))]
    rows = user.fields(pcap([]) + b"".join(cut), "_ws.short", "_ws.malformed", ".ecrc.bad", "addr")
    assert [(bool(short), bad + crc) for short, bad, crc, _ in rows] == [(True, "")] * len(cut)
    assert int(rows[-1][3], 16) == 0x2000


def test_a_response_that_a_snap_length_hides_is_not_missed(user):
    reads = [Target(3, 0).read(1, 100, tag) for tag in (1, 2)]
    responses = [answer(read, bytes(100)) for read in reads]
    frames = [frame(*(packet.encode() for packet in bundle)) for bundle in (reads, responses)]
    rows = user.fields(classic(frames, snap=96), "tag", "no_response", options=["-2"])
    assert rows == [["1,2", ""], ["1", ""]]


def test_standard_input_and_a_file_that_ends_mid_packet(user):
    capture = frames_of(*(Target(3, 0).read(1, 8, tag) for tag in range(3)))
    assert user.run("tshark", "-r-", "-Tfields", "-egenz.tag", stdin=capture).split() == ["0", "1", "2"]
    assert user.fields(capture[:-9], "tag", status=2) == [["0"], ["1"]]
    assert "cut short" in user.err


def test_what_is_malformed_or_unknown_says_so(user):
    read = Target(3, 0x1000).read(1, 64)
    write = frame(Target(3, 0).write(1, bytes(100)).encode())
    cases = {
        "1 → 3 Core64 opcode 0x05, tag 9 [Layout not public]": frame(Packet(3, 1, 5, 9).encode()),
        "runs past the frame]": write[:-4],
        "does not suit its opcode and flags]": frame(dataclasses.replace(read, body=bytes(12)).encode()),
        "the frame ends after 1 of its 2 packets]": write[:15] + b"\2" + write[16:],
        "a bundle of no packets]": frame(),
        "the mask does not suit the payload]": frame(control(2, 0, bytes(4), mask=0x10).encode()),
        "[Unknown version or kind of link header]": frame(read.encode(), version=2),
    }
    rows = user.fields(pcap(cases.values()), INFO, "_ws.malformed")
    assert [info[-len(end) :] for (info, _), end in zip(rows, cases)] == list(cases)
    assert [bool(malformed) for _, malformed in rows] == [False, *[True] * 5, False]


def test_link_messages(user):
    def message(*records):
        body = b"".join(struct.pack(">BH", kind, len(value)) + value for kind, value in records)
        return frame()[:14] + bytes([0x11, 0, 0, 1, 0, 0]) + body + bytes(8)

    session = (1, struct.pack(">QQ", 7, 8))
    hello = struct.pack(">5QHHB", 1, 2, 3, 4, 5, 6, 1500, 0) + b"\1a\2p0\1b\2p1"
    frames = [
        message(session),
        message((2, hello)),
        message(session, (99, b"new"), (5, b"\x23\x28")),
        message((2, hello[:20])),
    ]
    assert user.fields(pcap(frames), INFO, ".msg.session.to", ".msg.hello.to_port") == [
        ["Link message: keep-alive", "8", ""],
        ["Link message: hello from a.p0 to b.p1, MTU 1500", "", "p1"],
        ["Link message: [Unknown record] probe mtu=9000", "8", ""],
        ["Link message: [Malformed: a record is too short, or has a bad text]", "", ""],
    ]


def test_later_hops_are_no_retransmissions_but_a_second_try_is(user):
    read = dataclasses.replace(Target(3, 0x40).read(1, 4, tag=7), deadline=9)
    relayed = dataclasses.replace(read, deadline=8, vc=1)
    response = answer(read, b"data")
    capture = hops(
        (0, OUTBOUND, read),
        (1, INBOUND, read),
        (1, INBOUND, read, "dropped: no-route"),
        (0, OUTBOUND, read),
        (1, INBOUND, read),
        (2, OUTBOUND, relayed),
        (2, INBOUND, response),
        (1, OUTBOUND, response),
        (0, INBOUND, response),
        (0, INBOUND, response),
        (0, OUTBOUND, read),  # the same words, but the last has been answered
    )
    names = ["same_as", "repeats", "response_in", "request_in", "time", "_ws.expert.message"]
    assert user.fields(capture, *names, options=["-2"]) == [
        ["", "", "7", "", "", ""],
        ["1", "", "7", "", "", ""],
        ["1", "", "7", "", "", "dropped: no-route,Dropped: no-route"],
        ["", "1", "9", "", "", "Retransmission"],
        ["4", "3", "8", "", "", "Retransmission"],
        ["4", "", "7", "", "", ""],
        ["", "", "", "6", "0.000001000", ""],
        ["7", "", "", "5", "0.000003000", ""],
        ["7", "", "", "4", "0.000005000", ""],
        ["7", "9", "", "4", "0.000006000", "Repeated response"],
        ["", "", "", "", "", "No response seen"],
    ]


def test_sequence_numbers_tell_a_late_copy_from_a_reused_tag(user):
    def numbered(packet, number, oldest):
        body = packet.body + struct.pack("<QII", 77, number, oldest)
        return dataclasses.replace(packet, flags=packet.flags | HAS_NEXT_HEADER, body=body)

    write = Target(3, 0x40).write(1, b"data", tag=7)
    capture = frames_of(
        numbered(write, 5, 1),
        numbered(answer(write), 5, 99),
        numbered(write, 6, 6),
        numbered(write, 5, 4),
        numbered(answer(write, reason=INV_ACC_PERM), 6, 99),
    )
    rows = user.fields(capture, ".seq.number", "repeats", "request_in", INFO)
    assert [row[:3] for row in rows] == [
        ["5", "", ""],
        ["5", "", "1"],
        ["6", "", ""],
        ["5", "1", ""],
        ["6", "", "3"],
    ]
    assert rows[4][3] == (
        "3 → 1 Core64 Standalone Ack for 0x40, tag 7 [Refused with InvAccPerm: access is not permitted]"
    )


def test_a_port_that_a_packet_crosses_twice(user):
    read = Target(3, 0).read(1, 4)
    packets = [(read, 1), (read, 2), (answer(read, b"data"), 3), (answer(read, b"data"), 4)]
    capture = pcap(frame(packet.encode(), link_id=link) for packet, link in packets)
    rows = user.fields(capture, "repeats", "request_in")
    assert rows == [["", ""], ["", ""], ["", "2"], ["", "1"]]


def test_components_in_reset_are_told_apart(user):
    """By dr_iface, by DCID and by capture interface; each has its Interface somewhere else."""
    paths = [(0, 2, 1), (0, 2, 4), (0, 3, 1), (1, 2, 1), (0, 0, None), (1, 0, None)]
    seen = []
    for number, (iface, dcid, via) in enumerate(paths):
        space = control_space(interface_at=0x200 + 0x100 * number)
        seen += [(iface, 0, p) for p in reading(space, dcid, 0, 256, tag=number, via=via)]
    for number, (iface, dcid, via) in enumerate(paths):
        claim = control(dcid, 0xC0, bytes([1, 10 + number, 0, 0]), tag=10 + number, via=via)
        seen += [(iface, 0, claim), (iface, 0, answer(claim))]
    for number in range(len(paths)):
        seen.append((0, 0, control(10 + number, 0x20C + 0x100 * number, b"\1\0\0\0", tag=20)))
    lines = user.info(hops(*seen))
    assert lines[12] == "1 → peer of 2.1 Control Write Core.CV = 1, Core.CID0 = 10"
    assert lines[13] == "peer of 2.1 → 1 Control Standalone Ack for Core.CV to CID0"
    assert lines[24:] == [
        f"1 → {cid} Control Write Interface[0].IControl.IfaceEnb = 1" for cid in range(10, 16)
    ]


def test_registers_in_other_peoples_requests(user):
    directed = control(2, 0x1C0, 8, tag=1, via=3, ocl=DR)
    short = control(2, 0, 8, tag=2)
    capture = frames_of(
        control(2, 0xC0, bytes([1, 5, 0, 0]), mask=0b0110),
        directed,
        dataclasses.replace(answer(directed, struct.pack("<Q", 0xBEEF)), scid=0),
        control(2, 0x5000, 4),
        short,
        answer(short, control_space()[:4]),
    )
    rows = user.fields(capture, INFO, ".reg.Core.CID0", ".reg.Core.CV", "register")
    assert rows[:4] == [
        ["1 → 2 Control Write Partial Core.CID0 = 5", "5", "", "Core.CID0,Core.CID1"],
        ["1 → peer of 2.3 DR Read Core.SerialNumber", "", "", "Core.SerialNumber"],
        ["peer of 2.3 → 1 DR Read Response Core.SerialNumber = 0xbeef", "", "", "Core.SerialNumber"],
        ["1 → 2 Control Read 4 bytes at 0x5000", "", "", ""],
    ]
    assert rows[5][0].endswith("[4 bytes answer a read of 8]")


def test_a_manager_that_reads_pointers_but_no_sizes(user):
    """It addresses the component in C-CFG by its future CID, and then through a relay."""
    space = control_space()
    struct.pack_into("<I", space, 0x78, 0x40)  # CompDestPTR
    struct.pack_into("<I", space, 0x420, 0x80)  # SSDTPTR
    struct.pack_into("<I", space, 0x40C, 64 | 2 << 20)  # SSDTSize and MaxRoutes
    claim = control(2, 0xC0, bytes([1, 2, 0, 0]), via=0)
    route = control(2, 0x818, struct.pack("<I", 1 << 8 | 5 << 20))
    packets = [*reading(space, 2, 0x78, 4), *reading(space, 2, 0x420, 4), claim, answer(claim)]
    packets += [route, answer(route), *reading(space, 2, 0x40C, 4), route]
    lines = user.info(frames_of(*packets))
    assert lines[6] == "1 → 2 Control Write SSDT+0x18 = {V=1 EI=5}"
    assert lines[10] == "1 → 2 Control Write SSDT[3][0] = {V=1 EI=5}"


@pytest.fixture
def demo(lab):
    lab.zfab("demo", "--capture", "demo.pcapng")
    return (lab.directory / "demo.pcapng").read_bytes()


def test_the_demo_reads_as_a_story(user, demo):
    names = [INFO, "same_as", "request_in", "time", "register", ".reg.RouteEntry.EI"]
    statistics = ["-zconv,genz", "-zendpoints,genz", "-zgenz,srt"]
    count = len(Capture(demo).records)
    printed = user.fields(demo, *names, options=statistics)
    rows, tables = printed[:count], "\n".join(row[0] for row in printed[count:])
    lines = [info for info, same_as, *_ in rows if not same_as]
    story = iter(lines)
    for step in [
        "1 → peer of 1.0 Control Read Core.Type to ",
        "peer of 1.0 → 1 Control Read Response Core.CStatus.CState = C-CFG, ",
        "1 → peer of 1.0 Control Read Interface[0], behind Core.Interface0PTR",
        "1 → peer of 1.0 Control Write Core.CV = 1, Core.CID0 = 3",
        "1 → 3 Control Write LPRT[1][0] = {V=1}",
        "1 → 3 Control Write Core.CControl.ComponentEnb = 1",
        "1 → 3 Control Write ComponentSwitch.SwitchOpCTL.PktRelayEnb = 1",
        "1 → 6 Control Write PTEs[0] = {V=1 RORKey=0x",
        "1 → 6 Core64 Write ",
        "6 → 2 Core64 Read Response ",
        "[Refused with InvAccPerm",
    ]:
        assert any(step in line for line in story), step
    assert any('Regions[0] = {Name="scratch" Memory="mem0"' in line for line in lines)
    assert [line for line in lines if re.search(r"Control .*bytes? at 0x", line)] == []

    more = ["packet", "_ws.expert.severity", "_ws.expert.message"]
    second_pass = user.fields(demo, *names, *more, options=["-2"])
    assert len(second_pass) == count and all(row[-3] for row in second_pass), "every frame is a known packet"
    # The node may stop while the manager deals with the refusal, and leave a request unanswered.
    refusal = next(i for i, row in enumerate(rows) if "[Refused with InvAccPerm" in row[0])
    kept = [i for i, row in enumerate(second_pass) if i < refusal or "[No response seen]" not in row[0]]
    second_pass = [second_pass[i] for i in kept]
    assert [row[: len(names)] for row in second_pass] == [rows[i] for i in kept]
    # On a busy machine, requests are repeated, and the spare copies dropped.
    trouble = [row[-1] for row in second_pass if row[-2] and max(map(int, row[-2].split(","))) >= WARNING]
    expected = "Refused with InvAccPerm|dropped: (bad-rkey|stale-|duplicate-)"
    assert trouble and [text for text in trouble if not re.search(expected, text)] == []

    assert re.search(r"^1 +<-> 6 ", tables, re.M) and re.search(r"^peer of 1\.0 +\d", tables, re.M)
    assert re.search(r" control\.write +\d+ ", tables)


def test_the_profile_colours_each_kind(user):
    read = Target(3, 0).read(1, 4)
    write = control(2, 0xC0, bytes(4))
    packets = [read, read, answer(read, b"data"), write, answer(write, reason=INV_ACC_PERM)]
    capture = frames_of(*packets) + pcap([frame(flipped(read.encode(), 99))])[24:]
    rules = ["data request", "repeated or unanswered", "data response", "control write", "refused", "damaged"]
    rows = user.fields(capture, "frame.coloring_rule.name", options=["-CGen-Z", "--color"])
    assert rows == [[f"Gen-Z {rule}"] for rule in rules]


def test_nonsense_in_sound_packets_does_no_harm(user, demo):
    """Damage with right CRCs, so that it reaches the maps; and damage without."""
    chance = random.Random(5)
    managers = [r.packet for r in Capture(demo).records if r.interface == "host0.0"]
    frames = []
    for packet in 3 * managers[:300]:
        body = bytearray(packet.body)
        for _ in range(chance.choice([0, 0, 1, 6]) if len(body) > 16 else 0):
            body[chance.randrange(len(body) - 16)] = chance.choice([0, 1, 0x20, 0xFF])
        frames.append(frame(dataclasses.replace(packet, body=bytes(body)).encode()))
    for data in chance.sample(frames, 300):
        frames.append(flipped(data, chance.randrange(8 * 14, 8 * 32))[: chance.randrange(14, 2 * len(data))])
    assert user.tshark(pcap(frames), "-2", "-Ogenz").count("\nEthernet II") == len(frames)
