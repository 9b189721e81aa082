"""A node's counters, asked for on its socket: a command costs too much to poll with."""

from __future__ import annotations

import json
import re
import socket
from pathlib import Path
from typing import Any

from lab import PATIENCE, SOURCE, Lab, Row, eventually

#: What becomes of the requests that a manager repeats because the machine is busy.
REPEATS = ("duplicate-request", "stale-request", "stale-response")

#: Of the memory that a program shares with its bridge.
QUEUE_VERSION, DATA_OFFSET = (
    int(re.findall(rf"ZF_HOST_{name} = (\d+)", (SOURCE / "base/host_queue.h").read_text())[0])
    for name in ("QUEUE_VERSION", "DATA_OFFSET")
)


def call(path: Path, name: str, **arguments: object) -> Any:
    with socket.socket(socket.AF_UNIX) as node, node.makefile() as replies:
        node.settimeout(PATIENCE)
        node.connect(str(path))
        node.sendall(json.dumps({"version": 1, "call": name, **arguments}).encode() + b"\n")
        reply = json.loads(replies.readline())
    assert "error" not in reply, reply["error"]
    return reply["result"]


def rows(path: Path, topic: str) -> list[Row]:
    pages = [call(path, "show", topic=topic)]
    while pages[-1]["next"] is not None:
        pages.append(call(path, "show", topic=topic, **{"from": pages[-1]["next"]}))
    return [row for page in pages for row in page["rows"]]


def socket_of(lab: Lab) -> Path:
    (path,) = lab.runtime.glob("*.sock")
    return path


def counters(path: Path, where: str = "node") -> Row:
    return next(row for row in rows(path, "counters") if row["where"] == where)


def drops(lab: Lab) -> dict[tuple[str, str], int]:
    """All that `zfab show drops` prints but REPEATS."""
    return {place: count for place, count in lab.drops().items() if place[1] not in REPEATS}


def expect_balance(path: Path) -> None:
    """Waits for a moment at which nothing is on its way, since only then must the sums agree."""

    def balanced() -> bool:
        named = sum(row["count"] for row in rows(path, "drops"))
        node = counters(path)
        came = node["received"] + node["originated"]
        return bool(node["dropped"] == named and came == node["sent"] + node["consumed"] + named)

    eventually(balanced, f"every packet on {path.stem} is accounted for")
