"""Interleaved regions and leases, as a user meets them."""

import json
import os
import subprocess

import pytest

from lab import PATIENCE, SOURCE, eventually
from nodes import Servers, topology
from users import ANN, be, open_up

POOL = (SOURCE / "config/pool.yaml").read_text()


def test_an_interleaved_region_is_used_traced_and_proved_as_one(lab):
    lab.start(POOL)
    data = os.urandom(300_000)
    lab.zfab("write", "wide", 4000, stdin=data)
    assert lab.read("wide", 4000, len(data), "--as", "host1") == data
    rows = [row for row in lab.show("regions") if row["name"] == "wide"]
    assert [(row["memory"], row["way"], row["interleave"], row["size"]) for row in rows] == [
        ("mem0", 0, 4096, 64 << 20),
        ("mem1", 1, 4096, 64 << 20),
    ]
    trace = lab.zfab("trace", "host0", "wide", "--offset", (64 << 20) - 1, "--json").out
    assert "mem1" in [hop["component"] for hop in json.loads(trace)["hops"]]

    lab.zfab("lease", "acquire", "spare")
    lab.zfab("copy", "wide", 4000, "spare", 70_001, len(data))
    assert lab.read("spare", 70_001, len(data)) == data
    lab.zfab("verify")
    found = lab.file(lab.zfab("show", "topology").out, "found.yaml")
    assert lab.zfab("apply", found, "--dry-run", "--json").out.count('"region"') == 0


def test_a_program_leases_and_notices_the_reset_of_any_memory(lab, libzfab):
    lab.start(POOL)
    program = libzfab.compile(SOURCE / "tests/programs/lessee.c")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([program], env=lab.environment, **pipes) as lessee:
        assert lessee.stdout.readline() == b"ready\n"
        lab.zfab("component", "reset", "mem0")
        lab.zfab("wait")
        lessee.communicate(b"\n", timeout=PATIENCE)
    assert lessee.returncode == 0


@pytest.mark.skipif(os.geteuid() != 0, reason="being several users takes root")
def test_an_account_leases_a_module_only_as_its_own_bridge(lab):
    open_up(lab).start(POOL.replace("host1: {kind: bridge", f"host1: {{users: {ANN}, kind: bridge"))

    def ann(*words, **options):
        return lab.zfab(*words, prefix=be(ANN), **options)

    lab.zfab("lease", "acquire", "mem2", "--as", "host0")
    lab.zfab("write", "mem2", (4 << 30) - 6, stdin=b"secret")
    assert "is not leased to" in ann("read", "mem2", 0, 1, status=1).err
    assert "leased to host0" in ann("lease", "acquire", "mem2", status=1).err
    assert "leased to host0" in ann("lease", "release", "mem2", status=1).err
    assert "may not act" in ann("lease", "release", "mem2", "--as", "host0", status=1).err
    row = json.loads(ann("show", "leases", "--json").out)[1]
    assert (row["kind"], row["holder"], row["id"]) == ("module", "host0", None)
    lab.zfab("lease", "release", "mem2")
    ann("lease", "acquire", "mem2")
    assert ann("read", "mem2", (4 << 30) - 6, 6).bytes == bytes(6)


def test_a_host_leases_from_a_node_that_has_no_manager(bridged):
    bridged.start_all(topology() + "  spare: {memory: mem0, size: 1MiB, lease: [host0, host1]}\n")
    held = int(bridged.zfab("b", "lease", "acquire", "spare").out)
    bridged.zfab("b", "write", "spare", 0, stdin=b"mine")
    bridged.zfab("b", "lease", "renew", "spare", "--id", held)
    assert [(row["holder"], row["id"]) for row in bridged.show("c", "leases")] == [("host1", held)]
    assert "leased to host1" in bridged.zfab("a", "lease", "acquire", "spare", status=1).err
    bridged.zfab("a", "lease", "release", "spare")
    assert "not leased now" in bridged.zfab("b", "lease", "renew", "spare", status=1).err
    bridged.zfab("a", "lease", "acquire", "spare")
    assert bridged.zfab("a", "read", "spare", 0, 4).bytes == bytes(4)


STORED = """\
fabric: stored
components:
  host0: {kind: bridge, manager: primary}
  host1: {kind: bridge}
  sw0:   {kind: switch}
  mem0:  {kind: memory, size: 1MiB, file: mem0.media}
  mem1:  {kind: memory, size: 1MiB, file: mem1.media}
  mem2:  {kind: memory, size: 1MiB, file: mem2.media, lease: [host0, host1]}
links: [[host0.0, sw0.0], [host1.0, sw0.1], [mem0.0, sw0.2], [mem1.0, sw0.3], [mem2.0, sw0.4]]
regions:
  spare: {memory: [mem0, mem1], size: 64KiB, lease: [host0, host1]}
"""


def test_a_stored_lease_outlasts_a_crash_and_an_ended_one_leaves_nothing_in_the_file(lab):
    def is_on_disk(text):
        return any(text in path.read_bytes() for path in lab.directory.glob("*.media"))

    node = lab.start(STORED)
    data = b"long-lived" * 2000
    held = lab.zfab("lease", "acquire", "spare", "--as", "host1").out.strip()
    lab.zfab("write", "spare", 0, stdin=data)
    lab.zfab("lease", "acquire", "mem2", "--as", "host1")
    lab.zfab("write", "mem2", 0, stdin=b"short-lived")
    lab.zfab("lease", "renew", "mem2", "--for", "100ms", status=None)  # a slow disk outlasts that
    lab.kill(node)

    swapped = lab.file(STORED.replace("[mem0, mem1]", "[mem1, mem0]"), "swapped.yaml")
    assert "--discard" in lab.zfab("run", swapped, status=1).err
    lab.start(STORED)
    assert lab.read("spare", 0, len(data), "--as", "host1") == data
    assert "leased to host1" in lab.zfab("lease", "acquire", "spare", status=1).err
    lab.zfab("lease", "acquire", "mem2", "--as", "host0", "--wait", 30)
    assert lab.read("mem2", 0, 11) == bytes(11)
    assert is_on_disk(b"long-lived") and not is_on_disk(b"short-lived")
    lab.zfab("lease", "release", "spare", "--id", held)
    assert not is_on_disk(b"long-lived")


def test_a_lease_waits_for_the_disk_and_other_memories_do_not(lab, disk_stand_in):
    volatile = STORED.replace("file: mem2.media, ", "")
    lab.start(volatile, prefix=disk_stand_in)
    hold, held = lab.directory / "disk.hold", lab.directory / "disk.held"
    for verb in ("acquire", "renew", "release"):
        hold.touch()
        command = lab.spawn("lease", verb, "spare", "--as", "host1")
        eventually(held.exists, "the node syncs")
        lab.zfab("lease", verb, "mem2")
        assert command.poll() is None
        hold.unlink()
        assert command.wait(PATIENCE) == 0
        held.unlink()


def test_a_stored_region_gains_or_loses_its_lease_only_when_that_is_confirmed(lab):
    plain = STORED.replace("64KiB, lease:", "64KiB, read-write:")
    node = lab.start(plain)
    lab.zfab("write", "spare", 0, stdin=b"kept")
    assert "lease out region 'spare'" in lab.zfab("apply", lab.file(STORED), status=1).err
    lab.kill(node)
    assert "--discard spare" in lab.zfab("run", lab.file(STORED), status=1).err
    node = lab.start(plain)
    assert lab.read("spare", 0, 4) == b"kept"

    larger = STORED.replace("64KiB", "128KiB")
    lab.zfab("apply", lab.file(larger), "--discard", "spare")
    lab.zfab("lease", "acquire", "spare", "--as", "host1")
    assert lab.read("spare", 0, 4) == bytes(4)
    lab.zfab("write", "spare", 0, stdin=b"mine")
    assert "end the leasing of" in lab.zfab("apply", lab.file(plain), status=1).err
    lab.kill(node)

    lab.start(larger.replace("128KiB, lease: [host0, host1]", "128KiB, lease: [host0]"))
    assert "leased to host1" in lab.zfab("lease", "acquire", "spare", status=1).err
    lab.zfab("apply", lab.file(larger))
    lab.zfab("wait")
    assert lab.read("spare", 0, 4, "--as", "host1") == b"mine"


APART = """\
fabric: lab
keepalive: 400ms
ports: {pa: {node: a, device: eth0}, pb: {node: b, device: eth0}}
components:
  host0: {kind: bridge, node: a, manager: primary}
  sw:    {kind: switch, node: b}
  mem0:  {kind: memory, node: b, size: 1MiB, file: mem0.media}
  mem1:  {kind: memory, node: b, size: 1MiB, file: mem1.media}
links: [[host0.0, sw.0], [sw.1, mem0.0], [sw.2, mem1.0]]
regions:
  wide:  {memory: [mem0, mem1], size: 16KiB, read-write: [host0]}
  plain: {memory: mem0, size: 4KiB, read-write: [host0]}
  held:  {memory: mem0, size: 4KiB, lease: [host0]}
  spare: {memory: mem1, size: 8KiB, lease: [host0]}
"""


def test_a_manager_with_an_older_file_neither_spoils_nor_leaks(lab, network):
    def restart_manager(text):
        lab.kill(servers.nodes["a"])
        servers.start("a", text)

    def zfab(*words, **options):
        return servers.zfab("a", *words, **options)

    network.bridged("a", "b")
    servers = Servers(lab, network)
    servers.start_all(APART, order="ba")
    data = os.urandom(4096)
    for name in ("held", "spare"):
        zfab("lease", "acquire", name)
    for name, offset in [("wide", 0), ("plain", 0), ("held", 0), ("spare", 4096)]:
        zfab("write", name, offset, stdin=data)

    older = APART.replace("[mem0, mem1]", "[mem1, mem0]").replace("8KiB", "4KiB")
    older = older.replace("plain:", "@").replace("held: ", "plain:").replace("@", "held:")
    restart_manager(older)
    eventually(lambda: "other stripes" in str(servers.show("a", "events")), "the manager objects")
    zfab("lease", "acquire", "plain", status=1)
    zfab("lease", "release", "spare")
    zfab("lease", "acquire", "spare")

    restart_manager(APART)
    servers.wait()
    assert all(zfab("read", name, 0, 4096).bytes == data for name in ("wide", "plain", "held"))
    assert zfab("read", "spare", 4096, 4096).bytes == bytes(4096)
