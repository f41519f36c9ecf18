"""The closed list of the kinds of register setting that Carina may emit."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache

from carina_testing.settings import U85_PREFIX
from carina_testing.tools import SOURCE_DIR

VELA_KINDS = {
    "u55": SOURCE_DIR / "test/integration/Inputs/vela_settings.txt",
    "u85": SOURCE_DIR / "test/integration/Inputs/vela_settings_u85.txt",
}


@cache
def _read_table(heading: str) -> list[str]:
    """The patterns in the first column of a table of the manual."""
    page = (SOURCE_DIR / "docs/evidence.md").read_text()
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    cells = re.findall(r"^\| (.*?) \|", section, re.MULTILINE)
    return [pattern for cell in cells for pattern in re.findall(r"`(.*?)`", cell)]


@cache
def _read_velas() -> set[str]:
    return {kind for file in VELA_KINDS.values() for kind in file.read_text().splitlines()}


@cache
def _is_listed(kind: str, heading: str) -> bool:
    if kind.startswith(U85_PREFIX):
        kind, heading = kind.removeprefix(U85_PREFIX), f"{heading} on the Ethos-U85"
    return any(fnmatchcase(kind, pattern) for pattern in _read_table(heading))


def find_unsupported(kinds: Iterable[str]) -> list[str]:
    """Those that the manual rules out, and those that neither Vela nor a source stands behind."""
    velas = _read_velas()
    return sorted(
        kind
        for kind in kinds
        if _is_listed(kind, "Avoided") or not (kind in velas or _is_listed(kind, "Beyond Vela"))
    )
