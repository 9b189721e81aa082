"""`zfab bench rfc2544`, on devices whose faults are known. No test asserts a speed."""

import csv
import json
import os
import pty
import signal
import subprocess
import threading
from xml.etree import ElementTree

import pytest

from network import PATH
from packets import Target, frame

SWITCH = """\
fabric: switch
ports:
  p0: {{device: port0, driver: af_packet{0}}}
  p1: {{device: port1, driver: af_packet{1}}}
components:
  host0: {{kind: bridge, manager: primary}}
  sw0:   {{kind: switch}}
  left:  {{kind: external, port: p0, cid: 100}}
  right: {{kind: external, port: p1, cid: 200}}
links: [[host0.0, sw0.0], [sw0.1, left.0], {{ends: [sw0.2, right.0]{2}}}]
"""

RFC_SIZES = ["64", "128", "256", "512", "1024", "1280", "1518"]
IDS = ("--scid", 100, "--dcid", 200)
WIRES = ("--tx", "wire0", "--rx", "wire1", *IDS, "--driver", "af_packet")
BRIEFLY = ("--duration", "20ms", "--confirm", "40ms", "--resolution", "20%", "--burst", 50)
# So few frames that every queue holds them all, however late the device gets a CPU.
GENTLY = (*BRIEFLY, "--max-rate", "2kfps", "--drain", "10s")
ONE_TRIAL = ("--test", "latency", "--load", "1kfps", "--size", 64, "--duration", "50ms")


def start_switch(lab, namespace, p0="", p1="", link=""):
    lab.start(SWITCH.format(p0, p1, link), prefix=namespace.enter)


def measure(lab, *words, prefix=()):
    result = lab.zfab("bench", "rfc2544", "--json", *words, prefix=prefix)
    assert "This will take about" in result.err
    report = json.loads(result.out)
    for trial in report["trials"]:
        offered = trial["offered"]["fps"]
        assert offered == pytest.approx(trial["frames"] / trial["time_ns"] * 1e9)
        assert offered <= trial["intended_fps"] * 1.0001
        assert trial["lost"] == trial["sent"] - trial["verified"]
        assert trial["achieved"]["fps"] == pytest.approx(offered * (1 - trial["loss_percent"] / 100))
    return report


def assert_all_came_through(report):
    assert report["trials"]
    for trial in report["trials"]:
        assert trial["verified"] == trial["sent"] > 0
        assert trial["wrong"] == trial["duplicated"] == 0


def test_the_four_tests_run_in_memory_and_give_every_form(ordinary):
    title = "<script>&\"'é\uffff\x01"
    files = ("-o", "a.csv", "-o", "a.svg", "-o", "a.txt", "--title", title)
    words = ("--size", "64,imix", "--repeat", 2, "--flows", 50, "--ramp", "5ms", "--seed", 9)
    report = measure(ordinary, *GENTLY, *words, *files)
    assert_all_came_through(report)
    assert (report["seed"], report["device"], report["interrupted"]) == (9, None, False)
    assert all(report[key] for key in ("zfab", "dpdk", "kernel", "cpu", "driver"))

    rows = report["results"]
    tests = ["throughput"] * 2 + ["latency"] * 2 + ["loss"] * 2 + ["back-to-back"]
    assert [(r["mix"], r["test"]) for r in rows] == [(m, t) for m in ("64", "imix") for t in tests]
    assert all(row["spread"]["runs"] == 2 for row in rows)
    assert rows[0]["confirmed"] and rows[0]["duration_ns"] == 40_000_000
    assert rows[0]["line_percent"]["25gbe"] == pytest.approx(
        100 * rows[0]["achieved"]["fps"] * 84 * 8 / 25e9
    )
    latency = rows[2]["latency_ns"]
    assert latency["samples"] == rows[2]["verified"]
    assert 0 < latency["min"] <= latency["p50"] <= latency["p99"] <= latency["max"]
    assert rows[6]["frames"] == 50

    table = list(csv.DictReader((ordinary.directory / "a.csv").read_text().splitlines()))
    assert [int(line["sent"]) for line in table] == [row["sent"] for row in rows]
    assert "Back-to-back frames" in (ordinary.directory / "a.txt").read_text()
    texts = set(ElementTree.parse(ordinary.directory / "a.svg").getroot().itertext())
    assert {"<script>&\"'é??", "no-drop", "imix", "p99.9"} <= texts


def test_the_plot_names_every_load_and_its_curves_run_left_to_right(lab):
    words = ("--test", "latency,loss", "--load", "900fps,1.5kfps", "--svg")
    svg = ElementTree.fromstring(lab.zfab("bench", "rfc2544", *GENTLY, *words).out)
    texts = [text.text for text in svg.iterfind(".//{*}text")]
    assert [texts[at - 1] for at, text in enumerate(texts) if text == "1.5k"] == RFC_SIZES
    curves = [line.attrib["points"].split() for line in svg.iterfind(".//{*}polyline")]
    assert len(curves) == 7
    for curve in curves:
        across = [float(point.split(",")[0]) for point in curve]
        assert len(across) > 1 and across == sorted(across)


def test_a_rate_that_cannot_be_sent_is_not_reported(lab):
    words = ("--test", "latency", "--load", "10Gfps", "--size", 64, "--duration", "20ms")
    (row,) = measure(lab, *words)["results"]
    assert row["shortfall"] in ("generator", "back-pressure")
    assert row["offered"]["fps"] < row["intended_fps"] / 2


def test_a_switch_over_veth(lab, namespace):
    start_switch(lab, namespace)
    words = (*WIRES, *GENTLY, "--size", "64,1518", "--hops", 1, "--flows", 8)
    report = measure(lab, *words, prefix=namespace.enter)
    assert_all_came_through(report)
    assert (report["nic"]["rx"]["model"], report["driver"]) == ("veth", "af_packet")
    assert report["line_rate_bps"] == 10_000_000_000

    wrongly = (*WIRES, "--hops", 2, "--timeout", "1s")
    assert "--hops" in lab.zfab("bench", "rfc2544", *wrongly, prefix=namespace.enter, status=1).err

    one_port = ("--tx", "wire0", "--rx", "wire0", "--scid", 200, "--dcid", 100)
    assert_all_came_through(measure(lab, *one_port, *ONE_TRIAL, prefix=namespace.enter))


def test_tagged_datagrams_reach_a_switch_and_learning_frames_bring_them_back(lab, namespace):
    start_switch(lab, namespace, ", vlan: 7, address: 10.0.0.1/24", ", vlan: 7, address: 10.0.1.1/24")
    tx = ("--tx-address", "10.0.0.2", "--tx-peer", "10.0.0.1")
    rx = ("--rx-address", "10.0.1.2", "--rx-peer", "10.0.1.1")
    words = (*WIRES, *ONE_TRIAL, *tx, *rx, "--vlan", 7, "--flows", 4, "--size", "imix")
    assert_all_came_through(measure(lab, *words, prefix=namespace.enter))


def test_a_linux_bridge_can_be_the_device(lab, namespace):
    script = "link add br0 up type bridge\nlink set port0 master br0\nlink set port1 master br0\n"
    ip = [*namespace.enter, "ip", "-batch", "-"]
    subprocess.run(ip, input=script, text=True, env={"PATH": PATH}, check=True)
    words = (*WIRES, *ONE_TRIAL, "--ethertype", "0x88b6", "--akey", 5, "--destinations", 100)
    assert_all_came_through(measure(lab, *words, prefix=namespace.enter))


def test_loss_is_found(lab, namespace):
    start_switch(lab, namespace, link=", loss: 30%")
    words = ("--test", "throughput", "--size", 1518, "--max-rate", "1kfps", "--partial-loss", 0)
    report = measure(lab, *WIRES, *BRIEFLY, *words, "--drain", "500ms", prefix=namespace.enter)
    (row,) = report["results"]
    assert not row["found"] and "offered" not in row
    assert row["limit"] == "device"
    assert row["loss_percent"] > 15


def test_duplicates_and_foreign_traffic_do_not_hide_loss(lab, namespace):
    start_switch(lab, namespace, link=", loss: 20%, corrupt: 5%, duplicate: 100%")
    foreign = frame(Target(200, 0x1000).read(100, 64).encode())
    done = threading.Event()

    def interfere():
        while not done.wait(0.005):
            namespace.wires[0].send(foreign)

    thread = threading.Thread(target=interfere)
    thread.start()
    try:
        words = (*ONE_TRIAL, "--size", 1518, "--drain", "1s")
        (row,) = measure(lab, *WIRES, *words, prefix=namespace.enter)["results"]
    finally:
        done.set()
        thread.join()
    assert row["foreign"] and row["wrong"]
    assert row["verified"] + row["duplicated"] > row["sent"]
    assert 10 < row["loss_percent"] < 35


def test_late_packets_do_not_count_for_the_next_trial(lab, namespace):
    start_switch(lab, namespace, link=", delay: 300ms")
    words = (*ONE_TRIAL, "--drain", "10ms", "--repeat", 10)
    trials = measure(lab, *WIRES, *words, prefix=namespace.enter)["trials"]
    assert any(trial["foreign"] and trial["lost"] for trial in trials)
    for trial in trials:
        assert trial["latency_ns"].get("min", 300e6) >= 300e6


@pytest.mark.parametrize(
    "words, message",
    [
        (("--timeout", "100ms"), "the device forwarded none of"),
        (("--rx", "absent0"), "--rx: "),
        (("--size", 9000), "MTU"),
    ],
)
def test_a_device_that_cannot_be_measured_is_explained(lab, namespace, words, message):
    result = lab.zfab("bench", "rfc2544", *WIRES, *words, prefix=namespace.enter, status=1)
    assert message in result.err
    assert not result.out


def test_a_virtual_device_can_be_both_ports(lab):
    one_lcore = ("--", "--lcores", f"0@{max(os.sched_getaffinity(0))}")
    report = measure(lab, "--tx", "net_ring0", "--rx", "net_ring0", *IDS, *ONE_TRIAL, *one_lcore)
    assert_all_came_through(report)
    assert report["driver"] == "net_ring"


def test_it_says_when_another_program_takes_the_generators_core(lab):
    cpu = str(max(os.sched_getaffinity(0)))
    ring = ("--tx", "net_ring0", "--rx", "net_ring0", *IDS)
    words = (*ring, *ONE_TRIAL, "--duration", "300ms", "--", "--lcores", f"0@{cpu}")
    spin = ["timeout", "60", "taskset", "-c", cpu, "sh", "-c", "while :; do :; done"]
    with subprocess.Popen(spin) as rival:
        try:
            assert "had to share its core" in lab.zfab("bench", "rfc2544", *words).out
        finally:
            rival.terminate()


def test_a_terminal_shows_progress_and_an_interrupt_gives_the_results_so_far(lab):
    ours, theirs = pty.openpty()
    words = ("bench", "rfc2544", "--json", *GENTLY, "--confirm", "60s", "--size", 64)
    bench = lab.spawn(*words, stdout=subprocess.PIPE, stderr=theirs)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        shown = b""
        while b"trial 2: throughput" not in shown:
            shown += terminal.read(100)
        bench.send_signal(signal.SIGINT)
        report = json.loads(bench.communicate(timeout=30)[0])
    assert bench.returncode == 1 and report["interrupted"]
    (row,) = report["results"]
    assert (row["limit"], row["confirmed"]) == ("interrupted", False)


@pytest.mark.parametrize(
    "words, message",
    [
        ("--test latncy", "did you mean 'latency'"),
        ("--size 63", "from 64 to 1518"),
        ("--size 64x0+128", "weights"),
        ("--size 64-1518:1", "at most 64 sizes"),
        ("--load 5", "not a rate"),
        ("--test loss --load 5%", "--load is for the latency test"),
        ("--min-rate 2Mpps --max-rate 1Mpps", "must not be above"),
        ("--line-rate 50%", "bits a second"),
        ("--resolution 0", "--resolution must be"),
        ("--vlan 5", "give --tx and --rx too"),
        ("--tx absent0", "give both"),
        ("--tx absent0 --rx absent1", "give --scid and --dcid"),
        ("PORTS --driver pci", "needs a PCI address"),
        ("PORTS --tx-mac 1:2", "not a MAC address"),
        ("PORTS --ethertype 0x800", "belongs to IP"),
        ("PORTS --tx-address 10.0.0.1", "both ports"),
    ],
)
def test_a_wrong_call_is_refused(lab, words, message):
    words = words.replace("PORTS", "--tx absent0 --rx absent1 --scid 1 --dcid 2")
    result = lab.zfab("bench", "rfc2544", *words.split(), status=2)
    assert message in result.err
    assert not result.out
