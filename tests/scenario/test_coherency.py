"""P2P-Coherency, through the commands and the library."""

import json
import os
import random
import subprocess

import pytest

from installed import output_of
from lab import PATIENCE, SOURCE, eventually
from mounts import mounts  # noqa: F401
from wireshark import reader

EXAMPLE = (SOURCE / "config" / "coherent.yaml").read_text()
# The hosts are at the two ends of a chain, so each recall passes through the other memory or not.
CHAIN = EXAMPLE.replace("links:", "  dimm: {kind: memory, size: 16MiB}\nlinks:").replace(
    "[host1.1, acc.1], opclass: p2p64}",
    "[acc.1, dimm.0], opclass: p2p64}\n  - {ends: [host1.1, dimm.1], opclass: p2p64}",
)
CHAIN += "  plain: {memory: acc, size: 1MiB, read-write: [host0]}\n"
TWO_NODES = """\
fabric: lab
keepalive: 400ms
ports:
  pa: {node: a, device: eth0}
  pb: {node: b, device: eth0}
components:
  host0: {kind: bridge, node: a, manager: primary}
  sw0:   {kind: switch, node: a}
  acc:   {kind: memory, node: a, size: 16MiB}
  host1: {kind: bridge, node: b}
links:
  - [host0.0, sw0.0]
  - [host1.0, sw0.1]
  - {ends: [host0.1, acc.0], opclass: p2p64}
  - {ends: [host1.1, acc.1], opclass: p2p64, loss: 5%, duplicate: 5%}
regions:
  board: {memory: acc, size: 1MiB, coherent: true, read-write: [host0, host1]}
"""


@pytest.fixture
def contender(libzfab):
    return libzfab.compile(SOURCE / "tests" / "programs" / "contender.c")


def words_of(data):
    return [int.from_bytes(data[at : at + 8], "little") for at in range(0, len(data), 8)]


def test_two_hosts_that_contend_for_a_line_on_bad_links_never_see_a_stale_value(lab, contender):
    lab.start(CHAIN, "--workers", 2)
    for link in ("host0.1", "host1.1"):
        lab.zfab(*f"link set {link} --loss 2% --duplicate 5% --delay 20us --jitter 20us".split())
    output_of(contender, "board", 1000, "host0", "host1", **lab.environment)
    assert words_of(lab.read("board", 0, 64, "--as", "host1")) == [1000, 1000, *[0] * 5, 2000]
    assert any(reason == "line-busy" for _, reason in lab.drops())

    data = random.Random(1).randbytes(300_000)
    lab.zfab("write", "board", 77, "--as", "host1", stdin=data)
    assert lab.read("board", 77, len(data), "--as", "host0") == data

    refused = subprocess.run(
        [contender, "plain", "0", "host0"], env=lab.environment, capture_output=True, check=False
    )
    assert b"'coherent: true'" in refused.stderr


def test_the_caches_calls_show_in_a_capture_and_a_grant_can_be_taken_back(lab, contender):
    lab.start(EXAMPLE)
    capture, said = lab.directory / "lines.pcapng", lab.directory / "said"
    with said.open("wb") as stream:
        process = lab.spawn("capture", "acc.0", "acc.1", "-w", capture, stderr=stream)
    eventually(said.read_text, "the capture starts")
    # The rounds make sure of a recall, which the calls need only if they come within one term.
    for rounds in (0, 20):
        output_of(contender, "board", rounds, "host0", "host1", **lab.environment)
    lab.zfab("write", "board", 128, "--as", "host1", stdin=b"x" * 64)
    process.terminate()
    process.wait(PATIENCE)

    lab.zfab("apply", lab.file(EXAMPLE.replace("[host0, host1]", "[host0], read-only: [host1]")))
    assert "only read" in lab.zfab("write", "board", 0, "--as", "host1", stdin=b"y", status=1).err
    assert lab.read("board", 128, 64, "--as", "host0") == b"x" * 64

    packets = map(json.loads, lab.zfab("decode", capture, "--json").out.splitlines())
    names = {packet["packet"] for packet in packets if packet.get("project_defined")}
    wanted = ("read_shared", "read_exclusive", "exclusive", "release", "writeback")
    assert names >= {f"p2p64.{name}" for name in wanted}
    info = "\n".join(reader().info(capture.read_bytes()))
    for text in ("Read Shared 64 bytes at 0x40", "Writeback 64 bytes at 0x40", ", recall"):
        assert text in info


def test_what_a_command_wrote_is_at_the_home_when_it_returns(lab):
    lab.start(EXAMPLE)
    for words in ("write board 0", "atomic add board 0 1"):
        lab.zfab("link", "up", "host1.1")
        lab.zfab(*words.split(), "--as", "host1", stdin=b"a")
        lab.zfab("link", "down", "host1.1")
        assert lab.read("board", 0, 1, "--as", "host0") == (b"b" if "add" in words else b"a")


def test_what_the_mount_wrote_is_at_the_home_when_it_returns(lab, mounts):  # noqa: F811
    lab.start(EXAMPLE)
    mount = mounts.start("--as", "host1")
    with (mount.regions / "board").open("r+b", buffering=0) as file:
        for data in (b"first", b"again"):
            lab.zfab("write", "board", 61, "--as", "host0", stdin=data)
            assert os.pread(file.fileno(), 5, 61) == data
        os.pwrite(file.fileno(), b"mine", 62)
        lab.zfab("link", "down", "host1.1")
    assert lab.read("board", 61, 5, "--as", "host0") == b"amine"


def test_a_node_that_is_stopped_first_returns_what_a_program_changed(two_servers, contender):
    two_servers.start_all(TWO_NODES.replace(", loss: 5%", ""), order="ab")
    environment = {**two_servers.lab.environment, "ZFAB_SOCKET": str(two_servers.socket("b"))}
    output_of(contender, "board", 3, "host1", **environment)
    two_servers.nodes["b"].terminate()
    two_servers.nodes["b"].wait(PATIENCE)
    assert words_of(two_servers.zfab("a", "read", "board", 0, 8).bytes) == [3]


def test_a_line_moves_between_nodes_and_outlives_a_reader_that_dies(two_servers):
    two_servers.start_all(TWO_NODES, order="ab")
    for count, node in enumerate("abab"):
        assert two_servers.zfab(node, "atomic", "add", "board", 0, 1).out == f"{count}\n"
    assert words_of(two_servers.zfab("a", "read", "board", 0, 8).bytes) == [4]
    assert words_of(two_servers.zfab("b", "read", "board", 0, 8).bytes) == [4]
    two_servers.lab.kill(two_servers.nodes["b"])
    assert two_servers.zfab("a", "atomic", "add", "board", 0, 1).out == "4\n"
