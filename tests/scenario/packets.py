"""Gen-Z packets and their Ethernet frames, sharing no code with the product that they test."""

from __future__ import annotations

import socket
import struct
from collections.abc import Iterable
from dataclasses import dataclass

ETHERTYPE = 0x88B5
FRAME_MIN = 60
PACKETS_OFFSET = 20

ACK = 0x00
READ_RESPONSE = 0x01
WRITE = 0x04
READ = 0x1B

NO_ERROR = 0x00
INV_ACC_PERM = 0x07

HAS_RKEY = 1 << 22


def reflected_crc(value: int, bits: int, polynomial: int, ones: int) -> int:
    crc = ones
    for position in range(bits):
        crc = crc >> 1 ^ (polynomial if (crc ^ value >> position) & 1 else 0)
    return crc ^ ones


def pcrc(vc: int, words: int) -> int:
    return reflected_crc(vc << 7 | words, 12, 0x3D, 0x3F)


def ecrc(covered: bytes) -> bytes:
    crc = reflected_crc(int.from_bytes(covered, "little"), 8 * len(covered), 0xAF23DA, 0xFFFFFF)
    return crc.to_bytes(3, "little")


def seal(packet: bytes) -> bytes:
    """The packet with its last three bytes replaced by the right ECRC."""
    return packet[:-3] + ecrc(packet[:-3])


@dataclass(frozen=True)
class Packet:
    dcid: int
    scid: int
    opcode: int
    tag: int = 0
    flags: int = 0  # the third word, apart from the Access Key and the deadline
    body: bytes = b""  # between the third word and the last
    deadline: int = 0
    akey: int = 0
    vc: int = 0
    ocl: int = 0

    def encode(self) -> bytes:
        words = 4 + len(self.body) // 4
        dcid = self.dcid & 0x1F | (self.dcid >> 5 & 0xF) << 8 | (self.dcid >> 9) << 16
        length = (words & 7) << 5 | (words >> 3) << 12
        first = dcid | length | self.vc << 19 | (self.opcode & 3) << 24 | pcrc(self.vc, words) << 26
        second = self.opcode >> 2 | self.ocl << 3 | self.tag << 8 | self.scid << 20
        third = self.akey | self.deadline << 6 | self.flags
        return seal(struct.pack("<III", first, second, third) + self.body + bytes(4))

    @staticmethod
    def decode(data: bytes) -> Packet:
        """The packet at the start of `data`, whose CRCs must be right."""
        first, second, third = struct.unpack_from("<III", data)
        size = 4 * (first >> 5 & 7 | (first >> 12 & 0xF) << 3)
        packet = Packet(
            dcid=first & 0x1F | (first >> 8 & 0xF) << 5 | (first >> 16 & 7) << 9,
            scid=second >> 20,
            opcode=first >> 24 & 3 | (second & 7) << 2,
            tag=second >> 8 & 0xFFF,
            flags=third & ~0xFFFF,
            body=data[12 : size - 4],
            deadline=third >> 6 & 0x3FF,
            akey=third & 0x3F,
            vc=first >> 19 & 0x1F,
            ocl=second >> 3 & 0x1F,
        )
        if first >> 26 != pcrc(packet.vc, size // 4) or seal(data[:size]) != data[:size]:
            raise ValueError(f"wrong CRC in {data[:size].hex()}")
        return packet

    @property
    def reason(self) -> int:
        """Of a response."""
        return self.flags >> (28 if self.opcode == READ_RESPONSE else 26)

    @property
    def payload(self) -> bytes:
        """Of a Read Response."""
        return self.body[: len(self.body) - (self.flags >> 24 & 3)]


@dataclass(frozen=True)
class Target:
    """Where a Core 64 request goes."""

    cid: int
    address: int
    rkey: int | None = None

    def request(self, scid: int, opcode: int, tag: int, flags: int, payload: bytes) -> Packet:
        key = b"" if self.rkey is None else struct.pack("<I", self.rkey)
        body = key + struct.pack("<II", *divmod(self.address, 1 << 32)) + payload
        return Packet(self.cid, scid, opcode, tag, flags | (HAS_RKEY if key else 0), body)

    def read(self, scid: int, size: int, tag: int = 0) -> Packet:
        return self.request(scid, READ, tag, size << 23, b"")

    def write(self, scid: int, data: bytes, tag: int = 0) -> Packet:
        padding = -len(data) % 4
        return self.request(scid, WRITE, tag, padding << 30, data + bytes(padding))


def frame(
    *packets: bytes,
    version: int = 1,
    link_id: int = 0,
    fabric_id: int = 0,
    ethertype: int = ETHERTYPE,
) -> bytes:
    ethernet = bytes.fromhex("ffffffffffff 020000000001") + struct.pack(">H", ethertype)
    link = struct.pack(">BBHH", version << 4, len(packets), link_id, fabric_id)
    return (ethernet + link + b"".join(packets)).ljust(FRAME_MIN, b"\0")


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
