"""What passes a limit of docs/limits.md is refused within a cap on memory and CPU time."""

import json
import os
import socket

import pytest

from lab import MIB, RACK, ZFAB, eventually

MEMORY_MIB = 768
CPU_SECONDS = 10
MANAGER = "components:\n  h: {kind: bridge, manager: primary}\n"
large = pytest.mark.skipif(not os.environ.get("ZFAB_LARGE"), reason="set ZFAB_LARGE=1 for these")


def capped(lab, *words, status):
    """A sanitizer reserves terabytes of addresses, so it has to cap the memory itself."""
    if b"__asan_init" in ZFAB.read_bytes():
        lab.environment["ASAN_OPTIONS"] += f":hard_rss_limit_mb={2 * MEMORY_MIB}"
        caps = [f"--cpu={6 * CPU_SECONDS}"]
    else:
        caps = [f"--cpu={CPU_SECONDS}", f"--as={MEMORY_MIB * MIB}"]
    return lab.zfab(*words, prefix=["prlimit", *caps], status=status)


def each(count, line):
    return "".join(line.replace("#", str(number)) for number in range(count))


def names(count, stem):
    return "[" + each(count, stem + "#,") + "]"


def laughs(use):
    levels = (f"x-{n + 1}: &a{n + 1} {use % ', '.join([f'*a{n}'] * 9)}\n" for n in range(30))
    return "x-0: &a0 {lol: lol}\n" + "".join(levels)


QUICK = {
    "aliases": (lambda: laughs("[%s]"), "2000000 values"),
    "merges": (lambda: laughs("{<<: [%s]}"), "2000000 values"),
    "nesting": (lambda: "[" * MIB, "32 levels"),
    "value": (lambda: "fabric: " + "a" * MIB, "4096 bytes"),
    "size": (lambda: "#" * (16 * MIB + 1), "16 MiB"),
    "paths": (
        lambda: f"x-m: &m {{kind: memory, size: 1, file: {'a' * 4000}}}\ncomponents:\n"
        + each(65536, "  m#: *m\n"),
        "64 MiB of text",
    ),
    "pairs": (
        lambda: MANAGER
        + f"contexts: {{c: {{receivers: &all [{'h,' * 50000}], senders: *all}}}}\n",
        "listed twice",
    ),
}

POOL = MANAGER + each(16, "  m#: {kind: memory, size: 32T}\n")
STRIPED = "x-r: &r {memory: " + names(16, "m") + ", size: 64K, read-only: %s}\nregions:\n"

LARGE = {
    "values": (lambda: "[" + "a," * 2_000_000 + "]", "2000000 values"),
    "keys": (lambda: each(900_000, "&# #:\n"), "unknown key"),
    "maps": (lambda: "[" + "{a}," * 700_000 + "]", "2000000 values"),
    "components": (lambda: "components:\n" + each(900_000, "  c#:\n"), "65536 components"),
    "ports": (lambda: MANAGER + "ports:\n" + each(700_001, "  p#:\n"), "700000 entries in ports"),
    "links": (lambda: MANAGER + "links: [" + "~," * 700_001 + "]", "700000 links"),
    "shares": (lambda: POOL + STRIPED % "[]" + each(21876, "  r#: *r\n"), "350000 regions"),
    "grants": (
        lambda: POOL
        + each(1000, "  b#: {kind: bridge}\n")
        + STRIPED % names(1000, "b")
        + each(263, "  r#: *r\n"),
        "4194304 grants",
    ),
    "misspelt": (
        lambda: MANAGER
        + each(65535, f"  {'c' * 55}#: {{kind: switch}}\n")
        + f"links: [[{'c' * 54}é12345.0, h.0]]",
        "did you mean",
    ),
}

#: Each is valid, and has as many pairs of something as the limits allow.
DENSE = {
    "accounts": lambda: f"x-b: &b {{kind: bridge, users: {names(1024, 'u')}}}\n"
    + MANAGER
    + each(1900, "  b#: *b\n"),
    "links": lambda: "components:\n"
    + each(300, "  s#: {kind: switch}\n")
    + "links: ["
    + "".join(each(4096, f"[s{n}.#,s{n + 1}.#],") for n in range(0, 300, 2))
    + "]",
    "regions": lambda: POOL
    + "x-r: &r {memory: m0, size: 1}\nregions:\n"
    + each(333_000, "  r#: *r\n"),
    "units": lambda: MANAGER
    + each(61000, "  b#: {kind: bridge}\n")
    + each(4096, "  u#: {kind: io, controllers: }\n"),
    "opcodes": lambda: MANAGER
    + each(65000, "  b#: {kind: bridge}\n")
    + f"x-all: &all {names(65000, 'b')}\nopcode_sets:\n"
    + "  s: {components: *all, peers: *all, opcodes: [read]}\n"
    + "  t: {components: *all, peers: [], opcodes: [read]}\n",
    "contexts": lambda: MANAGER
    + "".join(each(4000, f"  {side}{n}-#: {{kind: bridge}}\n") for side in "sr" for n in range(8))
    + "contexts:\n"
    + "".join(
        f"  c{n}: {{senders: {names(4000, f's{n}-')}, receivers: {names(4000, f'r{n}-')}}}\n"
        for n in range(8)
    ),
    "presented": lambda: MANAGER
    + "  m: {kind: memory, size: 1G, subnet: 1}\n"
    + "  near: {kind: router, far_side: far}\n  far: {kind: router, subnet: 1}\n"
    + each(65000, "  b#: {kind: bridge, subnet: 1}\n")
    + "links: [[near.0, far.0]]\nregions:\n"
    + f"  r: {{memory: m, size: 1, read-write: {names(65000, 'b')}, read-only: far}}\n"
    + each(170_000, "  p#: {memory: near, size: 1, presents: r}\n"),
}


@pytest.mark.parametrize("case", [*QUICK, *(pytest.param(case, marks=large) for case in LARGE)])
def test_a_file_past_a_limit_is_refused(lab, case):
    write, cause = {**QUICK, **LARGE}[case]
    assert cause in capped(lab, "check", lab.file(write()), status=2).err


@large
@pytest.mark.parametrize("case", DENSE)
def test_a_dense_file_within_the_limits_is_read(lab, case):
    assert "components:" in capped(lab, "check", lab.file(DENSE[case]()), status=0).out


@large
def test_the_largest_generated_fabric_is_read(lab):
    lab.zfab("generate", "torus", "--components", 65536, "--subnets", 16, "-o", "large.yaml")
    printed = capped(lab, "check", "large.yaml", "--json", status=0).out
    assert len(json.loads(printed)["components"]) == 65536


class Client:
    def __init__(self, lab):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(lab.runtime / "rack.sock"))
        self.replies = self.socket.makefile("rb")

    def apply(self, data, **options):
        request = {"version": 1, "call": "apply", "data": data.hex(), **options}
        self.socket.sendall(json.dumps(request).encode() + b"\n")
        return json.loads(self.replies.readline())

    def close(self):
        self.replies.close()
        self.socket.close()


def test_a_node_refuses_such_files_itself_and_goes_on(rack):
    client = Client(rack)
    assert "2000000 values" in client.apply(laughs("[%s]").encode())["error"]
    assert "32 levels" in client.apply(b"[" * 30000)["error"]
    assert client.apply(RACK.replace("\n", "\r\n").encode("utf-16")) == {"result": []}
    client.close()
    rack.round_trip(b"still here")


def test_a_node_that_is_out_of_descriptors_says_so(lab):
    lab.start(prefix=["prlimit", "--nofile=100"])
    clients = [Client(lab) for _ in range(100)]
    assert "ulimit -n" in lab.zfab("show", "links", status=1).err
    for client in clients:
        client.close()
    eventually(lambda: not lab.zfab("show", "links", status=None).status, "it has room again")


@large
def test_files_on_their_way_are_limited_together(rack):
    piece, clients = b"#" * (16 * 1024), [Client(rack) for _ in range(5)]
    for client in clients[:4]:
        for _ in range(1024):
            assert client.apply(piece, more=True) == {"result": {}}
    assert "64 MiB together" in clients[4].apply(piece, more=True)["error"]
    assert "at most" in clients[0].apply(piece, more=True)["error"]
    assert clients[4].apply(RACK.encode()) == {"result": []}
    for client in clients:
        client.close()
