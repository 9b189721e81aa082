"""`./dev bench`: its frames are valid, its runs add up, and its verdicts follow the rates."""

import json
import os
import struct
from collections import Counter
from dataclasses import replace
from functools import partial
from xml.etree import ElementTree

import pytest
from peers import captures, clocks, discovery, opensm, plot, relay, report, responder, seals
from peers import library, transfer
from peers.results import NANOSECONDS, SECONDS, Comparison, Row, SharedRun, measure
from peers.rig import Invalid, Rig, Sample, Unavailable
from peers.window import Window

from lab import MIB, ZFAB
from packets import PACKETS_OFFSET, Packet


class UnpinnedRig(Rig):
    """A pinned worker cannot escape a core that other programs keep busy."""

    def lcores(self, workers=1):
        return f"--lcores=(0-{workers})@({','.join(map(str, self.cores))})"


@pytest.fixture
def rig(lab):
    cores = tuple(os.sched_getaffinity(0))
    return UnpinnedRig(ZFAB, lab.directory, cores, 0.02, 4 * MIB, long_capture=8)


def frames_of(capture):
    data, at = capture.path.read_bytes(), 24
    while at < len(data):
        (size,) = struct.unpack_from("<I", data, at + 8)
        yield data[at + 16 : at + 16 + size]
        at += 16 + size


def packets_of(frame):
    rest = frame[PACKETS_OFFSET:]
    for _ in range(frame[15]):
        packet = Packet.decode(rest)
        yield packet
        rest = rest[16 + len(packet.body) :]


@pytest.mark.parametrize(
    "source, size, count",
    [(captures.small, 60, 1), (captures.large, 304, 1), (captures.bundles, 1500, 37)],
)
def test_frames_have_their_size_right_crcs_and_a_deadline(rig, source, size, count):
    frames = list(frames_of(source(rig)))
    assert {len(frame) for frame in frames} == {size}
    for frame in frames[::51]:
        assert [packet.deadline for packet in packets_of(frame)] == [captures.DEADLINE] * count


def test_destinations_and_addresses_are_distinct_and_shuffled(rig):
    cids = [next(packets_of(frame)).dcid for frame in frames_of(captures.many_destinations(rig))]
    assert cids != sorted(cids) and len(set(cids)) == 4000

    reads = [p for f in frames_of(captures.reads(rig, 8, bundled=True)) for p in packets_of(f)]
    addresses = {struct.unpack("<III", read.body)[2] for read in reads}
    assert len(addresses) == 8 * 53
    assert min(addresses) < MIB and 3 * MIB < max(addresses) < 4 * MIB


RUNS = {
    "destinations": partial(relay.routed_widely, captures.many_destinations),
    "bundles": partial(relay.plain, captures.bundles),
    "bad-crcs": relay.flooded,
    "rewrites": relay.rewritten,
    "workers": relay.two_workers,
    "responder": partial(responder.random_reads, bundled=True),
    "wrong-rkeys": partial(responder.probed, wrong_key=True),
    "transfer": transfer.reading,
    "library": lambda rig: library.reading(rig)["queued"],
    "seals": partial(seals.reading, sealed=True),
    "discovery": partial(discovery.bringing_up, 60),
}


@pytest.mark.parametrize("name", RUNS)
def test_a_run_passes_its_own_checks(rig, name):
    assert RUNS[name](rig).rate > 0


def test_opensm_brings_up_the_same_graph(rig):
    try:
        sample = opensm.bringing_up(60, rig)
    except Unavailable as cause:
        pytest.skip(f"{cause}; ./dev bench fetches them")
    assert sample.figures["control packets sent"] > 60


def test_clocks_are_read_under_load_once_all_have_locked(rig):
    samples = clocks.five_hops(rig, loaded=True)
    assert samples["lock"].rate > 0 and samples["error"].figures["readings of each"] > 0
    # The oscillators are a second out.
    assert samples["error"].rate < 1e6


def test_ptp4l_and_zfab_give_offsets_from_one_link(rig):
    try:
        samples = clocks.over_veth(replace(rig, duration=0.15))
    except Unavailable as cause:
        pytest.skip(f"{cause}; ./dev bench fetches linuxptp")
    assert samples["error"].settings == "kernel timestamps"
    assert samples["zfab, SD"].rate > 0 and samples["ptp4l, SD"].rate > 0


def test_ibsim_is_given_each_link_at_both_ends_and_the_manager_first():
    components = {
        "sw": {"kind": "switch", "interfaces": 2},
        "host": {"kind": "bridge", "interfaces": 1, "manager": "primary"},
    }
    network = opensm.network({"components": components, "links": [{"ends": ["sw.1", "host.0"]}]})
    assert network == 'Hca\t1 "host"\n[1]\t"sw"[2]\n\nSwitch\t2 "sw"\n[2]\t"host"[1]\n'


def test_a_run_that_drops_its_packets_has_no_rate(rig):
    with pytest.raises(Invalid, match="no-route"):
        relay.plain(captures.many_destinations, rig)


def test_counts_that_do_not_add_up_are_refused():
    counts = Counter(came=100_000, left=100_000, fewer=90_000)
    window = Window(1, counts, counts, counts)
    window.expect_equal("came", "left")
    for parts in (["fewer"], ["left", "fewer"], ["absent"]):
        with pytest.raises(Invalid):
            window.expect_equal("came", *parts)


def test_contenders_alternate_and_the_median_decides(rig):
    def giving(*rates):
        remaining = iter(rates)
        return lambda _: Sample(next(remaining) * 1e6)

    def absent(_):
        raise Unavailable("it needs root")

    runs = {"ours": giving(8, 12, 9), "peer": giving(10, 10, 10), "<absent>": absent}
    comparisons = [
        Comparison("ours", "peer", 0.85),
        Comparison("ours", "peer", 1),
        Comparison("ours", "peer", 1, within_noise=True),
        Comparison("ours", "<absent>", 1),
    ]
    order = []
    result = measure(Row("row", "Work", "", runs, comparisons), rig, 3, order.append)
    assert [turn.split()[-1] for turn in order[:6]] == [*runs, *reversed(runs)]
    assert [outcome.verdict for outcome in result.outcomes] == ["met", "short", "met", "skipped"]

    conditions = {"cpu": "any", "zfab": "1", "dpdk": "2"}
    table = report.table([result], conditions, markdown=True)
    assert "| ours: 9.00 Mpps | peer: 10.0 Mpps | 0.90 | 0.80-1.20 | 0.85 | met |" in table
    assert "skipped, as it needs root" in table
    saved = json.loads(json.dumps(report.as_json([result], conditions)))
    assert saved["rows"][0]["verdict"] == "short"
    assert "<absent>" in ElementTree.fromstring(plot.svg([result], conditions)).itertext()


def test_one_run_serves_several_limits(rig):
    errors = iter([100, 300, 200])
    shared = SharedRun(lambda _: {"error": Sample(next(errors)), "lock": Sample(6e9)})
    comparisons = [
        Comparison("error", None, 1, at_most=True, amount=250),
        Comparison("lock", None, 1, at_most=True, amount=5, unit=SECONDS),
    ]
    runs = {name: shared.part(name) for name in ("error", "lock")}
    result = measure(Row("row", "Work", "", runs, comparisons, NANOSECONDS), rig, 3, print)
    table = report.table([result], {}, markdown=True)
    assert "| error: 200 ns | 250 ns | 0.80 | 0.40-1.20 | at most 1.00 | met |" in table
    assert "| lock: 6.00 s | 5 s | 1.20 | 1.20-1.20 | at most 1.00 | short |" in table
