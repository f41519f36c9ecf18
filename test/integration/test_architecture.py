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


def list_includes():
    """Each source file of the product, with each of the product's files that it includes."""
    for root in ("lib", "include", "tools"):
        for file in (SOURCE_DIR / root).rglob("*"):
            if file.suffix not in (".h", ".cpp"):
                continue
            for name in re.findall(r'#include "(.*)"', file.read_text()):
                for folder in (file.parent, SOURCE_DIR / "include"):
                    if (included := (folder / name).resolve()).exists():
                        yield tuple(str(p.relative_to(SOURCE_DIR)) for p in (file, included))


def test_only_the_two_lists_name_a_family_of_npus():
    families = [
        folder.name for folder in (SOURCE_DIR / "lib/Simulator").iterdir() if folder.is_dir()
    ]
    assert "U55" in families
    for family in families:
        tables = f"include/carina/EthosU/{family}/"
        compiler, simulator = f"lib/EthosU/{family}/", f"lib/Simulator/{family}/"
        users = {tables: set(), compiler: set(), simulator: set()}
        for file, included in list_includes():
            for folder, outside in users.items():
                if included.startswith(folder) and not file.startswith(folder):
                    outside.add(file)
        assert users[compiler] == {"lib/EthosU/Accelerators.cpp"}
        assert users[simulator] == {"lib/Simulator/Stream.cpp"}
        assert users[tables]
        assert [file for file in users[tables] if not file.startswith((compiler, simulator))] == []


def test_the_npu_dialect_does_without_the_planner():
    below = [pair for pair in list_includes() if re.search("/Dialect/NPU/(IR|Utils)/", pair[0])]
    assert below
    assert [
        pair for pair in below if re.search("/NPU/(Planning|Analysis|Transforms)/", pair[1])
    ] == []
    libraries = (SOURCE_DIR / "lib/Dialect/NPU/CMakeLists.txt").read_text()
    assert "Planning" not in re.search(r"\(CarinaNPUDialect\b[^)]*", libraries)[0]
