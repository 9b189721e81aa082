#!/usr/bin/env python3
"""A small fabric manager on a raw socket, for outside-manager.yaml. Needs genz.py beside it.

It claims the switch at the other end of DEVICE, reaches each component behind that by directed
relay, and brings all to C-Up. Then it maps a page of each memory, writes to it and reads it back.
"""

from __future__ import annotations

import argparse
import dataclasses
import random
import struct
import time
import uuid
from collections.abc import Iterator

import genz
from genz import Core, Destinations, Field, Header, Interface, OpCodeSet, OpCodeTable, PageGrid

MANAGER_CID, SWITCH_CID = 1, 2
MGR_UUID = uuid.UUID("5f0c1a52-7d0e-4b8a-9c36-0e7a41d2b6f3").bytes
RETRANSMIT_SECONDS = 0.05
ROUTE_VALID = 1 << 8
VC0_ONLY = 1 << 0


class Requester:
    """Has one request outstanding at a time, and repeats it until it is answered."""

    def __init__(self, wire: genz.Wire, patience: float) -> None:
        self.wire = wire
        self.patience = patience
        self.tag = random.randrange(4096)

    def ask(self, request: genz.Packet) -> bytes:
        """Returns what a Read has read."""
        self.tag = (self.tag + 1) % 4096
        give_up = time.monotonic() + self.patience
        while time.monotonic() < give_up:
            self.wire.send(dataclasses.replace(request, tag=self.tag))
            if response := self.await_response():
                if response.reason != genz.NO_ERROR:
                    raise SystemExit(f"CID {request.dcid} refused with Reason {response.reason:#x}")
                return response.payload
        raise SystemExit(f"no answer from CID {request.dcid}; is the fabric running on that link?")

    def await_response(self) -> genz.Packet | None:
        repeat = time.monotonic() + RETRANSMIT_SECONDS
        while (left := repeat - time.monotonic()) > 0:
            for packet in self.wire.receive(left):
                if packet.opcode in (genz.ACK, genz.READ_RESPONSE) and packet.tag == self.tag:
                    return packet
        return None


@dataclasses.dataclass(frozen=True)
class Structure:
    """A structure or a table in some component's Control Space. Indexing it sends packets."""

    requester: Requester
    target: genz.ControlTarget
    address: int = 0

    def read(self, offset: int, size: int) -> bytes:
        return self.requester.ask(self.target.read(MANAGER_CID, self.address + offset, size))

    def write(self, offset: int, data: bytes) -> None:
        self.requester.ask(self.target.write(MANAGER_CID, self.address + offset, data))

    def __getitem__(self, field: Field) -> int:
        span = field.span()
        return field.extract(self.read(span.start, span.stop - span.start))

    def __setitem__(self, field: Field, value: int) -> None:
        span = field.span()
        self.write(span.start, field.insert(self.read(span.start, span.stop - span.start), value))

    def follow(self, pointer: Field) -> Structure:
        return dataclasses.replace(self, address=self[pointer] * genz.POINTER_UNIT)

    def set_entry(self, index: int, value: int) -> None:
        """Of a table whose entries have 32 bits."""
        self.write(4 * index, struct.pack("<I", value))


def find(core: Structure, structure_type: int) -> Structure | None:
    present = (found for found in map(core.follow, Core.StructPTRs) if found.address)
    return next((found for found in present if found[Header.Type] == structure_type), None)


def interfaces(core: Structure) -> Iterator[Structure]:
    interface = core.follow(Core.Interface0PTR)
    while interface.address:
        yield interface
        interface = interface.follow(Interface.NextInterfacePTR)


def set_route(table: Structure, columns: int, dcid: int, egress: int) -> None:
    table.set_entry(dcid * columns, egress << 20 | ROUTE_VALID)


def claim(core: Structure, cid: int, ingress: int) -> None:
    """Gives a component its CID, and a way back through the interface that faces the manager."""
    if core[Core.ZUUID] != genz.GENZ_UUID:
        raise SystemExit("what answers is not a Gen-Z component")
    core[Core.CID0] = cid  # the first write also captures our CID and MGR-UUID
    core[Core.CV] = 1
    tables = core.follow(Core.CompDestPTR)
    ssdt = tables.follow(Destinations.SSDTPTR)
    set_route(ssdt, tables[Destinations.MaxRoutes], MANAGER_CID, ingress)
    tables.follow(Destinations.RITPTR).set_entry(ingress, 1 << ingress)
    tables.follow(Destinations.RSPVCATPTR).set_entry(0, VC0_ONLY)


def bring_up(core: Structure, is_switch: bool) -> None:
    core[Core.MGRUUIDEnb] = 1  # from now on, it refuses other managers
    for interface in interfaces(core):
        interface[Interface.OpClassSelect] = 1
        if is_switch:
            interface[Interface.LPRTEnb] = interface[Interface.IngressDREnb] = 1
            interface.follow(Interface.VCATPTR).set_entry(0, VC0_ONLY)
        interface[Interface.IfaceEnb] = 1
    opcodes = core.follow(Core.OpcodeSetPTR).follow(OpCodeSet.OpCodeSetPTR)
    opcodes[OpCodeTable.EnabledCore64] = opcodes[OpCodeTable.SupportedCore64]
    opcodes[OpCodeTable.OpCodeSetEnb] = 1
    core[Core.ComponentEnb] = 1
    if core[Core.CState] != genz.C_UP:
        raise SystemExit(f"CID {core.target.cid} did not reach C-Up")
    print(f"CID {core.target.cid} is C-Up")


def responder_pte(attributes: int, rkey: int) -> int:
    """A valid PTE for the start of the media. Which fields it has depends on PTEATTRl."""

    def bits(low: int, width: int = 1) -> int:
        return attributes >> low & (1 << width) - 1

    if not bits(16):  # RKeySup
        return 1
    flags = sum(map(bits, (15, 17, 18, 19, 20, 36, 37)))  # WPE, LPE, CE, CCE, PA, IE, PFER
    pasid = bits(10, 5) + (bits(10, 5) > 0)  # with PSE
    key_manager = (2 + 12) * bits(21) + bits(0, 5)
    return 1 | (rkey << 32 | rkey) << 1 + flags + pasid + key_manager


def try_memory(core: Structure, zmmu: Structure) -> None:
    """Maps one page of the smallest size at address 0, and sends data there and back."""
    rkey = random.SystemRandom().randrange(1, 1 << 20)
    pte = responder_pte(zmmu[PageGrid.PTEATTRl], rkey)
    zmmu.follow(PageGrid.PTEBasePTR).write(0, pte.to_bytes(zmmu[PageGrid.PTESz] // 8, "little"))
    sizes = zmmu[PageGrid.ZMMUSupPageSizes]  # bit 0 is 4 KiB
    page_shift = 11 + (sizes & -sizes).bit_length()
    zmmu.follow(PageGrid.PGBasePTR).write(0, struct.pack("<QII", 0, page_shift | 1 << 8, 0))

    page, text = genz.Target(core.target.cid, 0, rkey), b"hello from outside"
    core.requester.ask(page.write(MANAGER_CID, text))
    echo = core.requester.ask(page.read(MANAGER_CID, len(text)))
    if echo != text:
        raise SystemExit(f"wrote {text!r} to CID {page.cid}, but read {echo!r}")
    print(f"wrote and read {text.decode()!r} at address 0 of CID {page.cid}, R-Key {rkey:#x}")


def manage(requester: Requester) -> None:
    def core_of(cid: int, relay: int | None = None) -> Structure:
        return Structure(requester, genz.ControlTarget(cid, MGR_UUID, relay))

    switch = core_of(SWITCH_CID)
    relaying = find(switch, genz.Switch.TYPE)
    linked = [each for each in interfaces(switch) if each[Interface.IState] != genz.I_DOWN]
    ours = [
        each
        for each in linked
        if each[Interface.PeerCIDValid] and each[Interface.PeerCID] == MANAGER_CID
    ]
    if not relaying or not ours:
        raise SystemExit(f"the file must link an external with cid {MANAGER_CID} to a switch")
    uplink, ingress = ours[0], ours[0][Interface.InterfaceID]

    # Our own interface 0 is the relay to a switch that is new. One that runs would relay them.
    if switch[Core.CState] == genz.C_CFG:
        claim(core_of(SWITCH_CID, relay=0), SWITCH_CID, ingress)
    bring_up(switch, is_switch=True)
    relaying[genz.Switch.PktRelayEnb] = 1

    columns = relaying[genz.Switch.MaxRoutes]
    linked.remove(uplink)
    for cid, downlink in enumerate(linked, start=SWITCH_CID + 1):
        egress = downlink[Interface.InterfaceID]
        # Each ingress interface has its own LPRT. A directed request's response needs one too.
        set_route(downlink.follow(Interface.LPRTPTR), columns, MANAGER_CID, ingress)
        set_route(uplink.follow(Interface.LPRTPTR), columns, cid, egress)
        claim(core_of(SWITCH_CID, relay=egress), cid, downlink[Interface.PeerInterfaceID])
        core = core_of(cid)
        bring_up(core, is_switch=False)
        zmmu = find(core, PageGrid.TYPE)
        if zmmu and zmmu[PageGrid.IsResponder]:
            try_memory(core, zmmu)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", metavar="DEVICE", help="the interface that leads to the switch")
    parser.add_argument(
        "--timeout", type=float, default=10, metavar="SECONDS", help="for each answer (10)"
    )
    options = parser.parse_args()
    try:
        manage(Requester(genz.Wire.open(options.device), options.timeout))
    except OSError as error:
        raise SystemExit(f"cannot use {options.device}: {error.strerror}") from None


if __name__ == "__main__":
    main()
