"""The results as a table and as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from statistics import median

from .node import Json
from .results import Outcome, Result

HEADINGS = ["Work", "Measured", "Against", "Ratio", "Spread", "Target", "Result"]


def figure(value: float) -> str:
    return f"{value:.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"


def rate_cell(label: str, rates: Sequence[float], unit: str) -> str:
    return f"{label}: {figure(median(rates))} {unit}" if rates else label


def cells(result: Result, outcome: Outcome) -> list[str]:
    comparison, ratios = outcome.comparison, outcome.ratios
    unit = result.row.unit_of(comparison)
    target = f"{comparison.target:.2f}" if comparison.target else "none"
    if comparison.at_most:
        target = f"at most {target}"
    return [
        rate_cell(comparison.ours, outcome.ours, unit),
        rate_cell(comparison.other or f"{comparison.amount:g} {unit}", outcome.other, unit),
        f"{median(ratios):.2f}" if ratios else "",
        f"{min(ratios):.2f}-{max(ratios):.2f}" if len(ratios) > 1 else "",
        target + (" in spread" if comparison.within_noise else ""),
        outcome.verdict if comparison.target or not ratios else "measured",
    ]


def remarks(result: Result) -> Iterator[str]:
    for label in result.row.runs:
        samples = result.samples.get(label, [])
        parts = [f"skipped, as {result.skipped[label]}"] if label in result.skipped else []
        parts += [f"failed: {result.failed[label]}"] if label in result.failed else []
        for name in samples[0].figures if samples else []:
            values = sorted(sample.figures[name] for sample in samples)
            ends = dict.fromkeys([figure(values[0]), figure(values[-1])])
            parts.append(f"{name}: {(' to ' if values[0] < 0 else '-').join(ends)}")
        parts += dict.fromkeys(text for s in samples for text in (s.settings, s.shortfall) if text)
        if parts:
            yield f"{result.row.name}, {label}: {'; '.join(parts)}"


def table(results: Sequence[Result], conditions: Json, markdown: bool) -> str:
    grid = [HEADINGS]
    for result in results:
        for number, outcome in enumerate(result.outcomes):
            grid.append(["" if number else result.row.work, *cells(result, outcome)])
    if markdown:
        grid.insert(1, ["---"] * len(HEADINGS))
        lines = [f"| {' | '.join(line)} |" for line in grid]
    else:
        widths = [max(map(len, column)) for column in zip(*grid)]
        lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in grid]
    notes = [remark for result in results for remark in remarks(result)]
    notes.append("; ".join(f"{name}: {value}" for name, value in conditions.items()))
    return "\n".join([*lines, "", *(f"- {note}" for note in notes)])


def as_json(results: Sequence[Result], conditions: Json) -> Json:
    def comparison(outcome: Outcome) -> Json:
        ratio = median(outcome.ratios) if outcome.ratios else None
        measured = {"ratio": ratio, "ratios": outcome.ratios, "verdict": outcome.verdict}
        return asdict(outcome.comparison) | measured

    def row(result: Result) -> Json:
        return {
            "name": result.row.name,
            "work": result.row.work,
            "method": result.row.method,
            "verdict": result.verdict,
            "comparisons": [comparison(outcome) for outcome in result.outcomes],
            "samples": {label: list(map(asdict, s)) for label, s in result.samples.items()},
            "skipped": result.skipped,
            "failed": result.failed,
        }

    return {"conditions": conditions, "rows": [row(result) for result in results]}
