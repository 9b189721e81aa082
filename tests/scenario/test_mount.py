"""`zfab mount`: regions as files, and the life of the mount."""

import contextlib
import errno
import json
import mmap
import os
import random
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab import MIB, RACK, eventually
from mounts import mounts  # noqa: F401
from nodes import topology
from test_accounts import SHARED
from test_persistence import fabric as stored
from users import ANN, be, open_up

SIZE = 4 * MIB
SMALL = RACK.replace("64MiB", "4MiB")


def region(name, size="1MiB", grants="read-write: [host0]"):
    return f"  '{name}': {{memory: mem0, size: {size}, {grants}}}\n"


def errno_of(call, *arguments):
    with pytest.raises(OSError) as failure:
        call(*arguments)
    return failure.value.errno


def opened(path, flags=0):
    return open(os.open(path, os.O_RDWR | flags), "r+b", buffering=0)


def test_a_region_is_a_file_of_fixed_size_that_is_never_stale(lab, mounts):
    lab.start(SMALL)
    mount = mounts.start()
    scratch, data = mount.regions / "scratch", random.Random(1).randbytes(MIB + 77)
    assert os.listdir(mount.regions) == ["scratch"]
    assert (scratch.stat().st_size, scratch.stat().st_mode) == (SIZE, 0o100644)

    # Neither kind of truncation may erase or resize anything.
    scratch.write_bytes(b"kept")
    mounts.run("dd", f"if={lab.file(data, 'data')}", f"of={scratch}", "bs=4099", "seek=1")
    whole = (b"kept".ljust(4099, b"\0") + data).ljust(SIZE, b"\0")
    assert lab.read("scratch", 0, SIZE, "--as", "host1") == whole
    assert scratch.read_bytes() == whole

    with opened(scratch) as file, opened(mounts.start().regions / "scratch") as other:
        fd = file.fileno()
        for turn in range(100):
            os.pwrite(other.fileno(), bytes([turn]), 9)
            assert os.pread(fd, 1, 9) == bytes([turn])
        os.pwrite(other.fileno(), b"theirs", 10)
        os.pwrite(fd, b"mine", 16)
        assert os.pread(other.fileno(), 10, 10) == b"theirsmine"

        assert os.pwrite(fd, b"end!", SIZE - 3) == 3
        assert errno_of(os.pwrite, fd, b"!", SIZE) == errno.ENOSPC
        assert (os.pread(fd, 9, SIZE - 3), os.pread(fd, 1, SIZE)) == (b"end", b"")
        assert errno_of(os.ftruncate, fd, SIZE + 1) == errno.EFBIG
        assert file.seek(0, os.SEEK_END) == SIZE

    for name in ("none", "%73cratch", "\udcff", "x" * 255):
        assert errno_of(os.stat, mount.regions / name) == errno.ENOENT
    for change in (Path.mkdir, Path.touch, lambda path: scratch.rename(path)):
        assert errno_of(change, mount.regions / "new") == errno.EPERM
    assert errno_of(scratch.unlink) == errno_of(scratch.chmod, 0o600) == errno.EPERM
    assert "warning" not in mount.log.read_text()


@pytest.mark.skipif(not shutil.which("fio"), reason="fio is not installed")
def test_fio_verifies_what_it_wrote(lab, mounts):
    lab.start(SMALL)
    scratch = mounts.start().folder / "regions/scratch"
    jobs = [
        "--name=buffered --offset=3m --bsrange=512-64k --end_fsync=1",
        "--name=direct --offset=1m --direct=1 --bs=4k",
        "--name=queued --offset=2m --direct=1 --bs=16k --ioengine=libaio --iodepth=8",
        # With an offset, this engine fails on a plain file too.
        "--name=mapped --bs=4k --ioengine=mmap",
    ]
    common = "--thread --rw=randwrite --size=1m --verify=crc32c --output-format=json"
    report = mounts.run("fio", f"--filename={scratch}", *" ".join([common, *jobs]).split())
    for job in json.loads(report[report.index("{") :])["jobs"]:
        assert job["error"] == 0
        assert job["read"]["io_bytes"] > MIB / 2
    # fio starts each block with this number.
    assert {lab.read("scratch", n * MIB, 2) for n in range(3)} == {b"\xca\xac"}


def test_stores_reach_the_fabric_at_msync_and_when_the_mount_is_ended(lab, mounts):
    lab.start(SMALL)
    mount = mounts.start()
    with opened(mount.regions / "scratch") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[4094:4098] = b"both"
        mapped.flush()
        assert lab.read("scratch", 4094, 4) == b"both"
        mapped[100:106] = b"closed"
        os.close(os.dup(file.fileno()))
        assert lab.read("scratch", 100, 6) == b"closed"

        lab.zfab("write", "scratch", 0, stdin=b"new")
        os.fstat(file.fileno())
        assert mapped[:3] == b"new"

        mapped[8192:8196] = b"mine"
        (mount.regions / "scratch").write_bytes(b"cut")
        assert mapped[8192:8196] == b"mine"

        mapped[-4:] = b"last"
        assert mount.end() == 0
        assert not mounts.is_mounted(mount.folder)
        assert lab.read("scratch", SIZE - 4, 4) == b"last"
        assert errno_of(file.read, 1) == errno.ENOTCONN


def test_fsync_waits_for_the_disk_and_reports_its_failure(lab, mounts, disk_stand_in):
    node = lab.start(stored(), prefix=disk_stand_in)
    mount = mounts.start()
    image = lab.file(b"", "disk.image")
    with opened(mount.regions / "log") as file:
        file.write(b"durable bytes")
        with (mount.regions / "log").open("rb") as reader:
            os.fsync(reader.fileno())
        with image.open("rb") as disk, mmap.mmap(disk.fileno(), 0, prot=mmap.PROT_READ) as held:
            assert held.find(b"durable bytes") > 0
        lab.file(b"", "disk.fail")
        file.write(b"lost")
        assert errno_of(os.fsync, file.fileno()) == errno.EIO
    assert "Persistent Flush" in mount.log.read_text()
    lab.kill(node)
    mount.process.wait()


def test_files_follow_the_fabric_and_failures_have_their_causes(lab, mounts):
    lab.start(SMALL + region("gone") + region("grown") + region("loan", grants="lease: [host0]"))
    mount = mounts.start()
    files = mount.regions
    assert sorted(os.listdir(files)) == ["gone", "grown", "scratch"]
    lab.zfab("lease", "acquire", "loan")
    assert (files / "loan").read_bytes() == bytes(MIB)

    with opened(files / "gone") as gone, opened(files / "grown") as grown:
        assert gone.read(1) == grown.read(1) == b"\0"
        odd = region("../a%b") + region("<b>é")
        lab.zfab("apply", lab.file(SMALL + region("grown", "2MiB") + odd), "--discard", "gone,loan")
        lab.zfab("wait")
        for file in (gone, grown):
            assert errno_of(file.read, 1) == errno_of(file.write, b"x") == errno.ESTALE
    assert "'gone' was removed" in mount.log.read_text()
    assert sorted(os.listdir(files)) == ["%2E.%2Fa%25b", "<b>é", "grown", "scratch"]
    assert len((files / "grown").read_bytes()) == 2 * MIB
    (files / "%2E.%2Fa%25b").write_bytes(b"odd")
    assert lab.read("../a%b", 0, 3) == b"odd"

    lab.zfab("poison", "scratch", 8192, 64)
    with opened(files / "scratch") as file:
        assert errno_of(os.pread, file.fileno(), 1, 8192) == errno.EIO
        assert os.pread(file.fileno(), 4096, 4096) == bytes(4096)
        os.pwrite(file.fileno(), bytes(64), 8192)
        assert os.pread(file.fileno(), 1, 8192) == b"\0"
    assert "Poison" in mount.log.read_text()


def test_many_descriptors_share_sessions_but_not_their_staleness(lab, mounts):
    lab.start(SMALL)
    mount = mounts.start()
    with contextlib.ExitStack() as stack:
        old = [stack.enter_context(opened(mount.regions / "scratch")) for _ in range(20)]
        assert [file.write(b"x") for file in old] == [1] * 20
        assert Path(f"/proc/{mount.process.pid}/maps").read_text().count("/memfd:") == 4

        lab.zfab("component", "reset", "mem0")
        lab.zfab("wait")
        with opened(mount.regions / "scratch") as new:
            assert new.read(1) == b"x"
        assert {errno_of(file.write, b"y") for file in old} == {errno.ESTALE}


def test_calls_that_wait_leave_threads_and_sessions_for_the_others(lab, mounts):
    far = "  far: {memory: mem1, size: 1MiB, read-write: [host0]}\n"
    memory = "components:\n  mem1: {kind: memory, size: 1MiB}"
    cabled = SMALL.replace("components:", memory).replace("links:", "links:\n  - [sw0.3, mem1.0]")
    lab.start(cabled + far)
    mount, waiting = mounts.start(), 30
    process = Path(f"/proc/{mount.process.pid}")
    with opened(mount.regions / "far", os.O_DIRECT) as file, ThreadPoolExecutor(waiting) as pool:
        lab.zfab("link", "set", "sw0.3", "--loss", "100%")
        for _ in range(waiting):
            pool.submit(os.pread, file.fileno(), 1, 0)
        eventually(lambda: len(os.listdir(process / "task")) > waiting, "each call has a thread")
        with opened(mount.regions / "scratch") as other:
            assert other.read(1) == b"\0"
            sessions = (process / "maps").read_text().count("/memfd:")
        lab.zfab("link", "set", "sw0.3", "--clear")
    assert sessions <= 8 + 1


def test_a_mount_has_only_the_rights_that_were_asked_for(lab, mounts):
    lab.start(SMALL + region("private"))
    reader, guarded = mounts.start("--as", "host1"), mounts.start("--read-only")
    assert os.listdir(reader.regions) == ["scratch"]
    for mount, refusal in [(reader, errno.EACCES), (guarded, errno.EROFS)]:
        scratch = mount.regions / "scratch"
        assert scratch.stat().st_mode == 0o100444
        assert not os.access(scratch, os.W_OK)
        assert errno_of(scratch.write_bytes, b"x") == errno_of(os.truncate, scratch, 0) == refusal
        with scratch.open("rb") as file:
            assert file.read(1) == b"\0"
            os.fsync(file.fileno())


@pytest.mark.skipif(os.geteuid() != 0, reason="being another user takes root")
def test_an_account_mounts_the_regions_of_its_own_bridges(lab, mounts):
    open_up(lab).start(SHARED)
    # fusermount3 wants a user that has a name.
    nobody, folder = be(65534), mounts.folder("theirs")
    os.chown(folder, 65534, 65534)
    inside = [*mounts.enter, *nobody]
    refusal = lab.zfab("mount", folder, "--as", "blue0", prefix=inside, status=1)
    assert "may not act as blue0" in refusal.err
    refusal = lab.zfab("mount", mounts.folder("roots"), prefix=inside, status=1)
    assert "no write access" in refusal.err and "a folder of your own" in refusal.err

    process = lab.spawn("mount", folder, prefix=inside)
    eventually(lambda: mounts.is_mounted(folder), "it is mounted")
    script = "cd theirs/regions; echo hi > reds; stat -c '%n %a' *"
    assert mounts.run("sh", "-ec", f"cd {lab.directory}; {script}", prefix=nobody) == (
        "news 444\nreds 644\n"
    )
    assert lab.zfab("read", "reds", 0, 2, prefix=be(ANN)).out == "hi"
    mounts.run("fusermount3", "-u", folder, prefix=nobody)
    assert process.wait() == 0


def test_a_node_without_the_manager_mounts_what_its_bridges_hold(bridged, mounts):
    bridged.start_all(topology())
    mount = mounts.start("--socket", bridged.socket("b"))
    assert os.listdir(mount.regions) == ["scratch"]
    (mount.regions / "scratch").write_bytes(b"far")
    assert bridged.zfab("a", "read", "scratch", 0, 3).out == "far"


def test_every_ending_unmounts(lab, mounts):
    node = lab.start(SMALL)
    for ending, status in [(signal.SIGINT, 0), (signal.SIGKILL, -signal.SIGKILL)]:
        mount = mounts.start()
        mount.process.send_signal(ending)
        assert mount.process.wait() == status
        eventually(lambda: not mounts.is_mounted(mount.folder), "it is unmounted")

    # libfuse takes this as a size larger than any address space.
    threadless = [*mounts.enter, "env", "FUSE_THREAD_STACK=-1048576"]
    folder = mounts.folder("threadless")
    assert "cannot start a thread" in lab.zfab("mount", folder, prefix=threadless, status=1).err
    assert not mounts.is_mounted(folder)

    folder, log = mounts.folder("detached"), lab.directory / "detached.log"
    lab.zfab("mount", folder, "--detach", "--log", log, prefix=mounts.enter)
    assert os.listdir(mounts.reach(folder) / "regions") == ["scratch"]
    assert "mounted already" in lab.zfab("mount", folder, prefix=mounts.enter, status=2).err

    mount = mounts.start()
    fd = os.open(mount.regions / "scratch", os.O_RDONLY)
    assert os.read(fd, 1) == b"\0"
    lab.kill(node)
    assert mount.process.wait() == 1
    assert errno_of(os.read, fd, 1) == errno.ENOTCONN
    with contextlib.suppress(OSError):
        os.close(fd)
    for ended, said in [(mount.folder, mount.log), (folder, log)]:
        eventually(lambda: "has stopped" in said.read_text(), "it says why it ended")
        assert not mounts.is_mounted(ended)


def test_a_wrong_call_mounts_nothing(lab, mounts):
    folder = mounts.folder("empty")

    def refusal(*words, status=2):
        return lab.zfab("mount", *words, prefix=mounts.enter, status=status).err

    assert "zfab run" in refusal(folder, status=1)
    lab.start(SMALL)
    assert "make it with mkdir" in refusal(folder / "none")
    assert "Not a directory" in refusal(lab.file("", "plain"))
    assert "name an empty folder" in refusal(lab.directory)
    assert "is not a bridge" in refusal(folder, "--as", "sw0")
    assert "did you mean" in refusal(folder, "--as", "hots1", "--detach")
    assert "cannot open the log" in refusal(folder, "--log", folder / "no/log", "-d", status=1)
    assert not mounts.is_mounted(folder)
