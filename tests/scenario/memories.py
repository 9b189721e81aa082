"""The scripted memory, as other people might have written it."""

from __future__ import annotations

import dataclasses
import importlib
import time
from typing import Any

from packets import Packet  # also puts config/ on the path

import genz
from genz import Access, Core, Destinations, Field, Interface, PageGrid

example: Any = importlib.import_module("scripted-memory")
Memory: Any = example.Memory
CORE, INTERFACE, DESTINATIONS = example.CORE, example.INTERFACE, example.DESTINATIONS
SPARE = 0x600  # up to the SSDT, nothing else is here


class Plain(Memory):
    """No page grid, PA or Error and Signal structure, a short interface, and no Peer State."""


class Blank(Memory):
    """Fills in only what it must."""

    def describe(self) -> None:
        super().describe()
        left = [Core.SerialNumber, Core.BaseCClass, Core.MaxInterface, Core.MaxData, Core.MaxCTL]
        self.put(CORE, dict.fromkeys(left, 0))
        self.put(example.OPCODE_TABLE, {genz.OpCodeTable.Version: 0})


class NoTables(Memory):
    def describe(self) -> None:
        super().describe()
        self.put(CORE, {Core.CompDestPTR: 0, Core.OpcodeSetPTR: 0})


class SmallTables(Memory):
    def describe(self) -> None:
        super().describe()
        self.put(DESTINATIONS, {Destinations.SSDTSize: 8, Destinations.MaxRoutes: 1})
        self.put(DESTINATIONS, {Field(128, 5): 1, Field(133, 5): 1, Field(192, 12): 1})
        self.point(DESTINATIONS, Destinations.RITPTR, SPARE)
        self.point(DESTINATIONS, Destinations.RSPVCATPTR, SPARE + 0x10)
        del self.control[example.SSDT + 8 * 4 :]
        self.put(CORE, {Core.MaxCTL: len(self.control)})


class StuckDown(Memory):
    """IStatus never changes."""

    state = genz.I_DOWN

    def describe(self) -> None:
        super().describe()
        self.settle()

    def settle(self) -> None:
        super().settle()
        self.put(INTERFACE, {Interface.IState: self.state})


class StuckConfiguring(StuckDown):
    state = genz.I_CFG


class StuckUp(StuckDown):
    state = genz.I_UP


class Strict(Memory):
    """Captures its manager, and takes nothing that it was not set up for."""

    def answer(self, request: Packet) -> Packet | None:
        running = self.get(CORE, Core.CState) == genz.C_UP
        directed = request.ocl == genz.CONTROL and request.flags & genz.DIRECTED
        if request.flags & genz.HAS_NEXT_HEADER:
            return None
        if running and (directed or request.dcid != self.get(CORE, Core.CID0)):
            return None
        if not directed and not self.has_route(request.scid):
            return None
        return super().answer(request)

    def has_route(self, cid: int) -> bool:
        return bool(self.get(example.SSDT + 8 * cid, Field(8, 1)))

    def execute(self, request: Packet, access: Access) -> Packet:
        mgr_uuid = int.from_bytes(access.mgr_uuid, "little")
        if request.ocl != genz.CONTROL:
            if not self.get(example.OPCODE_TABLE, genz.OpCodeTable.EnabledCore64):
                return request.acknowledge(genz.UNSUPPORTED_REQ)
        elif self.get(CORE, Core.MGRUUIDEnb) and mgr_uuid != self.get(CORE, Core.MGRUUID):
            return request.acknowledge(genz.INV_ACC_PERM)
        elif request.opcode == genz.WRITE and not self.get(CORE, Core.MGRUUID):
            self.put(CORE, {Core.PMCID: request.scid, Core.PMCIDValid: 1, Core.MGRUUID: mgr_uuid})
        return super().execute(request, access)


class AnswersFromItsCid(Memory):
    """Its responses bear CID0, even those to directed requests."""

    def answer(self, request: Packet) -> Packet | None:
        response = super().answer(request)
        return response and dataclasses.replace(response, scid=self.get(CORE, Core.CID0))


class Slow(Memory):
    def settle(self) -> None:
        time.sleep(0.03)
        super().settle()


class SlowToComeUp(Memory):
    """Reaches C-Up a while after ComponentEnb."""

    enabled_at = 0.0

    def settle(self) -> None:
        if self.get(CORE, Core.ComponentEnb) and not self.enabled_at:
            self.enabled_at = time.monotonic()

    def answer(self, request: Packet) -> Packet | None:
        if self.enabled_at and time.monotonic() > self.enabled_at + 0.2:
            super().settle()
        return super().answer(request)


class Paged(Memory):
    """Has one grid of 64 KiB pages, with R-Keys, and PTEs of another shape than zfab's."""

    GRID, PTES, PTE_BYTES, PAGE_SHIFT = SPARE + 0x80, SPARE + 0x100, 16, 16
    V, RO_KEY, RW_KEY, ADDR = Field(0, 1), Field(2, 32), Field(34, 32), Field(66, 40)

    def describe(self) -> None:
        super().describe()
        self.point(CORE, Core.StructPTRs[3], SPARE)
        self.add_structure(SPARE, PageGrid.TYPE, PageGrid.BYTES)
        self.put(SPARE, {PageGrid.IsResponder: 1, PageGrid.PGTableSz: 1, PageGrid.PTETableSz: 16})
        self.put(SPARE, {PageGrid.PTESz: 8 * self.PTE_BYTES, PageGrid.ZMMUSupPageSizes: 1 << 4})
        self.put(SPARE, {PageGrid.PTEATTRl: 1 << 15 | 1 << 16 | self.ADDR.width << 22})
        self.point(SPARE, PageGrid.PGBasePTR, self.GRID)
        self.point(SPARE, PageGrid.PTEBasePTR, self.PTES)

    def execute(self, request: Packet, access: Access) -> Packet:
        if request.ocl == genz.CORE64:
            base = self.get(self.GRID, Field(12, 52)) << 12
            page, offset = divmod(access.address - base, 1 << self.PAGE_SHIFT)
            pte = self.PTES + (self.get(self.GRID, Field(96, 32)) + page) * self.PTE_BYTES
            keys = [self.RW_KEY, self.RO_KEY] if request.opcode == genz.READ else [self.RW_KEY]
            if not self.get(pte, self.V) or access.rkey not in [self.get(pte, k) for k in keys]:
                return request.acknowledge(genz.INV_ACC_PERM)
            access = access._replace(address=self.get(pte, self.ADDR) + offset)
        return super().execute(request, access)


STYLES = [
    Plain,
    Blank,
    NoTables,
    SmallTables,
    StuckDown,
    StuckConfiguring,
    StuckUp,
    Strict,
    AnswersFromItsCid,
    Slow,
    SlowToComeUp,
    Paged,
]
