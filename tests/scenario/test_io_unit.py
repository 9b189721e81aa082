"""An IO unit in a real node: its files, what it counts, and what the other tools make of it."""

import json
import random

from lab import MIB, SOURCE, eventually
from redfish import ROOT
from web import serve

STORAGE = (SOURCE / "config" / "io.yaml").read_text()
SERVICE = "fe80::2:c903:0:1/0x0002c90300000010/block"
DATA = random.Random(11).randbytes(MIB + 1)


def test_the_example_is_proved_drawn_counted_and_served(lab):
    web = serve(lab, STORAGE, "--workers", 2)
    lab.zfab("io", "write", f"{SERVICE}/1", 3, "--as", "host1", stdin=DATA)
    assert (lab.directory / "disk1.img").read_bytes()[3 : 3 + len(DATA)] == DATA
    lab.zfab("verify")
    assert "io0" in lab.zfab("graph").out

    idle, used = lab.show("units")
    assert (idle["size"], idle["writes"]) == (256 * MIB, 0)
    assert (used["file"], used["bytes_written"], used["flushes"]) == ("disk1.img", len(DATA), 1)
    (unit,) = lab.show("io")
    assert unit["ports"] == ["fe80::2:c903:0:1", "fe80::2:c903:0:2"]
    assert (unit["accepted"], unit["closed"], unit["connections"]) == (1, 1, 0)

    sample = f'zfab_io_written_bytes_total{{io="io0",controller="disks",unit="1"}} {len(DATA)}'
    assert sample in web.get("/metrics").text
    endpoint = web.json(f"{ROOT}/Fabrics/storage/Endpoints/io0")
    assert endpoint["Identifiers"][0]["DurableName"] == "0002C90300000010"
    assert endpoint["ConnectedEntities"][0]["EntityRole"] == "Target"
    for path in ("/api/topology", "/api/show/units"):
        assert "disk1.img" not in json.dumps(web.json(path))


def test_trace_agrees_with_who_may_use_the_unit(lab):
    lab.start(STORAGE + "partitions: {red: [host1, io0], blue: [host0]}\n")
    for ends in (("host1", "io0"), ("io0", "host1")):
        assert lab.zfab("trace", *ends).out.count("delivered") == 2
    lab.zfab("trace", "host0", "io0", status=1)
    lab.zfab("component", "quarantine", "host1")
    lab.zfab("trace", "host1", "io0", status=1)


def test_a_file_is_locked_while_a_node_has_it_and_outlasts_the_node(lab):
    node = lab.start(STORAGE)
    lab.zfab("io", "write", f"{SERVICE}/0", 0, stdin=DATA)
    rival = lab.file(STORAGE.replace("fabric: storage", "fabric: rival"), "rival.yaml")
    refusal = lab.zfab("run", rival, "--socket", lab.directory / "rival.sock", status=1).err
    assert "disk0.img is in use" in refusal
    lab.kill(node)

    lab.start(STORAGE.replace("16MiB}]", "16MiB, read_only: true}]"))
    assert lab.zfab("io", "read", f"{SERVICE}/0", 0, len(DATA)).bytes == DATA
    assert "read-only" in lab.zfab("io", "write", f"{SERVICE}/1", 0, stdin=b"x", status=1).err


def test_a_dry_run_checks_the_files_and_leaves_them_and_their_locks_as_they_are(lab):
    lab.start(STORAGE)
    empty = lab.file(b"", "empty.img")
    lab.file(b"x", "byte.img")

    def dry_run(old, new, status=1):
        file = lab.file(STORAGE.replace(old, new), "next.yaml")
        return lab.zfab("apply", file, "--dry-run", status=status).err

    assert "would change a unit" in dry_run("disk1.img", "other.img")
    dry_run("16MiB}]", "16MiB}, {file: new.img, size: 1}, {file: empty.img, size: 1}, byte.img]", 0)
    assert not (lab.directory / "new.img").exists() and empty.stat().st_size == 0
    for units, refusal in [
        ("new.img", "new.img does not exist"),
        ("empty.img", "empty.img is empty"),
        ("{file: nowhere/new.img, size: 1}", "a folder that exists"),
        ("{file: byte.img, size: 2}", "correct or remove"),
        ("byte.img, byte.img", "byte.img is in use"),
    ]:
        assert refusal in dry_run("16MiB}]", f"16MiB}}, {units}]")
    rival = "  io1: {kind: io, controllers: {c: {units: [disk0.img]}}}\nlinks:\n  - [io1.0, sw0.3]"
    assert f"io1: {lab.directory}/disk0.img is in use" in dry_run("links:", rival)


def test_a_killed_program_loses_its_connection_and_apply_keeps_a_live_one_going(lab):
    lab.start(STORAGE)
    lab.zfab("io", "write", f"{SERVICE}/1", 16 * MIB - len(DATA), stdin=DATA)
    doomed, reader = (
        lab.spawn("io", "read", f"{SERVICE}/1", 0, 16 * MIB, stdout=-1, bufsize=0) for _ in range(2)
    )
    assert doomed.stdout.read(1) == reader.stdout.read(1) == b"\0"
    doomed.kill()
    eventually(lambda: lab.show("io")[0]["lost"] == 1, "the unit misses the program", period=0.3)

    lab.zfab("apply", lab.file(STORAGE.replace("16MiB}]", "16MiB}, {file: new.img, size: 1KiB}]")))
    assert [row["size"] for row in lab.show("units")] == [256 * MIB, 16 * MIB, 1024]
    assert reader.stdout.readall().endswith(DATA) and reader.wait() == 0
