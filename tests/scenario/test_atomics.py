"""Atomics, from the command line and from a program."""

import json
from pathlib import Path

import pytest

from installed import output_of
from lab import PATIENCE, RACK, SOURCE, eventually

HOSTILE = "loss: 5%, duplicate: 5%"
FOUR_BRIDGES = f"""\
fabric: four
components:
  host0: {{kind: bridge, manager: primary}}
  host1: {{kind: bridge}}
  host2: {{kind: bridge}}
  host3: {{kind: bridge}}
  sw0:   {{kind: switch, interfaces: 8}}
  mem0:  {{kind: memory, size: 16MiB}}
links:
  - {{ends: [host0.0, sw0.0], {HOSTILE}}}
  - {{ends: [host1.0, sw0.1], {HOSTILE}}}
  - {{ends: [host2.0, sw0.2], {HOSTILE}}}
  - {{ends: [host3.0, sw0.3], {HOSTILE}}}
  - {{ends: [mem0.0, sw0.4], {HOSTILE}}}
regions:
  counter: {{memory: mem0, size: 64KiB, read-write: [host0, host1, host2, host3]}}
"""


@pytest.fixture
def add(lab, libzfab):
    adder = libzfab.compile(Path(__file__).with_name("adder.c"))
    return lambda *words: int(output_of(adder, *words, **lab.environment))


def atomic(lab, words, **options):
    return lab.zfab("atomic", *words.split(), **options)


def repeats_at(lab, component):
    return sum(
        count
        for (where, reason), count in lab.drops().items()
        if where.startswith(component) and reason == "duplicate-request"
    )


def test_100000_adds_from_four_bridges_give_the_exact_sum_under_loss_and_duplication(lab, add):
    lab.start(FOUR_BRIDGES)
    assert add("counter", 25_000, "host0", "host1", "host2", "host3") == 100_000
    assert int.from_bytes(lab.read("counter", 0, 8), "little") == 100_000
    assert repeats_at(lab, "mem0") > 5_000


@pytest.mark.parametrize(
    ("example", "links", "region", "bridges", "repeaters"),
    [
        ("router", ["sw1.2", "sw2.2"], "window", ["host1"], ["gate", "mem2"]),
        ("subnets", ["mem1.0"], "far", ["host0", "host1"], ["mem1"]),
    ],
)
def test_adds_count_once_beyond_the_subnet(lab, add, example, links, region, bridges, repeaters):
    lab.start((SOURCE / "config" / f"{example}.yaml").read_text())
    for link in links:
        lab.zfab("link", "set", link, "--loss", "5%", "--duplicate", "5%")
    total = add(region, 2_000, *bridges)
    assert int(atomic(lab, f"fetch {region} 0 --as host0").out) == total
    assert all(repeats_at(lab, name) for name in repeaters)
    if example == "router":
        assert "InvAccPerm" in atomic(lab, "add window 0 1 --as host0", status=1).err


def test_atomics_on_slow_persistent_media_outlast_the_node_and_respect_poison(lab, add):
    stored = RACK.replace("size: 1GiB", "size: 128MiB, file: mem0.media, write_latency: 20us")
    stored = stored.replace("[host0], read-only: [host1]", "[host1]")
    stored += "opcode_sets: {s: {components: [mem0], peers: [host1], opcodes: [atomic, poison]}}\n"
    node = lab.start(stored, "--workers", 2)
    lab.zfab("link", "set", "mem0.0", "--loss", "5%", "--duplicate", "5%")
    assert add("scratch", 2_000, "host1") == 2_000
    assert atomic(lab, "add scratch 0 1").out == "2000\n"
    lab.kill(node)
    lab.start(stored)
    assert atomic(lab, "fetch scratch 0").out == "2001\n"
    lab.zfab("poison", "scratch", 0, 64)
    for words in ("swap scratch 8 1", "fetch scratch 8"):
        assert "PoisonDataDet" in atomic(lab, words, status=1).err


def test_each_operation_prints_the_old_value(rack):
    for words, old in [
        ("swap scratch 8 0xff00", "0"),
        ("add scratch 8 -1", "65280"),
        ("cas scratch 8 1 2 --hex", "0x000000000000feff"),
        ("cas scratch 8 0xfeff 0x0c", "65279"),
        ("or scratch 8 3", "12"),
        ("and scratch 8 6", "15"),
        ("xor scratch 8 5", "6"),
        ("min scratch 8 -5 --bits 16 --signed", "3"),
        ("max scratch 8 7 --bits 16", "65531"),
        ("max scratch 8 7 --bits 16 --signed", "-5"),
        ("min scratch 8 200 --bits 8", "7"),
        ("fetch scratch 8 --as host1", "7"),
    ]:
        assert atomic(rack, words).out == old + "\n", words
    assert "read-only" in atomic(rack, "add scratch 8 1 --as host1", status=1).err
    assert "scratch" in atomic(rack, "add scratch 64MiB 1", status=1).err
    assert rack.read("scratch", 8, 8) == (7).to_bytes(8, "little")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sub scratch 0 1", "'sub' is no atomic operation; use add"),
        ("cas scratch 0 1", "takes REGION OFFSET EXPECTED VALUE"),
        ("add scratch 4 1", "must be a multiple of 8"),
        ("add scratch 0 1 --bits 24", "must be 8, 16, 32 or 64"),
        ("add scratch 0 256 --bits 8", "256 does not fit in 8 bits"),
        ("add scratch 0 -129 --bits 8", "-129 does not fit in 8 bits"),
        ("add scratch 0 18446744073709551616", "VALUE"),
        ("min scratch 0 -1", "add --signed"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(lab, words, message):
    assert message in atomic(lab, words, status=2).err


def test_decode_shows_an_atomic_as_project_defined(rack):
    capture, said = rack.directory / "atomic.pcapng", rack.directory / "said"
    with said.open("wb") as stream:
        process = rack.spawn("capture", "mem0.0", "-w", capture, stderr=stream)
    eventually(said.read_text, "the capture starts")
    atomic(rack, "cas scratch 0 5 0x77 --bits 32")
    process.terminate()
    process.wait(PATIENCE)
    packets = map(json.loads, rack.zfab("decode", capture, "--json").out.splitlines())
    request, result, *_ = (packet for packet in packets if packet.get("project_defined"))
    assert (request["packet"], request["fields"]["expected"]) == ("atomic1.cas", "0x5")
    assert result["fields"]["old"] == "0x0"
    assert "32-bit operand=0x77 expected=0x5" in rack.zfab("decode", capture).out
