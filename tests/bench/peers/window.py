"""A node's counters over the measured time, and the checks that they add up.

The replay never stops, so no two counters are read at the same instant. All are therefore read
twice at each end, which gives a least and a most that each can have risen by over one same time.
"""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from .node import Node
from .rig import WARM_UP, Invalid, timed, wait_until

#: The most frames that a worker can have taken in and not yet accounted for.
IN_FLIGHT = 4096

#: What the manager causes by repeating a request. Replayed packets have no Next Header to repeat.
CONTROL_REPEATS = ("drop duplicate-request", "drop stale-request", "drop stale-response")

#: Under names such as "node received", "sw0.1 rx_packets", "out0 tx_frames" and "drop bad-akey".
Counts = Counter[str]


def counts_of(node: Node, *topics: str) -> Counts:
    counts: Counts = Counter()
    for topic in topics:
        for row in node.show(topic):
            if topic == "drops":
                counts[f"drop {row['reason']}"] += row["count"]
                continue
            place = row.get("where") or row["name"]
            counts.update({f"{place} {k}": v for k, v in row.items() if isinstance(v, int)})
    return counts


@dataclass(frozen=True)
class Window:
    seconds: float
    risen: Counts
    least: Counts
    most: Counts

    def rate(self, *names: str) -> float:
        """Of counters that `show counters` has."""
        count = sum(self.risen[name] for name in names)
        if not count:
            raise Invalid(f"{' and '.join(names)} did not rise")
        return count / self.seconds

    def expect_equal(self, name: str, *parts: str, times: int = 1) -> None:
        """That `times` the counter `name` rose by as much as `parts` together."""
        least, most = (sum(counts[part] for part in parts) for counts in (self.least, self.most))
        too_many = least > times * (self.most[name] + IN_FLIGHT)
        too_few = most < times * (self.least[name] - IN_FLIGHT)
        if too_many or too_few or not most:
            raise Invalid(
                f"{' + '.join(parts)} rose by {most}, "
                f"which is not {times} times the {self.most[name]} of {name}"
            )

    def expect_no_drops(self, *but: str) -> None:
        allowed = but + CONTROL_REPEATS
        drops = {n: c for n, c in self.most.items() if n.startswith("drop ") and n not in allowed}
        if drops:
            raise Invalid(f"packets were lost: {drops}")


def wait_for_every_worker(node: Node) -> None:
    """On a loaded machine, a short run may otherwise pass without giving one its core."""

    def received() -> list[int]:
        return [row["received"] for row in node.show("counters") if "received" in row]

    before = received()
    wait_until(lambda: all(a > b for a, b in zip(received(), before)), "each worker receives")


def watch(node: Node, meanwhile: Callable[[float], object] = time.sleep) -> Window:
    """Measures while `meanwhile` spends the rig's duration."""

    def everything() -> Counts:
        return counts_of(node, "counters", "ports", "drops")

    time.sleep(WARM_UP)
    with node.profiled():
        outer_start, inner_start = everything(), everything()
        start, before = timed(lambda: counts_of(node, "counters"))
        meanwhile(node.rig.duration)
        wait_for_every_worker(node)
        end, after = timed(lambda: counts_of(node, "counters"))
        inner_end, outer_end = everything(), everything()
    return Window(end - start, after - before, inner_end - inner_start, outer_end - outer_start)


class Prober:
    """Reads a component's Control Space in band a hundred times a second."""

    def __init__(self, node: Node, component: str) -> None:
        self.node = node
        self.component = component
        self.worst = 0.0

    def __call__(self, duration: float) -> None:
        end = time.monotonic() + duration
        while (asked := time.monotonic()) < end:
            self.node.control_read(self.component, 0, 16)
            self.worst = max(self.worst, time.monotonic() - asked)
            time.sleep(0.01)

    def figures(self) -> dict[str, float]:
        return {"slowest control read, ms": 1000 * self.worst}
