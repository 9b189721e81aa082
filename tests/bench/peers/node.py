"""A zfab node started as users start it, and its socket."""

from __future__ import annotations

import contextlib
import json
import socket
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .rig import PATIENCE, Invalid, Rig, find_program, last_words, running, wait_until

CONTROL_WRITE_MAX = 4096

Json = dict[str, Any]


class Node:
    def __init__(self, rig: Rig, pid: int, connection: socket.socket) -> None:
        self.rig = rig
        self.pid = pid
        self.connection = connection
        self.replies = connection.makefile("rb")

    def call(self, name: str, **arguments: object) -> Any:
        request = {"version": 1, "call": name, **arguments}
        self.connection.sendall(json.dumps(request).encode() + b"\n")
        reply = json.loads(self.replies.readline() or '{"error": "the node has gone"}')
        if "error" in reply:
            raise Invalid(f"{name}: {reply['error']}")
        return reply.get("result")

    def show(self, topic: str) -> list[Json]:
        page = self.call("show", topic=topic)
        rows: list[Json] = page["rows"]
        while page["next"] is not None:
            page = self.call("show", topic=topic, **{"from": page["next"]})
            rows += page["rows"]
        return rows

    def control_read(self, component: str, address: int, size: int) -> bytes:
        """In band, as is control_write()."""
        reply = self.call("control-read", component=component, address=hex(address), size=size)
        return bytes.fromhex(reply["data"])

    def control_write(self, component: str, address: int, data: bytes) -> None:
        for at in range(0, len(data), CONTROL_WRITE_MAX):
            part = data[at : at + CONTROL_WRITE_MAX].hex()
            self.call("control-write", component=component, address=hex(address + at), data=part)

    def set_bit(self, component: str, address: int, bit: int) -> None:
        word = int.from_bytes(self.control_read(component, address, 4), "little")
        self.control_write(component, address, (word | 1 << bit).to_bytes(4, "little"))

    def command(self, *words: object) -> list[str]:
        return [str(word) for word in (self.rig.zfab, "--socket", socket_of(self.rig), *words)]

    @contextlib.contextmanager
    def profiled(self) -> Iterator[None]:
        """Records the workers during the block, if the rig asks for that."""
        if not self.rig.profile:
            yield
            return
        threads = Path(f"/proc/{self.pid}/task").iterdir()
        workers = [t.name for t in threads if (t / "comm").read_text().startswith("zfab-worker")]
        ours, theirs = socket.socketpair()
        control = theirs.fileno()
        command = [find_program("perf"), "record", f"--output={self.rig.profile}", "--delay=-1"]
        command += [f"--tid={','.join(workers)}", f"--control=fd:{control},{control}"]
        log = self.rig.directory / "perf.log"
        with ours, theirs, running([*command, "--no-buildid-cache"], log, pass_fds=[control]):
            theirs.close()
            ours.settimeout(PATIENCE)
            try:
                ours.sendall(b"enable\n")
                enabled = ours.recv(16)
            except ConnectionError:
                enabled = b""
            if not enabled:
                raise Invalid(f"perf did not record: {last_words(log)}")
            yield


def socket_of(rig: Rig) -> Path:
    return rig.directory / "zfab.sock"


def connect(rig: Rig, process: subprocess.Popen[bytes], log: Path) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    path = str(socket_of(rig))
    wait_until(lambda: process.poll() is not None or not connection.connect_ex(path), "zfab starts")
    if process.poll() is not None:
        connection.close()
        raise Invalid(f"zfab did not start: {last_words(log)}")
    connection.settimeout(2 * PATIENCE)
    return connection


@contextlib.contextmanager
def ready(rig: Rig, process: subprocess.Popen[bytes], log: Path) -> Iterator[Node]:
    """The node that `process` runs, once its manager has brought the fabric up."""
    with connect(rig, process, log) as connection:
        node = Node(rig, process.pid, connection)
        with node.replies:
            waited = node.call("wait", timeout_ms=1000 * PATIENCE)
            if waited["outcome"] != "ready":
                raise Invalid(f"the fabric did not come up: {waited}")
            yield node


@contextlib.contextmanager
def started(
    rig: Rig, topology: Json, workers: int = 1, prefix: Sequence[str] = ()
) -> Iterator[Node]:
    """A node with pinned, busy workers, whose fabric is up."""
    file, log = rig.directory / "fabric.json", rig.directory / "zfab.log"
    file.write_text(json.dumps(topology))
    options = ["--socket", socket_of(rig), "--poll", "busy", "--workers", workers]
    command = [*prefix, rig.zfab, "run", file, *options, "--", rig.lcores(workers)]
    with running(command, log) as process, ready(rig, process, log) as node:
        yield node
    if process.returncode:
        raise Invalid(f"zfab exited with {process.returncode}: {last_words(log)}")
