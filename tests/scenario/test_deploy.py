"""The systemd unit and the Ansible playbook in config/."""

import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from lab import MIB, ZFAB, process_lives
from packets import CONFIG
from servers import SSHD, Site, changes

TWO_SERVERS = (CONFIG / "two-servers.yaml").read_text().replace("eth1", "eth0")

ONE_SERVER = """\
ports:
  p0: {node: "it's", device: eth0, driver: af_xdp}
components:
  host0: {kind: bridge, node: "it's", manager: primary}
  other: {kind: external, port: p0, cid: 100}
links: [[host0.0, other.0]]
"""


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"there is no {program}")


@pytest.fixture
def site(lab):
    if os.geteuid() != 0:
        pytest.skip("only root can run an sshd in a namespace and log in to it")
    need("ansible-playbook", "ssh", SSHD)
    if subprocess.run(["unshare", "--net", "--mount", "true"], check=False).returncode:
        pytest.skip("network and mount namespaces cannot be made here")
    made = Site(lab)
    yield made
    made.close()


def test_systemd_finds_nothing_wrong_with_the_unit(lab):
    need("systemd-analyze")
    text = (CONFIG / "zfab@.service").read_text().replace("/usr/local/bin/zfab", str(ZFAB))
    command = ["systemd-analyze", "verify", lab.file(text, "zfab@.service")]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "zfab@" not in done.stdout + done.stderr


def test_the_playbook_runs_a_lab_over_ssh(site, lab):
    a, b = site.add("server1", "zfab_node=a"), site.add("b")
    topology = lab.file(TWO_SERVERS, "two-servers.yaml")

    assert all(changes(site.play(topology)))
    data = random.Random(1).randbytes(MIB)
    lab.zfab("write", "scratch", 0, stdin=data, prefix=a.enter)
    nodes = a.nodes() + b.nodes()
    assert len(nodes) == 2

    assert changes(site.play(topology)) == [0, 0]
    wrong = TWO_SERVERS.replace("bridge", "brigde")
    assert "brigde" in site.play(lab.file(wrong, topology.name), status=2)
    assert (a.home / "etc/two-servers.yaml").read_text() == TWO_SERVERS
    same = lab.zfab("read", "scratch", 0, MIB, prefix=b.enter).bytes == data
    assert same, "the data came back changed"

    site.play(lab.file(TWO_SERVERS.replace("host1", "renamed"), topology.name))
    assert "renamed" in lab.zfab("show", "components", prefix=b.enter).out
    nodes += a.nodes() + b.nodes()

    assert changes(site.play(topology, "--tags", "stop")) == [1, 1]
    assert not any(map(process_lives, nodes))
    assert [list(server.root.glob("run/zfab/*")) for server in (a, b)] == [[], []]


def test_the_playbook_uses_the_unit_where_systemd_runs(site, lab):
    need("systemctl")
    server = site.add("server1", 'zfab_node="it\'s"')
    (server.root / "run/systemd/system").mkdir(parents=True)
    stand_in = Path(__file__).with_name("systemctl.sh")
    bind = ["mount", "--no-mtab", "--bind", stand_in, shutil.which("systemctl")]
    subprocess.run([*server.enter, *bind], check=True)
    topology = lab.file(ONE_SERVER)

    site.play(topology)
    (node,) = server.nodes()
    assert int((server.root / "run/systemd/system/pid").read_text()) == node
    assert "af_xdp" in lab.zfab("show", "ports", prefix=server.enter).out

    site.play(topology, "--tags", "stop")
    assert not server.nodes()
    assert not (server.root / "run/systemd/system/enabled").exists()
    assert "Wait until the fabric is up" in site.play(topology, "--tags", "check", status=2)
