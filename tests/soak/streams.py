"""The programs that load the fabric. tests/programs/soak_stream.c is one of them."""

from __future__ import annotations

import queue
import subprocess
import threading
from dataclasses import astuple, dataclass
from pathlib import Path

from lab import ZFAB, Lab

from .fabric import Route
from .testbed import PATIENCE, Stuck

PROGRAM = ZFAB.parent / "tests/programs/soak_stream"


@dataclass
class Work:
    bytes_written: int = 0
    bytes_read: int = 0
    atomics: int = 0

    def __add__(self, other: Work) -> Work:
        return Work(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other))))


class Stream:
    """It starts at rest."""

    def __init__(self, lab: Lab, route: Route, sockets: dict[str, Path], seed: int, pace: int):
        ends = [word for end in (route.writer, route.reader) for word in (sockets[end], end)]
        self.route = route
        self.work = Work()
        #: What it has reported, until somebody takes that away.
        self.wrong: list[str] = []
        self.failures: list[str] = []
        self.rests: queue.Queue[Work | None] = queue.Queue()
        self.process = subprocess.Popen(
            list(map(str, [PROGRAM, route.region, route.lane, seed, pace, *ends])),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=lab.environment,
            start_new_session=True,
        )
        self.listener = threading.Thread(target=self.listen, daemon=True)
        self.listener.start()

    def listen(self) -> None:
        assert self.process.stdout
        for line in map(bytes.decode, self.process.stdout):
            verb, *counts = line.split()
            if verb == "rested":
                self.rests.put(Work(*map(int, counts)))
            else:
                (self.failures if verb == "failed" else self.wrong).append(line.strip())
        self.rests.put(None)

    def order(self, letter: bytes) -> None:
        assert self.process.stdin
        self.process.stdin.write(letter)
        self.process.stdin.flush()

    def go(self) -> None:
        self.order(b"g")

    def await_rest(self) -> None:
        try:
            work = self.rests.get(timeout=PATIENCE)
        except queue.Empty:
            cause = self.failures[-1] if self.failures else "an operation never completed"
            raise Stuck(f"after {PATIENCE} s, stream {self.route} is stuck: {cause}") from None
        if work is None:
            raise Stuck(f"stream {self.route} exited with {self.process.wait()}")
        self.work = work

    def stop(self) -> int:
        """Returns its exit status."""
        assert self.process.stdin and self.process.stdout
        self.process.stdin.close()
        try:
            self.process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            self.process.kill()
        self.listener.join()
        self.process.stdout.close()
        return self.process.wait()


def rest(streams: list[Stream]) -> None:
    """Returns once each has finished what it was doing, and has read its whole lane back."""
    for stream in streams:
        stream.order(b"r")
    for stream in streams:
        stream.await_rest()
