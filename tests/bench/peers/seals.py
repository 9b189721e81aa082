"""What it costs to seal every frame between two nodes."""

from __future__ import annotations

import contextlib
import json
import subprocess
from dataclasses import replace

from . import transfer
from .node import Json, connect, ready, socket_of
from .rig import MIB, Rig, Sample, output_of, running

LARGEST = 256 * MIB


def topology(rig: Rig, sealed: bool) -> Json:
    file = transfer.topology(rig.region_size)
    for name, component in file["components"].items():
        component["node"] = "near" if name == "host0" else "far"
    memif = f"net_memif0,socket={rig.directory / 'memif'},socket-abstract=no"
    file["ports"] = {
        node: {"node": node, "vdev": f"{memif},role={role}", "mtu": 1500}
        for node, role in (("far", "server"), ("near", "client"))
    }
    # The client competes with a worker for its core.
    file["keepalive"] = "2s"
    if sealed:
        file["key_file"] = "link.key"
    return file


def reading(rig: Rig, sealed: bool) -> Sample:
    near = replace(rig, cores=rig.cores[:1], region_size=min(rig.region_size, LARGEST))
    far = replace(near, cores=rig.cores[-1:], directory=rig.directory / "far")
    file, key = rig.directory / "fabric.json", rig.directory / "link.key"
    far.directory.mkdir(exist_ok=True)
    file.write_text(json.dumps(topology(near, sealed)))
    if not key.exists():
        output_of(rig.zfab, "key", "link", key)
    with contextlib.ExitStack() as stack:
        for name, its in (("far", far), ("near", near)):
            log = its.directory / "zfab.log"
            options = ["--node", name, "--socket", socket_of(its), "--poll", "busy"]
            command = [rig.zfab, "run", file, *options, "--", its.lcores()]
            process = stack.enter_context(running(command, log))
            connect(its, process, log).close()
        node = stack.enter_context(ready(near, process, log))
        transfer.fill(node)
        with node.profiled():
            words = ("read", transfer.REGION, 0, near.region_size)
            seconds, _ = transfer.run_client(node, *words, stdout=subprocess.DEVNULL)
        transfer.verify(node)
    return Sample(near.region_size / seconds)
