"""Installs the build into a directory, and compiles programs against it as a user would."""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path

from lab import PATIENCE, ZFAB


def output_of(*words: object, **environment: str) -> str:
    done = subprocess.run(
        list(map(str, words)),
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )
    assert done.returncode == 0, f"{words}: {done.stdout}{done.stderr}"
    return done.stdout


class Installed:
    def __init__(self, root: Path, build: Path = ZFAB.parent) -> None:
        self.root = root
        output_of("meson", "install", "-C", build, "--no-rebuild", "--destdir", root)
        (self.library,) = root.rglob("libzfab.so")
        (self.header,) = root.rglob("zfab.h")
        options = json.loads((build / "meson-info" / "intro-buildoptions.json").read_text())
        values = {option["name"]: option["value"] for option in options}
        sanitizers = values["b_sanitize"]
        self.counts_lines: bool = values["b_coverage"]
        # A sanitised library can only be loaded by a sanitised program.
        self.flags = [] if sanitizers == "none" else [f"-fsanitize={sanitizers}"]
        self.programs: dict[Path, Path] = {}

    def pkg_config(self, *options: str) -> list[str]:
        return output_of(
            "pkg-config",
            *options,
            "zfab",
            PKG_CONFIG_LIBDIR=str(self.library.parent / "pkgconfig"),
            PKG_CONFIG_SYSROOT_DIR=str(self.root),
        ).split()

    def compile(self, source: Path, *flags: str) -> Path:
        """The program that `source` makes, built once. It finds the library by itself."""
        if source not in self.programs:
            program = self.root / source.stem
            output_of(
                *("cc", "-g", "-Wall", "-Wextra", "-Werror", "-pthread", *self.flags, *flags),
                *(source, "-o", program, f"-Wl,-rpath,{self.library.parent}"),
                *self.pkg_config("--cflags", "--libs"),
            )
            self.programs[source] = program
        return self.programs[source]
