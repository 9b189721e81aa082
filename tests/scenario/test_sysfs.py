"""`sys/` in a mount: Control Space as files. test_lsgenz.py has the tools that read it."""

import errno
import json
import os
import re

import pytest

from lab import RACK, UNMANAGED, eventually
from mounts import await_closes, mounts  # noqa: F401
from test_accounts import SHARED
from test_security import KEYS, make_keys
from users import be, open_up

#: Has every structure and table that zfab implements.
EVERYTHING = f"""\
fabric: everything
{KEYS}
components:
  host0:    {{kind: bridge, manager: primary}}
  host1:    {{kind: bridge}}
  sw0:      {{kind: switch}}
  mem0:     {{kind: memory, size: 64MiB}}
  mem1:     {{kind: memory, size: 64MiB, subnet: 1}}
  sw1:      {{kind: switch, subnet: 1}}
  gate:     {{kind: router, far_side: gate-far}}
  gate-far: {{kind: router, subnet: 2}}
  mem2:     {{kind: memory, size: 64MiB, subnet: 2}}
links: [[host0.0, sw0.0], [host1.0, sw0.1], [sw0.2, mem0.0], [sw0.3, sw1.0], [sw1.1, mem1.0],
        [sw0.4, gate.0], [gate.1, gate-far.1], [gate-far.0, mem2.0]]
regions:
  near: {{memory: mem0, size: 2MiB, read-write: [host0], read-only: [host1]}}
  far:  {{memory: mem1, size: 2MiB, read-write: [host1]}}
control:
  media: {{components: [mem0], groups: [media], read-only: [host1]}}
services:
  store: {{components: [mem0], uuid: 6f1c2a7e-0b54-4d83-9a17-c3e5d2f08b46, class: 2}}
vendor:
  board: {{components: [mem0], uuid: 0d9a43c1-77e2-4b0f-8c55-1be6a0f4d392, data: 0x0203}}
  bare:  {{components: [mem0], data: 7}}
"""

#: What lsgenz can decode, of what zfab has.
DECODED = set(
    """core opcode_set opcode_set_table interface interface_phy interface_statistics
    component_error_and_signal_event component_switch vendor_defined vendor_defined_with_uuid
    component_precision_time component_destination_table service_uuid s_uuid component_c_access
    c_access_r_key component_pa component_page_grid ssdt msdt lprt mprt vcat req_vcat rsp_vcat rit
    pa ssap msap pg_table pte_table""".split()
)
NOT_DECODED = set(
    """component_media component_statistics component_extension component_multicast
    component_security component_tr component_image component_mechanical component_event
    congestion_management component_rkd component_pm""".split()
)


def start_everything(lab):
    make_keys(lab, EVERYTHING)
    lab.start(EVERYTHING)


def folder_of(mount, name):
    return mount.path / "sys/bus/genz/components" / name


def listed(mount):
    return set(os.listdir(folder_of(mount, "")))


def files_of(mount, name):
    """Each file under the component's control/, with its address."""
    return {
        folder / file: int(folder.name.partition("@")[2], 16)
        for top, _, files in os.walk(folder_of(mount, name) / "control")
        for folder in [mount.path / top]
        for file in files
    }


def file_of(mount, name, pattern):
    (path,) = (folder_of(mount, name) / "control").glob(pattern)
    return path


def dump_of(lab, name):
    return json.loads(lab.zfab("control", "dump", name, "--json").out)["structures"]


def write(path, offset, data):
    with path.open("r+b", buffering=0) as file:
        os.pwrite(file.fileno(), data, offset)


def check_capabilities(dump):
    """What the tools' output once showed to be wrong."""
    first = {item["name"]: item.get("fields") for item in reversed(dump)}
    interrupts = first["OpCodeSetTable"]["SupportedCore64OpCodeSet"]["Interrupt"]
    assert first["OpCodeSet"]["CAP1"]["InterruptRole"] == interrupts.replace("None", "Unsup")
    assert first["Core"]["MaxInterface"] + first["ComponentDestinationTable"]["RITPadSize"] == 32
    assert first["Interface"]["PeerState"]["PeerDROpClassSup"]


def test_the_tree_has_what_the_dump_has(lab, mounts):  # noqa: F811
    start_everything(lab)
    plain, whole = mounts.start(), mounts.start("--all-structures", "--whole-tables")
    assert listed(plain) == set(lab.by_name("components"))

    plain_names, all_names = set(), set()
    for name in "host1", "sw0", "mem0", "gate":
        dump, files = dump_of(lab, name), files_of(whole, name)
        check_capabilities(dump)
        spans = {(address, path.stat().st_size) for path, address in files.items()}
        # The classes lie inside the Service UUID structure.
        assert {(i["address"], i["size"]) for i in dump if i["name"] != "ServiceClasses"} <= spans
        all_names |= {path.name for path in files}
        plain_names |= {path.name for path in files_of(plain, name)}
    assert plain_names == DECODED
    assert DECODED | NOT_DECODED | {"mcprt", "event_records", "regions"} <= all_names

    ptes = "component_page_grid/component_page_grid0@*/pte_table@*/pte_table"
    assert file_of(plain, "host1", ptes).stat().st_size == 4 * 16
    assert file_of(plain, "mem0", "component_pa@*/msap@*/msap").stat().st_size == 3 * 4096 * 4
    assert re.search("/fabric1/1:0001/1:0001:00[12]$", os.readlink(folder_of(plain, "mem1")))

    holder = mounts.start("--as", "host1")
    assert listed(holder) == {"mem0"}
    granted = {path.name for path in files_of(holder, "mem0")}
    assert {"core", "pte_table"} <= granted and not {"ssdt", "ssap", "c_access_r_key"} & granted
    assert set((folder_of(holder, "mem0") / "mgr_uuid").read_text()) == set("0-\n")
    with pytest.raises(OSError):
        write(file_of(holder, "mem0", ptes), 0, bytes(4))
    assert "host1 may only read the media group" in holder.log.read_text()


def test_files_are_the_live_registers_in_band(lab, mounts):  # noqa: F811
    lab.start(RACK.replace("host1", "'a/b'").replace("'a/b'.0", "a/b.0"))
    mount = mounts.start("--as", "host0")
    memory = mount.path / "sys/bus/genz/fabrics/fabric1/1:0000/1:0000:004"
    core = lab.zfab("control", "read", "mem0", 0, 512).bytes
    serial = int.from_bytes(core[0x1C0:0x1C8], "little")
    assert (memory / "control/core@0x0/core").read_bytes() == core
    assert [(memory / name).read_text() for name in ("name", "gcid", "cclass", "serial")] == [
        "mem0\n",
        "0000:004\n",
        "2\n",
        f"{serial:#018x}\n",
    ]
    assert (memory / "c_uuid").read_text().replace("-", "") == core[0x1E0:0x1F0].hex() + "\n"
    assert (mount.path / "sys/devices/genz1/bridge0/name").read_text() == "host0\n"
    assert (folder_of(mount, "a%2Fb") / "name").read_text() == "a/b\n"
    assert not (memory / "control/component_media").exists()

    lprt = file_of(mount, "sw0", "interface/interface0@*/lprt@*/lprt")
    row = lprt.read_bytes()[4 * 16 : 5 * 16]
    write(lprt, 4 * 16, bytes(16))
    assert "no-route" in lab.zfab("trace", "host0", "mem0", status=1).out
    eventually(lambda: os.listdir(memory) == ["name", "gcid"], "the memory is silent")
    write(lprt, 4 * 16, row)
    assert (memory / "serial").exists()
    lab.zfab("trace", "host0", "mem0")

    with (memory / "control/core@0x0/core").open("rb", buffering=0) as held:
        lab.zfab("link", "down", "sw0.2")
        eventually(lambda: "mem0" not in listed(mount), "the memory has left the tree")
        with pytest.raises(OSError) as failure:
            held.read(4)
        assert failure.value.errno == errno.EIO
        assert "no path to mem0" in mount.log.read_text()
    lab.zfab("link", "up", "sw0.2")
    eventually((memory / "gcid").exists, "the memory is back")


def test_out_of_band_a_component_is_given_its_cid_through_its_neighbours_dr(lab, mounts):  # noqa: F811
    lab.start(UNMANAGED, wait=False)
    assert not listed(mounts.start())
    mount = mounts.start("--out-of-band")
    assert listed(mount) == {"host0", "sw0"}
    assert not (folder_of(mount, "sw0") / "gcid").exists()

    def give_cid(core, cid):
        write(core, 0xC0, (cid << 8 | 1).to_bytes(3, "little"))

    give_cid(file_of(mount, "host0", "core@0x0/core"), 1)
    subnet = mount.path / "sys/bus/genz/fabrics/fabric1/1:0000"
    directed = subnet / "1:0000:001/control/interface/interface0@0x1000/dr"
    assert any(re.match("component_switch@", name) for name in os.listdir(directed))
    give_cid(directed / "core@0x0/core", 0x2A)
    assert (subnet / "1:0000:02a/name").read_text() == "sw0\n"
    eventually(lambda: not directed.exists(), "the switch is no longer an unconfigured peer")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another account")
def test_an_account_sees_only_what_its_bridge_is_granted(lab, mounts):  # noqa: F811
    open_up(lab).start(SHARED.replace("read-only: [red1]", "read-only: [red0]"))
    nobody = be(65534)

    def files(*options):
        folder = mounts.folder(f"theirs{len(options)}")
        os.chown(folder, 65534, 65534)
        process = lab.spawn("mount", folder, *options, prefix=[*mounts.enter, *nobody])
        eventually(lambda: mounts.is_mounted(folder), "it is mounted")
        found = mounts.run("find", folder / "sys", "-type", "f", "-printf", "%f ", prefix=nobody)
        await_closes(folder, [*mounts.enter, *nobody])
        process.terminate()
        assert process.wait() == 0
        return found.split()

    granted = files("--as", "red0", "--all-structures")
    assert granted.count("core") == 1 and "component_statistics" in granted
    assert not {"ssdt", "ssap", "pte_table", "c_access_r_key"} & set(granted)
    assert "core" not in files() + files("--out-of-band")
