"""Control Space, and what `show` reports."""

import json
import re
import unicodedata

from lab import RACK, UNMANAGED, eventually

ROW_BYTES = 16
C_CONTROL = 0x10
FULL_RESET = bytes([0b0011])

TWO_SWITCHES = """\
fabric: pair
components:
  host0: {kind: bridge, manager: primary}
  host1: {kind: bridge}
  sw0:   {kind: switch}
  sw1:   {kind: switch}
  mem0:  {kind: memory, size: 1MiB}
  mem1:  {kind: memory, size: 1MiB}
links: [[host0.0, sw0.0], [sw0.1, sw1.1], [host1.0, sw1.0], [mem0.0, sw1.2], [mem1.0, sw1.3]]
regions:
  first:  {memory: mem0, size: 4KiB, read-write: [host0, host1]}
  second: {memory: mem1, size: 4KiB, read-write: [host0]}
"""


def test_clearing_an_lprt_row_stops_that_traffic_and_no_other(lab):
    lab.start(TWO_SWITCHES)
    lab.zfab("write", "first", 0, stdin=b"kept")
    (route,) = (row for row in lab.show("routes", "sw0") if row["destination"] == "mem0")
    assert (route["table"], route["egress"]) == ("LPRT", 1)
    row = lab.zfab("control", "read", "sw0", route["address"], ROW_BYTES).bytes

    lab.zfab("control", "write", "sw0", route["address"], stdin=bytes(ROW_BYTES))
    assert route not in lab.show("routes", "sw0")
    assert "timed out" in lab.zfab("read", "first", 0, 4, "--as", "host0", status=1).err
    assert lab.drops()["sw0.0", "no-route"] > 0
    assert lab.read("first", 0, 4, "--as", "host1") == b"kept"
    assert lab.read("second", 0, 4, "--as", "host0") == bytes(4)

    lab.zfab("control", "write", "sw0", route["address"], "--out-of-band", stdin=row)
    assert lab.read("first", 0, 4, "--as", "host0") == b"kept"


def test_in_band_access_is_made_of_packets_and_agrees_with_out_of_band(rack):
    def packets_at_memory():
        return next(row["rx_packets"] for row in rack.show("counters") if row["where"] == "mem0.0")

    before = packets_at_memory()
    direct = rack.zfab("control", "read", "mem0", 0, 512, "--out-of-band").bytes
    assert packets_at_memory() == before
    assert rack.zfab("control", "read", "mem0", 0, 512).bytes == direct
    assert packets_at_memory() > before


def test_dump(rack):
    dump = json.loads(rack.zfab("control", "dump", "host1", "--json").out)
    structures = {structure["name"]: structure for structure in dump["structures"]}
    assert structures["Core"]["fields"]["CID0"] == rack.by_name("components")["host1"]["cid"]
    assert "scratch" in json.dumps(structures["Regions"])
    assert "LPRT" in rack.zfab("control", "dump", "sw0").out


def test_refusals_say_why(rack):
    for way in ([], ["--out-of-band"]):
        assert "mem0" in rack.zfab("control", "read", "mem0", 1 << 50, 4, *way, status=1).err
    assert "did you mean 'mem0'?" in rack.zfab("control", "dump", "meme0", status=2).err
    assert "no bytes" in rack.zfab("control", "write", "mem0", 0, status=2).err


def test_with_no_manager_show_follows_the_registers(lab):
    lab.start(UNMANAGED, wait=False)
    assert [(row["cid"], row["state"]) for row in lab.show("components")] == [(None, "C-CFG")] * 2
    assert lab.show("routes") == []
    assert "--out-of-band" in lab.zfab("control", "dump", "sw0", status=1).err

    dump = json.loads(lab.zfab("control", "dump", "sw0", "--out-of-band", "--json").out)
    lprt = next(part["address"] for part in dump["structures"] if part["name"].endswith("LPRT"))
    valid_entry = (1 << 8).to_bytes(4, "little")
    lab.zfab("control", "write", "sw0", lprt + 9 * ROW_BYTES, "--out-of-band", stdin=valid_entry)
    assert [(row["ingress"], row["dcid"]) for row in lab.show("routes")] == [(0, 9)]


def test_json_keys(rack):
    components = rack.by_name("components")
    assert {row["state"] for row in components.values()} == {"C-Up"}
    assert len({row["cid"] for row in components.values()}) == 4
    assert rack.show("links")[0].items() >= dict(ends=["host0.0", "sw0.0"], state="up").items()
    assert rack.show("ports") == []

    (region,) = rack.show("regions")
    assert (region["name"], region["memory"], region["size"]) == ("scratch", "mem0", 64 << 20)
    assert region["cid"] == components["mem0"]["cid"]
    assert all(re.fullmatch("0x[0-9a-f]+", region[key]) for key in ("address", "ro_rkey", "rw_rkey"))
    assert region["ro_rkey"] != region["rw_rkey"]


def test_tables_align_wide_characters(lab):
    lab.start(RACK.replace("host1", "計算機一号").replace("mem0", "mémoire"))
    lines = lab.zfab("show", "components").out.splitlines()
    before_last_column = [line.rpartition("  ")[0] for line in lines]
    widths = {
        sum(1 + (unicodedata.east_asian_width(character) == "W") for character in text)
        for text in before_last_column
    }
    assert len(lines) == 5 and len(widths) == 1


def test_a_reset_in_band_succeeds_and_the_component_returns(rack):
    before = rack.show("regions")[0]["rw_rkey"]
    rack.zfab("control", "write", "mem0", C_CONTROL, stdin=FULL_RESET)
    eventually(lambda: rack.show("regions")[0]["rw_rkey"] not in (before, None), "it has new keys")
    rack.zfab("wait")
    rack.round_trip(b"after the reset")
