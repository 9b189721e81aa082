"""The manager's log, as users see it."""

import json
import subprocess
from datetime import datetime, timezone

from lab import RACK, UNMANAGED, eventually
from test_components import DIAMOND
from wireshark import reader


def entry(lab, component, event):
    """Waits for it."""

    def matches():
        return [row for row in lab.show("events", component) if row["event"] == event]

    eventually(matches, f"{component} logs {event}")
    return matches()[-1]


def test_the_log_tells_what_happened_and_what_was_done(rack):
    rack.zfab("component", "fail", "mem0")
    rack.zfab("wait")
    rack.zfab("component", "restore", "mem0")
    rack.zfab("wait")
    rows = rack.show("events")
    assert [(row["component"], row["event"]) for row in rows] == [
        ("host0", "discovered"),
        ("sw0", "link-down"),
        ("mem0", "component-lost"),
        ("host0", "rerouted"),
        ("sw0", "ready-for-configuration"),
        ("mem0", "component-up"),
        ("host0", "rerouted"),
    ]
    assert rows[1]["interface"] == 2 and "mem0" in rows[1]["detail"]
    age = datetime.now(timezone.utc) - datetime.fromisoformat(rows[0]["time"])
    assert 0 < age.total_seconds() < 120
    assert rack.show("events") == rows
    assert "link-down" in rack.zfab("show", "events").out
    assert "did you mean" in rack.zfab("show", "events", "mem", status=2).err
    rack.zfab("show", "links", "--follow", status=2)


def test_following_prints_each_entry_once_as_it_comes(rack):
    follower = rack.spawn("show", "events", "--follow", "--json", stdout=subprocess.PIPE)
    seen = [json.loads(follower.stdout.readline())]
    rack.zfab("link", "down", "sw0.1")
    while seen[-1]["event"] != "rerouted":
        seen.append(json.loads(follower.stdout.readline()))
    assert seen == rack.show("events")
    rack.zfab("stop")
    assert follower.wait(timeout=20) == 1


def test_violations_and_errors_are_reported_and_folded(rack):
    for _ in range(3):
        rack.zfab("write", "scratch", 0, "--as", "host1", stdin=bytes(100_000), status=1)
    assert entry(rack, "mem0", "rkey-violation")["source"] == "UnrecovProtocolErr"
    rack.zfab("link", "set", "sw0.2", "--corrupt", "5%")
    rack.round_trip(bytes(200_000))
    assert entry(rack, "sw0", "crc-error")["interface"] == 2
    events = [(row["component"], row["event"]) for row in rack.show("events")]
    assert len(events) == len(set(events))


def test_the_sweep_leaves_a_row_that_a_user_wrote(lab):
    lab.start("sweep: 1ms\n" + RACK)
    row = 0x300000 + 16 * lab.by_name("components")["host1"]["cid"]
    lab.zfab("control", "write", "sw0", row, stdin=bytes(16))
    assert entry(lab, "host1", "unresponsive")["source"] == "sweep"
    assert entry(lab, "sw0", "relay-failure")["interface"] == 0
    assert lab.zfab("control", "read", "sw0", row, 16, "--out-of-band").bytes == bytes(16)


def test_a_flapping_link_is_held_and_then_released(lab):
    lab.start("damping: 1s\n" + DIAMOND)

    def flap():
        for verb in ("down", "up") * 4:
            lab.zfab("link", verb, "sw1.1")
        lab.zfab("wait")
        return lab.show("links")[4]["held"] == "flapping"

    eventually(flap, "it is damped")
    lab.round_trip(b"around it")
    eventually(lambda: "link-released" in lab.zfab("show", "events").out, "it is released", 0.2)
    assert lab.show("links")[4]["penalty"] is None


def test_a_kind_of_event_goes_to_the_managers_that_the_file_names(lab):
    text = RACK.replace("primary", "primary, events: [links, power]")
    lab.start(text.replace("bridge}", "bridge, manager: secondary, events: [links, access]}"))
    lab.zfab("write", "scratch", 0, "--as", "host1", stdin=b"x", status=1)

    def codes(bridge):
        dump = json.loads(lab.zfab("control", "dump", bridge, "--json", "--out-of-band").out)
        (table,) = (item for item in dump["structures"] if item["name"] == "EventRecords")
        return [record["fields"]["Event"] for record in table["entries"]]

    eventually(lambda: codes("host1") == [1], "the secondary hears of the violation")
    lab.zfab("link", "down", "sw0.2")
    eventually(lambda: codes("host1") == [1, 3] and codes("host0") == [3], "both hear of the link")
    assert "rkey-violation" not in lab.zfab("show", "events").out
    lab.zfab("component", "fail", "host0")
    entry(lab, "mem0", "rkey-violation")  # from the log of the secondary, once it has taken over


def test_with_no_manager_the_log_is_a_bridges_records(lab):
    lab.start(UNMANAGED, wait=False)
    # CID 1, which is also its PFM, and an event for NewPeerComp.
    for address, value in [(0xC0, 0x101), (0xB3, 1), (0x168, 4), (0x498, 4), (0x4A8, 0x100)]:
        data = value.to_bytes(2, "little")
        lab.zfab("control", "write", "host0", address, "--out-of-band", stdin=data)
    lab.zfab("component", "reset", "sw0")
    assert entry(lab, "host0", "ready-for-configuration")["count"] == 1


def test_wrong_kinds_of_event_are_refused(lab):
    for wrong, words in [
        (RACK.replace("primary", "primary, events: [errors]"), "add both"),
        (RACK.replace("primary", "primary, events: [eror]"), "did you mean 'errors'"),
        (RACK.replace("bridge}", "bridge, events: errors}"), "only a manager"),
    ]:
        assert words in lab.zfab("check", lab.file(wrong), status=2).err
    right = "sweep: 0\n" + RACK.replace("primary", "primary, events: [power, links]")
    printed = lab.zfab("check", lab.file(right)).out
    assert "sweep: 0" in printed and "events: [links, power]" in printed
    assert lab.zfab("check", lab.file(printed)).out == printed


def test_wireshark_names_the_events_and_their_structures(lab):
    user = reader()
    lab.start(RACK, "--capture", "all.pcapng")
    lab.zfab("component", "power", "mem0", "low")
    lab.zfab("control", "dump", "mem0")
    lab.zfab("stop")
    text = "\n".join(user.info((lab.directory / "all.pcapng").read_bytes()))
    assert "CompLowPower (low-power)" in text
    for name in ("Extension", "Event", "Statistics", "PM", "Mechanical"):
        assert f"Component{name}" in text


def test_hot_plug_is_reported_and_so_is_a_replaced_peer(rack):
    for name in ("mem1", "mem2"):
        more = f"  {name}: {{kind: memory, size: 1MiB}}\nlinks:\n  - [sw0.3, {name}.0]"
        rack.zfab("apply", rack.file(RACK.replace("links:", more), "next.yaml"))
        entry(rack, name, "component-up")
    for event in ("inserted", "ready-for-configuration", "removed", "unexpected-peer"):
        assert entry(rack, "sw0", event)["interface"] == 3
