"""Parts of Control Space, as their holders, an external and the dissector see them."""

import dataclasses
import json
import struct

import wireshark
from lab import eventually
from nodes import topology
from packets import CONFIG, INV_ACC_PERM, NO_ERROR, External
from test_ports import LEFT, SWITCH
from test_tenants import OUTSIDERS

from genz import HAS_RKEY, ControlTarget

SHARED = (CONFIG / "shared-control.yaml").read_text()


def addresses(lab, component, *words):
    dump = json.loads(lab.zfab("control", "dump", component, "--json", *words).out)
    return {item["name"]: item["address"] for item in dump["structures"]}


def keyed(request, rkey, **changes):
    body = struct.pack("<I", rkey) + request.body
    return dataclasses.replace(request, flags=request.flags | HAS_RKEY, body=body, **changes)


def test_holders_get_their_groups_until_the_file_takes_them(lab):
    lab.start(SHARED, "--workers", 2)
    everything, keepers = addresses(lab, "mem0"), addresses(lab, "mem0", "--as", "keeper")
    assert {"Core", "PTEs", "ServiceUUID", "VendorDefinedUUID"} <= set(keepers)
    assert {"SSAP", "SSDT", "CAccessRKeys", "ComponentPM"} <= set(everything) - set(keepers)

    def control(verb, address, bridge, *words, **options):
        return lab.zfab("control", verb, "mem0", address, *words, "--as", bridge, **options)

    # A memory manager unmaps the first page of the region, and maps it again.
    lab.zfab("write", "data", 0, "--as", "keeper", stdin=b"kept")
    pte = control("read", keepers["PTEs"], "keeper", 24).bytes
    control("write", keepers["PTEs"], "keeper", stdin=bytes(24))
    assert "UnsupServAddrRes" in lab.zfab("read", "data", 0, 4, "--as", "os", status=1).err
    control("write", keepers["PTEs"], "keeper", stdin=pte)
    assert lab.read("data", 0, 4, "--as", "os") == b"kept"
    assert "UnsupportedReq" in lab.zfab("write", "data", 0, "--as", "os", stdin=b"x", status=1).err

    assert "which os is not granted" in control("read", keepers["PTEs"], "os", 8, status=1).err
    assert "may only read" in control("write", 0xC0, "keeper", stdin=b"\0", status=1).err
    assert "in no group" in control("read", everything["SSAP"], "keeper", 4, status=1).err
    assert "is granted none" in control("read", 0, "fm", 4, status=1).err
    assert "only one of them" in control("read", 0, "os", 4, "--out-of-band", status=2).err
    assert lab.drops()["mem0.0", "bad-rkey"] >= 3
    assert [(row["kind"], row["name"]) for row in lab.show("services", "mem0")] == [
        ("service", "store"),
        ("vendor", "board"),
    ]
    lab.zfab("verify")

    def baseline_key():
        return next(row["rkey"] for row in lab.show("control", "mem0") if row["holder"] == "os")

    before = baseline_key()
    kept = [line for line in SHARED.splitlines() if not line.startswith("  media:")]
    lab.zfab("apply", lab.file("\n".join(kept).replace("[keeper, os]", "[os]"), "next.yaml"))
    assert "is granted none" in control("read", 0, "keeper", 4, status=1).err
    assert baseline_key() != before
    assert control("read", everything["ServiceUUID"], "os", 2).bytes == b"\x13\x10"
    log = lab.zfab("audit").out
    assert "keeper may no longer write the media group" in log and before not in log
    lab.zfab("verify")


def test_an_external_uses_its_key_until_it_is_revoked(lab, namespace):
    grant = "control: {g: {components: [sw0], groups: [routing], read-only: [left]}}\n"
    lab.start(SWITCH + grant, prefix=namespace.enter)
    left = External(namespace.wires[0], LEFT)
    switch = ControlTarget(lab.by_name("components")["sw0"]["cid"], bytes(16))
    key = next(int(row["rkey"], 0) for row in lab.show("control") if row["group"] == "routing")
    ssdt = addresses(lab, "sw0")["SSDT"]

    def ask(request):
        return left.ask(keyed(request, key))

    assert ask(switch.read(LEFT, ssdt, 16)).reason == NO_ERROR
    assert ask(switch.write(LEFT, ssdt, bytes(4))).reason == INV_ACC_PERM
    assert left.ask(switch.read(LEFT, ssdt, 16)).reason == INV_ACC_PERM
    lab.zfab("apply", lab.file(SWITCH, "next.yaml"))
    assert ask(switch.read(LEFT, ssdt, 16)).reason == INV_ACC_PERM


def test_another_tenants_key_to_control_space_is_of_no_use(lab, namespace):
    grant = "control: {g: {components: [mem0], groups: [media], read-write: [honest]}}\n"
    lab.start(OUTSIDERS + grant, prefix=namespace.enter)
    memory = ControlTarget(lab.by_name("components")["mem0"]["cid"], bytes(16))
    key = next(int(row["rkey"], 0) for row in lab.show("control") if row["group"] == "media")
    ptes = addresses(lab, "mem0")["PTEs"]
    for wire, cid, akey, reason in [(1, 200, 2, INV_ACC_PERM), (0, 100, 1, NO_ERROR)]:
        tenant = External(namespace.wires[wire], cid)
        for request in (memory.read(cid, ptes, 8), memory.write(cid, ptes, bytes(4))):
            assert tenant.ask(keyed(request, key, akey=akey)).reason == reason


def test_a_grant_works_across_nodes_and_without_the_manager(bridged):
    grant = "control: {g: {components: [mem0], groups: [statistics], read-only: [host1]}}\n"
    bridged.start_all(topology() + grant)
    bridged.lab.kill(bridged.nodes.pop("a"))
    dump = bridged.zfab("b", "control", "dump", "mem0", "--as", "host1").out
    assert "ComponentStatistics at" in dump and "Not granted" in dump


def test_the_dissector_names_what_a_holder_reads(lab):
    user = wireshark.reader()
    lab.start(SHARED)
    path = lab.directory / "holder.pcapng"
    capture = lab.spawn("capture", "-w", path, "keeper.0")
    eventually(lambda: path.exists() and path.stat().st_size, "the capture runs")
    lab.zfab("control", "dump", "mem0", "--as", "keeper")
    capture.terminate()
    capture.wait()
    lines = "\n".join(user.info(path.read_bytes()))
    for name in ("ComponentCAccess", "ControlGroups", "ServiceUUID", "VendorDefinedUUID"):
        assert name in lines
    decoded = map(json.loads, lab.zfab("decode", path, "--json").out.splitlines())
    keys = {row["fields"].get("rkey") for row in decoded if row["packet"] == "control.read"}
    assert len(keys) == 4, "one for each of its groups"
