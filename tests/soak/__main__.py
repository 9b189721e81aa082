"""Soaks three nodes in network namespaces of their own: verified reads, writes and atomics, under
random faults, hot-plug, manager takeovers and time sync. docs/soak.md says what is checked.

The exit status is 1 if a check failed. The nodes' logs are then kept.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from lab import ZFAB, Lab
from network import Network

from . import report, streams
from .run import Soak
from .testbed import Stuck, Testbed


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    add = parser.add_argument
    add("--minutes", type=float, default=20, metavar="N", help="%(default)s, or 0 for one round")
    add("--seed", type=int, default=random.getrandbits(32), metavar="S", help="by default a new one")
    add("--pace", type=int, default=50, metavar="N", help="a stream's steps a second (%(default)s)")
    add("--keep", action="store_true", help="keep the logs and readings of a run that passes too")
    options = parser.parse_args()
    if not 0 <= options.minutes < math.inf or options.pace < 1:
        parser.error("--minutes must be 0 or more, and --pace at least 1")
    for program in (ZFAB, streams.PROGRAM):
        if not program.is_file():
            parser.error(f"there is no {program}; run ./dev build")
    return options


def gain_namespaces() -> None:
    """An ordinary user starts over as the root of a user namespace."""
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    probe = subprocess.run([*unshare, "true"], capture_output=True, text=True, check=False)
    if probe.returncode:
        sys.exit(f"soak: cannot make a network namespace; run it as root ({probe.stderr.strip()})")
    if os.geteuid():
        os.execvp("unshare", [*unshare, *sys.orig_argv])


def tell(directory: Path, text: str) -> None:
    """Adds a line to the journal. A terminal shows the latest."""
    with (directory / "journal").open("a") as file:
        print(time.strftime("%FT%TZ", time.gmtime()), text, file=file)
    if sys.stderr.isatty():
        print(f"\r\033[K{text[:79]}", end="\r", file=sys.stderr, flush=True)


def soak_in(directory: Path, options: argparse.Namespace) -> list[str]:
    """Prints the report, and returns the problems."""
    lab, problems, soak = Lab(directory), [], None
    with ExitStack() as cleanup:
        network = Network()
        cleanup.callback(network.close)
        cleanup.callback(lambda: problems.extend(lab.finish()))
        try:
            testbed = Testbed(lab, network)
            soak = Soak(testbed, options.seed, options.pace, partial(tell, directory))
            cleanup.callback(soak.stop)
            soak.begin()
            soak.run(options.minutes * 60)
            problems += soak.omissions() + soak.leaks()
        except (Stuck, AssertionError, OSError, json.JSONDecodeError) as cause:
            problems.append(f"the soak could not go on: {str(cause) or repr(cause)}")
        except KeyboardInterrupt:
            problems.append("the soak was interrupted")
    tell(directory, "finished")
    if soak is None:
        return problems
    (directory / "resources.json").write_text(json.dumps(soak.readings))
    print(report.summary(soak))
    return soak.problems + problems


def main() -> int:
    options = parse()
    gain_namespaces()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    directory, start = Path(tempfile.mkdtemp(prefix="zfab-soak-")), time.monotonic()
    print(f"soaking for {options.minutes:g} minutes with --seed {options.seed}, in {directory}\n")
    sys.stdout.flush()
    problems = soak_in(directory, options)
    print(*(f"\nproblem: {problem}" for problem in problems), sep="")
    print("FAILED" if problems else "passed", f"after {(time.monotonic() - start) / 60:.1f} minutes")
    if problems or options.keep:
        print(f"the journal and the nodes' logs are in {directory}")
    else:
        shutil.rmtree(directory)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
