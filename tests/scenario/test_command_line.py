"""Help, wrong calls and wrong files: all that needs no running fabric."""

import json
import re

import pytest

from lab import RACK, SOURCE


def test_every_command_has_help_with_examples(lab):
    listing = lab.zfab("--help").out.split("Commands:\n")[1].split("\n\n")[0]
    names = [re.split(r"\s{2,}", line.strip())[0] for line in listing.splitlines()]
    assert {"demo", "run", "control dump"} <= set(names)
    manual = (SOURCE / "docs" / "commands.md").read_text()
    for name in names:
        text = lab.zfab(*name.split(), "--help").out
        assert text.startswith(f"Usage: zfab {name}")
        assert f"zfab {name}" in text.split("Examples:")[1]
        assert f"`{name}" in manual


def test_help_and_version(lab):
    assert lab.zfab("help", "control", "read").out == lab.zfab("control", "read", "-h").out
    assert "control write" in lab.zfab("control", "--help").out
    assert re.fullmatch(r"zfab \d+\.\d+\.\d+\n", lab.zfab("--version").out)


@pytest.mark.parametrize(
    "words, message",
    [
        ("", "Usage: zfab COMMAND"),
        ("shwo links", "did you mean 'show'?"),
        ("contrl read a 0 1", "did you mean 'control'?"),
        ("control dupm sw0", "did you mean 'control dump'?"),
        ("control", "read, write, dump"),
        ("show component", "did you mean 'components'?"),
        ("show links --jsno", "did you mean '--json'?"),
        ("show links --json=yes", "takes no value"),
        ("stop --detach", "'stop' has no option '--detach'"),
        ("stop now", "'now' is one argument too many"),
        ("read scratch 0", "LENGTH is missing"),
        ("read scratch -1 4", "OFFSET"),
        ("read scratch 0 4 --as", "--as needs a value"),
        ("read scratch 0 99999999999999999999999", "LENGTH"),
        ("control read sw0 0 0", "no bytes"),
        ("control read sw0 0xffffffffffffffff 8", "52 bits"),
        ("wait --timeout soon", "number of seconds"),
        ("run x.yaml --workers 0", "--workers must be a number from 1"),
        ("run x.yaml --poll lazy", "'busy' or 'adaptive'"),
        ("run absent.yaml", "absent.yaml"),
    ],
)
def test_wrong_call(lab, words, message):
    result = lab.zfab(*words.split(), status=2)
    assert message in result.err
    assert result.out == ""


@pytest.mark.parametrize(
    "edits, line, message",
    [
        ({"interfaces: 8": "interfacse: 8"}, 5, "did you mean 'interfaces'?"),
        ({"interfaces: 8": "interfaces: 8, interfaces: 9"}, 5, "interfaces"),
        ({"[host1.0, sw0.1]": "[host1.0, sw0.0]"}, 9, "sw0.0"),
        ({"memory: mem0": "memory: mem9"}, 12, "did you mean 'mem0'?"),
        ({"size: 64MiB": "size: 2GiB"}, 12, "mem0"),
        ({"interfaces: 8": "cid: 7", "size: 1GiB": "size: 1GiB, cid: 7"}, 6, "sw0"),
    ],
)
def test_wrong_file_starts_nothing(lab, edits, line, message):
    text = RACK
    for old, new in edits.items():
        text = text.replace(old, new)
    path = lab.file(text)
    for words in (["check", path], ["run", path, "--detach"]):
        result = lab.zfab(*words, status=2)
        assert re.match(rf"{re.escape(str(path))}:{line}:\d+: ", result.err)
        assert message in result.err
    assert list(lab.directory.iterdir()) == [path]


def test_check_fills_in_defaults(lab):
    printed = lab.zfab("check", lab.file(RACK)).bytes
    checked = json.loads(lab.zfab("--json", "check", "-", stdin=printed).out)
    assert checked["components"]["sw0"]["lprt"] == "shared"


def test_a_full_disk_is_a_failure(lab):
    with open("/dev/full", "wb") as full:
        assert "No space left" in lab.zfab("check", lab.file(RACK), stdout=full, status=1).err


def test_no_fabric_is_running(lab):
    assert "no fabric is running" in lab.zfab("show", "links", status=1).err
    assert "x.sock" in lab.zfab("--socket", "x.sock", "stop", status=1).err
