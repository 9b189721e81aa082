"""Holds the code to the table of folders in docs/architecture.md."""
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from posixpath import basename, dirname, join, normpath

from .sources import Source

PAGE = "docs/architecture.md"
ROW = re.compile(r"^\| `([\w/-]+)` \|.*\|([^|]*)\|$", re.MULTILINE)
SEE_TABLE = f"move what they share to a folder that both may use, or change the table in {PAGE}"


@dataclass(frozen=True)
class Folder:
    path: str
    may_use: frozenset[str]  # itself too
    may_include_dpdk: bool


def read_table(root: Path, faults: list[str]) -> list[Folder]:
    """A row can name only rows above it, so the table cannot allow a cycle."""
    section = (root / PAGE).read_text(encoding="utf-8").partition("\n## Folders\n")[2]
    by_name: dict[str, Folder] = {}
    for path, cell in ROW.findall(section.partition("\n## ")[0]):
        may_use = {path, "base"}
        for name in re.findall(r"`([^`]+)`", cell):
            if name in by_name:
                may_use |= by_name[name].may_use
            else:
                faults.append(f"{PAGE}: {path} names `{name}`, which is not in a row above it")
        if not (root / path).is_dir():
            faults.append(f"{PAGE}: there is no folder {path}")
        by_name[basename(path)] = Folder(path, frozenset(may_use), "DPDK" in cell)
    return list(by_name.values())


def folder_of(path: str, folders: list[Folder]) -> Folder | None:
    return next((folder for folder in folders if path.startswith(folder.path + "/")), None)


def check_includes(source: Source, own: Folder, folders: list[Folder]) -> Iterator[str]:
    for header in source.includes:
        if header.startswith("."):
            header = normpath(join(dirname(source.path), header))
        other = folder_of(header, folders) or own
        if header.startswith("rte_") and not own.may_include_dpdk:
            yield f"{source.path} includes {header}, but {own.path} may not include DPDK; see {PAGE}"
        elif other.path not in own.may_use:
            yield (f"{source.path} includes {header}, but {own.path} may not use {other.path}; "
                   + SEE_TABLE)
        elif other != own and header.endswith("private.h"):
            yield f"{source.path} includes {header}, which is for {other.path} alone"


def check_calls(source: Source, own: Folder, homes: dict[str, set[str]]) -> Iterator[str]:
    """A function may be declared in one folder and defined in another, which no include shows."""
    for name in sorted(source.uses & homes.keys()):
        if not homes[name] & own.may_use:
            yield (f"{source.path} uses {name}(), but {own.path} may not use {min(homes[name])}; "
                   + SEE_TABLE)


def check_page(root: Path, sources: list[Source]) -> list[str]:
    """The page follows a packet from file to file, so it has to follow the files too."""
    named = re.findall(r"`([\w/]+\.[ch])`", (root / PAGE).read_text(encoding="utf-8"))
    return [f"{PAGE}: there is no file {name}" for name in named
            if not any(f"/{source.path}".endswith(f"/{name}") for source in sources)]


def check(root: Path, sources: list[Source]) -> list[str]:
    faults = check_page(root, sources)
    folders = read_table(root, faults)
    placed = []
    homes: dict[str, set[str]] = {}
    for source in sources:
        if own := folder_of(source.path, folders):
            placed.append((source, own))
            for name in source.defines:
                homes.setdefault(name, set()).add(own.path)
        elif source.is_product:
            faults.append(f"{source.path}: its folder needs a row in the table in {PAGE}")
    for source, own in placed:
        faults += list(check_includes(source, own, folders)) or check_calls(source, own, homes)
    return faults
