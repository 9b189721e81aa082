"""`zfab top` in a pipe and on a terminal, and the counters in DPDK's telemetry."""

import json
import re
import shlex
import socket
import subprocess
from collections import Counter
from urllib.parse import quote

import pytest

from lab import MIB, RACK, eventually


def received(lab):
    return next(row["rx_packets"] for row in lab.show("counters") if row["where"] == "mem0.0")


def test_rates_add_up_to_the_counters(lab):
    node = lab.start("sweep: 0\n" + RACK, "--workers", 2)
    words = ["top", "--json", "--interval", "0.1"]
    top = lab.spawn(*words, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    reports = [json.loads(top.stdout.readline())]
    before = received(lab)
    lab.zfab("write", "scratch", 0, stdin=bytes(MIB))
    lab.zfab("write", "scratch", 0, "--as", "host1", stdin=b"x", status=1)
    packets = received(lab) - before
    dropped = sum(lab.drops().values())
    while sum(row["count"] for row in reports[-1]["drops"]) < dropped:
        reports.append(json.loads(top.stdout.readline()))
    reports.append(json.loads(top.stdout.readline()))

    def total(table, key, **match):
        rows = [(row, report["seconds"]) for report in reports for row in report[table]]
        return sum(row[key] * seconds for row, seconds in rows if row.items() >= match.items())

    assert total("interfaces", "rx_packets_per_s", where="mem0.0") == pytest.approx(packets, 0.02)
    assert 8 * MIB < total("interfaces", "rx_bits_per_s", where="mem0.0", peer="sw0.2")
    assert total("drops", "dropped_per_s") > 0 and total("interfaces", "dropped_per_s") > 0
    assert total("workers", "busy_percent") > 0
    assert reports[-1]["components"] == {"up": 4, "known": 4}
    workers = lab.show("workers")
    assert sum(worker["packets"] for worker in workers) >= packets and len(workers) == 2
    assert all(0 <= worker["busy_ns"] <= worker["elapsed_ns"] for worker in workers)

    text = lab.zfab(*"top --count 2 --interval 0.05 --filter MEM --sort name".split()).out
    assert re.findall(r"^(\S+) +\S+ +up ", text, re.M) == ["mem0.0", "sw0.2"] * 2
    assert "at least 0.05" in lab.zfab("top", "--interval", 0, status=2).err
    assert "--sort cannot be" in lab.zfab("top", "--sort", "size", status=2).err
    node.terminate()
    assert b"zfab: " in top.communicate(timeout=30)[1] and top.returncode == 1


class Terminal:
    """A tmux server of the test's own."""

    def __init__(self, lab, *words):
        self.lab = lab
        command = shlex.join(lab.command(words)) + "; echo status $?; read _"
        self.tmux("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", command)

    def tmux(self, *words):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.lab.directory / "tmux", *words]
        environment = {**self.lab.environment, "LC_ALL": "C.UTF-8"}
        return subprocess.run(command, env=environment, capture_output=True, check=True).stdout

    def expect(self, pattern, *keys):
        if keys:
            self.tmux("send-keys", *keys)
        eventually(
            lambda: re.search(pattern, self.tmux("capture-pane", "-p").decode(), re.M),
            f"the screen shows {pattern}",
            period=0.05,
        )


def test_on_a_terminal(lab):
    topology = lab.zfab("generate", "leaf-spine", "--components", 30).out
    lab.start(topology.replace("mem3", "内存%s").replace("mem2", "Étage"))
    rows = json.loads(lab.zfab(*"top --json --count 1 --interval 0.05 --filter éT".split()).out)
    assert [row["where"] for row in rows["interfaces"]].count("Étage.0") == 1
    terminal = Terminal(lab, "top", "--interval", "0.2")
    try:
        terminal.expect(r"(?s)30 of 30 components up.*\] +[\d.]+%.*and \d+ more\n\nDROPPED AT")
        terminal.expect(r"by name\n(.|\n)*^内存%s\.0 .*\n1 all", "s", "s", "s", "3", "End")
        lab.zfab("link", "down", "内存%s.0")
        terminal.expect(r"ECN/s\n.* down .*\n.* down .*\n\n", "/", "dowx", "BSpace", "n", "Enter")
        terminal.expect("PAUSED, only down", "p")
        terminal.tmux("resize-window", "-x", "30", "-y", "8")
        terminal.expect(r"^INTERFACE +PEER +LINK$")
        terminal.expect(r"\Astatus 0", "q")
    finally:
        terminal.tmux("kill-server")


class Telemetry:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.socket.settimeout(60)
        self.socket.connect(str(path))
        self.limit = json.loads(self.socket.recv(1024))["max_output_len"]

    def __call__(self, command):
        self.socket.send(command.encode())
        return json.loads(self.socket.recv(self.limit))[command.split(",")[0]]


def test_counters_are_in_dpdk_telemetry(lab):
    lab.environment["RUNTIME_DIRECTORY"] = str(lab.directory)
    odd = ['é"\\%' + "s" * 50, "内" * 21]
    switches = "".join(f"  '{name}': {{kind: switch}}\n" for name in odd)
    links = "".join(f"  - ['{odd[0]}.{i}', '{odd[1]}.{i}']\n" for i in range(60))
    topology = RACK.replace("links:\n", f"{switches}links:\n{links}")
    node = lab.start("sweep: 0\nports: {p0: {vdev: 'net_ring0'}}\n" + topology, "--telemetry")
    lab.zfab("write", "scratch", 0, "--as", "host1", stdin=b"x", status=1)
    ask = Telemetry(lab.directory / "dpdk" / "zfab-rack" / "dpdk_telemetry.v2")

    def drops(command):
        return {reason.replace("_", "-"): count for reason, count in ask(command).items() if count}

    def drops_at(place):
        counts = Counter()
        for (where, reason), count in lab.drops().items():
            counts[reason] += count * (place in (None, where))
        return +counts

    # The event that follows the refusal may still be on its way.
    eventually(lambda: ask("/zfab/counters") == lab.show("counters")[0], "the totals agree")
    eventually(lambda: ask("/zfab/interface,mem0.0") in lab.show("counters"), "mem0.0 agrees")
    eventually(lambda: drops("/zfab/drops") == drops_at(None), "the drops agree")
    eventually(lambda: drops("/zfab/drops,mem0.0") == drops_at("mem0.0") != {}, "mem0.0's agree")
    names = ask("/zfab/interfaces") + ask("/zfab/interfaces,100")
    places = [row["where"] for row in lab.show("counters") if "rx_packets" in row]
    assert names[:-60] == [quote(place) for place in places[:-60]]
    assert len(set(names)) == len(places) and names[-1].startswith(quote("内" * 12) + "+")
    for name in (names[-1], places[-1]):
        assert ask(f"/zfab/interface,{name}")["where"] == names[-1]
        assert set(ask(f"/zfab/drops,{name}").values()) == {0}
    assert set(ask("/zfab/drops,port p0").values()) == {0}
    assert ask("/zfab/workers") == [0] and ask("/zfab/worker,0")["busy_ns"] > 0
    assert ask("/zfab/ports") == ["p0"] and ask("/zfab/port,p0")["rx_frames"] == 0
    assert ask("/ethdev/stats,0")["ipackets"] == 0
    for wrong in "interface interface,node interfaces,x drops,sw9.0 worker,1 port,".split():
        assert ask(f"/zfab/{wrong}") is None
    assert all(ask(f"/help,{name}")[name] for name in ask("/") if name.startswith("/zfab"))

    lab.zfab("stop")
    node.wait()
    ask.socket.close()
    assert not list((lab.directory / "dpdk").iterdir())


def test_telemetry_that_cannot_listen_is_a_failure(lab):
    deep = lab.directory / ("d" * 100)
    deep.mkdir()
    lab.environment["RUNTIME_DIRECTORY"] = str(deep)
    assert "RUNTIME_DIRECTORY" in lab.zfab("run", lab.file(RACK), "--telemetry", status=1).err
    assert not list((deep / "dpdk").iterdir())
