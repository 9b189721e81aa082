"""Interleaved regions and leases, as a user meets them."""

import json
import os
import subprocess

import pytest

from lab import PATIENCE, SOURCE
from test_accounts import ANN, be, open_up
from test_nodes import bridged, network, topology  # noqa: F401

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


def test_a_host_leases_from_a_node_that_has_no_manager(bridged):  # noqa: F811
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
