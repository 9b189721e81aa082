"""What a compiler cannot tell about names, since it sees one file at a time."""
import re
from pathlib import Path

from .sources import Source

EXPORTS = "control/library/zfab.map"


def find_unused_functions(root: Path, sources: list[Source]) -> list[str]:
    used = set(re.findall(r"zf_\w+", (root / EXPORTS).read_text(encoding="utf-8")))
    for source in sources:
        used |= source.uses
    return [f"{source.path}: nothing uses {name}(); remove it"
            for source in sources if source.is_product for name in sorted(source.defines - used)]


def find_shared_type_names(sources: list[Source]) -> list[str]:
    """C allows them in files that never meet, but they mislead readers, grep and debuggers."""
    homes: dict[str, str] = {}
    return [f"{source.path}: {homes[name]} has another type named {name}; rename one"
            for source in sources if source.is_product for name in sorted(source.types)
            if homes.setdefault(name, source.path) != source.path]
