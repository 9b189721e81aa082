"""Runs `zfab capture` beside a test."""

from __future__ import annotations

import re
import signal
from typing import Any

from lab import PATIENCE, Lab, eventually
from pcapng import Capture


class Running:
    """A `zfab capture` that has begun."""

    def __init__(self, lab: Lab, *words: object, to: object = None, **options: Any) -> None:
        name = f"capture{len(lab.processes)}"
        self.log = lab.directory / f"{name}.log"
        self.path = lab.directory / f"{name}.pcapng"
        with self.log.open("wb") as log:
            self.process = lab.spawn("capture", "-w", to or self.path, *words, stderr=log, **options)
        eventually(lambda: "\n" in self.log.read_text(), "the capture begins")
        assert "capturing on" in self.log.read_text()

    def wait(self, status: int = 0) -> None:
        assert self.process.wait(PATIENCE) == status, self.log.read_text()

    def interrupt(self) -> Capture:
        self.process.send_signal(signal.SIGINT)
        self.wait()
        return self.read()

    def totals(self) -> tuple[int, ...]:
        [totals] = re.findall(r"(\d+) packets? captured, (\d+) missed", self.log.read_text())
        return tuple(map(int, totals))

    def read(self, data: bytes | None = None) -> Capture:
        """The file, which must agree with what the terminal said."""
        capture = Capture(data or self.path.read_bytes())
        assert self.totals() == (len(capture.records), sum(capture.missed.values()))
        return capture
