"""A transfer that goes on while a test breaks things."""

from __future__ import annotations

import contextlib
import random
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from lab import MIB, Lab


@dataclass
class Tally:
    rounds: int = 0
    failure: str = ""


@contextlib.contextmanager
def verified_traffic(lab: Lab, region: str, size: int = MIB) -> Iterator[Tally]:
    """Writes new data and reads it back, again and again. No command may fail, or byte differ."""
    tally, stopping = Tally(), threading.Event()

    def work() -> None:
        while not stopping.is_set() and not tally.failure:
            data = random.Random(tally.rounds).randbytes(size)
            wrote = lab.zfab("write", region, 0, "--as", "host0", stdin=data, status=None)
            read = lab.zfab("read", region, 0, size, "--as", "host0", status=None)
            if wrote.status or read.status or read.bytes != data:
                tally.failure = wrote.err + read.err or "the data came back changed"
            tally.rounds += 1

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield tally
    finally:
        stopping.set()
        thread.join()
    assert tally.rounds and not tally.failure, tally.failure
