"""The ten targets: what each runs, and what it must reach."""

from __future__ import annotations

from functools import partial

from . import captures, relay, testpmd
from .results import Comparison, Row

ROWS = [
    Row(
        "relay",
        "Relay, 64-byte frames",
        "The pcap driver replays 256 frames out of memory, and the null driver takes them.",
        {
            "zfab": partial(relay.plain, captures.small),
            "testpmd": partial(testpmd.replaying, captures.small),
        },
        [Comparison("zfab", "testpmd", 0.85)],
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
]
