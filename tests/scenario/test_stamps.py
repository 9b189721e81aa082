"""Precision Time between two nodes, by each kind of stamp. tests/stand_in has the NICs."""

import json
import struct

import pytest

from accounts import rows
from lab import ZFAB, eventually
from packets import pcap
from pcapng import Capture
from wireshark import INFO, reader

STAND_IN = ZFAB.parent / "tests" / "stand_in" / "stand_in_nic.so"
STAND_IN_CABLE_NS = 700

LAB = """\
fabric: lab
keepalive: 2s
%(top)s
ports:
  pa: {node: a, %(a)s}
  pb: {node: b, %(b)s}
components:
  host0: {kind: bridge, node: a, manager: primary}
  mem0:  {kind: memory, node: b, size: 4MiB, clock: {offset: 1s, drift: 100ppm}}
links: [[host0.0, mem0.0]]
time:
  lab: {grandmaster: host0, interval: 10ms}
"""

PTREQ = bytes.fromhex("100100000000" "a00000d72f000000000000000000000000d6e296")


class Pair:
    """Node b follows node a. `models` are their stand-in NICs, which drift apart."""

    def __init__(self, lab, ports, models=(None, None), hosts=None, top="", file=LAB):
        if any(models) and not STAND_IN.exists():
            pytest.skip("the stand-in NIC is built only with the tests")
        self.lab = lab
        self.logs, self.nodes = {}, {}
        text = file % {"a": ports[0], "b": ports[1], "top": top}
        for name, model, ppm in zip("ab", models, (80, -60)):
            prefix = list(hosts[name].enter) if hosts else []
            if model:
                prefix += ["env", f"LD_PRELOAD={STAND_IN}", f"STAND_IN_NIC={model}"]
                prefix += [f"STAND_IN_PPM={ppm}"]
            self.logs[name] = lab.directory / f"node{len(lab.processes)}.log"
            words = ["--node", name, "--socket", self.socket(name)]
            self.nodes[name] = lab.start(text, *words, prefix=prefix, wait=False)

    def socket(self, name):
        return self.lab.directory / f"{name}.sock"

    def stamps(self, name):
        return rows(self.socket(name), "stamps")[0]

    def kinds(self, name):
        return self.stamps(name)["sending"], self.stamps(name)["receiving"]

    def clock(self):
        return next(iter(rows(self.socket("b"), "time")), {})

    def until(self, samples, kind, locked=True):
        """Returns the follower's row once it has used so many more samples."""
        goal = self.clock().get("samples", 0) + samples
        row = {}

        def reached():
            row.update(self.clock())
            used = row.get("samples", 0) >= goal
            return used and row["timestamps"] == kind and (row["locked"] or not locked)

        eventually(reached, f"mem0 follows by {kind} stamps", 0.1)
        return row


def memif(lab, extra=""):
    common = f"socket={lab.directory}/memif,socket-abstract=no"
    return [f'vdev: "net_memif0,role={role},{common}" {extra}' for role in ("server", "client")]


def test_a_nic_that_misses_stamps_costs_samples_but_not_the_lock(lab):
    pair = Pair(lab, memif(lab), ("buffer", "latch"))
    first = pair.until(20, "hardware")
    last = pair.until(30, "hardware", locked=False)
    assert last["locked"] and last["unstamped"] > first["unstamped"]
    # The stand-in's stamps owe nothing to the scheduler, so these hold on a busy machine too.
    assert abs(last["path_delay_ns"] - STAND_IN_CABLE_NS) < 200
    assert abs(last["error_ns"]) < 1000
    for name in "ab":
        stamps = pair.stamps(name)
        assert pair.kinds(name) == ("hardware", "hardware")
        assert stamps["missing"] and stamps["stale"]
        assert stamps["taken"] > stamps["missing"] + stamps["stale"]


def test_many_links_share_one_latch_and_a_peer_that_has_none(lab):
    numbers = range(16)
    memories = "".join(f"  mem{n}: {{kind: memory, node: b, size: 1MiB}}\n" for n in numbers[1:])
    links = "".join(f", [sw0.{n + 1}, mem{n}.0]" for n in numbers)
    file = LAB.replace(", interval: 10ms", "").replace(
        "links: [[host0.0, mem0.0]]",
        f"{memories}  sw0: {{kind: switch, node: a}}\nlinks: [[host0.0, sw0.0]{links}]",
    )
    pair = Pair(lab, memif(lab), ("plain", "latch"), file=file)

    def states():
        return [row["state"] for row in rows(pair.socket("b"), "time")]

    eventually(lambda: len(now := states()) == 16 and "unlocked" not in now, "all have time", 0.1)
    assert pair.kinds("b") == ("hardware", "hardware")


def test_a_stopped_clock_is_restarted_and_a_mute_nic_given_up(lab):
    pair = Pair(lab, memif(lab), ("stopped", "mute"))
    pair.until(12, "software", locked=False)
    eventually(lambda: pair.kinds("b") == ("software", "software"), "b falls back")
    assert pair.kinds("a") == ("hardware", "hardware")
    assert "never came; it falls back to software stamps" in pair.logs["b"].read_text()


def test_a_nic_that_stamps_only_arrivals_serves_one_that_stamps_nothing(lab):
    pair = Pair(lab, memif(lab), ("receive", "plain"))
    pair.until(12, "software", locked=False)
    assert pair.kinds("a") == ("software", "hardware")
    assert pair.stamps("b")["why"] == "its DPDK driver has no timesync calls"


@pytest.mark.parametrize(
    ("kind", "cause"), [("hardware", "has no timesync calls"), ("kernel", "does not see")]
)
def test_a_kind_that_the_port_lacks_is_refused(lab, kind, cause):
    a, b = memif(lab, f", timestamps: {kind}")
    file = lab.file(LAB % {"a": a, "b": b, "top": ""})
    err = lab.zfab("run", file, "--node", "a", status=1).err
    assert cause in err and "leave `timestamps` out" in err


def test_the_kernel_stamps_sealed_frames_on_veth(lab, network):
    network.bridged("a", "b")
    lab.zfab("key", "link", "lab.key")
    ports = ("device: eth0", "device: eth0, driver: af_packet")
    pair = Pair(lab, ports, hosts=network.hosts, top="key_file: lab.key")
    # Without the packets it would be a second out.
    assert abs(pair.until(12, "kernel")["error_ns"]) < 1_000_000
    assert pair.kinds("a") == pair.kinds("b") == ("kernel", "kernel")

    file = lab.directory / "port.pcapng"
    lab.zfab("capture", "--port", "pb", "--count", 40, "-w", file, "--socket", pair.socket("b"))
    assert not any(record.comment for record in Capture(file.read_bytes()).records)
    decoded = [json.loads(line) for line in lab.zfab("decode", file, "--json").out.splitlines()]
    assert {"adv2.ptreq", "adv2.ptrsp"} <= {row["packet"] for row in decoded if row["crc_ok"]}


def test_a_kernels_nic_stamps_datagrams_and_is_left_as_it_was(lab, network):
    network.bridged("a", "b")
    ports = [f"device: eth0, address: 10.0.0.{n}/24" for n in (1, 2)]
    pair = Pair(lab, ports, ("socket", "socket"), network.hosts)

    def switches():
        return [line.split()[-1] for line in pair.logs["b"].open() if "stand-in:" in line]

    eventually(lambda: len(switches()) == 2, "the NIC's stamps are turned on again")
    assert abs(pair.until(12, "hardware")["error_ns"]) < 1_000_000
    assert pair.kinds("a") == pair.kinds("b") == ("hardware", "hardware")
    assert pair.stamps("b")["why"] == "the NIC stamps by /dev/ptp777"
    pair.nodes["b"].terminate()
    pair.nodes["b"].wait()
    assert switches() == ["on", "on", "off"]


def envelope(channel, load, flags=0, domain=247):
    """As docs/timestamps.md lays it out."""
    header = struct.pack(">HHBxH22xHxB", 2, 56 + len(load), domain, 0x600, 9, 0x7F)
    return header + struct.pack(">10xHH4sHBx", 0x2004, 8 + len(load), b"zfab", channel, flags) + load


def ethernet(ethertype, load):
    return bytes.fromhex("020000000002" "020000000001") + struct.pack(">H", ethertype) + load


def datagram(port, load):
    ip = struct.pack(">BxH4xBB2x4B4B", 0x45, 28 + len(load), 64, 17, 10, 0, 0, 1, 10, 0, 0, 2)
    return ethernet(0x800, ip + struct.pack(">4H", 50000, port, 8 + len(load), 0) + load)


def test_decode_and_wireshark_open_envelopes_and_leave_real_ptp(lab):
    capture = pcap(
        [
            ethernet(0x88B5, envelope(0x88B5, PTREQ)),
            ethernet(0x88F7, envelope(0x88B5, PTREQ, flags=1)),
            datagram(28789, envelope(28789, PTREQ)),
            datagram(319, envelope(28789, PTREQ, flags=1)),
            ethernet(0x88B5, envelope(0x88B5, b"", flags=4)),
            ethernet(0x88F7, envelope(0x88B5, b"", domain=0)),
            datagram(319, envelope(28789, b"", domain=0)),
        ]
    )
    lines = lab.zfab("decode", lab.file(capture, "ptp.pcap")).out.splitlines()
    assert len(lines) == 5 and all("ptreq" in line.lower() for line in lines[:4])
    assert "a knock" in lines[4]

    shown = reader().fields(capture, ".envelope.sequence", "opcode", "ptp.v2.messagetype", INFO)
    assert [row[0] for row in shown] == ["9"] * 5 + [""] * 2
    assert [bool(row[1]) for row in shown] == [True] * 4 + [False] * 3
    assert shown[4][3] == "Knock" and shown[5][2] == shown[6][2] == "0x00"
