"""The systemd unit and the Ansible playbook in config/."""

import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from lab import MIB, ZFAB, process_lives
from packets import CONFIG
from servers import SSHD, Site, changes

SHIPPED = (CONFIG / "two-servers.yaml").read_text()
TWO_SERVERS = re.sub(r"node: a\b", 'node: "it\'s"', SHIPPED).replace("eth1", "eth0")
TWO_SERVERS += "key_file: lab.key\n"
GROWN = (
    TWO_SERVERS.replace("components:\n", "components:\n  m: {kind: memory, node: b, size: 1MiB}\n")
    .replace("links:\n", "links:\n  - [m.0, sw0.9]\n")
    .replace("regions:\n", "regions:\n  added: {memory: m, size: 1MiB, read-write: [host0]}\n")
)


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"there is no {program}")


@pytest.fixture
def site(lab):
    if os.geteuid() != 0:
        pytest.skip("only root can run an sshd in a namespace and log in to it")
    need("ansible-playbook", "ssh", "systemctl", SSHD)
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


def pretend_systemd(server):
    state = server.root / "run/systemd/system"
    state.mkdir(parents=True)
    stand_in = Path(__file__).with_name("systemctl.sh")
    bind = ["mount", "--no-mtab", "--bind", stand_in, shutil.which("systemctl")]
    subprocess.run([*server.enter, *bind], check=True)
    return state


def test_the_playbook_runs_a_lab_over_ssh(site, lab):
    """One story, since each run takes seconds. One server has systemd, and the other has not."""
    a, b = site.add("server1", 'zfab_node="it\'s"'), site.add("b")
    systemd = pretend_systemd(a)
    topology = lab.file(TWO_SERVERS, "two-servers.yaml")
    lab.zfab("key", "link", "lab.key")

    assert all(changes(site.play(topology, "-e", f'{{"zfab_keys": ["{lab.directory}/lab.key"]}}')))
    (first_a,), (first_b,) = a.nodes(), b.nodes()
    assert int((systemd / "pid").read_text()) == first_a
    assert "af_xdp" in lab.zfab("show", "ports", prefix=a.enter).out
    data = random.Random(1).randbytes(MIB)
    lab.zfab("write", "scratch", 0, stdin=data, prefix=a.enter)

    assert changes(site.play(topology, "--limit", "b")) == [0]
    wrong = lab.file(TWO_SERVERS.replace("bridge", "brigde"), topology.name)
    assert "brigde" in site.play(wrong, "--limit", "b", status=2)
    assert (b.home / "etc/two-servers.yaml").read_text() == TWO_SERVERS

    site.play(lab.file(GROWN, topology.name))
    assert (a.nodes(), b.nodes()) == ([first_a], [first_b])
    assert lab.zfab("read", "added", 0, 1, prefix=a.enter).bytes == bytes(1)
    same = lab.zfab("read", "scratch", 0, MIB, prefix=b.enter).bytes == data
    assert same, "the data came back changed"

    edited = lab.file(GROWN + "# edited\n", topology.name)
    site.play(edited, "--limit", "b", "-e", "zfab_restart=true")
    assert (b.home / "etc/two-servers.yaml").read_text().endswith("# edited\n")
    assert b.nodes() != [first_b]
    nodes = [first_a, first_b, *b.nodes()]

    assert changes(site.play(topology, "--tags", "stop")) == [1, 1]
    assert not any(map(process_lives, nodes))
    assert [list(server.root.glob("run/zfab/*")) for server in (a, b)] == [[], []]
    assert not (systemd / "enabled").exists()
    check = site.play(topology, "--tags", "check", "--limit", "b", status=2)
    assert "Wait until the fabric is up" in check
