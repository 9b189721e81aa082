"""show discovery and a capture each lead to the one register that an external answers wrongly."""

import contextlib
import select
import threading

import pytest

import wireshark
from lab import PATIENCE, RACK, eventually
from memories import CORE, DESTINATIONS, INTERFACE, SPARE, Memory
from namespace import Namespace, NoNamespaces

import genz
from genz import Core, Destinations, Field, Header, Interface

VERS = Field(12, 4)
FIRST_CID = 100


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


# The component; the step and the error of show discovery; and words of Wireshark's Info column.
FAULTS = {
    "sound": (Memory(), "ready", "", "Core.CStatus.CState = C-Up"),
    "zuuid": (
        Stuck(CORE, Core.ZUUID, 5),
        "identify",
        "Core.ZUUID at 0x1d0",
        "[Core.ZUUID is not that of a Gen-Z component]",
    ),
    "type": (
        Stuck(DESTINATIONS, Header.Type, 7),
        "inspect",
        "ComponentDestinationTable.Type at 0x340 reads 7, but should be 18",
        "[Core.CompDestPTR leads to 0x340, where ComponentDestinationTable.Type is 0x7, not 0x12]",
    ),
    "version": (
        Stuck(CORE, VERS, 9),
        "identify",
        "Core.Vers at 0x1 reads 9",
        "[Core.Vers is 9, but the latest known is 1]",
    ),
    "size": (
        Stuck(INTERFACE, Header.Size, 2),
        "inspect",
        "Interface.Size at 0x202 reads 2",
        "[Interface[0].Size gives 32 bytes, but that structure has 144]",
    ),
    "astray": (
        Stuck(CORE, Core.Interface0PTR, SPARE // genz.POINTER_UNIT),
        "inspect",
        "Core.Interface0PTR",
        "[Core.Interface0PTR leads to 0x600, where Interface.Type is 0x0, not 0x2]",
    ),
    "beyond": (
        Stuck(CORE, Core.OpcodeSetPTR, 0xFFFF),
        "inspect",
        "Core.OpcodeSetPTR at 0x70 reads 65535 (0xffff)",
        "[Core.OpcodeSetPTR leads to 0xffff0, beyond Core.MaxCTL]",
    ),
    "table": (
        Stuck(DESTINATIONS, Destinations.SSDTPTR, 0x800),
        "inspect",
        "SSDTPTR at 0x360 reads 2048 (0x800)",
        "[The table behind ComponentDestinationTable.SSDTPTR ends beyond Core.MaxCTL]",
    ),
    "count": (
        Stuck(CORE, Core.MaxInterface, 4000),
        "inspect",
        "MaxInterface at 0x1a reads 4000",
        "[Interface[0].NextInterfacePTR is 0, but Core.MaxInterface is 4000]",
    ),
    "id": (
        Stuck(INTERFACE, Interface.InterfaceID, 3),
        "inspect",
        "InterfaceID at 0x204 reads 3",
        "[Interface[0].InterfaceID is 3, not 0]",
    ),
    "cid": (
        Stuck(CORE, Core.CID0, 77),
        "configure",
        "Core.CID0 at 0xc1 reads 77",
        "[Core.CID0 reads 77, but 110 was written]",
    ),
    "state": (
        Stuck(CORE, Core.CState, genz.C_CFG),
        "configure",
        "CState",
        "[Core.CStatus.CState is 1, not C-Up, after ComponentEnb]",
    ),
    "media": (
        Stuck(CORE, Core.MaxData, 4096),
        "ready",
        "Core.MaxData at 0x28 reads 4096",
        "Core.MaxData = 0x1000,",
    ),
    "refusal": (
        Unwilling(genz.WRITE, 0xC0, genz.UNSUPPORTED_REQ),
        "claim",
        "a write of Core.CV at 0xc0 (8 bytes) was refused with UnsupportedReq",
        "Ack for Core.CV to CID0 [Refused with UnsupportedReq",
    ),
    "silence": (
        Unwilling(genz.READ, INTERFACE, None),
        "inspect",
        "no answer to a read through Core.Interface0PTR at 0x200",
        "behind Core.Interface0PTR [No response seen]",
    ),
}


def topology():
    """Each of FAULTS on an interface of one switch, from 1 on."""
    ports, components, links = "", "", ""
    for n, name in enumerate(FAULTS):
        ports += f"  p{n}: {{device: port{n}, driver: af_packet}}\n"
        components += f"  {name}: {{kind: external, port: p{n}, managed: true, cid: {FIRST_CID + n}}}\n"
        links += f"  - [sw0.{n + 1}, {name}.0]\n"
    return (
        f"fabric: faults\nports:\n{ports}"
        f"components:\n  host0: {{kind: bridge, manager: primary}}\n  sw0: {{kind: switch}}\n{components}"
        f"links:\n  - [host0.0, sw0.0]\n{links}"
        "regions:\n  scratch: {memory: media, size: 1MiB, read-write: [host0]}\n"
    )


@pytest.fixture
def externals():
    """A network namespace in which one thread plays each of FAULTS on a wire of its own."""
    try:
        namespace = Namespace(pairs=len(FAULTS))
    except NoNamespaces as cause:
        pytest.skip(f"network namespaces cannot be made here: {cause}")
    memories = {wire: fault[0] for wire, fault in zip(namespace.wires, FAULTS.values())}
    done = threading.Event()

    def serve():
        while not done.is_set():
            for wire in select.select(memories, [], [], 0.02)[0]:
                memories[wire].serve_frame(genz.Wire(wire), PATIENCE)

    for serial, memory in enumerate(memories.values(), 1):
        memory.put(CORE, {Core.SerialNumber: serial})
    thread = threading.Thread(target=serve)
    with contextlib.closing(namespace):
        thread.start()
        yield namespace
        done.set()
        thread.join()


def progress(lab):
    return {row["component"]: (row["step"], row["error"]) for row in lab.show("discovery")}


def test_discovery_and_the_capture_each_lead_to_the_wrong_register(externals, lab):
    node = lab.start(topology(), "--capture", "all.pcapng", prefix=externals.enter, wait=False)
    unnamed = dict.fromkeys(FAULTS)

    def all_are_named():
        for name, (step, error) in progress(lab).items():
            if name not in unnamed:
                continue
            unnamed[name] = step, error
            if step == FAULTS[name][1] and FAULTS[name][2] in (error or ""):
                del unnamed[name]
        return not unnamed

    with contextlib.suppress(AssertionError):
        eventually(all_are_named, "each error names its register")
    assert unnamed == {}
    assert progress(lab)["sw0"][1] is None
    lab.zfab("stop")
    node.wait(PATIENCE)

    capture = (lab.directory / "all.pcapng").read_bytes()
    names = ["frame.interface_name", "wrong_register", wireshark.INFO]
    rows = wireshark.reader().fields(capture, *names, options=["-2", "-Y!genz.dropped"])
    for number, (name, (*_, words)) in enumerate(FAULTS.items(), 1):
        lines = {info: blamed for where, blamed, info in rows if where == f"sw0.{number}"}
        assert any(words in info for info in lines), (name, list(lines))
        assert [info for info, blamed in lines.items() if blamed and words not in info] == [], name


def test_a_component_that_was_never_reached(lab):
    lab.start(RACK.replace("  - [host1.0, sw0.1]\n", ""))
    found = progress(lab)
    step, error = found.pop("host1")
    assert step == "search" and "no chain of working links" in error
    assert found == dict.fromkeys(["host0", "sw0", "mem0"], ("ready", None))
    assert "search" in lab.zfab("show", "discovery", "host1").out


def test_more_components_than_cids_are_named_and_the_rest_comes_up(lab):
    """Memories with no link use up CIDs, and cost the test little."""
    idlers = "".join(f"  idle{number}: {{kind: memory, size: 4KiB}}\n" for number in range(4093))
    text = (
        "components:\n  host0: {kind: bridge, manager: primary}\n"
        f"  mem0: {{kind: memory, size: 1MiB}}\n{idlers}"
        "  extra: {kind: bridge}\n  sw0: {kind: switch}\n"
        "links: [[host0.0, sw0.0], [sw0.1, mem0.0], [sw0.2, extra.0]]\n"
        "regions: {scratch: {memory: mem0, size: 1MiB, read-write: [host0]}}\n"
    )
    assert "4097 components need a CID" in lab.zfab("check", lab.file(text)).err
    lab.detach(text)
    assert "extra is C-CFG: no CID is left for it" in lab.zfab("wait", status=1).err
    (row,) = lab.show("discovery", "extra")
    assert "all 4096 are given out" in row["error"]
    lab.zfab("write", "scratch", 0, stdin=b"kept")
    assert lab.read("scratch", 0, 4) == b"kept"
