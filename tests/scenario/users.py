"""Runs commands as other users, which takes root."""

from __future__ import annotations

import shutil

from lab import ZFAB, Lab

ANN, BOB, NOBODY, BLUES = 61001, 61002, 65534, 61100


def be(user: int, *groups: int, gid: int | None = None) -> list[str]:
    extra = f"--groups={','.join(map(str, groups))}" if groups else "--clear-groups"
    return ["setpriv", f"--reuid={user}", f"--regid={gid or user}", extra]


def open_up(lab: Lab) -> Lab:
    lab.directory.chmod(0o755)
    lab.program = [str(shutil.copy(ZFAB, lab.directory / "zfab"))]
    # The others cannot write reports here, so theirs go to standard error, which is checked too.
    del lab.environment["ASAN_OPTIONS"], lab.environment["UBSAN_OPTIONS"]
    return lab
