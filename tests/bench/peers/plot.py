"""The results as an SVG bar plot: ratios beside their targets, and the rates behind them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from html import escape
from statistics import median

from .node import Json
from .report import figure
from .results import Outcome, Result

WIDTH, TOP, LINE, ROW_GAP, MARGIN = 1040, 74, 36, 10, 16
RATIO_LEFT, RATIO_WIDTH = 270, 250
RATE_LEFT, RATE_WIDTH = 730, 180
FONT = 'font-family="sans-serif" font-size="12"'
INK, FAINT, RULE = "#1f2328", "#59636e", "#e1e4e8"
OURS, OTHER, SHORT = "#1f6feb", "#afb8c1", "#e08a1e"


def text(x: float, y: float, words: str, fill: str = INK, more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y + 4:.1f}" fill="{fill}" {more}>{escape(words)}</text>'


def bar(x: float, y: float, width: float, height: float, fill: str) -> str:
    """Centred on y."""
    place = f'x="{x:.1f}" y="{y - height / 2:.1f}"'
    return f'<rect {place} width="{width:.1f}" height="{height}" fill="{fill}"/>'


def ratio_bar(outcome: Outcome, y: float, scale: float) -> Iterator[str]:
    if not outcome.ratios:
        yield text(RATIO_LEFT + 4, y, outcome.verdict, FAINT)
        return
    ratio, low, high = median(outcome.ratios), min(outcome.ratios), max(outcome.ratios)
    yield bar(RATIO_LEFT, y, ratio * scale, 16, OURS if outcome.verdict == "met" else SHORT)
    yield bar(RATIO_LEFT + low * scale, y, (high - low) * scale, 1.5, INK)
    if outcome.comparison.target:
        yield bar(RATIO_LEFT + outcome.comparison.target * scale - 1, y, 2, 26, INK)
    x = RATIO_LEFT + RATIO_WIDTH + 12
    yield text(x, y, f"{ratio:.2f} {outcome.verdict if outcome.comparison.target else 'measured'}")
    if outcome.comparison.at_most:
        yield text(x, y + 13, "less is better", FAINT, 'font-size="10"')


def rate_bars(outcome: Outcome, unit: str, y: float, scale: float) -> Iterator[str]:
    comparison = outcome.comparison
    sides = [(comparison.ours, outcome.ours, OURS)]
    sides += [(comparison.other, outcome.other, OTHER)] if comparison.other else []
    for number, (label, rates, fill) in enumerate(sides):
        level = y + 14 * number - 7 * (len(sides) - 1)
        yield text(RATE_LEFT - 6, level, label, FAINT, 'text-anchor="end" font-size="11"')
        if rates:
            width, words = median(rates) * scale, f"{figure(median(rates))} {unit}"
            yield bar(RATE_LEFT, level, width, 11, fill)
            yield text(RATE_LEFT + width + 5, level, words, more='font-size="11"')


def headings(highest: int, bottom: float) -> Iterator[str]:
    bold = 'font-weight="bold"'
    yield text(RATIO_LEFT, 20, "Ratio", more=bold)
    yield text(RATIO_LEFT, 38, "Bar: median. Line: range. Upright: target.", FAINT)
    yield text(RATE_LEFT, 20, "Rates", more=bold)
    yield text(RATE_LEFT, 38, "Medians, on virtual ports.", FAINT)
    for tick in range(0, highest + 1, math.ceil(highest / 8)):
        x = RATIO_LEFT + RATIO_WIDTH * tick / highest
        yield text(x, TOP - 12, str(tick), FAINT, 'text-anchor="middle" font-size="11"')
        yield bar(x - 0.5, (TOP + bottom) / 2, 1, bottom - TOP, RULE)


def svg(results: Sequence[Result], conditions: Json) -> str:
    every = [(r.row.unit_of(o.comparison), o) for r in results for o in r.outcomes]
    highest = math.ceil(max(max([*o.ratios, o.comparison.target]) for _, o in every))
    parts, y = [], float(TOP)
    for result in results:
        parts.append(bar(MARGIN, y, WIDTH - 2 * MARGIN, 1, RULE))
        y += ROW_GAP / 2
        parts.append(text(MARGIN, y + LINE / 2, result.row.work))
        for outcome in result.outcomes:
            unit = result.row.unit_of(outcome.comparison)
            fastest = max((r for u, o in every if u == unit for r in o.ours + o.other), default=1)
            parts += ratio_bar(outcome, y + LINE / 2, RATIO_WIDTH / highest)
            parts += rate_bars(outcome, unit, y + LINE / 2, RATE_WIDTH / fastest)
            y += LINE
        y += ROW_GAP / 2
    footer = f"{conditions['cpu']}, zfab {conditions['zfab']}, DPDK {conditions['dpdk']}"
    size = f'width="{WIDTH}" height="{y + 36:.0f}" viewBox="0 0 {WIDTH} {y + 36:.0f}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} {FONT}>',
            "<title>zfab beside its peers</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            *headings(highest, y),
            *parts,
            text(MARGIN, y + 18, footer, FAINT),
            "</svg>\n",
        ]
    )
