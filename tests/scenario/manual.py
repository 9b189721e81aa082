"""Reads the manual's Markdown: its links and headings, and the commands that it prints."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
CODE_SPAN = re.compile(r"`([^`]+)`")
PROMPT = re.compile(r"(?:\$|(?P<server>[a-z]+)#) +(?P<line>.*)")
VARYING_NUMBER = re.compile(r"(?<![\w.])(?:0x[0-9a-f]+|\d+\.\d+|\d{2,})\b")


def pages(root: Path) -> list[Path]:
    return [root / "README.md", *sorted((root / "docs").rglob("*.md"))]


def prose(page: Path) -> str:
    return FENCED.sub("", page.read_text())


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page: Path) -> Iterator[tuple[Path, str]]:
    """The file and the anchor of each link that is not to the web."""
    for target in re.findall(r"\]\(([^)]*)\)", CODE_SPAN.sub("code", prose(page))):
        if "://" not in target:
            name, _, anchor = target.partition("#")
            yield (page.parent / name if name else page).resolve(), anchor


def code_lines(page: Path) -> list[str]:
    """Each line of a block of commands, and each span of code in the prose."""
    blocks = [body for kind, body in FENCED.findall(page.read_text()) if kind in ("sh", "console")]
    blocks += re.findall(r"^    (.*\n)", prose(page), re.M)
    spans = [" ".join(span.split()) for span in CODE_SPAN.findall(prose(page))]
    return "".join(blocks).replace("\\\n", "").splitlines() + spans


def pattern_for(shown: str) -> re.Pattern[str]:
    """`…` stands for any text, and a number other than a lone digit for any number."""
    pieces = [
        r"\d[\w.]*".join(map(re.escape, VARYING_NUMBER.split(piece)))
        for piece in " ".join(shown.split()).split("…")
    ]
    return re.compile(".*".join(pieces))


@dataclass
class Step:
    """A command, and the lines that the page shows below it."""

    line: str
    #: Where root types it. With None, an ordinary user does.
    server: str | None = None
    shown: list[str] = field(default_factory=list)

    @property
    def fails(self) -> bool:
        return self.line.endswith("# fails")

    def missing_from(self, output: str) -> str | None:
        """The first line that is shown and was not printed. The page may leave lines out."""
        printed = (" ".join(line.split()) for line in output.splitlines())
        for shown in self.shown:
            if shown.strip(" …") and not any(map(pattern_for(shown).fullmatch, printed)):
                return shown
        return None


def steps(page: Path) -> list[Step]:
    """A block of `sh` has only commands, and one of `console` has prompts and output."""
    found: list[Step] = []
    for kind, body in FENCED.findall(page.read_text()):
        for line in body.replace("\\\n", "").splitlines():
            if kind == "sh":
                found.append(Step(line))
            elif kind == "console" and (prompt := PROMPT.match(line)):
                found.append(Step(prompt["line"], prompt["server"]))
            elif kind == "console":
                found[-1].shown.append(line)
    return found
