"""Redfish: its tree, that the tree is the live fabric, and that DMTF's tools accept it."""

import ctypes
import json
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest

from lab import PATIENCE, RACK, UNMANAGED, eventually
from network import Network
from redfish import ROOT, SCHEMAS, faults_of, last_segments, links_in, walk, whole
from web import serve

FABRIC = f"{ROOT}/Fabrics/rack"
PORTS = f"{FABRIC}/Switches/sw0/Ports"
EVENTS = f"{ROOT}/Managers/zfab/LogServices/Events/Entries"
CLONE_NEWNET = 0x40000000

# One of everything, and names that no URI can hold.
VARIED = """\
fabric: a/b
components:
  host0: {kind: bridge, manager: primary}
  "<i>é/%": {kind: bridge, subnet: 1}
  "..": {kind: switch, lprt: per-interface}
  _2E.: {kind: memory, size: 64MiB, file: media}
  m.1: {kind: memory, size: 64MiB}
  m: {kind: memory, size: 64MiB, subnet: 1}
  far: {kind: switch, subnet: 1}
links:
  - [host0.0, "...0"]
  - [_2E..0, "...1"]
  - [m.1.0, "...2"]
  - ["...3", far.0]
  - [m.0, far.1]
  - ["<i>é/%.0", far.2]
partitions:
  red: {members: [host0, _2E., m.1], akey: 0x2b}
  blue: ["<i>é/%", m.1, m]
regions:
  kept: {memory: _2E., size: 4KiB, read-write: [host0], ro_rkey: 0xabcde, rw_rkey: 0xedcba}
  x-ro: {memory: [m.1, m], size: 4MiB, interleave: 4KiB, read-only: ["<i>é/%"]}
"""
ODD = "_3Ci_3E_C3_A9_2F_25"

TYPES = """Chassis ComputerSystem Connection Endpoint Fabric FabricAdapter LogEntry LogService Manager
Memory MemoryChunks MemoryDomain Port PortMetrics RouteEntry RouteSetEntry ServiceRoot SessionService
Switch VCATEntry Zone""".split()

TWO_NODES = """\
fabric: rack
keepalive: 2s
ports:
  pa: {node: a, device: eth0}
  pb: {node: b, device: eth0}
components:
  host0: {kind: bridge, node: a, manager: primary}
  sw0:   {kind: switch, node: b}
  mem0:  {kind: memory, node: b, size: 1GiB}
links: [[host0.0, sw0.0], [sw0.1, mem0.0]]
regions:
  scratch: {memory: mem0, size: 64MiB, read-write: [host0]}
"""


def members(web, uri):
    return last_segments(whole(web.json, uri)["Members"])


def becomes(web, uri, **wanted):
    eventually(lambda: wanted.items() <= web.json(uri).items(), f"{uri} has {wanted}")


def expect_valid(resources):
    if SCHEMAS:
        assert faults_of(resources) == []


def routes_in(tree, device):
    """As tuples of table, ingress, row, egress and hops."""
    form = re.escape(device) + r"(?:/Ports/(\d+))?/(\w+)/(\d+)/RouteSet/\d+"
    return {
        (at[2], at[1] and int(at[1]), int(at[3]), route["EgressIdentifier"], route["HopCount"])
        for uri, route in tree.items()
        if (at := re.fullmatch(form, uri)) and route["Valid"]
    }


def test_the_tree_is_the_fabric(lab):
    web = serve(lab, VARIED)
    tree = walk(web.json)
    fabric = f"{ROOT}/Fabrics/a_2Fb"
    expect_valid(tree)

    kinds = {resource["@odata.type"].rpartition(".")[2] for resource in tree.values()}
    assert {kind for kind in kinds if not kind.endswith("Collection")} == set(TYPES)
    metadata = ElementTree.fromstring(web.get(f"{ROOT}/$metadata").body)
    listed = {element.get("Namespace") for element in metadata.iter()}
    assert {resource["@odata.type"][1:].rpartition(".")[0] for resource in tree.values()} <= listed

    endpoints = [tree[uri] for uri in links_in(tree[f"{fabric}/Endpoints"]["Members"])]
    assert [(each["Name"], each["ConnectedEntities"][0]["GenZ"]) for each in endpoints] == [
        (row["name"], {"GCID": {"CID": f"0x{row['cid']:03x}", "SID": f"0x{row['subnet']:04x}"}})
        for row in lab.show("components")
    ]
    assert [each["Id"] for each in endpoints[1:4]] == [ODD, "_2E.", "_5F2E."]

    for name, device, tables in [
        ("..", f"{fabric}/Switches/_2E.", {"LPRT", "MPRT"}),
        ("<i>é/%", f"{ROOT}/Systems/{ODD}/FabricAdapters/0", {"SSDT", "MSDT"}),
        ("m.1", f"{ROOT}/Chassis/m.1/FabricAdapters/0", {"SSDT", "MSDT"}),
    ]:
        rows = [row for row in lab.show("routes", name) if row["table"] in tables]
        assert {row["table"] for row in rows} == tables
        assert routes_in(tree, device) == {
            (r["table"], r["ingress"], r["dsid" if r["dcid"] is None else "dcid"])
            + (r["egress"], r["hops"])
            for r in rows
        }

    ports = {each["Name"]: each for each in tree.values() if "PortProtocol" in each}
    for row in lab.show("links"):
        for near, far in (row["ends"], row["ends"][::-1]):
            links = ports[near]["Links"]
            peers = links.get("ConnectedPorts", []) + links.get("ConnectedSwitchPorts", [])
            assert peers == [{"@odata.id": ports[far]["@odata.id"]}]

    assert last_segments(tree[f"{fabric}/Zones/blue"]["Links"]["Endpoints"]) == [ODD, "m.1", "m"]
    assert last_segments(tree[f"{fabric}/Endpoints/m.1"]["Links"]["Zones"]) == ["red", "blue"]
    assert last_segments(tree[f"{fabric}/Connections"]["Members"]) == ["kept-rw", "x-ro-ro"]
    for name, access, users, chunks in [
        ("kept-rw", ["Read", "Write"], ["host0"], [("PMEM", 1)]),
        ("x-ro-ro", ["Read"], [ODD], [("Volatile", 2)] * 2),
    ]:
        connection = tree[f"{fabric}/Connections/{name}"]
        infos = connection["MemoryChunkInfo"]
        assert last_segments(connection["Links"]["InitiatorEndpoints"]) == users
        assert all(info["AccessCapabilities"] == access for info in infos)
        found = [tree[uri] for uri in links_in(infos)]
        assert [(each["AddressRangeType"], each["MemoryChunkSizeMiB"]) for each in found] == chunks
    assert tree[f"{ROOT}/Chassis/_5F2E./Memory/0"]["NonVolatileSizeMiB"] == 64

    dump = json.loads(lab.zfab("control", "dump", "host0", "--json").out)["structures"]
    adapter = f"{ROOT}/Systems/host0/FabricAdapters/0"
    (vcat,) = [structure for structure in dump if structure["name"] == "REQ-VCAT"]
    assert vcat["entries"]
    for entry in vcat["entries"]:
        action = tree[f"{adapter}/REQ-VCAT/{entry['row']}"]["VCEntries"][entry["column"]]
        assert int(action["VCMask"], 16) == entry["fields"]["VCM"]

    text = json.dumps(tree)
    secrets = ["abcde", "edcba", '"0x2b"', "AccessKey\"", dump[0]["fields"]["MGRUUID"]]
    assert [secret for secret in secrets if secret in text] == []


def test_changes_show(lab):
    web = serve(lab)
    lab.round_trip(bytes(100_000))
    metrics = web.json(f"{PORTS}/2/Metrics")
    assert metrics["TXBytes"] > 100_000 and metrics["RXBytes"] > 100_000
    assert metrics["Networking"]["TXFrames"] > 100_000 / 256
    assert web.json(f"{PORTS}/7")["LinkStatus"] == "NoLink"
    assert web.json(FABRIC)["Status"]["HealthRollup"] == "OK"

    lab.zfab("link", "set", "sw0.0", "--corrupt", "5%", "--rate", "2.5Gbps")
    lab.round_trip(bytes(100_000))
    becomes(web, f"{PORTS}/0", CurrentSpeedGbps=2.5)
    eventually(lambda: web.json(f"{PORTS}/0/Metrics")["GenZ"]["EndToEndCRCErrors"], "they count")
    lab.zfab("link", "set", "sw0.0", "--clear")

    to_host1 = f"{PORTS}/0/LPRT/{lab.by_name('components')['host1']['cid']}"
    assert web.json(f"{to_host1}/RouteSet/0")["EgressIdentifier"] == 1
    lab.zfab("link", "down", "sw0.1")
    becomes(web, f"{PORTS}/1", LinkStatus="LinkDown", LinkState="Disabled")
    becomes(web, f"{ROOT}/Systems/host1/FabricAdapters/0/Ports/0", LinkStatus="LinkDown")
    eventually(lambda: web.get(to_host1).status == 404, "the route goes")
    assert web.json(FABRIC)["Status"]["HealthRollup"] == "Warning"
    eventually(lambda: "link-down" in web.get(EVENTS).text, "it is logged")
    entry = next(each for each in web.json(EVENTS)["Members"] if each["Name"] == "link-down")
    assert entry["Links"]["OriginOfCondition"] == {"@odata.id": f"{PORTS}/1"}
    assert entry["Severity"] == "Warning" and web.json(entry["@odata.id"]) == entry

    lab.zfab("revoke", "grant", "scratch", "host1")
    module = "  mem1: {kind: memory, size: 2GiB, lease: [host0]}\nlinks:\n  - [sw0.7, mem1.0]"
    lab.zfab("apply", lab.file(RACK.replace("links:", module)))
    eventually(lambda: members(web, f"{ROOT}/Chassis") == ["mem0", "mem1"], "mem1 is listed")
    becomes(web, f"{PORTS}/7", LinkStatus="LinkUp")
    becomes(web, f"{ROOT}/Chassis/mem1/Memory/0", CapacityMiB=2048)
    eventually(lambda: members(web, f"{FABRIC}/Connections") == ["scratch-rw"], "the grant goes")
    lab.zfab("wait")
    lab.zfab("lease", "acquire", "mem1", "--as", "host0")
    eventually(lambda: "mem1-rw" in members(web, f"{FABRIC}/Connections"), "the lease shows")

    lab.zfab("component", "fail", "mem0")
    becomes(web, f"{ROOT}/Chassis/mem0", PowerState="Off")
    (info,) = web.json(f"{FABRIC}/Connections/scratch-rw")["MemoryChunkInfo"]
    assert info["AccessState"] == "Unavailable"
    uris = [f"{PORTS}/1", f"{PORTS}/7", f"{ROOT}/Chassis/mem0", f"{FABRIC}/Zones/default", EVENTS]
    expect_valid({uri: web.json(uri) for uri in uris})


def test_pages_and_refusals(lab):
    web = serve(lab, UNMANAGED.replace("switch", "switch, interfaces: 600"), wait=False)
    ports = f"{ROOT}/Fabrics/bare/Switches/sw0/Ports"
    first = web.json(ports)
    assert (first["Members@odata.count"], len(first["Members"])) == (600, 256)
    assert members(web, ports) == [str(n) for n in range(600)]
    assert members(web, f"{ports}?$skip=10&$top=300&other") == [str(n) for n in range(10, 310)]
    assert members(web, f"{ports}?$skip={10**30}") == members(web, f"{ports}?$top=0") == []
    assert web.json(f"{ports}/599/")["GenZ"]["VCAT"] == {"@odata.id": f"{ports}/599/VCAT"}
    assert members(web, f"{ports}/599/MPRT") == []
    endpoint = web.json(f"{ROOT}/Fabrics/bare/Endpoints/sw0")
    assert endpoint["ConnectedEntities"][0]["GenZ"]["GCID"]["CID"] is None
    assert web.json("/redfish") == {"v1": f"{ROOT}/"}
    assert web.get(ROOT).headers["OData-Version"] == "4.0"
    assert all(web.get(each["url"]).status == 200 for each in web.json(f"{ROOT}/odata")["value"])

    below_ports = ["600", "01", "-1", "4294967296", "/0", "0/SSDT", "0/LPRT/1", "0/VCAT/4", "0/" * 20]
    missing = [f"{ports}/{path}" for path in below_ports] + ["/redfish/v2", "/redfish/v1x"]
    missing += [f"{ROOT}/Systems/{name}" for name in ("sw0", "_68ost0", "host0_00", "x" * 500)]
    missing += [f"{ROOT}/Fabrics/rack", f"{ROOT}/Fabrics/bare/Connections/-rw", f"{EVENTS}/1"]
    for path, status, code in [
        *((path, 404, "ResourceMissingAtURI") for path in missing),
        (f"{ports}?$top=-1", 400, "QueryParameterValueFormatError"),
        (f"{ports}?$top=%22%3Cb%3E", 400, "QueryParameterValueFormatError"),
        (f"{ports}?$skip", 400, "QueryParameterValueFormatError"),
        (f"{ports}/0?$top=1", 400, "QueryNotSupportedOnResource"),
        (f"{ports}?$expand=.", 501, "QueryParameterUnsupported"),
    ]:
        answer = web.get(path)
        assert answer.status == status, path
        assert json.loads(answer.body)["error"]["code"] == f"Base.1.16.{code}"
    assert web.get(f"{ports}/0", method="PATCH").status == 405


def within(host, function):
    """Calls it on a thread that is in the host's network namespace."""

    def run():
        with open(f"/proc/{host.holder.pid}/ns/net", "rb") as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0
        return function()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(run).result()


@pytest.mark.skipif(os.geteuid() != 0, reason="joining network namespaces needs root")
def test_the_managers_node_reads_the_others_in_band(lab):
    network = Network()
    try:
        network.bridged("a", "b")
        webs = {}
        for name, host in network.hosts.items():
            host.ip("link set lo up")
            words = ["--node", name, "--socket", f"{name}.sock"]
            webs[name] = within(host, lambda: serve(lab, TWO_NODES, *words, wait=False))
        lab.zfab("wait", "--socket", "a.sock")
        a, b = (within(network.hosts[name], lambda: walk(webs[name].json)) for name in "ab")
        table = f"{ROOT}/Systems/host0/FabricAdapters/0/SSDT"
        refusal = within(network.hosts["b"], lambda: webs["b"].get(table))
    finally:
        network.close()
    expect_valid(a)
    expect_valid(b)
    switch = f"{FABRIC}/Switches/sw0"
    assert routes_in(a, switch) == routes_in(b, switch) != set()
    assert a[f"{ROOT}/Chassis/mem0/Memory/0"]["CapacityMiB"] == 1024
    assert table in a and table not in b
    assert refusal.status == 503 and "not on this node" in refusal.text


@pytest.mark.skipif(not SCHEMAS, reason="REDFISH_SCHEMAS does not name DMTF's json-schema folder")
def test_the_schemas_can_find_fault():
    """With them, every test here validates what it reads."""
    zone = {"@odata.id": "/z", "@odata.type": "#Zone.v1_6_1.Zone", "Id": "z", "ZoneType": "Odd"}
    assert len(faults_of({"/z": zone})) == 3


@pytest.mark.skipif(not shutil.which("redfishtool"), reason="redfishtool is not installed")
def test_redfishtool(lab):
    web = serve(lab)

    def redfishtool(*words):
        command = ["redfishtool", "-r", f"127.0.0.1:{web.port}", "-S", "Never", "-A", "None", *words]
        environment = {**os.environ, "no_proxy": "127.0.0.1"}
        return json.loads(subprocess.check_output(command, env=environment, timeout=PATIENCE))

    assert last_segments(redfishtool("Systems", "list")["Members"]) == ["host0", "host1"]
    assert redfishtool("raw", "GET", f"{PORTS}/2")["LinkStatus"] == "LinkUp"
    # A process for each resource takes a minute or so.
    if os.environ.get("REDFISHTOOL_WALK"):
        tree = walk(lambda uri: redfishtool("raw", "GET", uri))
        assert tree.keys() == walk(web.json).keys()
        expect_valid(tree)
