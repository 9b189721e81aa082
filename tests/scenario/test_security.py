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
from accounts import call, rows
from lab import MIB, eventually
from network import Network
from nodes import HOSTILE, Servers, topology
from packets import CONFIG
from test_outside import SCRIPTED, log_of, script, serving, use_scratch

SECURE = (CONFIG / "secure.yaml").read_text()
NO_FIRMWARE = re.sub("vendor_key: .*", "", SECURE)
UPDATE = "0x203028"  # ComponentImage.Update
KEYS = "authority: authority.key.pub\nidentities: identities\nvendor_key: vendor.key.pub\n"


def make_keys(lab, text=SECURE):
    lab.zfab("key", "authority", "authority.key")
    if "vendor_key" in text:
        lab.zfab("key", "vendor", "vendor.key")
    lab.zfab("key", "issue", lab.file(text), "--authority", "authority.key")


def sign(lab, version, size=500, kind="memory"):
    payload = lab.file(random.Random(version).randbytes(size), "payload")
    options = ["--key", "vendor.key", "--kind", kind, "--image-version", version]
    lab.zfab("firmware", "sign", payload, f"{version}.img", *options)
    return lab.directory / f"{version}.img"


def versions(lab):
    (row,) = json.loads(lab.zfab("firmware", "show", "mem0", "--json").out)
    return row["running"], row["staged"], row["previous"]


def audit(lab):
    return [json.loads(line) for line in lab.zfab("audit", "--json").out.splitlines()]


def test_a_component_with_another_ones_key_stays_out_until_it_has_its_own(lab):
    make_keys(lab, NO_FIRMWARE)
    identities = lab.directory / "identities"
    seeds = [path.read_text().split()[1][:64] for path in identities.iterdir()]
    (identities / "host1.id").write_text((identities / "mem0.id").read_text())
    lab.start(NO_FIRMWARE, "--capture", "all.pcapng", wait=False)

    why = "its certificate is not the authority's"
    assert f"host1 is C-CFG: not admitted: {why}" in lab.zfab("wait", status=1).err
    (row,) = [row for row in lab.show("discovery") if row["error"]]
    assert row["component"] == "host1" and why in row["error"]
    assert ("host1", "admission-refused") in [(e["component"], e["event"]) for e in lab.show("events")]
    lab.zfab("read", "scratch", 0, 8, "--as", "host1", status=1)

    (identities / "host1.id").unlink()
    assert "1 identity, and kept 3" in lab.zfab("key", "issue", "fabric.yaml", "--authority=authority.key").err
    lab.zfab("apply", "fabric.yaml")
    assert lab.read("scratch", 0, 8, "--as", "host1") == bytes(8)
    log = audit(lab)
    entries = [(e["kind"], e["component"]) for e in log if e["event"] == "admission"]
    assert [kind for kind, name in entries if name == "host1"] == ["refusal", "grant"]

    dump = lab.zfab("control", "dump", "mem0", "--out-of-band").out
    assert (identities / "mem0.id").read_text().split()[1][64:128] in dump
    shown = dump + json.dumps(log)
    lab.zfab("stop")
    capture = (lab.directory / "all.pcapng").read_bytes()
    shown += capture.hex() + log_of(lab)
    assert not any(seed in shown for seed in seeds)

    security = "genz.reg.ComponentSecurity"
    seen = wireshark.reader().fields(capture, f"{security}.Challenge", f"{security}.Response")
    asked = {challenge for challenge, response in seen if challenge and not response}
    answered = {challenge for challenge, response in seen if response.strip("0")}
    assert len(asked) >= 5 and answered == asked


def test_key_files_that_will_not_do_are_named(lab):
    make_keys(lab, NO_FIRMWARE)
    lab.zfab("key", "authority", "other.key")
    assert "secret half" in lab.zfab("key", "issue", "fabric.yaml", "--authority=other.key", status=2).err
    (lab.directory / "identities/sw0.id").chmod(0o644)
    assert "chmod 600" in lab.zfab("run", "fabric.yaml", status=1).err


def test_a_scripted_memory_needs_its_pinned_key(namespace, lab):
    lab.zfab("key", "identity", "script.id")
    with serving(memories.Plain(), namespace):
        pinned = SCRIPTED.replace("managed:", "public_key: script.id.pub, managed:")
        lab.start(pinned, prefix=namespace.enter, wait=False)
        eventually(lambda: "it has no key" in log_of(lab), "it is refused")
    command = script(namespace, "scripted-memory.py", "wire0", "--identity", str(lab.directory / "script.id"))
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            use_scratch(lab)
        finally:
            process.terminate()


def run_example(lab):
    """All of its comment but `stop`. That leaves mem0 running version 2.0."""
    lab.file(SECURE, "secure.yaml")
    for line in re.findall(r"#   zfab (.*)", SECURE)[:-1]:
        if line.startswith("run "):
            lab.detach(SECURE, "--capture", "all.pcapng")
        else:
            said = lab.zfab(*shlex.split(line)).out
    assert re.search(r"mem0 +2\.0 +factory", said) and re.search(r"sw0 +factory", said)
    assert stat.S_IMODE((lab.directory / "identities/mem0.id").stat().st_mode) == 0o600


def expect_refusals(lab):
    good = (lab.directory / "mem.img").read_bytes()
    refusals = {
        "not signed": good[192:],
        "another vendor's key": good[:96] + bytes(32) + good[128:],
        "changed after it was signed": good.replace(b"2.0", b"9.0", 1),
        "another kind": sign(lab, "switch", kind="switch").read_bytes(),
        "corrupt": good[:-1] + bytes([good[-1] ^ 1]),
        "larger than a slot": good + bytes(16 * MIB),
    }
    for why, image in refusals.items():
        assert why in lab.zfab("firmware", "upload", "mem0", "-", "--activate", stdin=image, status=1).err
    assert "corrupt" in lab.zfab("firmware", "inspect", "-", stdin=refusals["corrupt"], status=1).err
    assert "invalid-image" in str(rows(socket_of(lab), "events"))


def socket_of(lab):
    return lab.runtime / "secure.sock"


def interrupt_upload(lab, image):
    def is_receiving():
        at = call(socket_of(lab), "control-read", component="mem0", address=UPDATE, size=1, out_of_band=True)
        return at["data"] == "01"

    call(socket_of(lab), "link", interface="mem0.0", set={"delay": "10ms"})
    upload = lab.spawn("firmware", "upload", "mem0", image, "--activate", stderr=subprocess.PIPE)
    eventually(is_receiving, "it begins")
    lab.zfab("component", "reset", "mem0")
    assert upload.wait() == 1 and b"mem0" in upload.stderr.read()
    call(socket_of(lab), "link", interface="mem0.0", clear=True)
    lab.zfab("wait")


def roll_back_under_traffic(lab, data):
    """The link keeps the write in flight, and its last byte waits for the change of image."""
    call(socket_of(lab), "link", interface="mem0.0", set={"rate": "2Mbps"})
    writer = lab.spawn("write", "scratch", MIB, "--as", "host0", stdin=subprocess.PIPE)
    with writer.stdin as pipe:
        pipe.write(data[:-1])
        pipe.flush()
        assert lab.zfab("firmware", "rollback", "mem0").out == "mem0 runs version factory\n"
        assert lab.zfab("firmware", "activate", "mem0").out == "mem0 runs version 2.0\n"
        pipe.write(data[-1:])
    writer.stdin = None
    assert writer.wait() == 0
    call(socket_of(lab), "link", interface="mem0.0", clear=True)


def test_firmware_is_checked_switched_under_traffic_and_dissected(lab):
    run_example(lab)
    data = random.Random(1).randbytes(100_000)
    roll_back_under_traffic(lab, data)
    expect_refusals(lab)
    interrupt_upload(lab, sign(lab, "3.0", MIB))
    assert versions(lab) == ("2.0", None, "factory")
    same = lab.read("scratch", MIB, len(data), "--as", "host1") == data
    assert same, "the data came back changed"
    events = [entry["event"].removeprefix("firmware-") for entry in audit(lab) if "firmware" in entry["event"]]
    assert events[:5] == ["staged", "activated", "rolled-back", "activated", "refused"]

    lab.zfab("stop")
    image = "genz.reg.ComponentImage"
    names = [f"{image}.Result", f"{image}.Slot1Version", "genz.reg.ImageData.Bytes", wireshark.INFO]
    seen = wireshark.reader().fields((lab.directory / "all.pcapng").read_bytes(), *names)
    assert {row[0] for row in seen} == {"", *"0134678"}
    assert "2.0" in {row[1] for row in seen}
    assert any(row[2].startswith(b"zfab-img".hex()) and "ImageWindow" in row[3] for row in seen)
    assert any("Command=Activate" in row[3].replace(" ", "") for row in seen)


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
        shown = json.loads(servers.zfab("c", "firmware", "show", "--out-of-band", "--json").out)
        assert {row["component"]: row["running"] for row in shown} == {"sw2": "factory", "mem0": "2.0"}
