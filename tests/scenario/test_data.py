"""Reading and writing regions."""

import json
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from lab import MIB, RACK, eventually

SIZE = 64 * MIB


def test_32_mib_cross_from_host_to_host_and_every_packet_is_accounted_for(rack):
    rack.round_trip(os.urandom(32 * MIB), offset=1234567)
    assert rack.read("scratch", 1234566, 1) == rack.read("scratch", 1234567 + 32 * MIB, 1) == b"\0"
    node = rack.show("counters")[0]
    assert node["originated"] >= 4 * 32 * MIB // 256
    assert node["received"] + node["originated"] == sum(
        node[key] for key in ("sent", "consumed", "dropped")
    )


def test_the_memory_refuses_a_read_only_host(rack):
    rack.round_trip(b"original", offset=0)
    message = rack.zfab("write", "scratch", 0, "--as", "host1", stdin=b"replaced", status=1).err
    assert re.search(r"mem0 .*refused .*InvAccPerm.*0 bytes were written", message)
    assert rack.read("scratch", 0, 8) == b"original"
    assert rack.drops()["mem0.0", "bad-rkey"] == 1


@pytest.mark.parametrize("options", ["--workers 3", "--poll busy"])
def test_other_ways_to_run(lab, options):
    lab.start(RACK, *options.split())
    lab.round_trip(os.urandom(4 * MIB))


def test_a_tebibyte_costs_only_what_is_touched(lab):
    node = lab.start(RACK.replace("1GiB", "1TiB").replace("64MiB", "1TiB"))
    lab.round_trip(os.urandom(MIB), offset=(1 << 40) - MIB)
    assert lab.read("scratch", 1 << 39, 16) == bytes(16)
    resident = re.search(r"VmRSS:\s*(\d+) kB", Path(f"/proc/{node.pid}/status").read_text())
    assert int(resident[1]) < 512 * 1024


def test_ranges_past_the_end(rack):
    assert rack.zfab("read", "scratch", SIZE - 1, 2, status=1).bytes == b""
    with rack.file(b"x" * 8 * MIB, "data").open("rb") as file:
        assert "past the end" in rack.zfab("write", "scratch", "57MiB", stdin=file, status=1).err
    assert "0 bytes were" in rack.zfab("write", "scratch", SIZE - 2, stdin=b"abc", status=1).err
    assert not any(rack.read("scratch", 57 * MIB, 7 * MIB))

    message = rack.zfab("write", "scratch", "58MiB", stdin=b"y" * 7 * MIB, status=1).err
    assert f"{6 * MIB} bytes were written" in message
    rack.round_trip(b"end", offset=SIZE - 3)
    rack.round_trip(b"", offset=SIZE)


def test_wrong_names(lab):
    lab.start(RACK.replace(", read-only: [host1]", ""))
    assert "did you mean 'scratch'?" in lab.zfab("read", "scrach", 0, 1, status=2).err
    for bridge, status, message in [
        ("hots0", 2, "did you mean 'host0'?"),
        ("sw0", 2, "not a bridge"),
        ("host1", 1, "not granted"),
        ("\udcff", 2, "UTF-8"),
    ]:
        assert message in lab.zfab("--as", bridge, "read", "scratch", 0, 1, status=status).err


def test_the_default_bridge_is_one_that_may_write(lab):
    swapped = "read-write: [host1], read-only: [host0]"
    lab.start(RACK.replace("read-write: [host0], read-only: [host1]", swapped))
    lab.zfab("write", "scratch", "0x10", stdin=b"mine")
    assert lab.read("scratch", 16, 4, "--as=host0") == b"mine"


def test_a_terminal_gets_a_hex_dump(rack):
    rack.zfab("write", "scratch", 32, stdin=b"Gen-Z\x1b")
    screen, terminal = pty.openpty()
    rack.zfab("read", "scratch", 32, 6, stdout=terminal)
    assert re.fullmatch(rb"00000020  47 65 6e 2d 5a 1b +\|Gen-Z\.\|\r\n", os.read(screen, 200))
    os.close(screen)
    os.close(terminal)


def test_a_terminal_sees_progress(rack):
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    with open(screen, "rb", buffering=0) as shown:
        reader = rack.spawn("read", "scratch", 0, SIZE, stdout=subprocess.PIPE, stderr=terminal)

        def progress_shows():
            reader.stdout.read(MIB // 4)
            return b"of 64.0 MiB" in (shown.read() or b"")

        eventually(progress_shows, "progress shows")
    os.close(terminal)


def test_a_closed_pipe_is_a_quiet_failure(rack):
    reader, writer = os.pipe()
    os.close(reader)
    assert rack.zfab("read", "scratch", 0, MIB, stdout=writer, status=1).err == ""
    os.close(writer)


def test_a_killed_client_harms_nobody_and_a_killed_node_hangs_nobody(lab):
    node = lab.start()
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    victim, survivor = (lab.spawn("write", "scratch", at, **pipes) for at in ("16MiB", "32MiB"))
    for writer in (victim, survivor):
        writer.stdin.write(bytes(8 * MIB))
        writer.stdin.flush()
    victim.kill()
    lab.round_trip(os.urandom(MIB))
    lab.kill(node)
    assert survivor.wait(timeout=20) == 1
    assert re.search(rb"has stopped; \d+ bytes were written", survivor.stderr.read())


def test_an_idle_node_frees_what_finished_clients_used(lab):
    descriptors = f"/proc/{lab.start().pid}/fd"
    before = len(os.listdir(descriptors))
    for _ in range(5):
        lab.read("scratch", 0, 16)
    eventually(lambda: len(os.listdir(descriptors)) <= before, "the sessions are closed")


def test_a_write_refused_by_one_page_admits_that_the_next_may_have_taken_some(rack):
    dump = json.loads(rack.zfab("control", "dump", "mem0", "--json").out)
    grid = next(part for part in dump["structures"] if "PTEBasePTR" in part.get("fields", {}))
    first_pte = 16 * int(str(grid["fields"]["PTEBasePTR"]), 0)
    rack.zfab("control", "write", "mem0", first_pte + 5, stdin=b"\x05\x05")
    refusal = rack.zfab("write", "scratch", 32 * MIB - 4, stdin=b"A" * 1000, status=1).err
    assert "0 bytes were written, and perhaps some after them" in refusal
    assert rack.read("scratch", 32 * MIB, 4) == b"AAAA"
