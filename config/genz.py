"""Gen-Z packets, their Ethernet frames and a few registers, for scripts on raw sockets.

Packets and registers have the layouts of Gen-Z Core 1.1. The frame is zfab's own: see docs/wire.md.
"""

from __future__ import annotations

import socket
import struct
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

ETHERTYPE = 0x88B5
FRAME_MIN = 60
PACKETS_OFFSET = 20

# OpClasses, and the opcodes that both have.
CORE64, CONTROL = 0, 1
ACK, READ_RESPONSE, WRITE, READ = 0x00, 0x01, 0x04, 0x1B

# Reasons.
NO_ERROR, UNSUPPORTED_REQ, INV_ACC_PERM, UNSUP_SERV_ADDR_RES = 0x00, 0x02, 0x07, 0x15

# Flags in a packet's third word.
HAS_SUBNETS, HAS_NEXT_HEADER, HAS_RKEY, DIRECTED = 1 << 17, 1 << 18, 1 << 22, 1 << 23


def reflected_crc(crc: int, bits: int, polynomial: int) -> int:
    for _ in range(bits):
        crc = crc >> 1 ^ (polynomial if crc & 1 else 0)
    return crc


ECRC_TABLE = [reflected_crc(byte, 8, 0xAF23DA) for byte in range(256)]


def pcrc(vc: int, words: int) -> int:
    return reflected_crc(0x3F ^ (vc << 7 | words), 12, 0x3D) ^ 0x3F


def seal(packet: bytes) -> bytes:
    """The packet with its last three bytes replaced by the right ECRC."""
    crc = 0xFFFFFF
    for byte in packet[:-3]:
        crc = crc >> 8 ^ ECRC_TABLE[crc & 0xFF ^ byte]
    return packet[:-3] + (crc ^ 0xFFFFFF).to_bytes(3, "little")


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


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
    ocl: int = CORE64
    tail: int = 0  # the byte before the ECRC

    def encode(self) -> bytes:
        words = 4 + len(self.body) // 4
        dcid = self.dcid & 0x1F | (self.dcid >> 5 & 0xF) << 8 | (self.dcid >> 9) << 16
        length = (words & 7) << 5 | (words >> 3) << 12
        first = dcid | length | self.vc << 19 | (self.opcode & 3) << 24 | pcrc(self.vc, words) << 26
        second = self.opcode >> 2 | self.ocl << 3 | self.tag << 8 | self.scid << 20
        third = self.akey | self.deadline << 6 | self.flags
        last = struct.pack("<I", self.tail)
        return seal(struct.pack("<III", first, second, third) + self.body + last)

    @staticmethod
    def decode(data: bytes) -> Packet:
        """The packet at the start of `data`. Raises ValueError if it is damaged."""
        first, second, third = struct.unpack_from("<III", data.ljust(12, b"\0"))
        size = 4 * (first >> 5 & 7 | (first >> 12 & 0xF) << 3)
        vc = first >> 19 & 0x1F
        if not 16 <= size <= len(data):
            raise ValueError(f"wrong length in {data.hex()}")
        if first >> 26 != pcrc(vc, size // 4) or seal(data[:size]) != data[:size]:
            raise ValueError(f"wrong CRC in {data[:size].hex()}")
        return Packet(
            dcid=first & 0x1F | (first >> 8 & 0xF) << 5 | (first >> 16 & 7) << 9,
            scid=second >> 20,
            opcode=first >> 24 & 3 | (second & 7) << 2,
            tag=second >> 8 & 0xFFF,
            flags=third & ~0xFFFF,
            body=data[12 : size - 4],
            deadline=third >> 6 & 0x3FF,
            akey=third & 0x3F,
            vc=vc,
            ocl=second >> 3 & 0x1F,
            tail=data[size - 4],
        )

    @property
    def reason(self) -> int:
        """Of a response."""
        return self.flags >> (28 if self.opcode == READ_RESPONSE else 26)

    @property
    def payload(self) -> bytes:
        """Of a Read Response."""
        return self.body[len(self.sids) : len(self.body) - (self.flags >> 24 & 3)]

    @property
    def sids(self) -> bytes:
        """Between subnets, the body starts with the destination's SID and then the source's."""
        return self.body[:4] if self.flags & HAS_SUBNETS else b""

    def acknowledge(self, reason: int = NO_ERROR) -> Packet:
        flags, sids = reason << 26 | self.flags & HAS_SUBNETS, self.sids[2:] + self.sids[:2]
        return Packet(self.scid, self.dcid, ACK, self.tag, flags, sids, akey=self.akey, ocl=self.ocl)

    def read_response(self, data: bytes) -> Packet:
        empty = self.acknowledge()
        flags = empty.flags | -len(data) % 4 << 24
        return replace(empty, opcode=READ_RESPONSE, flags=flags, body=empty.body + padded(data))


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
        return self.request(scid, WRITE, tag, -len(data) % 4 << 30, padded(data))


@dataclass(frozen=True)
class ControlTarget:
    """Where a control request goes: to `cid`, or by directed relay out of its interface `relay`."""

    cid: int
    mgr_uuid: bytes
    relay: int | None = None

    def request(self, scid: int, opcode: int, address: int, flags: int, data: bytes) -> Packet:
        high, low = divmod(address, 1 << 32)
        body = struct.pack("<II", high << 12 | (self.relay or 0), low) + padded(data)
        flags |= 0 if self.relay is None else DIRECTED
        return Packet(
            self.cid, scid, opcode, 0, flags, body + self.mgr_uuid, ocl=CONTROL, tail=-len(data) % 4
        )

    def read(self, scid: int, address: int, size: int) -> Packet:
        return self.request(scid, READ, address, size % 256 << 24, b"")

    def write(self, scid: int, address: int, data: bytes) -> Packet:
        return self.request(scid, WRITE, address, 0, data)


class Access(NamedTuple):
    """What a Read or a Write of either OpClass asks for."""

    address: int
    size: int
    data: bytes
    rkey: int
    mgr_uuid: bytes

    @staticmethod
    def of(request: Packet) -> Access:
        flags, control = request.flags, request.ocl == CONTROL
        body = request.body[len(request.sids) :]
        body = body[:-16] if flags & HAS_NEXT_HEADER else body
        body = body if flags & HAS_RKEY else bytes(4) + body
        body, mgr_uuid = (body[:-16], body[-16:]) if control else (body, b"")
        rkey, high, low = struct.unpack_from("<III", body)
        address = (high >> 12 if control else high) << 32 | low
        if request.opcode == READ:
            size = (flags >> 24 or 256) if control else flags >> 23
            return Access(address, size, b"", rkey, mgr_uuid)
        data = body[12 : len(body) - (request.tail & 3 if control else flags >> 30)]
        return Access(address, len(data), data, rkey, mgr_uuid)


def frame(
    *packets: bytes,
    version: int = 1,
    link_id: int = 0,
    fabric_id: int = 0,
    ethertype: int = ETHERTYPE,
    source: bytes = bytes.fromhex("020000000001"),
) -> bytes:
    ethernet = b"\xff" * 6 + source + struct.pack(">H", ethertype)
    link = struct.pack(">BBHH", version << 4, len(packets), link_id, fabric_id)
    return (ethernet + link + b"".join(packets)).ljust(FRAME_MIN, b"\0")


def unframe(data: bytes) -> Iterator[Packet]:
    """A frame's packets for an external, up to the first that is damaged."""
    if len(data) < PACKETS_OFFSET or data[14] != 0x10 or data[16:18] != b"\0\0":
        return
    offset = PACKETS_OFFSET
    for _ in range(data[15]):
        try:
            packet = Packet.decode(data[offset:])
        except ValueError:
            return
        offset += 16 + len(packet.body)
        yield packet


class Wire:
    """An external's link: a raw socket that is bound to a network interface."""

    def __init__(self, raw: socket.socket) -> None:
        self.raw = raw
        self.mac: bytes = raw.getsockname()[4]

    @staticmethod
    def open(device: str) -> Wire:
        try:
            raw = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
            raw.bind((device, ETHERTYPE))
        except OSError as error:
            hint = "; run as root" if isinstance(error, PermissionError) else ""
            raise SystemExit(f"cannot open {device}: {error.strerror}{hint}") from None
        return Wire(raw)

    def send(self, packet: Packet) -> None:
        self.raw.send(frame(packet.encode(), source=self.mac))

    def receive(self, timeout: float | None = None) -> list[Packet]:
        """The packets of the next frame, or none if it takes more than `timeout` seconds."""
        self.raw.settimeout(timeout)
        try:
            return list(unframe(self.raw.recv(65536)))
        except TimeoutError:
            return []


class Field(NamedTuple):
    """Bits of a structure, counted from the lowest bit of its first byte."""

    bit: int
    width: int

    def span(self, base: int = 0) -> slice:
        """The whole 32-bit words that hold it, in a structure at the address `base`."""
        return slice(base + self.bit // 32 * 4, base + (self.bit + self.width + 31) // 32 * 4)

    def extract(self, words: bytes) -> int:
        return int.from_bytes(words, "little") >> self.bit % 32 & (1 << self.width) - 1

    def insert(self, words: bytes, value: int) -> bytes:
        change = (self.extract(words) ^ value) << self.bit % 32
        return (int.from_bytes(words, "little") ^ change).to_bytes(len(words), "little")


POINTER_UNIT = 16  # of every pointer, and of a structure's size
GENZ_UUID = int.from_bytes(uuid.UUID("4813ea5f-074e-4be2-a355-a354145c9927").bytes, "little")
C_CFG, C_UP = 1, 2
I_DOWN, I_CFG, I_UP = 0, 1, 2


class Header:
    Type, Size = Field(0, 12), Field(16, 16)


class Core:
    TYPE, BYTES = 0x00, 0x200
    CState, ComponentEnb = Field(64, 3), Field(128, 1)
    BaseCClass, MaxInterface = Field(192, 16), Field(208, 12)
    MaxData, MaxCTL = Field(320, 64), Field(384, 52)
    StructPTRs = [Field(576 + 32 * index, 32) for index in range(9)]
    OpcodeSetPTR, CompDestPTR, Interface0PTR = Field(896, 32), Field(960, 32), Field(992, 32)
    PMCID, PFMCID = Field(1408, 12), Field(1432, 12)
    SID0, SubnetSup = Field(1472, 16), Field(2724, 1)
    CV, CID0 = Field(1536, 8), Field(1544, 12)
    MGRUUIDEnb, PMCIDValid, PFMCIDValid = Field(2790, 1), Field(2881, 1), Field(2882, 1)
    MGRUUID, SerialNumber, ZUUID = Field(3456, 128), Field(3584, 64), Field(3712, 128)


class Interface:
    TYPE, BYTES = 0x02, 0x90  # a switch's have 0xb0 bytes
    InterfaceID, IState = Field(32, 12), Field(64, 3)
    IfaceEnb, IngressDREnb = Field(96, 1), Field(115, 1)
    OpClassSelect, LPRTEnb = Field(166, 3), Field(171, 1)
    PeerInterfaceID, PeerCID, PeerCIDValid = Field(416, 12), Field(448, 12), Field(484, 1)
    NextInterfacePTR, VCATPTR, LPRTPTR = Field(896, 32), Field(1152, 32), Field(1184, 32)


class OpCodeSet:
    TYPE, BYTES = 0x01, 0x30
    OpCodeSetPTR = Field(224, 32)


class OpCodeTable:
    Version, OpCodeSetEnb = Field(8, 8), Field(16, 1)
    SupportedCore64, EnabledCore64 = Field(128, 64), Field(192, 64)
    SupportedControl, EnabledControl = Field(256, 64), Field(320, 64)


class Destinations:
    TYPE, BYTES = 0x12, 0x40
    SSDTSize, MaxRoutes = Field(96, 12), Field(116, 12)
    MSDTSize, MSDTPTR = Field(176, 16), Field(288, 32)
    SSDTPTR, RITPTR, RSPVCATPTR = Field(256, 32), Field(352, 32), Field(384, 32)


class Switch:
    TYPE = 0x07
    PktRelayEnb, MaxRoutes = Field(112, 1), Field(148, 12)


class PageGrid:
    TYPE, BYTES = 0x21, 0x60
    PTETableSz, IsResponder = Field(32, 32), Field(64, 1)
    PGTableSz, PTESz = Field(128, 8), Field(136, 10)
    PGBasePTR, PTEBasePTR = Field(192, 32), Field(224, 32)
    PTEATTRl, ZMMUSupPageSizes = Field(384, 64), Field(576, 52)


class Security:
    """Of zfab's own layout: see docs/admission.md."""

    TYPE, BYTES = 0x0D, 0xF0
    LAYOUT = int.from_bytes(uuid.UUID("7a66ab0d-813f-4e92-a65b-1cd740e9382b").bytes, "little")
    CertificatePresent, ProjectLayoutUUID = Field(32, 1), Field(128, 128)
    Challenge, Sign = Field(256, 256), Field(512, 1)
    PublicKey, Certificate, Response = Field(640, 256), Field(896, 512), Field(1408, 512)
