"""Whether what a node holds stays flat, by readings of `zfab show resources` that are taken at rest."""

from __future__ import annotations

from dataclasses import dataclass

from lab import Row

KIB = 1 << 10

#: Counts may not rise at all. Memory may by this much, since logs and rings fill up to their bounds.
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


def trends(readings: list[Row]) -> list[Trend]:
    """From the second quarter of the readings to the last. A leak raises the least; a burst does not."""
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
