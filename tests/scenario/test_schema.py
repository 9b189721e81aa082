"""`zfab schema` against the parser, with the jsonschema package as the outside judge."""

import copy
import json
import subprocess

import jsonschema
import pytest
import yaml

from lab import RACK, SOURCE, ZFAB


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(subprocess.run([ZFAB, "schema"], capture_output=True, check=True).stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def test_every_example_is_valid(validator):
    examples = sorted((SOURCE / "config").glob("*.yaml"))
    assert len(examples) > 15
    for path in examples:
        faults = validator.iter_errors(yaml.safe_load(path.read_text()))
        assert not [fault.message for fault in faults], path.name


def test_what_zfab_writes_is_valid(lab, validator):
    validator.validate(yaml.safe_load(lab.zfab("generate", "torus", "--time", "--subnets", 2).out))
    for name in ["two-servers", "three-tenants", "shared-control", "pool"]:
        path = SOURCE / "config" / f"{name}.yaml"
        validator.validate(json.loads(lab.zfab("check", path, "--json").out))


def test_every_key_is_explained_and_its_example_fits(validator):
    root = validator.schema
    for name, item in {"file": root, **root["definitions"]}.items():
        for key, rule in item.get("else", item)["properties"].items():
            assert "description" in rule, f"{name}.{key} needs a row in topology/meanings.c"
            example = yaml.safe_load(rule["description"].split("For example, ")[1])[key]
            if "additionalProperties" not in rule:
                validator.evolve(schema=rule).validate(example)


ABSENT = object()
PORTS = "ports: {p0: {device: eth1}}\n"

GOOD = [
    ("components.mem0.size", "1.5 gib"),
    ("components.mem0.size", 1 << 30),
    ("regions.scratch.size", "6.4e1 Mebibytes"),
    ("components.host1.cid", "0o17"),
    ("components.mem0.read_latency", 0),
    ("components.mem0.write_latency", "2 µs"),
    ("components.mem0.clock", {"offset": "-5ms", "drift": "+0.5 PPM"}),
    ("components.host1.clock", None),
    ("components.sw0.cid", "0x1_0"),
    ("components.sw0.authenticate", "off"),
    ("components.host1.users", 1001),
    ("regions.scratch.read-only", "host1"),
    ("links.0", {"ends": ["host0.0", "sw0.0"], "rate": "2.5 Gbit/s", "loss": "0.1%"}),
    ("partitions", {"red": ["host0", "host1", "mem0"]}),
    ("multicast", None),
    ("time", []),
    ("components.mem0.kind", "Memory"),
    ("components.host0.events", ["LINKS", "Power"]),
    ("components.host1.authenticate", "No"),
    ("$schema", "topology.schema.json"),
    ("x-anchors", {"any": "thing"}),
]

BAD = [
    ("component", {}),
    ("components", {}),
    ("components.-x", {"kind": "bridge"}),
    ("components.sw0.kind", "swich"),
    ("components.sw0.kind", ABSENT),
    ("components.sw0.cid", 4096),
    ("components.sw0.size", "1GiB"),
    ("components.mem0.size", ABSENT),
    ("components.mem0.size", "1GB"),
    ("components.mem0.clock", {"drift": 40}),
    ("components.mem0.clock", {"drfit": "1ppm"}),
    ("components.host0.events", ["link"]),
    ("components.host1.kind", "Memory"),
    ("time", ["host0"]),
    ("keepalive", "100"),
    ("links.0", ["host0.0"]),
    ("links.0", ["host0", "sw0.0"]),
    ("links.0", {"ends": ["host0.0", "sw0.0"], "loss": 0.01}),
    ("ports.p0.udp_port", 5),
    ("ports.p0.vdev", "net_null0"),
    ("ports.p0.address", "10.0.0.1"),
    ("regions.scratch.memory", ABSENT),
]


@pytest.mark.parametrize("edits, valid", [([edit], False) for edit in BAD] + [(GOOD, True)])
def test_the_schema_and_the_parser_agree(lab, validator, edits, valid):
    document = yaml.safe_load(RACK + PORTS)
    for path, value in edits:
        *parents, last = [int(step) if step.isdigit() else step for step in path.split(".")]
        place = document
        for step in parents:
            place = place[step]
        if value is ABSENT:
            del place[last]
        else:
            place[last] = copy.deepcopy(value)
    lab.zfab("check", "-", stdin=json.dumps(document).encode(), status=0 if valid else 2)
    faults = [fault.message for fault in validator.iter_errors(document)]
    assert bool(faults) != valid, faults
