"""Everything at once, on two workers. `./dev races` runs more rounds, under ThreadSanitizer."""

import os
import random
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from accounts import call, counters, expect_balance, rows, socket_of
from lab import MIB, PATIENCE, eventually
from nodes import Servers
from pcapng import Capture
from test_apply import adding
from web import serve

ROUNDS = int(os.environ.get("ZFAB_RACE_ROUNDS", "1"))

# Bridges and memories go to the two workers in turn.
BUSY = """\
fabric: busy
audit: audit.jsonl
damping: 0
components:
  host0: {kind: bridge, manager: primary}
  mem0:  {kind: memory, size: 16MiB, clock: {drift: 40ppm}}
  disk0: {kind: memory, size: 16MiB, file: disk0.media}
  host1: {kind: bridge}
  host2: {kind: bridge, interfaces: 2}
  dimm0: {kind: memory, size: 1MiB}
  io0:
    kind: io
    port_guids: ["fe80::1"]
    controllers: {disks: {guid: 0x10, services: [block], units: [{file: unit.img, size: 1MiB}]}}
  sw0:   {kind: switch}
links:
  - [host0.0, sw0.0]
  - [host1.0, sw0.1]
  - [host2.0, sw0.2]
  - [mem0.0, sw0.3]
  - [disk0.0, sw0.4]
  - [io0.0, sw0.5]
  - {ends: [host0.1, dimm0.0], opclass: p2p64}
  - {ends: [host1.1, dimm0.1], opclass: p2p64}
regions:
  scratch: {memory: mem0, size: 1MiB, read-write: [host0, host1]}
  kept:    {memory: disk0, size: 1MiB, read-write: [host0, host1]}
  lines:   {memory: dimm0, size: 256KiB, coherent: true, read-write: [host0, host1]}
multicast:
  news: [host0, host1, host2]
time:
  all: {grandmaster: host0, members: [mem0, host1], interval: 20ms}
"""

GROWN = adding(
    BUSY.replace("clock: {", "read_latency: 10us, clock: {"),
    components="mem1: {kind: memory, size: 1GiB}\nhost3: {kind: bridge}",
    links="- [sw0.6, mem1.0]\n- [sw0.7, host3.0]",
    regions="extra: {memory: mem1, size: 1GiB, read-write: [host0, host3]}",
)

CHAIN = """\
fabric: chain
components:
  host0: {kind: bridge, interfaces: 2, manager: primary}
  host1: {kind: bridge, interfaces: 2}
  dimm0: {kind: memory, size: 1GiB}
  dimm1: {kind: memory, size: 1GiB}
links:
  - [host0.0, host1.0]
  - {ends: [HOST.1, dimm0.0], opclass: p2p64}
  - {ends: [dimm0.1, dimm1.0], opclass: p2p64}
regions:
  far: {memory: dimm1, size: 1GiB, read-write: [HOST]}
"""

PAIR = """\
fabric: pair
keepalive: 5s
damping: 0
key_file: lab.key
ports:
  pa: {node: a, device: eth0, driver: af_packet}
  pb: {node: b, device: eth0, driver: af_packet}
components:
  host0: {kind: bridge, node: a, manager: primary}
  host1: {kind: bridge, node: a}
  sw0:   {kind: switch, node: a}
  mem0:  {kind: memory, node: b, size: 4MiB}
  mem1:  {kind: memory, node: b, size: 4MiB}
  sw1:   {kind: switch, node: b}
links:
  - [host0.0, sw0.0]
  - [host1.0, sw0.1]
  - {ends: [sw0.2, sw1.2], via: [pa, pb]}
  - [mem0.0, sw1.0]
  - [mem1.0, sw1.1]
regions:
  left:  {memory: mem0, size: 1MiB, read-write: [host0, host1]}
  right: {memory: mem1, size: 1MiB, read-write: [host0, host1]}
time:
  all: {grandmaster: host0, interval: 20ms}
"""

DOUBLED = adding(
    PAIR,
    ports="qa: {node: a, device: eth1, driver: af_packet}\n"
    "qb: {node: b, device: eth1, driver: af_packet}",
    links="- {ends: [sw0.3, sw1.3], via: [qa, qb]}",
)


def together(lead, *others):
    """Calls `lead` ROUNDS times, and each of the others again and again meanwhile."""
    over = threading.Event()

    def repeat(action):
        action()
        while not over.is_set():
            action()

    with ThreadPoolExecutor(len(others)) as pool:
        running = [pool.submit(repeat, action) for action in others]
        try:
            for _ in range(ROUNDS):
                lead()
        finally:
            over.set()
    for each in running:
        each.result()


def round_trip(zfab, region, size=MIB // 4):
    data = random.randbytes(size)
    zfab("write", region, 0, "--as", "host0", stdin=data)
    same = zfab("read", region, 0, size, "--as", "host1").bytes == data
    assert same, f"{region} came back changed"
    return data


def flood(lab, region, host):
    """Returns once a write is under way that takes long enough to be cut short."""
    sent = counters(socket_of(lab))["originated"]
    with open("/dev/zero", "rb") as zeros:
        writer = lab.spawn("write", region, 0, "--as", host, stdin=zeros, stderr=subprocess.PIPE)
    eventually(lambda: counters(socket_of(lab))["originated"] > sent + 5000, "data flows")
    return writer


def capture(lab, *words):
    recorder = lab.spawn("capture", "-w", "seen.pcapng", *words, stderr=subprocess.PIPE)
    assert b"capturing on" in recorder.stderr.readline()
    return recorder


def expect_packets(lab, recorder):
    recorder.send_signal(signal.SIGINT)
    errors = recorder.communicate(timeout=PATIENCE)[1]
    assert recorder.returncode == 0, errors
    assert Capture((lab.directory / "seen.pcapng").read_bytes()).records


def test_one_node_changes_under_every_kind_of_traffic(lab):
    web = serve(lab, BUSY, "--workers", 2)
    node, unit = socket_of(lab), "fe80::1/0x0000000000000010/block/0"

    def change():
        recorder = capture(lab, "--buffer", "1MiB", "--count", 20_000)
        lab.zfab("apply", lab.file(GROWN))
        writer = flood(lab, "extra", "host3")
        call(node, "link", interface="sw0.3", set={"duplicate": "5%", "jitter": "50us"})
        lab.zfab("rotate", "region", "scratch")
        lab.zfab("apply", lab.file(BUSY))
        writer.communicate(timeout=PATIENCE)
        call(node, "link", interface="sw0.3", clear=True)
        for action in ("fail", "restore", "reset"):
            call(node, "component", component="host2", action=action)
        expect_packets(lab, recorder)

    def move_data():
        data = round_trip(lab.zfab, "scratch")
        lab.zfab("copy", "scratch", 0, "kept", 0, len(data), "--as", "host0")
        same = lab.read("kept", 0, len(data), "--large") == data
        assert same, "the copy differs"
        round_trip(lab.zfab, "kept")

    def use_the_rest():
        data = round_trip(lab.zfab, "lines", 8192)
        lab.zfab("io", "write", unit, 0, "--as", "host0", stdin=data)
        assert lab.zfab("io", "read", unit, 0, len(data), "--as", "host1").bytes == data
        lab.zfab("multicast", "send", "news", "hello", "--as", "host0")

    def look_on():
        assert web.get("/metrics").status == 200
        for topic in ("drops", "routes", "media", "io", "units", "time", "workers", "events"):
            rows(node, topic)
        lab.zfab("trace", "host0", "mem0")

    together(change, move_data, use_the_rest, look_on)
    lab.zfab("wait")
    expect_balance(node)


def test_a_chain_gets_another_bridge_while_it_is_written(lab):
    lab.start(CHAIN.replace("HOST", "host0"), "--workers", 2)
    for former, successor in [("host0", "host1"), ("host1", "host0")] * ROUNDS:
        writer = flood(lab, "far", former)
        lab.zfab("apply", lab.file(CHAIN.replace("HOST", successor)))
        writer.communicate(timeout=PATIENCE)
        lab.zfab("write", "far", 0, stdin=successor.encode())
        assert lab.read("far", 0, 5) == successor.encode()


def test_ports_come_and_go_between_two_nodes_under_traffic(lab, network):
    network.bridged("a", "b")
    far = network.hosts["b"].holder.pid
    network.hosts["a"].ip(f"link add eth1 type veth peer name eth1 netns {far}", "link set eth1 up")
    network.hosts["b"].ip("link set eth1 up")
    lab.zfab("key", "link", "lab.key")
    servers = Servers(lab, network)
    servers.start_all(PAIR, "--workers", 2, order="ba")

    def on_a(*words, **options):
        return servers.zfab("a", *words, **options)

    def change():
        recorder = capture(lab, "--port", "pb", "--buffer", "1MiB", "--socket", servers.socket("b"))
        for text in (DOUBLED, PAIR):
            for name in "ba":
                servers.zfab(name, "apply", lab.file(text))
            servers.wait()
        expect_packets(lab, recorder)

    def move_data():
        round_trip(on_a, "left")
        round_trip(on_a, "right")
        for topic in ("ports", "peers", "stamps", "drops"):
            servers.show("b", topic)

    together(change, move_data)
    servers.expect_balance()
