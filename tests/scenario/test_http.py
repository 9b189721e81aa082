"""`run --http`: what it answers, what it refuses, and what it never shows."""

from __future__ import annotations

import contextlib
import json
import re
import select
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab import PATIENCE, RACK, SOURCE, eventually
from redfish import walk
from web import Web, serve

TIMED = RACK + "time: {lab: {grandmaster: host0}}\n"
RO_RKEY, RW_RKEY = 0x1BADC0DE, 0x2FEEDBEE
TENANTS = f"""\
fabric: tenants
components:
  host0: {{kind: bridge, manager: primary}}
  key:   {{kind: bridge, users: [61007], group: 61008}}
  sw0:   {{kind: switch}}
  mem0:  {{kind: memory, size: 16MiB, file: private.media}}
links: [[host0.0, sw0.0], [key.0, sw0.1], [sw0.2, mem0.0]]
regions:
  scratch: {{memory: mem0, size: 1MiB, read-write: [host0], read-only: [key],
            ro_rkey: {RO_RKEY:#x}, rw_rkey: {RW_RKEY:#x}}}
partitions:
  red: [host0, key, mem0]
control:
  media: {{components: [mem0], groups: [media], read-write: [key]}}
"""
HOST = b"Host: localhost\r\n"
REFUSED = [
    (b"junk\r\n\r\n", 400),
    (b"\x16\x03\x01\x02\x00\x01\xfc\r\n\r\n", 400),
    (b"GET /metrics HTTP/1.1\r\n\r\n", 400),
    (b"GET /metrics HTTP/1.1\r\n" + HOST + b"no colon\r\n\r\n", 400),
    (b"GET /metrics HTTP/1.1\r\n" + HOST + b"Content-Length: many\r\n\r\n", 400),
    (b"GET /metrics HTTP/2.0\r\n" + HOST + b"\r\n", 505),
    (b"GET metrics HTTP/1.1\r\n" + HOST + b"\r\n", 400),
    (b"GET /metrics%00x HTTP/1.1\r\n" + HOST + b"\r\n", 400),
    (b"GET /api/show/%ff HTTP/1.1\r\n" + HOST + b"\r\n", 400),
    (b"GET /api/control?component=%ff HTTP/1.1\r\n" + HOST + b"\r\n", 400),
    (b"GET /metrics?" + b"a=1&" * 17 + b" HTTP/1.1\r\n" + HOST + b"\r\n", 400),
    (b"GET /metrics?" + b"a&" * 1000 + b" HTTP/1.1\r\n" + HOST + b"\r\n", 400),
    (b"GET /metrics HTTP/1.1\r\n" + HOST + b"host: example.com\r\n\r\n", 400),
    (b"GET /" + b"a" * 3000 + b" HTTP/1.1\r\n" + HOST + b"\r\n", 414),
    (b"GET /" + b"a" * 50000 + b" HTTP/1.1\r\n" + HOST + b"\r\n", 414),
    (b"GET /metrics HTTP/1.1\r\n" + HOST + b"Cookie: " + b"a" * 50000 + b"\r\n\r\n", 431),
    (b"GET /metrics HTTP/1.1\r\n" + HOST + b"Content-Length: 9999999999\r\n\r\n", 413),
    (b"GET /metrics HTTP/1.1\r\n" + HOST + b"Transfer-Encoding: chunked\r\n\r\n", 413),
    (b"GET / HTTP/1.1\r\n" + HOST + b"Content-Length: 8000000\r\n\r\n" + bytes(8000000), 413),
    (b"DELETE /api/status HTTP/1.1\r\n" + HOST + b"\r\n", 405),
    (b"GET /metrics HTTP/1.1\r\nHost: localhost.example.com\r\n\r\n", 421),
]


def connect(web: Web) -> socket.socket:
    return socket.create_connection(("127.0.0.1", web.port), timeout=PATIENCE)


def statuses(connection: socket.socket) -> list[int]:
    """Of all that it answers until it closes."""
    answers = b""
    with connection, contextlib.suppress(ConnectionResetError):
        while more := connection.recv(65536):
            answers += more
    return [int(status) for status in re.findall(rb"HTTP/1\.[01] (\d{3}) ", answers)]


def samples(web: Web) -> dict[str, float]:
    lines = web.get("/metrics").text.splitlines()
    pairs = [line.rsplit(" ", 1) for line in lines if not line.startswith("#")]
    assert len(dict(pairs)) == len(pairs), "a series is repeated"
    return {name: float(value) for name, value in pairs}


def test_it_answers_as_the_commands_do(lab):
    web = serve(lab, RACK, "--http-names", "a.example,b.example")
    assert web.json("/api/status")["http"] == web.url
    assert web.json("/api/show/links") == lab.show("links")
    assert web.json("/api/show/routes?component=sw0") == lab.show("routes", "sw0")
    assert web.json("/api/topology") == json.loads(lab.zfab("check", "fabric.yaml", "--json").out)
    core = web.json("/api/control?component=sw0")["structures"][0]
    assert core["fields"]["CID0"] == lab.by_name("components")["sw0"]["cid"]

    head = web.get("/api/show/links", "HEAD")
    assert (head.status, head.body) == (200, b"")
    assert head.headers["X-Content-Type-Options"] == "nosniff"
    assert web.get("/api/status", "POST").headers["Allow"] == "GET, HEAD"
    assert web.get("/api/status", Host="B.example:80").status == 200
    wrong = web.get("/api/show/link")
    assert wrong.status == 404 and "did you mean 'links'" in wrong.text
    for path in "/api/control?component=%3Cb%3E", "/api/show/topology", "/api/stop", "/metrics/x":
        answer = web.get(path)
        assert (answer.status, answer.headers.get_content_type()) == (404, "text/plain"), path

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: web.get("/api/status").status, range(64))) == {200}


def test_it_is_off_by_default_and_says_why_it_cannot_start(lab):
    file = lab.file(RACK)
    assert "127.0.0.1:8080" in lab.zfab("run", file, "--http", "80a", status=2).err
    assert "needs --http" in lab.zfab("run", file, "--http-names", "a", status=2).err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refusal = lab.zfab("run", file, "--detach", "--http", port, status=1).err
    assert f"http://127.0.0.1:{port}" in refusal and "another port" in refusal
    node = lab.start(wait=False)
    names = [comm.read_text() for comm in Path(f"/proc/{node.pid}/task").glob("*/comm")]
    assert not [name for name in names if "http" in name]


def test_no_key_is_shown(lab):
    web = serve(lab, TENANTS)
    components = list(lab.by_name("components"))
    topics = re.findall(r"^ {2,}([a-z]+) {2,}\S", lab.zfab("show", "--help").out, re.MULTILINE)
    assert {"regions", "partitions", "control"} <= set(topics)
    paths = ["/metrics", "/api/status", "/api/topology", "/page/reading"]
    paths += [f"/api/show/{topic}" for topic in topics if topic != "topology"]
    paths += [f"/api/control?component={name}" for name in components]
    answers = [web.get(path) for path in paths]
    assert {answer.status for answer in answers} == {200}
    shown = "\n".join([*(answer.text for answer in answers), json.dumps(walk(web.json))])

    dump = lab.zfab("control", "dump", "mem0", "--json").out
    manager = json.loads(dump)["structures"][0]["fields"]["MGRUUID"]
    assert str(RW_RKEY) in dump, "the test would not know a key if it saw one"
    keys = [RO_RKEY, RW_RKEY, *(int(row["rkey"], 16) for row in lab.show("control"))]
    for secret in manager, "private.media", *map(str, keys), *(f"{key:x}" for key in keys):
        assert secret not in shown
    assert set(re.findall(r'"(?:AKey|R[OW]?RKey|RKey|\w+KeyMask)":([^,}]+)', shown)) == {'"hidden"'}
    assert not re.search(r'"(akey|\w*rkey|users|AccessKey)"', shown)
    assert web.json("/api/topology")["components"]["key"] == {"kind": "bridge", "interfaces": 1}
    assert "every local account" in (lab.directory / "node0.log").read_text()
    assert list(web.json("/api/topology")["components"]) == components


def test_metrics_follow_the_fabric(lab):
    web = serve(lab, TIMED)
    lab.round_trip(bytes(100_000))
    lab.zfab("write", "scratch", 0, "--as", "host1", stdin=b"refused", status=1)
    eventually(lambda: samples(web)['zfab_time_locked{component="host1",domain="lab"}'], "it locks")
    drops = lab.drops()
    lab.zfab("link", "down", "host1.0")
    link = 'zfab_link_up{a="host1.0",b="sw0.1"}'
    eventually(lambda: samples(web)[link] == 0, "the link shows as down", period=0.1)

    now = samples(web)
    assert now['zfab_link_up{a="host0.0",b="sw0.0"}'] == 1
    assert now['zfab_interface_receive_bytes_total{interface="mem0.0"}'] > 100_000
    assert now['zfab_manager_active{component="host0",role="primary"}'] == 1
    assert now['zfab_worker_busy_seconds_total{worker="0"}'] > 0
    assert 'zfab_time_error_seconds{component="sw0",domain="lab"}' in now
    assert drops
    for (where, reason), count in drops.items():
        assert now[f'zfab_drops_total{{where="{where}",reason="{reason}"}}'] >= count

    text = web.get("/metrics").text
    manual = (SOURCE / "docs" / "http.md").read_text()
    assert not [name for name in re.findall(r"# TYPE zfab_(\w+)", text) if f"`{name}`" not in manual]

    unpacked = SOURCE / "build" / "prometheus" / "usr" / "bin"
    promtool = shutil.which("promtool") or shutil.which("promtool", path=unpacked)
    if not promtool:
        pytest.skip("all but the last check passed, which needs promtool; ./dev test unpacks it")
    subprocess.run([promtool, "check", "metrics"], input=text, text=True, check=True)


def test_bad_and_slow_requests_get_errors_and_disturb_nothing(lab):
    web = serve(lab, TIMED)
    for request, status in REFUSED:
        connection = connect(web)
        connection.sendall(request)
        with contextlib.suppress(OSError):
            connection.shutdown(socket.SHUT_WR)
        # libmicrohttpd 0.9.75 repeats the head of its answer to a bad Content-Length.
        assert statuses(connection)[: 1 if b"many" in request else 2] == [status], request[:70]

    good = b"GET /api/status HTTP/1.1\r\n" + HOST + b"\r\n"
    # The library misses an end of stream that comes with the last bytes, and then they are late.
    unfinished = connect(web)
    unfinished.sendall(good[:-2])
    unfinished.shutdown(socket.SHUT_WR)

    # Among these are headers that fit, but leave no room for those of the answer.
    outcomes = set()
    for size in range(31000, 33000, 100):
        connection = connect(web)
        connection.sendall(good[:-2] + b"Connection: close\r\nX: " + b"a" * size + b"\r\n\r\n")
        outcomes.add(tuple(statuses(connection)[:1]))
    assert outcomes == {(200,), (431,)}

    crowd = [connect(web) for _ in range(150)]
    for connection in crowd[::2]:
        connection.sendall(good[:9])
    assert web.get("/metrics").status == 200

    idle, dribbler = connect(web), connect(web)
    idle.sendall(good + good)
    dribbler.sendall(good[:-2] + b"Cookie: ")
    lab.zfab("link", "down", "host1.0")
    lab.zfab("link", "up", "host1.0")
    lab.zfab("wait")
    for _ in range(PATIENCE * 4):
        if select.select([dribbler], [], [], 0.25)[0]:
            break
        dribbler.sendall(b"a")
    assert statuses(dribbler) == [408]
    assert statuses(unfinished) in ([400], [408])
    assert statuses(idle) == [200, 200]
    assert [statuses(connection) for connection in crowd] == [[408]] * len(crowd)
    eventually(lambda: all(row["locked"] for row in lab.show("time")), "all clocks are locked")

    # The lab checks that the node stops cleanly, with requests still on their way.
    with connect(web) as last:
        last.sendall((b"GET /api/control?component=sw0 HTTP/1.1\r\n" + HOST + b"\r\n") * 20)
        assert last.recv(12) == b"HTTP/1.1 200"
        lab.zfab("stop")
