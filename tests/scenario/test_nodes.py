"""One fabric on three servers."""

import os
import signal
import subprocess
import sys
import time

import pytest

from accounts import call
from lab import MIB, eventually, freeze
from nodes import HOSTILE, Servers, topology


@pytest.fixture
def routed(network, lab):
    network.routed("a", 1)
    network.routed("b", 2)
    network.routed("c", 3, kernel_has_address=False)
    return Servers(lab, network)


def over_udp(**parts):
    ports = {"a": "10.0.1.2/24", "b": "10.0.2.2/24", "c": "10.0.3.2/24, gateway: 10.0.3.1"}
    settings = {name: f", address: {ports[name]}{parts.pop(name, '')}" for name in ports}
    return topology(**settings, **parts)


def expect_a_hostile_crossing(servers):
    servers.round_trip(int(os.environ.get("ZFAB_CROSSING_MIB", 4)) * MIB)
    reasons = {row["reason"] for name in "abc" for row in servers.show(name, "drops")}
    assert {"impaired-loss", "bad-ecrc", "duplicate-request", "stale-response"} <= reasons
    servers.expect_balance()
    servers.expect_none_lost()


def test_data_crosses_three_nodes_intact_over_hostile_ethernet(bridged):
    bridged.start_all(topology(faults=HOSTILE))
    for name in "abc":
        bridged.zfab(name, "wait")
    assert {row["state"] for row in bridged.show("a", "components")} == {"C-Up"}
    expect_a_hostile_crossing(bridged)


def test_data_crosses_a_router_intact_over_hostile_udp(routed):
    routed.start_all(over_udp(faults=HOSTILE, b=", driver: af_packet"), order="abc")
    expect_a_hostile_crossing(routed)


@pytest.mark.parametrize("driver", ["af_packet", "af_xdp"])
def test_several_workers_share_a_tagged_port_and_small_packets_are_bundled(bridged, driver):
    port = f", driver: {driver}, vlan: 7, ethertype: 0x88b6"
    bridged.start_all(topology(a=port, b=port, c=port), "--workers", 2)
    bridged.round_trip(2 * MIB)
    (port_row,) = bridged.show("b", "ports")
    assert bridged.totals("b")["sent"] > 3 * port_row["tx_frames"]
    bridged.expect_balance()


def test_a_killed_switch_node_rejoins_and_the_transfer_goes_on(bridged):
    bridged.start_all(topology())
    writer = bridged.start_writing()
    bridged.lab.kill(bridged.nodes["b"])
    bridged.start("b", topology())
    bridged.wait()
    before = bridged.totals("c")["consumed"]
    eventually(lambda: bridged.totals("c")["consumed"] > before + 3000, "data flows again")
    assert writer.poll() is None


def test_a_transfer_to_a_memory_that_restarts_fails_and_says_so(bridged):
    bridged.start_all(topology())
    before = bridged.show("a", "regions")
    writers = [bridged.start_writing(region) for region in ("scratch", "pinned")]
    bridged.lab.kill(bridged.nodes["c"])
    bridged.start("c", topology())
    for writer in writers:
        assert "was reset" in writer.communicate(timeout=20)[1].decode()
        assert writer.returncode == 1
    bridged.wait()
    for old, new in zip(before, bridged.show("a", "regions"), strict=True):
        assert (new["cid"], new["address"]) == (old["cid"], old["address"])
        assert (new["rw_rkey"] == old["rw_rkey"]) == (new["name"] == "pinned")
    bridged.round_trip(MIB)


def test_a_restarted_manager_adopts_what_it_finds(bridged):
    bridged.start_all(topology())
    before = bridged.show("a", "regions"), bridged.show("a", "components")
    bridged.zfab("b", "write", "scratch", 0, stdin=b"still here")
    bridged.lab.kill(bridged.nodes["a"])
    assert bridged.zfab("b", "read", "scratch", 0, 10).bytes == b"still here"
    bridged.start("a", topology())
    bridged.wait()
    assert (bridged.show("a", "regions"), bridged.show("a", "components")) == before
    assert bridged.zfab("a", "read", "scratch", 0, 10).bytes == b"still here"
    assert bridged.zfab("b", "atomic", "add", "scratch", 0, 1, "--bits", 8).out == f"{ord('s')}\n"
    assert "mem0" in bridged.zfab("a", "audit", "--event", "adopt").out
    assert "actor=host0 node=b" in bridged.zfab("b", "audit", "--event", "owner").out


def test_link_flaps_leak_no_buffer(bridged):
    def states():
        links = [row for name in "ab" for row in bridged.show(name, "links")]
        return {row["state"] for row in links if "sw0.1" in row["ends"]}

    port = ", driver: af_packet"
    bridged.start_all(topology(a=port, b=port, c=port))
    writer = bridged.start_writing()
    for flap in range(200):
        node = bridged.socket("ab"[flap % 2])
        for state in ("down", "up"):
            call(node, "link", interface="sw0.1", disabled=state == "down")
            # The other end has heard by now, or this would undo that.
            call(bridged.socket("ba"[flap % 2]), "link", interface="sw0.1", clear=True)
            eventually(lambda: states() == {state}, f"both ends are {state}", period=0.001)
    assert "link-down" in {row["reason"] for name in "ab" for row in bridged.show(name, "drops")}
    writer.terminate()
    bridged.wait()
    bridged.round_trip(MIB)
    bridged.expect_balance()
    for name in "abc":
        eventually(lambda: bridged.show(name, "ports")[0]["buffers_in_use"] == 0, "all are free")


def test_a_silent_node_is_lost_but_a_stalled_one_blames_nobody(bridged):
    bridged.start_all(topology())
    freeze(bridged.nodes["c"])
    try:
        eventually(lambda: bridged.peer("b", "c")["state"] == "down", "b notices")
    finally:
        bridged.nodes["c"].send_signal(signal.SIGCONT)
    assert bridged.peer("b", "a")["state"] == "up"
    bridged.wait()
    bridged.round_trip(MIB)

    for node in bridged.nodes.values():
        freeze(node)
    time.sleep(0.6)
    for node in bridged.nodes.values():
        node.send_signal(signal.SIGCONT)
    bridged.round_trip(MIB)
    assert "was lost" not in bridged.logs["a"].read_text()


def test_files_that_differ_are_reported_by_name(bridged):
    bridged.start("a", topology())
    bridged.start("b", topology().replace("size: 1GiB", "size: 2GiB"))
    for name in "ab":
        assert "differ in component mem0;" in bridged.zfab(name, "wait", status=1).err
        assert "component mem0" in bridged.logs[name].read_text()


@pytest.mark.parametrize("udp", [False, True], ids=["raw", "udp"])
def test_a_duplicate_node_is_refused_and_the_first_goes_on(bridged, udp):
    addresses = {name: f", address: 10.0.0.{n}/24" for n, name in enumerate("abc", start=1)}
    text = topology(**addresses) if udp else topology()
    bridged.start_all(text)
    bridged.network.bridged("d")
    words = ["run", bridged.lab.file(text), "--node", "b"]
    second = bridged.zfab("d", *words, prefix=bridged.network.hosts["d"].enter, status=1)
    assert "node b of fabric lab is already running" in second.err
    bridged.round_trip(MIB)
    bridged.expect_none_lost()


def test_a_router_that_forgets_a_node_finds_it_again(routed):
    """Node c's kernel does not have its address, and yet lets zfab bind it."""
    router = routed.network.core
    routed.start("c", over_udp())
    router.ip("neigh flush dev to-c", "neigh replace 10.0.3.2 dev to-c use")
    answered = ["ip", "neigh", "show", "10.0.3.2", "nud", "reachable"]
    eventually(lambda: router.run(*answered), "node c has answered ARP")


def test_a_narrow_hop_is_named_and_kept_to(routed):
    routed.network.core.ip("route change 10.0.3.0/24 dev to-c mtu lock 1000")
    routed.start_all(over_udp())
    eventually(lambda: "MTU of 1000" in routed.logs["b"].read_text(), "it is reported")
    assert routed.peer("b", "c")["mtu"] == 1000
    routed.round_trip(MIB)

    routed.network.core.ip("route change 10.0.3.0/24 dev to-c mtu lock 700")
    eventually(lambda: "MTU of 700" in routed.logs["b"].read_text(), "the change is reported")
    routed.round_trip(MIB)
    routed.expect_none_lost()


def test_wait_says_why_a_node_is_missing(routed):
    routed.start("c", over_udp().replace(", gateway: 10.0.3.1", ""))
    assert "give the port a `gateway`" in routed.zfab("c", "wait", "--timeout", 0.3, status=1).err
    routed.start("a", over_udp())
    eventually(lambda: routed.peer("a", "b")["mac"], "the router answers")
    assert "node b is not heard" in routed.zfab("a", "wait", "--timeout", 0.3, status=1).err


def test_a_component_fails_on_another_node(bridged):
    bridged.start_all(topology())
    before = bridged.show("a", "components")
    assert "run the command there" in bridged.zfab("a", "component", "fail", "sw1", status=1).err
    bridged.zfab("b", "component", "fail", "sw1")
    for name in "ac":
        eventually(
            lambda name=name: "sw1 has no power" in [r["why"] for r in bridged.show(name, "links")],
            "its neighbours know",
        )
    assert "sw1 is C-Down" in bridged.zfab("a", "wait").err
    bridged.zfab("b", "component", "restore", "sw1")
    eventually(lambda: bridged.show("a", "components") == before, "it is back")
    bridged.wait()
    key = bridged.show("a", "regions")[0]["rw_rkey"]
    bridged.zfab("a", "component", "reset", "mem0")
    eventually(lambda: bridged.show("a", "regions")[0]["rw_rkey"] not in (key, None), "it is reset")
    bridged.wait()
    bridged.round_trip(MIB)


def test_http_reads_the_control_space_of_other_nodes_through_the_manager(bridged):
    for host in "a", "b", "c":
        up = [*bridged.network.hosts[host].enter, "ip", "link", "set", "lo", "up"]
        subprocess.run(up, check=True)
    text = topology().replace("bridge, node: b", "bridge, node: b, manager: secondary")
    bridged.start_all(text, "--http", 8080)

    def get(name, path):
        script = "import http.client as h, sys; c = h.HTTPConnection('127.0.0.1', 8080)\n"
        script += "c.request('GET', sys.argv[1]); r = c.getresponse(); print(r.status, r.read())"
        command = [*bridged.network.hosts[name].enter, sys.executable, "-c", script, path]
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout

    far = get("a", "/api/control?component=mem0")
    assert far.startswith("200") and '"RWRKey":"hidden"' in far and '"problems":[]' in far
    refusal = get("b", "/api/control?component=mem0")
    assert refusal.startswith("503") and "is on node" in refusal
    assert 'zfab_peer_up{node="c",port="pb",peer_port="pc"} 1' in get("b", "/metrics")
    # Only a manager's own node and its rival's know its state.
    assert 'zfab_manager_state{component="host1"' in get("a", "/metrics")
    assert 'zfab_manager_state{component="host1"' not in get("c", "/metrics")
