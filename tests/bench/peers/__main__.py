"""Measures zfab beside its peers, on the same ports, frames and cores, and prints the targets.

zfab runs as users run it, with its manager and one busy worker. It checks both CRCs and the Access
Key, lowers the deadline and updates the ECRC. Rates come from each forwarder's own counters, and a
zfab run fails unless those add up. Contenders take turns, each in a new process; a ratio is the
median over the repeats, and its spread is their range. All ports are virtual. Use a quiet machine.

The exit status is 1 if a run failed, but not if a row is short or skipped.
"""

from __future__ import annotations

import argparse
import json
import os
import signal
import sys
import tempfile
import textwrap
from pathlib import Path

from . import conditions, plot, report
from .results import Result, measure, profile
from .rig import Rig
from .rows import ROWS

SOURCE = Path(__file__).resolve().parents[3]


def core_list(text: str) -> tuple[int, ...]:
    cores, allowed = tuple(map(int, text.split(","))), os.sched_getaffinity(0)
    if len(cores) not in (2, 3) or len(allowed.intersection(cores)) != len(cores):
        raise argparse.ArgumentTypeError(f"name two or three different cores of {sorted(allowed)}")
    return cores


def make_parser() -> argparse.ArgumentParser:
    methods = (
        textwrap.fill(f"  {row.name:14}{row.method}", 100, subsequent_indent=" " * 16)
        for row in ROWS
    )
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog="rows:\n" + "\n".join(methods),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="the rows to run; by default all")
    add("--duration", type=float, default=1.0, metavar="SECONDS", help="of a run (%(default)s)")
    add("--repeats", type=int, default=3, metavar="N", help="runs of each contender (%(default)s)")
    add(
        "--cores",
        type=core_list,
        default=",".join(map(str, sorted(os.sched_getaffinity(0))[-3:])),
        metavar="A,B[,C]",
        help="for control threads, the forwarder, and a second worker (%(default)s)",
    )
    add("--zfab", type=Path, default=SOURCE / "build/zfab", metavar="PATH", help="another binary")
    add("--markdown", action="store_true", help="print the table as Markdown")
    add("--json", type=Path, metavar="FILE", help="save every sample, the CPU and the versions")
    add("--svg", type=Path, metavar="FILE", help="save a bar plot of the ratios and rates")
    add("--profile", type=Path, metavar="DIR", help="perf record the workers, in an extra run")
    return parser


def parse() -> argparse.Namespace:
    parser = make_parser()
    options = parser.parse_intermixed_args()
    names = [row.name for row in ROWS]
    for name in options.rows:
        if name not in names:
            parser.error(f"there is no row '{name}'; choose from {', '.join(names)}")
    if not 0 < options.duration <= 3600 or options.repeats < 1:
        parser.error("--duration must be above 0 and at most 3600, and --repeats at least 1")
    if not options.zfab.is_file():
        parser.error(f"there is no {options.zfab}; run ./dev build")
    for file in (options.json, options.svg):
        if file and (file.is_dir() or not os.access(file.parent, os.W_OK)):
            parser.error(f"cannot write {file}")
    return options


def announce(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)


def run_rows(options: argparse.Namespace, rig: Rig) -> list[Result]:
    results = []
    for row in ROWS:
        if row.name in options.rows or not options.rows:
            results.append(measure(row, rig, options.repeats, announce))
            if options.profile:
                options.profile.mkdir(parents=True, exist_ok=True)
                profile(results[-1], rig, options.profile)
    announce("")
    return results


def main() -> int:
    options = parse()
    os.sched_setaffinity(0, options.cores[:1])
    with tempfile.TemporaryDirectory(prefix="zfab-bench-") as directory:
        rig = Rig(options.zfab.resolve(), Path(directory), options.cores, options.duration)
        described = conditions.describe(rig, options.repeats)
        results = run_rows(options, rig)
    print(report.table(results, described, options.markdown))
    if options.json:
        options.json.write_text(json.dumps(report.as_json(results, described), indent=2) + "\n")
    if options.svg:
        options.svg.write_text(plot.svg(results, described))
    return int(any(result.failed for result in results))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
