"""python3 -m tests.structure [ROOT]: prints what is wrong with the tree's structure, if anything."""
import sys
from pathlib import Path

from . import dependencies, names, sources


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[2]
    files = sources.read_all(root)
    faults = dependencies.check(root, files)
    faults += names.find_unused_functions(root, files) + names.find_shared_type_names(files)
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


sys.exit(main())
