"""What users do with Master Time: follow it, plot it, time messages by it, and hand it on."""

import csv
import json
import os
import re
import shutil
import socket
import struct
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from peers.linuxptp import WITHOUT_SYS_TIME

from accounts import call, rows, socket_of
from lab import PATIENCE, SOURCE, eventually
from nodes import Servers

SECOND, MILLISECOND = 10**9, 10**6
SVG = "{http://www.w3.org/2000/svg}"

# The domain's time is a quarter of a second ahead of the host's, so neither passes for the other.
FABRIC = """\
components:
  host0: {kind: bridge, manager: primary, clock: {source_offset: 250ms}}
  host1: {kind: bridge, clock: {offset: -1s, drift: 100ppm}}
  apart: {kind: bridge}
  timeless: {kind: bridge}
  sw0: {kind: switch, clock: {offset: 1s, drift: -100ppm}}
links: [[host0.0, sw0.0], [host1.0, sw0.1], [apart.0, sw0.2], [timeless.0, sw0.3]]
multicast:
  probes: {members: [host0, host1, apart, timeless]}
time:
  lab: {grandmaster: host0, members: [sw0, host1], interval: 20ms}
  other: {grandmaster: apart, members: []}
"""


def clocks(path):
    return {row["component"]: row for row in rows(path, "time")}


def await_lock(path, *names, locked=True):
    def reached():
        now = clocks(path)
        return all(name in now and now[name]["locked"] == locked for name in names)

    eventually(reached, f"{names} have locked: {locked}")


@pytest.fixture
def timed(lab):
    lab.start(FABRIC)
    await_lock(socket_of(lab), "host0", "host1", "sw0", "apart")
    return lab


def charts_of(svg):
    """Each chart's texts, and its lines as lists of points."""
    for chart in ElementTree.fromstring(svg).iter(f"{SVG}g"):
        lines = [line.get("points").split() for line in chart.iter(f"{SVG}polyline")]
        points = [[tuple(map(float, point.split(","))) for point in line] for line in lines]
        yield [text.text for text in chart.iter(f"{SVG}text")], points


def test_a_run_is_followed_saved_and_plotted(timed):
    follow = ["show", "time", "--follow"]
    out = timed.zfab(*follow, "--history", "--duration", "300ms", "--json", "-o", "run.csv").out
    samples = [json.loads(line) for line in out.splitlines()]
    own = [sample for sample in samples if sample["component"] == "host1"]
    assert not own[0]["locked"] and own[0]["offset_ns"] == pytest.approx(-1.25e9, abs=20e6)
    last = [sample for sample in own if sample["used"] and sample["locked"]][-1]
    assert last["domain"] == "lab" and last["error_ns"] == pytest.approx(250e6, abs=1e6)
    assert last["frequency_ppb"] == pytest.approx(100e3, rel=0.2)
    assert abs(last["time_ns"] - time.time_ns()) < PATIENCE * SECOND
    assert len({sample["time_ns"] for sample in own}) == len(own)

    saved = list(csv.DictReader((timed.directory / "run.csv").read_text().splitlines()))
    assert [int(row["time_ns"]) for row in saved] == [sample["time_ns"] for sample in samples]
    assert saved[0].keys() == samples[0].keys()
    charts = list(charts_of(timed.zfab("time", "plot", "run.csv", "host1", "sw0").out))
    assert [len(lines) for _, lines in charts] == [2, 2, 2, 2, 1]

    follower = timed.spawn(*follow, "host1", stdout=subprocess.PIPE)
    assert b"OFFSET" in follower.stdout.readline()
    assert re.match(rb"\d\d:\d\d:\d\d\.\d{3}  host1 ", follower.stdout.readline())
    timed.zfab("link", "down", "sw0.1")
    assert any(line.split()[1:4] == [b"host1", b"holdover", b"-"] for line in follower.stdout)
    assert "holdover" in timed.zfab(*follow, "host1", "--history", "--duration", "1ms").out
    assert len(timed.zfab(*follow, "--csv", "--count", 3).out.splitlines()) == 1 + 3

    for words, cause in [
        ([*follow, "hots1", "-o", "run.csv"], "did you mean 'host1'"),
        ([*follow, "-o", "run.svg"], "'zfab time plot' draws that"),
        (["show", "time", "--count", 1], "only 'show time --follow' takes --count"),
    ]:
        assert cause in timed.zfab(*words, status=2).err
    assert len((timed.directory / "run.csv").read_text().splitlines()) == 1 + len(saved)


HEADINGS = "time_ns,component,domain,locked,used,offset_ns,path_delay_ns,frequency_ppb,error_ns\n"


def test_a_plot_of_a_long_run_is_small_and_keeps_its_one_peak(lab):
    errors = [-SECOND] + [-400 if i == 7777 else i % 20 for i in range(1, 20_000)]
    lines = (
        f'{i * SECOND},"<a,b>",d,{"true" if i else "false"},true,1,2,3,{error}\n'
        for i, error in enumerate(errors)
    )
    svg = lab.zfab("time", "plot", "-", stdin=(HEADINGS + "".join(lines) + "2000,cut").encode()).out
    texts, (line,) = next(charts_of(svg))
    assert "<a,b>" in texts and {"-400", "0", "100"} <= set(texts) and len(line) < 1300
    x, y = max(line, key=lambda point: point[1])
    assert (x, y) == (pytest.approx(660 * 7777 / 20_000, abs=0.1), 0)


def test_a_clock_has_one_colour_though_its_grandmaster_has_no_path_delay(lab):
    run = HEADINGS + "1,master,d,true,true,0,,0,0\n2,leaf,d,true,true,1,2,3,4\n"
    svg = ElementTree.fromstring(lab.zfab("time", "plot", "-", stdin=run.encode()).out)
    error, _, delay, *_ = (chart.findall(f"{SVG}polyline") for chart in svg.iter(f"{SVG}g"))
    assert [line.get("stroke") for line in delay] == [error[1].get("stroke")]


def test_a_plot_refuses_what_is_not_a_run(lab):
    for content, words, cause in [
        ("a,b\n", [], "line 1: there is no column 'error_ns'"),
        (HEADINGS, [], "it has no samples"),
        (HEADINGS + "1,a,d,true,true,inf,,,\n", [], "line 2: offset_ns must be a number"),
        (HEADINGS + "1,a,d\n", [], "line 2: it has 3 cells"),
        (HEADINGS + "1,a,d,true,true,,,,\n", ["b"], "no samples of 'b'"),
        (HEADINGS, ["-o", "run.csv"], "must end in .svg"),
    ]:
        assert cause in lab.zfab("time", "plot", lab.file(content, "run.csv"), *words, status=2).err


def one_way(*words):
    return ["bench", "one-way", "probes", *words, "--size", 300, "--duration", "100ms", "--json"]


def test_one_way_latency_needs_one_time_at_both_ends(timed):
    timed.zfab("link", "set", "sw0.1", "--delay", "2ms")
    ways = json.loads(timed.zfab(*one_way("host1", "--as", "host0"), status=None).out)["results"]
    assert [(way["from"], way["to"]) for way in ways] == [("host0", "host1"), ("host1", "host0")]
    for way in ways:
        assert 1.5 * MILLISECOND < way["latency_ns"]["min"] < 200 * MILLISECOND
    for words, status, cause in [
        (["apart"], 1, "host0 is in domain 'lab' and apart in another"),
        (["timeless"], 1, "timeless is not locked"),
        (["host0", "--as", "timeless"], 1, "timeless is not locked"),
        (["host0"], 2, "cannot probe itself"),
    ]:
        assert cause in timed.zfab(*one_way(*words), status=status).err


TWO_NODES = """\
keepalive: 2s
ports: {pa: {node: a, device: eth0}, pb: {node: b, device: eth0}}
components:
  host0: {kind: bridge, node: a, manager: primary}
  host1: {kind: bridge, node: b, clock: {offset: 1s}}
links: [[host0.0, host1.0]]
multicast: {probes: {members: [host0, host1]}}
time: {lab: {grandmaster: host0, interval: 20ms}}
"""


def test_one_way_latency_between_nodes(lab, network):
    network.bridged("a", "b")
    servers = Servers(lab, network)
    servers.start_all(TWO_NODES, order="ba")
    await_lock(servers.socket("b"), "host1")
    words = ["bench", "reflect", "probes", "--socket", servers.socket("b")]
    assert b"answering" in lab.spawn(*words, stderr=subprocess.PIPE).stderr.readline()
    for way in json.loads(servers.zfab("a", *one_way("host1"), status=None).out)["results"]:
        assert 0 < way["latency_ns"]["p50"] < 400 * MILLISECOND


def test_chrony_gets_samples_only_while_the_component_is_locked(timed):
    offer = ["time", "chrony", "host1", "clock.sock", "--interval", "5ms"]
    assert "refclock SOCK" in timed.zfab(*offer, status=1).err
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as chronyd:
        chronyd.bind(str(timed.directory / "clock.sock"))
        chronyd.setblocking(False)
        timed.zfab("link", "down", "sw0.1")
        await_lock(socket_of(timed), "host1", locked=False)
        assert "host1 is not locked" in timed.zfab(*offer, "--duration", "20ms").err
        with pytest.raises(BlockingIOError):
            chronyd.recv(64)
        offerer = timed.spawn(*offer, stderr=subprocess.PIPE)
        timed.zfab("link", "up", "sw0.1")
        chronyd.settimeout(PATIENCE)
        _, _, offset, pulse, leap, _, magic = struct.unpack("qqdiiii", chronyd.recv(64))
        assert (offset, pulse, leap, magic) == (pytest.approx(0.25, abs=0.001), 0, 0, 0x534F434B)
        assert any(b"noselect" in line for line in offerer.stderr)


CHRONY_CONF = """\
refclock SOCK {0}/clock.sock refid ZFAB poll -2 filter 4
port 0
cmdport 0
bindcmdaddress {0}/chronyd.sock
pidfile {0}/chronyd.pid
"""


def chrony_program(path):
    for root in (SOURCE / "build/chrony", Path("/")):
        if (root / path).exists():
            return root / path
    pytest.skip("chrony is not installed; ./dev scenario fetches it")


def test_chronyd_takes_master_time_as_its_reference(lab):
    chronyd, chronyc = chrony_program("usr/sbin/chronyd"), chrony_program("usr/bin/chronyc")
    lab.start(FABRIC)
    config = lab.file(CHRONY_CONF.format(lab.directory), "chrony.conf")
    # With -x it leaves the host's clock alone, and without the capability it has to.
    harmless = WITHOUT_SYS_TIME if os.geteuid() == 0 else []
    command = [*harmless, chronyd, "-x", "-d", "-U", "-u", lab.directory.owner(), "-f", config]
    with (lab.directory / "chronyd.log").open("wb") as log:
        lab.processes.append(subprocess.Popen(command, stderr=log))
    eventually((lab.directory / "clock.sock").exists, "chronyd listens")
    offer = ["time", "chrony", "host1", "clock.sock", "--interval", "50ms"]
    lab.spawn(*offer, stderr=subprocess.DEVNULL)

    def tracking():
        ask = [chronyc, "-h", lab.directory / "chronyd.sock", "-c", "-n", "tracking"]
        return subprocess.run(ask, capture_output=True, text=True, check=False).stdout.split(",")

    eventually(lambda: "ZFAB" in tracking(), "chronyd selects it", period=0.2)
    assert float(tracking()[4]) == pytest.approx(0.25, abs=0.002)


BASIC, EXTENDED, PRECISE = 1, 2, 4
TAI = round(time.clock_gettime(time.CLOCK_TAI) - time.time()) or 37

HARDWARE = """\
components:
  host0: {kind: bridge, manager: primary, clock: {source: %(here)s/precise}}
  host1: {kind: bridge, clock: {source: "nic:nic7"}}
  host2: {kind: bridge, clock: {source: %(here)s/basic, source_offset: 0}}
  mem0: {kind: memory, size: 1MiB, clock: {offset: 1s}}
  sw0: {kind: switch}
links: [[host0.0, sw0.0], [host1.0, sw0.1], [host2.0, sw0.2], [mem0.0, sw0.3]]
time:
  a: {grandmaster: host0, members: [sw0, mem0], interval: 20ms}
  b: {grandmaster: host1, members: [], interval: 20ms}
  c: {grandmaster: host2, members: [], interval: 20ms}
"""


def test_grandmasters_follow_hardware_clocks(lab):
    if not shutil.which("cc"):
        pytest.skip("the stand-in for a hardware clock needs a C compiler")
    library, epoch = lab.directory / "phc.so", time.time_ns()
    source = Path(__file__).with_name("phc_stand_in.c")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source], check=True)

    def device(name, methods, lead, drift=0):
        descriptor = os.open(lab.directory / name, os.O_WRONLY | os.O_CREAT, 0o644)
        os.write(descriptor, struct.pack("8s4q", b"stand-in", methods, lead, epoch, drift))
        os.close(descriptor)

    precise = (PRECISE, TAI * SECOND + 10 * MILLISECOND, 50)
    device("precise", *precise)
    device("extended", EXTENDED, TAI * SECOND + 20 * MILLISECOND)
    device("basic", BASIC, -30 * MILLISECOND)
    preload = ["env", f"LD_PRELOAD={library}", f"ZFAB_TEST_PHC={lab.directory}/extended"]
    lab.start(HARDWARE % {"here": lab.directory}, prefix=preload)
    node = socket_of(lab)
    await_lock(node, "host0", "host1", "host2", "mem0")
    assert clocks(node)["host1"]["error_ns"] == pytest.approx(20 * MILLISECOND, abs=100_000)
    assert clocks(node)["host2"]["error_ns"] == pytest.approx(-30 * MILLISECOND, abs=100_000)
    drifted = 10 * MILLISECOND + (time.time_ns() - epoch) * 50e-6
    assert clocks(node)["mem0"]["error_ns"] == pytest.approx(drifted, abs=MILLISECOND)
    assert clocks(node)["host0"]["frequency_ppb"] == pytest.approx(-50e3, rel=0.2)
    assert not call(node, "master-time", component="mem0")["from_this_host"]

    device("precise", 0, 0)
    await_lock(node, "host0", locked=False)
    device("precise", *precise)
    await_lock(node, "host0", "mem0")


@pytest.mark.parametrize(
    "source, cause",
    [
        ("{0}/fabric.yaml", "is not a PTP hardware clock"),
        ("{0}/absent", "No such file"),
        ("nic:no-such-nic", "there is no network interface 'no-such-nic'"),
        ("nic:lo", "lo has no PTP hardware clock"),
    ],
)
def test_a_source_that_is_no_hardware_clock_is_refused(lab, source, cause):
    text = FABRIC.replace("source_offset: 250ms", f'source: "{source.format(lab.directory)}"')
    assert cause in lab.zfab("run", lab.file(text), status=1).err
