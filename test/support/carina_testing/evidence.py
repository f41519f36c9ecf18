"""The closed list of the kinds of register setting that Carina may emit."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache

from carina_testing.tools import SOURCE_DIR

VELA_KINDS = SOURCE_DIR / "test/integration/Inputs/vela_settings.txt"


@cache
def _read_table(heading: str) -> list[str]:
    """The patterns in the first column of a table of the manual."""
    page = (SOURCE_DIR / "docs/evidence.md").read_text()
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    cells = re.findall(r"^\| (.*?) \|", section, re.MULTILINE)
    return [pattern for cell in cells for pattern in re.findall(r"`(.*?)`", cell)]


def _is_listed(kind: str, heading: str) -> bool:
    return any(fnmatchcase(kind, pattern) for pattern in _read_table(heading))


def find_unsupported(kinds: Iterable[str]) -> list[str]:
    """Those that the manual rules out, and those that neither Vela nor a source stands behind."""
    velas = set(VELA_KINDS.read_text().splitlines())
    return sorted(
        kind
        for kind in kinds
        if _is_listed(kind, "Avoided") or not (kind in velas or _is_listed(kind, "Beyond Vela"))
    )
