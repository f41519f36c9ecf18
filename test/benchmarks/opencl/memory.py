"""The least memory that a model's launches could run in, counted from their IR."""

import re
from math import prod
from pathlib import Path

from carina_testing import tools

_LAUNCH = re.compile(r"clgpu\.launch @\w+\((.*?)\).* : (.*)")


def _count_bytes(shaped: str) -> int:
    *sizes, bits = map(int, re.findall(r"\d+", shaped))
    return prod(sizes) * max(bits // 8, 1)


def count_needed_bytes(launches: str) -> int:
    """One plan's constants, and the most activations that are alive during any of its launches."""
    sizes: dict[str, int] = {}
    first: dict[str, int] = {}
    last: dict[str, int] = {}
    steps = _LAUNCH.findall(launches)
    for step, (operands, types) in enumerate(steps):
        for name, shaped in zip(operands.split(", "), types.split(", "), strict=True):
            sizes[name], last[name] = _count_bytes(shaped), step
            first.setdefault(name, 0 if name.startswith("%arg") else step)
    for results in re.findall(r"return (%.*) :", launches):
        last.update(dict.fromkeys(results.split(", "), len(steps)))
    constants = {name for name in sizes if name.startswith("%cst")}
    activations = sizes.keys() - constants
    return sum(sizes[name] for name in constants) + max(
        sum(sizes[name] for name in activations if first[name] <= step <= last[name])
        for step in range(len(steps))
    )


def get_needed_bytes(model: Path, folder: Path) -> int:
    pipeline = "--tosa-to-opencl-pipeline=device-class=cpu tiers=specialised"
    brief = "--mlir-elide-resource-strings-if-larger=1"
    text = tools.run("carina-opt", pipeline, brief, tools.import_model(model, folder)).stdout
    # The plans for wide and narrow CPUs have the same tensors.
    return count_needed_bytes(next(filter(_LAUNCH.search, text.split("func.func"))))
