"""What a row is, how its runs alternate, and whether it meets its target."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

from .rig import Invalid, Rig, Run, Sample, Unavailable

MPPS, GBPS, COMPONENTS = "Mpps", "GB/s", "components/ms"
NANOSECONDS, SECONDS, READS = "ns", "s", "M reads/s"
SCALES = {MPPS: 1e6, GBPS: 1e9, COMPONENTS: 1e3, READS: 1e6, NANOSECONDS: 1, SECONDS: 1e9}
#: Worst first, since a row is as good as the worst of its comparisons.
VERDICTS = ["failed", "short", "skipped", "met"]


@dataclass(frozen=True)
class Comparison:
    ours: str
    #: None compares with `amount` of the unit.
    other: str | None
    target: float
    #: Whether it is enough that one repeat reaches the target, rather than their median.
    within_noise: bool = False
    #: Whether less is better, so that the target is the most that the ratio may be.
    at_most: bool = False
    amount: float = 1
    #: In place of the row's.
    unit: str | None = None

    def is_met_by(self, ratios: list[float]) -> bool:
        deciding = ratios if self.within_noise else [median(ratios)]
        return min(deciding) <= self.target if self.at_most else max(deciding) >= self.target


@dataclass(frozen=True)
class Row:
    name: str
    work: str
    method: str
    runs: dict[str, Run]
    comparisons: list[Comparison]
    unit: str = MPPS

    def unit_of(self, comparison: Comparison) -> str:
        return comparison.unit or self.unit


class SharedRun:
    """One run that gives several samples. It is made again once a sample is asked for again."""

    def __init__(self, run: Callable[[Rig], dict[str, Sample]]) -> None:
        self.run = run
        self.unclaimed: dict[str, Sample] = {}

    def part(self, name: str) -> Run:
        def claim(rig: Rig) -> Sample:
            if name not in self.unclaimed:
                self.unclaimed = self.run(rig)
            return self.unclaimed.pop(name)

        return claim


@dataclass(frozen=True)
class Outcome:
    """Of one comparison, with rates in its unit. The lists have an item for each repeat."""

    comparison: Comparison
    verdict: str
    ours: list[float] = field(default_factory=list)
    other: list[float] = field(default_factory=list)
    ratios: list[float] = field(default_factory=list)


@dataclass
class Result:
    row: Row
    samples: dict[str, list[Sample]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    def rates(self, label: str | None, unit: str) -> list[float]:
        if label is None or label in self.failed:
            return []
        return [sample.rate / SCALES[unit] for sample in self.samples.get(label, [])]

    def outcome(self, comparison: Comparison) -> Outcome:
        labels = {comparison.ours, comparison.other}
        unit = self.row.unit_of(comparison)
        ours, other = self.rates(comparison.ours, unit), self.rates(comparison.other, unit)
        for verdict, causes in (("failed", self.failed), ("skipped", self.skipped)):
            if labels & causes.keys():
                return Outcome(comparison, verdict, ours, other)
        ratios = [a / b for a, b in zip(ours, other or [comparison.amount] * len(ours))]
        shortfall = any(sample.shortfall for sample in self.samples[comparison.ours])
        verdict = "met" if comparison.is_met_by(ratios) and not shortfall else "short"
        return Outcome(comparison, verdict, ours, other, ratios)

    @property
    def outcomes(self) -> list[Outcome]:
        return [self.outcome(comparison) for comparison in self.row.comparisons]

    @property
    def verdict(self) -> str:
        return min((outcome.verdict for outcome in self.outcomes), key=VERDICTS.index)


def attempt(result: Result, label: str, rig: Rig) -> Sample | None:
    if label in result.skipped or label in result.failed:
        return None
    try:
        return result.row.runs[label](rig)
    except Unavailable as cause:
        result.skipped[label] = str(cause)
    except (Invalid, OSError, subprocess.TimeoutExpired) as cause:
        result.failed[label] = str(cause)
    return None


def measure(row: Row, rig: Rig, repeats: int, announce: Callable[[str], None]) -> Result:
    """Each repeat starts every contender afresh, in the opposite order to the repeat before."""
    result = Result(row)
    for repeat in range(repeats):
        for label in list(row.runs)[:: -1 if repeat % 2 else 1]:
            announce(f"{row.name}, {repeat + 1} of {repeats}: {label}")
            if sample := attempt(result, label, rig):
                result.samples.setdefault(label, []).append(sample)
    return result


def profile(result: Result, rig: Rig, directory: Path) -> None:
    """Runs zfab once more for each comparison, since being recorded slows it."""
    for label in dict.fromkeys(comparison.ours for comparison in result.row.comparisons):
        name = re.sub(r"\W+", "-", f"{result.row.name} {label}".lower())
        attempt(result, label, replace(rig, profile=directory / f"{name}.data"))
