"""Whether what a node holds stays flat, by readings of `zfab show resources` at rest."""

from __future__ import annotations

from dataclasses import dataclass

from lab import Row

from .testbed import Testbed

KIB = 1 << 10

#: Counts may not rise at all. Memory may by this much, as caches fill and rings are first touched.
ALLOWANCES = {
    "resident_bytes": 1024 * KIB,
    "heap_bytes": 64 * KIB,
    "buffers_in_use": 0,
    "descriptors": 0,
    "threads": 0,
}

#: With fewer readings than this, memory is still being touched for the first time.
READINGS_FOR_MEMORY = 100


@dataclass
class Trend:
    key: str
    early: int
    late: int
    judged: bool

    @property
    def rises(self) -> bool:
        return self.judged and self.late - self.early > ALLOWANCES[self.key]


def read(testbed: Testbed, node: str) -> Row:
    """The least of a few, as a keep-alive has a buffer for a moment and a caller a descriptor."""
    rows = [row for _ in range(3) for row in testbed.show(node, "resources")]
    return {key: min(row[key] for row in rows) for key in ALLOWANCES}


def trends(readings: list[Row]) -> list[Trend]:
    """From the second quarter to the last. A leak raises the least reading; a burst does not."""
    quarter = max(len(readings) // 4, 1)
    early, late = readings[quarter : 2 * quarter] or readings, readings[-quarter:]
    return [
        Trend(
            key,
            min(reading[key] for reading in early),
            min(reading[key] for reading in late),
            not allowance or len(readings) >= READINGS_FOR_MEMORY,
        )
        for key, allowance in ALLOWANCES.items()
    ]
