"""The unmodified lsgenz and setgenz on a mount. GENZ_UTILS names a clone of genz-utils."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from lab import PATIENCE, SOURCE
from mounts import mounts  # noqa: F401
from test_outside import SCRIPTED, example_memory
from test_sysfs import DECODED, dump_of, start_everything

TOOLS = Path(os.environ.get("GENZ_UTILS", "")).resolve()
pytestmark = pytest.mark.skipif(
    not (TOOLS / "lsgz_subsys.py").is_file(),
    reason="GENZ_UTILS does not name a clone of linux-genz/genz-utils",
)

COMPONENT = re.compile(r"\d+:(\w{4}):(\w{3}) (\w+) +\S+ (\S+)$")
FILE = re.compile(r"  ([a-z_]+?)\d*@(0x\w+)=")
ENTRY = re.compile(r" +\w+\[(\d+)\](?:\[(\d+)\])?=")
FIELD = re.compile(r" +(\w+) *@0x\w+(?:\{[ \d:]+\})? = ([-\w]+)$")
PART = re.compile(r"(\w+)\{[\d:]+\}=(?:\S*\((\d+)\)|(\S+))")
RESERVED = re.compile(r"R(v|vZ|v?\d+)$")
CHANGING = re.compile(r"Total\w+|MasterTime")


def command(mounts, mount, tool, *words):  # noqa: F811
    """With the tree in the place of /sys, as it would be on hardware."""
    stand_in = mounts.lab.file("", "atomics.py").parent
    script = f'mount --bind {mount.folder}/sys /sys && PYTHONPATH={stand_in} exec "$@"'
    python = [sys.executable, "-B", str(TOOLS / f"{tool}_subsys.py"), *words]
    return ["unshare", "--mount", "sh", "-c", script, "sh", *python]


def number(value):
    return int(value, 16) if isinstance(value, str) and value.startswith("0x") else value


class Comparison:
    """Reads what lsgenz prints of one component, beside what `control dump` does."""

    def __init__(self, dump):
        self.items = {item["address"]: item for item in dump}
        self.files, self.compared = set(), 0
        self.fields, self.entries, self.parts = {}, {}, {}

    def compare(self, ours, name, value, line):
        assert not RESERVED.match(name) or value == 0, line
        wanted = number(ours.get(name))
        if type(wanted) is type(value) and not CHANGING.match(name):
            assert value == wanted, line
            self.compared += 1

    def read(self, line):
        if found := FILE.match(line):
            item = self.items.get(int(found[2], 16), {})
            self.files.add(found[1])
            self.fields = item.get("fields", {})
            self.entries = {(e["row"], e["column"]): e["fields"] for e in item.get("entries", [])}
        elif found := ENTRY.match(line):
            self.fields = self.entries.get((int(found[1]), int(found[2] or 0)), {})
        elif found := FIELD.match(line):
            self.compare(self.fields, found[1], number(found[2]), line)
            register = self.fields.get(found[1])
            self.parts = register if isinstance(register, dict) else {}
        else:
            for name, code, text in PART.findall(line):
                value = code or text
                self.compare(self.parts, name, int(value) if value.isdigit() else value, line)


def test_lsgenz_at_its_most_verbose_agrees_with_the_dump(lab, mounts):  # noqa: F811
    start_everything(lab)
    mount = mounts.start()
    rows = {(row["subnet"], row["cid"]): row for row in lab.show("components")}
    classes = {"bridge": "bridge", "switch": "fab_switch", "memory": "memory", "router": "tr"}
    comparisons = []

    limit = ["timeout", str(20 * PATIENCE)]
    words = [*mounts.enter, *limit, *command(mounts, mount, "lsgz", "-vvvvvv")]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as lsgenz:
        for line in lsgenz.stdout:
            if found := COMPONENT.match(line):
                row = rows.pop((int(found[1], 16), int(found[2], 16)))
                assert (found[3].rstrip("0"), found[4]) == (classes[row["kind"]], "C-Up")
                comparisons.append(Comparison(dump_of(lab, row["name"])))
            elif comparisons:
                comparisons[-1].read(line)
    assert lsgenz.returncode == 0 and not rows
    assert set().union(*(comparison.files for comparison in comparisons)) == DECODED
    assert all(comparison.compared > 1000 for comparison in comparisons)


def test_setgenz_takes_a_route_away_and_gives_it_back(rack, mounts):  # noqa: F811
    mount = mounts.start()

    def setgenz(operation):
        return mounts.run(*command(mounts, mount, "setgz", "-g", "0000:003", "--", operation))

    assert setgenz("interface0/lprt[4][0].V=0").endswith("= 0x0 (was 0x1)\n")
    rack.zfab("read", "scratch", 0, 1, "--as", "host1", status=1)
    assert rack.drops()["sw0.1", "no-route"]
    assert setgenz("interface0/lprt[4][0].V=1").endswith("= 0x1 (was 0x0)\n")
    rack.round_trip(b"back again")


def test_a_fake_root_has_every_component_once_even_in_an_enclosure(lab, mounts):  # noqa: F811
    lab.start((SOURCE / "config" / "enclosure.yaml").read_text())
    mount = mounts.start()
    stand_in = lab.file("", "atomics.py").parent
    lsgenz = [sys.executable, "-B", TOOLS / "lsgz_subsys.py", "--fake-root", mount.folder]
    lines = mounts.run("env", f"PYTHONPATH={stand_in}", *lsgenz).splitlines()
    assert sorted(line.split()[0] for line in lines) == sorted(
        f"{1 if row['manager'] == 'host0' else 2}:0000:{row['cid']:03x}"
        for row in lab.show("components")
    )


def test_lsgenz_decodes_a_component_that_is_not_ours(namespace, lab, mounts):  # noqa: F811
    with example_memory(namespace):
        lab.start(SCRIPTED, prefix=namespace.enter)
        gcid = f"0000:{lab.by_name('components')['script']['cid']:03x}"
        output = mounts.run(*command(mounts, mounts.start(), "lsgz", "-vvvvvv", "-g", gcid))
    assert f"\n1:{gcid} memory" in output and "=SSDTTable:" in output
