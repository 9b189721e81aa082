"""Several subnets, mostly those of config/subnets.yaml."""

import json
import random

import pytest

import memories
from captures import Running
from lab import MIB, eventually
from packets import CONFIG
from test_outside import SCRIPTED, serving, use_scratch
from wireshark import INFO, reader

from genz import Core, Destinations, Field

EXAMPLE = (CONFIG / "subnets.yaml").read_text()

SPREAD = """\
fabric: spread
keepalive: 400ms
ports: {pa: {node: a, device: eth0}, pb: {node: b, device: eth0}, pc: {node: c, device: eth0}}
components:
  host0: {kind: bridge, node: a, subnet: 5, manager: primary}
  sw0:   {kind: switch, node: b, cid: 1}
  mem0:  {kind: memory, node: c, subnet: 0xbeef, size: 1GiB}
links: [[host0.0, sw0.0], [sw0.1, mem0.0]]
regions: {scratch: {memory: mem0, size: 1MiB, read-write: [host0]}}
"""


def test_the_example_carries_refuses_and_explains(lab):
    lab.start(EXAMPLE, "--workers", 2)
    rows = lab.by_name("components")
    assert [(rows[name]["subnet"], rows[name]["cid"]) for name in ("mem0", "mem1")] == [(0, 4), (1, 4)]

    data = random.Random(1).randbytes(MIB)
    lab.zfab("link", "set", "west0.2", *"--loss 2% --duplicate 5% --delay 50us --jitter 50us".split())
    lab.zfab("write", "far", 1, "--as", "host0", stdin=data)
    assert lab.read("far", 1, MIB, "--as", "host1") == data
    assert lab.read("far", 1, MIB, "--as", "host0") == data
    assert lab.drops()["mem1.0", "duplicate-request"] > 0
    lab.zfab("link", "set", "west0.2", "--clear")
    assert "InvAccPerm" in lab.zfab("write", "near", 0, "--as", "host1", stdin=b"no", status=1).err
    lab.zfab("verify")

    hops = json.loads(lab.zfab("trace", "host0", "1:4", "--json").out)["hops"]
    tables = [hop["table"] for hop in hops if hop["table"]]
    assert tables == ["MSDT", "MPRT", "LPRT", "LPRT"] * 2
    dump = lab.zfab("control", "dump", "east0", "--out-of-band").out
    assert all(f"\n{table} at 0x" in dump for table in ("MPRT", "MSDT", "MSAP"))

    (route,) = (row for row in lab.show("routes", "west0") if row["table"] == "MPRT")
    assert (route["dsid"], route["dcid"], route["egress"]) == (1, None, 2)
    lab.zfab("control", "write", "west0", route["address"], "--out-of-band", stdin=bytes(4))
    assert "west0.0: no-route" in lab.zfab("trace", "host0", "far", status=1).err
    assert "the MPRT row of west0 for subnet 1" in lab.zfab("verify", status=1).out


def test_repairs_and_what_wireshark_sees(lab):
    lab.start(EXAMPLE)
    capture = Running(lab, "host0.0")
    lab.zfab("component", "reset", "mem1")
    lab.zfab("wait")
    lab.zfab("write", "far", 0, "--as", "host0", stdin=b"kept")
    assert lab.read("near", 0, 4, "--as", "host0") == bytes(4)
    capture.interrupt()

    lab.zfab("link", "down", "east0.1")
    eventually(lambda: lab.show("discovery", "east0")[0]["error"], "east0 is given up")
    assert "subnet 1 is split" in lab.zfab("wait", status=1).err
    assert lab.read("far", 0, 4, "--as", "host0") == b"kept"
    lab.zfab("link", "up", "east0.1")
    lab.zfab("link", "down", "west1.2")
    eventually(lambda: lab.show("discovery", "mem1")[0]["step"] == "ready", "it is whole again")
    lab.zfab("wait")
    assert lab.read("far", 0, 4, "--as", "host0") == b"kept"

    lines = lab.zfab("decode", capture.path, "--json").out.splitlines()
    data = [row["fields"] for row in map(json.loads, lines) if row["packet"].startswith("core64.")]
    sids = [(fields.get("ssid"), fields.get("dsid")) for fields in data]
    assert sids == [(0, 1), (1, 0), (None, None), (None, None)]

    info = [row[0] for row in reader().fields(capture.path.read_bytes(), INFO)]
    assert any(line.startswith("0:1 → 1:4 Core64 Write 4 bytes") for line in info)
    for name in ("Core.SID0", "MSDT[0]", "MSAP[1]", "PTE"):
        assert any(name in line for line in info), name
    assert any("0:1 → 1:4" in line and "PTE" in line for line in info)


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("  - [east0.1, east1.1]\n", "", "both in subnet 1, but only links through other subnets"),
        ("subnet: 1, size", "size", "both in subnet 0, which is the default"),
        ("subnet: 1, size", "subnet: 65536, size", "65535"),
        ("switch, subnet: 1", "switch, subnet: 1, cid: 9", "both have CID 9"),
    ],
)
def test_check_explains_subnets_that_cannot_work(lab, old, new, message):
    assert message in lab.zfab("check", lab.file(EXAMPLE.replace(old, new)), status=2).err


def test_generate_makes_as_many_subnets_as_it_takes(lab):
    made = lab.zfab("generate", "leaf-spine", "--components", 4097)
    assert (made.err, made.out.count("subnet: 0}"), made.out.count("subnet: 1}")) == ("", 2049, 2048)

    words = "generate torus --subnets 4 --components 101 --dual-homed --regions 9"
    lab.start(lab.zfab(*words.split()).out)
    assert sorted({row["subnet"] for row in lab.show("components")}) == [0, 1, 2, 3]
    assert "No channel dependency cycle" in lab.zfab("verify").out
    lab.zfab("write", "scratch", 0, stdin=b"far")
    assert lab.read("scratch", 0, 3) == b"far"


def test_subnets_meet_between_nodes(bridged):
    bridged.start_all(SPREAD)
    bridged.zfab("a", "write", "scratch", 0, stdin=b"abroad")
    assert bridged.zfab("a", "read", "scratch", 0, 6).out == "abroad"
    bridged.zfab("a", "verify")


class Abroad(memories.Strict):
    """Answers only once its MSDT leads to subnet 0."""

    def describe(self):
        super().describe()
        self.put(memories.DESTINATIONS, {Destinations.MSDTSize: 8})
        self.point(memories.DESTINATIONS, Destinations.MSDTPTR, memories.SPARE)

    def has_route(self, cid):
        return self.get(memories.SPARE, Field(8, 1))


def test_a_managed_external_serves_another_subnet(namespace, lab):
    with serving(Abroad(), namespace) as memory:
        lab.start(SCRIPTED.replace("managed:", "subnet: 3, managed:"), prefix=namespace.enter)
        assert use_scratch(lab) == memory.media[60_001:80_001]
        assert memory.get(0, Core.SID0) == 3
        lab.zfab("verify")


@pytest.mark.parametrize("verb", ["managed", "reached"])
def test_wait_names_an_external_that_cannot_handle_sids(namespace, lab, verb):
    text = SCRIPTED.replace("managed:", "subnet: 3, managed:")
    if verb == "reached":
        text = SCRIPTED.replace("components:", "components:\n  host1: {kind: bridge, subnet: 2}")
        text = text.replace("links: [", "links: [[host1.0, sw0.2], ").replace("[host0]", "[host1]")
    memory = memories.Plain()
    memory.put(0, {Core.SubnetSup: 0})
    message = f"SubnetSup at 0x154 reads 0, so it cannot be {verb} from another subnet"
    with serving(memory, namespace):
        lab.start(text, prefix=namespace.enter, wait=False)
        eventually(lambda: message in lab.zfab("wait", "--timeout", "0.1", status=1).err, "it is named")
