"""Multicast groups, as their users, an external member and the dissector see them."""

import dataclasses
import json
import random
import struct
import subprocess

import wireshark
from accounts import drops, expect_balance, socket_of
from lab import PATIENCE, eventually
from nodes import topology
from packets import CONFIG, External, Packet
from test_ports import LEFT, RIGHT, SWITCH

RING = (CONFIG / "multicast.yaml").read_text()
MULTICAST, UNREL_WRITE_MSG = 0x16, 0x1E
LONGEST = random.Random(1).randbytes(16384)


def listen(lab, group, bridge, count, *words):
    words = ["multicast", "listen", group, "--as", bridge, "--count", count, "--json", *words]
    listener = lab.spawn(*words, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert b"listening" in listener.stderr.readline()
    return listener


def heard(listener):
    out, err = listener.communicate(timeout=PATIENCE)
    assert listener.returncode == 0, err
    return [(row["cid"], bytes.fromhex(row["data"])) for row in map(json.loads, out.splitlines())]


def test_members_get_one_copy_through_a_failure_and_the_rest_is_refused(lab):
    lab.start(RING, "--workers", 2)
    lab.zfab("multicast", "join", "news", "host3")
    listeners = [listen(lab, "news", f"host{i}", 3) for i in (1, 2, 3)]
    lab.zfab("multicast", "send", "news", stdin=LONGEST)
    lab.zfab("link", "down", "sw0.1")
    eventually(lambda: "sw0.1-sw1.2" not in lab.by_name("multicast")["news"]["tree"], "it mends")
    lab.zfab("multicast", "send", "news", "again", "--as", "host0")
    lab.zfab("multicast", "send", "news", "end", "--as", "host0")
    for listener in listeners:
        assert heard(listener) == [(1, LONGEST), (1, b"again"), (1, b"end")]
    assert not drops(lab).keys() - {("sw0.1", "link-down")}
    expect_balance(socket_of(lab))

    lab.zfab("multicast", "leave", "news", "host3")
    lab.zfab("multicast", "create", "alone", "host1", "--mgid", 7)
    assert lab.by_name("multicast")["alone"] == {
        **{"name": "alone", "mgid": 7, "partition": None, "origin": "command"},
        **{"members": ["host1"], "unreached": [], "tree": []},
    }
    for words, status, cause in [
        (["send", "news", "x", "--as", "host3"], 1, "host3 is not a member of group 'news'"),
        (["send", "nwes", "x"], 2, "no multicast group 'nwes'; did you mean 'news'?"),
        (["send", "news"], 1, "at most 16KiB"),
        (["send", "alone", "x"], 1, "no other member"),
        (["listen", "news", "--count", 1, "--timeout", 0], 1, "0 of 1 messages came"),
        (["join", "news", "host3", "sw0"], 2, "'sw0' is a switch"),
        (["delete", "news"], 1, "is in the file"),
    ]:
        assert cause in lab.zfab("multicast", *words, stdin=LONGEST + b"!", status=status).err
    assert lab.by_name("multicast")["news"]["members"] == ["host0", "host1", "host2"]
    assert "Every multicast group (2) has a tree" in lab.zfab("verify").out


def test_the_dissectors_and_the_dump_show_packets_and_tables(lab):
    lab.start(RING)
    words = ["capture", "-w", "-", "host1.0", "--opclass", "multicast", "--count", 2]
    capture = lab.spawn(*words, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert b"apturing" in capture.stderr.readline()
    lab.zfab("multicast", "send", "news", stdin=LONGEST[:300])
    recorded, _ = capture.communicate(timeout=PATIENCE)

    lines = lab.zfab("decode", lab.file(recorded, "news.pcapng"), "--json").out.splitlines()
    packets = [json.loads(line) for line in lines]
    assert all(row["packet"] == "multicast.unrel_write_msg" and row["crc_ok"] for row in packets)
    assert "".join(row["fields"]["payload"] for row in packets) == LONGEST[:300].hex()
    dump = json.loads(lab.zfab("control", "dump", "host1", "--json").out)
    (entry,) = next(row for row in dump["structures"] if row["name"] == "Groups")["entries"]
    assert (entry["row"], entry["fields"]["Name"], entry["fields"]["Member"]) == (1, "news", 1)

    shown = wireshark.reader().fields(recorded, "mgid", "msg_size", "woff", wireshark.INFO)
    assert [row[:3] for row in shown] == [["1", "2", "0"], ["1", "2", "1"]]
    assert "1 → group 1 Multicast Unrel Write Msg 256 bytes" in shown[0][3]


def message(scid, text):
    body = struct.pack("<II", 0, 77) + text
    return Packet(9, scid, UNREL_WRITE_MSG, flags=1 << 21, body=body, deadline=50, ocl=MULTICAST)


def test_an_external_member_sends_and_receives_and_another_cannot(namespace, lab):
    group = "multicast: {news: {members: [host0, left], mgid: 9}}\n"
    lab.start(SWITCH + group, prefix=namespace.enter)
    left, right = External(namespace.wires[0], LEFT), External(namespace.wires[1], RIGHT)
    listener = listen(lab, "news", "host0", 1)
    right.send(message(RIGHT, b"mine"))
    eventually(lambda: drops(lab) == {("sw0.2", "not-in-group"): 1}, "the switch refuses it")
    left.send(message(LEFT, b"ping"))
    assert heard(listener) == [(LEFT, b"ping")]
    lab.zfab("multicast", "send", "news", "pong")
    answer = left.receive()
    assert (answer.ocl, answer.dcid, answer.scid, answer.body[8:]) == (MULTICAST, 9, 1, b"pong")
    assert [row["tx_frames"] for row in lab.show("ports")] == [1, 0]

    assert "is external" in lab.zfab("multicast", "join", "news", "right", status=1).err
    lab.zfab("multicast", "create", "outside", "left", "right", "--mgid", 10)
    sent = dataclasses.replace(message(RIGHT, b"ours"), dcid=10)
    right.send(sent)
    assert left.receive() == dataclasses.replace(sent, deadline=49)
    lab.zfab("verify")
    expect_balance(socket_of(lab))


def test_a_group_spans_nodes_in_bundles_and_outlasts_the_managers_node(bridged):
    third_host = "  host2: {kind: bridge, node: c}\nlinks:\n  - [host2.0, sw2.2]\n"
    text = topology().replace("links:\n", third_host)
    bridged.start_all(text)
    bridged.zfab("a", "multicast", "create", "chat", "host1", "host2")
    assert "on node 'a'" in bridged.zfab("b", "multicast", "delete", "chat", status=1).err
    assert [row["members"] for row in bridged.show("c", "multicast")] == [["host2"]]
    listener = listen(bridged.lab, "chat", "host2", 2, "--socket", bridged.socket("c"))
    bridged.zfab("b", "multicast", "send", "chat", stdin=LONGEST)

    bridged.lab.kill(bridged.nodes["a"])
    bridged.start("a", text)
    bridged.wait()
    assert [row["members"] for row in bridged.show("a", "multicast")] == [["host1", "host2"]]
    bridged.zfab("b", "multicast", "send", "chat", "end")
    assert [data for _, data in heard(listener)] == [LONGEST, b"end"]
    bridged.expect_balance()
