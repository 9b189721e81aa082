"""The frames that every forwarder replays. They are the same on every run.

A "64-byte" frame has 60 bytes and no FCS, as a NIC hands it over: one Core 64 Write with an R-Key
and 12 bytes of payload. Every packet has a deadline, so a switch must lower it and move the ECRC.
"""

from __future__ import annotations

import functools
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from packets import PACKETS_OFFSET, Packet, Target, frame, pcap

from .rig import Rig

SEED = 1
SOURCE_CID = 10
SINK_CID = 11
MEMORY_CID = 20
MANY_CIDS = range(64, 4064)
RO_RKEY = 0x1234_5678
RW_RKEY = 0x2345_6789
WRONG_RKEY = 0x3456_789A
DEADLINE = 1000
READ_SIZE = 64
SINK_MAC = "02:00:00:00:00:02"
FRAME_MAX = 1514

# So few that the replay stays in the cache, and hides as little of a forwarder's cost as it can.
SHORT_CAPTURE = 256
SMALL_PAYLOAD = 12


@dataclass(frozen=True)
class Capture:
    path: Path
    packets_per_frame: int

    def replay(self, number: int = 0) -> str:
        return f"net_pcap{number},rx_pcap={self.path},infinite_rx=1"


Source = Callable[[Rig], Capture]


def null_port(number: int = 0) -> str:
    return f"net_null{number},no-rx=1"


def encoder(make: Callable[[int], Packet], bits: int) -> Callable[[int], bytes]:
    """A quick `make(n).encode()`. CRCs are linear, so each bit of n flips the same bits always."""

    def as_number(value: int) -> int:
        return int.from_bytes(make(value).encode(), "little")

    def flips(first: int, last: int) -> list[int]:
        table = [0]
        for bit in range(first, last):
            flip = as_number(1 << bit) ^ zero
            table += [entry ^ flip for entry in table]
        return table

    size, zero, half = len(make(0).encode()), as_number(0), bits // 2
    low, high = flips(0, half), flips(half, bits)
    return lambda n: (zero ^ low[n % len(low)] ^ high[n >> half]).to_bytes(size, "little")


def write_packet(dcid: int, payload: int, tag: int = 0) -> Packet:
    data = random.Random(SEED).randbytes(payload)
    return replace(Target(dcid, 0x1000, RW_RKEY).write(SOURCE_CID, data, tag), deadline=DEADLINE)


def read_packet(line: int, rkey: int) -> Packet:
    """Its source is the sink, so that the response leaves by the null port."""
    target = Target(MEMORY_CID, line * READ_SIZE, rkey)
    return replace(target.read(SINK_CID, READ_SIZE, tag=line & 0xFFF), deadline=DEADLINE)


def fitting(packet: Packet) -> int:
    return (FRAME_MAX - PACKETS_OFFSET) // len(packet.encode())


def save(rig: Rig, name: str, packets: Callable[[], Iterable[bytes]], each: int = 1) -> Capture:
    path = rig.directory / f"{name}.pcap"
    if not path.exists():
        sink, every = bytes.fromhex(SINK_MAC.replace(":", "")), list(packets())
        frames = (frame(*every[at : at + each]) for at in range(0, len(every), each))
        path.write_bytes(pcap(sink + one[len(sink) :] for one in frames))
    return Capture(path, each)


def tagged_writes(
    count: int, payload: int = SMALL_PAYLOAD, dcid: int = SINK_CID
) -> Iterable[bytes]:
    encode = encoder(lambda tag: write_packet(dcid, payload, tag), 12)
    return (encode(number & 0xFFF) for number in range(count))


def small(rig: Rig, frames: int = SHORT_CAPTURE, sink_cid: int = SINK_CID) -> Capture:
    return save(rig, f"small-{frames}-{sink_cid}", lambda: tagged_writes(frames, dcid=sink_cid))


def large(rig: Rig) -> Capture:
    return save(rig, "large", lambda: tagged_writes(SHORT_CAPTURE, 256))


def bundles(rig: Rig) -> Capture:
    each = fitting(write_packet(SINK_CID, SMALL_PAYLOAD))
    return save(rig, "bundles", lambda: tagged_writes(SHORT_CAPTURE * each), each)


def many_destinations(rig: Rig) -> Capture:
    encode = encoder(lambda dcid: write_packet(dcid, SMALL_PAYLOAD), 12)
    order = random.Random(SEED).sample(MANY_CIDS, len(MANY_CIDS))
    return save(rig, "destinations", lambda: map(encode, order))


def one_destination(rig: Rig) -> Capture:
    return small(rig, len(MANY_CIDS))


def bad_crcs(rig: Rig) -> Capture:
    """The PCRC and the ECRC are wrong in turn."""

    def damage(number: int, packet: bytes) -> bytes:
        damaged = bytearray(packet)
        damaged[-1 if number % 2 else 3] ^= 0x80
        return bytes(damaged)

    numbers = range(SHORT_CAPTURE)
    return save(rig, "bad-crcs", lambda: map(damage, numbers, tagged_writes(SHORT_CAPTURE)))


def reads(rig: Rig, frames: int, bundled: bool = False, rkey: int = RO_RKEY) -> Capture:
    """Of distinct cache lines, drawn at random from the whole region."""
    each = fitting(read_packet(0, rkey)) if bundled else 1
    lines = range(rig.region_size // READ_SIZE)

    def packets() -> Iterable[bytes]:
        encode = encoder(functools.partial(read_packet, rkey=rkey), lines[-1].bit_length())
        return map(encode, random.Random(SEED).sample(lines, frames * each))

    return save(rig, f"reads-{len(lines)}-{frames}-{each}-{rkey:x}", packets, each)
