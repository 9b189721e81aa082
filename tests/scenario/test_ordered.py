"""Ordered delivery and address translation, from the command line and from a program."""

import json
import random
from pathlib import Path

import pytest

from installed import output_of
from lab import MIB, PATIENCE, SOURCE, eventually

HOSTILE = "loss: 5%, duplicate: 5%, delay: 100us, jitter: 100us"
FABRIC = """\
fabric: ordered
components:
  host0: {kind: bridge, manager: primary}
  host1: {kind: bridge}
  sw0:   {kind: switch}
  mem0:  {kind: memory, size: 16MiB, file: mem0.media}
  mem1:  {kind: memory, size: 16MiB}
links: [[host0.0, sw0.0], [host1.0, sw0.1], [mem0.0, sw0.2], [mem1.0, sw0.3]]
regions:
  stored: {memory: mem0, size: 2MiB, read-write: [host0], read-only: [host1]}
  box:    {memory: mem1, size: 64KiB, read-write: [host0], read-only: [host1]}
  wide:   {memory: [mem0, mem1], interleave: 4KiB, size: 64KiB, read-write: [host0, host1]}
  odd:    {memory: mem1, size: 5, read-write: [host0]}
"""


def impair(lab, *links):
    words = [word for pair in HOSTILE.split(", ") for word in f"--{pair}".split(": ")]
    for link in links:
        lab.zfab("link", "set", link, *words)


def structure(lab, component, name):
    """Its address and fields, as `control dump` gives them."""
    dump = json.loads(lab.zfab("control", "dump", component, "--json").out)
    (found,) = (each for each in dump["structures"] if each["name"] == name)
    return found


def translate(lab, *words):
    return json.loads(lab.zfab("translate", *words, "--json").out)


def test_a_flag_never_overtakes_its_data_on_links_that_lose_repeat_and_reorder(lab, libzfab):
    program = libzfab.compile(Path(__file__).with_name("mailbox.c"))

    def mailbox(region, rounds, mode):
        out = output_of(program, region, rounds, "host0", "host1", mode, **lab.environment)
        return [int(word) for word in out.split()[1:]]

    lab.start(FABRIC, "--workers", 2)
    impair(lab, "host0.0", "host1.0")
    assert mailbox("box", 1000, "ordered") == [0, 1000]
    assert mailbox("wide", 30, "ordered") == [0, 30]
    lab.zfab("write", "box", 0, stdin=bytes(8192))
    assert mailbox("box", 1000, "plain")[0] > 0, "the links were too kind to prove anything"


def test_write_ordered_executes_each_packet_once_and_needs_the_right_to_write(lab):
    data = random.Random(1).randbytes(MIB)
    lab.start(FABRIC)
    impair(lab, "host0.0")
    lab.zfab("write", "stored", 0, "--ordered", stdin=data)
    refused = lab.zfab("write", "stored", 0, "--ordered", "--as", "host1", stdin=b"x", status=1)
    assert "read-only" in refused.err
    assert lab.read("stored", 0, MIB, "--as", "host1") == data
    fields = structure(lab, "mem0", "ComponentSOD")["fields"]
    assert fields["Executed"] == MIB // 256
    assert fields["Held"] > 0


@pytest.mark.parametrize("words", ["write window 0 --ordered", "translate window"])
def test_a_router_carries_neither(lab, words):
    lab.start((SOURCE / "config" / "router.yaml").read_text())
    assert "lacks it" in lab.zfab(*words.split(), "--as", "host1", stdin=b"x", status=1).err


def test_an_opcode_set_lets_through_what_its_words_name(lab):
    lab.start(f"""{FABRIC}opcode_sets:
  readers: {{components: [mem0], peers: [host1], opcodes: [read]}}
  writers: {{components: [mem1], peers: [host1], opcodes: [write]}}
""")
    words = ("--ordered", "--as", "host1")
    lab.zfab("write", "wide", 4096, *words, stdin=b"x")
    assert lab.read("wide", 4096, 1, "--as", "host0") == b"x"
    assert "UnsupportedReq" in lab.zfab("write", "wide", 0, *words, stdin=b"x", status=1).err
    assert translate(lab, "wide", 0, "--as", "host1")[0]["access"] == "read-only"
    assert "UnsupportedReq" in lab.zfab("translate", "box", "--as", "host1", status=1).err


def test_translate_finds_bytes_in_the_media_and_tells_the_rights(lab):
    lab.start(FABRIC)
    cids = {name: row["cid"] for name, row in lab.by_name("components").items()}
    stripes = translate(lab, "wide", 4000, 5000)
    assert [(row["offset"], row["length"], row["cid"]) for row in stripes] == [
        (4000, 96, cids["mem0"]),
        (4096, 4096, cids["mem1"]),
        (8192, 808, cids["mem0"]),
    ]
    lab.zfab("write", "wide", 8192, stdin=b"found")
    media = (lab.directory / "mem0.media").read_bytes()[-16 * MIB :]
    assert media[stripes[2]["media_offset"] :][:5] == b"found"
    (run,) = translate(lab, "stored", "--as", "host1")
    assert (run["length"], run["access"]) == (2 * MIB, "read-only")
    assert translate(lab, "odd", 4)[0]["access"] == "read-write"
    assert "has only 5 bytes" in lab.zfab("translate", "odd", 5, status=1).err


def test_a_change_of_keys_invalidates_the_cache_and_decode_shows_it_all(lab):
    lab.start(FABRIC)
    for component in ("host0", "mem1"):
        lifetime = structure(lab, component, "ComponentATP")["address"] + 8
        lab.zfab("control", "write", component, lifetime, stdin=b"\xff\xff")
    capture, said = lab.directory / "atp.pcapng", lab.directory / "said"
    with said.open("wb") as stream:
        process = lab.spawn("capture", "mem1.0", "-w", capture, stderr=stream)
    eventually(said.read_text, "the capture starts")

    def counts():
        fields = structure(lab, "host0", "ComponentATP")["fields"]
        return fields["Translations"], fields["CacheHits"], fields["Invalidations"] > 0

    assert translate(lab, "box", 0) == translate(lab, "box", 0)
    assert counts() == (1, 1, False)
    lab.zfab("rotate", "region", "box")
    eventually(lambda: counts() == (1, 1, True), "the invalidation arrives")
    lab.zfab("write", "box", 0, "--ordered", stdin=b"x")
    process.terminate()
    process.wait(PATIENCE)
    packets = map(json.loads, lab.zfab("decode", capture, "--json").out.splitlines())
    assert {packet["packet"] for packet in packets if packet.get("project_defined")} == {
        "ctxid.translation_req",
        "ctxid.translation_rsp",
        "ctxid.translation_invalidate_req",
        "ctxid.translation_invalidate_rsp",
        "sod.write",
        "sod.ack",
    }
