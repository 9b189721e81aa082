"""Gen-Z packets for tests, from the examples' module, which shares no code with the product."""

from __future__ import annotations

import socket
import struct
import sys
from collections.abc import Iterable
from pathlib import Path

CONFIG = Path(__file__).resolve().parents[2] / "config"
sys.path.insert(0, str(CONFIG))

from genz import (  # noqa: E402, F401
    ACK,
    ETHERTYPE,
    INV_ACC_PERM,
    NO_ERROR,
    PACKETS_OFFSET,
    READ,
    READ_RESPONSE,
    WRITE,
    Packet,
    Target,
    frame,
    seal,
)


def pcap(frames: Iterable[bytes]) -> bytes:
    header = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
    return header + b"".join(struct.pack("<IIII", 0, 0, len(f), len(f)) + f for f in frames)


class External:
    """A component played by a test, on a raw socket."""

    def __init__(self, wire: socket.socket, cid: int) -> None:
        self.wire = wire
        self.cid = cid
        wire.settimeout(10)

    def send(self, *packets: Packet) -> None:
        self.wire.send(frame(*(packet.encode() for packet in packets)))

    def receive(self) -> Packet:
        return Packet.decode(self.wire.recv(65536)[PACKETS_OFFSET:])

    def ask(self, request: Packet) -> Packet:
        self.send(request)
        return self.receive()
