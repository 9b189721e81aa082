"""Impairments, `link down|up` and congestion, on the links inside one node."""

from __future__ import annotations

import json
import random
import re
import subprocess

import pytest

from accounts import counters, expect_balance, rows, socket_of
from lab import MIB, PATIENCE, RACK, Lab, Row, eventually

DATA = random.Random(1).randbytes(4 * MIB)
CCONTROL = 0x10  # in Core
ROUGH = {"loss": "2%", "corrupt": "1%", "duplicate": "1%", "delay": "100us", "jitter": "50us"}

DIAMOND = """\
fabric: diamond
components:
  host0: {kind: bridge, manager: primary}
  host1: {kind: bridge}
  sw0:   {kind: switch}
  sw1:   {kind: switch}
  sw2:   {kind: switch}
  mem0:  {kind: memory, size: 64MiB}
links:
  - [host0.0, sw0.0]
  - [host1.0, sw0.1]
  - [sw0.2, sw1.0]
  - [sw0.3, sw2.0]
  - [sw2.1, sw1.1]
  - [sw1.2, mem0.0]
regions:
  scratch: {memory: mem0, size: 64MiB, read-write: [host0], read-only: [host1]}
"""


def link(lab: Lab, end: str) -> Row:
    return next(row for row in lab.show("links") if end in row["ends"])


def start_slow_write(lab: Lab) -> subprocess.Popen[bytes]:
    """Returns once about 512 KiB of DATA have been written."""
    lab.zfab("link", "set", "mem0.0", "--rate", "10Mbps")
    with lab.file(DATA, "data").open("rb") as source:
        writer = lab.spawn("write", "scratch", 0, stdin=source, stderr=subprocess.PIPE)
    node = socket_of(lab)
    eventually(lambda: counters(node, "mem0.0")["rx_bytes"] > 600_000, "the write is under way")
    return writer


def congestion_structure(lab: Lab) -> Row:
    structures = json.loads(lab.zfab("control", "dump", "sw0", "--json").out)["structures"]
    return next(each for each in structures if each["name"] == "CongestionManagement")


@pytest.mark.parametrize(("live", "workers"), [(False, 1), (True, 1), (True, 2)])
def test_a_transfer_is_intact_on_a_rough_link(lab, live, workers):
    keys = ", ".join(f"{name}: {value}" for name, value in ROUGH.items())
    rough_rack = RACK.replace("[sw0.2, mem0.0]", f"{{ends: [sw0.2, mem0.0], {keys}}}")
    lab.start(RACK if live else rough_rack, "--workers", workers)
    if live:
        lab.zfab("link", "set", "mem0.0", *(f"--{name}={value}" for name, value in ROUGH.items()))
    assert link(lab, "sw0.2").items() >= ROUGH.items()

    lab.round_trip(DATA[:MIB])
    for end in ("sw0.2", "mem0.0"):
        assert {(end, "impaired-loss"), (end, "bad-ecrc")} <= set(lab.drops())
    assert counters(socket_of(lab))["retransmitted"] > 0
    expect_balance(socket_of(lab))


def test_link_set_changes_only_what_it_names(rack):
    perfect = link(rack, "sw0.2")
    rack.zfab("link", "set", "sw0.2", "--loss", "0.5%", "--rate", "1Gbps", "--seed", 9)
    rack.zfab("link", "down", "sw0.2")
    rack.zfab("link", "set", "mem0.0", "--delay", "2ms", "--rate", 0)
    assert link(rack, "sw0.2")["state"] == "down"
    rack.zfab("link", "up", "mem0.0")
    assert link(rack, "sw0.2") == perfect | {"loss": "0.5%", "delay": "2ms", "seed": "9"}
    rack.zfab("link", "set", "sw0.2", "--clear")
    assert link(rack, "sw0.2") == perfect


def test_a_wrong_call_changes_nothing(rack):
    before = rack.show("links")
    for words, complaint in [
        ("set sw0.2 --delay 1ms --loss 101%", "--loss"),
        ("set sw0.2 --delay 5", "--delay"),
        ("set sw0.2 --jitter 2min", "out of range"),
        ("set sw0.2 --rate 5bps", "out of range"),
        ("set sw0.2", "say what to set"),
        ("down sw0.7", "sw0.7 has no link"),
        ("down sw1.0", "did you mean 'sw0'"),
        ("up sw0", "sw0"),
    ]:
        assert complaint in rack.zfab("link", *words.split(), status=2).err
    assert rack.show("links") == before


def test_link_down_fails_a_transfer_and_link_up_restores_the_memory(rack):
    writer = start_slow_write(rack)
    rack.zfab("link", "down", "sw0.2")
    message = writer.communicate(timeout=PATIENCE / 2)[1].decode()
    written = int(re.findall(r"(\d+) bytes were written", message)[0])
    assert writer.returncode == 1
    assert 0 < written < len(DATA)

    row = link(rack, "mem0.0")
    assert (row["state"], row["disabled"]) == ("down", True)
    assert "link down" in row["why"]
    assert "mem0" in rack.zfab("wait").err

    rack.zfab("link", "set", "sw0.2", "--clear")
    rack.zfab("link", "up", "sw0.2")
    assert rack.zfab("wait").err == ""
    assert rack.read("scratch", 0, written) == DATA[:written]
    expect_balance(socket_of(rack))


def test_a_transfer_outlasts_a_short_outage(rack):
    writer = start_slow_write(rack)
    rack.zfab("link", "down", "sw0.2")
    rack.zfab("wait")
    rack.zfab("link", "set", "sw0.2", "--clear")
    rack.zfab("link", "up", "sw0.2")
    assert writer.communicate(timeout=PATIENCE)[1] == b""
    assert rack.read("scratch", 0, len(DATA)) == DATA


def test_a_memory_that_comes_back_reset_is_reported_so(rack):
    writer = start_slow_write(rack)
    rack.zfab("link", "down", "sw0.2")
    rack.zfab("wait")
    full_reset = bytes([1 << 1])
    rack.zfab("control", "write", "mem0", CCONTROL, "--out-of-band", stdin=full_reset)
    rack.zfab("link", "up", "sw0.2")
    assert "the memory was reset" in writer.communicate(timeout=PATIENCE)[1].decode()
    assert writer.returncode == 1


def test_a_transfer_is_routed_around_a_link_that_goes_down(lab):
    lab.start(DIAMOND)
    writer = start_slow_write(lab)
    lab.zfab("link", "down", "sw0.2")
    lab.zfab("link", "set", "mem0.0", "--clear")
    assert writer.communicate(timeout=PATIENCE)[1] == b""
    assert counters(socket_of(lab), "sw2.1")["tx_bytes"] > MIB / 2

    lab.zfab("link", "up", "sw0.2")
    lab.zfab("wait")
    before = counters(socket_of(lab), "sw0.2")["rx_bytes"]
    assert lab.read("scratch", 0, len(DATA)) == DATA
    assert counters(socket_of(lab), "sw0.2")["rx_bytes"] - before > len(DATA)


def test_requesters_back_off_on_ecn(rack):
    rack.zfab("link", "set", "sw0.2", "--rate", "20Mbps")
    rack.zfab("write", "scratch", 0, stdin=DATA[: 2 * MIB])
    marks = {row["where"]: row for row in rows(socket_of(rack), "counters")}
    assert 0 < marks["sw0.2"]["ecn_marks"] < marks["sw0.2"]["tx_packets"] * 0.8
    assert marks["node"]["ecn_marks"] == marks["sw0.2"]["ecn_marks"]
    assert ("sw0.2", "egress-queue-full") not in rack.drops()


def test_a_switch_marks_nothing_once_told_not_to(rack):
    structure = congestion_structure(rack)
    assert structure["fields"]["ECNThreshold"] == 32768
    rack.zfab("control", "write", "sw0", structure["address"] + 4, stdin=b"\0")
    rack.zfab("link", "set", "sw0.2", "--rate", "20Mbps")
    rack.zfab("write", "scratch", 0, stdin=DATA[: MIB // 2])
    assert counters(socket_of(rack))["ecn_marks"] == 0
