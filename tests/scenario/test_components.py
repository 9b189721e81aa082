"""Components that fail, are reset or sleep."""

import json

import pytest

DIAMOND = """\
fabric: diamond
components:
  host0: {kind: bridge, manager: primary}
  host1: {kind: bridge}
  sw0:   {kind: switch}
  sw1:   {kind: switch}
  sw2:   {kind: switch}
  sw3:   {kind: switch}
  mem0:  {kind: memory, size: 64MiB}
links:
  - [host0.0, sw0.0]
  - [host1.0, sw0.1]
  - [sw0.2, sw1.0]
  - [sw0.3, sw2.0]
  - [sw1.1, sw3.0]
  - [sw2.1, sw3.1]
  - [sw3.2, mem0.0]
regions:
  scratch: {memory: mem0, size: 1MiB, read-write: [host0], read-only: [host1]}
"""


def test_any_component_fails_and_returns_with_its_cid(lab):
    lab.start(DIAMOND)
    before = lab.by_name("components")
    for name in ("sw1", "sw0", "mem0", "host0"):
        lab.zfab("component", "fail", name)
        assert f"{name} is C-Down: it has no power" in lab.zfab("wait").err
        for link in lab.show("links"):
            touches = any(end.startswith(name) for end in link["ends"])
            assert link["why"] == (f"{name} has no power" if touches else None)
        if name == "sw1":
            lab.round_trip(b"by the other switch")
        lab.zfab("component", "restore", name)
        assert lab.zfab("wait").err == ""
        assert lab.by_name("components") == before
        lab.round_trip(name.encode())


@pytest.mark.parametrize(("verbs", "left"), [(["reset"], b"kept"), (["fail", "restore"], bytes(4))])
def test_only_a_power_loss_empties_a_memory(rack, verbs, left):
    rack.zfab("write", "scratch", 0, stdin=b"kept")
    key = rack.show("regions")[0]["rw_rkey"]
    for verb in verbs:
        rack.zfab("component", verb, "mem0")
    rack.zfab("wait")
    assert rack.read("scratch", 0, 4) == left
    assert rack.show("regions")[0]["rw_rkey"] != key


def test_power_does_not_bring_up_a_link_that_was_taken_down(rack):
    rack.zfab("link", "down", "sw0.1")
    rack.zfab("component", "fail", "sw0")
    rack.zfab("link", "up", "sw0.2")
    assert [link["state"] for link in rack.show("links")] == ["down"] * 3
    assert "has no power" in rack.zfab("component", "reset", "sw0", status=1).err
    assert "did you mean 'sw0'" in rack.zfab("component", "restore", "sw", status=2).err
    rack.zfab("component", "restore", "sw0")
    assert [link["state"] for link in rack.show("links")] == ["up", "down", "up"]


def structures(lab, component):
    dump = json.loads(lab.zfab("control", "dump", component, "--json").out)
    assert dump["problems"] == []
    return {item["name"]: item.get("fields") for item in dump["structures"]}


@pytest.mark.parametrize("name", ["mem0", "sw0", "host1"])
def test_traffic_wakes_a_component_from_low_power(rack, name):
    rack.zfab("component", "power", name, "low")
    assert rack.by_name("components")[name]["state"] == "C-LP"
    assert f"{name} is C-LP" in rack.zfab("wait").err
    rack.round_trip(b"wake up")
    found = structures(rack, name)
    assert found["ComponentPM"]["DemandWakes"] == 1
    assert found["ComponentPM"]["TimeCLP"] > 0
    assert found["ComponentStatistics"]["RecvReqs"] > 0
    assert {"ComponentEvent", "ComponentMechanical"} <= set(found)
    assert rack.zfab("wait").err == ""


def test_a_switch_sleeps_deeply_only_if_there_is_another_way(lab):
    lab.start(DIAMOND)
    lab.zfab("component", "power", "sw1", "C-DLP")
    assert [link["held"] for link in lab.show("links")].count("asleep") == 1
    lab.round_trip(bytes(range(256)) * 1000)
    assert not any(reason == "component-disabled" for _, reason in lab.drops())
    assert "only way" in lab.zfab("component", "power", "sw2", "deep", status=1).err
    assert "use up, low" in lab.zfab("component", "power", "sw2", "nap", status=2).err

    lab.zfab("component", "power", "sw2", "down")
    lab.zfab("wait")
    states = [row["state"] for row in lab.show("components")]
    assert states[3:5] == ["C-Up", "C-Down"]
    lab.round_trip(b"by the switch that slept")
    assert "component restore" in lab.zfab("component", "power", "sw2", "up", status=1).err
