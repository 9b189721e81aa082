"""The real tshark, run by someone who has installed the plugin."""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pytest

from conftest import NOBODY
from lab import PATIENCE, SOURCE, ZFAB

BUILT = ZFAB.parent / "pcap-dissector"
INFO = "_ws.col.Info"


class User:
    """Someone with an empty home. Not root, whose personal plugins Wireshark ignores."""

    def __init__(self) -> None:
        if not shutil.which("tshark") or not (BUILT / "genz.so").exists():
            pytest.skip("tshark is not installed, or the plugin was not built")
        self.directory = tempfile.TemporaryDirectory(prefix="zfab-test-")
        self.home = home = Path(self.directory.name)
        self.environment = {"HOME": str(home), "PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8"}
        self.environment["ZFAB_RUNTIME_DIR"] = str(home / "run")
        self.prefix: list[str] = []
        self.err = ""
        shutil.copytree(SOURCE / "pcap-dissector" / "wireshark", home / "source")
        (home / "build" / "pcap-dissector").mkdir(parents=True)
        for name in ("genz.so", "zfab-extcap"):
            shutil.copy(BUILT / name, home / "build" / "pcap-dissector")
        if os.geteuid() == 0:
            for path in [home, *home.rglob("*")]:
                os.chown(path, NOBODY, NOBODY)
            self.prefix = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]

    def run(self, *words: object, status: int = 0, stdin: bytes = b"") -> str:
        done = subprocess.run(
            [*self.prefix, *map(str, words)],
            input=stdin,
            capture_output=True,
            cwd=self.home,
            env=self.environment,
            timeout=PATIENCE,
            check=False,
        )
        out, self.err = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
        assert done.returncode == status, self.err
        assert status or not self.err, self.err
        assert "Dissector bug" not in out
        return out

    def install(self, build: str = "build", status: int = 0) -> str:
        return self.run(self.home / "source" / "install", build, status=status)

    def tshark(self, capture: bytes, *words: str, status: int = 0) -> str:
        path = self.home / "capture"
        path.write_bytes(capture)
        path.chmod(0o644)
        return self.run("tshark", "-n", "-r", path, *words, status=status)

    def fields(
        self, capture: bytes, *names: str, options: Sequence[str] = (), status: int = 0
    ) -> list[list[str]]:
        """A list for each frame. Names without a dot, and those that start with one, are ours."""
        ours = [f"genz.{n.lstrip('.')}" if n.find(".") < 1 else n for n in names]
        text = self.tshark(capture, "-Tfields", *options, *(f"-e{n}" for n in ours), status=status)
        return [line.split("\t") for line in text.splitlines()]

    def info(self, capture: bytes, *options: str) -> list[str]:
        return [row[0] for row in self.fields(capture, INFO, options=options)]


@functools.cache
def reader() -> User:
    """One for all the tests of this process. They only read files, and change no setting."""
    user = User()
    # Other protocols' dictionaries and extcaps take nearly half of each start of tshark.
    empty = user.home / "empty"
    empty.mkdir()
    user.environment.update(WIRESHARK_DATA_DIR=str(empty), WIRESHARK_EXTCAP_DIR=str(empty))
    user.install()
    return user
