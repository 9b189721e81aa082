"""A private network namespace with veth pairs, which needs no root where user namespaces work.

A child process, this file run as a script, makes the pairs, hands back a raw socket on each
`wireN`, and keeps the namespace alive until its standard input closes.
"""

from __future__ import annotations

import os
import socket
import subprocess
import sys

from packets import ETHERTYPE


class NoNamespaces(Exception):
    pass


class Namespace:
    def __init__(self, pairs: int) -> None:
        root = os.geteuid() == 0
        unshare = ["unshare", "--net", *([] if root else ["--map-root-user"])]
        self.channel, theirs = socket.socketpair()
        with theirs:
            self.holder = subprocess.Popen(
                [*unshare, sys.executable, __file__, str(pairs)],
                stdin=theirs.fileno(),
                stderr=subprocess.PIPE,
            )
        _, descriptors, _, _ = socket.recv_fds(self.channel, 1, pairs)
        self.wires = [socket.socket(fileno=descriptor) for descriptor in descriptors]
        if len(self.wires) < pairs:
            raise NoNamespaces(self.close().strip())
        as_user = [] if root else ["--user", "--preserve-credentials"]
        #: Put before a command to run it inside.
        self.enter = ["nsenter", f"--target={self.holder.pid}", "--net", *as_user]

    def close(self) -> str:
        for end in [*self.wires, self.channel]:
            end.close()
        return self.holder.communicate()[1].decode()


def ip(*words: str) -> None:
    path = os.environ.get("PATH", "") + ":/usr/sbin:/sbin"
    subprocess.run(["ip", *words], check=True, env={"PATH": path})


def make_pair(number: int) -> socket.socket:
    port, wire = f"port{number}", f"wire{number}"
    ip("link", "add", port, "type", "veth", "peer", "name", wire)
    ip("link", "set", port, "up")
    ip("link", "set", wire, "up")
    raw = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    raw.bind((wire, ETHERTYPE))
    return raw


def hold(pairs: int) -> None:
    channel = socket.socket(fileno=0)
    wires = [make_pair(number) for number in range(pairs)]
    socket.send_fds(channel, [b"."], [wire.fileno() for wire in wires])
    channel.recv(1)


if __name__ == "__main__":
    hold(int(sys.argv[1]))
