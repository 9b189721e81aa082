"""Redundant paths carry a transfer through cut links and failed switches."""

import json

import pytest
from accounts import call, counters, socket_of
from failover import verified_traffic
from lab import eventually

CHAIN = """\
components:
  host0: {kind: bridge, manager: primary}
  sw0:   {kind: switch}
  mem0:  {kind: memory, size: 4MiB}
  mem1:  {kind: memory, size: 4MiB}
  mem2:  {kind: memory, size: 4MiB}
links: [[host0.0, sw0.0], [sw0.1, mem0.0], [mem0.1, mem1.0], [mem1.1, mem2.0], [mem2.1, sw0.2]]
regions:
  scratch: {memory: mem1, size: 4MiB, read-write: [host0]}
"""


def await_traffic(lab, end):
    def sent():
        return counters(socket_of(lab), end)["tx_bytes"]

    before = sent()
    eventually(lambda: sent() > before + 50_000, f"{end} carries data", 0.002)


def start_slowed(lab, topology):
    lab.start(topology)
    lab.zfab("link", "set", "host0.0", "--rate", "50Mbps")


@pytest.mark.parametrize("routing", ["shortest", "up-down"])
def test_cut_links_and_failed_spines_lose_nothing(lab, routing):
    fabric = lab.zfab("generate", "leaf-spine", "--components", 16).out
    start_slowed(lab, f"routing: {routing}\n{fabric}")
    with verified_traffic(lab, "scratch"):
        for end, other in (("leaf0.0", "leaf0.1"), ("spine1.1", "spine0.1")):
            await_traffic(lab, end)
            call(socket_of(lab), "link", interface=end, disabled=True)
            await_traffic(lab, other)
            lab.zfab("link", "up", end)
            lab.zfab("wait")
        for spine, other in (("spine0", "spine1"), ("spine1", "spine0")):
            await_traffic(lab, f"{spine}.1")
            call(socket_of(lab), "component", component=spine, action="fail")
            await_traffic(lab, f"{other}.1")
            lab.zfab("component", "restore", spine)
            lab.zfab("wait")


def test_a_daisy_chain_is_used_from_both_ends_and_outlasts_a_cut(lab):
    start_slowed(lab, CHAIN)
    with verified_traffic(lab, "scratch"):
        await_traffic(lab, "mem0.1")
        await_traffic(lab, "mem2.0")
        call(socket_of(lab), "link", interface="mem2.1", disabled=True)
        await_traffic(lab, "mem0.1")
    lab.zfab("wait")
    hops = json.loads(lab.zfab("trace", "host0", "mem1", "--json").out)["hops"]
    assert [hop["component"] for hop in hops][:4] == ["host0", "sw0", "mem0", "mem1"]
