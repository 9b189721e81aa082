"""Admission by a signed challenge, and signed firmware."""

import contextlib
import json
import random
import re
import shlex
import stat
import subprocess

import memories
import wireshark
from lab import MIB, RACK, eventually
from network import Network
from packets import CONFIG
from test_nodes import HOSTILE, Servers, topology
from test_outside import SCRIPTED, script, serving, use_scratch

SECURE = (CONFIG / "secure.yaml").read_text()
KEYS = "authority: authority.key.pub\nidentities: identities\nvendor_key: vendor.key.pub\n"


def make_keys(lab, text=SECURE):
    lab.zfab("key", "authority", "authority.key")
    lab.zfab("key", "vendor", "vendor.key")
    lab.zfab("key", "issue", lab.file(text), "--authority", "authority.key")


def sign(lab, version, size=5000, kind="memory", key="vendor.key"):
    payload = lab.file(random.Random(version).randbytes(size), "payload")
    options = ["--key", key, "--kind", kind, "--image-version", version]
    lab.zfab("firmware", "sign", payload, f"{version}.img", *options)
    return lab.directory / f"{version}.img"


def versions(lab, *words):
    (row,) = json.loads(lab.zfab("firmware", "show", "mem0", "--json", *words).out)
    return row["running"], row["staged"], row["previous"]


def audit(lab):
    return [json.loads(line) for line in lab.zfab("audit", "--json").out.splitlines()]


def test_the_example_runs_as_its_comment_says(lab):
    lab.file(SECURE, "secure.yaml")
    try:
        said = [lab.zfab(*shlex.split(line)) for line in re.findall(r"#   zfab (.*)", SECURE)[:-1]]
    finally:
        lab.zfab("stop")
    assert re.search(r"mem0 +2\.0 +factory", said[-1].out)
    assert re.search(r"sw0 +factory", said[-1].out)
    assert stat.S_IMODE((lab.directory / "identities/mem0.id").stat().st_mode) == 0o600


def test_a_component_with_another_ones_key_stays_out_until_it_has_its_own(lab):
    make_keys(lab)
    identities = lab.directory / "identities"
    seeds = [path.read_text().split()[1][:64] for path in identities.iterdir()]
    (identities / "host1.id").write_text((identities / "mem0.id").read_text())
    lab.start(SECURE, "--capture", "all.pcapng", wait=False)

    why = "its certificate is not the authority's"
    assert why in lab.zfab("wait", status=1).err
    (row,) = [row for row in lab.show("discovery") if row["error"]]
    assert row["component"] == "host1" and why in row["error"]
    assert ("host1", "admission-refused") in [(e["component"], e["event"]) for e in lab.show("events")]
    assert lab.by_name("components")["host1"]["state"] == "C-CFG"
    lab.zfab("read", "scratch", 0, 8, "--as", "host1", status=1)

    (identities / "host1.id").unlink()
    assert "1 identity, and kept 3" in lab.zfab("key", "issue", "fabric.yaml", "--authority=authority.key").err
    lab.zfab("apply", "fabric.yaml")
    lab.zfab("wait")
    lab.round_trip(b"admitted")
    lab.zfab("verify")
    entries = [(e["kind"], e["component"]) for e in audit(lab) if e["event"] == "admission"]
    assert [kind for kind, name in entries if name == "host1"] == ["refusal", "grant"]

    dump = lab.zfab("control", "dump", "mem0").out
    assert (identities / "mem0.id").read_text().split()[1][64:128] in dump
    shown = dump + json.dumps(audit(lab))
    lab.zfab("stop")
    capture = (lab.directory / "all.pcapng").read_bytes()
    shown += capture.hex() + (lab.directory / "node0.log").read_text()
    assert not any(seed in shown for seed in seeds)

    security = "genz.reg.ComponentSecurity"
    rows = wireshark.reader().fields(capture, f"{security}.Challenge", f"{security}.Response")
    asked = {challenge for challenge, response in rows if challenge and not response}
    answered = {challenge for challenge, response in rows if response.strip("0")}
    assert len(asked) >= 5 and answered == asked


def test_key_files_that_will_not_do_are_named(lab):
    make_keys(lab)
    lab.zfab("key", "authority", "other.key")
    assert "never replaced" in lab.zfab("key", "vendor", "vendor.key", status=1).err
    assert "secret half" in lab.zfab("key", "issue", "fabric.yaml", "--authority=other.key", status=2).err
    secret = lab.file(SECURE.replace("authority.key.pub", "authority.key"), "secret.yaml")
    assert "no authority-public-key" in lab.zfab("run", secret, status=1).err
    (lab.directory / "identities/sw0.id").chmod(0o644)
    assert "chmod 600" in lab.zfab("run", "fabric.yaml", status=1).err
    unmanaged = lab.file(KEYS + SCRIPTED.replace("managed: true", "cid: 9"), "unmanaged.yaml")
    assert "'authenticate: false'" in lab.zfab("check", unmanaged, status=2).err
    keyless = lab.file(RACK.replace("kind: memory", "kind: memory, authenticate: true"), "keyless.yaml")
    assert "no key to check 'mem0' by" in lab.zfab("check", keyless, status=2).err


def test_a_scripted_memory_needs_its_pinned_key(namespace, lab):
    lab.zfab("key", "identity", "script.id")
    with serving(memories.Plain(), namespace):
        pinned = SCRIPTED.replace("managed:", "public_key: script.id.pub, managed:")
        lab.start(pinned, prefix=namespace.enter, wait=False)
        eventually(lambda: "it has no key" in str(lab.show("discovery")), "it is refused")
    command = script(namespace, "scripted-memory.py", "wire0", "--identity", str(lab.directory / "script.id"))
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            use_scratch(lab)
        finally:
            process.terminate()


def test_firmware_is_staged_activated_and_rolled_back_under_traffic(lab):
    make_keys(lab)
    lab.start(SECURE)
    kept = random.Random(1).randbytes(100_000)
    lab.round_trip(kept, offset=MIB)
    lab.zfab("link", "set", "mem0.0", "--rate", "20Mbps")
    flowing = random.Random(2).randbytes(MIB)
    lab.zfab("firmware", "upload", "mem0", sign(lab, "2.0"))
    assert versions(lab) == ("factory", "2.0", None)

    # At this rate it is in flight for half a second, and its last byte waits for the activation.
    writer = lab.spawn("write", "scratch", 2 * MIB, "--as", "host0", stdin=subprocess.PIPE)
    with writer.stdin as pipe:
        pipe.write(flowing[:-1])
        pipe.flush()
        assert lab.zfab("firmware", "activate", "mem0").out == "mem0 runs version 2.0\n"
        pipe.write(flowing[-1:])
    writer.stdin = None
    assert writer.wait() == 0
    lab.zfab("link", "set", "mem0.0", "--rate", "0")

    lab.zfab("component", "reset", "mem0")
    lab.zfab("wait")
    assert versions(lab) == ("2.0", None, "factory")
    lab.zfab("firmware", "rollback", "mem0")
    assert versions(lab, "--out-of-band") == ("factory", "2.0", None)
    assert "no previous image" in lab.zfab("firmware", "rollback", "mem0", status=1).err
    same = [lab.read("scratch", at, len(data), "--as", "host1") == data for at, data in ((MIB, kept), (2 * MIB, flowing))]
    assert same == [True, True]
    events = [entry["event"] for entry in audit(lab) if entry["event"].startswith("firmware")]
    assert events == [f"firmware-{what}" for what in ("staged", "activated", "rolled-back", "refused")]


def test_a_bad_or_interrupted_update_leaves_the_old_image_and_wireshark_shows_why(lab):
    make_keys(lab)
    lab.zfab("key", "vendor", "other.key")
    lab.start(SECURE, "--capture", "all.pcapng")
    good = sign(lab, "2.0").read_bytes()
    lab.zfab("firmware", "upload", "mem0", "2.0.img", "--activate")
    refusals = {
        "not signed": good[192:],
        "another vendor's key": sign(lab, "other", key="other.key").read_bytes(),
        "changed after it was signed": good.replace(b"2.0", b"9.0", 1),
        "cut short": good[:-1],
        "another kind": sign(lab, "switch", kind="switch").read_bytes(),
        "corrupt": good[:-1] + bytes([good[-1] ^ 1]),
        "larger than a slot": good + bytes(16 * MIB),
    }
    for why, image in refusals.items():
        assert why in lab.zfab("firmware", "upload", "mem0", "-", "--activate", stdin=image, status=1).err
    assert "corrupt" in lab.zfab("firmware", "inspect", "-", stdin=refusals["corrupt"], status=1).err
    assert json.loads(lab.zfab("firmware", "inspect", "2.0.img", "--json").out)["size"] == 5000
    eventually(lambda: "invalid-image" in str(lab.show("events")), "the manager has heard of it")

    lab.zfab("link", "set", "mem0.0", "--delay", "20ms")
    upload = lab.spawn("firmware", "upload", "mem0", sign(lab, "3.0", MIB), "--activate", stderr=subprocess.PIPE)
    eventually(lambda: "receiving" in lab.zfab("firmware", "show", "--out-of-band").out, "it has begun")
    lab.zfab("link", "down", "mem0.0")
    assert upload.wait() == 1 and b"mem0" in upload.stderr.read()
    assert versions(lab, "--out-of-band") == ("2.0", None, "factory")

    lab.zfab("stop")
    image = "genz.reg.ComponentImage"
    names = [f"{image}.Command", f"{image}.Result", f"{image}.Slot1Version", "genz.reg.ImageData.Bytes"]
    rows = wireshark.reader().fields((lab.directory / "all.pcapng").read_bytes(), *names, wireshark.INFO)
    assert {row[1] for row in rows} == {"", "0", "1", *"345678"}
    assert "2.0" in {row[2] for row in rows}
    assert any(row[3].startswith(good[:64].hex()) and "ImageWindow" in row[4] for row in rows)
    assert any("Command=Activate" in row[4].replace(" ", "") for row in rows)


def test_keys_stay_on_their_nodes_and_an_image_crosses_lossy_links(lab, cabling):
    text = KEYS + topology(faults=HOSTILE)
    make_keys(lab, text)
    with contextlib.closing(Network()) as network:
        network.bridged(*"abc")
        servers = Servers(lab, network)
        for node in "cba":
            servers.start(node, text)
            # The nodes that start later must do without these.
            for name in re.findall(rf"(\w+): +{{kind: \w+, node: {node}", text):
                (lab.directory / f"identities/{name}.id").write_text("not for other nodes")
        servers.wait()
        servers.zfab("a", "firmware", "upload", "mem0", sign(lab, "2.0", 100_000), "--activate")
        rows = json.loads(servers.zfab("c", "firmware", "show", "--out-of-band", "--json").out)
        assert {row["component"]: row["running"] for row in rows} == {"sw2": "factory", "mem0": "2.0"}
