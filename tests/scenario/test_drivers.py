"""Each driver behind a port, on veth pairs: what it takes, what it leaves, and how it fails."""

import os
import signal
import socket
import struct
import subprocess
import time
from pathlib import Path

import pytest

from accounts import drops, expect_balance, socket_of
from cabling import shell
from lab import eventually, freeze
from packets import (
    ETHERTYPE,
    INV_ACC_PERM,
    NO_ERROR,
    PACKETS_OFFSET,
    External,
    Packet,
    Target,
    frame,
)

LEFT, RIGHT = 100, 200
UDP_PORT = 28789
SERVICE_TAG = 0x88A8  # 802.1ad: such a frame is never a port's
DRIVERS = ["af_packet", "af_xdp"]

SWITCH = """\
fabric: switch
ports:
  p0: {device: port0, SETTINGS}
  p1: {device: port1, DRIVER}
components:
  host0: {kind: bridge, manager: primary}
  sw0:   {kind: switch}
  mem0:  {kind: memory, size: 1MiB}
  left:  {kind: external, port: p0, cid: 100}
  right: {kind: external, port: p1, cid: 200}
links: [[host0.0, sw0.0], [sw0.1, left.0], [sw0.2, right.0], [sw0.3, mem0.0]]
regions:
  shared: {memory: mem0, size: 64KiB, read-write: [host0, left]}
"""

MEMIF = """\
fabric: pair
keepalive: 5s
ports:
  pa: {node: a, vdev: "net_memif0,role=server,socket=SOCKET,socket-abstract=no"}
  pb: {node: b, vdev: "net_memif0,role=client,socket=SOCKET,socket-abstract=no"}
components:
  host0: {kind: bridge, node: a, manager: primary}
  mem0:  {kind: memory, node: b, size: 1MiB}
links: [[host0.0, mem0.0]]
regions:
  shared: {memory: mem0, size: 1MiB, read-write: [host0]}
"""


def switch(driver="auto", more=""):
    return SWITCH.replace("SETTINGS", f"DRIVER, {more}").replace("DRIVER", f"driver: {driver}")


def start(lab, cabling, topology, *options):
    node = lab.start(topology, *options, prefix=cabling.server.enter)
    return node, External(cabling.raw("wire0"), LEFT), External(cabling.raw("wire1"), RIGHT)


def request(tag=0, scid=LEFT, size=8):
    return Target(RIGHT, 0x1000).write(scid, bytes(size), tag)


def tagged(whole, vlan, kind=0x8100):
    return whole[:12] + struct.pack(">HH", kind, vlan) + whole[12:]


def expect_sleep(node):
    def busy():
        threads = Path(f"/proc/{node.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads)

    def sleeps():
        before, began = busy(), time.monotonic_ns()
        time.sleep(0.2)
        return busy() - before < 0.05 * (time.monotonic_ns() - began)

    eventually(sleeps, "the idle node takes under 5% of a core")


def refusal(lab, cabling, topology):
    """The one line with which `run` fails."""
    words = ["run", lab.file(topology, "refused.yaml"), "--socket", lab.directory / "refused.sock"]
    result = lab.zfab(*words, status=1, prefix=cabling.server.enter)
    assert result.out == ""
    (line,) = result.err.splitlines()
    return line


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_script_is_relayed_and_uses_a_region_beside_the_kernel(cabling, lab, driver):
    cabling.plug()
    node, left, right = start(lab, cabling, switch(driver))
    assert {port["driver"] for port in lab.show("ports")} == {driver}
    left.wire.send(tagged(frame(request(9).encode()), vlan=7, kind=SERVICE_TAG))
    left.send(request(size=256))
    assert right.receive() == request(size=256)
    left.wire.send(tagged(frame(request(1).encode()), vlan=7))
    assert right.receive() == request(1)
    cabling.ping()
    service = cabling.open(cabling.server, socket.AF_INET, socket.SOCK_STREAM)
    service.bind(("10.0.0.1", 22))
    service.listen()
    client = cabling.open(cabling.neighbour, socket.AF_INET, socket.SOCK_STREAM)
    client.connect(("10.0.0.1", 22))
    client.sendall(bytes(20000))
    with service.accept()[0] as session:
        assert session.recv(20000, socket.MSG_WAITALL) == bytes(20000)

    region = lab.by_name("regions")["shared"]
    key = int(region["rw_rkey"], 16)
    good, bad = (Target(region["cid"], int(region["address"], 16), k) for k in (key, key ^ 4))
    assert left.ask(good.write(LEFT, b"hello", tag=1)).reason == NO_ERROR
    assert left.ask(bad.write(LEFT, b"HELLO", tag=2)).reason == INV_ACC_PERM
    assert left.ask(bad.read(LEFT, 5, tag=3)).reason == INV_ACC_PERM
    assert left.ask(good.read(LEFT, 5, tag=4)).payload == b"hello" == lab.read("shared", 0, 5)
    expect_balance(socket_of(lab))
    assert sum(drops(lab).values()) == 2
    expect_sleep(node)


def test_xdp_takes_only_its_own_frames(cabling, lab):
    cabling.plug()
    shell(cabling.server, "ethtool -K port0 rxvlan off")
    _, left, right = start(lab, cabling, switch("af_xdp", "vlan: 7"))
    kernel = cabling.raw("port0", ethertype=3)
    ours = frame(request().encode())
    others = [ours, tagged(ours, 8), tagged(frame(b"other", ethertype=ETHERTYPE + 1), 7)]
    for whole in [tagged(ours, 7), *others]:
        left.wire.send(whole)
    assert right.receive() == request()
    seen = []
    while len(seen) < len(others):
        whole = kernel.recv(2048)
        seen += [whole[12:]] if whole[6:12] == ours[6:12] else []
    assert seen == [ours[12:], ours[12:], others[2][16:]]
    assert cabling.redirected() == [1]


@pytest.mark.parametrize("workers", [1, 3])
def test_xdp_gets_frames_from_every_queue(cabling, lab, workers):
    cabling.plug(queues=4)
    _, left, right = start(lab, cabling, switch("af_xdp"), "--workers", workers)
    for queue in range(4):
        cabling.steer(queue)
        left.send(request(queue))
        assert right.receive() == request(queue)
        cabling.ping()
    assert cabling.redirected() == [1, 1, 1, 1]
    assert lab.by_name("ports")["p0"]["queues"] == 4


@pytest.mark.parametrize("udp", [False, True], ids=["raw", "udp"])
@pytest.mark.parametrize("driver", DRIVERS)
def test_workers_share_the_flows_and_keep_each_in_order(cabling, lab, driver, udp):
    flows, rounds = range(300, 332), range(12)
    cabling.plug(queues=4)
    topology = switch(driver, "address: 10.0.0.1/24" if udp else "")
    _, left, right = start(lab, cabling, topology, "--workers", 3)
    senders = [cabling.open(cabling.neighbour, socket.AF_INET, socket.SOCK_DGRAM) for _ in flows]
    frames = [[frame(request(tag, flow).encode()) for flow in flows] for tag in rounds]
    cabling.ping()
    for row in frames:
        for sender, whole in zip(senders, row):
            if udp:
                sender.sendto(whole[14:], ("10.0.0.1", UDP_PORT))
            else:
                left.wire.send(whole)
    tags = {flow: [] for flow in flows}
    for _ in range(len(flows) * len(rounds)):
        packet = Packet.decode(right.wire.recv(2048)[PACKETS_OFFSET:])
        tags[packet.scid].append(packet.tag)
    assert tags == {flow: list(rounds) for flow in flows}
    expect_balance(socket_of(lab))
    assert drops(lab) == {}
    workers = [row for row in lab.show("counters") if row["where"].startswith("worker")]
    assert sum(row["sent"] > 0 for row in workers) > 1

    service = cabling.open(cabling.server, socket.AF_INET, socket.SOCK_DGRAM)
    service.bind(("10.0.0.1", UDP_PORT + 1))
    senders[0].sendto(b"for the kernel", ("10.0.0.1", UDP_PORT + 1))
    assert service.recv(100) == b"for the kernel"


@pytest.mark.parametrize("driver", DRIVERS)
def test_frames_that_the_kernel_drops_are_counted(cabling, lab, driver):
    cabling.plug()
    node, left, right = start(lab, cabling, switch(driver))
    count, whole = 5000, frame(Target(999, 0).read(LEFT, 4).encode())
    freeze(node)
    try:
        for _ in range(count):
            left.wire.send(whole)
    finally:
        node.send_signal(signal.SIGCONT)
    eventually(lambda: sum(drops(lab).values()) == count, "every frame is a named drop")
    assert set(drops(lab)) == {("port p0", "nic-overflow"), ("sw0.1", "no-route")}

    # The kernel now refuses long frames, and those behind them must still get out.
    shell(cabling.neighbour, "ip link set wire1 mtu 200")
    shell(cabling.server, "ip link set port1 mtu 200")
    left.send(request(1, size=256), request(2, size=256))
    left.send(request(3))
    assert right.receive() == request(3)
    eventually(lambda: ("port p1", "nic-tx-error") in lab.drops(), "the refusal is counted")
    expect_balance(socket_of(lab))


def test_the_interface_is_put_right_after_exit_and_after_sigkill(cabling, lab):
    def marks():
        link = cabling.link()
        return "xdp" in link, link["promiscuity"]

    cabling.plug()
    node, _, _ = start(lab, cabling, switch())
    assert marks() == (True, 1)
    lab.kill(node)
    _, left, right = start(lab, cabling, switch())
    port = lab.by_name("ports")["p0"]
    assert (port["driver"], marks()) == ("af_xdp", (True, 1))
    assert "XDP works on port0" in port["why"]
    assert f"port p0 uses af_xdp: {port['why']}" in (lab.directory / "node1.log").read_text()
    left.send(request())
    assert right.receive() == request()
    lab.zfab("stop")
    assert marks() == (False, 0)


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_port_outlives_its_interface_going_down(cabling, lab, driver):
    cabling.plug()
    node, left, right = start(lab, cabling, switch(driver))
    for state in ("down", "up"):
        shell(cabling.server, f"ip link set port0 {state}; ip link set port1 {state}")
        eventually(lambda: {row["state"] for row in lab.show("links")[1:3]} == {state}, state)
        expect_sleep(node)
    lab.zfab("wait")
    left.send(request())
    assert right.receive() == request()


def test_an_interface_that_is_in_use(cabling, lab):
    cabling.plug()
    node, _, _ = start(lab, cabling, switch())
    assert "port0 is in use by another zfab" in (line := refusal(lab, cabling, switch()))
    assert line.endswith(f"stop that one; run `kill {node.pid}`")

    def beside(driver):
        return switch(driver).replace("driver:", "ethertype: 0x88b6, driver:")

    assert "XDP program" in (line := refusal(lab, cabling, beside("af_xdp")))
    assert "use `driver: af_packet`" in line
    second = ["--socket", lab.directory / "second.sock"]
    lab.start(beside("auto"), *second, prefix=cabling.server.enter, wait=False)
    port = lab.show("ports", *second)[0]
    assert port["driver"] == "af_packet"
    assert port["why"].startswith("not af_xdp, because port0 is in use by another zfab's XDP")


def test_another_xdp_program_is_left_alone(cabling, lab):
    source = lab.file('__attribute__((section("xdp"))) int other(void *f) { return 2; }', "other.c")
    program = lab.directory / "other.o"
    subprocess.run(["clang", "-target", "bpf", "-O2", "-c", source, "-o", program], check=True)
    cabling.plug()
    # `ip` mounts a BPF file system, which must not outlive it.
    shell(cabling.server, f"unshare --mount ip link set port0 xdpgeneric object {program} sec xdp")
    theirs = cabling.link()["xdp"]
    line = refusal(lab, cabling, switch("af_xdp"))
    assert "port0 is in use by another XDP program" in line
    _, left, right = start(lab, cabling, switch())
    assert [port["driver"] for port in lab.show("ports")] == ["af_packet", "af_xdp"]
    left.send(request())
    assert right.receive() == request()
    lab.zfab("stop")
    assert cabling.link()["xdp"] == theirs
    shell(cabling.server, line.split("`")[-2])
    assert "xdp" not in cabling.link()


def test_generic_xdp_and_jumbo_frames(cabling, lab):
    cabling.plug()
    shell(cabling.neighbour, "ip link set wire1 mtu 9000")
    bridge = "ip link add br0 up type bridge; ip link set port0 master br0"
    shell(cabling.server, f"{bridge}; ip link set port1 mtu 9000")
    _, left, right = start(lab, cabling, switch().replace("port0", "br0"))
    generic, jumbo = lab.show("ports")
    assert (generic["driver"], jumbo["driver"], jumbo["mtu"]) == ("af_xdp", "af_packet", 9000)
    assert "generic mode" in generic["why"] and "the MTU is 9000" in jumbo["why"]
    packets = [Target(LEFT, 0).write(RIGHT, bytes(256), tag) for tag in range(30)]
    right.send(*packets)
    assert [left.receive() for _ in packets] == packets
    left.send(request())
    assert right.receive() == request()


def test_each_fault_of_an_interface_gets_one_line(cabling, lab):
    cabling.plug()
    unknown = switch().replace("device: port0, driver: auto", "vdev: net_nonesuch0")
    assert 'DPDK cannot open "net_nonesuch0"' in refusal(lab, cabling, unknown)
    missing = refusal(lab, cabling, switch().replace("port0", "prot0"))
    assert "port p0: there is no network interface prot0; did you mean 'port0'?" in missing
    assert "ip link set dev port0 mtu 9000" in refusal(lab, cabling, switch(more="mtu: 9000"))
    shell(cabling.server, "ip link set port1 mtu 500")
    assert "needs at least 576; run `ip link set dev port1 mtu" in refusal(lab, cabling, switch())
    shell(cabling.server, "ip link set port0 down")
    assert "port0 is down; run `ip link set dev port0 up`" in refusal(lab, cabling, switch())
    absent = switch().replace("port0", "0000:fe:1f.7")
    assert "there is no PCI network device 0000:fe:1f.7" in refusal(lab, cabling, absent)


def test_privileges_decide_the_driver(cabling, ordinary):
    cabling.plug()
    line = refusal(ordinary, cabling, switch())
    assert "needs root, or CAP_NET_RAW; run `sudo setcap " in line
    ordinary.program[1:1] = ["--inh-caps=+net_raw", "--ambient-caps=+net_raw"]
    assert "XDP needs root, or CAP_BPF" in refusal(ordinary, cabling, switch("af_xdp"))
    _, left, right = start(ordinary, cabling, switch())
    assert ordinary.show("ports")[0]["why"].startswith("not af_xdp, because XDP needs root")
    left.send(request())
    assert right.receive() == request()


def test_memif_joins_two_nodes_that_start_and_restart_in_any_order(lab):
    topology = MEMIF.replace("SOCKET", str(lab.directory / "memif"))
    a, b = (["--socket", lab.directory / f"{node}.sock"] for node in "ab")
    lab.start(topology, "--node", "b", *b, wait=False)
    server = lab.start(topology, "--node", "a", *a, wait=False)
    lab.zfab("wait", *a)
    second = lab.zfab("run", "fabric.yaml", "--node", "a", status=1)
    assert "Address already in use" in second.err and (lab.directory / "memif").exists()
    lab.kill(server)
    lab.start(topology, "--node", "a", *a, wait=False)
    lab.zfab("wait", *a)
    data = os.urandom(1 << 18)
    lab.zfab("write", "shared", 0, *a, stdin=data)
    assert lab.read("shared", 0, len(data), *a) == data
    assert lab.show("ports", *b)[0]["driver"] == "net_memif"
