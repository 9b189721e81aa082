"""Runs the zfab binary as a user would, in a directory of its own."""

from __future__ import annotations

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any

SOURCE = Path(__file__).resolve().parents[2]
ZFAB = Path(os.environ.get("ZFAB", SOURCE / "build" / "zfab")).resolve()
#: For each node whose test does not say how many it has.
WORKERS = os.environ.get("ZFAB_TEST_WORKERS")
PATIENCE = 60
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|Sanitizer: CHECK|runtime error:")
MIB = 1 << 20

RACK = """\
fabric: rack
components:
  host0: {kind: bridge, manager: primary}
  host1: {kind: bridge}
  sw0:   {kind: switch, interfaces: 8}
  mem0:  {kind: memory, size: 1GiB}
links:
  - [host0.0, sw0.0]
  - [host1.0, sw0.1]
  - [sw0.2, mem0.0]
regions:
  scratch: {memory: mem0, size: 64MiB, read-write: [host0], read-only: [host1]}
"""

UNMANAGED = """\
fabric: bare
components:
  host0: {kind: bridge}
  sw0:   {kind: switch}
links: [[host0.0, sw0.0]]
"""

Row = dict[str, Any]


def eventually(condition: Callable[[], object], what: str, period: float = 0.02) -> None:
    deadline = time.monotonic() + PATIENCE / 3
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(period)


def process_lives(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def freeze(process: subprocess.Popen[bytes]) -> None:
    """Returns once every thread has stopped, which is some time after the signal."""
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)


class Result:
    def __init__(self, done: subprocess.CompletedProcess[bytes]) -> None:
        self.status = done.returncode
        self.bytes = done.stdout or b""
        self.out = self.bytes.decode(errors="replace")
        self.err = done.stderr.decode(errors="replace")


class Lab:
    """One test's files, runtime directory and processes."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.runtime = directory / "run"
        self.program = [str(ZFAB)]
        self.processes: list[subprocess.Popen[bytes]] = []
        self.nodes: list[subprocess.Popen[bytes]] = []
        self.daemons: list[int] = []
        self.environment = {key: os.environ[key] for key in os.environ if key != "ZFAB_SOCKET"}
        self.environment.update(
            ZFAB_RUNTIME_DIR=str(self.runtime),
            TMPDIR=str(directory),
            ASAN_OPTIONS=f"log_path={directory}/sanitizer",
            UBSAN_OPTIONS=f"log_path={directory}/sanitizer:print_stacktrace=1",
            TSAN_OPTIONS=f"log_path={directory}/sanitizer:history_size=4",
        )

    def file(self, content: str | bytes, name: str = "fabric.yaml") -> Path:
        path = self.directory / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def command(self, words: Sequence[object], prefix: Sequence[str] = ()) -> list[str]:
        if WORKERS and list(words[:1]) == ["run"] and "--workers" not in words:
            words = ["run", "--workers", WORKERS, *words[1:]]
        return [*prefix, *self.program, *map(str, words)]

    def zfab(
        self,
        *words: object,
        status: int | None = 0,
        stdin: bytes | IO[bytes] = b"",
        stdout: int | IO[bytes] = subprocess.PIPE,
        prefix: Sequence[str] = (),
    ) -> Result:
        """Runs a command to its end, and checks its exit status unless `status` is None."""
        source: dict[str, Any] = {"input": stdin} if isinstance(stdin, bytes) else {"stdin": stdin}
        result = Result(
            subprocess.run(
                self.command(words, prefix),
                stdout=stdout,
                stderr=subprocess.PIPE,
                cwd=self.directory,
                env=self.environment,
                timeout=PATIENCE,
                check=False,
                **source,
            )
        )
        assert not SANITIZER_REPORT.search(result.err), result.err
        assert status in (None, result.status), f"{words} gave {result.status}: {result.err}"
        return result

    def spawn(
        self, *words: object, prefix: Sequence[str] = (), **streams: Any
    ) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(
            self.command(words, prefix), cwd=self.directory, env=self.environment, **streams
        )
        self.processes.append(process)
        return process

    def start(
        self, topology: str = RACK, *options: object, prefix: Sequence[str] = (), wait: bool = True
    ) -> subprocess.Popen[bytes]:
        """Starts a node that must exit with 0, and by default waits until its fabric is up."""
        log = self.directory / f"node{len(self.processes)}.log"
        with log.open("wb") as stream:
            node = self.spawn("run", self.file(topology), *options, prefix=prefix, stderr=stream)
        self.nodes.append(node)
        eventually(
            lambda: "is running on" in log.read_text() or node.poll() is not None, "the node starts"
        )
        assert node.poll() is None, log.read_text()
        if wait:
            self.zfab("wait")
        return node

    def detach(self, topology: str = RACK, *options: object) -> int:
        """Starts a daemon, and returns its process ID."""
        self.zfab("run", self.file(topology), "--detach", *options)
        locks = self.directory.rglob("*.lock")
        (pid,) = {int(lock.read_text().split()[1]) for lock in locks} - set(self.daemons)
        self.daemons.append(pid)
        return pid

    def kill(self, node: subprocess.Popen[bytes]) -> None:
        self.nodes.remove(node)
        node.kill()
        node.wait()

    def show(self, topic: str, *words: object) -> list[Row]:
        rows: list[Row] = json.loads(self.zfab("show", topic, *words, "--json").out)
        return rows

    def by_name(self, topic: str) -> dict[str, Row]:
        return {row["name"]: row for row in self.show(topic)}

    def drops(self) -> dict[tuple[str, str], int]:
        return {(row["where"], row["reason"]): row["count"] for row in self.show("drops")}

    def read(self, region: str, offset: int, length: int, *words: object) -> bytes:
        return self.zfab("read", region, offset, length, *words).bytes

    def round_trip(self, data: bytes, offset: int = 4097) -> None:
        """On RACK: what host0 writes, host1 reads."""
        self.zfab("write", "scratch", offset, "--as", "host0", stdin=data)
        same = self.read("scratch", offset, len(data), "--as", "host1") == data
        assert same, "the data came back changed"

    def finish(self) -> list[str]:
        """Ends all that was started, and returns what went wrong."""
        for pid in filter(process_lives, self.daemons):
            os.kill(pid, signal.SIGTERM)
        for process in self.processes:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=PATIENCE / 3)
            process.kill()
        eventually(lambda: not any(map(process_lives, self.daemons)), "the daemons have gone")
        logs = [path.read_text(errors="replace") for path in self.directory.glob("*.log")]
        reports = [path.read_text() for path in self.directory.glob("sanitizer.*")]
        faults = [text for text in logs + reports if SANITIZER_REPORT.search(text)]
        return faults + [f"a node exited with {n.wait()}: {logs}" for n in self.nodes if n.wait()]
