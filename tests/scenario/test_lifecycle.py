"""Starting, finding and stopping nodes, and what they leave behind."""

import os
import signal
import socket
import stat
import subprocess

import pytest

from lab import MIB, RACK, UNMANAGED, eventually, process_lives


def names_in(directory):
    return sorted(path.name for path in directory.iterdir())


def test_demo_runs_for_an_ordinary_user_beside_another_fabric(ordinary):
    ordinary.start()
    before = names_in(ordinary.directory)
    result = ordinary.zfab("demo")
    assert result.out.count("C-Up") == 7
    assert "InvAccPerm" in result.out and "bad-rkey" in result.out
    assert result.err == ""
    assert names_in(ordinary.directory) == before
    ordinary.round_trip(os.urandom(1000))


def test_an_interrupted_demo_cleans_up(lab):
    demo = lab.spawn("demo", stdout=subprocess.PIPE)
    demo.stdout.readline()
    demo.send_signal(signal.SIGINT)
    demo.communicate()
    assert names_in(lab.directory) == []


@pytest.mark.parametrize("how", ["stop", signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_daemon_leaves_nothing_behind_even_if_the_file_has_gone(lab, how):
    pid = lab.detach()
    assert names_in(lab.runtime) == ["rack.sock", "rack.sock.lock", "rack.sock.log"]
    (lab.directory / "fabric.yaml").unlink()
    if how == "stop":
        lab.zfab("stop")
        assert not process_lives(pid)
    else:
        os.kill(pid, how)
        eventually(lambda: not process_lives(pid), "the daemon has gone")
    assert names_in(lab.directory) == []


def test_commands_work_straight_after_detach(lab):
    lab.detach(RACK, "--log", "kept.log")
    lab.round_trip(b"no need to wait")
    lab.zfab("stop")
    assert "has stopped" in (lab.directory / "kept.log").read_text()


def test_detach_fails_with_the_cause(lab):
    path = lab.file(UNMANAGED + "ports: {p0: {vdev: net_nonesuch0}}\n")
    assert "nonesuch" in lab.zfab("run", path, "--detach", status=1).err
    assert names_in(lab.directory) == ["fabric.yaml"]


def test_run_works_again_after_sigkill(lab):
    pid = lab.detach()
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: not process_lives(pid), "the daemon has gone")
    eventually(lambda: "no fabric" in lab.zfab("stop", status=1).err, "its socket is stale")
    lab.start()
    lab.zfab("stop")
    assert names_in(lab.runtime) == []


def test_a_second_run_is_refused(lab):
    node = lab.start()
    message = lab.zfab("run", "fabric.yaml", status=1).err
    assert "already running" in message and str(node.pid) in message
    lab.round_trip(b"unharmed")


def test_several_fabrics_must_be_told_apart(lab):
    lab.start()
    lab.start(UNMANAGED, wait=False)
    message = lab.zfab("show", "links", status=1).err
    assert "rack.sock" in message and "bare.sock" in message
    lab.environment["ZFAB_SOCKET"] = str(lab.runtime / "bare.sock")
    assert len(lab.show("links")) == 1
    assert len(lab.show("links", "--socket", lab.runtime / "rack.sock")) == 3


def test_the_socket_is_its_owners_alone(rack):
    assert stat.S_IMODE(rack.runtime.stat().st_mode) == 0o700
    assert stat.S_IMODE((rack.runtime / "rack.sock").stat().st_mode) == 0o600


def test_another_user_is_refused_even_if_the_modes_are_loosened(ordinary):
    if os.geteuid() != 0:
        pytest.skip("being two users takes root")
    as_nobody, ordinary.program = ordinary.program, ordinary.program[-1:]
    ordinary.environment["ZFAB_SOCKET"] = str(ordinary.directory / "root.sock")
    ordinary.start()
    (ordinary.directory / "root.sock").chmod(0o666)
    assert "another user" in ordinary.zfab("stop", prefix=as_nobody[:-1], status=1).err


def test_an_open_runtime_directory_is_refused(lab):
    lab.runtime.mkdir()
    lab.runtime.chmod(0o777)
    assert "0700" in lab.zfab("run", lab.file(RACK), status=1).err
    assert "0700" in lab.zfab("show", "links", status=1).err


def test_what_is_in_the_sockets_way_is_kept(lab):
    path, notes = lab.file(RACK), lab.file("precious", "notes")
    assert "not a socket" in lab.zfab("run", path, "--socket", notes, status=1).err
    lock = lab.file("precious", "x.lock")
    assert "in the way" in lab.zfab("run", path, "--socket", "x", status=1).err
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(lab.directory / "other"))
        other.listen()
        assert "another program" in lab.zfab("run", path, "--socket", "other", status=1).err
    assert notes.read_text() == lock.read_text() == "precious"
    assert names_in(lab.directory) == ["fabric.yaml", "notes", "other", "x.lock"]


def test_long_and_odd_names(lab):
    lab.environment["ZFAB_RUNTIME_DIR"] = str(lab.directory / ("d" * 200))
    lab.start(RACK.replace("fabric: rack", "fabric: " + "機" * 21))
    lab.round_trip(b"found")
    assert "too long" in lab.zfab("run", "fabric.yaml", "--socket", "s" * 150, status=1).err


@pytest.mark.parametrize("core, workers", [(0, 1), (1, 1), (1, 3)])
def test_one_allowed_core(lab, core, workers):
    if core not in os.sched_getaffinity(0):
        pytest.skip(f"core {core} is not available")
    node = lab.start(RACK, "--workers", workers, prefix=["taskset", "-c", str(core)])
    lab.round_trip(os.urandom(MIB))
    for thread in os.listdir(f"/proc/{node.pid}/task"):
        assert os.sched_getaffinity(int(thread)) == {core}


def test_wait_names_what_is_missing(lab):
    lab.start(UNMANAGED, wait=False)
    message = lab.zfab("wait", "--timeout", "0.1", status=1).err
    assert "sw0 is C-CFG" in message and "no manager" in message


def test_wait_mentions_what_has_no_path(lab):
    lab.start(RACK.replace("links:", "  spare: {kind: memory, size: 1MiB}\nlinks:"))
    assert "spare" in lab.zfab("wait").err
