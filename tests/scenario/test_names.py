"""Names in any script and paths with spaces, in a file as Windows saves it, through every door."""

import os
import re
import subprocess
import unicodedata
from urllib.parse import quote

from lab import PATIENCE, RACK, eventually
from mounts import mounts  # noqa: F401
from pcapng import Capture
from web import Web

# The switch and the region take all of a name's 63 bytes.
FABRIC, NODE, HOST, PEER, SWITCH = "実験室", "сервер", "hôte", "مضيف", "交换机" * 7
MEMORY, REGION, TENANT, GROUP, CONTEXT = "स्मृति", "영역" * 10 + "들", "שוכר", "ομάδα", "งาน"

TYPED = f"""\
Fabric: {FABRIC}
Audit: my logs/audit trail.jsonl
x-here: &here {{node: {NODE}}}
Components:
  {HOST}: {{<<: *here, Kind: Bridge, Manager: PRIMARY}}
  {PEER}: {{<<: *here, kind: "bridge"}}
  {SWITCH}: {{<<: *here, kind: switch, interfaces: '0x4'}}
  {MEMORY}: {{<<: *here, kind: memory, size: 16 mib, file: my logs/мои данные.media}}
\t
Links: [[{HOST}.0, {SWITCH}.0], [{PEER}.0, {SWITCH}.1], [{SWITCH}.2, {MEMORY}.0]]
Regions:
  {REGION}: {{memory: {MEMORY}, size: 1M, read-write: [{HOST}, {PEER}]}}
Partitions: {{{TENANT}: [{unicodedata.normalize("NFD", HOST)}, {PEER}, {MEMORY}]}}
Multicast: {{{GROUP}: [{HOST}, {PEER}]}}
Contexts: {{{CONTEXT}: {{receivers: {PEER}, senders: {HOST}}}}}
Time: {{時間: {{grandmaster: {HOST}}}}}
"""
COMPONENTS = {HOST, PEER, SWITCH, MEMORY}


def cells(text):
    visible = (c for c in text if unicodedata.category(c) != "Mn")
    return sum(1 + (unicodedata.east_asian_width(c) == "W") for c in visible)


def start(lab):
    folder = lab.directory / "a folder"
    (folder / "my logs").mkdir(parents=True)
    file = lab.file(TYPED.replace("\n", "\r\n").encode("utf-16"), "a folder/la bo.yaml")
    log = lab.directory / "the node.log"
    with log.open("wb") as stream:
        options = ["--node", NODE, "--http", "127.0.0.1:0", "--capture", "all of it.pcapng"]
        lab.nodes.append(lab.spawn("run", file, *options, stderr=stream))
    eventually(lambda: "is running on" in log.read_text(), "the node starts")
    lab.zfab("wait")
    return file, Web(re.search(r"serving (http://\S+)", log.read_text())[1])


def check_commands(lab, file):
    lab.zfab("write", REGION, 0, "--as", HOST, stdin=b"hello")
    assert lab.read(REGION, 0, 5, "--as", PEER) == b"hello"
    assert SWITCH in lab.zfab("trace", PEER, MEMORY).out
    assert REGION in lab.zfab("audit", "--tenant", TENANT).out
    assert lab.zfab("complete", "--", "read", REGION[:1]).out.split()[0] == REGION
    assert "look the same" in lab.zfab("trace", "ho\u0302te", MEMORY, status=2).err
    lab.zfab("verify", file)
    assert all(name in lab.zfab("graph").out for name in COMPONENTS)

    clean = lab.file(lab.zfab("check", file).out, "a folder/clean.yaml")
    assert "nothing to change" in lab.zfab("apply", clean).err

    listener = lab.spawn("message", "receive", CONTEXT, "--count", 1, stdout=subprocess.PIPE)
    lab.zfab("message", "send", CONTEXT, "สวัสดี")
    assert "สวัสดี" in listener.communicate(timeout=PATIENCE)[0].decode()


def check_columns(lab):
    heading, *rows = lab.zfab("show", "components").out.splitlines()
    kinds = [re.search("bridge|switch|memory", row).start() for row in rows]
    assert {cells(row[:kind]) for row, kind in zip(rows, kinds)} == {heading.index("KIND")}

    lab.zfab("link", "down", f"{MEMORY}.0")
    follower = lab.spawn("show", "events", "--follow", stdout=subprocess.PIPE)
    lines = map(bytes.decode, follower.stdout)
    before = [
        next(line for line in lines if event in line).partition(event)[0]
        for event in ("discovered", "component-lost")
    ]
    assert HOST in before[0] and MEMORY in before[1] and cells(before[0]) == cells(before[1])
    follower.terminate()


def check_web(web):
    assert {row["name"] for row in web.json("/api/show/components")} == COMPONENTS
    assert web.json(f"/api/show/components?component={quote(SWITCH)}")[0]["name"] == SWITCH
    assert set(web.json("/api/topology")["multicast"]) == {GROUP}
    metrics = web.get("/metrics").body.decode()
    assert all(f'"{name}"' in metrics for name in COMPONENTS)


def test_they_work_in_commands_tables_http_and_captures(lab):
    file, web = start(lab)
    check_commands(lab, file)
    check_web(web)
    check_columns(lab)
    lab.zfab("stop")
    assert sorted(os.listdir(file.parent / "my logs")) == ["audit trail.jsonl", "мои данные.media"]
    records = Capture((lab.directory / "all of it.pcapng").read_bytes()).records
    assert {f"{SWITCH}.2", f"{MEMORY}.0"} <= {record.interface for record in records}


def test_they_work_as_files(lab, mounts):  # noqa: F811
    start(lab)
    (mounts.start().regions / REGION).write_bytes(b"through a file")
    assert lab.read(REGION, 0, 14) == b"through a file"


def test_a_doubtful_file_runs_as_it_stands_with_a_warning(lab):
    (lab.directory / "~").mkdir()
    text = "audit: ~/audit.jsonl\n" + RACK
    lab.start(text)
    lab.round_trip(b"as before")
    assert (lab.directory / "~" / "audit.jsonl").stat().st_size
    for command in "check", "apply":
        said = lab.zfab(command, lab.file(text, "doubtful.yaml")).err
        assert "doubtful.yaml:1:8: warning: no shell reads this file" in said
    assert not lab.zfab("check", lab.file("audit: ./~/a\n" + RACK, "meant.yaml")).err


def test_a_name_that_another_manager_left_cannot_drive_the_terminal(lab):
    first_entry, name = 0x240000, "é\x1b[2J\x9b\0".encode()
    lab.start(RACK.replace("host1: {kind: bridge", "host1: {kind: bridge, manager: secondary"))
    lab.zfab("control", "write", "mem0", first_entry, "--out-of-band", stdin=name)
    lab.zfab("component", "fail", "host0")
    eventually(lambda: "region-kept" in str(lab.show("events")), "host1 has read the directory")
    assert "holds region é?[2J??," in str(lab.show("events"))
