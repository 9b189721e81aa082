"""The time domains of config/time-*.yaml, and those that `generate` and `apply` make."""

import json
import time
from contextlib import contextmanager

from lab import eventually
from nodes import topology
from packets import CONFIG

# These show who follows whom. The benchmarks measure how closely.
NEAR = 1_000_000
SECOND = 1_000_000_000
# Twice what a clock that is a few milliseconds out may slew at.
FASTEST_SLEW = 0.001


def example(name):
    return (CONFIG / f"time-{name}.yaml").read_text()


def await_roles(lab, roles, ahead=None):
    """`roles` has each clock's, by component and domain; `ahead` each domain's time."""

    def seen():
        return {
            (row["component"], row["domain"]): row["role"]
            for row in lab.show("time")
            if row["locked"] and abs(row["error_ns"] - (ahead or {}).get(row["domain"], 0)) < NEAR
        }

    eventually(lambda: roles.items() <= seen().items(), f"the clocks are {roles}", period=0.1)


def in_domain(domain, **roles):
    return {(name, domain): role for role, names in roles.items() for name in names.split()}


def verified(lab):
    report = json.loads(lab.zfab("verify", "--json").out)
    assert not report["warnings"]
    return report["time_domains"]


@contextmanager
def slewing(lab, names, ahead):
    """The body sends those clocks to that time, and none gets there faster than by a slew."""
    looks = []

    def arrived():
        began = time.monotonic_ns()
        errors = {row["component"]: row["error_ns"] for row in lab.show("time")}
        if looks:
            then, former = looks[-1]
            allowed = (time.monotonic_ns() - then) * FASTEST_SLEW
            assert all(abs(errors[name] - former[name]) < allowed for name in names)
        looks.append((began, errors))
        return all(abs(errors[name] - ahead) < NEAR for name in names)

    arrived()
    yield
    eventually(arrived, f"the clocks are {ahead} ns ahead", period=0.1)


def test_a_tree_slews_back_to_its_alternate_with_the_manager_cut_off(lab):
    lab.start(example("tree").replace("drift: 15ppm", "source_offset: -1500us"))
    switches, memories = "sw0 sw1 sw2 sw3", "mem0 mem1 mem2"
    await_roles(lab, in_domain("lab", gtc="host0", btc=f"{switches} host1", stc=memories))
    assert verified(lab) == 1

    with slewing(lab, f"{switches} {memories} host1".split(), -1_500_000):
        lab.zfab("link", "down", "host0.0")
    rows = {row["component"]: row for row in lab.show("time")}
    assert rows["host1"]["role"] == "gtc"
    assert (rows["mem0"]["grandmaster"], rows["mem0"]["hops"]) == ("alternate", 5)


def test_two_domains_keep_their_own_times(lab):
    lab.start(example("two-domains"))
    utc = in_domain("utc", gtc="host0", btc="sw0 sw1", stc="mem0")
    tai = in_domain("tai", gtc="host1", btc="sw0 sw1", stc="mem1")
    await_roles(lab, utc | tai, {"tai": 37 * SECOND})
    assert len(lab.show("time")) == 8
    assert verified(lab) == 2


def test_an_soc_gives_its_memories_the_time_once_that_is_applied(lab):
    lab.start(example("soc").partition("\ntime:")[0])
    assert verified(lab) == 0
    lab.zfab("apply", lab.file(example("soc")))
    await_roles(lab, in_domain("board", gtc="soc", stc="mem0 mem1 mem2 mem3"))
    assert "Every time domain (1)" in lab.zfab("verify").out


def test_a_dual_homed_soc_outlasts_a_grandmaster(lab):
    lab.start(example("dual-homed"))
    await_roles(lab, in_domain("site", gtc="gtc0", btc="sw0 soc sw1 gtc1"))
    assert verified(lab) == 1

    lab.zfab("component", "fail", "gtc0")
    await_roles(lab, in_domain("site", gtc="gtc1", btc="sw0 soc sw1"))
    leaders = [row["component"] for row in lab.show("events") if row["event"] == "time-grandmaster"]
    assert leaders == ["gtc0", "gtc1"]


def test_an_soc_in_two_domains_never_takes_one_for_the_other(lab):
    lab.start(example("independent"))
    left = in_domain("left", gtc="gtc0", btc="sw0", stc="soc")
    right = in_domain("right", gtc="gtc1", btc="sw1", stc="soc")
    await_roles(lab, left | right, {"right": -20_000_000})
    assert verified(lab) == 2

    def states():
        return {r["domain"]: r["state"] for r in lab.show("time") if r["component"] == "soc"}

    lab.zfab("component", "fail", "gtc0")
    eventually(lambda: states() == {"left": "holdover", "right": "locked"}, "one clock holds over")
    await_roles(lab, right, {"right": -20_000_000})
    lab.zfab("component", "fail", "gtc1")
    eventually(lambda: states() == {"left": "holdover", "right": "holdover"}, "both hold over")


def test_generate_adds_a_domain_and_oscillators(lab):
    text = lab.zfab("generate", "ring", "--components", 12, "--time").out
    file = json.loads(lab.zfab("check", lab.file(text), "--json").out)
    assert file["time"]["main"]["grandmaster"] == "host0"
    assert file["time"]["main"]["alternate"] == "host2"
    assert len({part["clock"]["offset"] for part in file["components"].values()}) > 6


def test_time_crosses_nodes_and_outlasts_the_grandmasters(bridged):
    text = topology() + "time: {lab: {grandmaster: mem0, alternate: host1}}\n"

    def await_leader(leader, nodes):
        def follows():
            rows = [row for node in nodes for row in bridged.show(node, "time")]
            leaders = [row["component"] for row in rows if row["role"] == "gtc"]
            near = all(row["locked"] and abs(row["error_ns"]) < NEAR for row in rows)
            present = {"host0", "host1", "sw0"} <= {row["component"] for row in rows}
            return leaders == [leader] and near and present

        eventually(follows, f"all follow {leader}", period=0.1)

    bridged.start_all(text)
    await_leader("mem0", "abc")
    bridged.lab.kill(bridged.nodes["c"])
    await_leader("host1", "ab")
