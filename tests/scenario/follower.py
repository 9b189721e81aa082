"""Someone who follows a page of the manual, with a shell for each prompt that it has."""

from __future__ import annotations

import contextlib
import os
import select
import shutil
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from lab import PATIENCE, SOURCE, Lab, eventually
from manual import Step, steps
from network import PATH

# The build under test stands in for the one that ./dev would make, and CI is itself `./dev test`.
DEV = """\
#!/bin/sh
case $* in
build | test) ;;
demo) exec build/zfab demo ;;
install-wireshark) exec "$HOME/source/install" "$HOME/build" ;;
*) exit 2 ;;
esac
"""

# The namespaces that a page makes have names, which would otherwise be the whole machine's.
OWN_RUN = ["unshare", "--mount", "sh", "-ec", 'mount -t tmpfs tmpfs /run; exec "$@"', "sh"]


class Shell:
    def __init__(self, prefix: Sequence[str], directory: Path, environment: dict[str, str]) -> None:
        self.bash = subprocess.Popen(
            [*prefix, "env", "-C", str(directory), "bash", "--norc", "-o", "pipefail"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env=environment,
            start_new_session=True,
        )

    def run(self, line: str, output: Path) -> int:
        assert self.bash.stdin and self.bash.stdout
        self.bash.stdin.write(f"{{ {line}\n}} </dev/null >>{output} 2>&1; echo $?\n".encode())
        assert select.select([self.bash.stdout], [], [], PATIENCE)[0], f"this never ends: {line}"
        return int(self.bash.stdout.readline())

    def close(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.bash.pid, signal.SIGTERM)
        self.bash.communicate()


class Follower:
    """Starts in a checkout that has been built.

    `$` is the lab's user, and `host#` is root on a machine with no network. Any other prompt is
    root in the network namespace of that name, which the page makes there.
    """

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.shells: dict[str | None, Shell] = {}
        self.build = lab.directory / "build"
        self.environment = lab.environment | {"PATH": f"{self.build}:{PATH}"}
        self.build.mkdir()
        (self.build / "zfab").symlink_to(lab.program[-1])
        lab.file(DEV, "dev").chmod(0o755)
        shutil.copytree(SOURCE / "config", lab.directory / "config")

    def shell(self, server: str | None) -> Shell:
        if server not in self.shells:
            prefix, environment = self.lab.program[:-1], self.environment
            if server:
                environment = environment | {"ZFAB_RUNTIME_DIR": f"{self.lab.runtime}-root"}
                prefix = self.log_in(server)
            self.shells[server] = Shell(prefix, self.lab.directory, environment)
        return self.shells[server]

    def log_in(self, server: str) -> list[str]:
        if server == "host":
            return ["unshare", "--net", *OWN_RUN]
        host = self.shells["host"].bash.pid
        return ["nsenter", f"--target={host}", "--net", "--mount", "ip", "netns", "exec", server]

    def take(self, step: Step, output: Path) -> None:
        output.chmod(0o666)
        status = self.shell(step.server).run(step.line, output)
        if step.line.endswith("&"):
            eventually(lambda: not step.missing_from(output.read_text()), f"{step.line} has begun")
        printed = output.read_text(errors="replace")
        assert bool(status) == step.fails, f"{step.line}\ngave {status}:\n{printed}"
        missing = step.missing_from(printed)
        assert missing is None, f"{step.line}\ndid not print\n{missing}\nbut\n{printed}"

    def follow(self, page: Path) -> None:
        found = steps(page)
        assert found, f"{page} has no commands"
        for number, step in enumerate(found):
            self.take(step, self.lab.file("", f"step{number}.log"))
        assert not self.nodes(), f"{page} leaves a node running"

    def nodes(self) -> list[int]:
        return [int(lock.read_text().split()[1]) for lock in self.lab.directory.rglob("*.lock")]

    def close(self) -> None:
        self.lab.daemons += self.nodes()
        for shell in self.shells.values():
            shell.close()
