"""What a soak did and found, in a screenful."""

from __future__ import annotations

import statistics
import textwrap
from collections import Counter

from lab import MIB

from . import resources
from .run import Soak


def entry(heading: str, text: str) -> str:
    line = f"{heading:10}{text}"
    return textwrap.fill(line, 100, subsequent_indent=" " * 10, break_on_hyphens=False)


def listing(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common()) or "none"


def trend_text(trend: resources.Trend) -> str:
    unit = resources.KIB if trend.key.endswith("_bytes") else 1
    text = f"{trend.early // unit:,} to {trend.late // unit:,}"
    return text if trend.judged else f"({text})"


def resource_table(soak: Soak) -> list[str]:
    trends = {node: resources.trends(rows) for node, rows in soak.readings.items() if rows}
    rows = [["NODE", *(key.replace("_bytes", "_KiB").upper() for key in resources.ALLOWANCES)]]
    rows += ([node, *map(trend_text, each)] for node, each in trends.items())
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if not all(trend.judged for each in trends.values() for trend in each):
        lines.append("The run was too short to judge the figures in brackets.")
    return lines


def summary(soak: Soak) -> str:
    work, totals, errors = soak.work(), soak.packets.totals, soak.clock_errors or [0]
    written, read = work.bytes_written / MIB, work.bytes_read / MIB
    lines = [
        entry("faults", f"{soak.episodes} episodes: {listing(soak.faults)}"),
        entry("effects", f"{listing(soak.effects)}, "
              f"operations that failed while cut off {soak.excused_failures:,}"),
        entry("data", f"{written:,.0f} MiB written, {read:,.0f} MiB read and compared, "
              f"{work.atomics:,} atomics"),
        entry("packets", f"{totals['originated']:,} made, {totals['retransmitted']:,} repeated"),
        entry("drops", listing(soak.packets.drops)),
        entry("clocks", f"error after an episode: median {statistics.median(errors):,.0f} ns, "
              f"largest {max(errors):,} ns"),
        "",
        *resource_table(soak),
    ]
    return "\n".join(lines)
