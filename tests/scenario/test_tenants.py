"""Partitions as users meet them: the example, an external that cheats, and revocation under load."""

import dataclasses
import json
import threading
import uuid

import memories
from lab import eventually
from packets import CONFIG, External
from test_outside import SCRIPTED, serving, use_scratch

import genz

EXAMPLE = (CONFIG / "three-tenants.yaml").read_text()
GRANTS = {
    ("red-host", "red-data"): "rw",
    ("blue-host", "blue-data"): "rw",
    ("green-host", "green-data"): "rw",
    ("red-host", "red-spill"): "rw",
    ("blue-host", "bulletin"): "rw",
    ("red-host", "bulletin"): "r",
}

OUTSIDERS = """\
fabric: outsiders
ports: {p0: {device: port0}, p1: {device: port1}}
components:
  host0:  {kind: bridge, manager: primary}
  host1:  {kind: bridge}
  sw0:    {kind: switch}
  mem0:   {kind: memory, size: 64MiB}
  honest: {kind: external, port: p0, cid: 100}
  thief:  {kind: external, port: p1, cid: 200}
links: [[host0.0, sw0.0], [sw0.1, mem0.0], [sw0.2, honest.0], [sw0.3, thief.0], [sw0.4, host1.0]]
partitions: {red: [host0, host1, honest, mem0], blue: [thief, mem0]}
regions:
  secret: {memory: mem0, size: 32MiB, read-write: [host0, host1, honest]}
  own:    {memory: mem0, size: 4KiB, read-write: [thief]}
"""


def test_exactly_the_permitted_accesses_of_the_example_succeed(lab):
    lab.start(EXAMPLE)
    assert [(row["name"], row["akey"], len(row["members"])) for row in lab.show("partitions")] == [
        ("red", "0x01", 3),
        ("blue", "0x02", 3),
        ("green", "0x09", 2),
    ]
    for host in ("red-host", "blue-host", "green-host"):
        for region in lab.by_name("regions"):
            read = lab.zfab("read", region, 0, 1, "--as", host, status=None)
            write = lab.zfab("write", region, 0, "--as", host, stdin=b"x", status=None)
            allowed = "r" * (not read.status) + "w" * (not write.status)
            assert allowed == GRANTS.get((host, region), ""), (host, region)
    report = json.loads(lab.zfab("verify", "--json").out)
    assert [report[key] for key in ("partitions", "guards", "denied_pairs")] == [3, 8, 11]

    assert "pins the Access Key" in lab.zfab("rotate", "partition", "green", status=1).err
    assert "no partition 'rde'" in lab.zfab("rotate", "partition", "rde", status=2).err
    lab.zfab("revoke", "grant", "bulletin", "red-host")
    lab.zfab("component", "quarantine", "blue-host")
    assert lab.by_name("regions")["bulletin"]["revoked"] == ["red-host"]
    assert [row["name"] for row in lab.show("components") if row["quarantined"]] == ["blue-host"]
    assert "in quarantine (1)" in lab.zfab("verify").out
    assert "revoke-grant" in lab.zfab("audit", "--tenant", "red").out

    assert "RKDValidationEnb" in lab.zfab("control", "dump", "red-host").out
    assert "Quarantine" in lab.zfab("control", "dump", "spine").out

    # The IngressAKeyMask of leaf0.1, which faces red-host.
    lab.zfab("control", "write", "leaf0", 0x12A0, stdin=b"\xff")
    assert "isolation: red-host can send with an Access Key" in lab.zfab("verify", status=1).out


class Tenant(External):
    """An external that uses the keys which `zfab show` prints."""

    def aim(self, lab, region, partition):
        row = lab.by_name("regions")[region]
        self.target = genz.Target(row["cid"], int(row["address"], 16), int(row["rw_rkey"], 16))
        self.akey = int(lab.by_name("partitions")[partition]["akey"], 16)

    def keyed(self, packet):
        return dataclasses.replace(packet, akey=self.akey)

    def read(self, scid=None):
        return self.keyed(self.target.read(scid or self.cid, 8))


def await_drops(lab, expected):
    eventually(lambda: expected.items() <= lab.drops().items(), f"the drops are {expected}")


def test_an_external_with_another_tenants_keys_gets_nothing(namespace, lab):
    lab.start(OUTSIDERS, prefix=namespace.enter)
    honest, thief = Tenant(namespace.wires[0], 100), Tenant(namespace.wires[1], 200)
    lab.zfab("write", "secret", 0, "--as", "host0", stdin=b"treasure")
    honest.aim(lab, "secret", "red")
    assert honest.ask(honest.read()).payload == b"treasure"

    thief.aim(lab, "secret", "red")
    cids = {row["name"]: row["cid"] for row in lab.show("components")}
    thief.send(thief.read(), thief.read(honest.cid), thief.read(cids["host0"]))
    await_drops(lab, {("sw0.3", "bad-akey"): 1, ("sw0.3", "forged-source"): 2})

    # Its own CID and Access Key take it to the memory, where the stolen R-Key is of no use either.
    thief.aim(lab, "secret", "blue")
    for request in (thief.read(), thief.keyed(thief.target.write(200, b"graffiti"))):
        assert thief.ask(request).reason == genz.INV_ACC_PERM
    await_drops(lab, {("mem0.0", "not-granted"): 2})

    core = json.loads(lab.zfab("control", "dump", "sw0", "--json").out)["structures"][0]["fields"]
    mgr_uuid = uuid.UUID(core["MGRUUID"]).bytes
    thief.aim(lab, "own", "blue")
    for target in (cids["sw0"], cids["mem0"]):
        for relay in (None, 1):
            write = genz.ControlTarget(target, mgr_uuid, relay).write
            thief.send(write(cids["host0"], 0xC0, bytes(8)), thief.keyed(write(200, 0xC0, bytes(8))))
    await_drops(lab, {("sw0.3", "forged-source"): 6, ("sw0.3", "forged-control"): 4})

    assert thief.ask(thief.read()).payload == bytes(8)
    assert "Access Key 2" in lab.zfab("trace", "thief", "own").out
    assert {"forged-packet", "access-key-violation"} <= {row["event"] for row in lab.show("events")}
    assert "forged-source" in lab.zfab("audit", "--kind", "refusal").out
    lab.zfab("verify")

    # Not even its own switch can be captured, while that is in reset and the manager is away.
    lab.zfab("link", "down", "sw0.0")
    lab.zfab("component", "reset", "sw0")
    thief.send(genz.ControlTarget(cids["sw0"], bytes(range(16))).write(200, 0xC0, b"\1\7\0\0"))
    await_drops(lab, {("sw0.3", "bad-akey"): 2})
    lab.zfab("link", "up", "sw0.0")
    lab.zfab("wait")
    assert honest.ask(honest.read()).payload == b"treasure"

    # The Tenancy structure's PermitCount.
    lab.zfab("control", "write", "mem0", 0x202736, stdin=bytes(2))
    assert "mem0 takes any of its R-Keys from thief" in lab.zfab("verify", status=1).out


def test_an_externals_permits_follow_the_file(namespace, lab):
    pinned = OUTSIDERS.replace("32MiB,", "32MiB, rw_rkey: 0x12345678,")
    lab.start(pinned, prefix=namespace.enter)
    thief = Tenant(namespace.wires[1], 200)
    lent = "  lent: {memory: honest, size: 4KiB, read-write: [host1]}\n"
    wider = pinned.replace("host1, honest]}", "host1, honest], read-only: [thief]}")
    lab.zfab("apply", lab.file(wider.replace("[thief, mem0]", "[thief, mem0, honest]") + lent))
    lab.zfab("component", "reset", "mem0")
    lab.zfab("wait")
    thief.aim(lab, "secret", "blue")
    assert thief.ask(thief.read()).payload == bytes(8)
    assert thief.ask(thief.keyed(thief.target.write(200, b"graffiti"))).reason == genz.INV_ACC_PERM
    assert "Writable" in lab.zfab("control", "dump", "mem0").out
    lab.zfab("revoke", "grant", "secret", "thief")
    assert thief.ask(thief.read()).reason == genz.INV_ACC_PERM
    verdict = lab.zfab("verify").out
    assert "trusted: honest holds no permits, so only R-Keys keep thief" in verdict
    assert "but for what is trusted above" in verdict

    many = "".join(f"  r{i}: {{memory: mem0, size: 4KiB, read-only: [honest, thief]}}\n" for i in range(2047))
    assert "limit of 4096 permits" in lab.zfab("check", lab.file(OUTSIDERS + many), status=2).err


class Flood(threading.Thread):
    """Writes a rising count to the start of a region, with the keys that the tenant has now."""

    def __init__(self, tenant):
        super().__init__()
        self.wire, self.cid, self.target, self.akey = tenant.wire, tenant.cid, tenant.target, tenant.akey
        self.sent, self.ended = 0, threading.Event()
        self.start()

    def run(self):
        while not self.ended.wait(0.0005) and self.sent < 100_000:
            write = self.target.write(self.cid, (self.sent + 1).to_bytes(8, "little"))
            self.wire.send(genz.frame(dataclasses.replace(write, akey=self.akey).encode()))
            self.sent += 1


class Load(threading.Thread):
    """Has a bridge write to the rest of the region again and again."""

    def __init__(self, lab):
        super().__init__()
        self.lab, self.ended, self.failures, self.rounds = lab, threading.Event(), [], 0
        self.start()

    def run(self):
        while not self.ended.is_set():
            words = ("write", "secret", 4096, "--as", "host1")
            result = self.lab.zfab(*words, stdin=bytes(4 << 20), status=None)
            self.failures += [result.err] * bool(result.status)
            self.rounds += 1


def test_no_access_with_an_old_key_follows_a_revocation_under_load(namespace, lab):
    lab.start(OUTSIDERS, "--workers", 2, prefix=namespace.enter)
    honest, load = Tenant(namespace.wires[0], 100), Load(lab)

    def count():
        return int.from_bytes(lab.read("secret", 0, 8, "--as", "host0"), "little")

    def check(*order):
        honest.aim(lab, "secret", "red")
        lab.zfab("write", "secret", 0, "--as", "host0", stdin=bytes(8))
        flood = Flood(honest)
        try:
            eventually(count, "the flood lands")
            lab.zfab(*order)
            sent, last = flood.sent, count()
            eventually(lambda: flood.sent > sent + 50, "the flood goes on")
            assert last <= sent + 1 and count() == last, order
        finally:
            flood.ended.set()
            flood.join()

    try:
        check("rotate", "region", "secret")
        check("rotate", "partition", "red")
        check("revoke", "partition", "red")
        check("component", "quarantine", "honest")
        lab.zfab("component", "release", "honest")
        check("revoke", "grant", "secret", "honest")
        assert load.rounds and not load.failures
        lab.zfab("reinstate", "secret", "honest")
        check("revoke", "region", "secret")
    finally:
        load.ended.set()
        load.join()
    lab.zfab("verify")


def test_a_managed_external_comes_up_behind_its_guard(namespace, lab):
    with serving(memories.Strict(), namespace):
        lab.start(SCRIPTED + "partitions: {red: [host0, script]}\n", prefix=namespace.enter)
        use_scratch(lab)
        lab.zfab("rotate", "partition", "red")
        use_scratch(lab)
        lab.zfab("verify")


def test_an_enclosure_merges_into_partitions_and_is_said_to_be_trusted(lab):
    partitions = "partitions: {a: [cpu, dram, pool, mem0], b: [host0, pool, mem0]}\n"
    lab.start((CONFIG / "enclosure.yaml").read_text() + partitions)
    lab.zfab("rotate", "partition", "a")
    lab.zfab("write", "shared", 0, "--as", "host0", stdin=b"both")
    assert lab.read("shared", 0, 4, "--as", "cpu") == b"both"
    assert lab.read("private", 0, 4, "--as", "cpu") == lab.read("central", 0, 4, "--as", "cpu")
    assert "warning: trusted: the enclosure of cpu" in lab.zfab("verify").out
    assert "is in an enclosure" in lab.zfab("component", "quarantine", "pool", status=1).err
