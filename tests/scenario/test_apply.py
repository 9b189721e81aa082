"""`zfab apply`: on one node, and across a lab."""

import json
import os
import random
import subprocess
import threading
from pathlib import Path

from accounts import call, drops, expect_balance, rows, socket_of
from lab import MIB, PATIENCE, eventually
from nodes import topology
from packets import ACK, NO_ERROR, External, Target
from test_standby import TRIANGLE

LATE = "late: {memory: mem0, size: 1MiB, read-write: [host0, host1]}"

SMALL = """\
fabric: rack
components:
  host0: {kind: bridge, manager: primary}
  sw0:   {kind: switch}
  mem0:  {kind: memory, size: 1GiB}
links:
  - [host0.0, sw0.0]
  - [sw0.1, mem0.0]
regions:
  scratch: {memory: mem0, size: 64MiB, read-write: [host0]}
"""


def adding(text, ports="", components="", links="", regions=""):
    """Each goes first in its section, so that every index changes."""
    if ports and "ports:" not in text:
        text += "ports:\n"
    added = {"ports": ports, "components": components, "links": links, "regions": regions}
    for section, lines in added.items():
        indented = "".join(f"  {line}\n" for line in lines.splitlines())
        text = text.replace(f"{section}:\n", f"{section}:\n{indented}")
    return text


LARGE = adding(
    SMALL,
    components="mem1: {kind: memory, size: 64MiB}\nhost1: {kind: bridge}",
    links="- [sw0.2, mem1.0]\n- [sw0.3, host1.0]",
    regions="early: {memory: mem0, size: 8MiB, read-write: [host0, host1]}\n"
    "extra: {memory: mem1, size: 8MiB, read-write: [host0]}",
)


def apply(lab, text, *words, **options):
    return lab.zfab("apply", lab.file(text, "next.yaml"), *words, **options)


def send(path, text):
    return call(path, "apply", data=text.encode().hex())


def state(lab):
    return [rows(socket_of(lab), topic) for topic in ("components", "links", "regions")]


class Feeder:
    """One `zfab write` of known bytes, which goes on for as long as the `with` block."""

    def __init__(self, lab, region, *words):
        self.lab, self.region, self.words = lab, region, words
        self.block = random.Random(6).randbytes(MIB // 4 + 1)
        self.blocks = 0
        self.done = threading.Event()
        self.writer = lab.spawn(
            "write", region, 0, *words, stdin=subprocess.PIPE, stderr=subprocess.PIPE
        )
        self.thread = threading.Thread(target=self.feed)

    def feed(self):
        while self.blocks < 240 and not self.done.wait(0.05 * (self.blocks > 20)):
            self.writer.stdin.write(self.block)
            self.blocks += 1

    def __enter__(self):
        self.thread.start()
        eventually(lambda: self.blocks > 20, "data flows")

    def __exit__(self, *failure):
        self.done.set()
        self.thread.join()
        _, errors = self.writer.communicate(timeout=PATIENCE)
        assert self.writer.returncode == 0, errors
        data = self.block * self.blocks
        same = self.lab.read(self.region, 0, len(data), *self.words) == data
        assert same, "the data came back changed"


def test_it_prints_what_it_changes_and_a_dry_run_changes_nothing(lab):
    lab.start(SMALL)
    before = state(lab)
    planned = apply(lab, LARGE, "--dry-run").out
    assert planned.splitlines() == [
        "change component sw0: interfaces 2 -> 4",
        "add component mem1",
        "add component host1",
        "add link mem1.0-sw0.2",
        "add link host1.0-sw0.3",
        "add region early",
        "add region extra",
    ]
    assert state(lab) == before

    assert apply(lab, "#" * 100_000 + "\n" + LARGE).out == planned
    lab.zfab("write", "extra", 0, stdin=b"at once")
    for old, new in zip(before, state(lab)):
        assert all(row in new for row in old if row.get("name") != "sw0")
    assert apply(lab, LARGE, "--json").out.strip() == "[]"

    edited = LARGE.replace("[sw0.2, mem1.0]", "{ends: [mem1.0, sw0.2], delay: 1ms}")
    edited = edited.replace("[host0, host1]}", "[host0], read-only: [host1]}")
    link, region = json.loads(apply(lab, edited, "--json").out)
    assert link["changes"] == {"delay": {"from": None, "to": "1ms"}}
    assert (region["action"], region["item"], region["name"]) == ("change", "region", "early")
    assert "1ms" in lab.zfab("show", "links").out
    assert "refused" in lab.zfab("write", "early", 0, "--as", "host1", stdin=b"x", status=1).err
    assert (lab.directory / "next.yaml").read_text() == edited


def test_what_cannot_be_applied_changes_nothing(lab):
    lab.start(SMALL)
    before = state(lab)
    assert "next.yaml:" in apply(lab, LARGE.replace("switch", "swotch"), status=2).err
    assert "cannot read" in lab.zfab("apply", "absent.yaml", status=2).err
    for text, words in [
        (LARGE.replace("1GiB", "2GiB"), "the 'size' of mem0 cannot change"),
        (LARGE.replace("rack", "other"), "this node runs 'rack'"),
        (LARGE.replace("{kind: bridge}", "{kind: bridge, manager: secondary}"), "restart"),
        (LARGE.replace("mem0, size: 64MiB", "mem1, size: 1MiB"), "cannot move"),
        (adding(LARGE, ports="p0: {device: absent0}"), "port p0: "),
    ]:
        assert words in apply(lab, text, status=1).err
    # This one fails only once the new components have been built.
    assert "port p0" in apply(lab, adding(LARGE, ports="p0: {vdev: net_pcap0}"), status=1).err
    assert state(lab) == before
    apply(lab, LARGE)


def test_a_transfer_crosses_many_applies_which_leak_nothing(lab):
    node = lab.start(SMALL, "--workers", 2)
    path = socket_of(lab)
    other = adding(SMALL, components="mem2: {kind: memory, size: 1MiB}", links="- [sw0.9, mem2.0]")

    def resources():
        pages = int(Path(f"/proc/{node.pid}/statm").read_text().split()[0])
        return len(os.listdir(f"/proc/{node.pid}/fd")), pages * 4096

    with Feeder(lab, "scratch"):
        send(path, LARGE)
        cids = {row["name"]: row["cid"] for row in rows(path, "components")}
        for _ in range(20):
            for text in (SMALL, other, LARGE):
                send(path, text)
        assert {row["name"]: row["cid"] for row in rows(path, "components")} == cids
    assert not {where for where, _ in drops(lab)} & {"host0.0", "sw0.1", "mem0.0"}
    descriptors, size = resources()
    for _ in range(20):
        send(path, SMALL)
        send(path, LARGE)
    eventually(lambda: resources()[0] <= descriptors, "connections have closed")
    # The heap is the sanitizer's to check. This is less than the media of those twenty memories.
    assert resources()[1] < size + 1024 * MIB
    expect_balance(path)


def test_clients_of_what_is_removed_end_with_the_cause(lab):
    lab.start(LARGE)
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    clients = {
        "region 'extra' was removed": lab.spawn("write", "extra", 0, **pipes),
        "the bridge host1 was removed": lab.spawn("write", "early", 0, "--as", "host1", **pipes),
        "mem1 was removed": lab.spawn("capture", "-w", "one.pcapng", "mem1.0", **pipes),
    }
    everything = lab.spawn("capture", "-w", "all.pcapng", **pipes)
    for client in [*clients.values(), everything]:
        maps = Path(f"/proc/{client.pid}/maps")
        eventually(lambda: "memfd:zfab" in maps.read_text(), "it is attached")
    lab.zfab("write", "early", 0, stdin=b"secret")
    apply(lab, adding(SMALL, regions="late: {memory: mem0, size: 8MiB, read-write: [host0]}"))
    for cause, client in clients.items():
        assert client.wait(PATIENCE) == 1
        assert cause in client.stderr.read().decode()
    assert lab.read("late", 0, 6) == bytes(6)
    assert everything.poll() is None


def test_a_standby_that_takes_over_finds_regions_where_they_are(lab):
    def paired(text):
        return adding(text, "", "host9: {kind: bridge, manager: secondary}", "- [sw0.9, host9.0]")

    lab.start(paired(SMALL))
    apply(lab, paired(LARGE))
    lab.zfab("write", "early", 0, stdin=b"kept")
    before = lab.show("regions")
    lab.zfab("component", "fail", "host0")
    eventually(lambda: active(lab) == ["host9"], "the secondary has taken over")
    lab.zfab("wait")
    assert lab.show("regions") == before
    assert lab.read("early", 0, 4, "--as", "host1") == b"kept"


def test_a_standby_with_an_older_file_keeps_the_regions_that_it_lacks(bridged):
    new = adding(TRIANGLE.replace("size: 64MiB, read", "size: 8MiB, read"), regions=LATE)
    old = new.replace(f"  {LATE}\n", "")
    bridged.start_all(old)
    send(bridged.socket("a"), new)
    eventually(lambda: write_late(bridged).status == 0, "the region is mapped")
    follower = bridged.lab.spawn(
        "show", "events", "--follow", "--socket", bridged.socket("b"), stdout=subprocess.PIPE
    )
    bridged.lab.kill(bridged.nodes.pop("a"))
    eventually(
        lambda: "region-kept" in [row["event"] for row in bridged.show("b", "events")],
        "the secondary has found the region",
    )
    assert any(b"it holds region late" in line for line in follower.stdout)
    bridged.zfab("b", "write", "scratch", 0, stdin=b"other")
    for node in "bc":
        send(bridged.socket(node), new)
    bridged.zfab("b", "wait")
    assert bridged.zfab("b", "read", "late", 0, 4).bytes == b"kept"


def write_late(servers):
    return servers.zfab("a", "write", "late", 0, stdin=b"kept", status=None)


def test_a_memory_is_chained_to_a_running_one_while_that_is_in_use(lab):
    lab.start(SMALL)
    chained = adding(
        SMALL,
        components="mem1: {kind: memory, size: 1MiB}",
        links="- [mem0.1, mem1.0]",
        regions="far: {memory: mem1, size: 1MiB, read-write: [host0]}",
    )
    with Feeder(lab, "scratch"):
        for text in (chained, SMALL, chained):
            apply(lab, text)
            lab.zfab("verify")
    lab.zfab("write", "far", 0, stdin=b"far")
    assert lab.read("far", 0, 3) == b"far"


def active(lab):
    return [row["component"] for row in rows(socket_of(lab), "managers") if row["active"]]


def test_a_port_and_its_external_come_and_go_and_a_removed_key_is_dead(namespace, lab):
    lab.start(SMALL, prefix=namespace.enter)
    plugged = adding(
        SMALL,
        ports="p0: {device: port0}",
        components="left: {kind: external, port: p0, cid: 100}",
        links="- [sw0.2, left.0]",
        regions="NAME: {memory: mem0, size: 4KiB, read-write: [left]}",
    )
    left = External(namespace.wires[0], 100)

    def reason(region):
        target = Target(region["cid"], int(region["address"], 16), int(region["rw_rkey"], 16))
        answer = left.ask(target.write(100, bytes(16)))
        assert answer.opcode == ACK
        return answer.reason

    for _ in range(2):
        apply(lab, plugged.replace("NAME", "first"))
        lab.zfab("wait")
        first = lab.by_name("regions")["first"]
        assert reason(first) == NO_ERROR
        apply(lab, plugged.replace("NAME", "second"))
        assert reason(first) != NO_ERROR
        assert reason(lab.by_name("regions")["second"]) == NO_ERROR
        assert "remove port p0" in apply(lab, SMALL).out
        assert lab.show("ports") == []
    expect_balance(socket_of(lab))


def test_while_files_differ_only_the_links_that_differ_are_down(bridged):
    old = topology()
    # The new link sorts first, so that at a start it would take the ID of another.
    new = adding(
        topology(keepalive="500ms"),
        components="aaa: {kind: memory, node: c, size: 1MiB, cid: 77}",
        links="- [aaa.0, sw1.3]",
        regions="fresh: {memory: aaa, size: 1MiB, read-write: [host1]}",
    )
    bridged.start_all(old)

    def down(node):
        links = bridged.show(node, "links")
        return [sorted(row["ends"]) for row in links if row["state"] == "down"]

    def problems():
        return [row for node in "abc" for row in bridged.show(node, "peers") if row["problem"]]

    def wait():
        eventually(lambda: not problems(), "the files agree")
        bridged.wait()

    with Feeder(bridged.lab, "scratch", "--socket", bridged.socket("a")):
        send(bridged.socket("b"), new)
        assert down("b") == [["aaa.0", "sw1.3"]]
        assert "component aaa (only on b)" in bridged.zfab("b", "wait", status=1).err
        send(bridged.socket("c"), new)
        # The manager meets it before its own file names it.
        eventually(lambda: len(bridged.show("a", "discovery")) == 7, "a stranger is found")
        send(bridged.socket("a"), new)
        wait()
        bridged.zfab("b", "write", "fresh", 0, stdin=b"new")
        assert bridged.show("a", "components")[0]["cid"] == 77

        send(bridged.socket("c"), old)
        eventually(lambda: down("b") == [["aaa.0", "sw1.3"]], "the far end goes down")
        for node in "ab":
            send(bridged.socket(node), old)
        wait()
    bridged.expect_none_lost()
    bridged.expect_balance()


def test_a_node_joins_and_leaves_and_a_new_manager_finds_all_as_it_was(bridged):
    whole = adding(
        topology(),
        components="local: {kind: memory, node: a, size: 1MiB}",
        links="- [local.0, sw0.2]",
        regions="late: {memory: mem0, size: 1MiB, read-write: [host1]}",
    )
    gone = ("node: b", "sw1", "host1", "sw2.0")
    lines = topology().replace("[host0, host1]", "[host0]").splitlines(keepends=True)
    without_b = "".join(line for line in lines if not any(word in line for word in gone))
    without_b = adding(without_b, links="- [sw0.3, sw2.3]")
    bridged.start_all(without_b, order="ca")
    bridged.zfab("a", "write", "scratch", 0, stdin=b"kept")

    for node in "ac":
        send(bridged.socket(node), whole)
    bridged.start("b", whole)
    bridged.wait()
    bridged.zfab("b", "write", "late", 0, stdin=b"late")

    def remote():
        cids = {row["name"]: row["cid"] for row in bridged.show("a", "components")}
        regions = bridged.show("a", "regions")
        return [cids[name] for name in ("sw1", "sw2", "host1", "mem0")], regions

    before = remote()
    bridged.lab.kill(bridged.nodes["a"])
    bridged.start("a", whole)
    bridged.wait()
    assert remote() == before
    assert bridged.zfab("a", "read", "scratch", 0, 4).bytes == b"kept"
    assert bridged.zfab("b", "read", "late", 0, 4).bytes == b"late"

    for node in "ac":
        send(bridged.socket(node), without_b)
    assert [row["node"] for row in bridged.show("a", "peers")] == ["c"]
    eventually(lambda: bridged.zfab("a", "wait", status=None).status == 0, "the files agree")
    assert bridged.zfab("a", "read", "scratch", 0, 4).bytes == b"kept"
