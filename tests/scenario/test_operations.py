"""What holds for every operation beyond reads and writes."""

from packets import Packet, frame, pcap
from wireshark import INFO, reader

FABRIC = """\
fabric: operations
components:
  host0: {kind: bridge, manager: primary}
  host1: {kind: bridge}
  sw0:   {kind: switch}
  mem0:  {kind: memory, size: 16MiB, file: mem0.media}
links: [[host0.0, sw0.0], [host1.0, sw0.1], [sw0.2, mem0.0]]
regions:
  data: {memory: mem0, size: 1MiB, read-write: [host1]}
"""

# By the word of `opcode_sets` that allows each. Those that change the media end with a flush.
COMMANDS = {
    "read": "read data 0 600 --large",
    "atomic": "atomic cas data 8 5 9",
    "poison": "poison data 4096 128",
    "buffer": "copy data 0 data 8192 300",
}


def test_an_opcode_set_switches_each_at_either_end_and_a_revocation_ends_all(lab):
    def working():
        return {w for w in COMMANDS if not lab.zfab(*COMMANDS[w].split(), status=None).status}

    lab.start(FABRIC)
    for component, peer, words in [
        ("mem0", "host1", {"atomic", "buffer", "read", "write"}),
        ("mem0", "host1", {"poison"}),
        ("host1", "mem0", {"poison", "read", "write"}),
        ("host1", "mem0", {"atomic"}),
    ]:
        rule = f"{{components: [{component}], peers: [{peer}], opcodes: [{', '.join(words)}]}}"
        lab.zfab("apply", lab.file(f"{FABRIC}opcode_sets:\n  some: {rule}\n"))
        assert working() == words - {"write"}
    lab.zfab("apply", lab.file(FABRIC))
    assert working() == set(COMMANDS)
    lab.zfab("revoke", "grant", "data", "host1")
    for command in COMMANDS.values():
        assert "revoked" in lab.zfab(*command.split(), status=1).err


def test_wireshark_shows_each_as_project_defined_and_pairs_it_with_its_answer(lab):
    lab.detach(FABRIC, "--capture", "all.pcapng")
    lab.zfab("wait")
    for command in COMMANDS.values():
        lab.zfab(*command.split())
    lab.zfab("stop")
    capture = (lab.directory / "all.pcapng").read_bytes()
    answered = "genz.project_defined && (genz.response_in || genz.request_in) && !genz.malformed"
    seen = "\n".join(row[0] for row in reader().fields(capture, INFO, options=["-2", "-Y", answered]))
    for info in [
        " LDM1 Read 600 bytes at 0x0,",
        " LDM1 Read Response 88 bytes, piece 2,",
        " Atomic1 CAS at 0x8, operand 0x9 if 0x5,",
        " Atomic1 Atomic Results Response for 0x8, was 0x0,",
        " Core64 Write Poison 128 bytes at 0x1000,",
        " Core64 Persistent Flush 1 byte at ",
        " LDM1 Buffer Get 300 bytes at 0x2000,",
    ]:
        assert info in seen


def test_wireshark_says_which_write_is_persistent():
    write, persistent = 0x04, 1 << 26
    packets = [Packet(3, 1, write, tag, flags, bytes(12)) for tag, flags in enumerate([0, persistent])]
    lines = reader().info(pcap(frame(packet.encode()) for packet in packets))
    assert ["persistent" in line for line in lines] == [False, True]
