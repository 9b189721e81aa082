"""Clocks on a real node, and their registers. tests/unit/time has the servo; the benchmarks, its
accuracy."""

import time

import pytest
from lab import eventually

NEAR = 1_000_000
SECOND = 1_000_000_000

STRUCTURE = 0x203C00
PTCTL, GTCCID, MASTER_TIME, LOCAL_OFFSET = (STRUCTURE + at for at in (6, 8, 32, 40))
ICAP1_CONTROL, PRECISION_TIME_ENB = 0x1000 + 20, 1 << 28

CHAIN = """\
fabric: chain
components:
  host0: {kind: bridge, manager: primary}
  sw0:   {kind: switch, clock: {offset: 1s, drift: 100ppm}}
  sw1:   {kind: switch, clock: {offset: -1s, drift: -100ppm}}
  sw2:   {kind: switch, clock: {offset: 1s, drift: 100ppm}}
  sw3:   {kind: switch, clock: {offset: -1s, drift: -100ppm}}
  mem0:  {kind: memory, size: 1MiB, clock: {offset: 1s, drift: 100ppm}}
links:
  - [host0.0, sw0.0]
  - [sw0.1, sw1.0]
  - {ends: [sw1.1, sw2.0], delay: 3ms}
  - [sw2.1, sw3.0]
  - [sw3.1, mem0.0]
time:
  lab: {grandmaster: host0, granularity: ps}
"""

PAIR = """\
fabric: pair
components:
  host0: {kind: bridge, manager: primary}
  mem0:  {kind: memory, size: 1MiB, clock: {offset: -1s}}
links: [[host0.0, mem0.0]]
time:
  lab: {grandmaster: host0}
"""


def clocks(lab):
    return {row["component"]: row for row in lab.show("time")}


def await_state(lab, name, state):
    def reached():
        return clocks(lab).get(name, {}).get("state") == state

    eventually(reached, f"{name} is {state}", period=0.1)


def read(lab, name, address, size):
    data = lab.zfab("control", "read", name, address, size).bytes
    return int.from_bytes(data, "little", signed=size == 8)


def write(lab, name, address, size, value):
    lab.zfab("control", "write", name, address, stdin=value.to_bytes(size, "little"))


def test_five_hops_lock_hold_over_and_lock_again(lab):
    lab.start(CHAIN)
    await_state(lab, "mem0", "locked")
    rows = clocks(lab)
    assert [row["hops"] for row in rows.values()] == [0, 1, 2, 3, 4, 5]
    assert [row["role"] for row in rows.values()] == ["gtc", *["btc"] * 4, "stc"]
    assert [row["source"] for row in rows.values()] == ["realtime", *list(rows)[:-1]]
    assert {row["timestamps"] for row in rows.values()} == {"software"}
    assert all(abs(row["error_ns"]) < NEAR for row in rows.values())
    assert rows["sw0"]["frequency_ppb"] == pytest.approx(100_000, rel=0.2)
    assert rows["sw1"]["frequency_ppb"] == pytest.approx(-100_000, rel=0.2)
    assert rows["sw2"]["path_delay_ns"] > 2_900_000 > rows["sw1"]["path_delay_ns"] > 0

    lab.zfab("link", "down", "sw3.1")
    await_state(lab, "mem0", "holdover")
    assert clocks(lab)["mem0"]["source"] is None
    lab.zfab("link", "up", "sw3.1")
    await_state(lab, "mem0", "locked")
    assert "time-locked" in {row["event"] for row in lab.show("events", "sw0")}


def test_the_registers_show_and_rule_the_clock(lab):
    lab.start(PAIR)
    await_state(lab, "mem0", "locked")
    before = time.time_ns()
    assert before - NEAR < read(lab, "mem0", MASTER_TIME, 8) < time.time_ns() + NEAR
    assert abs(read(lab, "mem0", LOCAL_OFFSET, 8) - SECOND) < NEAR

    enables = read(lab, "host0", ICAP1_CONTROL, 4)
    write(lab, "host0", ICAP1_CONTROL, 4, enables & ~PRECISION_TIME_ENB)
    await_state(lab, "mem0", "holdover")
    assert lab.drops()["host0.0", "time-disabled"] > 0
    eventually(lambda: "time-holdover" in lab.zfab("show", "events", "mem0").out, "it is reported")
    write(lab, "host0", ICAP1_CONTROL, 4, enables)

    domain = read(lab, "mem0", GTCCID, 2)
    write(lab, "mem0", GTCCID, 2, domain + 7)
    eventually(lambda: ("host0.0", "wrong-time-domain") in lab.drops(), "its requests are refused")
    write(lab, "mem0", GTCCID, 2, domain)

    # An hour back is slewed to, but a clock that is enabled afresh steps there.
    hour = 3600 * SECOND
    write(lab, "host0", MASTER_TIME, 8, time.time_ns() - hour)
    assert abs(read(lab, "host0", LOCAL_OFFSET, 8) + hour) < 60 * SECOND
    await_state(lab, "mem0", "slewing")
    assert clocks(lab)["mem0"]["error_ns"] > -60 * SECOND

    control = read(lab, "mem0", PTCTL, 2)
    write(lab, "mem0", PTCTL, 2, 0)
    assert "mem0" not in clocks(lab)
    assert read(lab, "mem0", MASTER_TIME, 8) == 0
    write(lab, "mem0", PTCTL, 2, control)
    await_state(lab, "mem0", "locked")
    assert abs(clocks(lab)["mem0"]["error_ns"] - read(lab, "host0", LOCAL_OFFSET, 8)) < NEAR
