"""show discovery leads to the one register that an external component answers wrongly."""

import pytest

from lab import RACK, eventually
from memories import CORE, DESTINATIONS, INTERFACE, Memory
from test_outside import SCRIPTED, serving

import genz
from genz import Core, Destinations, Field, Header, Interface

VERS = Field(12, 4)


class Stuck(Memory):
    """One field keeps a value, whatever is written."""

    def __init__(self, base, field, value):
        super().__init__()
        self.stuck = base, {field: value}
        self.put(*self.stuck)

    def settle(self):
        super().settle()
        self.put(*self.stuck)


class Unwilling(Memory):
    """Meets one kind of access to one address with a Reason, or with silence."""

    def __init__(self, opcode, address, reason):
        super().__init__()
        self.unwanted, self.reason = (opcode, address), reason

    def execute(self, request, access):
        if (request.opcode, access.address) != self.unwanted:
            return super().execute(request, access)
        return self.reason and request.acknowledge(self.reason)


FAULTS = {
    "type": (
        Stuck(DESTINATIONS, Header.Type, 7),
        "inspect",
        "ComponentDestinationTable.Type at 0x340 reads 7, but should be 18",
    ),
    "version": (Stuck(CORE, VERS, 9), "identify", "Core.Vers at 0x1 reads 9"),
    "size": (Stuck(INTERFACE, Header.Size, 2), "inspect", "Interface.Size at 0x202 reads 2"),
    "pointer": (
        Stuck(CORE, Core.OpcodeSetPTR, 0xFFFF),
        "inspect",
        "Core.OpcodeSetPTR at 0x70 reads 65535 (0xffff)",
    ),
    "table": (
        Stuck(DESTINATIONS, Destinations.SSDTPTR, 0x800),
        "inspect",
        "SSDTPTR at 0x360 reads 2048 (0x800)",
    ),
    "count": (Stuck(CORE, Core.MaxInterface, 4000), "inspect", "MaxInterface at 0x1a reads 4000"),
    "id": (Stuck(INTERFACE, Interface.InterfaceID, 3), "inspect", "InterfaceID at 0x204 reads 3"),
    "read-back": (Stuck(CORE, Core.CID0, 77), "configure", "Core.CID0 at 0xc1 reads 77"),
    "media": (Stuck(CORE, Core.MaxData, 4096), "ready", "Core.MaxData at 0x28 reads 4096"),
    "refusal": (
        Unwilling(genz.WRITE, 0xC0, genz.UNSUPPORTED_REQ),
        "claim",
        "a write of Core.CV at 0xc0 (8 bytes) was refused with UnsupportedReq",
    ),
    "silence": (
        Unwilling(genz.READ, INTERFACE, None),
        "inspect",
        "no answer to a read through Core.Interface0PTR at 0x200",
    ),
}


def progress(lab):
    return {row["component"]: (row["step"], row["error"]) for row in lab.show("discovery")}


@pytest.mark.parametrize("fault", FAULTS)
def test_it_leads_to_the_wrong_register(namespace, lab, fault):
    memory, step, words = FAULTS[fault]

    def is_named():
        reached, error = progress(lab)["script"]
        return reached == step and words in (error or "")

    with serving(memory, namespace):
        lab.start(SCRIPTED, prefix=namespace.enter, wait=False)
        eventually(is_named, f"the error says '{words}'")
        assert progress(lab)["sw0"][1] is None


def test_a_component_that_was_never_reached(lab):
    lab.start(RACK.replace("  - [host1.0, sw0.1]\n", ""))
    found = progress(lab)
    step, error = found.pop("host1")
    assert step == "search" and "no chain of switches" in error
    assert found == dict.fromkeys(["host0", "sw0", "mem0"], ("ready", None))
    assert "search" in lab.zfab("show", "discovery", "host1").out
