"""Other people's managers and components: the examples in config/, and variations on them."""

import contextlib
import dataclasses
import json
import random
import re
import subprocess
import sys
import threading
import time

import pytest

import memories
from lab import PATIENCE, SOURCE, eventually
from packets import CONFIG, External

import genz
from genz import ControlTarget, Core, OpCodeTable

UNMANAGED = (CONFIG / "outside-manager.yaml").read_text()
SCRIPTED = (CONFIG / "scripted-memory.yaml").read_text()
MANAGER_CID, SWITCH_CID, MEMORY_CID = 1, 2, 3
OUR_UUID, OTHER_UUID = bytes(range(16)), bytes(range(1, 17))
VECTORS = SOURCE.parent / "shared" / "genz" / "vectors.jsonl"


def script(namespace, name, *words):
    return [*namespace.enter, sys.executable, "-B", CONFIG / name, *words]


def run_script(namespace, name, *words):
    command = script(namespace, name, *words)
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False)


def manage(namespace):
    done = run_script(namespace, "outside-manager.py", "wire0")
    assert done.returncode == 0, done.stderr
    return done.stdout


def states(lab):
    return {row["name"]: (row["cid"], row["state"]) for row in lab.show("components")}


def log_of(lab):
    return (lab.directory / "node0.log").read_text()


@pytest.mark.skipif(not VECTORS.exists(), reason=f"there is no {VECTORS}")
def test_the_examples_read_requests_as_genz_utils_writes_them():
    vectors = [json.loads(line) for line in VECTORS.read_text().splitlines()]
    requests = [v for v in vectors if re.fullmatch(r"(core64|control)\.(read|write)", v["packet"])]
    assert requests
    for vector in requests:
        fields, data = vector["fields"], bytes.fromhex(vector["bytes"])
        packet = genz.Packet.decode(data)
        access = genz.Access.of(packet)
        assert packet.encode() == data
        assert access.address == int(fields["addr"], 16)
        assert access.rkey == fields.get("rkey", 0)
        assert access.data.hex() == fields.get("payload", "")
        assert access.mgr_uuid.hex() == fields.get("mgr_uuid", "").replace("-", "")


@pytest.mark.parametrize(
    "links",
    [
        "[[script.0, sw0.0], [sw0.1, mem0.0]]",
        "[[script.0, sw0.5], [sw0.2, mem0.1]]",
        "[{ends: [script.0, sw0.0], loss: 5%, duplicate: 5%}, {ends: [sw0.1, mem0.0], loss: 5%}]",
    ],
    ids=["as-shipped", "other-interfaces", "lossy"],
)
def test_the_example_manager_brings_the_fabric_up(namespace, lab, links):
    lab.start(re.sub("links: .*", f"links: {links}", UNMANAGED), prefix=namespace.enter, wait=False)
    assert "mem0" in lab.zfab("wait", "--timeout", "0.1", status=1).err

    assert "wrote and read 'hello from outside'" in manage(namespace)
    lab.zfab("wait")
    found = states(lab)
    assert (found["sw0"], found["mem0"]) == ((SWITCH_CID, "C-Up"), (MEMORY_CID, "C-Up"))
    assert ("impaired-loss" in {reason for _, reason in lab.drops()}) == ("loss" in links)
    owned = lab.zfab("audit", "--event", "owner").out
    assert re.findall(r"(\w+) actor=script: it names CID", owned) == ["sw0", "mem0"]


def test_the_example_manager_can_run_again(namespace, lab):
    lab.start(UNMANAGED, prefix=namespace.enter, wait=False)
    for _ in range(2):
        assert "wrote and read" in manage(namespace)


@pytest.mark.parametrize(
    "words, message",
    [
        (["outside-manager.py", "wire0", "--timeout", "0.2"], "no answer from CID 2"),
        (["outside-manager.py", "absent0"], "cannot open absent0: No such device"),
        (["scripted-memory.py", "absent0"], "cannot open absent0: No such device"),
    ],
)
def test_an_example_says_why_it_cannot_work(namespace, words, message):
    done = run_script(namespace, *words)
    assert done.returncode == 1
    assert done.stderr.startswith(message)


class Claimed:
    """A switch in C-CFG that a test has captured and locked."""

    def __init__(self, namespace, lab):
        lab.start(UNMANAGED, prefix=namespace.enter, wait=False)
        self.link = External(namespace.wires[0], MANAGER_CID)
        self.target = ControlTarget(SWITCH_CID, OUR_UUID)
        assert self.write(Core.CID0, SWITCH_CID) == genz.NO_ERROR
        assert self.write(Core.MGRUUIDEnb, 1) == genz.NO_ERROR

    def read(self, field, base=0):
        span = field.span(base)
        request = self.target.read(MANAGER_CID, span.start, span.stop - span.start)
        return field.extract(self.link.ask(request).payload)

    def write(self, field, value, base=0, scid=MANAGER_CID, mgr_uuid=OUR_UUID):
        span = field.span(base)
        target = dataclasses.replace(self.target, mgr_uuid=mgr_uuid)
        data = field.insert(bytes(span.stop - span.start), value)
        return self.link.ask(target.write(scid, span.start, data)).reason

    def disable_writes(self):
        opcodes = self.read(Core.OpcodeSetPTR) * genz.POINTER_UNIT
        table = self.read(genz.OpCodeSet.OpCodeSetPTR, opcodes) * genz.POINTER_UNIT
        enabled = self.read(OpCodeTable.EnabledControl, table) & ~(3 << 2 * genz.WRITE)
        assert self.write(OpCodeTable.EnabledControl, enabled, table) == genz.NO_ERROR


def test_each_refused_control_write_is_logged_with_register_and_reason(namespace, lab):
    switch = Claimed(namespace, lab)
    assert switch.write(Core.ComponentEnb, 1, scid=77) == genz.INV_ACC_PERM
    assert switch.write(Core.PFMCIDValid, 1, mgr_uuid=OTHER_UUID) == genz.INV_ACC_PERM
    switch.disable_writes()
    assert switch.write(Core.CID0, 9) == genz.UNSUPPORTED_REQ

    assert re.findall("sw0 refused a Control Write from (.*)", log_of(lab)) == [
        "CID 77 to Core.CControl (0x10) with InvAccPerm: the writer is not the component's manager",
        "CID 1 to Core.CAP2Control (0x168) with InvAccPerm: the MGR-UUID is not the component's",
        "CID 1 to Core.CV (0xc0) with UnsupportedReq: the opcode is not supported or not enabled",
    ]
    untouched = (Core.ComponentEnb, Core.PFMCIDValid, Core.CID0)
    assert [switch.read(field) for field in untouched] == [0, 0, SWITCH_CID]


def test_a_flood_of_refused_writes_is_counted_but_hardly_logged(namespace, lab):
    switch, flood = Claimed(namespace, lab), 1000
    began = time.monotonic()
    for _ in range(flood):
        assert switch.write(Core.ComponentEnb, 1, scid=77) == genz.INV_ACC_PERM
    assert 10 <= log_of(lab).count("refused a Control") <= 10 * (time.monotonic() - began + 1)
    assert sum(lab.drops().values()) == flood
    audited = lab.zfab("audit", "--kind", "refusal", "--json").out
    assert "a write to Core.CControl with source CID 77" in audited and audited.count("\n") < 10
    assert sum(map(int, re.findall(r'"count":(\d+)', audited))) == flood

    time.sleep(1.1)
    switch.write(Core.ComponentEnb, 1, scid=77)
    left_out = sum(map(int, re.findall(r"(\d+) lines like the next were left out", log_of(lab))))
    assert log_of(lab).count("refused a Control") + left_out == flood + 1


def use_scratch(lab, size=20_000):
    lab.zfab("wait", "--timeout", "10")
    assert states(lab)["script"][1] == "C-Up"
    data = random.Random(size).randbytes(size)
    lab.zfab("write", "scratch", 60_001, stdin=data)
    same = lab.read("scratch", 60_001, size) == data
    assert same, "the data came back changed"
    return data


@contextlib.contextmanager
def example_memory(namespace):
    command = script(namespace, "scripted-memory.py", "wire0")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline().startswith(b"serving")
            yield
        finally:
            process.terminate()


def test_a_scripted_memory_that_starts_first_is_brought_up(namespace, lab):
    with example_memory(namespace):
        lab.start(SCRIPTED, prefix=namespace.enter, wait=False)
        use_scratch(lab, size=300_000)
        dump = json.loads(lab.zfab("control", "dump", "script", "--json").out)
        assert (dump["structures"][0]["name"], dump["problems"]) == ("Core", [])


def test_wait_outlasts_a_scripted_memory_that_starts_late(namespace, lab):
    lab.start(SCRIPTED, prefix=namespace.enter, wait=False)
    waiting = lab.spawn("wait")
    eventually(lambda: "no answer" in log_of(lab), "the manager has given up once")
    with example_memory(namespace):
        assert waiting.wait(PATIENCE) == 0
        use_scratch(lab)


@contextlib.contextmanager
def serving(memory, namespace):
    wire, done = genz.Wire(namespace.wires[0]), threading.Event()

    def serve():
        while not done.is_set():
            memory.serve_frame(wire, timeout=0.02)

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield memory
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize("style", memories.STYLES, ids=lambda style: style.__name__)
def test_memories_of_many_styles_are_brought_up(namespace, lab, style):
    with serving(style(), namespace) as memory:
        lab.start(SCRIPTED, prefix=namespace.enter, wait=False)
        assert use_scratch(lab) == memory.media[60_001:80_001]


def test_a_scripted_memory_needs_no_switch_and_keeps_a_pinned_cid(namespace, lab):
    direct = re.sub("links: .*", "links: [[host0.0, script.0]]", re.sub("  sw0:.*\n", "", SCRIPTED))
    with serving(memories.Strict(), namespace) as memory:
        lab.start(direct.replace("managed:", "cid: 300, managed:"), prefix=namespace.enter)
        use_scratch(lab)
        assert memory.get(0, Core.CID0) == 300


def test_a_scripted_memory_outlives_its_node(namespace, lab):
    with serving(memories.Strict(), namespace):
        node = lab.start(SCRIPTED, prefix=namespace.enter)
        data = use_scratch(lab)
        lab.kill(node)
        lab.start(SCRIPTED, prefix=namespace.enter)
        assert lab.read("scratch", 60_001, len(data)) == data


@pytest.mark.parametrize("style", [memories.Plain, memories.Strict], ids=["Plain", "Strict"])
def test_a_scripted_memory_that_restarts_is_configured_again(namespace, lab, style):
    with serving(style(), namespace):
        lab.start(SCRIPTED, prefix=namespace.enter)
    with serving(style(), namespace) as memory:
        eventually(lambda: memory.get(0, Core.CState) == genz.C_UP, "it is C-Up again")
        use_scratch(lab)


@pytest.mark.parametrize(
    "field, value, message",
    [
        (Core.ZUUID, 0, "Core.ZUUID at 0x1d0 reads 0000"),
        (Core.Interface0PTR, 0, "Core.Interface0PTR at 0x7c reads 0"),
        (Core.CompDestPTR, 0x340, "Core.CompDestPTR at 0x78 reads 832 (0x340), which leads to 0x3400"),
        (Core.MaxData, 4096, "Core.MaxData at 0x28 reads 4096"),
    ],
    ids=["ZUUID", "Interface0PTR", "CompDestPTR", "MaxData"],
)
def test_wait_names_the_register_that_a_script_got_wrong(namespace, lab, field, value, message):
    memory = memories.Plain()
    memory.put(0, {field: value})
    with serving(memory, namespace):
        lab.start(SCRIPTED, prefix=namespace.enter, wait=False)
        eventually(
            lambda: message in lab.zfab("wait", "--timeout", "0.1", status=1).err, "it is named"
        )
