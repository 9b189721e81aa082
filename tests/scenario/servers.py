"""Servers for the playbook: namespaces, each with its own sshd, /run and /etc/systemd."""

from __future__ import annotations

import re
import subprocess
from pathlib import Path

from lab import PATIENCE, ZFAB, Lab, eventually
from network import Network
from packets import CONFIG

SSHD = "/usr/sbin/sshd"

SSHD_CONFIG = """\
ListenAddress {address}
HostKey {directory}/host_key
AuthorizedKeysFile {directory}/user_key.pub
PidFile none
StrictModes no
UsePAM no
Subsystem sftp internal-sftp
AuthenticationMethods publickey
SetEnv {environment}
"""

# Hiding the machine's /run also hides its systemd, if it has one, from the playbook.
BOOT = """\
set -e
mount -t tmpfs tmpfs /run
mkdir /run/sshd
[ ! -d /etc/systemd/system ] || mount -t tmpfs tmpfs /etc/systemd/system
exec "$@"
"""

# By default, Ansible looks for results a thousand times a second, and so slows what it waits for.
ANSIBLE_CONFIG = """\
[defaults]
internal_poll_interval = 0.02
[ssh_connection]
pipelining = true
"""

INVENTORY = """\
[zfab]
{hosts}
[zfab:vars]
zfab_become=false
zfab_program={program}
zfab_directory={directory}/{{{{ inventory_hostname }}}}/etc
ansible_remote_tmp={directory}/{{{{ inventory_hostname }}}}/tmp
ansible_python_interpreter=/usr/bin/python3
"""


class Server:
    def __init__(self, lab: Lab, network: Network, name: str, address: str) -> None:
        self.address = address
        self.home = lab.directory / name
        self.home.mkdir()
        network.bridged(name)
        network.hosts[name].ip(f"address add {address}/24 dev eth0")
        passed_on = ("ASAN_OPTIONS", "UBSAN_OPTIONS")
        environment = " ".join(f"{key}={lab.environment[key]}" for key in passed_on)
        # Otherwise every command would run the start-up files of this machine's root.
        environment += f" HOME={self.home}"
        config = self.home / "sshd_config"
        config.write_text(
            SSHD_CONFIG.format(address=address, directory=lab.directory, environment=environment)
        )
        log = self.home / "sshd.log"
        boot = ["unshare", "--mount", "sh", "-c", BOOT, "sh", SSHD, "-D", "-E", str(log)]
        self.sshd = subprocess.Popen([*network.hosts[name].enter, *boot, "-f", str(config)])
        eventually(lambda: log.exists() and "listening" in log.read_text(), "sshd listens")
        self.root = Path(f"/proc/{self.sshd.pid}/root")
        #: Put before a command to run it there, as root would after logging in.
        self.enter = ["nsenter", f"--target={self.sshd.pid}", "--net", "--mount"]
        self.enter += ["env", "--unset=ZFAB_RUNTIME_DIR"]

    def nodes(self) -> list[int]:
        """The process IDs of the nodes that run here."""
        locks = (self.root / "run/zfab").glob("*.lock")
        return [int(lock.read_text().split()[1]) for lock in locks]


class Site:
    """Servers on a LAN that goes nowhere else, and a workstation there that runs Ansible."""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.servers: dict[str, Server] = {}
        self.inventory: list[str] = []
        self.network = Network()
        self.network.core.ip("address add 192.0.2.100/24 dev br0")
        for key in ("host_key", "user_key"):
            keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key]
            subprocess.run(keygen, cwd=lab.directory, check=True)
        lab.file("* " + (lab.directory / "host_key.pub").read_text(), "known_hosts")

    def add(self, name: str, variables: str = "") -> Server:
        address = f"192.0.2.{len(self.servers) + 1}"
        self.servers[name] = Server(self.lab, self.network, name, address)
        self.inventory.append(f"{name} ansible_host={address} {variables}")
        return self.servers[name]

    def play(self, topology: Path, *words: str, status: int = 0) -> str:
        here = self.lab.directory
        inventory = INVENTORY.format(hosts="\n".join(self.inventory), program=ZFAB, directory=here)
        ssh = f"-F none -i {here}/user_key -o UserKnownHostsFile={here}/known_hosts"
        environment = {
            "PATH": self.lab.environment["PATH"],
            "LC_ALL": "C.UTF-8",
            "HOME": str(here),
            "ANSIBLE_CONFIG": str(self.lab.file(ANSIBLE_CONFIG, "ansible.cfg")),
            "ANSIBLE_SSH_ARGS": f"{ssh} -o ControlMaster=auto -o ControlPersist=60",
        }
        command = ["ansible-playbook", "-i", str(self.lab.file(inventory, "inventory.ini"))]
        command += [str(CONFIG / "lab.yml"), "-e", f"zfab_file={topology}", *words]
        done = subprocess.run(
            [*self.network.core.enter, *command],
            env=environment,
            input="",
            capture_output=True,
            text=True,
            timeout=2 * PATIENCE,
            check=False,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    def close(self) -> None:
        for connection in self.lab.directory.glob(".ansible/cp/*"):
            leave = ["ssh", "-F", "none", "-S", str(connection), "-O", "exit", "server"]
            subprocess.run(leave, capture_output=True, check=False)
        for server in self.servers.values():
            self.lab.daemons += server.nodes()
            server.sshd.terminate()
            server.sshd.wait()
        self.network.close()


def changes(output: str) -> list[int]:
    """How many tasks changed something, for each server."""
    return [int(count) for count in re.findall(r" changed=(\d+)", output)]
