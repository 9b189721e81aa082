"""The tree's C files, read just well enough to say what each includes, defines and mentions."""
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

PRODUCT = ("base", "control", "dataplane", "include", "pcap-dissector")
USERS = ("examples", "tests")

COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])+'""", re.DOTALL)
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
# clang-format starts a function in the first column, and gives its brace a line of its own.
FUNCTION = re.compile(r"^(?:\w[^(){};#=]*?\b)?(zf_\w+)\([^{};]*\)\n\{", re.MULTILINE)
PROTOTYPE = re.compile(r"^(?:\w[^(){};#=]*?\b)?(zf_\w+)\([^{};]*\);", re.MULTILINE)
STATIC = re.compile(r"static\b|ZF_ALWAYS_INLINE\b")
TYPE = re.compile(r"\b(?:struct|enum|union) (zf_\w+) \{")
NAME = re.compile(r"(?<!struct )(?<!enum )(?<!union )\bzf_\w+")


@dataclass(frozen=True)
class Source:
    path: str
    includes: list[str]
    defines: set[str]  # the functions, of those whose names start with zf_
    uses: set[str]  # such names, wherever they are neither defined nor declared
    types: set[str]  # the tags that it defines

    @property
    def is_product(self) -> bool:
        return self.path.split("/")[0] in PRODUCT


def read(root: Path, path: Path) -> Source:
    text = path.read_text(encoding="utf-8")
    code = COMMENT_OR_LITERAL.sub("", text)
    functions = list(FUNCTION.finditer(code))
    introduced = Counter([match[1] for match in functions] + PROTOTYPE.findall(code))
    local = {match[1] for match in functions if path.suffix == ".c" and STATIC.match(match[0])}
    return Source(str(path.relative_to(root)), INCLUDE.findall(text),
                  {match[1] for match in functions} - local,
                  set(Counter(NAME.findall(code)) - introduced) - local, set(TYPE.findall(code)))


def read_all(root: Path) -> list[Source]:
    return [read(root, path) for top in PRODUCT + USERS for path in sorted((root / top).rglob("*"))
            if path.suffix in (".c", ".h", ".def")]
