"""A strict reader of the pcapng that zfab writes, sharing no code with it."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from dataclasses import dataclass

from packets import PACKETS_OFFSET, Packet

SECTION, INTERFACE, STATISTICS, PACKET = 0x0A0D0D0A, 1, 5, 6


@dataclass(frozen=True)
class Record:
    interface: str
    time: int
    inbound: bool
    frame: bytes
    comment: str
    missed: int

    @property
    def packet(self) -> Packet:
        return Packet.decode(self.frame[PACKETS_OFFSET:])


def blocks(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from("=II", data, at)
        assert size >= 12 and data[at + size - 4 : at + size] == data[at + 4 : at + 8], "cut short"
        yield kind, data[at + 8 : at + size - 4]
        at += size


def options(data: bytes) -> dict[int, bytes]:
    found = {}
    while data != bytes(4):
        code, size = struct.unpack_from("=HH", data)
        found[code] = data[4 : 4 + size]
        data = data[4 + size + -size % 4 :]
    return found


def number(value: bytes) -> int:
    return int(struct.unpack("=Q", value)[0])


class Capture:
    """A whole file: every interface that it describes has its statistics, and they add up."""

    def __init__(self, data: bytes) -> None:
        self.interfaces: list[str] = []
        self.records: list[Record] = []
        self.missed: dict[str, int] = {}
        self.written = 0
        assert next(blocks(data))[0] == SECTION
        for kind, body in blocks(data):
            if kind == INTERFACE:
                self.interfaces.append(options(body[8:])[2].decode())
            elif kind == PACKET:
                self.add_packet(body)
            elif kind == STATISTICS:
                counts = options(body[12:])
                self.missed[self.interfaces[struct.unpack_from("=I", body)[0]]] = number(counts[5])
                self.written += number(counts[8])
        assert sorted(self.missed) == sorted(self.interfaces)
        assert self.written == len(self.records)

    def add_packet(self, body: bytes) -> None:
        interface, high, low, size = struct.unpack_from("=IIII", body)
        extra = options(body[20 + size + -size % 4 :])
        self.records.append(
            Record(
                self.interfaces[interface],
                high << 32 | low,
                {1: True, 2: False}[struct.unpack("=I", extra[2])[0]],
                body[20 : 20 + size],
                extra.get(1, b"").decode(),
                number(extra.get(4, bytes(8))),
            )
        )

    def on(self, interface: str, inbound: bool) -> list[Record]:
        return [r for r in self.records if (r.interface, r.inbound) == (interface, inbound)]
