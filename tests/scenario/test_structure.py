"""The check of the tree's structure in `./dev lint`, on a small tree with one fault at a time."""
import subprocess
import sys
from pathlib import Path

import pytest

TABLE = """# Architecture

## Folders

| Folder | Job | May use |
| --- | --- | --- |
| `base` | Errors | |
| `dataplane/wire` | Layouts | |
| `dataplane/engine` | Workers, unlike `wire` | `wire`, DPDK |
| `control/library` | Calls | `wire` |
| `control/node` | Joins them | `engine` |

## Other tables

| `docs/none` | Is no folder, but `engine/run.c` is a file | |
"""

SOUND = {
    "docs/architecture.md": TABLE,
    "base/log.h": "struct zf_line {\n};\n\nvoid zf_log(void);\n",
    "dataplane/wire/crc.h": "static inline int zf_crc(void)\n{\n}\n",
    "dataplane/engine/private.h": "#include <rte_mbuf.h>\n",
    "dataplane/engine/run.c": '#include "dataplane/engine/private.h"\n\nvoid zf_run(void)\n{\n}\n',
    "control/library/zfab.map": "{ global: zf_open; };\n",
    "control/library/open.c": '/* Unlike zf_run(). */\nint zf_open(void)\n{\n    puts("zf_run");\n}\n',
    "control/node/node.c": '#include "base/log.h"\n#include "dataplane/wire/crc.h"\n\n'
                           "int main(void)\n{\n    zf_run(zf_crc());\n}\n",
}

FAULTS = [
    ("dataplane/wire/up.c", '#include "dataplane/engine/engine.h"\n',
     "dataplane/wire may not use dataplane/engine"),
    ("control/library/across.h", "#include <dataplane/engine/engine.h>\n",
     "control/library may not use dataplane/engine"),
    ("control/library/around.c", '#include "../node/node.h"\n',
     "control/library may not use control/node"),
    ("base/hook.c", "void zf_run(void);\n\nstatic void hook(void)\n{\n    zf_run();\n}\n",
     "uses zf_run(), but base may not use dataplane/engine"),
    ("control/node/ring.c", "#include <rte_ring.h>\n", "control/node may not include DPDK"),
    ("control/node/pry.c", '#include "dataplane/engine/private.h"\n', "for dataplane/engine alone"),
    ("control/new/new.c", "", "needs a row"),
    ("docs/architecture.md", TABLE.replace("Layouts | |", "Layouts | `node` |"),
     "names `node`, which is not in a row above it"),
    ("docs/architecture.md", TABLE.replace("| `base`", "| `gone` | Was here | |\n| `base`"),
     "there is no folder gone"),
    ("docs/architecture.md", TABLE + "See `wire/run.c`.\n", "there is no file wire/run.c"),
    ("control/node/line.h", "enum zf_line {\n};\n", "base/log.h has another type named zf_line"),
    ("base/log.c", "void zf_log(void)\n{\n}\n", "nothing uses zf_log()"),
    ("base/long.h", "static inline struct zf_text\nzf_long(int a,\n        int b)\n{\n}\n",
     "nothing uses zf_long()"),
]


def check(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return subprocess.run([sys.executable, "-B", "-m", "tests.structure", root], text=True,
                          cwd=Path(__file__).parents[2], capture_output=True, check=False)


def test_a_sound_tree_passes(tmp_path):
    result = check(tmp_path, SOUND)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("name, text, words", FAULTS, ids=[words for _, _, words in FAULTS])
def test_a_fault_is_named_with_its_file(tmp_path, name, text, words):
    result = check(tmp_path, SOUND | {name: text})
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert line.startswith(name) and words in line
