#!/usr/bin/env python3
"""A minimal Gen-Z memory on a raw socket, for scripted-memory.yaml. Needs genz.py beside it.

Its Control Space is a bytearray that stores what is written. It has no page grid, so addresses
are those of its media and no R-Key is checked: whoever can reach it can write to it.
"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import ctypes.util
import struct
from pathlib import Path

import genz
from genz import Core, Destinations, Field, Header, Interface, OpCodeSet, OpCodeTable, Packet, Security

MEDIA_BYTES, CONTROL_BYTES = 1 << 20, 0x9000
CORE, INTERFACE, OPCODE_SET, DESTINATIONS, OPCODE_TABLE = 0, 0x200, 0x300, 0x340, 0x400
SECURITY = 0xF00
SSDT = 0x1000  # 4096 rows of two routes
MEMORY_CLASS = 2
# Two bits for each opcode, of which the higher means that it is a responder.
READ_AND_WRITE = 2 << 2 * genz.READ | 2 << 2 * genz.WRITE


class Memory:
    def __init__(self) -> None:
        self.media = bytearray(MEDIA_BYTES)
        self.control = bytearray(CONTROL_BYTES)
        self.describe()

    def get(self, base: int, field: Field) -> int:
        return field.extract(self.control[field.span(base)])

    def put(self, base: int, values: dict[Field, int]) -> None:
        for field, value in values.items():
            self.control[field.span(base)] = field.insert(self.control[field.span(base)], value)

    def point(self, base: int, pointer: Field, address: int) -> None:
        self.put(base, {pointer: address // genz.POINTER_UNIT})

    def add_structure(self, base: int, structure_type: int, size: int) -> None:
        self.put(base, {Header.Type: structure_type, Header.Size: size // genz.POINTER_UNIT})

    def describe(self) -> None:
        """Fills Control Space as a reset leaves it."""
        self.add_structure(CORE, Core.TYPE, Core.BYTES)
        self.put(CORE, {Core.ZUUID: genz.GENZ_UUID, Core.SerialNumber: 1, Core.CState: genz.C_CFG})
        self.put(CORE, {Core.BaseCClass: MEMORY_CLASS, Core.MaxInterface: 1, Core.SubnetSup: 1})
        self.put(CORE, {Core.MaxData: MEDIA_BYTES, Core.MaxCTL: CONTROL_BYTES})

        self.point(CORE, Core.Interface0PTR, INTERFACE)
        self.add_structure(INTERFACE, Interface.TYPE, Interface.BYTES)
        self.put(INTERFACE, {Interface.IState: genz.I_CFG})

        self.point(CORE, Core.OpcodeSetPTR, OPCODE_SET)
        self.add_structure(OPCODE_SET, OpCodeSet.TYPE, OpCodeSet.BYTES)
        self.point(OPCODE_SET, OpCodeSet.OpCodeSetPTR, OPCODE_TABLE)
        self.put(OPCODE_TABLE, {OpCodeTable.Version: 1})
        self.put(OPCODE_TABLE, {OpCodeTable.SupportedCore64: READ_AND_WRITE})
        self.put(OPCODE_TABLE, {OpCodeTable.SupportedControl: READ_AND_WRITE})
        self.put(OPCODE_TABLE, {OpCodeTable.EnabledControl: READ_AND_WRITE})

        self.point(CORE, Core.CompDestPTR, DESTINATIONS)
        self.add_structure(DESTINATIONS, Destinations.TYPE, Destinations.BYTES)
        self.put(DESTINATIONS, {Destinations.MaxRoutes: 2})
        self.point(DESTINATIONS, Destinations.SSDTPTR, SSDT)

    def settle(self) -> None:
        """Makes the status registers follow a Control Write."""
        enabled = self.get(CORE, Core.ComponentEnb)
        self.put(CORE, {Core.CState: genz.C_UP if enabled else genz.C_CFG})
        enabled = self.get(INTERFACE, Interface.IfaceEnb)
        self.put(INTERFACE, {Interface.IState: genz.I_UP if enabled else genz.I_CFG})

    def answer(self, request: Packet) -> Packet | None:
        """With one link, every response goes back on it, so the SSDT is never consulted."""
        is_control = request.ocl == genz.CONTROL
        if request.opcode < genz.WRITE:
            return None  # a response
        if not is_control and self.get(CORE, Core.CState) != genz.C_UP:
            return None
        if request.ocl > genz.CONTROL or request.opcode not in (genz.READ, genz.WRITE):
            return request.acknowledge(genz.UNSUPPORTED_REQ)
        return self.execute(request, genz.Access.of(request))

    def execute(self, request: Packet, access: genz.Access) -> Packet:
        space = self.control if request.ocl == genz.CONTROL else self.media
        end = access.address + access.size
        if end > len(space):
            return request.acknowledge(genz.UNSUP_SERV_ADDR_RES)
        if request.opcode == genz.READ:
            return request.read_response(bytes(space[access.address : end]))
        space[access.address : end] = access.data
        if space is self.control:
            self.settle()
        return request.acknowledge()

    def serve_frame(self, wire: genz.Wire, timeout: float | None = None) -> None:
        for request in wire.receive(timeout):
            with contextlib.suppress(struct.error):  # too short for its opcode
                if response := self.answer(request):
                    wire.send(response)


class ProvenMemory(Memory):
    """One that signs the manager's challenge, with an identity from `zfab key`."""

    def __init__(self, path: Path) -> None:
        label, _, digits = path.read_text().partition(" ")
        if label != "zfab-identity-1":
            raise ValueError("it is no identity; make one with 'zfab key identity'")
        identity = bytes.fromhex(digits)
        self.secret, certificate = identity[:64], identity[64:]
        self.sodium = ctypes.CDLL(ctypes.util.find_library("sodium"))
        self.sodium.sodium_init()
        super().__init__()
        self.point(CORE, Core.StructPTRs[0], SECURITY)
        self.add_structure(SECURITY, Security.TYPE, Security.BYTES)
        self.put(SECURITY, {Security.ProjectLayoutUUID: Security.LAYOUT})
        self.put(SECURITY, {Security.CertificatePresent: any(certificate)})
        self.control[Security.PublicKey.span(SECURITY)] = self.secret[32:]
        self.control[Security.Certificate.span(SECURITY)] = certificate

    def sign(self, mgr_uuid: bytes) -> bytes:
        serial, cid = self.get(CORE, Core.SerialNumber), self.get(CORE, Core.CID0)
        challenge = bytes(self.control[Security.Challenge.span(SECURITY)])
        message = struct.pack("<16s32s16sQQ", b"zfab response 1", challenge, mgr_uuid, serial, cid)
        signature = ctypes.create_string_buffer(64)
        size = ctypes.c_ulonglong(len(message))
        self.sodium.crypto_sign_detached(signature, None, message, size, self.secret)
        return signature.raw

    def execute(self, request: Packet, access: genz.Access) -> Packet:
        response = super().execute(request, access)
        if self.get(SECURITY, Security.Sign):
            self.put(SECURITY, {Security.Sign: 0})
            self.control[Security.Response.span(SECURITY)] = self.sign(access.mgr_uuid)
        return response


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", metavar="DEVICE", help="the interface that leads to the fabric")
    parser.add_argument("--identity", metavar="FILE", type=Path, help="the key to be admitted by")
    arguments = parser.parse_args()
    device = arguments.device
    try:
        memory = ProvenMemory(arguments.identity) if arguments.identity else Memory()
    except (OSError, ValueError) as error:
        raise SystemExit(f"cannot use {arguments.identity}: {error}") from None
    wire = genz.Wire.open(device)
    print(f"serving {MEDIA_BYTES} bytes on {device}", flush=True)
    try:
        while True:
            memory.serve_frame(wire)
    except OSError as error:
        raise SystemExit(f"cannot use {device}: {error.strerror}") from None
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
