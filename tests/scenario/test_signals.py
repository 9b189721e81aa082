"""Messages, interrupts and watches, from the command line and from a program."""

import json
import random
import struct
import subprocess

import pytest

from accounts import expect_balance, socket_of
from installed import output_of
from lab import PATIENCE, SOURCE, eventually
from nodes import HOSTILE, topology
from packets import External, Packet
from test_ports import LEFT, SWITCH

OFFICE = (SOURCE / "config" / "signals.yaml").read_text()
JOBS = "  jobs: {receivers: [host2], senders: [host0, host1]}\n"
RESP_NOT_READY0 = 0x0A
LONGEST = random.Random(1).randbytes(512 * 1024)


def waiting(lab, words):
    waiter = lab.spawn(*words.split(), "--json", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert b"waiting on" in (said := waiter.stderr.readline()), said
    return waiter


def arrival(waiter):
    return json.loads(waiter.stdout.readline())


def complaint(waiter):
    _, said = waiter.communicate(timeout=PATIENCE)
    assert waiter.returncode == 1
    return said.decode()


def run(lab, words, **options):
    return lab.zfab(*words.split(), **options)


def apply(lab, text):
    lab.zfab("apply", lab.file(text))
    lab.zfab("wait")


def test_a_program_gets_each_signal_once_over_links_that_lose_and_repeat(lab, libzfab):
    program = libzfab.compile(SOURCE / "tests" / "programs" / "signal_user.c")
    lab.start(OFFICE, "--workers", 2)
    for link in ("host1.0", "host2.0"):
        lab.zfab("link", "set", link, "--loss", "5%", "--duplicate", "5%")
    assert output_of(program, **lab.environment) == "ok\n"
    assert {"receiver-not-ready", "duplicate-request"} <= {reason for _, reason in lab.drops()}
    expect_balance(socket_of(lab))


def test_commands_send_and_wait_within_a_partition_and_decode_shows_it(lab):
    lab.start(OFFICE + "partitions: {red: [host0, host1, host2, mem0]}\n")
    lab.zfab("verify")
    receiver = waiting(lab, "message receive jobs --count 3")
    run(lab, "message send jobs", stdin=LONGEST)
    assert bytes.fromhex(arrival(receiver)["data"]) == LONGEST

    capture, said = lab.directory / "signals.pcapng", lab.directory / "said"
    with said.open("wb") as stream:
        capturer = lab.spawn("capture", "host2.0", "-w", capture, stderr=stream)
    eventually(said.read_text, "the capture starts")
    for how in ("", "--unreliable"):
        run(lab, f"message send jobs hi --as host1 {how}")
        assert arrival(receiver) == {
            **{"context": "jobs", "sender": "host1"},
            **{"length": 2, "text": "hi", "data": "6869"},
        }
    assert "not ready" in run(lab, "message send jobs fourth --timeout 0", status=1).err
    run(lab, "interrupt send peers 9 --to host2")
    run(lab, "interrupt send peers 2 --to host2 --as host1")
    assert run(lab, "interrupt wait peers --as host2 --count 1").out == "2 9\n"
    watcher = waiting(lab, "watch board 64 2 --as host2")
    for value in (b"ab", b"cd", b"ef"):
        run(lab, "write board 64", stdin=value)
        assert arrival(watcher) == {"region": "board", "offset": "0x40", "data": value.hex()}
    capturer.terminate()
    capturer.wait(PATIENCE)

    packets = list(map(json.loads, lab.zfab("decode", capture, "--json").out.splitlines()))
    kinds = {packet["packet"]: packet for packet in packets}
    assert kinds["ctxid.unrel_write_msg"]["fields"]["payload"].startswith("6869")
    assert "project_defined" not in kinds["ctxid.write_msg"]
    interrupt = kinds["core64.interrupt"]["fields"]
    assert (interrupt["rsp_ctxid"], interrupt["vector"]) == (7, 2)
    assert kinds["core64.ln_read"]["fields"]["rd_size"] == 2
    for own in ("interrupt", "ln_read", "ln_notification"):
        assert kinds[f"core64.{own}"]["project_defined"]

    for words, status, cause in [
        ("message send jbos x", 2, "there is no context 'jbos'"),
        ("message send jobs x --as host2", 1, "host2 is not among the senders"),
        ("message receive jobs --as host0", 1, "host0 is not among the receivers"),
        ("message send peers x", 2, "several receivers"),
        ("message send peers x --to host1 --as host1", 2, "cannot send to itself"),
        ("message send jobs x --to host1", 2, "'host1' is not among the receivers"),
        ("message send jobs", 1, "at most 512KiB"),
        ("interrupt send jobs 64", 2, "from 0 to 63"),
        ("interrupt wait jobs --count 1 --timeout 0", 1, "0 of 1 came"),
        ("watch board 60", 2, "do not cross a multiple of 64"),
    ]:
        assert cause in run(lab, words, status=status, stdin=LONGEST + b"x").err, words
    run(lab, "revoke grant board host2")
    assert "host2" in complaint(watcher)


def test_apply_changes_who_may_send_and_a_reset_or_a_stop_is_survived_or_told(lab):
    node = lab.start(OFFICE.replace("senders: [host0, host1]}", "senders: [host0]}"))
    receiver = waiting(lab, "message receive jobs")
    apply(lab, OFFICE)
    run(lab, "message send jobs new --as host1")
    assert arrival(receiver)["sender"] == "host1"

    sets = "opcode_sets: {s: {components: [host2], peers: [host1], opcodes: [interrupt]}}\n"
    apply(lab, OFFICE + sets)
    assert "OpCode Set" in run(lab, "message send jobs no --as host1", status=1).err
    run(lab, "interrupt send jobs 1 --as host1")

    apply(lab, OFFICE.replace(JOBS, ""))
    assert "taken away" in complaint(receiver)
    entries = map(json.loads, run(lab, "audit --event context --component host1 --json").out.splitlines())
    assert [entry["detail"] for entry in entries if "'jobs'" in entry["detail"]] == [
        "host1 may send to the context 'jobs'",
        "host1 may no longer send to the context 'jobs'",
    ]
    apply(lab, OFFICE)
    assert not run(lab, "interrupt wait jobs --timeout 0").out

    run(lab, "component reset host2")
    lab.zfab("wait")
    receiver = waiting(lab, "message receive jobs")
    run(lab, "message send jobs again --as host1")
    assert arrival(receiver)["text"] == "again"
    lab.kill(node)
    assert "node" in complaint(receiver)


def test_the_receiver_checks_its_own_grants_and_verify_reads_them(lab):
    lab.start(OFFICE)
    # The rows of `jobs` come first: its Listen, then an Accept for each sender. Byte 4 is the CID.
    run(lab, f"control write host2 {0x11E00000 + 2 * 16 + 4} --out-of-band", stdin=b"\x63\0\0\0")
    for words in ("message send jobs x", "interrupt send jobs 1"):
        assert "does not accept this sender" in run(lab, f"{words} --as host1", status=1).err
    run(lab, "interrupt send jobs 1 --as host0")
    assert lab.drops()["host2.0", "no-context"] == 2
    report = lab.zfab("verify", status=1).out
    assert "lack context 'jobs' with host1" in report and "allow more" in report


def test_signals_cross_subnets_and_a_watch_sees_a_hole_of_a_file_filled(lab):
    subnets = (SOURCE / "config" / "subnets.yaml").read_text()
    stored = subnets.replace("mem1:  {kind: memory,", "mem1:  {kind: memory, file: mem1.media,")
    assert stored != subnets
    lab.start(stored + "contexts: {far: {receivers: [host1], senders: [host0]}}\n")
    receiver, watcher = waiting(lab, "message receive far"), waiting(lab, "watch far 0 1 --as host0")
    for how in ("", "--unreliable"):
        run(lab, f"message send far {how}", stdin=LONGEST[:1000])
        assert bytes.fromhex(arrival(receiver)["data"]) == LONGEST[:1000]
    run(lab, "interrupt send far 5")
    assert run(lab, "interrupt wait far --count 1").out == "5\n"
    run(lab, "write far 0", stdin=b"x")
    assert arrival(watcher)["data"] == "78"
    run(lab, "poison far 0 64")
    assert "Poison" in complaint(watcher)


def test_signals_cross_nodes_and_need_no_manager(bridged):
    third_host = "  host2: {kind: bridge, node: c}\nlinks:\n  - [host2.0, sw2.2]\n"
    bare = topology(faults=HOSTILE).replace("links:\n", third_host)
    bridged.start_all(bare + "contexts: {far: {receivers: [host2], senders: [host1]}}\n")
    receiver = waiting(bridged.lab, f"message receive far --socket {bridged.socket('c')}")
    watcher = waiting(bridged.lab, f"watch scratch 0 1 --socket {bridged.socket('b')}")
    bridged.lab.kill(bridged.nodes["a"])
    bridged.zfab("b", "message", "send", "far", stdin=LONGEST)
    assert bytes.fromhex(arrival(receiver)["data"]) == LONGEST
    bridged.zfab("b", "interrupt", "send", "far", 4)
    assert bridged.zfab("c", "interrupt", "wait", "far", "--count", 1).out == "4\n"
    bridged.zfab("b", "write", "scratch", 0, stdin=b"x")
    assert arrival(watcher)["data"] == "78"


def test_an_external_without_sequence_numbers_is_acknowledged_twice_and_heard_once(lab, namespace):
    context = "contexts: {in: {receivers: [host0], senders: [left], id: 5}}\n"
    lab.start(SWITCH + context, prefix=namespace.enter)
    left = External(namespace.wires[0], LEFT)

    def send(number, text):
        body = struct.pack("<III", 5, 0, number) + text
        return left.ask(Packet(1, LEFT, ocl=0x15, opcode=0x1F, flags=1 << 21, body=body)).flags >> 26

    assert send(1, b"ping") == RESP_NOT_READY0
    receiver = waiting(lab, "message receive in")
    assert [send(1, b"ping"), send(1, b"ping"), send(2, b"last")] == [0, 0, 0]
    assert [arrival(receiver)["text"] for _ in range(2)] == ["ping", "last"]


@pytest.mark.parametrize(
    ("context", "cause"),
    [
        ("{receivers: [mem0], senders: [host0]}", "'mem0' has no contexts"),
        ("{receivers: [host0], senders: []}", "senders"),
        ("{receivers: [host0], senders: [host0]}", "cannot send to itself"),
        ("{receivers: [host0], senders: [host1, host1]}", "listed twice"),
        ("{receivers: [host0], senders: [host1], id: 7}", "'peers' has its ID, 7, too"),
    ],
)
def test_a_wrong_context_is_refused(lab, context, cause):
    assert cause in lab.zfab("check", lab.file(f"{OFFICE}  bad: {context}\n"), status=2).err


def test_a_context_crosses_no_partition_and_no_router(lab):
    apart = "partitions: {red: [host0, host1, mem0], blue: [host2, mem0]}\n"
    assert "shares no partition" in lab.zfab("check", lab.file(OFFICE + apart), status=2).err
    routed = (SOURCE / "config" / "router.yaml").read_text()
    routed += "contexts: {far: {receivers: [host2], senders: [host1]}}\n"
    assert "passes no messages" in lab.zfab("check", lab.file(routed), status=2).err
