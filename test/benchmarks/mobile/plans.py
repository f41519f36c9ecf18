"""Reads the launches of a package's plans from `carina disasm`."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from carina_testing import tools

LAUNCH = re.compile(
    r"^//   (\w+)\(.*\) global \[(.*?)\] local \[(.*?)\] for .*\n"
    r"//     program (\d+): (\d+) products, on (\d+) bytes of the arena and (\d+) of",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Launch:
    kernel: str
    source: str
    items: int
    group: int
    products: int
    activation_bytes: int
    constant_bytes: int


def _product(sizes: str) -> int:
    return math.prod(map(int, sizes.split(",")))


def read_plans(package: Path) -> dict[tuple[str, str], list[Launch]]:
    """By tier and devices. Of each function, the first such plan counts."""
    text = tools.run("carina", "disasm", package).stdout
    programs, *plans = re.split(
        r"^(?=(?:// Of function \d+:\n)// Plan |(?<!:\n)// Plan )", text, flags=re.MULTILINE
    )
    sources = re.split(
        r"^// Program .*\n", programs.partition("// Function ")[0], flags=re.MULTILINE
    )[1:]
    seen, result = set(), dict[tuple[str, str], list[Launch]]()
    for plan in plans:
        function, tier, devices = re.findall(
            r"(Of function \d+:\n)?// Plan \d+: (\w+), for (\w+)", plan
        )[0]
        if (function, tier, devices) in seen:
            continue
        seen.add((function, tier, devices))
        result.setdefault((tier, devices), []).extend(
            Launch(
                kernel,
                sources[int(program)].strip(),
                _product(grid),
                _product(group),
                *map(int, figures),
            )
            for kernel, grid, group, program, *figures in LAUNCH.findall(plan)
        )
    return result
