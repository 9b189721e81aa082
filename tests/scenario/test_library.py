"""libzfab as it is installed, used by a program of its own against a real node."""

import contextlib
import json
import mmap
import os
import random
import re
import signal
import socket
import struct
import subprocess

import pytest

from accounts import DATA_OFFSET, QUEUE_VERSION, socket_of
from installed import output_of
from lab import MIB, PATIENCE, RACK, SOURCE, eventually, freeze

HEADER = (SOURCE / "include/zfab.h").read_text()
CODES = {int(value): name for name, value in re.findall(r"ZF_ERR_(\w+) = (-\d+)", HEADER)}
SESSIONS = 64
FULL = f"""{RACK}\
  spare: {{memory: mem0, size: 1MiB, lease: [host0]}}
contexts:
  in: {{receivers: [host0], senders: [host1]}}
  out: {{receivers: [host1], senders: [host0]}}
"""


class User:
    """tests/programs/library_user.c. A command gives "ok", or the code's name and the error."""

    def __init__(self, lab, program, prefix=()):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([*prefix, program], env=lab.environment, **pipes)
        lab.processes.append(self.process)

    def tell(self, verb, name="-", first=0, second=0):
        self.process.stdin.write(f"{verb} {name} {first} {second}\n".encode())
        self.process.stdin.flush()

    def answer(self):
        signal.alarm(PATIENCE)
        code, _, text = self.process.stdout.readline().decode().strip().partition(" ")
        signal.alarm(0)
        return "ok" if code == "0" else f"{CODES.get(int(code), code)}: {text}"

    def __call__(self, *words):
        self.tell(*words)
        return self.answer()

    def opened(self, bridge="host0"):
        assert self("connect", bridge) == self("open", "scratch") == "ok"
        return self

    def finish(self):
        self.process.communicate(timeout=PATIENCE)
        assert self.process.returncode == 0


@pytest.fixture
def user(lab, libzfab):
    def give_up(*_):
        raise TimeoutError("a call hangs")

    program = libzfab.compile(SOURCE / "tests/programs/library_user.c")
    before = signal.signal(signal.SIGALRM, give_up)
    yield lambda *prefix: User(lab, program, prefix)
    signal.signal(signal.SIGALRM, before)


@contextlib.contextmanager
def session(lab, bridge, size=4096, version=QUEUE_VERSION):
    """A program's attachment, made without the library: the reply, and its descriptors."""
    request = {"bridge": bridge, "data_size": size, "queue_version": version}
    with socket.socket(socket.AF_UNIX) as node:
        node.settimeout(PATIENCE)
        node.connect(str(socket_of(lab)))
        node.sendall(json.dumps({"version": 1, "call": "attach", **request}).encode() + b"\n")
        reply, descriptors, _, _ = socket.recv_fds(node, 4096, 2)
        try:
            yield json.loads(reply), descriptors
        finally:
            for descriptor in descriptors:
                os.close(descriptor)


def test_it_exports_just_the_headers_calls_and_needs_no_dpdk(libzfab, lab):
    code = re.sub(r"/\*.*?\*/|typedef[^;]*;", "", libzfab.header.read_text(), flags=re.S)
    exported = re.findall(r" [A-Z] (zf_\S+)", output_of("nm", "-D", "--defined-only", libzfab.library))
    assert {name.partition("@@ZFAB_")[0] for name in exported} == set(re.findall(r"(zf_\w+)\(", code))
    dynamic = output_of("readelf", "-d", libzfab.library)
    assert "soname: [libzfab.so.1]" in dynamic and "librte" not in dynamic
    assert libzfab.pkg_config("--modversion") == lab.zfab("--version").out.split()[1:2]
    assert libzfab.pkg_config("--libs-only-l") == ["-lzfab"]
    for language, standard in ("c", "c99"), ("c++", "c++11"):
        strict = (f"-std={standard}", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only")
        output_of("cc", "-x", language, *strict, libzfab.header)


def test_it_neither_exits_nor_prints_even_with_no_heap(libzfab, lab):
    used = set(re.findall(r"\w+", output_of("readelf", "--relocs", "--wide", libzfab.library)))
    assert "getenv" in used
    if not libzfab.counts_lines:  # gcov's own code prints and exits
        assert not used & {"exit", "_exit", "abort", "__assert_fail", "stdout", "stderr", "puts"}
    lab.start(FULL)
    program = libzfab.compile(SOURCE / "tests/programs/starved.c")
    done = subprocess.run([program], env=lab.environment, capture_output=True, timeout=PATIENCE)
    assert (done.returncode, done.stderr, done.stdout) == (0, b"", b"")


def test_a_program_may_change_its_directory_and_have_children(lab, user):
    lab.start(FULL)
    path = socket_of(lab)
    program = user("env", "-C", path.parent, f"ZFAB_SOCKET={path.name}").opened()
    assert program("chdir", "/") == program("write", "moved") == "ok"
    assert program("bequeath", "in") == "ok"
    sender = user()
    assert sender("connect", "host1") == "ok"
    # An open inbox takes 64. A few may get in before the node has seen it closed.
    assert any(sender("send", "in").startswith("BUSY") for _ in range(60))
    program.finish()


def test_programs_and_commands_share_a_region_and_are_told_what_is_wrong(lab, user):
    writer, reader = user(), user()
    assert writer("connect").startswith("NO_NODE: no fabric is running")
    assert writer("open", "scratch").startswith("INVALID: the host is NULL")
    lab.start()
    assert writer.opened()("write", "hello", 4095) == "ok"
    assert reader.opened("host1")("expect", "hello", 4095) == "ok"
    assert lab.read("scratch", 4095, 5) == b"hello"
    assert re.match("DENIED: mem0 .*InvAccPerm.*read-only", reader("write", "no", 4095))
    assert re.match("RANGE: .*past the end", writer("write", "ab", 64 * MIB - 1))
    assert re.match("INVALID: .*did you mean 'scratch'", reader("open", "scrach"))

    assert writer("submit", "-", 8, 64) == writer("fork", "child", 9) == "ok"
    assert writer("drain") == writer("expect", "child", 9) == "ok"
    writer.finish()
    reader.finish()


def test_threads_share_a_region_on_a_lossy_link_and_then_the_last_sessions(rack, user):
    rack.zfab("link", "set", "host0.0", "--loss", "2%", "--duplicate", "2%")
    program = user().opened()
    assert program("threads", "-", 24, 8) == program("open", "scratch") == "ok"

    with contextlib.ExitStack() as others:

        def take_seat():
            return "result" in others.enter_context(session(rack, "host1"))[0]

        assert sum(take_seat() for _ in range(SESSIONS + 1)) == SESSIONS
        assert re.match("UNAVAILABLE: 64 programs", user().opened("host1")("expect", "x"))
        for _ in range(SESSIONS - 2):
            eventually(lambda: "result" in others.enter_context(session(rack, "host0"))[0], "a seat")
        assert program("threads", "-", 8, 8) == "ok"
    program.finish()


def test_a_program_that_crashes_or_corrupts_its_queue_harms_nobody(rack, user):
    chance = random.Random(9)
    writer, reader, victim = user().opened(), user().opened("host1"), user().opened("host1")
    assert victim("submit", "-", 1000, MIB) == "ok"
    victim.process.kill()

    with session(rack, "host1", MIB) as (_, (memory, doorbell)):
        with pytest.raises(PermissionError):
            os.ftruncate(memory, 0)
        with mmap.mmap(memory, DATA_OFFSET) as queue:
            for turn in range(1, 41):
                queue[:] = chance.randbytes(DATA_OFFSET)
                # Bytes at random are no operation at all, so these are made to be nearly right.
                for at in range(192, 192 + 256 * 64, 64):
                    place = (chance.randrange(65 * MIB), chance.randrange(MIB))
                    size, op = chance.choice([1, 8, 64, 999]), chance.randrange(20)
                    struct.pack_into("<QQIIII", queue, at + 8, *place, size, op, at >> 6 & 1, turn)
                if turn % 4:
                    struct.pack_into("<I", queue, 0, 64 * turn)
                os.eventfd_write(doorbell, 1)
                assert writer("write", f"turn{turn}") == reader("expect", f"turn{turn}") == "ok"
            assert rack.drops()["mem0.0", "bad-rkey"] > 0
    with session(rack, "host1", version=QUEUE_VERSION + 1) as (reply, _):
        assert "version" in reply["error"]


def test_a_program_with_a_queue_of_version_1_still_works(rack):
    completed, submissions, completions, data, read = 64, 192, 8384, 32768, 1
    rack.round_trip(b"first second", 0)
    with session(rack, "host1", version=1) as (_, (memory, doorbell)):
        with mmap.mmap(memory, data + 4096) as shared:
            for slot, (start, size) in enumerate([(6, 6), (0, 5)]):
                fields = (70 + slot, start, 6 * slot, size, read)
                struct.pack_into("<QQQII", shared, submissions + 32 * slot, *fields)
            struct.pack_into("<I", shared, 0, 2)
            os.eventfd_write(doorbell, 1)
            eventually(lambda: shared[completed] == 2, "both reads complete")
            results = {struct.unpack_from("<QI6xB", shared, completions + 32 * slot) for slot in (0, 1)}
            assert results == {(70, 6, 0), (71, 5, 0)}
            assert shared[data : data + 11] == b"secondfirst"


def test_a_region_that_is_taken_away_or_reset_is_opened_anew(rack, user):
    program, batch = user().opened(), user().opened()
    assert program("write", "old") == batch("submit", "-", 8, 1) == batch("collect") == "ok"
    rack.zfab("revoke", "grant", "scratch", "host0")
    assert program("write", "bad").startswith("DENIED")
    rack.zfab("reinstate", "scratch", "host0")
    assert re.match("REVOKED: .*open it again", program("write", "bad"))
    assert batch("submit", "-", 64, 1) == "ok"
    assert re.match("REVOKED: .*open it again", batch("collect"))
    batch.finish()
    assert program("open", "scratch") == program("expect", "old") == "ok"
    rack.zfab("rotate", "region", "scratch")
    assert program("expect", "old") == "ok"

    unused, watcher = user().opened(), user().opened()
    rack.zfab("apply", rack.file(RACK.replace("scratch", "other"), "next.yaml"))
    rack.zfab("wait")
    assert program("write", "bad") == "REVOKED: region 'scratch' was removed by 'zfab apply'"
    assert unused("write", "bad").startswith("REVOKED") and watcher("watch").startswith("REVOKED")
    assert program("open", "other") == program("write", "new", 3) == "ok"
    assert rack.read("other", 0, 6) == b"\0\0\0new"

    for step in "fail", "restore":
        rack.zfab("component", step, "mem0")
    rack.zfab("wait")
    assert program("expect", "new", 3).startswith("RESET")
    assert program("write", "bad").startswith("RESET")
    assert program("open", "other") == program("write", "fresh") == "ok"
    program.finish()


def test_a_program_wakes_its_bridge_and_outlasts_a_link_that_flaps(rack, user):
    program = user().opened("host1")
    rack.zfab("write", "scratch", 0, stdin=b"kept")
    assert program("expect", "kept") == "ok"
    rack.zfab("component", "power", "host1", "low")
    assert program("expect", "kept") == "ok"
    rack.zfab("link", "down", "mem0.0")
    program.tell("expect", "kept")
    rack.zfab("link", "up", "mem0.0")
    assert program.answer() == "ok"
    rack.zfab("component", "power", "host1", "deep")
    assert re.match("UNREACHABLE: .*not C-Up", program("expect", "kept"))


def test_calls_fail_once_the_node_is_frozen_or_dead(lab, user):
    node = lab.start()
    impatient, blocked, queued, polling, idle, unused = (user().opened() for _ in range(6))
    for program in impatient, blocked, queued, polling, idle:
        assert program("write", "x") == program("submit") == "ok"
    freeze(node)
    blocked.tell("threads", "-", 20, 1)
    for program, verb in (queued, "drain"), (polling, "poll"):
        assert program("submit", "-", 1000, 4096) == "ok"
        program.tell(verb)
    assert impatient("patience", "-", 100) == "ok"
    assert re.match("GONE: .* did not answer within 100", impatient("write", "x"))

    lab.kill(node)
    for program in blocked, queued, polling:
        assert program.answer().startswith("GONE")
    # Another node on the same socket has none of the data that the handles were for.
    lab.start()
    assert unused("watch").startswith("GONE")
    for program in idle, unused:
        assert re.match("GONE: the node on .* has stopped", program("expect", "x"))
        assert program("open", "scratch").startswith("GONE")
    for program in impatient, blocked, queued, polling, idle, unused:
        program.finish()


@pytest.mark.skipif(os.geteuid() != 0, reason="being another user takes root")
def test_another_account_acts_as_its_own_bridge_only(lab, user):
    lab.directory.chmod(0o755)
    path = lab.directory / "shared.sock"
    lab.environment["ZFAB_SOCKET"] = str(path)
    lab.start(RACK.replace("host1: {kind: bridge}", "host1: {kind: bridge, users: [nobody]}"))
    lab.zfab("write", "scratch", 0, stdin=b"news")
    nobody = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
    guest, intruder = user(*nobody).opened("-"), user(*nobody)
    assert guest("expect", "news") == "ok" and guest("write", "fake").startswith("DENIED")
    assert intruder("connect", "host0") == "ok"
    assert "may not act as host0" in intruder("open", "scratch")
