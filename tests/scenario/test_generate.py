"""`zfab generate`: the files that it writes, and that they run."""

import json
from collections import Counter

import pytest

LEAST = {"leaf-spine": 4, "fat-tree": 7, "torus": 6, "ring": 5, "random": 3}


def generate(lab, words):
    text = lab.zfab("generate", *words.split()).bytes
    return json.loads(lab.zfab("check", "-", "--json", stdin=text).out)


def neighbours(file, switches_only=False):
    found = {
        name: []
        for name, component in file["components"].items()
        if component["kind"] == "switch" or not switches_only
    }
    for link in file["links"]:
        a, b = (end.rsplit(".", 1)[0] for end in link["ends"])
        if a in found and b in found:
            found[a].append(b)
            found[b].append(a)
    return found


def degrees(file, switches_only=True):
    return Counter(len(set(peers)) for peers in neighbours(file, switches_only).values())


@pytest.mark.parametrize("shape", LEAST)
def test_any_size_is_exact_and_connected(lab, shape):
    for size in (LEAST[shape], 13, 37, 401):
        graph = neighbours(generate(lab, f"{shape} --components {size}"))
        reached = ["host0"]
        for name in reached:
            reached += set(graph[name]) - set(reached)
        assert len(reached) == len(graph) == size
    refusal = lab.zfab("generate", shape, "--components", str(LEAST[shape] - 1), status=2)
    assert f"at least {LEAST[shape]}" in refusal.err


@pytest.mark.parametrize("shape", LEAST)
def test_it_runs_and_its_region_works(lab, shape):
    lab.start(lab.zfab("generate", shape).out)
    lab.zfab("write", "scratch", "0", stdin=b"hello")
    assert lab.zfab("read", "scratch", "0", "5").bytes == b"hello"


def test_each_shape_is_what_its_name_says(lab):
    assert degrees(generate(lab, "leaf-spine --components 4000")) == {16: 80, 80: 16}
    assert degrees(generate(lab, "fat-tree --radix 6"), False) == {6: 45, 1: 54}
    assert degrees(generate(lab, "torus --grid 3x4x5")) == {6: 60}
    assert degrees(generate(lab, "ring --switches 9")) == {2: 9}
    mesh = degrees(generate(lab, "random --switches 20 --degree 5"))
    assert sum(degree * count for degree, count in mesh.items()) == 100


def test_seed_regions_and_dual_homing(lab):
    first, again, other = (generate(lab, f"random --seed {seed}") for seed in (1, 1, 2))
    assert first == again and first["links"] != other["links"]
    file = generate(lab, "ring --regions 5 --dual-homed --routing up-down")
    assert file["routing"] == "up-down"
    assert len({region["memory"] for region in file["regions"].values()}) == 5
    assert len(set(neighbours(file)["mem3"])) == 2


@pytest.mark.parametrize(
    "words, message",
    [
        ("leafspine", "did you mean 'leaf-spine'?"),
        ("ring --components 65537", "from 1 to 65536"),
        ("ring --spines 2", "--spines is for a leaf-spine"),
        ("ring --routing fast", "'shortest' or 'up-down'"),
        ("fat-tree --radix 5", "must be even"),
        ("torus --grid 4", "such as 4x4"),
        ("torus --grid 4096x4096x4096", "a subnet holds 4096"),
        ("leaf-spine --leaves 2000 --spines 2000", "links between switches"),
        ("random --switches 4 --degree 4", "less than the number of switches"),
        ("ring --regions 100", "at most 12"),
    ],
)
def test_a_refusal_leaves_the_output_alone(lab, words, message):
    path = lab.file("precious")
    assert message in lab.zfab("generate", *words.split(), "-o", path, status=2).err
    assert path.read_text() == "precious"


def test_more_than_a_subnet_gets_a_warning(lab):
    assert lab.zfab("generate", "ring", "--components", 4096).err == ""
    assert "4096 CIDs" in lab.zfab("generate", "ring", "--components", 4097, "--subnets", 1).err


def test_output_to_a_file(lab):
    path = lab.directory / "ring.yaml"
    assert lab.zfab("generate", "ring", "-o", path).out == ""
    assert path.read_text() == lab.zfab("generate", "ring").out
    assert "No space left" in lab.zfab("generate", "ring", "-o", "/dev/full", status=1).err
