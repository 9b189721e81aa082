"""`zfab mount` in a mount namespace of the test's own, so that no failure leaves a mount behind."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

import pytest

from lab import PATIENCE, Lab, eventually


def await_closes(path: Path, prefix: Sequence[str] = ()) -> None:
    """The kernel tells a mount of a close later, and libfuse leaks what is open when it ends.

    This request is never cached, and queues behind those.
    """
    words = [*prefix, "stat", "--file-system", str(path)]
    subprocess.run(words, capture_output=True, timeout=PATIENCE, check=False)


class Mount:
    def __init__(self, folder: Path, path: Path, log: Path, process: subprocess.Popen[bytes]):
        self.folder = folder  #: as it is inside the namespace
        self.path = path  #: as the test reaches it
        self.regions = path / "regions"
        self.log = log
        self.process = process

    def end(self) -> int:
        await_closes(self.path)
        self.process.terminate()
        return self.process.wait(PATIENCE)


class Mounts:
    def __init__(self, lab: Lab) -> None:
        root = os.geteuid() == 0
        self.lab = lab
        self.made: list[Mount] = []
        self.holder = subprocess.Popen(
            ["unshare", "--mount", *([] if root else ["--map-root-user"]), "sh", "-c", "echo; cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.holder.stdout
        self.usable = bool(self.holder.stdout.readline())
        as_user = [] if root else ["--user", "--preserve-credentials"]
        #: Put before a command to run it inside.
        self.enter = ["nsenter", f"--target={self.holder.pid}", "--mount", "--wd=.", *as_user]

    def reach(self, folder: Path) -> Path:
        return Path(f"/proc/{self.holder.pid}/root{folder}")

    def is_mounted(self, folder: Path) -> bool:
        return f" {folder} fuse.zfab " in Path(f"/proc/{self.holder.pid}/mounts").read_text()

    def folder(self, name: str) -> Path:
        folder = self.lab.directory / name
        folder.mkdir()
        owner = self.lab.directory.stat()
        os.chown(folder, owner.st_uid, owner.st_gid)
        return folder

    def start(self, *options: object, prefix: Sequence[str] = ()) -> Mount:
        folder = self.folder(f"mount{len(self.made)}")
        log = folder.with_suffix(".log")
        with log.open("wb") as stream:
            process = self.lab.spawn(
                "mount", folder, *options, prefix=[*self.enter, *prefix], stderr=stream
            )
        self.made.append(Mount(folder, self.reach(folder), log, process))
        eventually(lambda: "mounted on" in log.read_text() or process.poll(), "it is mounted")
        assert process.poll() is None, log.read_text()
        return self.made[-1]

    def run(self, *words: object, prefix: Sequence[str] = ()) -> str:
        """Runs another program inside, which must succeed, and gives its output."""
        done = subprocess.run(
            [*self.enter, *prefix, *map(str, words)],
            cwd=self.lab.directory,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def close(self) -> list[str]:
        """Ends the mounts that still run, and returns the logs of those that end badly."""
        running = [mount for mount in self.made if mount.process.poll() is None]
        faults = [mount.log.read_text() for mount in running if mount.end()]
        self.holder.communicate()
        return faults


@pytest.fixture
def mounts(lab: Lab) -> Iterator[Mounts]:
    if not os.access("/dev/fuse", os.R_OK | os.W_OK) or not shutil.which("fusermount3"):
        pytest.skip("this takes /dev/fuse and fusermount3")
    made = Mounts(lab)
    if not made.usable:
        made.close()
        pytest.skip("mount namespaces cannot be made here")
    yield made
    assert not made.close()
