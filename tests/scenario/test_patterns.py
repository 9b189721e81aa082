"""Patterns, gathers and scatters, from the command line and from a program."""

import pytest

from installed import output_of
from lab import PATIENCE, RACK, SOURCE, eventually
from packets import Packet, Target, frame, pcap
from test_moves import TWO_NODES
from wireshark import reader

STRIPED = """\
fabric: striped
components:
  host0: {kind: bridge, manager: primary}
  sw0:   {kind: switch}
  mem0:  {kind: memory, size: 16MiB}
  mem1:  {kind: memory, size: 16MiB}
links: [[host0.0, sw0.0], [mem0.0, sw0.1], [mem1.0, sw0.2]]
regions:
  wide:  {memory: [mem0, mem1], size: 1MiB, interleave: 4KiB, read-write: [host0]}
  plain: {memory: mem0, size: 1MiB, read-write: [host0]}
"""


def run(lab, words, **options):
    return lab.zfab(*words.split(), **options)


def test_a_program_gets_exact_answers_across_stripes_workers_and_a_lossy_link(lab, libzfab):
    program = libzfab.compile(SOURCE / "tests" / "programs" / "pattern_user.c")
    lab.start(STRIPED, "--workers", 2)
    run(lab, "link set host0.0 --loss 2% --duplicate 5%")
    for task, region in [("model", "wide"), ("model", "plain"), ("pairs", "wide")]:
        output_of(program, task, region, **lab.environment)
    assert any(reason == "duplicate-request" for _, reason in lab.drops())
    assert "interleaved in stripes of 4KiB" in run(lab, "gather wide 0:1 4096:1", status=2).err


def test_the_commands_on_a_media_file_are_durable_and_respect_poison_and_rights(lab):
    stored = RACK.replace("size: 1GiB", "size: 128MiB, file: mem0.media, write_latency: 20us")
    node = lab.start(stored)
    run(lab, "pattern set scratch 4001 100000 abcdef")
    run(lab, "scatter scratch 8388605=needle 16MiB=v2 --text")
    lab.kill(node)
    lab.start(stored)
    assert run(lab, "pattern count scratch 0 1MiB cdefab --as host1").out == "33333\n"
    assert run(lab, "pattern match scratch 8000000 1MiB needle --text").out == "8388605\n"
    assert run(lab, "pattern match scratch 0 1MiB 0000 --different").out == "4000\n"
    assert run(lab, "gather scratch 16MiB:2 8388605:6 --as host1").out == "v2needle"
    assert "no place" in run(lab, "pattern match scratch 0 1MiB 77", status=1).err
    for words in ("pattern set scratch 0 1 01", "scatter scratch 0=01"):
        assert "read-only" in run(lab, f"{words} --as host1", status=1).err
    run(lab, "poison scratch 256KiB 64")
    for words in ("pattern count scratch 0 1MiB 00", "scatter scratch 0=01 256KiB=01"):
        assert "PoisonDataDet" in run(lab, words, status=1).err
    assert lab.read("scratch", 0, 1) == b"\0"
    run(lab, "pattern set scratch 7 1MiB 00")
    assert run(lab, "pattern count scratch 0 1MiB 00 --different").out == "0\n"


def test_a_rule_for_reads_allows_searches_and_gathers_alone(lab):
    lab.start(RACK + "opcode_sets: {s: {components: [mem0], peers: [host1], opcodes: [read]}}\n")
    assert run(lab, "pattern count scratch 0 9 00 --as host1").out == "9\n"
    assert run(lab, "gather scratch 0:1 --as host1").out == "\0"
    for words in ("pattern set scratch 0 1 01", "scatter scratch 0=01"):
        assert "UnsupportedReq" in run(lab, f"{words} --as host1", status=1).err


def test_a_revoked_grant_and_another_partition_open_nothing(lab):
    lab.start((SOURCE / "config" / "three-tenants.yaml").read_text())
    calls = ("pattern set {} 0 1 01", "pattern count {} 0 1 00", "scatter {} 0=01", "gather {} 0:1")
    run(lab, "revoke grant bulletin blue-host")
    for call in calls:
        for region in ("bulletin", "red-spill"):
            run(lab, call.format(region) + " --as blue-host", status=1)
    for region in ("bulletin", "red-spill"):
        assert run(lab, f"gather {region} 0:1 --as red-host").out == "\0"


def test_the_largest_scatter_crosses_subnets(lab):
    lab.start((SOURCE / "config" / "subnets.yaml").read_text())
    texts = ["a" * 17] + [letter * 25 for letter in "bcdefgh"]
    lab.zfab("scatter", "far", "--text", *(f"{100 * i}={t}" for i, t in enumerate(texts)))
    segments = (f"{100 * i}:{len(text)}" for i, text in enumerate(texts))
    assert lab.zfab("gather", "far", *segments).out == "".join(texts)
    assert run(lab, "pattern count far 0 4096 hh --text").out == "24\n"


def test_a_router_is_not_asked(lab):
    lab.start((SOURCE / "config" / "router.yaml").read_text())
    for words in ("pattern count window 0 1 00", "gather window 0:1"):
        assert "OpCode Set" in run(lab, words, status=1).err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("pattern set scratch 0 1 needle", "or add --text"),
        ("pattern set scratch 0 1 " + "00" * 65, "1 to 64 bytes, not 65"),
        ("pattern count scratch 0 1 00 --stride 0", "1 or more"),
        ("gather scratch 0:1 8", "segment 2: write it as OFFSET:LENGTH"),
        ("scatter scratch" + " 0=00" * 9, "up to 8 segments"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(lab, words, message):
    assert message in run(lab, words, status=2).err


def test_decode_and_wireshark_show_patterns_and_inner_packets(rack):
    capture, said = rack.directory / "patterns.pcapng", rack.directory / "said"
    with said.open("wb") as stream:
        process = rack.spawn("capture", "mem0.0", "-w", capture, stderr=stream)
    eventually(said.read_text, "the capture starts")
    run(rack, "scatter scratch 16=cafe 32=cafe")
    run(rack, "pattern count scratch 0 64 cafe --stride 8")
    run(rack, "gather scratch 16:2")
    process.terminate()
    process.wait(PATIENCE)
    text = rack.zfab("decode", capture).out
    for part in ("{core64.write tag=1", "payload=cafe}", "stride=8", "found=2 first=16"):
        assert part in text
    rows = reader().fields(capture.read_bytes(), "_ws.col.Info", "payload", "project_defined")
    for info, payloads in [
        ("Adv2 Encap Request of 2 packets", "cafe,cafe"),
        ("Adv1 Pattern Count 58 bytes", "cafe"),
        (", found 2, first at +16", ""),
        ("Adv2 Encap Response of 1 packet", "cafe"),
    ]:
        assert any(info in row[0] and row[1] == payloads and row[2] for row in rows), (info, rows)


def test_decode_and_wireshark_flag_malformed_inner_packets_and_open_no_nested_ones(lab):
    def wrapped(body):
        return Packet(3, 1, 0x04, body=body, ocl=0x05).encode()

    read = Target(3, 0x1000).read(1, 64).encode()
    bodies = [b"", read[:-4], read[:-1] + bytes([read[-1] ^ 1]), read + bytes(4), read * 9]
    capture = pcap(frame(wrapped(body)) for body in [*bodies, wrapped(read)])
    *lines, nested = lab.zfab("decode", "-", stdin=capture).out.splitlines()
    assert ["malformed" in line for line in lines] == [True] * len(bodies)
    assert "{adv2.encap_request tag=0}" in nested
    flagged = ["Malformed" in row[0] for row in reader().fields(capture, "_ws.expert.message")]
    assert flagged == [True] * len(bodies) + [False]


def test_between_two_nodes(two_servers):
    two_servers.start_all(TWO_NODES, order="ba")
    two_servers.zfab("a", "pattern", "set", "two", 1, "1MiB", "0102")
    assert two_servers.zfab("a", "pattern", "count", "two", 0, "2MiB", "0201").out == "524287\n"
    two_servers.zfab("a", "scatter", "two", "--text", *(f"{25 * i}={'x' * 24}" for i in range(8)))
    assert two_servers.zfab("a", "gather", "two", "23:3", "0:1").bytes == b"x\x02xx"
