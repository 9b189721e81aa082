"""`zfab doctor` finds what is wrong, and the commands that it prints put that right."""

import json
import socket

import pytest

from cabling import shell
from lab import RACK, eventually

LAB = """\
fabric: lab
keepalive: 5s
ports:
  pa: {node: a, device: port0, %s}
  pb: {node: b, device: wire0, %s}
components:
  host0: {kind: bridge, node: a, manager: primary}
  mem0:  {kind: memory, node: b, size: 1MiB}
links: [[host0.0, mem0.0]]
"""


def examine(lab, *words, status=0, prefix=()):
    return json.loads(lab.zfab("doctor", *words, "--json", status=status, prefix=prefix).out)


def examine_a(lab, cabling, topology, status=0):
    file = lab.file(topology)
    return examine(lab, file, "--node", "a", status=status, prefix=cabling.server.enter)


def having(rows, **wanted):
    return [row for row in rows if wanted.items() <= row.items()]


def test_without_a_file_a_lack_is_only_a_warning(ordinary):
    rows = examine(ordinary)
    assert [row["check"] for row in rows] == ["privileges", "xdp", "hugepages", "iommu"]
    assert rows[0]["verdict"] == "warning" and rows[0]["fix"].startswith("sudo setcap ")
    text = ordinary.zfab("doctor").out
    assert all(row["finding"] in text and (row["fix"] or "") in text for row in rows)


def test_a_file_without_ports_needs_nothing(ordinary):
    assert {row["verdict"] for row in examine(ordinary, ordinary.file(RACK))} == {"ok"}


def test_wrong_calls(lab):
    assert "absent.yaml" in lab.zfab("doctor", "absent.yaml", status=2).err
    assert "give the FILE" in lab.zfab("doctor", "--node", "a", status=2).err
    assert "--node a" in lab.zfab("doctor", lab.file(LAB % ("", "")), status=2).err


def test_a_pci_port_needs_its_device_and_hugepages(lab):
    file = lab.file(LAB.replace("port0", "0000:fe:1f.7") % ("", ""))
    rows = examine(lab, file, "--node", "a", status=1)
    (missing,) = having(rows, where="port pa", verdict="problem")
    assert "no PCI network device 0000:fe:1f.7" in missing["finding"]
    assert "MiB of hugepages are free" in having(rows, check="hugepages")[0]["finding"]


def test_the_fixes_fix_even_an_oddly_named_interface(cabling, lab):
    cabling.plug()
    shell(cabling.server, 'ip link set port0 down mtu 500; ip link set port0 name "it\'s;odd"')
    topology = LAB.replace("port0", '"it\'s;odd"') % ("mtu: 1400", "")
    problems = having(examine_a(lab, cabling, topology, status=1), verdict="problem")
    assert [row["check"] for row in problems] == ["device", "mtu"]
    for row in problems:
        shell(cabling.server, row["fix"])
    assert having(examine_a(lab, cabling, topology), check="xdp", verdict="ok")
    link = cabling.link('"it\'s;odd"')
    assert (link["mtu"], link["promiscuity"], "xdp" in link) == (1400, 0, False)


def test_a_udp_port_needs_a_route_and_its_port_number(cabling, lab):
    cabling.plug()
    cabling.open(cabling.server, socket.AF_INET, socket.SOCK_DGRAM).bind(("10.0.0.1", 28789))
    topology = LAB % ("address: 10.0.0.1/24", "address: 10.9.0.2/24")
    taken, lost = having(examine_a(lab, cabling, topology, status=1), verdict="problem")
    assert "cannot use UDP port 28789" in taken["finding"]
    assert "no route to node b at 10.9.0.2" in lost["finding"]


@pytest.mark.parametrize("ports", [("", ""), ("address: 10.0.0.1/24", "address: 10.0.0.2/24")])
def test_peers_before_and_while_the_node_runs(cabling, lab, ports):
    def peer(status=0):
        (row,) = having(examine_a(lab, cabling, LAB % ports, status), check="peers")
        return row

    cabling.plug()
    b = lab.start(LAB % ports, "--node", "b", prefix=cabling.neighbour.enter, wait=False)
    eventually(lambda: peer()["finding"] == "node b is heard", "node b is heard")
    lab.kill(b)
    assert peer()["verdict"] == "warning"

    lab.start(LAB % ports, "--node", "a", prefix=cabling.server.enter, wait=False)
    assert peer(status=1)["verdict"] == "problem"
    lab.start(LAB % ports, "--node", "b", prefix=cabling.neighbour.enter, wait=False)
    eventually(lambda: "node b answers, with an MTU of 1500" in peer(None)["finding"], "b answers")
    assert peer()["verdict"] == "ok"
