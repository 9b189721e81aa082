#!/usr/bin/python3
"""Times `zfab decode` against tshark with the Gen-Z plugin, on one capture of reads and writes."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(SOURCE / "tests" / "scenario"))

from packets import ACK, READ_RESPONSE, Packet, Target, frame, pcap  # noqa: E402

NOBODY = 65534


def write_capture(path: Path, count: int) -> None:
    records: list[bytes] = []
    for tag in range(0, 512, 2):
        target = Target(3, tag * 64, rkey=0x1234)
        packets = (
            target.write(1, bytes(64), tag),
            Packet(1, 3, ACK, tag),
            target.read(1, 64, tag + 1),
            Packet(1, 3, READ_RESPONSE, tag + 1, body=bytes(64)),
        )
        records += (pcap([frame(packet.encode())])[len(pcap([])) :] for packet in packets)
    with path.open("wb") as file:
        file.write(pcap([]))
        file.writelines(records[number % len(records)] for number in range(count))


def tshark_with(plugin: Path, directory: Path) -> list[str]:
    """The start of a command. Wireshark loads a user's own plugins only without privileges."""
    version = subprocess.run(["tshark", "--version"], capture_output=True, text=True, check=True)
    release = ".".join(version.stdout.split()[2].split(".")[:2])
    folder = directory / ".local/lib/wireshark/plugins" / release / "epan"
    folder.mkdir(parents=True)
    shutil.copy(plugin, folder)
    identity = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    return [*(identity if os.geteuid() == 0 else []), "env", f"HOME={directory}", "tshark", "-n"]


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds and peak MiB. By GNU time, since a child of this script would inherit its peak."""
    start = time.monotonic()
    done = subprocess.run(
        ["time", "--format=%M", *command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
    )
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed: {done.stderr}")
    return time.monotonic() - start, int(done.stderr.split()[-1]) / 1024


def compare(zfab: Path, tshark: list[str], capture: Path) -> None:
    baseline, memory = measure([*tshark, "-r", str(capture)])
    print(f"{'tshark':20}{baseline:8.2f} s{memory:8.1f} MiB")
    for words in (["decode"], ["decode", "--json"]):
        seconds, memory = measure([str(zfab), *words, str(capture)])
        label, ratio = " ".join(["zfab", *words]), baseline / seconds
        print(f"{label:20}{seconds:8.2f} s{memory:8.1f} MiB{ratio:8.1f} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1_000_000)
    parser.add_argument("--build", type=Path, default=SOURCE / "build")
    options = parser.parse_args()
    plugin = options.build / "pcap-dissector/genz.so"
    if not plugin.exists():
        sys.exit(f"there is no {plugin}; run ./dev build")
    for program in ("tshark", "time"):
        if not shutil.which(program):
            sys.exit(f"this needs {program}; install the package of that name")
    with tempfile.TemporaryDirectory() as name:
        os.umask(0o022)
        directory = Path(name)
        directory.chmod(0o755)
        capture = directory / "bench.pcap"
        tshark = tshark_with(plugin, directory)
        write_capture(capture, 1)
        if not subprocess.check_output([*tshark, "-r", str(capture), "-Y", "genz"]):
            sys.exit("tshark did not load the plugin")
        # The smaller file shows whose memory grows with the input.
        for count in (options.count // 10, options.count):
            print(f"{count} packets")
            write_capture(capture, count)
            compare(options.build / "zfab", tshark, capture)


if __name__ == "__main__":
    main()
