"""The targets: what each runs, and what it must reach."""

from __future__ import annotations

from functools import partial

from . import captures, clocks, discovery, opensm, ovs, relay, responder, seals, testpmd
from . import library, transfer, veth
from .results import COMPONENTS, GBPS, NANOSECONDS, READS, SECONDS, Comparison, Row, SharedRun

IDLE_CLOCKS = SharedRun(partial(clocks.five_hops, loaded=False))
LOADED_CLOCKS = SharedRun(partial(clocks.five_hops, loaded=True))
LIBRARY_READS = SharedRun(library.reading)
VETH_CLOCKS = SharedRun(clocks.over_veth)

ROWS = [
    Row(
        "relay",
        "Relay, 64-byte frames",
        "The pcap driver replays 256 frames out of memory, and the null driver takes them. "
        "testpmd, in mac forwarding, gets the best of two burst sizes and two mbuf caches. Open "
        "vSwitch has one flow, which rewrites both addresses.",
        {
            "zfab": partial(relay.plain, captures.small),
            "testpmd": partial(testpmd.replaying, captures.small),
            "Open vSwitch": ovs.replaying,
        },
        [Comparison("zfab", "testpmd", 0.85), Comparison("zfab", "Open vSwitch", 1.6)],
    ),
    Row(
        "destinations",
        "Relay, 4,000 destinations",
        "4,000 frames in random order, one for each of as many LPRT rows, against 4,000 frames "
        "for one row of the same table.",
        {
            "4,000": partial(relay.routed_widely, captures.many_destinations),
            "one": partial(relay.routed_widely, captures.one_destination),
        },
        [Comparison("4,000", "one", 0.85)],
    ),
    Row(
        "payload",
        "Relay, 256-byte payloads",
        "As relay, with Writes of 256 bytes.",
        {
            "zfab": partial(relay.plain, captures.large),
            "testpmd": partial(testpmd.replaying, captures.large),
        },
        [Comparison("zfab", "testpmd", 0.7)],
    ),
    Row(
        "xdp",
        "Relay over af_xdp on veth",
        "One generator feeds each forwarder in a network namespace, and the kernel counts what "
        "arrives. Level means that the spread reaches 1. Needs root.",
        {
            "zfab": veth.through_zfab,
            "testpmd": veth.through_testpmd,
            "Linux bridge": veth.through_bridge,
        },
        [Comparison("zfab", peer, 1, within_noise=True) for peer in ("testpmd", "Linux bridge")],
    ),
    Row(
        "bundles",
        "Bundled small packets",
        "The packets of relay, 37 to a frame, against testpmd's rate of 64-byte frames. They go "
        "to an external, so zfab sends each in a frame of its own.",
        {
            "zfab": partial(relay.plain, captures.bundles),
            "testpmd": partial(testpmd.replaying, captures.small),
        },
        [Comparison("zfab", "testpmd", 2)],
    ),
    Row(
        "responder",
        "Responder, 64-byte reads over 1 GiB",
        "A memory that zfab write has filled answers random Reads, against a switch that relays "
        "the same capture. A port's buffers hold 14,336 frames, whose addresses fit in a cache, "
        "so it is measured again with 53 Reads to a frame, which touch 46 MiB.",
        {
            "answered": partial(responder.random_reads, bundled=False),
            "relayed": partial(responder.relayed_reads, bundled=False),
            "bundles answered": partial(responder.random_reads, bundled=True),
            "bundles relayed": partial(responder.relayed_reads, bundled=True),
        },
        [
            Comparison("answered", "relayed", 0.5),
            Comparison("bundles answered", "bundles relayed", 0.5),
        ],
    ),
    Row(
        "floods",
        "Floods of wrong R-Keys and bad CRCs",
        "Wrong R-Keys at a memory, and bad CRCs at a switch, each against the same frames without "
        "the fault. The flooded component must answer an in-band control read every 10 ms.",
        {
            "wrong R-Keys": partial(responder.probed, wrong_key=True),
            "right R-Keys": partial(responder.probed, wrong_key=False),
            "bad CRCs": relay.flooded,
            "good CRCs": relay.probed,
        },
        [Comparison("wrong R-Keys", "right R-Keys", 1), Comparison("bad CRCs", "good CRCs", 1)],
    ),
    Row(
        "rewrites",
        "Relay, 1,000 table rewrites a second",
        "In-band writes move the LPRT row in use between two null ports. One lost packet fails "
        "the run.",
        {"rewritten": relay.rewritten, "undisturbed": relay.undisturbed},
        [Comparison("rewritten", "undisturbed", 0.95)],
    ),
    Row(
        "workers",
        "Two workers",
        "Each has its own replay and null port, on one switch. Unless --cores names three, the "
        "second worker shares its core with the control thread.",
        {"two": relay.two_workers, "one": partial(relay.plain, captures.small)},
        [Comparison("two", "one", 1.8)],
    ),
    Row(
        "transfer",
        "zfab write and read of 1 GiB",
        "Through a switch, timed from the command's start to its exit, and verified afterwards. "
        "Neither the client nor the node, its media aside, may use more than 256 MiB.",
        {"write": transfer.writing, "read": transfer.reading},
        [Comparison("write", None, 1), Comparison("read", None, 1)],
        unit=GBPS,
    ),
    Row(
        "library",
        "libzfab, 64-byte reads",
        "One thread of a program that links the shared library reads random places in 64 MiB, "
        "through a switch, and checks every byte. It and the worker each poll on a core. The rate "
        "is with 256 reads in flight on a queue; the round trip is the median of zf_read().",
        {name: LIBRARY_READS.part(name) for name in ("queued", "round trip")},
        [
            Comparison("queued", None, 1, amount=2),
            Comparison("round trip", None, 1, at_most=True, amount=5000, unit=NANOSECONDS),
        ],
        unit=READS,
    ),
    Row(
        "seals",
        "zfab read between nodes, with a key_file",
        "Two nodes, each with one core for all its threads, are joined by memif with an MTU of "
        "1500. One has the bridge and the client, and the other a switch and the memory.",
        {"sealed": partial(seals.reading, sealed=True), "plain": partial(seals.reading, sealed=False)},
        [Comparison("sealed", "plain", 0)],
        unit=GBPS,
    ),
    Row(
        "discovery",
        "Bring-up of a leaf-spine",
        "`zfab generate leaf-spine` of 400 and of 4,000 components, from the start of `zfab run`, "
        "with its default polling, until `wait` answers. OpenSM gets the same graph on an ibsim "
        "that is already running, and its memory includes ibsim's. Both may use all the cores.",
        {
            "zfab, 4,000": partial(discovery.bringing_up, 4000),
            "OpenSM, 4,000": partial(opensm.bringing_up, 4000),
            "zfab, 400": partial(discovery.bringing_up, 400),
            "OpenSM, 400": partial(opensm.bringing_up, 400),
        },
        [
            Comparison("zfab, 4,000", "OpenSM, 4,000", 2),
            Comparison("zfab, 400", "OpenSM, 400", 1),
            Comparison("zfab, 4,000", "zfab, 400", 1),
        ],
        unit=COMPONENTS,
    ),
    Row(
        "time",
        "Precision Time over five hops",
        "A grandmaster, four switches and a memory in a row, with oscillators off by 1 s and 100 "
        "ppm in turn each way. Lock is from the start of `zfab run` until all are locked. The "
        "error is the worst component's 99th percentile, over ten times --duration. The load is "
        "zfab read and zfab write at once, from end to end.",
        {
            "lock, idle": IDLE_CLOCKS.part("lock"),
            "error, idle": IDLE_CLOCKS.part("error"),
            "lock, loaded": LOADED_CLOCKS.part("lock"),
            "error, loaded": LOADED_CLOCKS.part("error"),
        },
        [
            Comparison("lock, idle", None, 1, at_most=True, amount=5, unit=SECONDS),
            Comparison("error, idle", None, 1, at_most=True, amount=250),
            Comparison("lock, loaded", None, 1, at_most=True, amount=5, unit=SECONDS),
            Comparison("error, loaded", None, 1, at_most=True, amount=1000),
        ],
        unit=NANOSECONDS,
    ),
    Row(
        "ptp4l",
        "Precision Time between nodes, on veth",
        "Two nodes and two free-running `ptp4l -2 -S` share one veth pair in a network namespace, "
        "for twelve times --duration. Each makes eight exchanges a second, and zfab more while "
        "its servo settles. The error is zfab's RMS from its lock. SD and MAD are the standard "
        "and median absolute deviations of all raw offsets, rejected ones too, after the first "
        "sixth of the run.",
        {
            name: VETH_CLOCKS.part(name)
            for name in ("error", "zfab, SD", "ptp4l, SD", "zfab, MAD", "ptp4l, MAD")
        },
        [
            Comparison("error", None, 1, at_most=True, amount=250),
            Comparison("zfab, SD", "ptp4l, SD", 1, at_most=True),
            Comparison("zfab, MAD", "ptp4l, MAD", 1, at_most=True),
        ],
        unit=NANOSECONDS,
    ),
]
