"""One brief round of the soak, and proof that its checks can fail."""

import os
import socket
import time
from collections import Counter
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from accounts import call, rows, socket_of
from lab import RACK, eventually
from soak import fabric, faults, losses, report, resources
from soak.run import LONG_RUN, Soak
from soak.testbed import Testbed

FIRST_LANE = 4096


@pytest.fixture
def soak(lab, network):
    made = Soak(Testbed(lab, network), seed=1, pace=20, tell=print)
    yield made
    made.stop()


def problems_after(soak, *hand):
    soak.problems.clear()
    soak.play(hand, longest_hold=0)
    return "\n".join(soak.problems)


@contextmanager
def unannounced(episode):
    """A memory is reset and a cable pulled, but the episode is told that all was calm."""
    with faults.memory_reset(episode), faults.cable_pull(episode):
        yield
    episode.explained.clear()
    episode.cut_off.clear()


def test_a_round_of_every_fault_passes_and_sabotage_does_not(soak):
    assert "there was no takeover" in soak.omissions()
    soak.begin()
    soak.run(seconds=0)
    assert soak.problems + soak.omissions() + soak.leaks() == []
    assert "too short to judge" in report.summary(soak)

    soak.patience = 0.5
    on_c = ["--socket", soak.testbed.socket("c")]
    soak.testbed.lab.zfab("write", "volatile", FIRST_LANE, *on_c, stdin=os.urandom(64 << 10))
    soak.testbed.lab.zfab("atomic", "xor", "stored", 0, 1, *on_c)
    found = problems_after(soak, unannounced)
    assert "stream volatile[0] got wrong bytes" in found
    assert "stream stored[0] got wrong word" in found
    assert "failed as host" in found
    assert "as link-down" in found or "as egress-down" in found or "as no-route" in found
    assert "more packets than they received" in found

    with socket.socket(socket.AF_UNIX) as leak:
        leak.connect(str(soak.testbed.socket("b")))
        for _ in range(5):
            soak.readings["b"].append(resources.read(soak.testbed, "b"))
    assert ["node b's descriptors rose" in leak for leak in soak.leaks()] == [True]


@pytest.mark.parametrize(
    "sent, dropped, named, complaint",
    [(7, 3, 3, ""), (6, 3, 3, "1 packets are in no counter"), (7, 3, 2, "1 drops have no name")],
)
def test_a_packet_that_no_named_counter_has_is_noticed(sent, dropped, named, complaint):
    totals = Counter(received=4, originated=6, sent=sent, dropped=dropped)
    assert losses.Books(totals, Counter({"no-route": named})).imbalance() == complaint


@pytest.mark.parametrize(
    "flaw",
    [{}, {"locked": False}, {"grandmaster": "alternate"}, {"error_ns": -2e6}, {"component": "x"}],
)
def test_one_clock_without_the_grandmasters_time_is_noticed(flaw):
    sound = {"role": "requester", "locked": True, "grandmaster": "primary", "error_ns": 5}
    clocks = {name: sound | {"component": name} for name in fabric.COMPONENTS}
    clocks["mem2"] |= flaw
    testbed = SimpleNamespace(show=lambda node, _: map(clocks.get, fabric.components_on(node)))
    soak = SimpleNamespace(testbed=testbed, patience=0, clock_errors=[])
    assert bool(Soak.check_clocks(soak)) == bool(flaw)


def test_a_long_run_is_not_over_until_memory_can_be_judged():
    def is_over(seconds, readings):
        soak = SimpleNamespace(readings={"a": [{}] * readings, "b": [{}] * 500})
        return Soak.is_over(soak, time.monotonic() - LONG_RUN, seconds)

    enough = resources.READINGS_FOR_MEMORY
    assert is_over(LONG_RUN, enough) and is_over(60, 1)
    assert not is_over(LONG_RUN, enough - 1) and not is_over(2 * LONG_RUN, enough)


@pytest.mark.parametrize("key", resources.ALLOWANCES)
def test_a_steady_rise_is_a_leak_and_a_warm_up_or_a_burst_is_not(key):
    def rises(values):
        readings = [dict.fromkeys(resources.ALLOWANCES, 7) | {key: value} for value in values]
        return [trend.key for trend in resources.trends(readings) if trend.rises]

    step = resources.ALLOWANCES[key] // 200 + 1
    assert rises(step * number for number in range(400)) == [key]
    assert rises(step * 100 * min(number, 100) for number in range(400)) == []
    assert rises(10**9 if number > 350 else 0 for number in range(400)) == []


def test_show_resources_agrees_with_the_kernel(rack):
    (node,) = rack.nodes
    (row,) = rack.show("resources")
    assert row["threads"] == len(os.listdir(f"/proc/{node.pid}/task"))
    assert 0 <= row["descriptors"] - len(os.listdir(f"/proc/{node.pid}/fd")) <= 2
    assert 0 < row["heap_bytes"] and 0 < row["resident_bytes"] and row["buffers_in_use"] == 0


def test_retain_bounds_the_events_the_audit_log_and_the_time_samples(lab):
    lab.start(RACK + "time: {t: {grandmaster: host0, interval: 1ms}}\n", "--retain", 16)
    path = socket_of(lab)
    for _ in range(10):
        call(path, "component", component="mem0", action="reset")
        call(path, "settle")
        call(path, "link", interface="sw0.2", clear=True)
    eventually(lambda: call(path, "time-samples")["next"] > 256, "the samples have wrapped")
    samples = call(path, "time-samples", **{"from": 0})
    assert len(samples["rows"]) == 256 and samples["missed"] == samples["next"] - 256
    assert len(rows(path, "events")) == 16
    numbers = [entry["seq"] for entry in call(path, "audit")["entries"]]
    assert numbers == list(range(numbers[0], numbers[0] + 16)) and numbers[0] > 1
    assert "16" in lab.zfab("run", lab.file(RACK), "--retain", 1, status=2).err
