"""Media files: what outlasts a crash or an edit, what is refused, poison and latency."""

import gzip
import hashlib
import json
import os
import random
import struct
import subprocess
import time
from pathlib import Path

import pytest

from lab import MIB, PATIENCE, SOURCE, eventually
from nodes import Servers

HERE = Path(__file__).parent
ROUNDS = int(os.environ.get("ZFAB_KILL_ROUNDS", "4"))
CATALOGS = (0x10000, 0x410000)
DATA_AT = 0x810000
WORDS = 125


def fabric(regions=(("log", "32MiB"),), media="size: 64MiB, file: mem0.media", link=""):
    rows = [
        f"  {name}: {{memory: mem0, size: {size}, read-write: [host0], read-only: [host1]}}\n"
        for name, size in regions
    ]
    return f"""\
fabric: store
components:
  host0: {{kind: bridge, manager: primary}}
  host1: {{kind: bridge}}
  sw0:   {{kind: switch}}
  mem0:  {{kind: memory, {media}}}
links: [[host0.0, sw0.0], [host1.0, sw0.1], {{ends: [sw0.2, mem0.0]{link}}}]
regions:
{"".join(rows)}"""


def stop(lab, node):
    lab.zfab("stop")
    assert node.wait() == 0


def fingerprint(path):
    return path.stat().st_mtime_ns, hashlib.md5(path.read_bytes()).digest()


def checksum(data):
    return hashlib.blake2b(data, digest_size=16).digest()


def patch(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


@pytest.fixture
def journal(lab, libzfab):
    def start(*words):
        command = [libzfab.compile(HERE / "journal.c"), *map(str, words)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        lab.processes.append(subprocess.Popen(command, env=lab.environment, **pipes))
        return lab.processes[-1]

    return start


def records(first, end, round_number):
    words = range(first * WORDS, end * WORDS)
    return struct.pack(f"<{len(words)}Q", *(round_number << 32 | word for word in words))


def test_every_flushed_byte_outlasts_sigkill_and_a_loss_of_power(lab, disk_stand_in, journal):
    """The kernel keeps what a killed process wrote, so odd rounds also lose what is unsynced."""
    chance, expected, first = random.Random(9), b"", 0
    media, image = lab.directory / "mem0.media", lab.directory / "disk.image"
    for number in range(ROUNDS + 1):
        if number % 2:
            image.touch()
        node = lab.start(fabric(), prefix=disk_stand_in if number % 2 else ())
        assert lab.read("log", 0, len(expected)) == expected, f"round {number - 1} lost data"
        if number == ROUNDS:
            break
        writer = journal("log", first, number + 1)
        lines = [writer.stdout.readline() for _ in range(chance.randint(2, 6))]
        time.sleep(chance.random() / 500)
        lab.kill(node)
        end = int((lines + writer.stdout.readlines())[-1])
        assert writer.wait(PATIENCE) == 1
        expected += records(first, end, number + 1)
        first = end
        if number % 2:
            image.replace(media)


def test_an_ack_waits_for_the_sync_and_nothing_else_does(lab, disk_stand_in, journal):
    lab.start(fabric(), prefix=disk_stand_in)
    lab.zfab("write", "log", 0, stdin=b"warm")
    hold, held = lab.directory / "disk.hold", lab.directory / "disk.held"

    def repeats():
        return lab.drops().get(("mem0.0", "duplicate-request"), 0)

    for start in (
        lambda: lab.spawn("write", "log", MIB, stdin=lab.file("flushed", "input").open("rb")),
        lambda: journal("log", 0, 1, 4),  # with the PU bit
    ):
        hold.touch()
        writer = start()
        eventually(held.exists, "the node syncs")
        before = repeats()
        eventually(lambda: repeats() >= before + 2, "the bridge has asked again")
        assert lab.read("log", MIB, 7) == b"flushed" and lab.read("log", 9 * MIB, 2) == b"\0\0"
        assert writer.poll() is None
        hold.unlink()
        assert writer.wait(PATIENCE) == 0
        held.unlink()

    (lab.directory / "disk.fail").touch()
    error = lab.zfab("write", "log", 0, stdin=b"lost", status=1).err
    assert "PersFlushUpdateFail" in error and "may not be durable" in error
    (lab.directory / "disk.fail").unlink()
    assert "FatalMediaContain" in lab.zfab("write", "log", 0, stdin=b"again", status=1).err
    assert lab.show("media")[0]["state"] == "failed"


def test_a_file_that_cannot_be_used_is_refused_untouched(lab):
    small = {"regions": [("log", "4KiB")], "media": "size: 1MiB, file: mem0.media"}
    node = lab.start(fabric(**small))
    lab.zfab("write", "log", 0, stdin=b"precious")
    media = lab.directory / "mem0.media"
    sound = media.read_bytes()

    def refused(words, topology=fabric(**small)):
        before = fingerprint(media)
        file = lab.file(topology, "other.yaml")
        error = lab.zfab("run", file, "--socket", lab.directory / "other.sock", status=1).err
        assert words in error and "mem0.media" in error and fingerprint(media) == before

    refused("is in use")
    stop(lab, node)
    refused("give the memory 'size: 1MiB'", fabric(**small).replace("1MiB", "2MiB"))

    unknown = struct.pack("<QI4xHHI", 99, 40, 77, 1, 0)
    for words, content, patches in [
        ("wrong size", sound[:-1], []),
        ("wrong size", sound + b"\0", []),
        ("wrong size", b"", []),
        ("not a zfab media file", b"x" * 5000, []),
        ("format version 2", sound, [(16, b"\2")]),
        ("damaged header", sound, [(60, b"damage")]),
        ("damaged catalog", sound, [(at + 50, b"damage") for at in CATALOGS]),
        ("record of type 77", sound, [(CATALOGS[1], checksum(unknown) + unknown)]),
    ]:
        media.write_bytes(content)
        for offset, data in patches:
            patch(media, offset, data)
        refused(words)


def test_a_region_listed_where_it_cannot_be_is_not_moved_unasked(lab):
    topology = fabric([("one", "4KiB"), ("two", "4KiB")], "size: 1MiB, file: mem0.media")
    stop(lab, lab.start(topology))
    media = lab.directory / "mem0.media"
    sound = media.read_bytes()[CATALOGS[0] :][:4096]
    sound = sound[16 : struct.unpack_from("<I", sound, 24)[0]]
    field = sound.index(b"two\0") + 152

    for offset, names in [(1 << 20, "two"), (4097, "two"), (0, "one,two")]:
        catalog = sound[:field] + struct.pack("<Q", offset) + sound[field + 8 :]
        for at in CATALOGS:
            patch(media, at, checksum(catalog) + catalog)
        error = lab.zfab("run", lab.file(topology), status=1).err
        assert "where it cannot be" in error and error.endswith(f"--discard {names}\n")

    lab.start(topology, "--discard", "one,two")
    lab.zfab("write", "one", 0, stdin=b"1")
    assert lab.read("two", 0, 1) == b"\0"


def test_a_file_of_format_1_is_read_and_what_a_later_release_added_is_kept(lab):
    media = lab.file(gzip.decompress((SOURCE / "tests/samples/media-v1.gz").read_bytes()), "m")
    with media.open("rb") as file:
        file.seek(CATALOGS[1] + 16)
        generation, length = struct.unpack("<QI4x", file.read(16))
        body = file.read(length - 32) + struct.pack("<HHI8s", 77, 0, 8, b"optional")
    catalog = struct.pack("<QI4x", generation + 1, 32 + len(body)) + body
    patch(media, CATALOGS[1], checksum(catalog) + catalog)
    patch(media, CATALOGS[0], b"torn")

    regions = [("new", "4KiB"), ("second", "8KiB"), ("first", "4KiB")]
    node = lab.start(fabric(regions, "size: 1MiB, file: m"))
    assert lab.read("first", 0, 3) + lab.read("second", 4096, 3) == b"onetwo"
    assert "PoisonDataDet" in lab.zfab("read", "second", 64, 1, status=1).err
    stop(lab, node)
    content = media.read_bytes()
    assert all(b"optional" in content[at : at + 4096] for at in CATALOGS)
    assert all(b"new\0" in content[at : at + 4096] for at in CATALOGS)


def test_edits_move_nothing_and_lose_only_what_is_confirmed(lab):
    def contents(*names):
        return [lab.read(name, 0, 8192) for name in names]

    def filled(*names):
        return [name.encode() * 8192 for name in names]

    node = lab.start(fabric([(name, "8KiB") for name in "abcd"]))
    for name in "abcd":
        lab.zfab("write", name, 0, stdin=name.encode() * 8192)
    lab.zfab("component", "fail", "mem0")
    lab.zfab("component", "restore", "mem0")
    lab.zfab("wait")
    assert contents("d") == filled("d")
    lab.kill(node)

    media = lab.directory / "mem0.media"
    edited = fabric([("n", "8KiB"), ("d", "16KiB"), ("c", "8KiB"), ("b", "4KiB")])
    before = media.stat().st_mtime_ns
    error = lab.zfab("run", lab.file(edited), status=1).err
    assert "drop region 'a'" in error and error.endswith("--discard a,b\n")
    error = lab.zfab("run", lab.file(edited), "--discard", "a", status=1).err
    assert "shrink region 'b'" in error and media.stat().st_mtime_ns == before

    node = lab.start(edited, "--discard", "a,b,c")
    assert contents("c", "d", "n") == [*filled("c", "d"), bytes(8192)]
    assert lab.read("b", 0, 4096) == b"b" * 4096

    live = fabric([("d", "16KiB"), ("b", "8KiB"), ("n", "8KiB")])
    for dry in (["--dry-run"], []):
        assert "--discard c" in lab.zfab("apply", lab.file(live), *dry, status=1).err
    assert contents("c") == filled("c")
    lab.zfab("apply", lab.file(live), "--discard", "c")
    assert contents("b") == [b"b" * 4096 + bytes(4096)]

    # A memory that is removed whole takes its regions along, and brings them back.
    bare = "fabric: store\ncomponents: {host0: {kind: bridge, manager: primary}}\n"
    lab.zfab("apply", lab.file(bare))
    assert b"c" * 64 not in media.read_bytes()[DATA_AT : DATA_AT + MIB]
    assert "--discard d" in lab.zfab("apply", lab.file(live.replace("  d:", "  e:")), status=1).err
    lab.zfab("apply", lab.file(live))
    lab.zfab("wait")
    assert contents("d") == filled("d")


def test_a_full_disk_fails_the_write_and_not_the_node(lab):
    (lab.directory / "disk").mkdir()
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    script = 'mount -t tmpfs -o size=2m none disk && head -c 1M /dev/zero >disk/junk && exec "$@"'
    small_disk = ["unshare", "--mount", *as_root, "sh", "-c", script, "sh"]
    if as_root or subprocess.run([*small_disk, "true"], cwd=lab.directory).returncode:
        pytest.skip("this takes root, with the right to make a mount namespace")
    node = lab.start(fabric(media="size: 64MiB, file: disk/mem0.media"), prefix=small_disk)
    data = random.Random(1).randbytes(1536 * 1024)
    lab.zfab("write", "log", 20 * MIB, stdin=b"before")

    error = lab.zfab("write", "log", 0, stdin=data, status=1).err
    assert "InsufficientSpace" in error and "disk" in error
    assert lab.show("media")[0]["state"] == "full" and lab.drops()["mem0.0", "media-full"]
    assert "mem0 is full" in lab.zfab("wait").err
    assert lab.read("log", 20 * MIB - 3, 2 * MIB) == (b"\0\0\0before").ljust(2 * MIB, b"\0")
    lab.zfab("write", "log", 20 * MIB, stdin=b"in place")

    Path(f"/proc/{node.pid}/cwd/disk/junk").unlink()
    lab.zfab("write", "log", 0, stdin=data)
    assert lab.read("log", 0, len(data)) == data


def test_a_limit_on_file_sizes_and_a_truncation_end_no_node(lab):
    error = lab.zfab("run", lab.file(fabric()), prefix=["prlimit", "--fsize=1000000"], status=1).err
    assert "ulimit -f" in error and not list(lab.directory.glob("mem0.media*"))
    lab.start(fabric())
    lab.zfab("write", "log", 0, stdin=b"data")
    os.truncate(lab.directory / "mem0.media", 4096)
    assert "FatalMediaContain" in lab.zfab("read", "log", 0, 4, status=1).err
    assert lab.show("media")[0]["state"] == "failed"
    assert "mem0 is without its media" in lab.zfab("wait", status=1).err


def test_poison_fails_reads_until_whole_lines_are_written(lab):
    lab.start(fabric(media="size: 64MiB"))
    assert "multiples of 64" in lab.zfab("poison", "log", 1, 64, status=2).err
    assert "InvAccPerm" in lab.zfab("poison", "log", 0, 64, "--as", "host1", status=1).err
    lab.zfab("poison", "log", 4032, 128)
    assert lab.show("media")[0]["poisoned_lines"] == 2
    assert lab.read("log", 0, 4032) == bytes(4032)
    for command in ("read log 0 8192", "write log 4096", "atomic add log 4096 1"):
        assert "PoisonDataDet" in lab.zfab(*command.split(), stdin=b"part", status=1).err
    lab.zfab("write", "log", 4000, stdin=b"x" * 160)
    assert lab.read("log", 4000, 160) == b"x" * 160


def test_lossy_slow_media_on_two_workers(lab):
    media = "size: 64MiB, file: mem0.media"
    lossy = ", loss: 5%, duplicate: 5%"
    lab.start(fabric(media=media + ", write_latency: 50us", link=lossy), "--workers", 2)
    data = random.Random(2).randbytes(300_000)
    lab.zfab("write", "log", 4001, stdin=data)
    with (lab.directory / "mem0.media").open("rb") as file:
        file.seek(DATA_AT + 4001)
        assert file.read(len(data)) == data

    lab.zfab("apply", lab.file(fabric(media=media + ", read_latency: 150ms", link=lossy)))
    (row,) = lab.show("media")
    assert (row["read_latency_ns"], row["write_latency_ns"]) == (150_000_000, 0)
    start = time.monotonic()
    assert lab.read("log", 4001, 100) == data[:100]
    assert time.monotonic() - start >= 0.15


def test_a_router_carries_the_flush_and_the_poison(lab):
    topology = (SOURCE / "config/router.yaml").read_text()
    capture = lab.directory / "run.pcapng"
    node = lab.start(topology.replace("size: 1GiB", "size: 1GiB, file: m"), "--capture", capture)
    before = lab.show("media")[0]["syncs"]
    lab.zfab("write", "window", 0, "--as", "host1", stdin=b"across")
    assert lab.show("media")[0]["syncs"] == before + 1
    lab.zfab("poison", "window", 64, 64, "--as", "host1")
    assert "PoisonDataDet" in lab.zfab("read", "window", 64, 1, "--as", "host1", status=1).err
    stop(lab, node)
    packets = map(json.loads, lab.zfab("decode", capture, "--json").out.splitlines())
    seen = {(row["packet"], row["fields"].get("size")) for row in packets}
    assert seen >= {("core64.persistent_flush", 1), ("core64.write_poison", 64)}


POOL = """\
fabric: pool
components:
  host0: {kind: bridge, manager: primary}
  sw:    {kind: switch}
  a:     {kind: memory, size: 8MiB, file: a.media}
  b:     {kind: memory, size: 8MiB, file: b.media}
links: [[host0.0, sw.0], [sw.1, a.0], [sw.2, b.0]]
regions:
  pool:  {memory: [a, b], interleave: 4KiB, size: 8MiB, read-write: [host0]}
  spare: {memory: a, size: 1MiB, read-write: [host0]}
"""


def test_a_flush_reaches_every_memory_of_a_pool_which_keeps_its_order(lab):
    def syncs():
        return [row["syncs"] for row in lab.show("media")]

    node = lab.start(POOL)
    data = random.Random(3).randbytes(20_000)
    for offset, size in [(0, 20_000), (4095, 2)]:
        before = syncs()
        lab.zfab("write", "pool", offset, stdin=data[offset : offset + size])
        assert all(now > then for now, then in zip(syncs(), before))
    lab.zfab("copy", "pool", 0, "spare", 0, len(data))
    lab.kill(node)

    swapped = lab.file(POOL.replace("[a, b]", "[b, a]"))
    assert "rearrange region 'pool'" in lab.zfab("run", swapped, status=1).err
    renamed = POOL.replace("  b: ", "  c: ").replace("b.0", "c.0").replace("[a, b]", "[a, c]")
    node = lab.start(renamed)
    assert lab.read("pool", 0, len(data)) == lab.read("spare", 0, len(data)) == data
    lab.kill(node)

    coarser = lab.file(POOL.replace("4KiB", "64KiB"))
    assert "with 'interleave: 4KiB'" in lab.zfab("run", coarser, status=1).err
    # The first memory keeps its place in the list, and yet is not left with its stripes.
    replaced = POOL.replace("[a, b]", "[a, c]").replace("[sw.2, b.0]", "[sw.2, b.0], [sw.3, c.0]")
    replaced = replaced.replace("links:", "  c: {kind: memory, size: 8MiB}\nlinks:")
    lab.start(replaced, "--discard", "pool")
    assert lab.read("pool", 0, len(data)) == bytes(len(data))


TWO_NODES = """\
fabric: lab
keepalive: 400ms
ports: {pa: {node: a, device: eth0}, pb: {node: b, device: eth0}}
components:
  host0: {kind: bridge, node: a, manager: primary}
  sw:    {kind: switch, node: b}
  mem0:  {kind: memory, node: b, size: 1MiB, file: mem0.media}
links: [[host0.0, sw.0], [sw.1, mem0.0]]
regions:
  log: {memory: mem0, size: 1MiB, read-write: [host0]}
"""


def test_a_manager_on_another_node_erases_nothing_unasked(lab, network):
    network.bridged("a", "b")
    servers = Servers(lab, network)
    servers.start_all(TWO_NODES, order="ba")
    servers.zfab("a", "write", "log", 4000, stdin=b"kept" * 100)
    lab.kill(servers.nodes["b"])
    servers.start("b", TWO_NODES)
    eventually(
        lambda: servers.zfab("a", "read", "log", 4000, 400, status=None).bytes == b"kept" * 100,
        "the memory is back",
    )

    renamed = lab.file(TWO_NODES.replace("log:", "new:"), "renamed.yaml")
    assert "--discard log" in servers.zfab("a", "apply", renamed, status=1).err
    # The memory runs on while the manager's file lacks it, and then lacks only its region.
    lines = TWO_NODES.replace(", [sw.1, mem0.0]", "").splitlines(keepends=True)
    bare = "".join(line for line in lines if "mem0" not in line and "regions" not in line)
    for file in (lab.file(bare, "bare.yaml"), renamed, lab.file(bare, "bare.yaml")):
        servers.zfab("a", "apply", file)
    servers.zfab("a", "apply", lab.file(TWO_NODES))
    servers.wait()
    assert servers.zfab("a", "read", "log", 4000, 400).bytes == b"kept" * 100
