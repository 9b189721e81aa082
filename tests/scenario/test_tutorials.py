"""The README's and the tutorials' commands, as printed, with the output that the pages show."""

import os
import subprocess

import pytest

import wireshark
from follower import Follower
from lab import SOURCE
from network import PATH

TUTORIALS = SOURCE / "docs" / "tutorials"


@pytest.fixture
def follower(ordinary):
    made = Follower(ordinary)
    yield made
    made.close()


@pytest.fixture
def root(follower):
    probe = ["unshare", "--net", "--mount", "true"]
    if os.geteuid() != 0 or subprocess.run(probe, capture_output=True, check=False).returncode:
        pytest.skip("this takes root, with the right to make namespaces")
    return follower


def test_the_readme(follower):
    follower.environment["PATH"] = PATH
    follower.follow(SOURCE / "README.md")


def test_a_switch_on_nics(root):
    root.follow(TUTORIALS / "switch.md")


def test_benchmarking(root):
    root.follow(TUTORIALS / "benchmarking.md")


def test_wireshark(follower):
    user = wireshark.reader()
    follower.environment = user.environment | follower.environment | {"HOME": str(user.home)}
    follower.follow(TUTORIALS / "wireshark.md")


def test_a_lab_across_servers(root):
    # As the page advises for an overcommitted server, which the machine that runs this may be.
    file = root.lab.directory / "config" / "two-servers.yaml"
    file.write_text("keepalive: 10s\n" + file.read_text())
    root.follow(TUTORIALS / "lab.md")


def test_every_tutorial_is_followed_here():
    names = {page.stem for page in TUTORIALS.iterdir()}
    assert names == {"switch", "benchmarking", "wireshark", "lab"}


@pytest.mark.parametrize(
    "session, complaint",
    [
        ("$ false | true", "gave 1"),
        ("$ true # fails", "gave 0"),
        ("$ echo lost 1\nlost 0", "did not print"),
        ("$ echo up; echo down\ndown\nup", "did not print"),
    ],
)
def test_a_page_that_is_wrong_is_noticed(lab, session, complaint):
    follower = Follower(lab)
    with pytest.raises(AssertionError, match=complaint):
        follower.follow(lab.file(f"```console\n{session}\n```\n", "page.md"))
    follower.close()
