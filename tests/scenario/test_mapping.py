"""Mapped regions, through the installed library and as an ordinary user."""

import ctypes
import os
import signal
import subprocess

import pytest

from lab import MIB, PATIENCE, SOURCE, freeze

SHARED = (SOURCE / "config" / "shared.yaml").read_text()
PROBE = SOURCE / "tests" / "programs" / "map_probe.c"
PAGE = 4096
PRINT_FATAL = 4
READ_ONLY = 1
INVALID, RANGE, GONE, DENIED, REVOKED, RESET, POISONED = -2, -3, -5, -7, -8, -9, -15
FAULTS, _, PAGES_READ, PAGES_EVICTED, PAGES_RESIDENT, PAGES_DIRTY, WRITES, BYTES_WRITTEN = range(8)
SYS_USERFAULTFD, UFFD_USER_MODE_ONLY = 323, 1


@pytest.fixture(autouse=True)
def userfaultfd():
    descriptor = ctypes.CDLL(None).syscall(SYS_USERFAULTFD, UFFD_USER_MODE_ONLY)
    if descriptor < 0:
        pytest.skip("userfaultfd is not available here")
    os.close(descriptor)


class Probe:
    """A running map_probe.c."""

    def __init__(self, process):
        self.process = process

    def say(self, *words):
        self.process.stdin.write(" ".join(map(str, words)) + "\n")
        self.process.stdin.flush()

    def ask(self, *words):
        self.say(*words)
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        outcome, number, *text = line.split()
        return outcome, int(number), " ".join(text)

    def ok(self, *words):
        outcome, number, text = self.ask(*words)
        assert outcome == "ok", f"{words}: {outcome} {text}"
        return number

    def fails(self, code, *words, how="error"):
        outcome, number, text = self.ask(*words)
        assert (outcome, number) == (how, code), f"{words}: {text}"
        return text


@pytest.fixture
def launch(ordinary, libzfab):
    def start(source, *words):
        process = subprocess.Popen(
            [*ordinary.program[:-1], libzfab.compile(source), *map(str, words)],
            cwd=ordinary.directory,
            env=ordinary.environment,
            text=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )
        ordinary.processes.append(process)
        return process

    return start


@pytest.fixture
def probe(launch):
    return lambda bridge, region: Probe(launch(PROBE, bridge, region))


def finish(process, text="", status=0):
    out, err = process.communicate(text, timeout=PATIENCE)
    assert process.returncode == status, err
    return err if status else out


def test_the_hash_table_example(ordinary, launch):
    def table(bridge, *words, **options):
        return finish(launch(SOURCE / "examples/hash_table.c", bridge, "table", *words), **options)

    ordinary.start(SHARED.replace("4MiB", "64KiB"))
    lines = [f"key{n} value {n * n}\n" for n in range(256)]
    table("host0", "load", text="".join(lines))
    assert table("host1", "get", "key12") == "value 144\n"
    assert "the table is full" in table("host0", "put", "colour", "green", status=1)
    table("host0", "delete", "key0")
    table("host0", "put", "colour", "green")
    assert sorted(table("host1", "list").splitlines(True)) == sorted([*lines[1:], "colour green\n"])
    assert "host1 may only read region 'table'" in table("host1", "put", "a", "b", status=1)


def test_the_counter_example_on_a_lossy_link(ordinary, launch):
    def counter(bridge, times):
        return launch(SOURCE / "examples/counter.c", bridge, "shared", times)

    ordinary.start(SHARED)
    ordinary.zfab("link", "set", "mem0.0", "--loss", "1%", "--duplicate", "5%")
    for process in [counter("host0", 150), counter("host1", 150)]:
        finish(process)
    assert finish(counter("host0", 0)) == "300\n"


def test_two_hosts_share_a_page_and_a_mapping_outgrows_its_limit(ordinary, probe):
    ordinary.start(SHARED)
    left, right = probe("host0", "shared"), probe("host1", "shared")
    left.ok("map", 0, MIB, 0, 16 * PAGE)
    right.ok("map", 101, 5000)
    left.ok("fill", 100, 1, 1)
    right.ok("fill", 0, 2, 2)
    assert ordinary.read("shared", 100, 3) == bytes(3)
    left.ok("flush", 0, MIB)
    right.ok("flush", 0, 1)
    assert ordinary.read("shared", 99, 5) == bytes([0, 1, 2, 2, 0])
    for counter in FAULTS, PAGES_READ, WRITES, BYTES_WRITTEN:
        assert left.ok("count", counter) == 1
    assert left.ok("load", 101) == 0
    left.ok("refresh", 101, 1)
    assert left.ok("load", 101) == 2

    left.ok("fill", 0, MIB // 2, 7)
    assert 0 < left.ok("count", PAGES_DIRTY) <= left.ok("count", PAGES_RESIDENT) <= 16
    assert left.ok("count", PAGES_EVICTED) >= MIB // 2 // PAGE - 16
    # The library's own copy from the mapping faults.
    left.ok("write", 0, MIB // 2, MIB // 2)
    assert left.ok("fork") == -INVALID
    left.ok("fill", 0, 1, 8)
    left.ok("unmap")
    assert ordinary.read("shared", 0, MIB) == b"\x08" + b"\x07" * (MIB - 1)
    assert "is in no mapping" in left.fails(INVALID, "flush", 0, 1)

    left.fails(RANGE, "map", 1, MIB)
    left.fails(RANGE, "map", 2, 2**64 - 1)
    left.fails(INVALID, "map", 0, 0)
    left.fails(INVALID, "map", 0, MIB, 1 << 31)
    assert "at least 65536 bytes" in left.fails(INVALID, "map", 0, MIB, 0, PAGE)
    right.fails(RANGE, "flush", 1, 5000)
    right.fails(INVALID, "unmap", 1)
    right.fails(INVALID, "count", 99)
    right.ok("fill", 0, 1, 9)
    assert "whole pages" in right.fails(INVALID, "discard", 0, 1)
    right.ok("discard", 0, 5000)
    assert right.ok("load", 0) == 7
    left.ok("map", 0, MIB, READ_ONLY)
    left.fails(DENIED, "prefetch", 0, 1, 1)
    left.ok("prefetch", 0, MIB)
    assert (left.ok("load", MIB - 1), left.ok("count", FAULTS)) == (7, 0)


def changed(probe, flags=0):
    probe.ok("map", 0, MIB, flags)
    probe.ok("fill", 0, 1, 5)
    return probe


def expect_ended(probe, code):
    text = probe.fails(code, "load", 9 * PAGE, how="sigbus")
    assert text.startswith("cannot load from the mapped page at offset 36864: ")
    probe.fails(code, "flush", 0, MIB)
    probe.fails(code, "refresh", 0, MIB)
    assert probe.ok("load", 0) == 5
    probe.fails(code, "unmap")


def test_a_mapping_fails_and_never_hangs_when_its_region_or_node_goes(ordinary, probe):
    node = ordinary.start(SHARED)
    denied = changed(probe("host1", "shared"))
    ordinary.zfab("revoke", "grant", "shared", "host1")
    outcome, code, _ = denied.ask("load", PAGE)
    assert outcome == "sigbus" and code in (DENIED, REVOKED)
    denied.fails(code, "flush", 0, MIB)
    assert (denied.ok("load", 0), ordinary.read("shared", 0, 1)) == (5, b"\0")

    ordinary.zfab("reinstate", "shared", "host1")
    revoked, reset = changed(probe("host1", "shared")), changed(probe("host0", "shared"))
    ordinary.zfab("apply", ordinary.file(SHARED.replace("[host0, host1]", "[host0]")))
    expect_ended(revoked, REVOKED)

    ordinary.zfab("component", "reset", "mem0")
    ordinary.zfab("wait")
    expect_ended(reset, RESET)

    frozen, gone, silent = (changed(probe("host0", "table")) for _ in range(3))
    unguarded = changed(probe("host0", "table"), PRINT_FATAL)
    frozen.ok("patience", 50_000_000)
    freeze(node)
    try:
        expect_ended(frozen, GONE)
    finally:
        ordinary.kill(node)
    gone.fails(GONE, "refresh", PAGE, PAGE)
    expect_ended(gone, GONE)
    assert not finish(silent.process, f"unguard\nload {PAGE}\n", status=-signal.SIGBUS)
    last_words = finish(unguarded.process, f"unguard\nload {PAGE}\n", status=-signal.SIGBUS)
    assert last_words.startswith("libzfab: cannot load from the mapped page at offset 4096: ")


STORED = """\
fabric: stored
components:
  host0: {kind: bridge, manager: primary}
  sw0:   {kind: switch}
  mem0:  {kind: memory, size: 16MiB, file: mem0.media}
  mem1:  {kind: memory, size: 16MiB, file: mem1.media}
links: [[host0.0, sw0.0], [sw0.1, mem0.0], [sw0.2, mem1.0]]
regions:
  wide:  {memory: [mem0, mem1], size: 4MiB, read-write: [host0]}
  spare: {memory: mem0, size: 1MiB, lease: [host0]}
"""


def test_poison_leases_and_persistence(ordinary, probe):
    def syncs():
        return [row["syncs"] for row in ordinary.show("media")]

    node = ordinary.start(STORED)
    ordinary.zfab("lease", "acquire", "spare")
    stale = changed(probe("host0", "spare"))
    ordinary.zfab("lease", "release", "spare")
    ordinary.zfab("lease", "acquire", "spare")
    expect_ended(stale, REVOKED)
    assert ordinary.read("spare", 0, 1) == b"\0"

    wide = probe("host0", "wide")
    wide.ok("map", 0, 4 * MIB)
    ordinary.zfab("poison", "wide", 3 * PAGE + 64, 64)
    wide.fails(POISONED, "fill", 0, 4 * MIB, 6, how="sigbus")
    assert wide.ok("load", 4 * PAGE) == 0
    ordinary.zfab("write", "wide", 3 * PAGE + 64, stdin=bytes(64))
    wide.ok("refresh", 3 * PAGE, PAGE)

    wide.ok("fill", 0, 4 * MIB, 6)
    before = syncs()
    wide.ok("flush", 0, 4 * MIB)
    assert [after > was for after, was in zip(syncs(), before)] == [True, True]
    ordinary.kill(node)
    ordinary.start(STORED)
    assert ordinary.read("wide", 0, 4 * MIB) == b"\6" * 4 * MIB
