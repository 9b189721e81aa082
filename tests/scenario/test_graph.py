"""`zfab graph`, with Graphviz as the reader of what it writes."""

import json
import subprocess
from xml.etree import ElementTree

import pytest

from lab import RACK, SOURCE, eventually

SVG = "{http://www.w3.org/2000/svg}"


class Graph:
    def __init__(self, lab, *words):
        self.text = lab.zfab("graph", *words).out
        done = subprocess.run(["dot", "-Tdot_json"], input=self.text.encode(), capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        read = json.loads(done.stdout)
        objects = read["objects"]
        self.layout = read["layout"]
        self.boxes = {box["name"]: box["label"].split("\\n") for box in objects if "shape" in box}
        self.frames = {
            frame["label"]: {objects[i]["name"] for i in frame["nodes"]}
            for frame in objects
            if "nodes" in frame
        }
        self.lines = {
            (objects[line["tail"]]["name"], objects[line["head"]]["name"]): line
            for line in read["edges"]
        }


def test_a_file(lab):
    pinned = RACK.replace("size: 64MiB", "size: 64MiB, rw_rkey: 0x5ec2e7")
    lossy = pinned.replace("[sw0.2, mem0.0]", "{ends: [sw0.2, mem0.0], loss: 1%}")
    graph = Graph(lab, lab.file(lossy))
    assert graph.boxes == {
        "host0": ["host0", "bridge", "primary manager"],
        "host1": ["host1", "bridge"],
        "sw0": ["sw0", "switch"],
        "mem0": ["mem0", "memory 1GiB"],
    }
    ends = {pair: (int(to["taillabel"]), int(to["headlabel"])) for pair, to in graph.lines.items()}
    assert ends == {("sw0", "host0"): (0, 0), ("sw0", "host1"): (1, 0), ("sw0", "mem0"): (2, 0)}
    assert graph.lines["sw0", "mem0"]["label"].strip() == "loss 1%"
    assert "5ec2e7" not in graph.text


def test_nodes_and_subnets_have_frames(lab):
    servers = Graph(lab, SOURCE / "config" / "two-servers.yaml")
    assert servers.frames == {"node a": {"host0", "sw0"}, "node b": {"host1", "sw1", "mem0"}}
    subnets = Graph(lab, SOURCE / "config" / "router.yaml")
    assert subnets.frames["subnet 2"] == {"gate-far", "sw2", "host2", "mem2"}


def test_a_live_fabric_shows_its_faults_and_a_faulty_leaf_leaves_its_group(lab):
    lab.start(lab.zfab("generate", "leaf-spine", "--components", 16, "--leaves", 2).out)
    cid = lab.by_name("components")["host0"]["cid"]
    before = Graph(lab, "--leaves", "grouped")
    assert before.boxes["host0"][2:] == [f"CID {cid}", "C-Up", "primary manager", "active"]
    assert "mem2" not in before.boxes and "dashed" not in before.text
    lab.zfab("link", "down", "mem2.0")
    lab.zfab("link", "set", "host0.0", "--delay", "1us")
    eventually(lambda: "down" in {link["state"] for link in lab.show("links")}, "it is down")
    after = Graph(lab, "--leaves", "grouped")
    remarks = {to: line["label"].strip() for (_, to), line in after.lines.items() if line["label"]}
    assert remarks == {"mem2": "down", "host0": "delay 1us"}
    assert "did you mean 'mem2'" in lab.zfab("graph", "--around", "mme2", status=2).err


def test_a_large_fabric_is_grouped_with_nothing_lost(lab):
    path = lab.file(lab.zfab("generate", "leaf-spine", "--components", 300).out)
    graph = Graph(lab, path)
    counts = [int(label[0].split()[0]) if " " in name else 1 for name, label in graph.boxes.items()]
    assert sum(counts) == 300 and len(counts) < 30 and graph.layout == "dot"
    near = Graph(lab, path, "--around", "host1")
    assert len(near.boxes) == 2 and len(near.lines) == 1 and "2 of 300" in near.text
    assert Graph(lab, lab.file(lab.zfab("generate", "torus").out)).layout == "neato"


def test_names_stay_text(lab):
    names = ["<script>alert(1)</script>", 'a"];b\\', "\\N\\n\\G", "&lt;&foo;&#65;", "交换机"]
    topology = {
        "fabric": names[0],
        "components": {name: {"kind": "switch", "node": names[1]} for name in names},
        "links": [[f"{names[i - 1]}.0", f"{name}.1"] for i, name in enumerate(names)],
    }
    lab.zfab("graph", lab.file(json.dumps(topology)), "-o", "ring.SVG")
    picture = ElementTree.parse(lab.directory / "ring.SVG")
    assert {text.text for text in picture.iter(f"{SVG}text")} >= set(names)
    assert not list(picture.iter(f"{SVG}script"))
    tips = {link.get("{http://www.w3.org/1999/xlink}title") for link in picture.iter(f"{SVG}a")}
    assert tips == {" – ".join(ends) for ends in topology["links"]}


def test_without_graphviz_there_is_still_dot_and_no_file_is_lost(lab):
    path, kept = lab.file(RACK), lab.file("earlier", "rack.svg")
    assert "No space left" in lab.zfab("graph", path, "-o", "/dev/full", status=1).err
    assert "topology file itself" in lab.zfab("graph", path, "-o", path.name, status=2).err
    lab.environment["PATH"] = str(lab.directory)
    assert "install the package graphviz" in lab.zfab("graph", path, "-o", kept, status=1).err
    lab.file("#!/bin/sh\necho half; exit 1\n", "dot").chmod(0o755)
    assert "Graphviz failed" in lab.zfab("graph", path, "-o", kept, status=1).err
    assert kept.read_text() == "earlier"
    assert lab.zfab("graph", path).out.startswith("graph ")


@pytest.mark.parametrize(
    "words, message",
    [
        ("--format gif", "dot, svg, png or pdf"),
        ("--format png --svg", "disagree"),
        ("--hops 2", "--around"),
        ("--layout nice", "--layout must be"),
        ("absent.yaml", "absent.yaml"),
    ],
)
def test_wrong_call(lab, words, message):
    assert message in lab.zfab("graph", *words.split(), status=2).err
