"""Local accounts, as real other users. They share one fabric, and leave it as it was."""

import contextlib
import json
import mmap
import os
import re
import shutil
import socket
import stat
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

from accounts import QUEUE_VERSION
from lab import PATIENCE, SOURCE, ZFAB, Lab, eventually
from users import ANN, BLUES, BOB, NOBODY, be, open_up

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="being several users takes root")

SHARED = f"""\
fabric: shared
components:
  boss:  {{kind: bridge, manager: primary}}
  red0:  {{kind: bridge, users: [{ANN}, nobody, no-such-user]}}
  red1:  {{kind: bridge, users: {ANN}}}
  blue0: {{kind: bridge, group: {BLUES}}}
  sw0:   {{kind: switch}}
  mem0:  {{kind: memory, size: 1GiB}}
links: [[boss.0, sw0.0], [red0.0, sw0.1], [red1.0, sw0.2], [blue0.0, sw0.3], [mem0.0, sw0.4]]
partitions:
  red:  {{members: [red0, red1, mem0], akey: 41}}
  blue: {{members: [blue0, mem0], akey: 42}}
regions:
  reds:  {{memory: mem0, size: 1MiB, read-write: [red0, red1]}}
  blues: {{memory: mem0, size: 1MiB, read-write: [blue0], ro_rkey: 0xb10e1, rw_rkey: 0xb10e2}}
  news:  {{memory: mem0, size: 1MiB, read-write: [blue0], read-only: [red0], rw_rkey: 0xb10e3}}
control:
  totals: {{components: [mem0], groups: [statistics], read-only: [red1], read-write: [blue0]}}
"""


class Connection:
    """The kernel notes who connects, so this process is the other user for just that moment."""

    def __init__(self, lab, user, group=None):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE)
        self.replies = self.socket.makefile()
        os.setegid(group or user)
        os.seteuid(user)
        try:
            self.socket.connect(str(lab.runtime / "shared.sock"))
        finally:
            os.seteuid(0)
            os.setegid(0)

    def __call__(self, name, **arguments):
        request = json.dumps({"version": 1, "call": name, **arguments})
        with contextlib.suppress(BrokenPipeError):
            self.socket.sendall(request.encode() + b"\n")
        return json.loads(self.replies.readline())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.replies.close()
        self.socket.close()

    def attach(self, bridge, size=4096):
        return self("attach", bridge=bridge, data_size=size, queue_version=QUEUE_VERSION)


@pytest.fixture(scope="module")
def shared():
    with tempfile.TemporaryDirectory(prefix="zfab-test-") as directory:
        lab = open_up(Lab(Path(directory)))
        lab.start(SHARED)
        yield lab
        assert not lab.finish()


def test_an_account_reaches_the_control_space_that_its_bridges_are_granted(shared):
    def control(verb, bridge, *words, user=ANN, **options):
        words = ["control", verb, "mem0", "0x209000", *words, "--as", bridge]
        return shared.zfab(*words, prefix=be(user), **options)

    assert control("read", "red1", 2).bytes == b"\x08\x10"
    assert "may only read" in control("write", "red1", stdin=b"x", status=1).err
    assert "may not act as red1" in control("read", "red1", 2, user=NOBODY, status=1).err
    grants = json.loads(shared.zfab("show", "control", "--json", prefix=be(ANN)).out)
    assert {row["holder"] for row in grants} == {"red1"}


def test_an_account_acts_only_as_the_bridges_that_name_it(shared):
    shared.zfab("write", "reds", 0, stdin=b"red", prefix=be(ANN))
    assert shared.zfab("read", "reds", 0, 3, prefix=be(NOBODY)).out == "red"
    shared.zfab("write", "news", 0, stdin=b"hi", prefix=be(BOB, 5, BLUES))
    assert shared.zfab("read", "news", 0, 2, prefix=be(BOB, gid=BLUES)).out == "hi"
    for user, words, cause in [
        (ANN, ["read", "blues", 0, 1], "not granted to a bridge of your account"),
        (ANN, ["read", "blues", 0, 1, "--as", "blue0"], "may not act as blue0"),
        (ANN, ["write", "news", 0], "read-only"),
        (NOBODY, ["read", "reds", 0, 1, "--as", "red1"], "may not act as red1"),
        (ANN, ["atomic", "add", "news", 0, 1], "read-only"),
        (ANN, ["atomic", "fetch", "blues", 0, "--as", "blue0"], "may not act as blue0"),
        (ANN, ["poison", "news", 0, 64], "read-only"),
        (ANN, ["copy", "blues", 0, "reds", 0, 1], "not granted to a bridge of your account"),
        (ANN, ["copy", "reds", 0, "news", 0, 1], "read-only"),
        (ANN, ["watch", "blues", 0], "not granted to a bridge of your account"),
        (BOB, ["show", "links"], "no bridge on this node names your account"),
    ]:
        assert cause in shared.zfab(*words, stdin=b"x", prefix=be(user), status=1).err
    with Connection(shared, ANN) as ann:
        assert "denied" in ann.attach("blue0")["error"]
        assert "denied" in ann.attach("boss")["error"]
        assert "64MiB" in ann.attach("red0", 1 << 30)["error"]
    tried = shared.zfab("audit", "--tenant", "blue", "--region", "blues", "--kind", "refusal").out
    assert f"peer=mem0 region=blues tenants=red,blue actor=uid:{ANN}" in tried
    with Connection(shared, ANN) as ann:
        assert "is not a member" in ann("membership", group="theirs", bridge="red0")["error"]
        assert f"red0 tenants=red actor=uid:{ANN}" in shared.zfab("audit", "--event", "multicast").out
    assert "no-such-user" in (shared.directory / "node0.log").read_text()


def test_an_account_learns_only_of_the_contexts_of_its_own_bridges(shared):
    with Connection(shared, ANN) as ann:
        assert "denied" in ann("context", context="jobs", bridge="blue0")["error"]
        assert "no bridge that you can use" in ann("context", context="jobs")["error"]


def test_an_account_asks_for_io_units_through_its_own_bridges_only(shared):
    with Connection(shared, ANN) as ann:
        assert "blue0" not in ann("io-bridges")["result"]["bridges"]
        assert ann("io-bridges", bridge="red0")["result"]["bridges"] == ["red0"]
        for name in ("io-bridges", "io-paths"):
            assert "denied" in ann(name, bridge="blue0")["error"]


def test_an_account_reads_the_clocks_of_its_own_bridges_only(shared):
    with Connection(shared, ANN) as ann:
        for name in ("master-time", "time-samples"):
            assert "result" in ann(name, component="red0")
            assert "denied" in ann(name, component="blue0")["error"]
    assert "denied" in shared.zfab("show", "time", "--follow", prefix=be(ANN), status=1).err


def test_every_call_that_is_not_declared_for_guests_is_refused_and_audited(shared):
    calls = re.findall(r'\{"([a-z-]+)", \w*handle', (SOURCE / "control/api/api.c").read_text())
    with Connection(shared, NOBODY) as guest:
        replies = {name: guest(name, component="blue0") for name in calls}
    refused = {name for name in calls if f"the call '{name}' is" in replies[name].get("error", "")}
    assert set(calls) - refused == {
        *("status", "settle", "wait", "show", "events", "audit"),
        *("bridges", "attach", "membership", "trace", "interfaces", "capture", "control-windows"),
        *("master-time", "time-samples", "lease", "context", "holdings"),
        *("io-bridges", "io-paths"),
    }
    assert {"stop", "apply", "control-read", "control-gather", "topology"} <= refused
    words = ["audit", "--json", "--actor", f"uid:{NOBODY}", "--event", "call"]
    entries = [json.loads(line) for line in shared.zfab(*words).out.splitlines()]
    assert sum(entry["count"] for entry in entries) >= len(refused)
    stop = next(entry for entry in entries if "'stop'" in entry["detail"])
    assert (stop["kind"], stop["tenants"]) == ("refusal", ["red", "blue"])


def test_no_answer_shows_another_tenants_keys_or_traffic(shared):
    topics = re.findall(r"^  (\w+)  ", shared.zfab("show", "--help").out.split("Topics:")[1], re.M)
    shared.zfab("write", "blues", 0, stdin=b"blue")
    with Connection(shared, ANN) as ann:
        shown = {topic: ann("show", topic=topic) for topic in topics}
        traces = [ann("trace", to="news", op=op, **{"from": "red0"}) for op in ("read", "write")]
        others = [ann("events"), ann("audit"), ann("interfaces")]
        assert "denied" in ann("trace", to="blues", **{"from": "blue0"})["error"]
        assert "denied" in ann("trace", to="blues", at="sw0.3", **{"from": "red0"})["error"]
    assert "b10e" in json.dumps(shared.show("regions"))
    assert "000b10e" not in json.dumps([shown, traces, others])
    assert [trace["result"]["verdict"] for trace in traces] == ["delivered", "refused"]
    rows = {topic: reply["result"]["rows"] for topic, reply in shown.items() if "result" in reply}
    assert {"ports", "peers", "topology"}.isdisjoint(rows)
    keys = {row["name"]: (bool(row["ro_rkey"]), bool(row["rw_rkey"])) for row in rows["regions"]}
    assert keys == {"reds": (True, True), "news": (True, False)}
    assert [row["where"] for row in rows["counters"]] == ["red0.0", "red1.0"]
    assert {row["component"] for row in rows["routes"]} == {"red0", "red1"}
    assert [row["name"] for row in others[2]["result"]["interfaces"]] == ["red0.0", "red1.0"]
    assert all("red" in entry["tenants"] for entry in others[1]["result"]["entries"])


def test_top_shows_an_account_its_own_bridges(shared):
    words = ["top", "--count", 1, "--interval", 0.05, "--json"]
    report = json.loads(shared.zfab(*words, prefix=be(ANN)).out)
    assert {row["where"] for row in report["interfaces"]} == {"red0.0", "red1.0"}
    assert (report["totals"], report["workers"]) == (None, [])


def test_a_capture_holds_only_the_data_of_the_accounts_own_bridges(shared):
    with Connection(shared, ANN) as ann:
        for beyond in [{"interfaces": ["sw0.1"]}, {"ports": ["p0"]}, {"opclasses": [1]}]:
            assert "denied" in ann("capture", **beyond)["error"]
    words = ["capture", "-w", "-", "--count", 2]
    capture = shared.spawn(*words, prefix=be(ANN), stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert b"apturing" in capture.stderr.readline()
    with Connection(shared, NOBODY) as second:
        assert "one capture at a time" in second("capture")["error"]
    shared.zfab("write", "blues", 0, stdin=b"blue's secret")
    shared.zfab("control", "read", "red0", 0, 16)
    shared.zfab("write", "reds", 0, stdin=b"red's own text")
    recorded, _ = capture.communicate(timeout=PATIENCE)
    assert b"red's own text" in recorded and b"blue's secret" not in recorded
    assert f"uid:{ANN}" in shared.zfab("audit", "--event", "capture", "--tenant", "red").out


def test_the_extcap_lists_only_the_accounts_own_interfaces(shared):
    extcap = shutil.copy(ZFAB.parent / "pcap-dissector" / "zfab-extcap", shared.directory)
    environment = {**shared.environment, "ZFAB_SOCKET": str(shared.runtime / "shared.sock")}
    words = [*be(ANN), extcap, "--extcap-interfaces"]
    done = subprocess.run(words, env=environment, capture_output=True, text=True, check=True)
    assert re.findall(r"value=zfab:shared:?(.*?)}", done.stdout) == ["", "red0.0", "red1.0"]
    assert not done.stderr


def test_a_program_that_probes_its_bridge_gets_nothing_and_is_audited(shared):
    request = {"version": 1, "call": "attach", "bridge": "red1", "data_size": 64}
    with Connection(shared, ANN) as ann:
        ann.socket.sendall(json.dumps({**request, "queue_version": QUEUE_VERSION}).encode() + b"\n")
        _, (memory_fd, event_fd), _, _ = socket.recv_fds(ann.socket, 4096, 2)
        with pytest.raises(PermissionError):
            os.ftruncate(memory_fd, 0)
        with mmap.mmap(memory_fd, 0) as queue:
            assert not any(queue[192:])
            # As base/host_queue.h has them: a read of 64 bytes, and the two counts.
            struct.pack_into("=QQQII", queue, 192, 0, 1 << 60, 0, 64, 1)
            queue[0] = 1
            os.eventfd_write(event_fd, 1)
            eventually(lambda: queue[64], "the read completes")
            assert not any(queue[-64:])
        os.close(memory_fd)
        os.close(event_fd)
    assert "red1 tenants=red: the bridge did not" in shared.zfab("audit", "--event", "request").out


def test_one_tenant_cannot_use_up_the_nodes_connections(shared):
    with contextlib.ExitStack() as stack:

        def admitted(user, group=None):
            return "result" in stack.enter_context(Connection(shared, user, group))("status")

        assert sum(admitted(BOB, BLUES) for _ in range(40)) == 32
        assert sum(admitted(62000 + i, BLUES) for i in range(300)) == 128 - 32
        assert admitted(ANN) and admitted(0)


def test_a_bridge_that_is_revoked_or_in_quarantine_does_not_learn_the_new_keys(shared):
    def keys():
        with Connection(shared, NOBODY) as guest:
            regions = guest("show", topic="regions")["result"]["rows"]
            (red,) = guest("show", topic="partitions")["result"]["rows"]
        known = [row["name"] for row in regions if row["ro_rkey"] or row["rw_rkey"]]
        return known + ([red["name"]] if red["akey"] else [])

    assert keys() == ["reds", "news", "red"]
    shared.zfab("revoke", "grant", "reds", "red0")
    assert keys() == ["news", "red"]
    shared.zfab("reinstate", "reds", "red0")
    with Connection(shared, NOBODY) as tap, Connection(shared, NOBODY) as guest:
        assert "result" in tap("capture")
        assert "R-Key" in json.dumps(guest("trace", to="reds", **{"from": "red0"}))
        shared.zfab("component", "quarantine", "red0")
        assert "in quarantine" in json.loads(tap.replies.readline())["error"]
        assert "in quarantine" in guest("capture")["error"]
        assert "in quarantine" in guest("capture", interfaces=["red0.0"])["error"]
        assert "R-Key" not in json.dumps(guest("trace", to="reds", **{"from": "red0"}))
    assert keys() == []
    shared.zfab("component", "release", "red0")
    assert keys() == ["reds", "news", "red"]
    shared.zfab("revoke", "region", "blues", status=1)
    assert "pins the R-Keys of region blues" in shared.zfab("audit", "--event", "order").out
    mapped = shared.zfab("audit", "--event", "mapping", "--region", "reds", "--component", "red0")
    assert [line.split()[1] for line in mapped.out.splitlines()] == ["grant", "revocation", "grant"]
    told = shared.zfab("audit", "--tenant", "red", "--actor", "uid:0").out
    assert all(f" {event} " in told for event in ("revoke-grant", "reinstate-grant", "quarantine"))


def test_apply_opens_the_socket_ends_a_removed_users_sessions_and_closes_it_again(lab):
    closed = re.sub(r", (users|group): [^}]*", "", SHARED)
    open_up(lab).start(closed)
    path = lab.runtime / "shared.sock"
    assert "Permission denied" in lab.zfab("wait", "--socket", path, prefix=be(ANN), status=1).err
    lab.zfab("apply", lab.file(SHARED))
    with contextlib.ExitStack() as stack:
        lost, tap, kept, idle = (
            stack.enter_context(Connection(lab, user)) for user in (ANN, ANN, ANN, NOBODY)
        )
        assert "result" in lost.attach("red0") and "result" in kept.attach("red1")
        assert "result" in tap("capture") and "result" in idle("status")
        lab.zfab("apply", lab.file(SHARED.replace(f"[{ANN}, nobody, no-such-user]", "[]")))
        for ended in (lost, tap, idle):
            assert "'zfab apply' took" in json.loads(ended.replies.readline())["error"]
            assert not ended.replies.readline()
        assert "denied" in kept("bridges", region="reds", bridge="red0")["error"]
        assert "result" in kept("status")
    revoked = lab.zfab("audit", "--tenant", "red", "--kind", "revocation").out
    assert "user nobody may no longer" in revoked and f"session of uid:{ANN}" in revoked
    lab.zfab("apply", lab.file(closed))
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_the_waits_of_several_accounts_all_come_to_their_end(lab):
    deaf = SHARED.replace("[mem0.0, sw0.4]", "{ends: [mem0.0, sw0.4], loss: 100%}")
    open_up(lab).start(deaf, wait=False)
    with Connection(lab, ANN) as ann, Connection(lab, BOB, BLUES) as bob:
        ann.socket.sendall(b'{"version": 1, "call": "wait", "timeout_ms": 100}\n')
        ends = [bob("wait", timeout_ms=50), json.loads(ann.replies.readline())]
    for end in ends:
        assert end["result"]["outcome"] in ("timeout", "stuck")
        causes = {row["name"]: row["why"] for row in end["result"]["missing"]}
        assert causes["mem0"] == "the node's owner can see why"


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("kind: switch, users: [ann]", "applies only to a bridge"),
        ("kind: bridge, users: [ann, ann]", "listed twice"),
        ("kind: bridge, users: [4294967295]", "out of range"),
        ("kind: bridge, users: ann bob", "is not an account"),
        ("kind: bridge, group: [a, b]", "a single value"),
    ],
)
def test_a_wrong_account_is_explained(lab, keys, cause):
    assert cause in lab.zfab("check", lab.file(f"components: {{a: {{{keys}}}}}"), status=2).err
