"""The manual's links, its index, and the commands and files that it shows."""

import re

import pytest
import yaml

from lab import SOURCE
from manual import FENCED, anchors, code_lines, links, pages

INDEX = SOURCE / "docs" / "README.md"
# These follow "zfab " in the formats of files and keys.
NOT_COMMANDS = {"greeting", "identity", "media", "response", "session"}


def broken_links(all_pages):
    return [
        f"{page.name}: {target}#{anchor}"
        for page in all_pages
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


def test_every_link_leads_to_a_file_and_a_heading():
    assert broken_links([*pages(SOURCE), SOURCE / "pcap-dissector" / "README.md"]) == []


def test_so_does_every_link_of_the_installed_manual(libzfab):
    installed = pages(libzfab.header.parent.parent / "share/doc/zfab")
    assert len(installed) == len(pages(SOURCE))
    assert broken_links(installed) == [], "the source is not installed; name it without a link"


def test_a_broken_link_is_noticed(lab):
    text = "# A `b`: c-d\n[1](#a-b-c-d) [2](#a) [3](absent.md) `[4](code)`\n```sh\n# a\n```\n"
    broken = broken_links([lab.file(text, "page.md")])
    assert [line.rpartition("/")[2] for line in broken] == ["page.md#a", "absent.md#"]


def test_the_index_lists_every_page():
    listed = {target for target, _ in links(INDEX)}
    assert set(pages(SOURCE)) - listed - {INDEX, SOURCE / "README.md"} == set()


def test_the_sources_name_only_pages_that_exist():
    folders = ("base", "config", "control", "dataplane", "examples", "include", "pcap-dissector")
    files = [path for folder in folders for path in (SOURCE / folder).rglob("*") if path.is_file()]
    named = {name for path in files for name in re.findall(rb"docs/[\w/-]+\.md", path.read_bytes())}
    assert named and [name for name in named if not (SOURCE / name.decode()).exists()] == []


def test_the_architecture_names_only_files_and_functions_that_exist():
    text = (SOURCE / "docs" / "architecture.md").read_text()
    named = re.findall(r"(?:`(\w+\()\)` in )?`(\w+/\w+\.[ch])`", text)
    assert any(function for function, _ in named)
    for function, name in named:
        paths = [SOURCE / folder / name for folder in (".", "control", "dataplane")]
        assert any(path.exists() and function in path.read_text() for path in paths), function + name


def test_every_command_and_option_that_is_shown_exists(lab):
    lab.zfab("help", "--man-pages", "man")
    known = {page.stem: page.read_text().replace("\\-", "-") for page in lab.directory.glob("man/*")}
    calls = [
        (page.name, call.split())
        for page in pages(SOURCE)
        for line in code_lines(page)
        for call in re.findall(r"(?:^|[$#|&;(] *|sudo )zfab ([a-z].*?)(?= -- |[|&;#)]|$)", line)
        if call.split()[0] not in NOT_COMMANDS
    ]
    wrong = []
    for page, words in calls:
        text = known.get("-".join(["zfab", *words[:2]])) or known.get(f"zfab-{words[0]}", "")
        options = re.findall(r"(?<![\w-])--\w[\w-]*", " ".join(words))
        if not text or any(not re.search(rf"{option}(?![\w-])", text) for option in options):
            wrong.append(f"{page}: zfab {' '.join(words)}")
    assert len(calls) > 300 and wrong == []


@pytest.mark.parametrize(
    "page, example",
    [
        ("README.md", "rack"),
        ("docs/topology.md", "rack"),
        ("docs/tutorials/switch.md", "switch"),
        ("docs/tutorials/lab.md", "two-servers"),
    ],
)
def test_a_page_shows_the_example_that_its_commands_run(page, example):
    shown = next(body for kind, body in FENCED.findall((SOURCE / page).read_text()) if kind == "yaml")
    assert yaml.safe_load(shown) == yaml.safe_load((SOURCE / f"config/{example}.yaml").read_text())
