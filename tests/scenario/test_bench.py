"""`zfab bench` verifies what it sends and reports it consistently. No test asserts a speed."""

import csv
import json
import os
import subprocess
from xml.etree import ElementTree

import pytest

BRIEFLY = ("--duration", "20ms")
SETTING = {"zfab", "dpdk", "cpu", "ecrc", "driver", "shared_core", "tsc_hz", "workers", "seed"}
SETTING |= {"kernel", "nic", "flows"}
RATES = {"mpps", "gbps", "cycles_per_packet", "packets", "packets_per_unit", "time_ns", "limit"}
COUNTS = {"sent", "verified", "lost", "wrong", "duplicated", "reordered"}


def checked(text: str | bytes) -> dict:
    report: dict = json.loads(text)
    assert report["results"]
    for row in report["results"]:
        latency = row["latency_ns"]
        units_per_ns = row["packets"] / row["packets_per_unit"] / row["time_ns"]
        assert row["sent"] == row["verified"] > row["packets"] > 0
        assert row["lost"] == row["wrong"] == row["duplicated"] == 0
        assert row["mpps"] == pytest.approx(row["packets"] / row["time_ns"] * 1000)
        assert row["gbps"] == pytest.approx(units_per_ns * row["size"] * 8)
        assert row["cycles_per_packet"] > 0
        assert latency["samples"] > 0
        assert 0 < latency["p50"] <= latency["p99"] <= latency["p99_9"] <= latency["max"]
    return report


def test_all_scenarios_run_as_an_ordinary_user(ordinary):
    report = checked(ordinary.zfab("bench", "--json", "--seed", 7, *BRIEFLY).out)
    assert set(report) == SETTING | {"duration_ns", "results"}
    assert (report["seed"], report["workers"], report["duration_ns"]) == (7, 1, 20_000_000)
    assert report["ecrc"] in ("portable", "pclmulqdq", "vpclmulqdq")
    rows = report["results"]
    assert [row["scenario"] for row in rows] == ["relay"] * 4 + ["read"] * 4 + ["write"] * 4
    assert set(rows[0]) == {"scenario", "size", "latency_ns", "line_percent"} | RATES | COUNTS


@pytest.mark.parametrize(
    "scenario, packets_by_size",
    [
        ("relay", {65: 1, 308: 1, 309: 7, 1518: 37}),
        ("read", {1: 1, 100: 1, 257: 2, 4 << 20: 16384}),
        ("write", {1: 1, 100: 1, 257: 2, 4 << 20: 16384}),
    ],
)
def test_odd_and_extreme_sizes(lab, scenario, packets_by_size):
    sizes = ",".join(map(str, packets_by_size))
    rows = checked(lab.zfab("bench", scenario, "--size", sizes, "--json", *BRIEFLY).out)["results"]
    assert {row["size"]: row["packets_per_unit"] for row in rows} == packets_by_size


def test_a_sweep_is_written_in_every_form(lab):
    files = ("-o", "a.json", "-o", "a.svg", "-o", "a.txt")
    words = ("relay", "--size", "64-100:16", "--flows", 4096, "--csv", *files)
    table = list(csv.DictReader(lab.zfab("bench", *words, *BRIEFLY).out.splitlines()))
    rows = checked((lab.directory / "a.json").read_text())["results"]
    assert [line["size"] for line in table] == ["64", "80", "96", "100"]
    for line, row in zip(table, rows):
        assert int(line["latency_ns.p99"]) == row["latency_ns"]["p99"]
        assert float(line["line_percent.10gbe"]) == pytest.approx(
            row["mpps"] * (row["size"] + 20) * 8 / 100
        )
    assert {"relay", "96"} <= set(ElementTree.parse(lab.directory / "a.svg").getroot().itertext())
    assert "MPPS" in (lab.directory / "a.txt").read_text()


def test_two_workers_lose_nothing(lab):
    report = checked(lab.zfab("bench", "--workers", 2, "--json", *BRIEFLY).out)
    assert report["workers"] == 2


def test_on_one_core_it_finishes_and_says_so(lab):
    one_core = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    lines = lab.zfab("bench", "--size", 64, *BRIEFLY, prefix=one_core).out.splitlines()
    rows = [line.split() for line in lines if line.endswith("shared-core")]
    assert [row[0] for row in rows] == ["relay", "read", "write"]
    assert any("shared a core" in line for line in lines)


def test_eal_options_choose_the_cores(lab):
    lcores = f"(0-1)@{max(os.sched_getaffinity(0))}"
    result = lab.zfab("bench", "--size", 64, "--json", *BRIEFLY, "--", "--lcores", lcores)
    assert checked(result.out)["shared_core"]


def test_it_runs_beside_a_fabric_and_another_bench(rack):
    words = ("bench", "relay", "--json", *BRIEFLY)
    for bench in [rack.spawn(*words, stdout=subprocess.PIPE) for _ in range(2)]:
        checked(bench.communicate(timeout=60)[0])
        assert bench.returncode == 0
    rack.round_trip(b"undisturbed")


@pytest.mark.parametrize(
    "words, message",
    [
        (["realy"], "did you mean 'relay'"),
        (["relay", "--size", "63"], "relay takes sizes from 64 to 1518"),
        (["--size", "4KiB"], "name a scenario"),
        (["read", "--size", "0"], "read takes sizes from 1 to 4MiB"),
        (["read", "--size", "64,,128"], "--size"),
        (["read", "--size", ",".join(["64"] * 65)], "at most 64 sizes"),
        (["relay", "--size", "64-2000:500"], "relay takes sizes from 64 to 1518"),
        (["relay", "--size", "128-64:8"], "not a sweep"),
        (["--json", "--csv"], "give one of"),
        (["-o", "plot.png"], "must end in"),
        (["-o", "absent/a.csv"], "cannot write absent/a.csv"),
        (["--duration", "0"], "--duration must be"),
        (["--duration", "soon"], "--duration must be"),
        (["--workers", "0"], "--workers must be"),
    ],
)
def test_a_wrong_call_is_refused(lab, words, message):
    result = lab.zfab("bench", *words, status=2)
    assert message in result.err
    assert not result.out
