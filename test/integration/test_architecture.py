"""The libraries include each other only as docs/architecture.md says."""

import re

from carina_testing.tools import SOURCE_DIR

PAGE = (SOURCE_DIR / "docs/architecture.md").read_text()
ROWS = re.findall(r"^\| (`.*?`) \|.*\| (yes|no) \|$", PAGE, re.MULTILINE)
# For each library, its row and whether it may use MLIR.
LIBRARIES = {
    name: (row, uses_mlir == "yes")
    for row, (names, uses_mlir) in enumerate(ROWS)
    for name in re.findall(r"[\w/]+", names)
}


def find_library(path):
    return max((name for name in LIBRARIES if str(path).startswith(f"{name}/")), key=len)


def test_each_library_uses_only_those_above_it():
    seen = set()
    for root in (SOURCE_DIR / "lib", SOURCE_DIR / "include/carina"):
        for file in (*root.rglob("*.h"), *root.rglob("*.cpp")):
            seen.add(own := find_library(file.relative_to(root)))
            (row, uses_mlir), text = LIBRARIES[own], file.read_text()
            for included in re.findall(r'#include "carina/(.*)"', text):
                assert LIBRARIES[find_library(included)][0] <= row, (file, included)
            assert uses_mlir or '#include "mlir/' not in text, file
            assert own != "Runtime" or '#include "llvm/' not in text, file
    assert seen == set(LIBRARIES)
