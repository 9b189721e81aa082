"""What `meson install` leaves, how debian/ shares it out, and its manual and completion in use."""

import json
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from installed import output_of
from lab import RACK, SOURCE, ZFAB, freeze

DEBIAN = SOURCE / "debian"


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


@pytest.fixture
def prefix(libzfab):
    return libzfab.header.parent.parent


def complete(lab, line):
    out = lab.zfab("complete", "--", *line.split(" ")).out
    return [row.split("\t")[0] or row.strip() + "/" for row in out.splitlines()]


def test_the_installed_command_runs_an_installed_example_for_an_ordinary_user(ordinary, prefix):
    ordinary.program[-1] = str(prefix / "bin/zfab")
    ordinary.start((prefix / "share/doc/zfab/config/rack.yaml").read_text())
    ordinary.round_trip(b"installed")


def test_the_examples_are_those_of_the_repository_and_no_stray_file(prefix):
    if not (SOURCE / ".git").exists():
        pytest.skip("this is not a git checkout")
    tracked = output_of("git", "-C", SOURCE, "ls-files", "config", "examples")
    wanted = {Path(name).name for name in tracked.split()} - {"meson.build"}
    examples = prefix / "share/doc/zfab/examples"
    assert {path.name for path in examples.iterdir()} == wanted, "see packaging/meson.build"
    assert (examples / "outside-manager.py").stat().st_mode & 0o001


def test_the_installed_schema_is_the_commands_own(lab, prefix):
    assert (prefix / "share/zfab/topology.schema.json").read_text() == lab.zfab("schema").out


def test_the_unit_and_the_playbook_name_the_installed_command(libzfab, prefix):
    program = Path("/") / (prefix / "bin/zfab").relative_to(libzfab.root)
    for name in ("lib/systemd/system/zfab@.service", "share/doc/zfab/examples/lab.yml"):
        assert set(re.findall(r"/[\w/.-]*bin/zfab", (prefix / name).read_text())) == {str(program)}


def test_every_installed_file_goes_into_one_package(prefix):
    owners = {path: [] for path in prefix.rglob("*") if not path.is_dir()}
    for listing in DEBIAN.glob("*.install"):
        for pattern in listing.read_text().split():
            found = list(prefix.glob(pattern.removeprefix("usr/")))
            assert found or "wireshark" in pattern, f"{listing.name}: nothing is at {pattern}"
            for path in owners:
                owners[path] += [listing.stem for top in found if path.is_relative_to(top)]
    assert {path: names for path, names in owners.items() if len(names) != 1} == {}


def test_the_packages_have_the_version_of_the_command_and_the_library(lab):
    version = lab.zfab("--version").out.split()[1]
    assert (DEBIAN / "changelog").read_text().startswith(f"zfab ({version}) ")
    exported = re.findall(r"^ZFAB_\S+", (SOURCE / "control/library/zfab.map").read_text(), re.M)
    assert re.findall(r"ZFAB_\S+", (DEBIAN / "libzfab1.symbols").read_text()) == exported


def test_build_depends_has_every_library_that_meson_found(libzfab):
    need("dpkg-query")
    listed = (DEBIAN / "control").read_text().split("Build-Depends:\n")[1].split("Standards")[0]
    first, *plain = listed.splitlines()
    assert "debhelper" in first
    assert all(re.fullmatch(r" [a-z0-9.+-]+,", line) for line in plain), "./dev would skip one"
    found = json.loads((ZFAB.parent / "meson-info/intro-dependencies.json").read_text())
    names = {dependency["name"] for dependency in found} - {"threads", "check"}
    # libpcap-dev is empty, and brings the other.
    packages = [line.strip(" ,").replace("libpcap-dev", "libpcap0.8-dev") for line in plain]
    files = output_of("dpkg-query", "--listfiles", *packages).split()
    assert names - {Path(file).stem for file in files if file.endswith(".pc")} == set()


def test_every_command_has_a_manual_page_that_formats_cleanly(lab, prefix):
    need("groff")
    pages = prefix / "share/man/man1"
    listing = lab.zfab("--help").out.split("Commands:\n")[1].split("\n\n")[0]
    names = [re.split(r"\s{2,}", line.strip())[0].split() for line in listing.splitlines()]
    wanted = {"-".join(["zfab", *words[:count]]) for words in names for count in (0, 1, 2)}
    assert {page.stem for page in pages.iterdir()} == wanted
    done = subprocess.run(
        ["groff", "-k", "-man", "-Tutf8", "-ww", "-z", *pages.iterdir()], capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("command", ["run", "show", "component power", "complete"])
def test_a_manual_page_has_all_that_help_says(lab, prefix, command):
    need("groff")
    page = prefix / f"share/man/man1/zfab-{command.replace(' ', '-')}.1"
    shown = " ".join(output_of("groff", "-man", "-Tutf8", "-P-cbu", "-rLL=400n", page).split())
    for line in lab.zfab("help", *command.split()).out.splitlines():
        if not re.fullmatch(r"\w+:", line):
            assert " ".join(line.removeprefix("Usage:").split()) in shown


def test_manual_pages_that_cannot_be_written(lab):
    assert "a/b: No such file" in lab.zfab("help", "--man-pages", "a/b", status=1).err


@pytest.mark.parametrize(
    "line, candidates",
    [
        ("cont", ["control"]),
        ("control ", ["read", "write", "dump"]),
        ("help control d", ["dump"]),
        ("--socket x.sock sto", ["stop"]),
        ("bench re", ["reflect", "relay", "read"]),
        ("show --json dr", ["drops"]),
        ("generate fat", ["fat-tree"]),
        ("run x.yaml --po", ["--poll"]),
        ("run --poll ", ["busy", "adaptive"]),
        ("run --poll=b", ["--poll=busy"]),
        ("run --poll=busy ", ["files/"]),
        ("decode a.pcapng ", ["files/"]),
        ("capture -w ", ["files/"]),
        ("help --man-pages ", ["directories/"]),
        ("run x.yaml -- -", []),
        ("stop ", []),
        ("nonsense --nonsense= ", []),
        ("read ", []),
    ],
)
def test_completion_with_no_fabric(lab, line, candidates):
    assert complete(lab, line) == candidates


@pytest.mark.parametrize("before", ["atomic", "bench", "component power mem0"])
def test_completion_offers_only_words_that_help_explains(lab, before):
    rows = lab.zfab("complete", "--", *before.split(), "").out.splitlines()
    offered = [row for row in rows if "\t" not in row]
    explained = re.findall(r"[\w-]+", lab.zfab(*before.split(), "--help").out)
    assert offered and set(offered) <= set(explained)


def test_completion_from_a_running_fabric_and_a_hung_one(lab):
    node = lab.start()
    assert complete(lab, "read ") == ["scratch"]
    assert complete(lab, "read scratch ") == []
    assert complete(lab, "copy a 0 s") == ["scratch"]
    assert complete(lab, "read scratch 0 4 --as ") == ["host0", "host1"]
    assert complete(lab, "component fail m") == ["mem0"]
    assert complete(lab, "capture sw0.0 host") == ["host0.0", "host1.0"]
    assert complete(lab, "--socket absent.sock read ") == []
    freeze(node)
    try:
        assert lab.zfab("complete", "--", "read", "", status=None).out == ""
    finally:
        node.send_signal(signal.SIGCONT)


def test_bash_completes(lab, prefix):
    def press_tab(line):
        script = f"""
            source {prefix}/share/bash-completion/completions/zfab
            compopt() {{ echo "$@"; }}
            COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)}
            _zfab {prefix}/bin/zfab && echo "${{COMPREPLY[@]}}"
        """
        return output_of("bash", "-c", script, **lab.environment).split()

    assert press_tab("zfab control ") == ["read", "write", "dump"]
    assert press_tab("zfab run a\\ b.yaml --poll=b") == ["busy"]
    assert press_tab("zfab run a\\ ") == ["-o", "default"]
    assert press_tab("zfab run 'a b.yaml' --poll=\"b") == ["busy"]

    name = "<a'$b\\é>"
    lab.start(RACK.replace("scratch", json.dumps(name, ensure_ascii=False)))
    for typed, opened in [("\\<a\\'", ""), ("'<a", "'"), ('"<a\'\\$', '"')]:
        (word,) = press_tab(f"zfab read {typed}")
        assert output_of("bash", "-c", f"printf %s {opened}{word}{opened}") == name


def test_fish_completes(lab, prefix):
    need("fish")
    script = f"""
        source {prefix}/share/fish/vendor_completions.d/zfab.fish
        complete -C 'zfab run --poll=b'; complete -C 'zfab run --log={lab.file("")}'
    """
    environment = {"HOME": str(lab.directory), "PATH": f"{prefix}/bin:/usr/bin:/bin"}
    out = output_of("fish", "--no-config", "-c", script, **environment)
    assert re.findall(r"^\S+", out, re.M) == ["--poll=busy", f"--log={lab.file('')}"]


def test_zsh_completes(lab, prefix):
    need("zsh")
    (function,) = prefix.glob("share/zsh/*/_zfab")
    script = f"""
        fpath=({function.parent}); autoload _zfab
        _describe() {{ print -l ${{(P)2}} }}
        words=({prefix}/bin/zfab control d) CURRENT=3 PREFIX=d
        _zfab
    """
    assert output_of("zsh", "-fc", script).startswith("dump:Decode")
