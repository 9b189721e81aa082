"""The audit log: what a node enters, and what `zfab audit` makes of stored files."""

import json
import stat

from lab import MIB, RACK, SOURCE, eventually

SAMPLE = SOURCE / "tests" / "samples" / "audit-v1.jsonl"

TENANTS = """\
fabric: tenants
audit: audit.jsonl
components:
  boss:  {kind: bridge, manager: primary}
  heir:  {kind: bridge, manager: secondary}
  red0:  {kind: bridge}
  blue0: {kind: bridge}
  sw0:   {kind: switch}
  mem0:  {kind: memory, size: 1GiB}
links: [[boss.0, sw0.0], [heir.0, sw0.1], [red0.0, sw0.2], [blue0.0, sw0.3], [mem0.0, sw0.4]]
partitions: {red: [red0, mem0], blue: [blue0, mem0]}
regions:
  reds:  {memory: mem0, size: 8MiB, read-only: [red0]}
  blues: {memory: mem0, size: 1MiB, read-write: [blue0]}
"""


def entries(lab, *words):
    return [json.loads(line) for line in lab.zfab("audit", "--json", *words).out.splitlines()]


def test_a_nodes_life_is_entered_with_its_tenants_and_without_its_keys(lab):
    lab.start(TENANTS)
    keys = [row[key] for row in lab.show("regions") for key in ("ro_rkey", "rw_rkey")]
    for _ in range(3):
        lab.zfab("write", "reds", 0, stdin=bytes(4 * MIB), status=1)
    refusals = entries(lab, "--event", "bad-rkey")
    assert sum(entry["count"] for entry in refusals) == lab.drops()["mem0.0", "bad-rkey"] > 100
    assert {(e["component"], e["peer"], *e["tenants"]) for e in refusals} == {("mem0", "red0", "red")}
    assert len(refusals) <= 3

    moved = lab.file(TENANTS.replace("audit.jsonl", "other.jsonl"))
    assert "cannot be moved" in lab.zfab("apply", moved, status=1).err
    lab.zfab("apply", lab.file(TENANTS.replace(", read-write: [blue0]", "")))
    lab.zfab("component", "fail", "boss")
    eventually(lambda: entries(lab, "--actor", "heir", "--component", "mem0"), "the heir adopts it")
    lab.zfab("stop")

    path = lab.directory / "audit.jsonl"
    log = entries(lab, path)
    told = {(e["kind"], e["event"], e["component"], e["actor"], *e["tenants"]) for e in log}
    assert told >= {
        ("ownership", "claim", "red0", "boss", "red"),
        ("ownership", "release", "boss", f"uid:{path.stat().st_uid}"),
        ("ownership", "takeover", "heir", "heir"),
        ("ownership", "adopt", "mem0", "heir", "red", "blue"),
        ("grant", "partition", "mem0", None, "blue"),
        ("grant", "region", "blue0", None, "blue"),
        ("revocation", "region", "blue0", f"uid:{path.stat().st_uid}", "blue"),
        ("grant", "mapping", "blue0", None, "blue"),
        ("refusal", "apply", None, f"uid:{path.stat().st_uid}"),
    }
    mapped = [(e["kind"], e["component"], e["region"]) for e in log if e["event"] == "mapping"]
    assert sorted(mapped[:2]) == [("grant", "blue0", "blues"), ("grant", "red0", "reds")]
    assert mapped[2:] == [("revocation", "blue0", "blues")]
    assert [entry["seq"] for entry in log] == list(range(1, len(log) + 1))
    assert (log[0]["event"], log[-1]["event"]) == ("start", "stop")
    assert not any(key[2:] in path.read_text() for key in keys)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    first = json.loads(SAMPLE.read_text().splitlines()[0])
    assert all([key for key in entry if key != "since"] == list(first) for entry in log)


def test_a_log_outlives_a_kill_and_a_rotation(lab):
    path, rotated = lab.directory / "a.jsonl", lab.directory / "a.jsonl.1"
    node = lab.start(RACK, "--audit", "a.jsonl")
    before = entries(lab)
    lab.kill(node)
    with path.open("a") as torn:
        torn.write('{"version":1,"ti')
    lab.start(RACK, "--audit", "a.jsonl")
    assert entries(lab)[: len(before)] == before
    path.rename(rotated)
    lab.zfab("stop")
    result = lab.zfab("audit", rotated, path, "--kind", "log")
    assert [line.split()[2] for line in result.out.splitlines()] == ["start", "start", "stop"]
    assert result.err.count("warning") == 1 and "torn" in result.err


def test_what_a_full_disk_does_not_take_is_not_lost_silently(lab):
    node = lab.start(RACK, "--audit", "/dev/full")
    lab.nodes.remove(node)
    assert entries(lab, "--event", "claim")
    lab.zfab("stop")
    said = (lab.directory / "node0.log").read_text()
    assert node.wait() == 1
    assert "No space left" in said and '"event":"claim"' in said


def test_a_node_does_not_start_without_its_log(lab):
    file = lab.file(RACK)
    assert "cannot open the audit log" in lab.zfab("run", file, "--audit", "no/log", status=1).err
    assert "not an audit log" in lab.zfab("run", file, "--audit", file, status=1).err
    assert file.read_text() == RACK


def test_version_1_is_read_and_filtered_with_no_node(lab):
    def numbers(*words):
        return [entry["seq"] for entry in entries(lab, SAMPLE, *words)]

    assert lab.zfab("audit", SAMPLE, "--json").out == SAMPLE.read_text()
    assert numbers("--tenant", "blue") == [3, 7, 8]
    assert numbers("--tenant", "red", "--kind", "refusal") == [5, 6, 7]
    assert numbers("--region", "blues", "--since", "2026-03-01T12:05") == [8]
    line = lab.zfab("audit", SAMPLE, "--component", "red0", "--since", "2026-03-01T12:01:01").out
    assert "bad-rkey      mem0.0 peer=red0 tenants=red node=a count=511: a packet" in line


def test_what_cannot_be_trusted_is_said(lab):
    lines = SAMPLE.read_text().splitlines(keepends=True)
    gap = lab.zfab("audit", "-", stdin="".join(lines[:2] + lines[5:]).encode())
    assert "entries 3 to 5 of run 5c1e0d3a9b7f2e41 are missing" in gap.err
    newer = lab.file(lines[0] + '{"version":2}\n', "newer.jsonl")
    assert "newer.jsonl:2: the entry has format version 2" in lab.zfab("audit", newer, status=1).err
    for other in (lab.file(RACK), "/dev/zero"):
        assert "is not an audit log" in lab.zfab("audit", other, status=1).err
    assert "did you mean 'grant'" in lab.zfab("audit", SAMPLE, "--kind", "grants", status=2).err
    assert "not a time" in lab.zfab("audit", SAMPLE, "--since", "today", status=2).err
    steering = lab.file(lines[0].replace("zfab 0.1.0", "\\u001b[2J"), "steering.jsonl")
    assert "\x1b" not in lab.zfab("audit", steering).out
