"""Captures of live fabrics: zfab capture, run --capture, and Wireshark's extcap."""

import contextlib
import os
import pty
import re
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

import wireshark
from captures import Running
from lab import MIB, PATIENCE, RACK, UNMANAGED, ZFAB, eventually
from packets import PACKETS_OFFSET, External, Target, frame, pcap
from pcapng import Capture
from test_trace import EXTERNALS

EXTCAP = ZFAB.parent / "pcap-dissector" / "zfab-extcap"
CORE64, CONTROL = 0, 1
PAYLOAD = 256

EDGE = """\
fabric: edge
ports:
  p0: {%s}
components:
  host0: {kind: bridge, manager: primary}
  sw0:   {kind: switch}
  mem0:  {kind: memory, size: 1MiB, cid: 50}
  left:  {kind: external, port: p0, cid: 100}
links: [[host0.0, sw0.0], [sw0.1, left.0], [sw0.2, mem0.0]]
regions:
  shared: {memory: mem0, size: 64KiB, read-write: [left]}
"""

needs_tshark = pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")


def write(lab, size):
    lab.zfab("write", "scratch", 0, "--as", "host0", stdin=bytes(size))


def crossings(lab):
    """How many packets have left or reached each interface, once none is on its way."""

    def at_rest():
        node = lab.show("counters")[0]
        return node["originated"] == node["consumed"] + node["dropped"]

    eventually(at_rest, "every packet has ended")
    rows = [row for row in lab.show("counters") if "rx_packets" in row]
    return Counter({row["where"]: row["rx_packets"] + row["tx_packets"] for row in rows})


def seen_or_missed(capture):
    return Counter(r.interface for r in capture.records) + Counter(capture.missed)


def fields(path, *names):
    command = ["tshark", "-r", str(path), "-T", "fields", *(f"-e{name}" for name in names)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [line.split("\t") for line in lines]


@needs_tshark
def test_tshark_reads_the_demo_from_discovery_on(lab):
    path = lab.file("older and readable by all", "demo.pcapng")
    path.chmod(0o644)
    before = time.time_ns()
    lab.zfab("demo", "--capture", path.name)
    records = Capture(path.read_bytes()).records
    first = records[0]

    assert path.stat().st_mode & 0o777 == 0o600
    assert (first.interface, first.inbound, first.packet.ocl) == ("host0.0", False, CONTROL)
    assert before < first.time < time.time_ns()
    assert {r.interface for r in records if r.comment == "dropped: bad-rkey"} == {"mem0.0"}
    names = ["interface_name", "time_epoch", "packet_flags_direction", "comment"]
    assert fields(path, *(f"frame.{name}" for name in names)) == [
        [r.interface, f"{r.time // 10**9}.{r.time % 10**9:09}", f"0x0000000{2 - r.inbound}", r.comment]
        for r in records
    ]


@pytest.mark.parametrize("workers", [1, 2])
def test_run_records_every_packet_once_and_in_order(lab, workers):
    lab.detach(RACK, "--capture", "all.pcapng", "--workers", workers)
    lab.zfab("wait")
    lab.round_trip(os.urandom(20000))
    counted = crossings(lab)
    lab.zfab("stop")
    capture = Capture((lab.directory / "all.pcapng").read_bytes())

    assert not any(capture.missed.values())
    assert seen_or_missed(capture) >= counted
    assert [r.time for r in capture.records] == sorted(r.time for r in capture.records)
    for near, far in [("host0.0", "sw0.0"), ("sw0.2", "mem0.0"), ("mem0.0", "sw0.2")]:
        left, arrived = capture.on(near, inbound=False), capture.on(far, inbound=True)
        assert sorted(r.frame for r in left) == sorted(r.frame for r in arrived)
        assert left[0].time < arrived[0].time
        assert left[0].frame[0] == left[0].frame[6] == 2, "the addresses are locally administered"


def test_an_impaired_link_shows_each_fate(lab):
    lab.start(RACK, "--workers", 2)
    lab.zfab("link", "set", "sw0.2", "--loss", "10%", "--corrupt", "10%")
    before, dropped_before = crossings(lab), Counter(lab.drops())
    running = Running(lab, "sw0.2", "mem0")
    write(lab, 200 * PAYLOAD)
    counted = crossings(lab) - before
    capture = running.interrupt()

    fates = Counter((r.interface, r.comment.split()[1]) for r in capture.records if r.comment)
    drops = Counter(lab.drops()) - dropped_before
    assert fates == {key: count for key, count in drops.items() if key[0] in capture.interfaces}
    assert {"impaired-loss", "bad-ecrc"} <= {reason for _, reason in fates}
    intact = Counter(r.interface for r in capture.records if not r.comment.endswith("crc"))
    assert intact == {name: counted[name] for name in capture.interfaces}


def test_choosing_interfaces_and_packets(rack):
    host1 = rack.by_name("components")["host1"]["cid"]
    choices = {
        "all": [],
        "named": ["sw0.1", "mem0", "sw0.1"],
        "cid": ["--cid", f"4000,{host1}"],
        "opclass": ["--opclass", "Control", "--opclass", "dr"],
        "direction": ["--direction", "in"],
        "filter": ["-f", "greater 200"],
    }
    running = {name: Running(rack, *words) for name, words in choices.items()}
    rack.round_trip(os.urandom(1000))
    rack.zfab("control", "read", "mem0", 0, 16)
    crossings(rack)
    captures = {name: one.interrupt() for name, one in running.items()}

    assert len(captures["all"].interfaces) == 11
    assert captures["named"].interfaces == ["sw0.1", "mem0.0"]
    for name, wanted in {
        "named": lambda r: r.interface in ("sw0.1", "mem0.0"),
        "cid": lambda r: host1 in (r.packet.scid, r.packet.dcid),
        "opclass": lambda r: r.packet.ocl != CORE64,
        "direction": lambda r: r.inbound,
        "filter": lambda r: len(r.frame) >= 200,
    }.items():
        expected = sorted((r.interface, r.frame) for r in captures["all"].records if wanted(r))
        assert 0 < len(expected) < len(captures["all"].records)
        assert sorted((r.interface, r.frame) for r in captures[name].records) == expected, name


def test_a_capture_ends_by_count_by_time_or_with_the_fabric(rack):
    counted, endless = Running(rack, "--count", 7), Running(rack)
    write(rack, 10 * PAYLOAD)
    counted.wait()
    assert len(counted.read().records) == 7
    assert Capture(rack.zfab("capture", "-w", "-", "sw0.7", "--duration", "0.05").bytes).records == []
    rack.zfab("stop")
    endless.wait()
    assert len(endless.read().records) >= 80
    assert "the fabric stopped" in endless.log.read_text()


def test_a_tap_closes_with_its_client(rack):
    running = [Running(rack, "--buffer", "1MiB") for _ in range(8)]
    once = ["capture", "-w", "ninth", "--duration", "1ms"]
    assert "8 captures are already running" in rack.zfab(*once, status=1).err
    running[0].process.kill()
    eventually(lambda: rack.zfab(*once, status=None).status == 0, "there is room for another")


def test_rotation_keeps_the_latest_whole_files(rack):
    every = Running(rack, "host0", "--rotate", "16KiB", to="every.pcapng")
    latest = Running(rack, "host0", "--rotate", "16KiB", "--files", 2, to="latest")
    write(rack, 200 * PAYLOAD)
    rack.zfab("stop")
    every.wait()
    latest.wait()

    paths = sorted(rack.directory.glob("every-*.pcapng"))
    assert len(paths) > 4 and all(path.stat().st_size <= 16384 for path in paths)
    assert sum(len(Capture(path.read_bytes()).records) for path in paths) == every.totals()[0] >= 400
    kept = sorted(rack.directory.glob("latest*"))
    assert [path.name for path in kept] == [f"latest-{n:05}" for n in (len(paths) - 1, len(paths))]


def test_a_large_fabric_describes_only_interfaces_with_packets(lab):
    lab.start(RACK.replace("interfaces: 8", "interfaces: 300"))
    running = Running(lab)
    write(lab, 1)
    # The manager may have had something to say to host1.
    described = set(running.interrupt().interfaces) - {"sw0.1", "host1.0"}
    assert described == {"host0.0", "sw0.0", "sw0.2", "mem0.0"}


def test_a_stream_is_prompt_and_ends_quietly_with_its_reader(rack):
    running = Running(rack, to="-", stdout=subprocess.PIPE)
    rack.zfab("write", "scratch", 0, stdin=b"needle")
    data = b""
    while b"needle" not in data:
        data += os.read(running.process.stdout.fileno(), 65536) or pytest.fail("it ended")
    running.process.stdout.close()
    running.wait()
    assert len(running.log.read_text().splitlines()) == 1


def test_a_stopped_reader_stalls_nothing_and_its_losses_are_counted(rack):
    before = crossings(rack)
    running = Running(rack, "--buffer", "128KiB", to="-", stdout=subprocess.PIPE)
    rack.round_trip(os.urandom(MIB))
    counted = crossings(rack) - before
    running.process.send_signal(signal.SIGINT)
    capture = running.read(running.process.communicate(timeout=PATIENCE)[0])

    assert sum(capture.missed.values()) > len(capture.records) > 0
    assert seen_or_missed(capture) == counted


def test_a_signal_ends_a_capture_whose_reader_never_returns(rack):
    running = Running(rack, to="-", stdout=subprocess.PIPE)
    write(rack, 500 * PAYLOAD)
    running.process.terminate()
    running.wait(status=1)
    assert "has stopped reading" in running.log.read_text()
    assert running.totals()[1] > 0


def test_a_file_that_cannot_grow_stays_whole(rack):
    running = Running(rack, prefix=["prlimit", "--fsize=50000"])
    rack.round_trip(os.urandom(200 * PAYLOAD))
    running.wait(status=1)
    assert running.read().records and running.totals()[1] > 0
    assert "File too large" in running.log.read_text()
    assert "No space left" in rack.zfab("capture", "-w", "/dev/full", status=1).err


def test_a_node_outlasts_a_full_disk(lab):
    script = "mount -t tmpfs -o size=1m none disk && head -c 800K /dev/zero >disk/other && exec \"$@\""
    small_disk = ["unshare", "--mount", "sh", "-c", script, "sh"]
    (lab.directory / "disk").mkdir()
    trial = subprocess.run([*small_disk, "true"], cwd=lab.directory, check=False)
    if trial.returncode:
        pytest.skip("this takes the right to mount a file system")
    node = lab.start(RACK, "--capture", "disk/all.pcapng", prefix=small_disk)
    disk = Path(f"/proc/{node.pid}/cwd/disk")
    log = lab.directory / "node0.log"

    with (disk / "all.pcapng").open("rb") as file:
        lab.round_trip(os.urandom(MIB // 4))
        eventually(lambda: "No space left" in log.read_text(), "the log tells of the full disk")
        (disk / "other").unlink()

        def resumed():
            lab.zfab("write", "scratch", 0, stdin=b"needle")
            return b"needle" in (disk / "all.pcapng").read_bytes()

        eventually(resumed, "the capture goes on")
        lab.zfab("stop")
        capture = Capture(file.read())
    missed = sum(capture.missed.values())
    assert f"{len(capture.records)} packets captured, {missed} missed" in log.read_text()
    assert 0 < sum(r.missed for r in capture.records) <= missed


def test_a_port_shows_its_frames_as_they_came(lab, namespace):
    lab.start(EDGE % "device: port0, driver: af_packet", prefix=namespace.enter)
    wire = External(namespace.wires[0], 100).wire
    port, chosen = Running(lab, "--port", "p0"), Running(lab, "--port", "p0", "--cid", 777)
    interface = Running(lab, "sw0.1", "--direction", "in")
    asked, lost = Target(50, 0).read(100, 4).encode(), Target(777, 0).read(100, 4).encode()
    frames = [frame(lost, version=9), frame(asked, link_id=7), frame(asked, lost)]
    for one in frames:
        wire.send(one)
    answer = wire.recv(2000)

    capture = port.interrupt()
    ours = [r for r in capture.on("p0", inbound=True) if r.frame[:14] == frames[0][:14]]
    assert [(r.frame, r.comment) for r in ours] == list(
        zip(frames, ["dropped: bad-link-header", "dropped: unknown-link", ""])
    )
    assert [r.frame for r in capture.on("p0", inbound=False)] == [answer]
    assert [r.frame for r in chosen.interrupt().records] == [frames[0], frames[2]]
    assert [(r.frame[PACKETS_OFFSET:], r.comment) for r in interface.interrupt().records] == [
        (asked, ""),
        (lost, "dropped: no-route"),
    ]


def test_runs_of_like_frames_are_seen_though_the_switch_has_a_shortcut(lab, namespace):
    lab.start(EXTERNALS, prefix=namespace.enter)
    left, right = External(namespace.wires[0], 100).wire, External(namespace.wires[1], 200).wire
    sent = [Target(200, 64 * tag).read(100, 4, tag).encode() for tag in range(64)]
    damaged = sent[0][:-1] + bytes([sent[0][-1] ^ 1])

    def relay():
        for packet in [damaged, *sent]:
            left.send(frame(packet))
        return [right.recv(2000) for _ in sent]

    unwatched = relay()
    running = Running(lab, "sw0.1", "sw0.2", "--port", "p0", "--port", "p1")
    assert relay() == unwatched
    capture = running.interrupt()
    assert relay() == unwatched

    arrived = [(r.frame[PACKETS_OFFSET:], r.comment) for r in capture.on("sw0.1", inbound=True)]
    assert arrived == [(damaged, "dropped: bad-ecrc"), *((packet, "") for packet in sent)]
    assert [r.frame for r in capture.on("p0", inbound=True)] == list(map(frame, [damaged, *sent]))
    assert [r.packet.tag for r in capture.on("sw0.2", inbound=False)] == list(range(64))
    assert [r.frame for r in capture.on("p1", inbound=False)] == unwatched


def test_wrong_calls_name_the_fix_and_keep_the_file(lab):
    lab.file(pcap([]), "in.pcap")
    lab.start(EDGE % 'vdev: "net_pcap0,rx_pcap=in.pcap,tx_pcap=out.pcap"')
    kept = lab.file("precious", "kept")
    for words, status, advice in [
        (["sw1.0"], 2, "did you mean 'sw0"),
        (["hots0"], 2, "did you mean 'host0'"),
        (["sw0.9"], 2, "sw0"),
        (["p0"], 2, "--port p0"),
        (["left"], 1, "--port p0"),
        (["--port", "p1"], 2, "did you mean 'p0'"),
        (["--cid", "4096"], 2, "from 0 to 4095"),
        (["--opclass", "contrl"], 2, "did you mean 'control'"),
        (["--direction", "up"], 2, "'in', 'out' or 'both'"),
        (["-f", "ether ether"], 2, "pcap-filter"),
        (["-f", "not inbound"], 2, "use --direction"),
        (["--duration", "0"], 2, "above zero"),
        (["--rotate", "1"], 2, "at least 16KiB"),
        (["--files", "2"], 2, "needs --rotate"),
        (["--buffer", "1TiB"], 2, "up to 4GiB"),
        (["--socket", "absent"], 1, "no fabric is running"),
    ]:
        assert advice in lab.zfab("capture", "-w", kept, *words, status=status).err
    assert "already" in lab.zfab("run", "fabric.yaml", "--capture", kept, status=1).err
    assert kept.read_text() == "precious"
    assert "-w FILE" in lab.zfab("capture", status=2).err
    assert "No such file" in lab.zfab("demo", "--capture", "absent/file", status=1).err
    ours, terminal = pty.openpty()
    assert "terminal" in lab.zfab("capture", "-w", "-", stdout=terminal, status=2).err
    os.close(ours)
    os.close(terminal)


def test_an_interface_elsewhere_says_where(lab):
    lab.start(
        'ports: {pa: {node: a, vdev: "net_null0,no-rx=1"}, pb: {node: b, device: eth0}}\n'
        "components: {sw0: {kind: switch, node: a}, sw1: {kind: switch, node: b}}\n"
        "links: [[sw0.0, sw1.0]]\n",
        *("--node", "a"),
        wait=False,
    )
    for words in (["sw1.0"], ["--port", "pb"]):
        refusal = lab.zfab("capture", "-w", "x", *words, status=1).err
        assert "on node 'b'; run the command there" in refusal


def extcap(lab, *words):
    done = subprocess.run([EXTCAP, *words], env=lab.environment, capture_output=True, check=True)
    assert not done.stderr
    return done.stdout.decode()


def test_extcap_lists_what_is_running(lab):
    def listed():
        text = extcap(lab, "--extcap-interfaces")
        return re.findall(r"^interface {value=(.*?)}{display=[^{}]*}$", text, re.MULTILINE)

    assert listed() == []
    lab.start(UNMANAGED.replace("bare", '"a}{b:c"'), wait=False)
    lab.start(RACK.replace("interfaces: 8", "interfaces: 100"), wait=False)
    odd = "zfab:a%7D%7Bb%3Ac"
    assert listed() == [odd, f"{odd}:host0.0", f"{odd}:sw0.0", "zfab:rack"]
    check = ["--extcap-interface", odd, "--extcap-capture-filter"]
    assert extcap(lab, *check, "greater 9") == ""
    assert "wrong" in extcap(lab, *check, "ether ether")


def test_tshark_lists_and_captures_live_through_the_installed_extcap(ordinary):
    lab, user = ordinary, wireshark.reader()
    if subprocess.run([*user.prefix, "sh", "-c", 'test -x "$(which dumpcap)"'], check=False).returncode:
        pytest.skip("this user may not run dumpcap")
    lab.start(UNMANAGED.replace("host0: {kind: bridge}", "host0: {kind: bridge, manager: primary}"))
    how = {"env": user.environment | lab.environment | {"HOME": str(user.home)}, "stdout": subprocess.PIPE}
    listing = subprocess.run([*user.prefix, "tshark", "-D"], timeout=PATIENCE, check=True, **how)
    assert b" zfab:bare:sw0.0 (" in listing.stdout

    words = [*user.prefix, "tshark", "-n", "-i", "zfab:bare", "-f", "ether proto 0x88b5", "-c", "1"]
    words += ["-oextcap.zfab_bare.interfaces:sw0", "-oextcap.zfab_bare.direction:out"]
    words += ["-Tfields", "-eframe.interface_name", "-eframe.packet_flags_direction", "-egenz.packet"]
    tshark = subprocess.Popen(words, **how)
    lab.processes.append(tshark)

    def captured():
        lab.zfab("control", "read", "sw0", 0, 16)
        with contextlib.suppress(subprocess.TimeoutExpired):
            tshark.wait(0.3)
        return tshark.returncode is not None

    eventually(captured, "tshark has its packet")
    assert (tshark.communicate()[0], tshark.returncode) == (b"sw0.0\t0x00000002\tcontrol.read_response\n", 0)
