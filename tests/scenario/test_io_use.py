"""A host's use of IO devices: `zfab io`, the library's calls, and `io/` in a mount."""

import errno
import json
import os
import random
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import MIB, PATIENCE, SOURCE, eventually
from mounts import mounts  # noqa: F401
from users import ANN, be, open_up

SIZE = 8 * MIB
#: What is moved while a path is cut. ZFAB_IO_MIB=256 gives the test its full length.
LONG = int(os.environ.get("ZFAB_IO_MIB", "12")) * MIB
SERVICE = "fe80::1/0x0000000000000010/block"
DISK, SMALL = f"{SERVICE}/0", f"{SERVICE}/1"
ROM = "fe80::1/0x0000000000000030/block/0"

DUAL = f"""\
fabric: dual
components:
  boss:  {{kind: bridge, manager: primary}}
  host0: {{kind: bridge, users: [{ANN}]}}
  host1: {{kind: bridge}}
  sw0:   {{kind: switch}}
  sw1:   {{kind: switch}}
  io0:
    kind: io
    port_guids: ["fe80::1", "fe80::2"]
    controllers:
      disks: {{guid: 0x10, services: [block], units: [disk.img, small.img]}}
      twins: {{guid: 0x20, services: [twin, twin], units: [twin.img]}}
      rom:   {{guid: 0x30, units: [{{file: rom.img, read_only: true}}]}}
links:
  - [boss.0, sw0.0]
  - [boss.1, sw1.0]
  - [host0.0, sw0.1]
  - [host0.1, sw1.1]
  - [io0.0, sw0.2]
  - [io0.1, sw1.2]
  - [host1.0, sw0.3]
partitions:
  storage: {{members: [host0, io0]}}
  other:   {{members: [host1]}}
"""


def make_units(lab, size=SIZE):
    for name, length in {"disk.img": size, "small.img": 4096, "twin.img": 512, "rom.img": 1}.items():
        os.truncate(lab.file(b"", name), length)
    return lab.directory / "disk.img"


def listed(lab, *words, **options):
    rows = json.loads(lab.zfab("io", "list", "--json", *words, **options).out)
    return {row["target"]: row["size"] for row in rows}


@pytest.fixture
def user(lab, libzfab):
    """Starts io_user.c on a target. Call what it gives with a word, for the answer."""

    def start(target=DISK, bridge="host0"):
        program = libzfab.compile(SOURCE / "tests/programs/io_user.c")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        process = subprocess.Popen([program, bridge, target], env=lab.environment, **pipes)
        lab.processes.append(process)

        def say(word):
            process.stdin.write(f"{word}\n".encode())
            return process.stdout.readline().decode().strip()

        return say

    return start


def test_units_are_listed_written_and_read_and_wrong_targets_are_explained(lab):
    disk = make_units(lab)
    lab.start(DUAL)
    twins = [f"fe80::1/0x0000000000000020/twin#{index}/0" for index in (0, 1)]
    assert listed(lab) == {DISK: SIZE, SMALL: 4096, twins[0]: 512, twins[1]: 512, ROM: 1}
    assert "read-only" in lab.zfab("io", "write", ROM, 0, stdin=b"x", status=1).err

    data = random.Random(1).randbytes(MIB + 77)
    lab.zfab("io", "write", DISK, 4097, stdin=data)
    whole = (bytes(4097) + data).ljust(SIZE, b"\0")
    assert lab.zfab("io", "read", "FE80:0::2/16/block#0/0", 4096, MIB).bytes == whole[4096:][:MIB]
    lab.zfab("io", "write", twins[1], 509, stdin=b"end")
    assert lab.zfab("io", "read", twins[0], 508, 4).bytes == b"\0end"

    for target, step, there in [
        ("fe80::9/0x10/block/0", "step 1 (path records)", "fe80::1, fe80::2"),
        ("fe80::1/0x11/block/0", "step 2", "0x0000000000000010, 0x0000000000000020"),
        ("fe80::1/0x10/blok/0", "step 3", "are: block"),
        ("fe80::1/0x20/twin/0", "step 3", "twin#0, twin#1"),
        ("fe80::1/0x20/twin#2/0", "step 3", "twin#0, twin#1"),
        ("fe80::1/0x10/block/65536", "step 5", "are: 0, 1"),
        ("io0/0x10/block/0", "step 1", "are: fe80::1"),
        ("fe80::1/disks/block/0", "step 2", "0x0000000000000010, 0x0000000000000020"),
        ("fe80::1/0x20//0", "step 3", "are: twin#0, twin#1"),
        ("fe80::1/0x10/block/first", "step 5", "are: 0, 1"),
        ("fe80::1/0x10/block", "is not a target", f"are: {DISK}, {SMALL}"),
    ]:
        error = lab.zfab("io", "write", target, 0, stdin=b"x", status=2).err
        assert step in error and there in error, error

    for offset, length in [(SIZE - 1, 2), (SIZE + 1, 0), (0, SIZE + 1)]:
        error = lab.zfab("io", "write", DISK, offset, stdin=b"x" * length, status=1).err
        assert "past the end" in error and "0 bytes were written" in error
    assert lab.zfab("io", "read", DISK, SIZE - 1, 2, status=1).bytes == b""

    assert listed(lab, "--as", "host1") == {}
    error = lab.zfab("io", "write", DISK, 0, "--as", "host1", stdin=b"x", status=2).err
    assert "step 1" in error and "fe80::2" not in error
    assert disk.read_bytes() == whole

    assert lab.zfab("complete", "--", "io", "read", SMALL).out == f"{SMALL}\tio0\n"
    for end in ("io0.0", "io0.1"):
        lab.zfab("link", "down", end)
    lab.zfab("wait", status=None)
    assert "io0 is left out: step 1" in lab.zfab("io", "list", status=1).err


def test_a_pipe_too_long_for_memory_is_still_written_whole_or_not_at_all(lab):
    data = random.Random(4).randbytes(MIB + 1) * 65
    disk = make_units(lab, len(data))
    lab.start(DUAL)
    spool = lab.directory / "spool"
    lab.environment["TMPDIR"] = str(spool)
    error = lab.zfab("io", "write", DISK, 0, stdin=data, status=1).err
    assert f"cannot hold the input in {spool}" in error and "--stream" in error
    spool.mkdir()
    error = lab.zfab("io", "write", DISK, 1, stdin=data, status=1).err
    assert "past the end" in error and "; 0 bytes were written" in error
    assert lab.show("units")[0]["writes"] == 0
    lab.zfab("io", "write", DISK, 0, stdin=data)
    assert hash(disk.read_bytes()) == hash(data) and not any(spool.iterdir())


def test_a_long_write_and_a_long_read_are_intact_though_their_path_is_cut(lab):
    disk = make_units(lab, LONG)
    lab.start(DUAL)
    chunk = random.Random(2).randbytes(MIB)
    data = b"".join(chunk[n:] + chunk[:n] for n in range(LONG // MIB))

    # A pipe holds the transfer midway for as long as it takes to cut the link.
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    writer = lab.spawn("io", "write", DISK, 0, "--stream", **pipes)
    writer.stdin.write(data[: LONG // 2])
    lab.zfab("link", "down", "io0.0")
    error = writer.communicate(data[LONG // 2 :], timeout=PATIENCE)[1]
    assert writer.returncode == 0 and b"alternate path" in error, error
    with disk.open("rb") as stream:
        assert hash(stream.read(LONG)) == hash(data)

    lab.zfab("link", "up", "io0.0")
    lab.zfab("wait")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    reader = lab.spawn("io", "read", DISK, 0, LONG, **pipes)
    first = reader.stdout.read(1)
    lab.zfab("link", "down", "host0.0")
    rest, error = reader.communicate(timeout=PATIENCE)
    assert reader.returncode == 0 and b"alternate path" in error, error
    assert hash(first + rest) == hash(data)


def test_threads_share_a_connection_that_moves_back_and_forth(lab, user):
    make_units(lab)
    lab.start(DUAL)
    say = user()

    def counts():
        return [int(word) for word in say("count").split()]

    assert say("misuse") == say("churn") == "ok"
    assert counts()[1:] == [0, 2]
    for turn, end in enumerate(["host0.0", "io0.1"], start=1):
        lab.zfab("link", "down", end)
        eventually(lambda: counts()[1] >= turn, "it has moved")  # noqa: B023
        lab.zfab("link", "up", end)
        lab.zfab("wait")
    assert say("stop") == "ok"

    # Nobody is told of this failure, and the write that it swallows must not land when it ends.
    moves = counts()[1]
    lab.zfab("link", "set", "host0.0", "--loss", "100%")
    assert say("write") == say("persist") == "ok" and counts()[1] > moves
    lab.zfab("link", "set", "host0.0", "--clear")
    assert lab.zfab("io", "read", DISK, 0, 5).bytes == b"saved"


def test_a_write_is_done_only_once_the_disk_has_it(lab, user, disk_stand_in):  # noqa: F811
    make_units(lab)
    lab.start(DUAL, prefix=disk_stand_in)
    image, hold = lab.file(b"", "disk.image"), lab.file(b"", "disk.hold")
    with lab.file(b"durable", "source").open("rb") as source:
        writer = lab.spawn("io", "write", SMALL, 0, stdin=source)
    eventually((lab.directory / "disk.held").exists, "the flush reaches the disk")
    assert writer.poll() is None
    hold.unlink()
    assert writer.wait(PATIENCE) == 0
    assert image.read_bytes().startswith(b"durable")

    assert user(SMALL)("persist") == "ok"
    assert image.read_bytes().startswith(b"saved")
    lab.file(b"", "disk.fail")
    error = lab.zfab("io", "write", DISK, 0, stdin=b"lost", status=1).err
    assert "could not flush" in error and "may not be durable" in error
    (lab.directory / "disk.fail").unlink()


def test_a_handle_outlasts_an_outage_but_not_its_partition_or_its_node(lab, user):
    disk = make_units(lab)
    node = lab.start(DUAL.replace("[host0, io0]", "[host0, host1, io0]"))
    kept, expelled = user(), user(DISK, "host1")
    assert kept("write") == expelled("read") == "ok"
    lab.zfab("apply", lab.file(DUAL))
    for end in ("host0.0", "host0.1"):
        lab.zfab("link", "down", end)
    # Each gives its unit some seconds to come back.
    with ThreadPoolExecutor() as pool:
        refusal, outage = pool.submit(expelled, "persist"), pool.submit(kept, "read")
    assert "taken away: host1 lost unit" in refusal.result()
    assert "host0 lost unit" in outage.result()
    assert disk.read_bytes().startswith(b"plain")

    lab.zfab("link", "up", "host0.1")
    eventually(lambda: kept("read") == "ok", "it is back")
    lab.kill(node)
    assert kept("read").startswith("the node has gone")


def test_a_program_that_runs_out_of_memory_is_told_so(lab, libzfab):
    make_units(lab)
    lab.start(DUAL)
    words = [libzfab.compile(SOURCE / "tests/programs/starved.c"), DISK]
    done = subprocess.run(words, env=lab.environment, capture_output=True, timeout=PATIENCE)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.skipif(os.geteuid() != 0, reason="being another user takes root")
def test_a_guest_uses_units_only_through_its_own_bridge(lab):
    disk = make_units(open_up(lab))
    lab.start(DUAL.replace("host1: {kind: bridge}", f"host1: {{kind: bridge, users: [{ANN + 1}]}}"))
    socket = ("--socket", lab.runtime / "dual.sock")
    lab.zfab("io", "write", DISK, 0, *socket, stdin=b"mine", prefix=be(ANN))
    assert listed(lab, *socket, prefix=be(ANN + 1)) == {}
    write = ("io", "write", DISK, 0, *socket)
    assert "step 1" in lab.zfab(*write, stdin=b"ours", prefix=be(ANN + 1), status=2).err
    error = lab.zfab(*write, "--as", "host0", stdin=b"ours", prefix=be(ANN + 1), status=1).err
    assert "may not act as host0" in error
    assert disk.read_bytes()[:4] == b"mine"


def test_units_are_files_that_fio_verifies(lab, mounts):  # noqa: F811
    disk = make_units(lab)
    lab.start(DUAL)
    mount = mounts.start()
    top, place = mount.path / "io", DISK.replace(":", "-")
    files = {str(path.relative_to(top)): path for path in top.rglob("*") if path.is_file()}
    assert {name: path.stat().st_size for name, path in files.items()} == {
        target.replace(":", "-"): size for target, size in listed(lab).items()
    }
    assert (top / ROM).stat().st_mode == 0o100444
    assert not any((top / name).exists() for name in ("fe80::9", "fe80--1/0x10", f"{SERVICE}/2"))

    with (top / SMALL).open("r+b", buffering=0) as file:
        assert os.pwrite(file.fileno(), b"end!", 4093) == 3
        with pytest.raises(OSError) as failure:
            os.pwrite(file.fileno(), b"!", 4096)
        assert failure.value.errno == errno.ENOSPC
        lab.zfab("io", "write", SMALL.replace(":", "-"), 4092, stdin=b">")
        assert os.pread(file.fileno(), 9, 4092) == b">end"

    if not shutil.which("fio"):
        pytest.skip("fio is not installed")
    jobs = [
        "--name=buffered --bsrange=512-64k --end_fsync=1",
        "--name=queued --offset=1m --direct=1 --bs=16k --ioengine=libaio --iodepth=8",
    ]
    common = "--thread --rw=randwrite --size=1m --verify=crc32c --output-format=json"
    words = " ".join([common, *jobs]).split()
    report = mounts.run("fio", f"--filename={mount.folder}/io/{place}", *words)
    for job in json.loads(report[report.index("{") :])["jobs"]:
        assert job["error"] == 0 and job["read"]["io_bytes"] > MIB / 2
    # fio starts each block with this number.
    assert disk.read_bytes()[MIB:][:2] == b"\xca\xac"


APART = """\
fabric: apart
keepalive: 400ms
ports:
  pa: {node: a, device: eth0}
  pb: {node: b, device: eth0}
  pc: {node: c, device: eth0}
components:
  boss:  {kind: bridge, node: a, manager: primary}
  sw0:   {kind: switch, node: a}
  host0: {kind: bridge, node: b}
  io0:
    kind: io
    node: c
    port_guids: ["fe80::1"]
    controllers: {disks: {guid: 0x10, services: [block], units: [disk.img]}}
links:
  - [boss.0, sw0.0]
  - {ends: [host0.0, sw0.1], loss: 1%, duplicate: 1%, delay: 100us, jitter: 100us}
  - [io0.0, sw0.2]
"""


def test_across_three_nodes_a_restart_is_hidden_only_after_a_flush(lab, bridged, user):  # noqa: F811
    disk, data = make_units(lab), random.Random(3).randbytes(MIB + 1)
    bridged.start_all(APART)
    bridged.zfab("b", "io", "write", DISK, 1, stdin=data)
    assert disk.read_bytes()[1:].startswith(data)
    assert bridged.zfab("b", "io", "read", DISK, 1, len(data)).bytes == data
    assert "no bridge" in bridged.zfab("c", "io", "list", status=1).err

    lab.environment["ZFAB_SOCKET"] = str(bridged.socket("b"))
    careful, careless = user(), user()
    assert careful("write") == careful("flush") == careless("write") == "ok"
    lab.kill(bridged.nodes["c"])
    bridged.start("c", APART)
    bridged.wait()
    assert careful("read") == "ok"
    assert "writes since the last flush may be lost" in careless("flush")
    assert "open the unit again" in careless("read")
