"""Set-up and clean-up. A test fails if a node exits badly or a sanitizer reports anything."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

# So that their assertions show their values, as those of tests do.
pytest.register_assert_rewrite("captures", "nodes")

from cabling import Cabling
from installed import Installed
from lab import ZFAB, Lab
from namespace import Namespace, NoNamespaces
from network import Network
from nodes import Servers
from users import NOBODY, be


def pytest_sessionstart() -> None:
    if not ZFAB.is_file():
        pytest.exit(f"there is no {ZFAB}; build it, or name another binary in ZFAB", returncode=2)
    # Under nohup, or as a script's background job, every program would inherit these as ignored.
    for number in signal.SIGHUP, signal.SIGINT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture
def lab() -> Iterator[Lab]:
    """A lab with nothing running. Its directory is not pytest's, which other users cannot enter."""
    with tempfile.TemporaryDirectory(prefix="zfab-test-") as directory:
        made = Lab(Path(directory))
        yield made
        faults = made.finish()
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


@pytest.fixture
def rack(lab: Lab) -> Lab:
    """A lab in which the fabric RACK is up."""
    lab.start()
    return lab


@pytest.fixture(scope="session")
def libzfab() -> Iterator[Installed]:
    """The build that ZFAB is from, installed where any user can read it."""
    if not (ZFAB.parent / "meson-info").is_dir():
        pytest.skip(f"{ZFAB} is not in a build directory, so there is no library to install")
    with tempfile.TemporaryDirectory(prefix="zfab-installed-") as directory:
        os.chmod(directory, 0o755)
        yield Installed(Path(directory))


@pytest.fixture
def ordinary(lab: Lab) -> Lab:
    """A lab whose commands run without privileges."""
    if os.geteuid() == 0:
        os.chown(lab.directory, NOBODY, NOBODY)
        program = shutil.copy(ZFAB, lab.directory / "zfab")
        lab.program = [*be(NOBODY), str(program)]
    return lab


@pytest.fixture
def namespace() -> Iterator[Namespace]:
    """A network namespace with the veth pairs port0-wire0 and port1-wire1."""
    try:
        made = Namespace(pairs=2)
    except NoNamespaces as cause:
        pytest.skip(f"network namespaces cannot be made here: {cause}")
    yield made
    made.close()


@pytest.fixture
def cabling() -> Iterator[Cabling]:
    """Two network namespaces, not yet plugged together."""
    probe = ["unshare", "--net", "--mount", "true"]
    if os.geteuid() != 0 or subprocess.run(probe, capture_output=True, check=False).returncode:
        pytest.skip("this takes root, with the right to make namespaces")
    made = Cabling()
    yield made
    made.close()


@pytest.fixture
def network() -> Iterator[Network]:
    """No servers yet. Name it before `lab`, so that the nodes end before their namespaces do."""
    if os.geteuid() != 0:
        pytest.skip("joining network namespaces needs root")
    made = Network()
    yield made
    made.close()


@pytest.fixture
def bridged(network: Network, lab: Lab) -> Servers:
    """The servers a, b and c, on one Ethernet segment."""
    network.bridged("a", "b", "c")
    return Servers(lab, network)


@pytest.fixture
def two_servers(network: Network, lab: Lab) -> Servers:
    """The same without c."""
    network.bridged("a", "b")
    return Servers(lab, network)


@pytest.fixture(scope="session")
def disk_stand_in(tmp_path_factory: pytest.TempPathFactory) -> list[str]:
    """The prefix that runs a node on disk_stand_in.c."""
    library = tmp_path_factory.mktemp("disk") / "disk.so"
    source = Path(__file__).parent / "disk_stand_in.c"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source], check=True)
    return ["env", f"LD_PRELOAD={library}"]
