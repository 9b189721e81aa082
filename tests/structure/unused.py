"""Finds the functions that nothing calls. The compiler sees that only for static ones in a .c."""
import re
from pathlib import Path

from .sources import Source

EXPORTS = "control/library/zfab.map"


def check(root: Path, sources: list[Source]) -> list[str]:
    used = set(re.findall(r"zf_\w+", (root / EXPORTS).read_text(encoding="utf-8")))
    for source in sources:
        used |= source.uses
    return [f"{source.path}: nothing uses {name}(); remove it"
            for source in sources if source.is_product for name in sorted(source.defines - used)]
